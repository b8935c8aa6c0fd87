/* Questions about the objects that are loaded, answered without dlopen and its lock. */
#ifndef SHIM_LOADED_H
#define SHIM_LOADED_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct extent {
    uintptr_t begin;
    uintptr_t end;
};

static inline bool extent_holds(struct extent extent, uintptr_t address)
{
    return address >= extent.begin && address < extent.end;
}

struct extent loaded_extent(const struct dl_phdr_info *object);

/* The extent of the object that holds `address`; empty if none does. */
struct extent loaded_extent_at(const void *address);

bool loaded_in_lttng(const void *address);

/* A function exported by any object but the shim, whatever scope it was opened in; or NULL. */
void *loaded_function(const char *name);
struct extent loaded_function_extent(const char *name);

/*
 * Keeps the job's threads out of dl_iterate_phdr for a moment; false if one is inside. Waiting for
 * that one could hang, as its callback may need a lock that we hold (Python's GIL, say).
 */
bool loaded_list_reserve(void);
void loaded_list_release(void);

/* False in a child that was forked while the list of objects was locked: it stays so for good. */
bool loaded_list_usable(void);
void loaded_forked(void);

#endif
