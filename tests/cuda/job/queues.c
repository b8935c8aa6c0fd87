/* Jobs whose streams share a hardware queue, where a timed marker would change what overlaps. */
#include <stdlib.h>
#include <unistd.h>

#include "job.h"

enum {
    STEPS = 12,
    LAYERS = 10,
    KERNEL_US = 2000
};

static void hand_over(CUevent event, CUstream from, CUstream to)
{
    CHECK(cuEventRecord(event, from));
    CHECK(cuStreamWaitEvent(to, event, 0));
}

/* Each layer's collective runs beside its product, in PyTorch's and NCCL's order of calls. */
static void overlap_after_making(int idle_streams)
{
    CUfunction product = kernel_named("timed_kernel_gemm");
    CUfunction collective = kernel_named(getenv("COLLECTIVE") ?: "timed_kernel_ncclAllGather");
    for (int i = 0; i < idle_streams; i++)
        stream_new(CU_STREAM_NON_BLOCKING);
    CUstream side = stream_new(CU_STREAM_NON_BLOCKING), inner = stream_new(CU_STREAM_NON_BLOCKING);
    CUevent event = event_new(), done = event_new();
    /* The host gets ahead meanwhile, so that the rest does not depend on its speed. */
    launch_shaped(product, NULL, 2, 300000);
    for (int step = 0; step < STEPS; step++) {
        for (int layer = 0; layer < LAYERS; layer++) {
            hand_over(event, NULL, side);
            hand_over(event, inner, side);
            launch_shaped(collective, side, 1, layer ? KERNEL_US : 20 * KERNEL_US);
            hand_over(done, side, inner);
            launch_shaped(product, NULL, 1, KERNEL_US);
            CHECK(cuStreamWaitEvent(NULL, done, 0));
        }
    }
    CHECK(cuCtxSynchronize());
}

static void overlap(void)
{
    overlap_after_making(0);
}

/* With eight queues handed out in turn, the side stream gets the default stream's. */
static void overlap_on_the_eighth_stream(void)
{
    overlap_after_making(7);
}

static void sixteen_streams(void)
{
    CUfunction kernel = kernel_named("timed_kernel");
    CUstream streams[16];
    for (int i = 0; i < 16; i++) {
        streams[i] = stream_new(CU_STREAM_NON_BLOCKING);
        launch(kernel, streams[i], 1);
    }
    CHECK(cuCtxSynchronize());
    for (int i = 0; i < 16; i++)
        launch_shaped(kernel, streams[i], 2, 300000);
    CHECK(cuCtxSynchronize());
}

/* The first stream waits for the second, as a collective does for a peer that is in another. */
static void crossed(void)
{
    CUstream first = stream_new(CU_STREAM_NON_BLOCKING),
             second = stream_new(CU_STREAM_NON_BLOCKING);
    void *flag;
    CHECK(cuMemAllocHost(&flag, sizeof(uint32_t)));
    for (uint32_t round = 1; round <= 5; round++) {
        CHECK(cuStreamWaitValue32(first, (CUdeviceptr)flag, round, 0));
        CHECK(cuStreamWriteValue32(second, (CUdeviceptr)flag, round, 0));
        CHECK(cuCtxSynchronize());
    }
}

/* Short kernels keep pace with the host, beside a collective that outlasts them all. */
static void short_beside_long(void)
{
    CUfunction kernel = kernel_named("timed_kernel"),
               collective = kernel_named("timed_kernel_nccl");
    CUstream side = stream_new(CU_STREAM_NON_BLOCKING);
    launch(kernel, NULL, 1);
    launch_shaped(collective, side, 1, 600000000);
    for (int i = 0; i < 300; i++) {
        launch(kernel, NULL, 1);
        usleep(100);
    }
}

/* The second stream may get the first one's place in the shim, whose markers are still due. */
static void stream_after_stream(void)
{
    CUfunction kernel = kernel_named("timed_kernel");
    CUstream first = stream_new(CU_STREAM_NON_BLOCKING);
    launch(kernel, NULL, 1);
    launch_shaped(kernel, first, 2, 600000000);
    CHECK(cuStreamDestroy(first));
    CUstream second = stream_new(CU_STREAM_NON_BLOCKING);
    launch_shaped(kernel, second, 3, KERNEL_US);
    CHECK(cuStreamSynchronize(second));
}

/* A collective on the copy engines: a copy to the peer, and a wait for its flag. */
static void peer_copies(void)
{
    CUdeviceptr own, other;
    use_device(1);
    CHECK(cuMemAlloc(&other, 1 << 26));
    use_device(0);
    CHECK(cuMemAlloc(&own, 1 << 27));
    CUfunction kernel = kernel_named("timed_kernel");
    for (int step = 0; step < STEPS; step++) {
        launch_shaped(kernel, NULL, 1, KERNEL_US);
        CHECK(cuMemcpyDtoDAsync(own + (1 << 26), own, 1 << 26, NULL));
        CHECK(cuMemcpyDtoDAsync(other, own, 1 << 26, NULL));
    }
    CHECK(cuCtxSynchronize());
}

const struct scenario queue_scenarios[] = {{"overlap", overlap},
                                           {"eighth_stream", overlap_on_the_eighth_stream},
                                           {"sixteen_streams", sixteen_streams},
                                           {"crossed", crossed},
                                           {"short_beside_long", short_beside_long},
                                           {"stream_after_stream", stream_after_stream},
                                           {"peer_copies", peer_copies},
                                           {0}};
