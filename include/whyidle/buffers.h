/* How `record`, its library in LTTng's daemons and the shim agree on the ring buffers. */
#ifndef WHYIDLE_BUFFERS_H
#define WHYIDLE_BUFFERS_H

#include <fcntl.h>

/* In the daemons' environment: the number of CPUs that LTTng is to see, and so of buffers. */
#define WHYIDLE_BUFFERS_VARIABLE "WHYIDLE_BUFFERS"

/* In $LTTNG_HOME, while `record` sets up its channel. Each connection brings one buffer. */
#define WHYIDLE_BUFFERS_SOCKET "buffers"

/* The buffers of that channel are memory files with just these seals. */
#define WHYIDLE_BUFFER_SEALS (F_SEAL_SHRINK | F_SEAL_SEAL)

/* The tracer's descriptors in a process lie within this many numbers, whatever the buffers. */
#define WHYIDLE_TRACER_DESCRIPTORS 16

#endif
