/* Jobs that would hang, crash or corrupt their files under a careless tracer. */
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/time.h>

#include "workload.h"

enum {
    FILE_COUNT = 40,
    HIGHEST_TRIED = 4096
};

static atomic_bool stop;

static void still_traced(void)
{
    CHECK(access("/still/traced", F_OK) != 0);
    expect("next stat pid=%d path=/still/traced", getpid());
}

/* Enough to fill sub-buffers, which makes LTTng write to its descriptors; and to use libunwind. */
static void make_events(void)
{
    static char path[900];
    memset(path, '/', sizeof path - 1);
    for (int i = 0; i < 2000; i++)
        CHECK(access(path, F_OK) == 0);
    usleep(2000);
}

static void close_by(int form)
{
    if (form == 0)
        closefrom(3);
    else if (form == 1)
        CHECK(close_range(3, ~0U, 0) == 0 || errno == ENOSYS);
    else if (form == 2)
        CHECK(syscall(SYS_close_range, 3, ~0U, 0) == 0 || errno == ENOSYS);
    for (int fd = 3; fd < HIGHEST_TRIED && form > 2; fd++) {
        FILE *stream = form == 5 ? fdopen(fd, "r") : NULL;
        if (stream)
            (void)fclose(stream);
        else if (form == 4)
            syscall(SYS_close, fd);
        else
            close(fd);
    }
}

/* Whatever is open up here is the tracer's. */
static int count_open(int first)
{
    int count = 0;
    for (int fd = first; fd < HIGHEST_TRIED; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static void check_empty(const char *name)
{
    struct stat status;
    CHECK(stat(name, &status) == 0 && status.st_size == 0);
}

static void closing(void)
{
    usleep(2000);
    closefrom(3);
    int tracers = count_open(3);
    CHECK(tracers > 0);
    for (int form = 0; form < 6; form++) {
        for (int fd = 3; fd < 3 + FILE_COUNT; fd++)
            CHECK(open("mine", O_CREAT | O_RDWR, 0600) == fd);
        if (form == 1)
            make_events();
        close_by(form);
        if (form == 1 || form == 2)
            closefrom(errno == ENOSYS ? 3 : HIGHEST_TRIED);
        CHECK(count_open(3) == tracers);
    }
    check_empty("mine");
    still_traced();
}

static void replacing(void)
{
    usleep(2000);
    int mine = open("mine", O_CREAT | O_RDWR, 0600), replaced = 0;
    for (int fd = mine + 1; fd < HIGHEST_TRIED; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            replaced += dup2(mine, fd) == fd;
    CHECK(replaced > 0);
    make_events();
    pid_t child = fork();
    if (child == 0) {
        int kept = 0;
        for (int fd = mine + 1; fd < HIGHEST_TRIED; fd++)
            kept += fcntl(fd, F_GETFD) >= 0 && inode_of(fd) == inode_of(mine);
        _exit(kept != replaced);
    }
    reap(child);
    check_empty("mine");
    expect("next notice kind=not_observed text~descriptors");
}

static void *do_one_call(void *unused)
{
    (void)access("/", F_OK);
    return NULL;
}

static void *keep_busy(void *role)
{
    while (!stop) {
        pthread_t thread;
        if ((long)role == 0 && pthread_create(&thread, NULL, do_one_call, NULL) == 0)
            pthread_join(thread, NULL);
        void *library = (long)role == 2 ? dlopen("libm.so.6", RTLD_NOW) : NULL;
        if (library)
            dlclose(library);
        close(open("/dev/null", O_RDONLY));
        usleep((long)role == 1 ? 1000 : 100);
    }
    return NULL;
}

static void forking(void)
{
    pthread_t threads[3];
    for (long i = 0; i < 3; i++)
        CHECK(pthread_create(&threads[i], NULL, keep_busy, (void *)i) == 0);
    for (int i = 0; i < 40; i++) {
        pid_t child = fork();
        if (child == 0) {
            usleep(1100);
            CHECK(pthread_create(threads, NULL, do_one_call, NULL) == 0);
            CHECK(pthread_join(threads[0], NULL) == 0);
            expect("next wait kind=sleep pid=%d", getpid());
            _exit(0);
        }
        reap(child);
    }
    /* The threads are still making calls while the process exits. */
    expect_of(0, "total process origin=fork events=40");
    expect_of(0, "never thread name~-ust$");
}

static int hold_list(struct dl_phdr_info *object, size_t size, void *held)
{
    sem_post(held);
    while (!stop)
        usleep(100);
    return 1;
}

static void *iterate(void *held)
{
    dl_iterate_phdr(hold_list, held);
    return NULL;
}

static void forking_under_loader_lock(void)
{
    sem_t held;
    pthread_t thread;
    CHECK(sem_init(&held, 0, 0) == 0 && pthread_create(&thread, NULL, iterate, &held) == 0);
    while (sem_trywait(&held) != 0)
        continue;
    /* The other thread lets go only after this slow call. */
    usleep(2000);
    pid_t child = fork();
    if (child == 0) {
        usleep(2000);
        expect("next notice text~^native.stacks");
        expect("next wait kind=sleep");
        _exit(0);
    }
    stop = true;
    reap(child);
}

static sigjmp_buf landing;
static volatile sig_atomic_t signals;
static __thread volatile bool signal_in_tracepoint;

static void on_timer(void (*handler)(int), long period_us)
{
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler}, NULL) == 0);
    struct itimerval timer = {{0, period_us}, {0, period_us}};
    CHECK(setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

static void jump(int signal)
{
    signals++;
    siglongjmp(landing, 1);
}

static void *interrupt_main_thread(void *unused)
{
    await_sleep(getpid());
    syscall(SYS_tgkill, getpid(), getpid(), SIGALRM);
    return NULL;
}

static void call_in_handler(int signal)
{
    int saved_errno = errno;
    signals++;
    close(open("/dev/null", O_RDONLY));
    errno = saved_errno;
}

static void fork_in_handler(int signal)
{
    int saved_errno = errno;
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    reap(child);
    if (++signals < 20)
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 300}}, NULL);
    errno = saved_errno;
}

