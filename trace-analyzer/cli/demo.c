#include <string.h>

#include "base/installed.h"
#include "base/text.h"
#include "cli/commands.h"
#include "doctor/probe.h"
#include "record/folder.h"

static const char usage[] =
    "Usage: whyidle demo [--simulate] [-o FOLDER]\n\n"
    "Records a small training job before and after a fix to its loader, and compares the two.\n"
    "It runs on this machine's GPU, or on the simulated one if there is none.\n\n"
    "  --simulate  use the simulated GPU even if there is a real one\n"
    "  -o FOLDER   keep the two runs, as FOLDER/broken and FOLDER/fixed\n";

static const struct act {
    const char *run;
    const char *option;
    const char *heading;
} acts[] = {
    {"broken", NULL, "1. A training job that loads each batch on its training thread"},
    {"fixed", "--fixed", "2. The same job, with worker threads that load the batches ahead"},
};

/* Says which GPU the demo runs on, and returns whether that is the simulated one. */
static bool choose_gpu(const char *scratch, bool simulate)
{
    if (simulate) {
        puts("Running on the simulated GPU, as asked.\n");
        return true;
    }
    struct check driver = probe_check_driver(scratch, false);
    g_autofree char *found = text_printable(driver.text);
    if (driver.state == CHECK_OK)
        printf("Running on this machine's GPU (%s).\n\n", found);
    else
        printf("Running on the simulated GPU (%s%s).\n\n", found,
               driver.state == CHECK_FAILED ? "; see `whyidle doctor`" : "");
    check_clear(&driver);
    return driver.state != CHECK_OK;
}

static int show_act(const struct act *act, const char *folder, bool simulate)
{
    g_autofree char *whyidle = installed_executable();
    g_autofree char *sample = installed_library("samples/train");
    g_autofree char *run = g_build_filename(folder, act->run, NULL);
    const char *argv[] = {whyidle, "record",    "--no-report",
                          "-o",    run,         simulate ? "--simulate" : "--",
                          sample,  act->option, NULL};
    printf("%s\n\n$ whyidle record %s-o %s -- train%s%s\n", act->heading,
           simulate ? "--simulate " : "", act->run, act->option ? " " : "",
           act->option ? act->option : "");
    fflush(stdout);

    int status;
    g_autoptr(GError) error = NULL;
    /* GLib's way of closing descriptors fails under gVisor. */
    if (!g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_LEAVE_DESCRIPTORS_OPEN, NULL, NULL, NULL,
                      NULL, &status, &error) ||
        !g_spawn_check_wait_status(status, &error))
        return cli_fail("the sample did not finish: %s", error->message);
    putchar('\n');
    status = report_run_to_stream(run, stdout);
    putchar('\n');
    return status;
}

static int show_diff(const char *folder)
{
    g_autofree char *before = g_build_filename(folder, acts[0].run, NULL);
    g_autofree char *after = g_build_filename(folder, acts[1].run, NULL);
    printf("3. What changed, beside what the first run alone predicted\n\n$ whyidle diff %s %s\n",
           acts[0].run, acts[1].run);
    int status = diff_runs_to_stream(before, after, stdout);
    return status == EXIT_INCONCLUSIVE ? EXIT_DONE : status;
}

static int show_acts(const char *keep, bool simulate)
{
    /* Ctrl-C ends the sample, and we stay to remove its runs. */
    probe_catch_interrupts();
    g_autoptr(GError) error = NULL;
    g_autofree char *scratch = folder_new_temporary(&error);
    if (!scratch)
        return cli_fail("%s", error->message);
    simulate = choose_gpu(scratch, simulate);
    if (simulate)
        g_unsetenv(PROBE_VISIBLE_CARDS);
    int status = EXIT_DONE;
    for (size_t i = 0; i < G_N_ELEMENTS(acts) && status == EXIT_DONE && !probe_interrupted(); i++)
        status = show_act(&acts[i], keep ? keep : scratch, simulate);
    if (status == EXIT_DONE && !probe_interrupted())
        status = show_diff(keep ? keep : scratch);
    if (status == EXIT_DONE && !probe_interrupted() && !keep)
        puts("\nThe two runs are removed now. `whyidle demo -o demo` keeps them, to explore.");
    folder_remove(scratch);
    probe_repeat_interrupt();
    return status;
}

int command_demo(int argc, char **argv)
{
    const char *keep = NULL;
    bool simulate = false;
    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "--help") || !strcmp(argv[i], "-h"))
            return cli_help("demo", usage);
        if (!strcmp(argv[i], "--simulate"))
            simulate = true;
        else if (!strcmp(argv[i], "-o") && i + 1 < argc)
            keep = argv[++i];
        else
            return cli_fail(
                "demo takes --simulate and -o FOLDER. `whyidle demo --help` says more.");
    }
    return show_acts(keep, simulate);
}
