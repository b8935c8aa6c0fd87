/* When work runs, and which calls wait for it. */
#include "fixture.h"

#include <cudaTypedefs.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static void a_stream_runs_its_work_in_order_with_gaps(void **state)
{
    uint64_t duration_ns = 300000;
    void *parameters[] = {&duration_ns};
    gate_hold(NULL);
    OK(cuEventRecord(fixture.begin, NULL));
    for (int i = 0; i < 10; i++)
        OK(launch(NULL, "step_20us"));
    OK(cuLaunchKernel(function_named("timed_kernel_a"), 1, 1, 1, 1, 1, 1, 0, NULL, parameters,
                      NULL));
    OK(cuEventRecord(fixture.end, NULL));
    FAILS(cuEventQuery(fixture.end), NOT_READY);
    gate_open();
    /* 500 us of kernels, 11 gaps and the closing marker. */
    assert_in_range(elapsed_us(), 511, 513);
}

static void blocking_streams_wait_for_the_legacy_stream(void **state)
{
    gate_hold(CU_STREAM_LEGACY);
    OK(launch(fixture.blocking, "a"));
    OK(launch(CU_STREAM_PER_THREAD, "b"));
    OK(launch(fixture.independent, "c_5000us"));
    OK(cuStreamSynchronize(fixture.independent));
    FAILS(cuStreamQuery(fixture.blocking), NOT_READY);
    FAILS(cuStreamQuery(CU_STREAM_PER_THREAD), NOT_READY);
}

static void the_legacy_stream_waits_for_blocking_streams_only(void **state)
{
    gate_hold(fixture.independent);
    OK(launch(NULL, "a"));
    OK(cuStreamSynchronize(NULL));
    gate_hold(fixture.blocking);
    OK(cuStreamDestroy(fixture.blocking));
    OK(cuEventRecord(fixture.end, NULL));
    FAILS(cuStreamQuery(NULL), NOT_READY);
}

static CUresult query_stream_zero_per_thread(void)
{
    PFN_cuStreamQuery_v7000_ptsz query;
    return cuGetProcAddress("cuStreamQuery", (void **)&query, 7000,
                            CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, NULL)
               ?: query(NULL);
}

static void each_thread_has_its_own_default_stream(void **state)
{
    gate_hold(CU_STREAM_PER_THREAD);
    FAILS(query_stream_zero_per_thread(), NOT_READY);
    OK(on_other_thread(query_stream_zero_per_thread));
}

static void an_event_orders_two_streams(void **state)
{
    CUevent between;
    OK(cuEventCreate(&between, CU_EVENT_DISABLE_TIMING));
    gate_hold(fixture.blocking);
    OK(cuEventRecord(fixture.begin, fixture.blocking));
    OK(launch(fixture.blocking, "a_700us"));
    OK(cuEventRecord(between, fixture.blocking));
    OK(cuStreamWaitEvent(fixture.independent, between, 0));
    OK(cuEventRecord(fixture.end, fixture.independent));
    gate_open();
    assert_in_range(elapsed_us(), 701, 703);
}

static void a_full_queue_blocks_the_launch(void **state)
{
    gate_hold(NULL);
    for (int i = 0; i < 1023; i++)
        OK(launch(NULL, "queued_0us"));
    gate_open();
    OK(launch(NULL, "first_200000us"));
    OK(cuEventRecord(fixture.end, NULL));
    for (int i = 0; i < 1024; i++)
        OK(launch(NULL, "queued_0us"));
    OK(cuEventQuery(fixture.end));
}

static void asynchronous_transfers_return_at_once(void **state)
{
    gate_hold(NULL);
    OK(cuMemcpyHtoDAsync(fixture.device, fixture.pinned, BUFFER_BYTES, NULL));
    OK(cuMemcpyDtoHAsync(fixture.pinned, fixture.device, BUFFER_BYTES, NULL));
    OK(cuMemcpyHtoDAsync(fixture.device, fixture.pageable, 65536, NULL));
    OK(cuMemcpyDtoD(fixture.device, fixture.device + 64, 64));
    OK(cuMemsetD32(fixture.device, 0, 64));
    FAILS(cuStreamQuery(NULL), NOT_READY);
}

static void pageable_and_blocking_transfers_hold_the_host(void **state)
{
    OK(launch(NULL, "a_20000us"));
    OK(cuMemcpyHtoDAsync(fixture.device, fixture.pageable, BUFFER_BYTES, NULL));
    OK(cuStreamQuery(NULL));
    OK(launch(NULL, "a_20000us"));
    OK(cuMemcpyDtoHAsync(fixture.pageable, fixture.device, 4, NULL));
    OK(cuStreamQuery(NULL));
    OK(launch(NULL, "a_20000us"));
    OK(cuMemcpyHtoD(fixture.device, fixture.pinned, 4));
    OK(cuStreamQuery(NULL));
    OK(launch(fixture.independent, "a_20000us"));
    OK(cuMemFree(fixture.device));
    OK(cuStreamQuery(fixture.independent));
}

static void store_answer(void *data)
{
    *(char *)data = 42;
}

static void a_host_function_runs_in_its_turn(void **state)
{
    gate_hold(NULL);
    OK(cuLaunchHostFunc(NULL, store_answer, fixture.pinned));
    OK(cuMemcpyHtoDAsync(fixture.device, fixture.pinned, 1, NULL));
    assert_int_equal(fixture.pinned[0], 0);
    gate_open();
    OK(cuMemcpyDtoH(fixture.pageable, fixture.device, 1));
    assert_int_equal(fixture.pageable[0], 42);
}

