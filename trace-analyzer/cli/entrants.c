#include "cli/entrants.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/series.h"
#include "cli/commands.h"
#include "cli/merging.h"
#include "import/baseline.h"
#include "report/summary.h"

static void entrant_clear(void *data)
{
    result_free((struct result *)((struct entrant *)data)->result);
}

static struct result *load(const struct run_options *options, const char *name)
{
    g_autoptr(GError) error = NULL;
    struct stat status;
    if (stat(name, &status) != 0) {
        cli_fail("cannot read '%s': %s. Give a run's folder, a saved JSON report or a profiler "
                 "file.",
                 name, g_strerror(errno));
        return NULL;
    }
    if (merging_takes(name)) {
        g_auto(GStrv) ranks = merging_find((const char *const[]){name, NULL}, NULL);
        return ranks ? merging_run(options, (const char *const *)ranks, NULL) : NULL;
    }
    if (!baseline_is_one(name))
        return run_analyse(options, name);
    if (options->redact_paths) {
        cli_fail("--redact-paths cannot take the paths out of the saved report '%s'. Give its "
                 "run's folder instead.",
                 name);
        return NULL;
    }
    struct result *result = baseline_read(name, &error);
    if (!result)
        cli_fail("%s", error->message);
    return result;
}

/* One run given twice would pass for two that agree perfectly. */
static const char *earlier_copy(const GArray *entrants, const struct result *result)
{
    const struct device_result *device = result->devices->pdata[0];
    for (guint i = 0; i + 1 < entrants->len; i++) {
        const struct entrant *other = AT(entrants, struct entrant, i);
        const struct device_result *its = other->result->devices->pdata[0];
        if (its->span.begin_ns == device->span.begin_ns && its->pid == device->pid &&
            its->steady.mean_step_ns == device->steady.mean_step_ns)
            return other->name;
    }
    return NULL;
}

static bool add_entrant(GArray *entrants, const struct run_options *options, const char *name)
{
    struct entrant entrant = {run_label(options, name), load(options, name)};
    if (!entrant.result)
        return false;
    g_array_append_val(entrants, entrant);
    g_autoptr(GPtrArray) alerts = summary_alerts(&entrant.result->quality);
    if (entrant.result->devices->len == 0)
        return !cli_fail("'%s' holds no GPU work, so there is nothing to measure. %s", name,
                         alerts->len > 0 ? (char *)alerts->pdata[0]
                                         : "Check that the job asks for a CUDA device.");
    const char *copy = earlier_copy(entrants, entrant.result);
    if (copy)
        return !cli_fail("'%s' and '%s' are the same recording. Give each run once.", copy, name);
    return true;
}

GArray *entrants_load(const struct run_options *options, const char *const *names, guint count)
{
    g_autoptr(GArray) entrants = series_new_owning(sizeof(struct entrant), entrant_clear);
    for (guint i = 0; i < count; i++)
        if (!add_entrant(entrants, options, names[i]))
            return NULL;
    return g_steal_pointer(&entrants);
}
