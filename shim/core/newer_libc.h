/* What libc has gained since glibc 2.28, the oldest that the shim is built for and runs on. */
#ifndef SHIM_NEWER_LIBC_H
#define SHIM_NEWER_LIBC_H

#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

#ifndef SYS_clone3
#define SYS_clone3 435
#endif

#ifndef SECCOMP_RET_USER_NOTIF
#define SECCOMP_RET_USER_NOTIF 0x7fc00000U
#endif

#if __has_include(<linux/close_range.h>)
#include <linux/close_range.h>
#endif
#ifndef CLOSE_RANGE_CLOEXEC
#define CLOSE_RANGE_CLOEXEC 4U
#endif

#if !__GLIBC_PREREQ(2, 30)
pid_t gettid(void);
int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *limit);
int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *limit);
#endif

#if !__GLIBC_PREREQ(2, 35)
int epoll_pwait2(int fd, struct epoll_event *events, int most, const struct timespec *limit,
                 const sigset_t *mask);
#endif

/*
 * A job that probes for one of these functions finds our hook, and will call it even where libc has
 * none to pass the call on to. Returns what to call then, or NULL.
 */
void *newer_libc_substitute(const char *name);

#endif
