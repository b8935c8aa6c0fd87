/*
 * The device's schedule. Nothing runs: an operation's begin and end are worked out as soon as those
 * of its predecessors are known, which is at submission unless a host function, a value operation
 * or a collective is ahead of it. A thread sees to those in real time. Callers hold the driver's
 * lock.
 */
#ifndef SIMGPU_TIMELINE_H
#define SIMGPU_TIMELINE_H

#include "driver/call.h"

enum work_kind {
    WORK_ORDER, /* only orders other work */
    WORK_MARKER,
    WORK_KERNEL,
    WORK_GRAPH_KERNEL,
    WORK_H2D,
    WORK_D2H,
    WORK_D2D,
    WORK_MEMSET,
    WORK_H2H,
    WORK_HOST_FUNCTION,
    WORK_VALUE,
};

/* One end of a copy or memset: rows `pitch` bytes apart, in layers of `rows` rows. */
struct surface {
    char *base;
    size_t pitch, rows;
};

struct transfer {
    struct surface to, from;
    size_t width, height, depth;
    uint32_t pattern; /* of a memset */
};

struct work {
    enum work_kind kind;
    int64_t duration_ns;
    size_t bytes;
    const char *name;                     /* lives as long as the process */
    bool starts_early;                    /* a programmatic dependent launch */
    bool untimed;                         /* a marker whose event keeps no time */
    void (*effect)(const struct work *);  /* applied when the work is scheduled */
    bool (*attempt)(const struct work *); /* tried from its begin, without the lock, until true */
    struct {
        struct meeting *meeting; /* NULL for any other work */
        uint64_t ranks, round;
    } collective;
    union {
        CUDA_KERNEL_NODE_PARAMS_v2 kernel;
        struct transfer transfer;
        struct {
            CUhostFn function;
            CUstreamCallback callback;
            CUstream stream;
            void *data;
        } host;
        struct {
            void *address;
            uint64_t operand;
            unsigned flags;
            bool wide;
        } value;
        CUevent event;
        CUdeviceptr freed;
    };
};

enum op_edge {
    AFTER_END,
    AFTER_BEGIN, /* the two share a hardware queue */
    NEAR_END,    /* may overlap the predecessor's tail */
};

struct dependency {
    struct op *op;
    enum op_edge edge;
};

struct op {
    struct work work;
    int references;
    int device;
    uint64_t stream;
    uint32_t correlation; /* of the call that submitted it */
    int64_t submit_ns;
    int64_t ready_ns;         /* the earliest begin, given the predecessors scheduled so far */
    int64_t begin_ns, end_ns; /* NEVER until scheduled */
    struct dependency *unscheduled;
    size_t unscheduled_count;
    struct op *next_pending;
};

/* The caller owns one reference. NULL work makes a join, which ends with its last predecessor. */
struct op *op_new(const struct work *work) __attribute__((returns_nonnull));

/* These accept NULL for an operation. */
void op_release(struct op *op);
void op_assign(struct op **slot, struct op *op);
void op_follow(struct op *op, struct op *predecessor, enum op_edge edge);
bool op_has_ended(const struct op *op);

/* Called once all predecessors have been named. */
void timeline_add(struct op *op);

/* Gives up the lock until the operation is scheduled; returns its end, which may lie ahead. */
int64_t timeline_await_end(const struct op *op);

#endif
