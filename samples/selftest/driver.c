#include <dlfcn.h>
#include <err.h>
#include <stdbool.h>

#include "../timed_kernel.h"
#include "selftest.h"
#include "whyidle/selftest.h"

/* Stores the size of one whole step of %globaltimer, which differs between cards. */
#define TICK_KERNEL                                      \
    ".visible .entry measure_tick(.param .u64 result)\n" \
    "{\n"                                                \
    "    .reg .u64 %first, %edge, %next, %address;\n"    \
    "    .reg .pred %same;\n"                            \
    "    mov.u64 %first, %globaltimer;\n"                \
    "EDGE:\n"                                            \
    "    mov.u64 %edge, %globaltimer;\n"                 \
    "    setp.eq.u64 %same, %edge, %first;\n"            \
    "    @%same bra EDGE;\n"                             \
    "NEXT:\n"                                            \
    "    mov.u64 %next, %globaltimer;\n"                 \
    "    setp.eq.u64 %same, %next, %edge;\n"             \
    "    @%same bra NEXT;\n"                             \
    "    sub.u64 %next, %next, %edge;\n"                 \
    "    ld.param.u64 %address, [result];\n"             \
    "    cvta.to.global.u64 %address, %address;\n"       \
    "    st.global.u64 [%address], %next;\n"             \
    "    ret;\n"                                         \
    "}\n"

/* One name for each length: the analysis takes launches of one kernel to be about equally long. */
static const char ptx[] = PTX_HEADER TICK_KERNEL TIMED_KERNEL(SELFTEST_STEP_KERNEL)
    TIMED_KERNEL("timed_kernel_long") TIMED_KERNEL("timed_kernel_medium")
        TIMED_KERNEL("timed_kernel_short") TIMED_KERNEL("timed_kernel_producer")
            TIMED_KERNEL("timed_kernel_consumer") TIMED_KERNEL(OVERLAP_COLLECTIVE);

struct driver driver;

/* A library that cannot start may not name its errors either. */
static const char *error_name(CUresult result)
{
    const char *name = NULL;
    if (result == CUDA_ERROR_STUB_LIBRARY)
        return "CUDA_ERROR_STUB_LIBRARY";
    if (result == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH)
        return "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH";
    return driver.cuGetErrorName(result, &name) == CUDA_SUCCESS && name ? name : "an unknown error";
}

void driver_check(CUresult result, const char *call)
{
    if (result == CUDA_SUCCESS)
        return;
    const char *name = error_name(result);
    fprintf(notes, "[failure]\nerror=%s\n", name);
    errx(1, "%s failed with %s (%d)", call, name, result);
}

static void *find_call(const char *name)
{
    void *call = dlsym(driver.library, name);
    if (call)
        return call;
    fputs("[failure]\nerror=OLD_DRIVER\n", notes);
    errx(1, "the driver lacks %s, which came with CUDA 11.4 or before", name);
}

/* cuda.h turns some names into their current versions, such as cuMemAlloc_v2. */
#define TEXT(name) #name

static void open_library(void)
{
    driver.library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver.library) {
        fputs("[failure]\nerror=NO_LIBRARY\n", notes);
        errx(1, "%s", dlerror());
    }
#define X(name) driver.name = find_call(TEXT(name));
    DRIVER_CALLS(X)
#undef X
}

void driver_open(void)
{
    int version, count;
    char name[256];
    CUdevice device;
    CUcontext context;
    open_library();
    CALL(cuInit, 0);
    CALL(cuDriverGetVersion, &version);
    CALL(cuDeviceGetCount, &count);
    driver_check(count > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE, "cuDeviceGetCount");
    CALL(cuDeviceGet, &device, 0);
    CALL(cuDeviceGetName, name, sizeof name, device);
    CALL(cuDevicePrimaryCtxRetain, &context, device);
    CALL(cuCtxSetCurrent, context);
    CALL(cuModuleLoadData, &driver.module, ptx);
    CALL(cuStreamCreate, &driver.stream, CU_STREAM_DEFAULT);
    fprintf(notes, "[driver]\nname=%s\nversion=%d\ncards=%d\n", name, version, count);
}

CUfunction driver_kernel(const char *name)
{
    CUfunction kernel;
    CALL(cuModuleGetFunction, &kernel, driver.module, name);
    return kernel;
}

static void launch(launch_function *door, CUstream stream, CUfunction kernel, uint64_t parameter)
{
    void *parameters[] = {&parameter};
    driver_check(door(kernel, 1, 1, 1, 1, 1, 1, 0, stream, parameters, NULL), "cuLaunchKernel");
}

void driver_launch(launch_function *door, CUfunction kernel, uint64_t parameter)
{
    launch(door, driver.stream, kernel, parameter);
}

void driver_launch_on(CUstream stream, CUfunction kernel, uint64_t parameter)
{
    launch(driver.cuLaunchKernel, stream, kernel, parameter);
}

void driver_launch_dependent(CUfunction kernel, uint64_t parameter)
{
    static __typeof__(cuLaunchKernelEx) *launch_configured;
    static bool has_looked;
    if (!has_looked)
        launch_configured = dlsym(driver.library, "cuLaunchKernelEx");
    has_looked = true;
    CUlaunchAttribute dependent = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                   .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, driver.stream, &dependent, 1};
    void *parameters[] = {&parameter};
    if (launch_configured && launch_configured(&config, kernel, parameters, NULL) == CUDA_SUCCESS)
        return;
    launch_configured = NULL;
    driver_launch_on(driver.stream, kernel, parameter);
}
