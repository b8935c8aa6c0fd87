/* Reads durations and latencies off the markers of one stream. */
#ifndef ANALYSIS_BRACKETS_H
#define ANALYSIS_BRACKETS_H

#include "analysis/durations.h"

/*
 * `ops` are the stream's, in order. `opened_ns` is when a marker just before them completed, or
 * TIME_NEVER if work came last.
 */
void brackets_learn(const GPtrArray *ops, int64_t opened_ns, const struct latencies *latencies,
                    struct durations *durations);

/* Appends what each stretch between two timed markers says of dependent launches' overlap. */
void brackets_collect_overlaps(GArray *overlaps, const GPtrArray *ops,
                               const struct latencies *latencies, struct durations *durations);

#endif
