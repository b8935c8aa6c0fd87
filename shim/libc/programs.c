#include "libc/programs.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/fold.h"
#include "core/real.h"
#include "core/thread.h"

/* Through the kernel, since exec answers a bad pointer with EFAULT. */
static bool is_readable(const void *pointer)
{
    int saved_errno = errno;
    bool readable = REAL(syscall)(SYS_faccessat, -1, pointer, F_OK) == 0 || errno != EFAULT;
    errno = saved_errno;
    return pointer && readable;
}

static bool is_preloaded(char *const *variables)
{
    return is_readable(variables) && window_reaches(variables);
}

static void announce(int64_t begin_ns, int32_t child, const char *path, char *const *variables)
{
    struct whyidle_exec_event event = {.begin_ns = begin_ns,
                                       .child_pid = child,
                                       .preloaded = is_preloaded(variables),
                                       .path = is_readable(path) ? path : ""};
    /* A child of vfork may not emit, but its parent finds what it held back. */
    if (thread_in_vfork_child() && thread_may_record() && thread_self.epoch) {
        fold_hold_exec(&event);
    } else if (hook_enter()) {
        fold_hold_exec(&event);
        hook_flush();
        hook_leave();
    }
}

void programs_before_exec(const char *path, char *const *variables)
{
    window_control->unshimmed += !thread_in_vfork_child() && !is_preloaded(variables);
    announce(hook_now_ns(), getpid(), path, variables);
}

void programs_exec_failed(char *const *variables)
{
    int saved_errno = errno;
    window_control->unshimmed -= !thread_in_vfork_child() && !is_preloaded(variables);
    if (thread_in_vfork_child()) {
        fold_discard();
    } else if (hook_enter()) {
        HOOK_EMIT(exec, .begin_ns = hook_now_ns(), .child_pid = hook_pid(),
                  .error = (uint8_t)saved_errno);
        hook_leave();
    }
    errno = saved_errno;
}

void programs_spawned(int64_t begin_ns, int32_t child, const char *path, char *const *variables)
{
    announce(begin_ns, child, path, variables);
}
