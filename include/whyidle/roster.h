/*
 * Who loaded the shim, kept in the page that `record` shares with the job. It needs nothing of
 * LTTng, so it can name the processes that the trace lacks.
 */
#ifndef WHYIDLE_ROSTER_H
#define WHYIDLE_ROSTER_H

#include <stdatomic.h>
#include <stdint.h>
#include <time.h>

/*
 * A process in the job's Nth pid namespace has N times this added to its pid, here and in the `pid`
 * of its events. Linux's pids stay below 2^22.
 */
#define WHYIDLE_PID_STRIDE 10000000
#define WHYIDLE_NAMESPACES 213

#define WHYIDLE_PID_NAMESPACE_FILE "/proc/self/ns/pid"
#define WHYIDLE_TIME_NAMESPACE_FILE "/proc/self/ns/time"

#define WHYIDLE_ROSTER_SLOTS 4096
#define WHYIDLE_ROSTER_NAMES 256

enum whyidle_standing {
    WHYIDLE_RUNNING,
    WHYIDLE_REPLACED,    /* it called exec, and the new program has not loaded the shim */
    WHYIDLE_EXITED_LATE, /* after the recording was over */
};

struct whyidle_member {
    _Atomic int32_t pid; /* written last */
    char name[16];       /* may lack its final NUL */
};

/* Those beyond its room are only counted. */
struct whyidle_list {
    _Atomic uint32_t count;
    struct whyidle_member members[WHYIDLE_ROSTER_NAMES];
};

/* The wall clock less the monotonic one lies between these. */
struct whyidle_clock_gap {
    int64_t least_ns, most_ns;
};

struct whyidle_roster {
    /* From `record`: its own namespaces' inodes, or 0, and its clock. */
    uint64_t pid_namespace, time_namespace;
    struct whyidle_clock_gap clock_gap;
    _Atomic uint32_t over; /* the job's first process has ended */

    /* From the job. */
    _Atomic int32_t first_pid;
    _Atomic uint32_t announcements; /* `process` events that were handed to LTTng */
    _Atomic uint32_t namespace_count;
    _Atomic uint64_t namespaces[WHYIDLE_NAMESPACES];
    struct whyidle_list absent;      /* LTTng was not listening to them while a window was open */
    struct whyidle_list other_clock; /* they run untraced, as their times would fit no others */

    /* Those that have not exited, each at or soon after the slot of its pid. A free one holds 0. */
    _Atomic int32_t pids[WHYIDLE_ROSTER_SLOTS];
    _Atomic uint8_t standings[WHYIDLE_ROSTER_SLOTS];
};

/* The N of that pid namespace, or 0 if it has none. */
static inline int32_t whyidle_namespace_number(const struct whyidle_roster *roster, uint64_t inode)
{
    for (int32_t i = 0; inode && i < WHYIDLE_NAMESPACES; i++)
        if (roster->namespaces[i] == inode)
            return i + 1;
    return 0;
}

static inline int64_t whyidle_clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* A time namespace moves only the monotonic clock. */
static inline struct whyidle_clock_gap whyidle_clock_gap(void)
{
    int64_t before_ns = whyidle_clock_ns(CLOCK_MONOTONIC);
    int64_t wall_ns = whyidle_clock_ns(CLOCK_REALTIME);
    return (struct whyidle_clock_gap){wall_ns - whyidle_clock_ns(CLOCK_MONOTONIC),
                                      wall_ns - before_ns};
}

#endif
