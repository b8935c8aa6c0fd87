/* Handles, memory, entry points, and what a driver forbids. */
#include "fixture.h"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

static void entry_points_depend_on_version_and_flag(void **state)
{
    static const struct {
        const char *name;
        int version, flags;
        const char *export;
    } cases[] = {
        {"cuMemcpyHtoD", 2000, 0, "cuMemcpyHtoD"},
        {"cuMemcpyHtoD", 3020, 0, "cuMemcpyHtoD_v2"},
        {"cuMemcpyHtoD", 7000, 2, "cuMemcpyHtoD_v2_ptds"},
        {"cuMemcpyBatchAsync", 12090, 2, "cuMemcpyBatchAsync_ptsz"},
        {"cuMemcpyBatchAsync", 13000, 1, "cuMemcpyBatchAsync_v2"},
        {"cuEventQuery", 13000, 2, "cuEventQuery"},
        {"cuGetProcAddress", 11030, 0, "cuGetProcAddress"},
    };
    void *found;
    CUdriverProcAddressQueryResult status;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        OK(cuGetProcAddress(cases[i].name, &found, cases[i].version, cases[i].flags, &status));
        assert_non_null(found);
        assert_ptr_equal(found, dlsym(RTLD_DEFAULT, cases[i].export));
    }
    OK(cuGetProcAddress("", &found, 0, 0, &status));
    assert_null(found);
    assert_int_equal(status, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    OK(cuGetProcAddress("cuFuncGetName", &found, 12020, 0, &status));
    assert_int_equal(status, CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
    OK(cuGetProcAddress("cuLaunchKernel", &found, 4000, 2, &status));
    assert_null(found);
    FAILS(cuGetProcAddress("cuInit", &found, 14000, 0, &status), INVALID_VALUE);
}

static void a_kernel_is_not_a_function(void **state)
{
    CUlibrary library;
    CUkernel kernel;
    CUfunction function;
    const char *name;
    OK(cuLibraryLoadData(&library, "any image", NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetKernel(&kernel, library, "gemm"));
    OK(cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    FAILS(cuFuncGetName(&name, (CUfunction)kernel), INVALID_HANDLE);
    OK(cuKernelGetFunction(&function, kernel));
    FAILS(cuKernelGetName(&name, (CUkernel)function), INVALID_HANDLE);
    OK(cuFuncGetName(&name, function));
    assert_string_equal(name, "gemm");
    FAILS(cuLaunchKernel(function, 0, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL), INVALID_VALUE);
    OK(cuLibraryUnload(library));
    FAILS(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL), INVALID_HANDLE);
}

static void objects_belong_to_their_context(void **state)
{
    CUcontext other;
    CUevent event;
    OK(cuDevicePrimaryCtxRetain(&other, 1));
    OK(cuCtxPushCurrent(other));
    OK(cuEventCreate(&event, 0));
    FAILS(cuEventRecord(event, fixture.blocking), INVALID_HANDLE);
    FAILS(launch(NULL, "a"), INVALID_HANDLE);
    OK(cuEventRecord(event, NULL));
    OK(cuCtxPopCurrent(NULL));
    OK(cuDevicePrimaryCtxRelease(1));
    FAILS(cuEventQuery(event), CONTEXT_IS_DESTROYED);
    OK(cuStreamDestroy(fixture.blocking));
    FAILS(cuStreamQuery(fixture.blocking), INVALID_HANDLE);
}

static void elapsed_time_needs_two_complete_timed_events(void **state)
{
    float ms;
    OK(cuEventRecord(fixture.begin, NULL));
    FAILS(cuEventElapsedTime(&ms, fixture.begin, fixture.end), INVALID_HANDLE);
    gate_hold(NULL);
    OK(cuEventRecord(fixture.end, NULL));
    FAILS(cuEventElapsedTime(&ms, fixture.begin, fixture.end), NOT_READY);
}

static unsigned memory_type(CUdeviceptr address)
{
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 99;
    OK(cuPointerGetAttributes(1, &attribute, (void *[]){&type}, address));
    return type;
}

static void pointers_tell_their_kind(void **state)
{
    CUdeviceptr pageable = (CUdeviceptr)fixture.pageable;
    unsigned type;
    assert_int_equal(memory_type(fixture.device + 5), CU_MEMORYTYPE_DEVICE);
    assert_int_equal(memory_type((CUdeviceptr)fixture.pinned), CU_MEMORYTYPE_HOST);
    assert_int_equal(memory_type(pageable), 0);
    FAILS(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, pageable), INVALID_VALUE);
    OK(cuMemHostRegister(fixture.pageable, BUFFER_BYTES, 0));
    assert_int_equal(memory_type(pageable), CU_MEMORYTYPE_HOST);
}

static void memory_has_bounds(void **state)
{
    CUdeviceptr huge;
    FAILS(cuMemAlloc(&huge, (size_t)17 << 30), OUT_OF_MEMORY);
    FAILS(cuMemcpyHtoD(fixture.device + 1, fixture.pinned, BUFFER_BYTES), INVALID_VALUE);
    OK(cuMemFreeAsync(fixture.device, NULL));
    FAILS(cuMemsetD8(fixture.device, 0, 1), INVALID_VALUE);
    FAILS(cuMemFree(fixture.device), INVALID_VALUE);
}

static void copied_bytes_come_back_and_results_are_zero(void **state)
{
    char text[8] = "";
    OK(cuMemsetD16(fixture.device, 'a' | 'b' << 8, 3));
    const CUDA_MEMCPY2D columns = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                   .srcDevice = fixture.device,
                                   .srcXInBytes = 1,
                                   .srcPitch = 2,
                                   .dstMemoryType = CU_MEMORYTYPE_HOST,
                                   .dstHost = text,
                                   .dstPitch = 1,
                                   .WidthInBytes = 1,
                                   .Height = 3};
    OK(cuMemcpy2D(&columns));
    assert_string_equal(text, "bbb");
    OK(launch(NULL, "a"));
    OK(cuMemcpyDtoH(text, fixture.device, 6));
    assert_string_equal(text, "ababab");
    OK(cuMemcpyDtoH(text, fixture.device, 4));
    assert_memory_equal(text, "\0\0\0\0ab", 6);
}

static void call_cuda(void *result)
{
    *(CUresult *)result = cuEventQuery(fixture.end);
}

static void a_host_function_may_not_call_cuda(void **state)
{
    CUresult result = CUDA_SUCCESS;
    OK(cuLaunchHostFunc(NULL, call_cuda, &result));
    OK(cuCtxSynchronize());
    FAILS(result, NOT_PERMITTED);
}

static void a_forked_child_may_not_call_cuda(void **state)
{
    int status;
    pid_t child = fork();
    if (child == 0)
        _exit(cuEventQuery(fixture.end));
    assert_int_equal(waitpid(child, &status, 0), child);
    FAILS(WEXITSTATUS(status), NOT_INITIALIZED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(entry_points_depend_on_version_and_flag),
        TEST(a_kernel_is_not_a_function),
        TEST(objects_belong_to_their_context),
        TEST(elapsed_time_needs_two_complete_timed_events),
        TEST(pointers_tell_their_kind),
        TEST(memory_has_bounds),
        TEST(copied_bytes_come_back_and_results_are_zero),
        TEST(a_host_function_may_not_call_cuda),
        TEST(a_forked_child_may_not_call_cuda),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
