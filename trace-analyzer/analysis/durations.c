#include "analysis/durations.h"

#include <math.h>

#include "base/series.h"

#define KEPT_QUEUED 16
#define KEPT_OTHERS 24
#define KEPT_SAMPLES (KEPT_QUEUED + KEPT_OTHERS)
#define MAX_SHAPES 100000
#define ANY_LEAD (-1)

#define MIN_DURATION_NS 500
#define TICK_DOUBT_NS 300 /* device clocks tick every 512 ns or 1 us */
#define POLL_DOUBT_NS MICROSECONDS(5)
#define SHORT_KERNEL_NS MICROSECONDS(4)

/* Longer kernels vary by more than the few microseconds that calibration looks for. */
#define CALIBRATION_LIMIT_NS MICROSECONDS(300)
#define CALIBRATION_SAMPLES 3

/* For a run that does not show its own. Recordings of real cards have 3 to 13 us. */
#define LATENCY_DOUBT_NS MICROSECONDS(10)

struct kept_sample {
    float free_ns, end_ns;
    uint16_t lead;
    uint8_t kind;
    bool used;
};

/* Queued samples have a ring of their own, since they can be rare. */
struct samples {
    struct kept_sample kept[KEPT_SAMPLES];
    guint queued, others;
    struct estimate estimate; /* 0 when it has to be worked out again */
    bool uneven, measured, is_kernel;
    GHashTable *by_lead; /* estimates of an uneven shape, or NULL */
};

struct durations {
    GHashTable *by_shape, *by_function;
    struct latencies *latencies;
    double ready_ns; /* when work can take an idle stream, on the samples' scale */
    bool ready_measured;
};

static void forget_estimate(void *key, void *value, void *data)
{
    struct samples *samples = value;
    samples->estimate.ns = 0;
    g_clear_pointer(&samples->by_lead, g_hash_table_unref);
}

static void samples_free(void *samples)
{
    forget_estimate(NULL, samples, NULL);
    g_free(samples);
}

struct durations *durations_new(struct latencies *latencies)
{
    struct durations *durations = g_new0(struct durations, 1);
    durations->by_shape = g_hash_table_new_full(NULL, NULL, NULL, samples_free);
    durations->by_function = g_hash_table_new_full(NULL, NULL, NULL, samples_free);
    durations->latencies = latencies;
    return durations;
}

void durations_free(struct durations *durations)
{
    g_hash_table_unref(durations->by_shape);
    g_hash_table_unref(durations->by_function);
    g_free(durations);
}

static void keep(GHashTable *table, void *key, const struct op *op, struct duration_sample sample)
{
    struct samples *samples = g_hash_table_lookup(table, key);
    if (!samples) {
        if (!key || g_hash_table_size(table) >= MAX_SHAPES)
            return;
        samples = g_new0(struct samples, 1);
        samples->is_kernel = op_is_launch(op);
        g_hash_table_insert(table, key, samples);
    }
    guint slot = sample.kind == SAMPLE_QUEUED ? samples->queued++ % KEPT_QUEUED
                                              : KEPT_QUEUED + samples->others++ % KEPT_OTHERS;
    samples->kept[slot] = (struct kept_sample){(float)sample.free_ns, (float)sample.end_ns,
                                               (uint16_t)op->lead, (uint8_t)sample.kind, true};
    forget_estimate(NULL, samples, NULL);
}

void durations_add(struct durations *durations, const struct op *op, struct duration_sample sample)
{
    keep(durations->by_shape, GUINT_TO_POINTER(op->shape), op, sample);
    keep(durations->by_function, op->function, op, sample);
}

/* Appends the lengths, gap included, of the samples of that kind that came after `lead`. */
static void collect(GArray *lengths, const struct durations *durations,
                    const struct samples *samples, enum sample_kind kind, int lead)
{
    bool rests_on_latency = kind == SAMPLE_IDLE || kind == SAMPLE_BOUND;
    for (const struct kept_sample *one = samples->kept; one < samples->kept + KEPT_SAMPLES; one++)
        if (one->used && one->kind == kind && (lead == ANY_LEAD || one->lead == lead))
            numbers_add(
                lengths,
                (int64_t)(one->end_ns -
                          (rests_on_latency ? fmax(one->free_ns, durations->ready_ns) : 0)));
}

struct summary {
    double mean_ns, deviation_ns;
};

/* A mean, which coarse ticks do not bias; but the outermost few count as their neighbours. */
static struct summary summarise(GArray *numbers)
{
    numbers_sort(numbers);
    const int64_t *all = ALL(numbers, int64_t);
    guint count = numbers->len, outer = (count + 5) / 8;
    struct summary summary = {0};
    for (guint i = 0; i < count; i++)
        summary.mean_ns += (double)all[CLAMP(i, outer, count - 1 - outer)] / count;
    for (guint i = 0; i < count; i++)
        summary.deviation_ns += fabs((double)all[i] - summary.mean_ns) / count;
    return summary;
}

