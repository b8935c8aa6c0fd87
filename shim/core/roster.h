/* This process's entry in the roster that `record` keeps. None of these changes errno. */
#ifndef SHIM_ROSTER_H
#define SHIM_ROSTER_H

#include <stdbool.h>
#include <stdint.h>

/* What this process's pid namespace adds to the `pid` of its events. */
extern int32_t roster_pid_offset;

/* After window_init, and in each child, while there is one thread. */
void roster_join(bool forked);

/* Gives up tracing for good if this process's clock is not the trace's. */
void roster_check_clock(void);

/* Names this process as absent if a window is open and LTTng is not listening to it. */
void roster_check_in(void);

void roster_note_announcement(void);

/* Before an exit or an exec. Nothing in a child that shares this memory. */
void roster_leave(bool for_exec);

/* The trace holds how this child ended. */
void roster_forget_child(int32_t child);

#endif
