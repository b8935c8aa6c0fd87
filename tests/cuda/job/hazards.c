/* Jobs in which a careless marker would break something. */
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "job.h"

static void capture_and_replay(CUfunction kernel, CUstream origin, CUstream joiner, CUstream other,
                               CUstreamCaptureMode mode)
{
    CUevent fork = event_new(), join = event_new();
    CUgraph graph;
    CUgraphExec runnable;
    launch(kernel, origin, 5);
    CHECK(cuStreamBeginCapture(origin, mode));
    launch(kernel, origin, 3);
    CHECK(cuEventRecord(fork, origin));
    CHECK(cuStreamWaitEvent(joiner, fork, 0));
    launch(kernel, joiner, 3);
    launch(kernel, other, 2);
    usleep(2000);
    CHECK(cuEventRecord(join, joiner));
    CHECK(cuStreamWaitEvent(origin, join, 0));
    CHECK(cuStreamEndCapture(origin, &graph));
    launch(kernel, joiner, 1);
    CHECK(cuGraphInstantiateWithFlags(&runnable, graph, 0));
    CHECK(cuGraphLaunch(runnable, origin));
}

static void *capture_or_launch(void *kernel)
{
    static atomic_int threads;
    int index = threads++;
    use_device(0);
    CUstream streams[3];
    for (int i = 0; i < 3; i++)
        streams[i] = stream_new(CU_STREAM_NON_BLOCKING);
    for (int round = 0; round < 30; round++) {
        if (index < 2)
            capture_and_replay(kernel, streams[0], streams[1], streams[2],
                               CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
        launch(kernel, streams[2], 40);
        usleep(1000);
    }
    return NULL;
}

static void captures(void)
{
    CUfunction kernel = kernel_named("timed_kernel");
    run_threads(4, capture_or_launch, kernel);
    CUstream origin = stream_new(CU_STREAM_DEFAULT), joiner = stream_new(CU_STREAM_NON_BLOCKING);
    CUstream other = stream_new(CU_STREAM_NON_BLOCKING);
    for (int round = 0; round < 20; round++)
        capture_and_replay(kernel, round % 2 ? origin : CU_STREAM_PER_THREAD, joiner, other,
                           CU_STREAM_CAPTURE_MODE_GLOBAL);
    CHECK(cuCtxSynchronize());
}

/* The job's own mistakes: markers must come back after each. */
static void broken_captures(void)
{
    CUfunction kernel = kernel_named("timed_kernel");
    CUstream stream = stream_new(CU_STREAM_NON_BLOCKING);
    CUgraph graph;
    if (!cuStreamBeginCapture(NULL, CU_STREAM_CAPTURE_MODE_GLOBAL) ||
        !cuStreamEndCapture(stream, &graph))
        errx(1, "a wrong capture call succeeded");
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    EXPECT(cuStreamSynchronize(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    EXPECT(cuStreamEndCapture(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    launch(kernel, stream, 1);
    CHECK(cuStreamSynchronize(stream));
}

static void work_a_little(void)
{
    CUfunction kernel = kernel_named("timed_kernel");
    launch(kernel, NULL, 20);
    launch(kernel, stream_new(CU_STREAM_NON_BLOCKING), 20);
    CHECK(cuCtxSynchronize());
}

/* Three rounds of three contexts each. */
static void contexts(void)
{
    CHECK(cuDevicePrimaryCtxRelease(0));
    for (int round = 0; round < 3; round++) {
        CUcontext context;
        CHECK(cuCtxCreate(&context, NULL, 0, 0));
        work_a_little();
        CHECK(cuCtxDestroy(context));

        use_device(0);
        work_a_little();
        use_device(0);
        CHECK(cuDevicePrimaryCtxRelease(0));
        work_a_little();
        CHECK(cuDevicePrimaryCtxRelease(0));

        use_device(0);
        work_a_little();
        CHECK(cuDevicePrimaryCtxReset(0));
        CHECK(cuCtxSetCurrent(NULL));
        usleep(20000);
        use_device(0);
        CHECK(cuDevicePrimaryCtxRelease(0));
        CHECK(cuDevicePrimaryCtxRelease(0));
    }
}

/* A library retains and releases a context that the runtime holds out of the shim's sight. */
static void release_in_capture(void)
{
    __typeof__(cuDevicePrimaryCtxRetain) *retain = unhooked("cuDevicePrimaryCtxRetain");
    CUcontext context;
    CUgraph graph;
    CHECK(retain(&context, 0));
    CUfunction kernel = kernel_named("timed_kernel");
    CUstream stream = stream_new(CU_STREAM_NON_BLOCKING);
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(cuDevicePrimaryCtxRelease(0));
    launch(kernel, stream, 5);
    CHECK(cuStreamEndCapture(stream, &graph));
    work_a_little();
}

/* A stream dies unused with its context, and its handle returns from a call that is not hooked. */
static void inherited_handle(void)
{
    __typeof__(cuStreamCreate) *create = unhooked("cuStreamCreate");
    CUcontext context;
    CUstream reborn = NULL;
    CHECK(cuCtxCreate(&context, NULL, 0, 0));
    CUstream dead = stream_new(CU_STREAM_NON_BLOCKING);
    CHECK(cuCtxDestroy(context));
    for (int tries = 0; reborn != dead; tries++)
        if (tries == 10000 || create(&reborn, CU_STREAM_NON_BLOCKING))
            errx(1, "the handle was not reused");
    launch(kernel_named("timed_kernel"), reborn, 5);
    CHECK(cuCtxSynchronize());
}

static void forks(void)
{
    CUfunction kernel = kernel_named("timed_kernel");
    for (int round = 0; round < 10; round++) {
        launch(kernel, NULL, 100);
        pid_t child = fork();
        if (child == 0) {
            usleep(20000);
            exit(0);
        }
        int status;
        if (child < 0 || waitpid(child, &status, 0) != child || status)
            errx(1, "the child failed");
    }
    CHECK(cuCtxSynchronize());
}

static void *work_on_own_device(void *unused)
{
    static atomic_int threads;
    use_device(threads++);
    work_a_little();
    return NULL;
}

static void devices(void)
{
    run_threads(3, work_on_own_device, NULL);

    /* A stream may be used while another device's context is current. */
    use_device(1);
    CUstream stream = stream_new(CU_STREAM_NON_BLOCKING);
    CUdeviceptr memory;
    CHECK(cuMemAlloc(&memory, 4096));
    CUcontext mine = use_device(2), current;
    for (int i = 0; i < 300; i++)
        CHECK(cuMemsetD8Async(memory, 0, (size_t)i + 1, stream));
    CHECK(cuStreamSynchronize(stream));
    CHECK(cuCtxGetCurrent(&current));
    if (current != mine)
        errx(1, "the current context changed");
}

static void *share_streams(void *kernel)
{
    use_device(0);
    for (int round = 0; round < 50; round++) {
        CUstream own = stream_new(CU_STREAM_DEFAULT);
        launch(kernel, NULL, 20);
        launch(kernel, CU_STREAM_PER_THREAD, 2);
        launch(kernel, own, 2);
        CHECK(cuStreamDestroy(own));
        CHECK(cuCtxSynchronize());
    }
    return NULL;
}

static void threads(void)
{
    run_threads(4, share_streams, kernel_named("timed_kernel"));
}

/* Goes through every point at which a job's thread waits for the collector. */
static void everything(void)
{
    CUfunction kernel = kernel_named("timed_kernel");
    CUstream stream = stream_new(CU_STREAM_NON_BLOCKING);
    launch(kernel, stream, 200);
    usleep(50000);
    capture_and_replay(kernel, stream, stream_new(CU_STREAM_NON_BLOCKING),
                       stream_new(CU_STREAM_NON_BLOCKING), CU_STREAM_CAPTURE_MODE_GLOBAL);
    CHECK(cuCtxSynchronize());
    CHECK(cuDevicePrimaryCtxRelease(0));
    use_device(0);
    work_a_little();
}

static void leave_work_queued(void)
{
    launch_shaped(kernel_named("timed_kernel"), NULL, 1, 600000000);
}

static void unseen_capture(void)
{
    __typeof__(cuStreamBeginCapture) *begin = unhooked("cuStreamBeginCapture_v2");
    CUfunction kernel = kernel_named("timed_kernel");
    CUstream stream = stream_new(CU_STREAM_NON_BLOCKING);
    CUgraph graph;
    size_t nodes;
    launch(kernel, stream, 1);
    CHECK(begin(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch(kernel, stream, 200);
    usleep(50000);
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphGetNodes(graph, NULL, &nodes));
    EXPECT(nodes, 200);
}

static void load_by_setting_an_attribute(void)
{
    CUlibrary library;
    CUkernel kernel;
    CHECK(cuLibraryLoadData(&library, "", NULL, NULL, 0, NULL, NULL, 0));
    CHECK(cuLibraryGetKernel(&kernel, library, "kernel"));
    for (int i = 0; i < 100; i++)
        CHECK(cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 1, kernel, 0));
}

const struct scenario hazard_scenarios[] = {{"captures", captures},
                                            {"broken_captures", broken_captures},
                                            {"unseen_capture", unseen_capture},
                                            {"lazy_load", load_by_setting_an_attribute},
                                            {"contexts", contexts},
                                            {"release_in_capture", release_in_capture},
                                            {"inherited_handle", inherited_handle},
                                            {"forks", forks},
                                            {"devices", devices},
                                            {"threads", threads},
                                            {"everything", everything},
                                            {"leave_work_queued", leave_work_queued},
                                            {0}};