static bool is_uneven(struct summary summary)
{
    return summary.deviation_ns > MARKER_JITTER_NS + summary.mean_ns / 20;
}

/* Where most brackets missed a kernel, those that seem to have just caught it were merely late. */
static void collect_idle(GArray *lengths, const struct durations *durations,
                         const struct samples *samples, int lead, GArray *bounds)
{
    g_autoptr(GArray) idle = numbers_new();
    collect(idle, durations, samples, SAMPLE_IDLE, lead);
    int64_t least_ns = bounds->len > idle->len ? numbers_median(bounds, 0) + LATENCY_DOUBT_NS : 0;
    for (guint i = 0; i < idle->len; i++)
        if (*AT(idle, int64_t, i) > least_ns)
            numbers_add(lengths, *AT(idle, int64_t, i));
}

/* Bounds that no measured length fits under stand for a short run. Returns their part of the doubt.
 */
static double add_bounded(GArray *lengths, GArray *bounds, int64_t gap_ns)
{
    int64_t bound_ns = numbers_percentile(bounds, 25, 0);
    if (bounds->len == 0 ||
        numbers_percentile(lengths, 0, TIME_NEVER) <= bound_ns + MARKER_JITTER_NS)
        return 0;
    int64_t guess_ns =
        gap_ns + CLAMP((bound_ns - gap_ns + MIN_DURATION_NS) / 2, 0, SHORT_KERNEL_NS);
    for (guint i = 0; i < bounds->len; i++)
        numbers_add(lengths, guess_ns);
    return (double)MAX(bound_ns - guess_ns, 0) * bounds->len / lengths->len;
}

/*
 * Polls fall at random, so the bounds of many close in on a length far finer than any one of them.
 * Returns their part of the doubt.
 */
static double add_ranges(GArray *lengths, const struct samples *samples, int lead)
{
    double longest_ns = 0, shortest_ns = INFINITY;
    const struct kept_sample *ranges[KEPT_OTHERS];
    guint count = 0;
    for (const struct kept_sample *one = samples->kept; one < samples->kept + KEPT_SAMPLES; one++) {
        if (one->used && one->kind == SAMPLE_RANGE && (lead == ANY_LEAD || one->lead == lead)) {
            ranges[count++] = one;
            longest_ns = fmax(longest_ns, one->free_ns);
            shortest_ns = fmin(shortest_ns, one->end_ns);
        }
    }
    if (count == 0)
        return 0;
    bool timed = lengths->len > 0;
    /* A copy keeps its rate; and a kernel that no poll ever found running is most likely short. */
    double likely_ns = timed                 ? summarise(lengths).mean_ns
                       : !samples->is_kernel ? shortest_ns
                       : longest_ns          ? (longest_ns + shortest_ns) / 2
                                             : fmin(shortest_ns / 2, 2 * SHORT_KERNEL_NS);
    for (guint i = 0; i < count; i++)
        numbers_add(lengths, (int64_t)CLAMP(likely_ns, ranges[i]->free_ns, ranges[i]->end_ns));
    return timed ? 0 : fmax(shortest_ns - likely_ns, 0) + POLL_DOUBT_NS;
}

/* Returns how many samples it rests on. For all of a shape's, it notes what they are like. */
static guint work_out(const struct durations *durations, struct samples *samples, int lead,
                      struct estimate *estimate)
{
    int64_t gap_ns = durations->latencies->gap_ns;
    g_autoptr(GArray) lengths = numbers_new();
    g_autoptr(GArray) bounds = numbers_new();
    collect(lengths, durations, samples, SAMPLE_QUEUED, lead);
    bool trusted = durations->ready_measured || lengths->len > 0;
    if (durations->ready_measured || lengths->len == 0) {
        collect(bounds, durations, samples, SAMPLE_BOUND, lead);
        collect_idle(lengths, durations, samples, lead, bounds);
    }
    trusted |= lengths->len + bounds->len == 0;
    double doubt_ns = add_bounded(lengths, bounds, gap_ns);
    doubt_ns += add_ranges(lengths, samples, lead);
    bool fitted = lengths->len == 0, guessed = fitted || doubt_ns > 0;
    if (fitted)
        collect(lengths, durations, samples, SAMPLE_FITTED, lead);
    struct summary summary = summarise(lengths);
    if (lead == ANY_LEAD) {
        samples->uneven = is_uneven(summary) && !fitted;
        samples->measured = trusted && !guessed;
    }
    if (fitted)
        doubt_ns += summary.mean_ns;
    else if (!trusted)
        doubt_ns += LATENCY_DOUBT_NS;
    if (lengths->len > 0)
        doubt_ns += (TICK_DOUBT_NS + 2.5 * summary.deviation_ns) / sqrt(lengths->len);
    *estimate = (struct estimate){MAX((int64_t)summary.mean_ns - gap_ns, MIN_DURATION_NS),
                                  (int64_t)doubt_ns, guessed || is_uneven(summary)};
    return lengths->len;
}

