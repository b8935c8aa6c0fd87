/* The WHYIDLE_SIM_* variables, and the identity of the simulated cards. */
#ifndef SIMGPU_SETTINGS_H
#define SIMGPU_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

#define MAX_DEVICES 16
#define DEVICE_NAME "Simulated GPU"
#define DEVICE_UUID_PREFIX "whyidle-sim-gpu" /* 15 bytes; the 16th is the card's number */
#define DEVICE_FIRST_BUS 0x10
#define FULL_LINK_GENERATION 3
#define FULL_LINK_WIDTH 16
#define FOLLOWS_WORK (-1) /* KERNEL_US is not set */

struct settings {
#define SETTING(field, ...) int64_t field;
#include "common/settings.def"
#undef SETTING
};

extern struct settings settings;

/* Fills `settings`. A bad value gets a message and its default, and makes the result false. */
bool settings_load(void);

#endif