static int dependent_pair_us(bool marker_between)
{
    CUlaunchAttribute attribute = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                   .value.programmaticStreamSerializationAllowed = 1};
    const CUlaunchConfig config = {1, 1, 1, 1, 1, 1, .attrs = &attribute, .numAttrs = 1};
    gate_hold(NULL);
    OK(cuEventRecord(fixture.begin, NULL));
    OK(launch(NULL, "a_50us"));
    if (marker_between)
        OK(cuEventRecord(fixture.end, NULL));
    OK(cuLaunchKernelEx(&config, function_named("b_50us"), NULL, NULL));
    OK(cuEventRecord(fixture.end, NULL));
    gate_open();
    return elapsed_us();
}

static void a_marker_undoes_a_dependent_launchs_overlap(void **state)
{
    assert_in_range(dependent_pair_us(false), 98, 100);
    assert_in_range(dependent_pair_us(true), 103, 105);
}

static void the_device_clock_drifts(void **state)
{
    gate_hold(NULL);
    OK(cuEventRecord(fixture.begin, NULL));
    OK(launch(NULL, "a_1000000us"));
    OK(cuEventRecord(fixture.end, NULL));
    gate_open();
    assert_in_range(elapsed_us(), 1000030, 1000034);
}

static long sleeps_in_sync(void)
{
    struct rusage before, after;
    OK(launch(NULL, "a_100000us"));
    getrusage(RUSAGE_THREAD, &before);
    OK(cuCtxSynchronize());
    getrusage(RUSAGE_THREAD, &after);
    return after.ru_nvcsw - before.ru_nvcsw;
}

static void waits_spin_unless_the_context_asks_to_block(void **state)
{
    CUcontext blocking;
    assert_int_equal(sleeps_in_sync(), 0);
    OK(cuCtxCreate(&blocking, NULL, CU_CTX_SCHED_BLOCKING_SYNC, 0));
    OK(cuModuleLoadData(&fixture.module, "any image"));
    assert_true(sleeps_in_sync() > 0);
    OK(cuCtxDestroy(blocking));
}

/* The default stream has the first queue, and the fixture's streams the next two. */
static void only_a_timed_event_holds_a_shared_hardware_queue(void **state)
{
    CUstream streams[6];
    CUevent untimed;
    for (int i = 0; i < 6; i++)
        OK(cuStreamCreate(&streams[i], CU_STREAM_NON_BLOCKING));
    OK(cuEventCreate(&untimed, CU_EVENT_DISABLE_TIMING));
    gate_hold(NULL);
    OK(cuEventRecord(untimed, NULL));
    OK(launch(streams[5], "shares_the_queue"));
    OK(cuStreamSynchronize(streams[5]));
    OK(cuEventRecord(fixture.end, NULL));
    OK(launch(streams[5], "shares_the_queue"));
    OK(launch(streams[4], "has_its_own_5000us"));
    OK(cuStreamSynchronize(streams[4]));
    FAILS(cuStreamQuery(streams[5]), NOT_READY);
}

static void a_lazy_load_waits_for_the_contexts_work(void **state)
{
    CUlibrary library;
    CUkernel kernel;
    OK(cuLibraryLoadData(&library, "any image", NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetKernel(&kernel, library, "late"));
    OK(launch(fixture.independent, "a_20000us"));
    unsetenv("CUDA_MODULE_LOADING");
    OK(cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    OK(cuStreamQuery(fixture.independent));
    gate_hold(fixture.independent);
    OK(cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
}

static void a_kernel_lasts_as_long_as_its_work(void **state)
{
    gate_hold(NULL);
    OK(cuEventRecord(fixture.begin, NULL));
    OK(cuLaunchKernel(function_named("any"), 7000, 1, 1, 1000, 1, 1, 0, NULL, NULL, NULL));
    OK(cuEventRecord(fixture.end, NULL));
    gate_open();
    /* 48 bytes for each of 7 million threads, at 700 GB/s. */
    assert_in_range(elapsed_us(), 482, 484);
}

static void a_pageable_upload_reads_its_whole_source(void **state)
{
    unsigned char resident[BUFFER_BYTES / 4096];
    void *source = mmap(NULL, BUFFER_BYTES, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    OK(cuMemcpyHtoD(fixture.device, source, BUFFER_BYTES));
    assert_int_equal(mincore(source, BUFFER_BYTES, resident), 0);
    assert_true(resident[BUFFER_BYTES / getpagesize() - 1] & 1);
    munmap(source, BUFFER_BYTES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_stream_runs_its_work_in_order_with_gaps),
        TEST(blocking_streams_wait_for_the_legacy_stream),
        TEST(the_legacy_stream_waits_for_blocking_streams_only),
        TEST(each_thread_has_its_own_default_stream),
        TEST(an_event_orders_two_streams),
        TEST(a_full_queue_blocks_the_launch),
        TEST(asynchronous_transfers_return_at_once),
        TEST(pageable_and_blocking_transfers_hold_the_host),
        TEST(a_host_function_runs_in_its_turn),
        TEST(a_marker_undoes_a_dependent_launchs_overlap),
        TEST(the_device_clock_drifts),
        TEST(waits_spin_unless_the_context_asks_to_block),
        TEST(only_a_timed_event_holds_a_shared_hardware_queue),
        TEST(a_lazy_load_waits_for_the_contexts_work),
        TEST(a_kernel_lasts_as_long_as_its_work),
        TEST(a_pageable_upload_reads_its_whole_source),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
