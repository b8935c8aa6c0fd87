/* The parts of the self-test program. A failed driver call ends it, with the call's name noted. */
#ifndef SELFTEST_H
#define SELFTEST_H

#include <cuda.h>
#include <stdint.h>
#include <stdio.h>

// clang-format off
#define DRIVER_CALLS(X) \
    X(cuInit) X(cuGetErrorName) X(cuDriverGetVersion) X(cuDeviceGet) X(cuDeviceGetCount) \
    X(cuDeviceGetName) X(cuDevicePrimaryCtxRetain) X(cuCtxSetCurrent) X(cuModuleLoadData) \
    X(cuModuleGetFunction) X(cuStreamCreate) X(cuStreamSynchronize) X(cuLaunchKernel) \
    X(cuMemAlloc) X(cuMemcpyHtoD) X(cuMemcpyDtoH) X(cuStreamBeginCapture) X(cuStreamEndCapture) \
    X(cuGraphInstantiateWithFlags) X(cuGraphLaunch) X(cuGraphExecDestroy) X(cuGraphDestroy) \
    X(cuEventCreate) X(cuEventRecord) X(cuStreamWaitEvent)
// clang-format on

typedef __typeof__(cuLaunchKernel) launch_function;

struct driver {
    void *library;
    CUmodule module;
    CUstream stream;
#define X(name) __typeof__(name) *name;
    DRIVER_CALLS(X)
#undef X
};

extern struct driver driver;

/* What the program has to tell `whyidle doctor`, as a key file. */
extern FILE *notes;

/* Loads libcuda and the kernels on the first visible card, and notes what it found. */
void driver_open(void);

void driver_check(CUresult result, const char *call);
#define CALL(name, ...) driver_check(driver.name(__VA_ARGS__), #name)

CUfunction driver_kernel(const char *name);
void driver_launch(launch_function *door, CUfunction kernel, uint64_t parameter);
void driver_launch_on(CUstream stream, CUfunction kernel, uint64_t parameter);

/* As cuBLAS launches on Hopper. It is an ordinary launch where the driver or the card refuses. */
void driver_launch_dependent(CUfunction kernel, uint64_t parameter);

int64_t now_ns(void);

/* `linked_library` is the path of the library that is linked against libcuda. */
void doors_run(const char *linked_library);

void phases_run(int rounds);

/* whyidle takes a kernel of this name for one of NCCL's. */
#define OVERLAP_COLLECTIVE "timed_kernel_ncclDevKernel_AllGather"
#define OVERLAP_MOST_STREAMS 64

void overlap_run(int streams);

#endif
