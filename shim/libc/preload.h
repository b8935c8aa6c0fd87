/*
 * LD_PRELOAD of the programs that the job starts. The shim is put back where a script has
 * overwritten it, and is taken out for a program that could not load it, or could record nothing
 * with it.
 */
#ifndef SHIM_PRELOAD_H
#define SHIM_PRELOAD_H

#include <alloca.h>

#include "core/real.h"

#define WHYIDLE_SYSCALL REAL(syscall)
#include "whyidle/loadable.h"

struct launch {
    const char *path;
    bool searches; /* PATH */
    char *const *words;
    char *const *variables;

    /* From LAUNCH_PREPARE, which may also replace `variables`. */
    enum whyidle_obstacle obstacle;
    bool preloaded; /* the variables lead to this recording */

    struct whyidle_program program;
    bool had_shim, needs_trial;
};

void preload_init(void);

/* New variables lie in the caller's frame, since a child of vfork may not allocate. */
#define LAUNCH_PREPARE(launch)                           \
    do {                                                 \
        size_t room_bytes = preload_examine(launch);     \
        if (room_bytes)                                  \
            preload_rewrite(launch, alloca(room_bytes)); \
    } while (0)

/* For LAUNCH_PREPARE. Neither changes errno. */
size_t preload_examine(struct launch *launch);
void preload_rewrite(struct launch *launch, void *room);

/* The same for the shell of `system` and `popen`, which can only be given this process's own. */
void preload_prepare_shell(struct launch *launch);

/* Whether a pointer from the job can be followed. */
bool preload_can_read(const void *pointer);

#endif
