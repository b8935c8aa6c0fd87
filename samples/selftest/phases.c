/*
 * Plants work and waits of known length. A busy host does not keep to a plan, so the truth is
 * worked out from when each call was really made: work begins then, or when the work before it
 * ends.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "selftest.h"
#include "whyidle/selftest.h"

#define MILLISECOND 1000000LL
#define SHORT_GAP_NS MILLISECOND
#define COPY_BYTES (64 << 20)
#define GRAPH_NODES 20

static struct kernel {
    const char *name;
    int64_t ns;
    CUfunction function;
} begin_kernel = {SELFTEST_STEP_KERNEL, MILLISECOND},
  long_kernel = {"timed_kernel_long", 10 * MILLISECOND},
  medium_kernel = {"timed_kernel_medium", 2 * MILLISECOND},
  short_kernel = {"timed_kernel_short", 50000}, producer_kernel = {"timed_kernel_producer", 200000},
  consumer_kernel = {"timed_kernel_consumer", 20000};

static struct selftest_planted *planted;
static int64_t device_free_ns, last_call_ns;
static CUstream second_stream;
static CUdeviceptr device_memory;
static void *pageable_memory;

int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 * MILLISECOND + now.tv_nsec;
}

/* Call it just before submitting `count` kernels. */
static void note_work(int count, int64_t each_ns)
{
    int64_t call_ns = now_ns();
    if (call_ns > device_free_ns) {
        *(call_ns - last_call_ns <= SHORT_GAP_NS ? &planted->short_gaps_ns
                                                 : &planted->long_gaps_ns) +=
            call_ns - device_free_ns;
        device_free_ns = call_ns;
    }
    last_call_ns = call_ns;
    planted->end_ns = device_free_ns += count * each_ns;
    planted->compute_ns += count * each_ns;
    planted->kernels_run += count;
}

static void launch(const struct kernel *kernel)
{
    note_work(1, kernel->ns);
    planted->kernels++;
    driver_launch(driver.cuLaunchKernel, kernel->function, kernel->ns);
}

static void drain(void)
{
    CALL(cuStreamSynchronize, driver.stream);
}

static void plant_kernels(void)
{
    for (int i = 0; i < 20; i++)
        launch(&long_kernel);
}

static void plant_gaps(void)
{
    for (int i = 0; i < 8; i++) {
        drain();
        nanosleep(&(struct timespec){.tv_nsec = 25 * MILLISECOND}, NULL);
        launch(&medium_kernel);
    }
}

static void plant_launches(void)
{
    drain();
    for (int i = 0; i < 800; i++) {
        while (now_ns() < last_call_ns + 5 * short_kernel.ns)
            continue;
        launch(&short_kernel);
    }
}

/* Two lengths, since the end of a run alone would give away a single one. */
static void plant_dependent(void)
{
    drain();
    for (int i = 0; i < 400; i++) {
        const struct kernel *kernel = i % 2 ? &consumer_kernel : &producer_kernel;
        while (now_ns() < last_call_ns + producer_kernel.ns + short_kernel.ns)
            continue;
        note_work(1, kernel->ns);
        planted->kernels++;
        driver_launch_dependent(kernel->function, kernel->ns);
    }
}

/* The second stream's kernel begins halfway through the first's. Their overlap counts once. */
static void plant_streams(void)
{
    for (int i = 0; i < 6; i++) {
        drain();
        launch(&long_kernel);
        nanosleep(&(struct timespec){.tv_nsec = long_kernel.ns / 2}, NULL);
        int64_t overlap_ns = device_free_ns - now_ns();
        note_work(1, long_kernel.ns - (overlap_ns > 0 ? overlap_ns : 0));
        planted->kernels++;
        driver_launch_on(second_stream, long_kernel.function, long_kernel.ns);
        CALL(cuStreamSynchronize, second_stream);
    }
}

static void plant_copies(void)
{
    drain();
    int64_t begin_ns = now_ns();
    /* Cards differ tenfold in speed, so the phase has a length rather than a number of copies. */
    while (now_ns() - begin_ns < 150 * MILLISECOND) {
        CALL(cuMemcpyHtoD, device_memory, pageable_memory, COPY_BYTES);
        planted->pageable_bytes += COPY_BYTES;
    }
    drain();
    device_free_ns = now_ns();
    planted->copy_ns = device_free_ns - begin_ns;
    launch(&medium_kernel);
}

static void plant_graph(void)
{
    CUgraph graph;
    CUgraphExec executable;
    CALL(cuStreamBeginCapture, driver.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    for (int i = 0; i < GRAPH_NODES; i++)
        driver_launch(driver.cuLaunchKernel, medium_kernel.function, medium_kernel.ns);
    CALL(cuStreamEndCapture, driver.stream, &graph);
    CALL(cuGraphInstantiateWithFlags, &executable, graph, 0);
    for (int i = 0; i < 5; i++) {
        note_work(GRAPH_NODES, medium_kernel.ns);
        planted->graph_launches++;
        CALL(cuGraphLaunch, executable, driver.stream);
    }
    drain();
    CALL(cuGraphExecDestroy, executable);
    CALL(cuGraphDestroy, graph);
}

static void note_tick(void)
{
    unsigned long long tick_ns = 0;
    driver_launch(driver.cuLaunchKernel, driver_kernel("measure_tick"), device_memory);
    CALL(cuMemcpyDtoH, &tick_ns, device_memory, sizeof tick_ns);
    fprintf(notes, "tick_ns=%llu\n", tick_ns);
}

static void prepare(void)
{
    struct kernel *kernels[] = {&begin_kernel, &long_kernel,     &medium_kernel,
                                &short_kernel, &producer_kernel, &consumer_kernel,
                                NULL};
    for (struct kernel **kernel = kernels; *kernel; kernel++)
        (*kernel)->function = driver_kernel((*kernel)->name);
    CALL(cuStreamCreate, &second_stream, CU_STREAM_NON_BLOCKING);
    CALL(cuMemAlloc, &device_memory, COPY_BYTES);
    pageable_memory = malloc(COPY_BYTES);
    if (!pageable_memory)
        err(1, "cannot allocate the memory to copy");
    memset(pageable_memory, 1, COPY_BYTES);
    note_tick();
    device_free_ns = now_ns();
}

void phases_run(int rounds)
{
    static void (*const plant[SELFTEST_PHASES])(void) = {
        [SELFTEST_KERNELS] = plant_kernels,   [SELFTEST_GAPS] = plant_gaps,
        [SELFTEST_LAUNCHES] = plant_launches, [SELFTEST_DEPENDENT] = plant_dependent,
        [SELFTEST_STREAMS] = plant_streams,   [SELFTEST_COPIES] = plant_copies,
        [SELFTEST_GRAPH] = plant_graph,
    };
    static struct selftest_planted steps[SELFTEST_MOST_ROUNDS * SELFTEST_PHASES + 1];
    int count = rounds * SELFTEST_PHASES;
    prepare();
    /* One more beginning closes the last step. */
    for (int step = 0; step <= count; step++) {
        planted = &steps[step];
        launch(&begin_kernel);
        if (step < count)
            plant[step % SELFTEST_PHASES]();
        drain();
    }
    for (int step = 0; step < count; step++) {
        fprintf(notes, "[step %d]\n", step);
#define X(name) fprintf(notes, #name "=%lld\n", steps[step].name);
        SELFTEST_PLANTED(X)
#undef X
    }
}
