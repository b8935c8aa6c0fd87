/* Usage: victim SCENARIO. Jobs that die or hang at the worst moment. */
#include <cuda.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : errx(1, "line %d: %s", __LINE__, #condition))

enum {
    MOST_BUFFERS = 4096,
    COUNTERS_BYTES = 4096 /* a buffer's counters lie on its first and last pages */
};

static struct {
    char *begin;
    size_t size;
} buffers[MOST_BUFFERS];
static int buffer_count, fatal_signal;

static void protect_buffers(int access)
{
    for (int i = 0; i < buffer_count; i++)
        mprotect(buffers[i].begin + COUNTERS_BYTES, buffers[i].size - 2 * COUNTERS_BYTES, access);
}

static void on_fault(int signal)
{
    (void)raise(fatal_signal);
    protect_buffers(PROT_READ | PROT_WRITE); // NOLINT(bugprone-signal-handler): a bare system call
}

/* LTTng takes room for an event, and faults as it writes there. Then this process gets `signal`. */
static void suffer_in_event(int signal)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    CHECK(maps);
    for (char line[1024], *rest; fgets(line, sizeof line, maps) && buffer_count < MOST_BUFFERS;) {
        if (!strstr(line, "whyidle-buffer"))
            continue;
        buffers[buffer_count].begin = (char *)strtoul(line, &rest, 16);
        buffers[buffer_count].size =
            (char *)strtoul(rest + 1, NULL, 16) - buffers[buffer_count].begin;
        buffer_count++;
    }
    CHECK(buffer_count > 0);
    fatal_signal = signal;
    CHECK(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault}, NULL) == 0);
    protect_buffers(PROT_READ);
    CHECK(access("/in/the/middle", F_OK) != 0);
}

static void stay_on_one_cpu(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
}

static void mark(const char *path, int count, useconds_t pause_us)
{
    for (int i = 0; i < count; i++) {
        CHECK(access(path, F_OK) != 0);
        if (pause_us)
            usleep(pause_us);
    }
}

static pid_t start_sufferer(int signal)
{
    stay_on_one_cpu();
    mark("/mark/before", 10, 0);
    pid_t child = fork();
    if (child == 0) {
        suffer_in_event(signal);
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, WUNTRACED) == child && !WIFEXITED(status));
    return child;
}

static void worker_dies(void)
{
    start_sufferer(SIGKILL);
    usleep(500000);
    mark("/mark/after", 100, 15000);
}

/* The ring is full before the keeper can act. */
static void worker_dies_in_flood(void)
{
    start_sufferer(SIGKILL);
    mark("/mark/flood", 300000, 0);
    sleep(2);
    mark("/mark/after", 100, 5000);
}

static void job_dies(void)
{
    stay_on_one_cpu();
    mark("/mark/before", 10, 0);
    suffer_in_event(SIGKILL);
}

static void worker_pauses(void)
{
    pid_t child = start_sufferer(SIGSTOP);
    mark("/mark/after", 100, 9000);
    int status;
    CHECK(kill(child, SIGCONT) == 0 && waitpid(child, &status, 0) == child && status == 0);
}

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;

static void *wait_for_mutex(void *unused)
{
    mark("/mark/thread", 1, 0);
    pthread_mutex_lock(&held);
    return NULL;
}

static void *wait_for_semaphore(void *unused)
{
    sem_t never;
    sem_init(&never, 0, 0);
    sem_wait(&never);
    return NULL;
}

static void *wait_for_writer(void *unused)
{
    CHECK(open("fifo", O_RDONLY) < 0);
    return NULL;
}

/* As at a collective whose peer never comes. */
static void hangs(void)
{
    void *(*const waits[])(void *) = {wait_for_mutex, wait_for_semaphore, wait_for_semaphore,
                                      wait_for_writer};
    pthread_t thread;
    pthread_mutex_lock(&held);
    for (size_t i = 0; i < sizeof waits / sizeof *waits; i++)
        CHECK(pthread_create(&thread, NULL, waits[i], NULL) == 0);
    CUcontext context;
    CUmodule module;
    CUfunction kernel;
    unsigned long long duration_ns = 600000000000;
    CHECK(!cuInit(0) && !cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxSetCurrent(context));
    CHECK(!cuModuleLoadData(&module, "any image") &&
          !cuModuleGetFunction(&kernel, module, "timed_kernel"));
    CHECK(!cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&duration_ns}, NULL));
    cuStreamSynchronize(NULL);
}

static void on_child(int signal)
{
    _exit(3);
}

/* LTTng's own helper process must neither signal the job, nor be reaped by it, nor reap for it. */
static void has_no_child(void)
{
    CHECK(sigaction(SIGCHLD, &(struct sigaction){.sa_handler = on_child}, NULL) == 0);
    for (int i = 0; i < 2000; i++)
        CHECK(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    CHECK(usleep(50000) == 0);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"worker_dies", worker_dies},
                     {"worker_dies_in_flood", worker_dies_in_flood},
                     {"job_dies", job_dies},
                     {"worker_pauses", worker_pauses},
                     {"hangs", hangs},
                     {"has_no_child", has_no_child}};
    for (size_t i = 0; argc == 2 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (!strcmp(argv[1], scenarios[i].name)) {
            scenarios[i].run();
            return 0;
        }
    }
    errx(2, "no such scenario");
}