static void exit_in_handler(int signal)
{
    exit(0); // NOLINT(bugprone-signal-handler): jobs do this
}

/* Nearly all of this loop is spent in the shim. */
static void call_until(int count)
{
    while (signals < count)
        FAILS(access("/no/such", F_OK), ENOENT);
}

/* LTTng calls this inside a tracepoint, before it takes room in the buffer. */
int sched_getcpu(void)
{
    if (signal_in_tracepoint) {
        signal_in_tracepoint = false;
        (void)raise(SIGALRM);
    }
    unsigned cpu = 0;
    return getcpu(&cpu, NULL) == 0 ? (int)cpu : 0;
}

static void interrupt_tracepoint(void (*handler)(int))
{
    on_timer(handler, 0);
    signal_in_tracepoint = true;
    FAILS(access("/no/such", F_OK), ENOENT);
}

static void jumping(void)
{
    int ends[2];
    char byte;
    CHECK(pipe(ends) == 0);
    if (sigsetjmp(landing, 1) == 0) {
        on_timer(jump, 0);
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, interrupt_main_thread, NULL) == 0);
        CHECK(read(ends[0], &byte, 1) == 1);
    }
    still_traced();
    if (sigsetjmp(landing, 1) == 0)
        interrupt_tracepoint(jump);
    CHECK(signals == 2);
    still_traced();
}

static void handlers(void)
{
    on_timer(call_in_handler, 200);
    call_until(100);
    on_timer(SIG_IGN, 0);
    signals = 0;
    interrupt_tracepoint(fork_in_handler);
    call_until(20);
    expect_of(0, "total process origin=fork parent_pid=%d events=20", getpid());
    still_traced();
}

static void exiting(void)
{
    expect("next process_exit");
    interrupt_tracepoint(exit_in_handler);
    CHECK(!"the handler ran");
}

static void *call_for_ever(void *unused)
{
    const char *path = "/no/such";
    for (;;)
        (void)access(path, F_OK);
    return NULL;
}

/* A thread that died halfway through an event would keep all later ones from the trace. */
static void leaving_threads(void)
{
    for (int i = 0; i < 20; i++) {
        pid_t child = fork();
        if (child == 0) {
            pthread_t thread;
            for (int j = 0; j < 2; j++)
                CHECK(pthread_create(&thread, NULL, call_for_ever, NULL) == 0);
            usleep(200);
            if (i % 2)
                execlp("true", "true", NULL);
            _exit(0);
        }
        reap(child);
    }
    still_traced();
}

static atomic_int blocked_tid;

static void clean_up(void *unused)
{
    still_traced();
}

static void *block(void *semaphore)
{
    pthread_cleanup_push(clean_up, NULL);
    blocked_tid = gettid();
    if (semaphore)
        sem_wait(semaphore);
    else
        sleep(100);
    pthread_cleanup_pop(0);
    return NULL;
}

static void cancelling(void)
{
    sem_t never;
    CHECK(sem_init(&never, 0, 0) == 0);
    for (int i = 0; i < 2; i++) {
        pthread_t thread;
        void *result = NULL;
        blocked_tid = 0;
        CHECK(pthread_create(&thread, NULL, block, i ? &never : NULL) == 0);
        while (!blocked_tid)
            usleep(100);
        await_sleep(blocked_tid);
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
        CHECK(result == PTHREAD_CANCELED);
    }
}

static void beside_neighbour(void)
{
    CHECK(access("/neighbour", F_OK) == 0);
    expect("next stat path=/neighbour error=0");
    void (*start_pool)(void) = dlsym(RTLD_DEFAULT, "neighbour_start_pool");
    CHECK(start_pool);
    start_pool();
    usleep(20000);
    pid_t child = fork();
    if (child == 0) {
        still_traced();
        _exit(0);
    }
    reap(child);
}

static void live_under_filter(unsigned action, word_function *install)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_membarrier, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(install(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, (long)&filter, 0, 0, 0) == 0);
    pid_t child = fork();
    if (child > 0)
        reap(child);
    still_traced();
    exit(0);
}

static void filtering_membarrier(void)
{
    /* libc's own prctl is a way that the shim does not see. */
    word_function *unseen = dlsym(dlopen("libc.so.6", RTLD_NOW), "prctl");
    for (int way = 0; way < 2; way++) {
        pid_t child = fork();
        if (child == 0)
            live_under_filter(way ? SECCOMP_RET_ERRNO | EPERM : SECCOMP_RET_KILL_PROCESS,
                              way ? unseen : by_name("prctl"));
        reap(child);
    }
}

const struct scenario scenarios[] = {{"closing", closing},
                                     {"replacing", replacing},
                                     {"forking", forking},
                                     {"forking_under_loader_lock", forking_under_loader_lock},
                                     {"jumping", jumping},
                                     {"handlers", handlers},
                                     {"exiting", exiting},
                                     {"leaving_threads", leaving_threads},
                                     {"cancelling", cancelling},
                                     {"beside_neighbour", beside_neighbour},
                                     {"filtering_membarrier", filtering_membarrier},
                                     {0}};
