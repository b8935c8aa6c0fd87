/* Tells the trace of each program that is started, so that one that stays silent can be named. */
#ifndef SHIM_PROGRAMS_H
#define SHIM_PROGRAMS_H

#include "libc/preload.h"

/* This process, or this child of vfork, is about to become the program. */
void programs_before_exec(const struct launch *launch);
void programs_exec_failed(const struct launch *launch);

/* `child` is 0 where libc keeps it to itself. */
void programs_spawned(int64_t begin_ns, int32_t child, const struct launch *launch);

#endif
