/* Small jobs for the simulated GPU. Each starts with device 0's primary context current. */
#ifndef TESTS_CUDA_JOB_H
#define TESTS_CUDA_JOB_H

#include <cuda.h>
#include <err.h>
#include <stdint.h>

#define EXPECT(call, wanted)                                                  \
    do {                                                                      \
        CUresult result_ = (call);                                            \
        if (result_ != (wanted))                                              \
            errx(1, "%s:%d: %s gave %d", __FILE__, __LINE__, #call, result_); \
    } while (0)
#define CHECK(call) EXPECT(call, CUDA_SUCCESS)

struct scenario {
    const char *name;
    void (*run)(void);
};

/* Each list ends with an empty entry. */
extern const struct scenario work_scenarios[], policy_scenarios[], hazard_scenarios[],
    queue_scenarios[];

CUcontext use_device(int device);
CUfunction kernel_named(const char *name);
CUstream stream_new(unsigned flags);
CUevent event_new(void);

/* The duration counts only for kernels whose name begins with timed_kernel. */
void launch_shaped(CUfunction kernel, CUstream stream, unsigned blocks, int64_t duration_us);

/* Launches a 2 us kernel so many times. */
void launch(CUfunction kernel, CUstream stream, int times);

void run_threads(int count, void *(*run)(void *), void *argument);

/* A driver function as the private tables reach it: out of the sight of the shim. */
void *unhooked(const char *name);

#endif
