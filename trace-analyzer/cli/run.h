/* What the commands that read a run share: options and loading. */
#ifndef CLI_RUN_H
#define CLI_RUN_H

#include "analysis/analysis.h"

struct run_options {
    /* The command sets these before parsing. */
    const char *operands; /* for --help, such as "BEFORE AFTER"; NULL for exactly one RUN */
    struct analysis_options analysis;
    bool priced;      /* it takes --gpu-hour-cost and --batch-size */
    bool takes_ranks; /* its one RUN may be a folder of the ranks' files, which `runs` then lists */

    char **runs; /* ends in NULL */
    char *step_kernel, *step_range;
    struct prices prices;
    int window;
    gboolean redact_paths;
};

/*
 * Parses the command's own `entries`, the shared options and the runs. Says what is wrong and
 * returns false. Either way the caller clears `options`.
 */
bool run_parse_options(struct run_options *options, const GOptionEntry *entries,
                       const char *summary, int argc, char **argv);
void run_options_clear(struct run_options *options);

typedef struct run_options RunOptions;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RunOptions, run_options_clear)

/* Reads and analyses `run`, with a progress bar on a terminal. Says why it cannot, and gives NULL.
 */
struct result *run_analyse(const struct run_options *options, const char *run);

/* The same, with `error` set instead. */
struct result *run_load(const struct run_options *options, const char *run, GError **error);

/* The same for one trace, which is not a periodic run. */
struct result *run_read(const struct run_options *options, const char *path, GError **error);

/* From now on, progress is told in lines where standard error is no terminal. */
void run_log_progress(void);

/* What a report is to call `run`. */
const char *run_label(const struct run_options *options, const char *run);

#endif
