/*
 * What the cuBLAS and cuDNN stand-ins share. They are declared here from NVIDIA's documentation,
 * so that building needs neither library. A function names its parameters only up to the last one
 * that it reads: the caller's further arguments do no harm in the 64-bit Linux calling conventions.
 */
#ifndef SIMGPU_LIBRARY_H
#define SIMGPU_LIBRARY_H

#include "common/kernel_work.h"
#include "common/system.h"

#include <cuda_runtime_api.h>
#include <library_types.h>
#include <stdbool.h>

#define STATUS_SUCCESS 0

/* Declares an exported function, and opens its definition. */
#define API(type, name, ...)       \
    EXPORT type name(__VA_ARGS__); \
    type name(__VA_ARGS__)

struct library_handle {
    cudaStream_t stream;
    int math_mode, pointer_mode;
};

struct library_kernel {
    const char *name;
    uint64_t flops_per_element; /* for cuDNN's kernels, whose filters are not looked at */
    bool dependent;             /* it may begin before the kernel ahead of it has ended */
    _Atomic(cudaKernel_t) loaded;
};

/* Only the output's `elements` set the grid, so one grid can stand for several amounts of work. */
bool library_launch(struct library_kernel *kernel, cudaStream_t stream, uint64_t elements,
                    struct kernel_work work);

/* These return STATUS_SUCCESS. */
int library_create(void *out, size_t size);
int library_destroy(void *object);
int library_answer(int *out, int value);
int library_version_part(int version, libraryPropertyType which, int *out);

/* Define an object's constructor and destructor, and a handle property's setter and getter. */
#define OBJECT(create, destroy, size)     \
    API(int, create, void *out)           \
    {                                     \
        return library_create(out, size); \
    }                                     \
    API(int, destroy, void *object)       \
    {                                     \
        return library_destroy(object);   \
    }
#define PROPERTY(set, get, type, field)                      \
    API(int, set, struct library_handle *handle, type value) \
    {                                                        \
        handle->field = value;                               \
        return STATUS_SUCCESS;                               \
    }                                                        \
    API(int, get, struct library_handle *handle, type *out)  \
    {                                                        \
        *out = handle->field;                                \
        return STATUS_SUCCESS;                               \
    }

#endif
