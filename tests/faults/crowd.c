/* Usage: crowd SCENARIO NUMBER... Jobs of a big node. With CROWD_CPUS, threads roam that many. */
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : err(1, "line %d: %s", __LINE__, #condition))

enum {
    MOST_THREADS = 256
};

static int cpus;

/* Stands in for a machine that has them: each call finds the thread on the next CPU. */
int sched_getcpu(void)
{
    static __thread unsigned calls;
    unsigned cpu = 0;
    if (cpus)
        return (int)(((unsigned)syscall(SYS_gettid) + calls++) % (unsigned)cpus);
    syscall(SYS_getcpu, &cpu, NULL, NULL);
    return (int)cpu;
}

static void mark(const char *path)
{
    CHECK(access(path, F_OK) != 0);
}

static void reap_all(void)
{
    for (int status; wait(&status) > 0;)
        CHECK(status == 0);
}

/* Each member closes its output when it is up, and ends with its input. */
static void member(const long *numbers)
{
    char byte;
    close(STDOUT_FILENO);
    CHECK(read(STDIN_FILENO, &byte, 1) == 0);
    mark("/crowd/member");
}

static void rank(const long *numbers)
{
    for (long i = 0; i < numbers[0]; i++)
        if (fork() == 0)
            break;
    member(NULL);
    reap_all();
}

/* That many programs, each with that many forked workers. All are alive at once. */
static void ranks(const long *numbers)
{
    int up[2], release[2];
    char workers[24], byte;
    CHECK(pipe2(up, O_CLOEXEC) == 0 && pipe2(release, O_CLOEXEC) == 0);
    (void)snprintf(workers, sizeof workers, "%ld", numbers[1]);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, release[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, up[1], STDOUT_FILENO);
    for (long i = 0; i < numbers[0]; i++)
        CHECK(posix_spawn(NULL, "/proc/self/exe", &actions, NULL,
                          (char *[]){"crowd", "rank", workers, NULL}, environ) == 0);
    close(up[1]);
    CHECK(read(up[0], &byte, 1) == 0);
    close(release[1]);
    reap_all();
}

static void *write_events(void *count)
{
    for (long i = 0; i < *(const long *)count; i++)
        mark("/crowd/flood");
    return NULL;
}

/* That many threads, each with that many events. */
static void flood(const long *numbers)
{
    pthread_t threads[MOST_THREADS];
    CHECK(numbers[0] <= MOST_THREADS);
    for (long i = 0; i < numbers[0]; i++)
        CHECK(pthread_create(&threads[i], NULL, write_events, (void *)&numbers[1]) == 0);
    for (long i = 0; i < numbers[0]; i++)
        pthread_join(threads[i], NULL);
}

static long entries_in(const char *path)
{
    DIR *listing = opendir(path);
    CHECK(listing);
    long count = 0;
    for (const struct dirent *entry; (entry = readdir(listing));)
        count += entry->d_name[0] != '.';
    closedir(listing);
    return count;
}

static long kb_of(const char *file, const char *key)
{
    FILE *lines = fopen(file, "re");
    CHECK(lines);
    long kb = 0;
    for (char line[256]; fgets(line, sizeof line, lines);)
        if (strncmp(line, key, strlen(key)) == 0)
            kb += strtol(strchr(line, ':') + 1, NULL, 10);
    (void)fclose(lines);
    return kb;
}

/* For a program and then its child: descriptors, threads, and private and resident memory in kB. */
static void costs(const long *numbers)
{
    usleep(2000);
    for (int generation = 0; generation < 2; generation++) {
        long private_kb =
            kb_of("/proc/self/status", "RssAnon") + kb_of("/proc/self/status", "VmPTE");
        printf("%ld %ld %ld %ld\n", entries_in("/proc/self/fd") - 1, entries_in("/proc/self/task"),
               private_kb, kb_of("/proc/self/status", "VmRSS"));
        CHECK(fflush(stdout) == 0);
        if (generation == 0 && fork() > 0)
            break;
    }
    reap_all();
}

/* Prints how many files it can have open, and the highest number among them. */
static void files(const long *numbers)
{
    int count = 0, highest = 0;
    for (int fd; (fd = open("/dev/null", O_RDONLY | O_CLOEXEC)) >= 0; count++)
        highest = fd;
    printf("%d %d\n", count, highest);
    CHECK(fflush(stdout) == 0);
    mark("/crowd/full");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(const long *numbers);
    } scenarios[] = {
        {"ranks", ranks}, {"rank", rank}, {"flood", flood}, {"costs", costs}, {"files", files}};
    cpus = (int)strtol(getenv("CROWD_CPUS") ?: "0", NULL, 10);
    long numbers[2] = {0};
    for (int i = 2; i < argc && i < 4; i++)
        numbers[i - 2] = strtol(argv[i], NULL, 10);
    for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (!strcmp(argv[1], scenarios[i].name)) {
            scenarios[i].run(numbers);
            return 0;
        }
    }
    errx(2, "no such scenario");
}
