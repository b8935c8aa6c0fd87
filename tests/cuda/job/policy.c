/* Jobs that show where markers go. */
#include <unistd.h>

#include "job.h"

enum {
    ROUNDS = 50
};

static void many(void)
{
    launch(kernel_named("timed_kernel"), NULL, 10000);
    CHECK(cuStreamSynchronize(NULL));
}

static void novel(void)
{
    CUfunction kernel = kernel_named("timed_kernel");
    for (unsigned blocks = 1; blocks <= 10000; blocks++)
        launch_shaped(kernel, NULL, blocks, 2);
    CHECK(cuStreamSynchronize(NULL));
}

static void nothing(void *unused)
{
}

static void always(void)
{
    static char pageable[4];
    CUfunction kernel = kernel_named("timed_kernel"), collective = kernel_named("ncclAllReduce");
    CUstream stream = stream_new(CU_STREAM_NON_BLOCKING);
    CUdeviceptr device;
    CUgraph graph;
    CUgraphExec runnable;
    CHECK(cuMemAlloc(&device, 1 << 20));
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch(collective, stream, 1);
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiateWithFlags(&runnable, graph, 0));
    for (int round = 0; round < ROUNDS; round++) {
        launch(kernel, stream, 2);
        CHECK(cuGraphLaunch(runnable, stream));
        launch(kernel, stream, 2);
        CHECK(cuLaunchHostFunc(stream, nothing, NULL));
        launch(kernel, stream, 2);
        launch(collective, stream, 1);
        launch(kernel, stream, 2);
        CHECK(cuMemcpyDtoDAsync(device, device + (64 << 10), 64 << 10, stream));
        launch(kernel, stream, 2);
        CHECK(cuMemcpyHtoDAsync(device, pageable, sizeof pageable, stream));
        CHECK(cuStreamSynchronize(stream));
    }
}

static void two_streams(void)
{
    CUfunction kernel = kernel_named("timed_kernel");
    CUstream first = stream_new(CU_STREAM_NON_BLOCKING),
             second = stream_new(CU_STREAM_NON_BLOCKING);
    CUevent event = event_new();
    launch(kernel, second, 1);
    for (int round = 0; round < ROUNDS; round++) {
        launch(kernel, first, 5);
        CHECK(cuEventRecord(event, first));
        CHECK(cuStreamWaitEvent(second, event, 0));
        launch(kernel, second, 5);
        CHECK(cuStreamSynchronize(second));
    }
    launch(kernel, first, 5);
    CHECK(cuStreamDestroy(first));
    launch(kernel, second, 5);
    CHECK(cuCtxSynchronize());
}

static void one_stream(void)
{
    CUfunction kernel = kernel_named("timed_kernel");
    CUevent event = event_new();
    for (int round = 0; round < ROUNDS; round++) {
        launch(kernel, NULL, 5);
        CHECK(cuEventRecord(event, NULL));
        usleep(2000);
    }
}

/* Each stream's turn begins with a memset, which shows in the score. */
static void legacy(void)
{
    CUfunction kernel = kernel_named("timed_kernel");
    CUstream blocking = stream_new(CU_STREAM_DEFAULT);
    CUdeviceptr device;
    CHECK(cuMemAlloc(&device, 4));
    for (int turn = 0; turn < 2 * ROUNDS; turn++) {
        CUstream stream = turn % 2 ? blocking : NULL;
        CHECK(cuMemsetD8Async(device, 0, 4, stream));
        launch(kernel, stream, 3);
    }
    /* A marker on either tail would now make its sync wait for the other stream's long kernel. */
    for (int turn = 0; turn < 2; turn++) {
        CUstream stream = turn ? blocking : NULL, other = turn ? NULL : blocking;
        launch(kernel, stream, 3);
        launch_shaped(kernel, other, 1, 400000);
        CHECK(cuStreamSynchronize(stream));
        CHECK(cuCtxSynchronize());
    }
}

static void dependent(void)
{
    CUfunction leader = kernel_named("leader"), follower = kernel_named("dependent");
    CUlaunchAttribute overlap = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                 .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1, .attrs = &overlap, .numAttrs = 1};
    for (int round = 0; round < ROUNDS; round++) {
        launch(leader, NULL, 1);
        for (int i = 0; i < 40; i++)
            CHECK(cuLaunchKernelEx(&config, follower, NULL, NULL));
    }
    CHECK(cuStreamSynchronize(NULL));
}

/* The host is slower than its kernels, which therefore never queue. */
static void launch_bound(void)
{
    CUfunction kernel = kernel_named("timed_kernel");
    for (int i = 0; i < 1000; i++) {
        launch(kernel, NULL, 1);
        usleep(200);
    }
}

static void launch_bound_with_host_function(void)
{
    CHECK(cuLaunchHostFunc(NULL, nothing, NULL));
    usleep(500000);
    launch_bound();
}

static void autotune(void)
{
    CUfunction kernel = kernel_named("timed_kernel");
    CUevent start, stop;
    CHECK(cuEventCreate(&start, CU_EVENT_DEFAULT));
    CHECK(cuEventCreate(&stop, CU_EVENT_DEFAULT));
    launch(kernel, NULL, 1);
    for (unsigned candidate = 2; candidate < 12; candidate++) {
        for (int run = 0; run < 3; run++) {
            CHECK(cuEventRecord(start, NULL));
            launch_shaped(kernel, NULL, candidate, 2);
            CHECK(cuEventRecord(stop, NULL));
            CHECK(cuEventSynchronize(stop));
        }
    }
}

const struct scenario policy_scenarios[] = {{"many", many},
                                            {"novel", novel},
                                            {"always", always},
                                            {"two_streams", two_streams},
                                            {"one_stream", one_stream},
                                            {"legacy", legacy},
                                            {"dependent", dependent},
                                            {"launch_bound", launch_bound},
                                            {"with_host_function", launch_bound_with_host_function},
                                            {"autotune", autotune},
                                            {0}};
