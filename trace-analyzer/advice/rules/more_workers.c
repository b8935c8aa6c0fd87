#include "advice/rule.h"

static const double counts[] = {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64};

/* Beyond this, a guess at cores that the trace does not show would be a wild one. */
#define MOST_UNSEEN_WORKERS 16

#define NEEDS_SHARDS "an IterableDataset needs a shard for each worker"

static char *why_futile(const struct subject *subject)
{
    const struct pipeline *pipeline = subject->pipeline;
    if (subject_group_share(subject, GROUP_INPUT) < SAME_GAIN)
        return g_strdup("the loader keeps up");
    if (pipeline->gil_bound)
        return g_strdup("its threads already take turns at the GIL");
    if (pipeline->loader_cores > 0.85 * subject->bound_cores)
        return g_strdup_printf("the workers are bound to CPU %s",
                               subject->device->host.worker_affinity);
    if (pipeline->job_cores > 0.85 * subject->cores)
        return g_strdup_printf(
            "no core is free: the job already uses %.1f of the %.1f that it gets",
            pipeline->job_cores, subject->cores);
    return g_strdup("the loader's speed is not what the GPU waits for");
}

static void describe(const struct subject *subject, guint workers, struct proposal *proposal)
{
    const struct pipeline *pipeline = subject->pipeline;
    if (pipeline->framework == FRAMEWORK_TENSORFLOW) {
        proposal->title = g_strdup_printf("load %u samples at a time, ahead of the step", workers);
        proposal->change = g_strdup_printf(
            "dataset.%s, num_parallel_calls=%u), and prefetch(tf.data.AUTOTUNE) last",
            subject_storage_share(subject) > 0.5 ? "interleave(read_file" : "map(prepare", workers);
    } else if (pipeline->kind == LOADER_UNSEEN && subject->workers == 0) {
        proposal->title = g_strdup("twice the workers");
        proposal->change = rule_line(subject, "DataLoader(..., num_workers=2 * today)", NULL);
    } else if (pipeline->framework == FRAMEWORK_PYTORCH && pipeline->kind != LOADER_POOL) {
        proposal->title = g_strdup_printf("num_workers %u -> %u", subject->workers, workers);
        proposal->change = g_strdup_printf("DataLoader(..., num_workers=%u%s)", workers,
                                           subject->workers ? "" : ", persistent_workers=True");
    } else {
        proposal->title =
            g_strdup_printf("load ahead in %u worker%s", workers, workers == 1 ? "" : "s");
    }
}

/* Batches that come with no file of their own may come from shards, which workers divide whole. */
static bool may_stream(const struct subject *subject)
{
    return subject->pipeline->framework == FRAMEWORK_PYTORCH && subject->batch_opens < 1 &&
           subject->batch_read_bytes + subject->batch_received_bytes > subject->batch_bytes / 100;
}

static bool knows_free_cores(const struct subject *subject)
{
    return subject->cores < UNLIMITED_CORES && subject->device->host.free_millicores >= 0;
}

static char *caveat_of(const struct subject *subject)
{
    if (!knows_free_cores(subject))
        return g_strdup("if there are free cores, which this trace does not show");
    if (subject_storage_share(subject) > 0.3)
        return g_strconcat("if the storage keeps its latency",
                           may_stream(subject) ? "; " NEEDS_SHARDS : NULL, NULL);
    if (may_stream(subject))
        return g_strdup(NEEDS_SHARDS);
    if (subject->pipeline->kind == LOADER_POOL &&
        subject->pipeline->framework != FRAMEWORK_TENSORFLOW)
        return g_strdup("if they do not share a GIL");
    return NULL;
}

bool rule_more_workers(const struct subject *subject, enum cause cause, struct proposal *proposal)
{
    const struct pipeline *pipeline = subject->pipeline;
    if (pipeline->kind == LOADER_INLINE && batch_cost_total_ns(&subject->batch) < MICROSECONDS(500))
        return false;
    /* One parallel call of tf.data is only a prefetch; and with cores to spare, two leave a margin.
     */
    size_t first = pipeline->framework == FRAMEWORK_TENSORFLOW || subject->cores > 3,
           end = G_N_ELEMENTS(counts);
    while (first < end && counts[first] <= subject->workers)
        first++;
    while (!knows_free_cores(subject) && counts[end - 1] > MOST_UNSEEN_WORKERS)
        end--;
    if (pipeline->kind == LOADER_POOL && subject->depth == 0)
        scenario_pull(&proposal->scenario, LEVER_PREFETCH, 2);
    double workers = 2 * MAX(subject->workers, 1);
    if (first < end && (pipeline->kind != LOADER_UNSEEN || subject->workers > 0))
        workers = rule_least_enough(subject, &proposal->scenario, LEVER_WORKERS, counts + first,
                                    end - first);
    scenario_pull(&proposal->scenario, LEVER_WORKERS, workers);
    describe(subject, (guint)workers, proposal);
    proposal->caveat = caveat_of(subject);
    proposal->habit = "more workers";
    proposal->futile = why_futile(subject);
    return true;
}
