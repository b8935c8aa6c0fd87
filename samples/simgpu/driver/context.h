/* Devices and contexts. */
#ifndef SIMGPU_CONTEXT_H
#define SIMGPU_CONTEXT_H

#include "driver/timeline.h"

#define MAX_QUEUES 32

/* Never freed: threads and objects may still point to a destroyed context. */
struct CUctx_st {
    struct handle handle;
    CUdevice device;
    uint64_t id; /* 0 while inactive; a primary context gets a new one when it is revived */
    unsigned flags;
    int retains;
    size_t limits[CU_LIMIT_MAX];
    CUstream legacy, streams;
    struct op *barrier;            /* all later work waits for this */
    struct op *retired[2];         /* the work of destroyed streams: non-blocking, blocking */
    struct op *queues[MAX_QUEUES]; /* the latest operation that holds each hardware queue */
    unsigned streams_made;
    atomic_uint locked; /* by a call that keeps other threads out of this context */
};

/* Ties an object to one life of a context. */
struct owner {
    CUcontext context;
    uint64_t id;
};

struct owner owner_current(void);
bool owner_is_alive(struct owner owner);

CUcontext context_current(void);
CUresult context_check(CUcontext context);

/* Returns a reference to an operation that ends with all work submitted so far. */
struct op *context_join(CUcontext context, const struct work *work);

/*
 * Spends `cost_ns` under the current context's lock; with `drains`, after its work has ended. Other
 * contexts go on meanwhile, so this comes before a call looks anything up.
 */
void context_occupy(int64_t cost_ns, bool drains);

/* Waits until no other thread holds the current context's lock. */
void context_await_lock(void);

CUresult context_create(CUcontext *out, unsigned flags, CUdevice device);
CUresult context_destroy(CUcontext context);
CUresult context_set(CUcontext context);
CUresult context_push(CUcontext context);
CUresult context_pop(CUcontext *out);
CUresult context_get_limit(size_t *out, CUlimit limit);
CUresult context_set_limit(CUlimit limit, size_t value);
CUresult context_priority_range(int *least, int *greatest);

/* For these, a NULL context is the current one. */
CUresult context_get_device(CUcontext context, CUdevice *out);
CUresult context_get_id(CUcontext context, unsigned long long *out);
CUresult context_synchronize(CUcontext context);

CUresult primary_retain(CUcontext *out, CUdevice device);
CUresult primary_release(CUdevice device);
CUresult primary_reset(CUdevice device);
CUresult primary_set_flags(CUdevice device, unsigned flags);
CUresult primary_get_state(CUdevice device, unsigned *flags, int *active);

/* Applies CUDA_VISIBLE_DEVICES; false if no device is left. */
bool device_discover(void);
int device_count(void);
int device_card(CUdevice device);
int device_queues(void);
CUresult device_check(CUdevice device);
CUresult device_get(CUdevice *out, int ordinal);
CUresult device_get_name(char *name, int size, CUdevice device);
CUresult device_get_uuid(CUuuid *uuid, CUdevice device);
CUresult device_get_bus_id(char *text, int size, CUdevice device);
CUresult device_get_memory(size_t *bytes, CUdevice device);
CUresult device_get_attribute(int *value, CUdevice_attribute attribute, CUdevice device);
CUresult device_get_capability(int *major, int *minor, CUdevice device);

#endif
