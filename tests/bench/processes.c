/*
 * Usage: processes fork|program
 * Starts children that end at once, in the turns that turns.py gives it. It is as small as a
 * process gets, so nothing hides what the tracer adds.
 */
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    CHILDREN_IN_A_TURN = 40
};

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void run_child(const char *program)
{
    pid_t child = fork();
    if (child == 0)
        _exit(program ? execl(program, program, NULL) : 0);
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
        errx(1, "a child failed");
}

int main(int argc, char **argv)
{
    const char *program = argc == 2 && strcmp(argv[1], "program") == 0 ? "/bin/true" : NULL;
    while (getchar() != EOF) {
        int64_t begin_ns = now_ns();
        for (int i = 0; i < CHILDREN_IN_A_TURN; i++)
            run_child(program);
        printf("turn %.9f %d\n", (double)(now_ns() - begin_ns) / 1e9, CHILDREN_IN_A_TURN);
        (void)fflush(stdout);
    }
    return 0;
}
