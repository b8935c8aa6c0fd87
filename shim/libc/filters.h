/* Seccomp filters that the job installs. One that would kill it for the tracer's calls ends
 * tracing. */
#ifndef SHIM_FILTERS_H
#define SHIM_FILTERS_H

#include <linux/filter.h>

/* Before the job's own call. Neither changes errno. `filter` may be a bad pointer. */
void filters_before_prctl(unsigned long mode, const struct sock_fprog *filter);
void filters_before_seccomp(unsigned operation, unsigned flags, const struct sock_fprog *filter);

#endif