/* The latencies that samples show; and bounds on it from those that a marker held up or missed. */
struct evidence_of_latency {
    const struct durations *durations;
    GArray *shown, *bounds;
    double earliest_end_ns;
};

static void compare_kinds(void *shape, void *value, void *data)
{
    const struct samples *samples = value;
    struct evidence_of_latency *evidence = data;
    g_autoptr(GArray) lengths = numbers_new();
    collect(lengths, evidence->durations, samples, SAMPLE_QUEUED, ANY_LEAD);
    struct summary queued = summarise(lengths);
    bool comparable = samples->is_kernel && lengths->len > 0 && !is_uneven(queued) &&
                      queued.mean_ns <= CALIBRATION_LIMIT_NS;
    for (const struct kept_sample *one = samples->kept; one < samples->kept + KEPT_SAMPLES; one++) {
        if (!one->used || (one->kind != SAMPLE_IDLE && one->kind != SAMPLE_BOUND))
            continue;
        if (one->kind == SAMPLE_IDLE)
            evidence->earliest_end_ns = fmin(evidence->earliest_end_ns, one->end_ns);
        double began_ns = one->end_ns - queued.mean_ns;
        if (comparable && fabs(began_ns) < LONGEST_LATENCY_NS)
            numbers_add(one->kind == SAMPLE_IDLE && began_ns > one->free_ns + MARKER_JITTER_NS
                            ? evidence->shown
                            : evidence->bounds,
                        (int64_t)began_ns);
    }
}

/* Unmeasured, a launch is taken to reach the device as a marker does. */
static void measure_launch_latency(struct durations *durations)
{
    g_autoptr(GArray) shown = numbers_new();
    g_autoptr(GArray) bounds = numbers_new();
    struct evidence_of_latency evidence = {durations, shown, bounds, INFINITY};
    g_hash_table_foreach(durations->by_shape, compare_kinds, &evidence);
    double typical_ns = (double)-durations->latencies->pair_ns;
    if (shown->len >= MAX(CALIBRATION_SAMPLES, bounds->len / 8))
        durations->ready_ns = (double)numbers_median(shown, 0);
    else if (bounds->len >= CALIBRATION_SAMPLES)
        durations->ready_ns = fmin(typical_ns, (double)numbers_percentile(bounds, 10, 0));
    else if (!durations->ready_measured)
        durations->ready_ns = fmin(typical_ns, evidence.earliest_end_ns - MICROSECONDS(2));
    durations->ready_measured |= MAX(shown->len, bounds->len) >= CALIBRATION_SAMPLES;
}

static void list_shortest(GArray *lengths, struct durations *durations)
{
    GHashTableIter shapes;
    g_hash_table_iter_init(&shapes, durations->by_shape);
    for (void *next; g_hash_table_iter_next(&shapes, NULL, &next);) {
        struct samples *samples = next;
        struct estimate estimate;
        if (samples->is_kernel && work_out(durations, samples, ANY_LEAD, &estimate) &&
            samples->measured)
            numbers_add(lengths, estimate.ns + durations->latencies->gap_ns);
    }
}

void durations_calibrate(struct durations *durations)
{
    struct latencies *latencies = durations->latencies;
    g_autoptr(GArray) lengths = numbers_new();
    measure_launch_latency(durations);
    list_shortest(lengths, durations);
    latencies_estimate_gap(latencies, lengths);
    latencies->launch_ns = latencies->marker_ns + (int64_t)durations->ready_ns + latencies->gap_ns;
    g_hash_table_foreach(durations->by_shape, forget_estimate, NULL);
    g_hash_table_foreach(durations->by_function, forget_estimate, NULL);
}

/* One grid can stand for several amounts of work, which the place in the step tells apart. */
static struct estimate estimate_after(const struct durations *durations, struct samples *samples,
                                      uint16_t lead)
{
    if (!samples->by_lead)
        samples->by_lead = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct estimate *estimate = g_hash_table_lookup(samples->by_lead, GUINT_TO_POINTER(lead));
    if (!estimate) {
        estimate = g_new(struct estimate, 1);
        if (work_out(durations, samples, lead, estimate) < 2)
            *estimate = samples->estimate;
        g_hash_table_insert(samples->by_lead, GUINT_TO_POINTER(lead), estimate);
    }
    return *estimate;
}

bool durations_get(struct durations *durations, const struct op *op, struct estimate *estimate)
{
    struct samples *own = g_hash_table_lookup(durations->by_shape, GUINT_TO_POINTER(op->shape));
    struct samples *samples = own ?: g_hash_table_lookup(durations->by_function, op->function);
    if (!samples)
        return false;
    if (!samples->estimate.ns)
        work_out(durations, samples, ANY_LEAD, &samples->estimate);
    *estimate = samples->uneven ? estimate_after(durations, samples, (uint16_t)op->lead)
                                : samples->estimate;
    if (!own)
        *estimate = (struct estimate){estimate->ns, estimate->doubt_ns + estimate->ns / 4, true};
    return true;
}
