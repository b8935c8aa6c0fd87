/* The end of a chain: gives a cause to what its last thread was doing, and charges the time. */
#ifndef ANALYSIS_DOING_H
#define ANALYSIS_DOING_H

#include "analysis/driver_lock.h"
#include "analysis/walk.h"

/* It was in a call that no other thread ended. */
void doing_call(const struct walk *walk, const struct call *call, struct interval time);

/* It waited for the driver's lock, as long as that was held. Returns how long. */
int64_t doing_locked_out(const struct walk *walk, struct lock_holder holder);

/* It was in no call. */
void doing_running(const struct walk *walk, struct interval time);

/* It had been woken, and had yet to return. */
void doing_waking(const struct walk *walk, struct interval time);

/* It was carrying out a collective on the host. */
void doing_communicating(const struct walk *walk, struct interval time);

/* It, or its process, was still starting. */
void doing_starting(const struct walk *walk, struct interval time);

#endif
