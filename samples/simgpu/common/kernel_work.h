/* How a stand-in library tells the driver what one of its kernels has to do. */
#ifndef SIMGPU_KERNEL_WORK_H
#define SIMGPU_KERNEL_WORK_H

#include <stdint.h>

/* A kernel whose name begins with this has a struct kernel_work as its first parameter. */
#define LIBRARY_PREFIX "simulated_"

struct kernel_work {
    uint64_t flops, bytes;
};

#endif
