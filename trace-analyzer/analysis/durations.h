/* How long each shape of work takes, learned from operations that ran alone between two markers. */
#ifndef ANALYSIS_DURATIONS_H
#define ANALYSIS_DURATIONS_H

#include "analysis/latencies.h"

/* From the most to the least exact. */
enum sample_kind {
    SAMPLE_QUEUED, /* it started straight after the opening marker */
    SAMPLE_IDLE,   /* it may have started later, at a time that rests on the launch latency */
    SAMPLE_BOUND,  /* likewise, and it ended some time before the closing marker arrived */
    SAMPLE_RANGE,  /* its length lies between the two times */
    SAMPLE_FITTED, /* it shared a stretch with others */
};

/*
 * Any gap before the op is part of a sample. Where the launch latency matters, both times count
 * from when a marker recorded in the op's place would have completed. Otherwise they are lengths.
 */
struct duration_sample {
    enum sample_kind kind;
    int64_t free_ns; /* when the stream was free for it */
    int64_t end_ns;
};

struct durations;

/* `latencies` is borrowed. */
struct durations *durations_new(struct latencies *latencies);
void durations_free(struct durations *durations);

void durations_add(struct durations *durations, const struct op *op, struct duration_sample sample);

/* Measures the launch latency, from shapes that ran both queued and not, and estimates the gap. */
void durations_calibrate(struct durations *durations);

struct estimate {
    int64_t ns;
    int64_t doubt_ns; /* how far off that may be, on average over many such ops */
    bool loose;       /* a single one may be far off */
};

/* By the shape, else by the function alone. False when neither has been timed. */
bool durations_get(struct durations *durations, const struct op *op, struct estimate *estimate);

#endif
