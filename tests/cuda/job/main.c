#include <string.h>

#include "job.h"

int main(int argc, char **argv)
{
    const struct scenario *lists[] = {work_scenarios, policy_scenarios, hazard_scenarios,
                                      queue_scenarios, NULL};
    for (size_t i = 0; argc == 2 && lists[i]; i++) {
        for (const struct scenario *scenario = lists[i]; scenario->name; scenario++) {
            if (strcmp(scenario->name, argv[1]) == 0) {
                CHECK(cuInit(0));
                use_device(0);
                scenario->run();
                return 0;
            }
        }
    }
    errx(2, "usage: job SCENARIO");
}
