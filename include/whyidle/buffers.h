/* How `record`, its library in LTTng's daemons and the shim agree on buffers and daemons. */
#ifndef WHYIDLE_BUFFERS_H
#define WHYIDLE_BUFFERS_H

#include <fcntl.h>

/* In the daemons' environment: the number of CPUs that LTTng is to see, and so of buffers. */
#define WHYIDLE_BUFFERS_VARIABLE "WHYIDLE_BUFFERS"

/* In $LTTNG_HOME, while `record` sets up its channel. Each connection brings one buffer. */
#define WHYIDLE_BUFFERS_SOCKET "buffers"

/* The buffers of that channel are memory files with this seal. */
#define WHYIDLE_BUFFER_SEAL F_SEAL_SHRINK

/*
 * They have this one too unless LTTng knows which process wrote what, as it does from 2.15. It then
 * repairs a buffer after a writer's death by itself, and each forked child must register.
 */
#define WHYIDLE_OWNERLESS_SEAL F_SEAL_SEAL

/* In $LTTNG_HOME: a link to the folder with the sockets of the user's own daemon. */
#define WHYIDLE_OWN_DAEMON_LINK "own"
#define WHYIDLE_DAEMON_SOCKET_PREFIX "lttng-ust-sock-"

/* The tracer's descriptors in a process lie within this many numbers, whatever the buffers. */
#define WHYIDLE_TRACER_DESCRIPTORS 16

#endif
