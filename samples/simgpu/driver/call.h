/*
 * The life of one driver call. An implementation runs under the driver's one lock. It notes what
 * the caller must wait for, and call_leave waits after unlocking.
 */
#ifndef SIMGPU_CALL_H
#define SIMGPU_CALL_H

/* Declares every ABI under its own name, so that the compiler checks each export against it. */
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>

#include "common/settings.h"
#include "common/system.h"

#if CUDA_VERSION < 13000
#error "the simulated GPU needs the headers of CUDA 13.0 or later"
#endif

struct op;

enum call_needs {
    NEEDS_NOTHING,
    NEEDS_INIT,
    NEEDS_CONTEXT,
};

struct call {
    const char *name;
    bool per_thread; /* stream 0 means the per-thread stream */
    bool spins;      /* rather than sleep, while it waits */
    uint32_t correlation;
    int64_t begin_ns;
    int64_t return_ns;
    struct op *awaited;
    struct op *queue_slot;
};

extern __thread struct call this_call;
extern __thread bool call_in_host_function;
extern atomic_uint driver_lock;

/* Takes the lock, even when it fails; call_leave must follow and returns its argument. */
CUresult call_enter(const char *name, int version, enum call_needs needs, bool per_thread);
CUresult call_leave(CUresult result);

/* The call returns no sooner than this long after it began. */
void call_cost(int64_t cost_ns);

/* The call returns only after the operation has ended. */
void call_await(struct op *op);

/* Reports something that a real driver forbids. */
void call_report(CUresult error, const char *what);

static inline CUresult call_violation(CUresult error, const char *what)
{
    call_report(error, what);
    return error;
}

/* Stores a result through the caller's pointer, which may wrongly be NULL. */
CUresult call_store(void *out, const void *value, size_t size);
#define ANSWER(out, value) call_store(out, &(__typeof__(*(out))){value}, sizeof(__typeof__(*(out))))

CUresult call_init(unsigned flags);
CUresult call_error_name(CUresult error, const char **name);

/* Handles are recycled but never unmapped, so a destroyed one is recognised until its reuse. */
enum handle_type {
    HANDLE_CONTEXT,
    HANDLE_STREAM,
    HANDLE_EVENT,
    HANDLE_MODULE,
    HANDLE_LIBRARY,
    HANDLE_FUNCTION,
    HANDLE_KERNEL,
    HANDLE_LINK,
    HANDLE_GRAPH,
    HANDLE_NODE,
    HANDLE_GRAPH_EXEC,
    HANDLE_PHYSICAL,
    HANDLE_TYPES,
};

struct handle {
    uint64_t tag;
    struct handle *next_free;
};

void *handle_new(enum handle_type type, size_t size) __attribute__((returns_nonnull));
void handle_free(void *object);
bool handle_is(const void *object, enum handle_type type);

#endif
