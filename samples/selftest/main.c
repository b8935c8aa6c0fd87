/*
 * The job that `whyidle doctor` and `gpu-check` record. It opens the driver at run time, so that it
 * starts on any machine, and writes down what it found and what it did.
 */
#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "selftest.h"
#include "whyidle/selftest.h"

FILE *notes;

int main(int argc, char **argv)
{
    int rounds = argc == 4 && !strcmp(argv[2], "phases") ? atoi(argv[3]) : 0;
    int doors = argc == 4 && !strcmp(argv[2], "doors");
    int streams = argc == 4 && !strcmp(argv[2], "overlap") ? atoi(argv[3]) : 0;
    if (argc != 2 && !doors && (rounds < 1 || rounds > SELFTEST_MOST_ROUNDS) &&
        (streams < 2 || streams > OVERLAP_MOST_STREAMS))
        errx(2, "usage: %s NOTES [doors LINKED_LIBRARY | phases ROUNDS | overlap STREAMS]",
             argv[0]);
    notes = fopen(argv[1], "we");
    if (!notes)
        err(1, "cannot write %s", argv[1]);
    prctl(PR_SET_PDEATHSIG, SIGKILL);

    driver_open();
    if (doors)
        doors_run(argv[3]);
    else if (rounds)
        phases_run(rounds);
    else if (streams)
        overlap_run(streams);
    if (fclose(notes) != 0)
        err(1, "cannot write %s", argv[1]);
    return 0;
}
