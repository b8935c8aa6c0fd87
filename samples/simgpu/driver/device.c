#include "driver/context.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_QUEUES 8

/* Shaped like an A100, for which every current framework build has kernels. */
static const int attributes[CU_DEVICE_ATTRIBUTE_MAX] = {
#define ATTRIBUTE(name, value) [CU_DEVICE_ATTRIBUTE_##name] = (value),
#include "driver/attributes.def"
#undef ATTRIBUTE
};

static int cards[MAX_DEVICES]; /* by ordinal */
static int visible;
static int queues;

bool device_discover(void)
{
    const char *connections = getenv("CUDA_DEVICE_MAX_CONNECTIONS");
    long wanted = connections ? strtol(connections, NULL, 10) : 0;
    queues = wanted < 1 ? DEFAULT_QUEUES : wanted < MAX_QUEUES ? (int)wanted : MAX_QUEUES;
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    for (visible = 0; visible < settings.devices; visible++) {
        long card = visible;
        if (list) {
            char *end;
            card = strtol(list, &end, 10);
            if (end == list || card < 0 || card >= settings.devices)
                break;
            list = end + (*end == ',');
        }
        cards[visible] = (int)card;
    }
    return visible > 0;
}

int device_count(void)
{
    return visible;
}

int device_card(CUdevice device)
{
    return cards[device];
}

int device_queues(void)
{
    return queues;
}

CUresult device_check(CUdevice device)
{
    if (device < 0 || device >= visible)
        return call_violation(CUDA_ERROR_INVALID_DEVICE, "no such device");
    return CUDA_SUCCESS;
}

CUresult device_get(CUdevice *out, int ordinal)
{
    return device_check(ordinal) ?: ANSWER(out, ordinal);
}

static CUresult text_check(const char *text, int size, CUdevice device)
{
    if (!text || size <= 0)
        return call_violation(CUDA_ERROR_INVALID_VALUE, "no room for the result");
    return device_check(device);
}

CUresult device_get_name(char *name, int size, CUdevice device)
{
    CUresult error = text_check(name, size, device);
    if (!error)
        snprintf(name, (size_t)size, DEVICE_NAME);
    return error;
}

CUresult device_get_bus_id(char *text, int size, CUdevice device)
{
    CUresult error = text_check(text, size, device);
    if (!error)
        snprintf(text, (size_t)size, "0000:%02X:00.0", DEVICE_FIRST_BUS + cards[device]);
    return error;
}

CUresult device_get_uuid(CUuuid *uuid, CUdevice device)
{
    CUresult error = device_check(device) ?: call_store(uuid, DEVICE_UUID_PREFIX, sizeof *uuid);
    if (!error)
        uuid->bytes[sizeof uuid->bytes - 1] = (char)cards[device];
    return error;
}

CUresult device_get_memory(size_t *bytes, CUdevice device)
{
    return device_check(device) ?: ANSWER(bytes, (size_t)settings.memory_bytes);
}

CUresult device_get_attribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    CUresult error = device_check(device);
    if (error)
        return error;
    if (attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)
        return ANSWER(value, DEVICE_FIRST_BUS + cards[device]);
    if (attribute < 1 || attribute >= CU_DEVICE_ATTRIBUTE_MAX)
        return CUDA_ERROR_INVALID_VALUE;
    return ANSWER(value, attributes[attribute]);
}

CUresult device_get_capability(int *major, int *minor, CUdevice device)
{
    return device_get_attribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device)
               ?: device_get_attribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
}
