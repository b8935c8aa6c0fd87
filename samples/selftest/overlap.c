/*
 * A collective beside compute, in the order of calls that PyTorch and NCCL make. The untimed events
 * of the job let its streams overlap even where they share a hardware queue. Timed ones do not.
 */
#include "selftest.h"
#include "whyidle/selftest.h"

#define STEPS 25
#define LAYERS 10
#define KERNEL_NS 2000000LL

struct side {
    CUstream stream;
    CUevent done;
    CUfunction kernel;
};

static void run_layer(const struct side *sides, int count, CUevent ready, CUfunction compute)
{
    CALL(cuEventRecord, ready, driver.stream);
    for (const struct side *side = sides; side < sides + count; side++) {
        CALL(cuStreamWaitEvent, side->stream, ready, 0);
        driver_launch_on(side->stream, side->kernel, KERNEL_NS);
        CALL(cuEventRecord, side->done, side->stream);
    }
    driver_launch_on(driver.stream, compute, KERNEL_NS);
    for (const struct side *side = sides; side < sides + count; side++)
        CALL(cuStreamWaitEvent, driver.stream, side->done, 0);
}

void overlap_run(int streams)
{
    struct side sides[OVERLAP_MOST_STREAMS];
    CUfunction begin = driver_kernel(SELFTEST_STEP_KERNEL);
    CUfunction compute = driver_kernel("timed_kernel_medium");
    CUevent ready;
    CALL(cuEventCreate, &ready, CU_EVENT_DISABLE_TIMING);
    for (int i = 0; i < streams - 1; i++) {
        CALL(cuStreamCreate, &sides[i].stream, CU_STREAM_NON_BLOCKING);
        CALL(cuEventCreate, &sides[i].done, CU_EVENT_DISABLE_TIMING);
        sides[i].kernel = i == 0 ? driver_kernel(OVERLAP_COLLECTIVE) : compute;
    }
    fprintf(notes, "[overlap]\nserial_ns=%lld\nends_ns=[", KERNEL_NS * LAYERS * streams);
    for (int step = 0; step < STEPS; step++) {
        driver_launch_on(driver.stream, begin, 0);
        for (int layer = 0; layer < LAYERS; layer++)
            run_layer(sides, streams - 1, ready, compute);
        CALL(cuStreamSynchronize, driver.stream);
        fprintf(notes, "%s%lld", step ? "," : "", (long long)now_ns());
    }
    fputs("]\n", notes);
}
