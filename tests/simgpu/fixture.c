#include "fixture.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

/* A call that wrongly blocks behind the gate would otherwise hang the suite. */
#define TEST_LIMIT_S 60

struct fixture fixture;

int fixture_open(void **state)
{
    static char pageable[BUFFER_BYTES];
    alarm(TEST_LIMIT_S);
    setenv("WHYIDLE_SIM_DEVICES", "2", 1);
    unsetenv("CUDA_VISIBLE_DEVICES");
    unsetenv("WHYIDLE_SIM_SPIN");
    /* A lazy load would wait for the work behind the gate. */
    setenv("CUDA_MODULE_LOADING", "EAGER", 1);
    OK(cuInit(0));
    OK(cuCtxCreate(&fixture.context, NULL, 0, 0));
    OK(cuModuleLoadData(&fixture.module, "any image"));
    OK(cuStreamCreate(&fixture.blocking, CU_STREAM_DEFAULT));
    OK(cuStreamCreate(&fixture.independent, CU_STREAM_NON_BLOCKING));
    OK(cuEventCreate(&fixture.begin, 0));
    OK(cuEventCreate(&fixture.end, 0));
    OK(cuMemAlloc(&fixture.device, BUFFER_BYTES));
    OK(cuMemAllocHost((void **)&fixture.pinned, BUFFER_BYTES));
    OK(cuMemAllocHost((void **)&fixture.gate, sizeof *fixture.gate));
    fixture.pageable = pageable;
    return 0;
}

int fixture_close(void **state)
{
    gate_open();
    OK(cuCtxDestroy(fixture.context));
    return 0;
}

CUfunction function_named(const char *name)
{
    CUfunction function;
    OK(cuModuleGetFunction(&function, fixture.module, name));
    return function;
}

CUresult launch(CUstream stream, const char *name)
{
    return cuLaunchKernel(function_named(name), 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL);
}

void gate_hold(CUstream stream)
{
    OK(cuStreamWaitValue32(stream, (CUdeviceptr)fixture.gate, *fixture.gate + 1, 0));
}

void gate_open(void)
{
    ++*fixture.gate;
}

int elapsed_us(void)
{
    float ms;
    OK(cuEventSynchronize(fixture.end));
    OK(cuEventElapsedTime(&ms, fixture.begin, fixture.end));
    return (int)(ms * 1000);
}

struct errand {
    CUresult (*call)(void);
    CUresult result;
};

static void *errand_run(void *data)
{
    struct errand *errand = data;
    errand->result = cuCtxSetCurrent(fixture.context) ?: errand->call();
    return NULL;
}

CUresult on_other_thread(CUresult (*call)(void))
{
    pthread_t thread;
    struct errand errand = {call};
    assert_int_equal(pthread_create(&thread, NULL, errand_run, &errand), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    return errand.result;
}
