#include "core/loaded.h"

#include <lttng/ust-fork.h>
#include <sched.h>
#include <string.h>

#include "core/hook.h"
#include "core/real.h"

typedef int visit_object(struct dl_phdr_info *object, size_t size, void *data);

enum {
    RESERVATION_PATIENCE_NS = 100000000
};

static atomic_int list_readers;
static atomic_int reserved_by_tid;
static bool list_stuck;

SHIM_EXPORT int dl_iterate_phdr(visit_object *visit, void *data)
{
    list_readers++;
    if (reserved_by_tid && reserved_by_tid != hook_tid())
        for (int64_t limit_ns = hook_now_ns() + RESERVATION_PATIENCE_NS;
             reserved_by_tid && hook_now_ns() < limit_ns;)
            sched_yield();
    int result = REAL(dl_iterate_phdr)(visit, data);
    list_readers--;
    return result;
}

bool loaded_list_reserve(void)
{
    reserved_by_tid = hook_tid();
    if (!list_readers)
        return true;
    loaded_list_release();
    return false;
}

void loaded_list_release(void)
{
    reserved_by_tid = 0;
}

void loaded_forked(void)
{
    reserved_by_tid = 0;
    list_stuck |= list_readers != 0 || _r_debug.r_state != RT_CONSISTENT;
    /*
     * Another thread was in dlopen or dlclose. LTTng is about to dlopen itself again, which needs
     * no change to the list, but glibc would abort at the sight of this note for debuggers.
     */
    _r_debug.r_state = RT_CONSISTENT;
}

bool loaded_list_usable(void)
{
    return !list_stuck;
}

struct extent loaded_extent(const struct dl_phdr_info *object)
{
    struct extent extent = {UINTPTR_MAX, 0};
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD)
            continue;
        uintptr_t begin = object->dlpi_addr + segment->p_vaddr;
        if (begin < extent.begin)
            extent.begin = begin;
        if (begin + segment->p_memsz > extent.end)
            extent.end = begin + segment->p_memsz;
    }
    return extent;
}

static int widen_to_object(struct dl_phdr_info *object, size_t size, void *data)
{
    struct extent *wanted = data;
    struct extent extent = loaded_extent(object);
    if (!extent_holds(extent, wanted->begin))
        return 0;
    *wanted = extent;
    return 1;
}

struct extent loaded_extent_at(const void *address)
{
    struct extent extent = {(uintptr_t)address, (uintptr_t)address};
    if (!list_stuck)
        dl_iterate_phdr(widen_to_object, &extent);
    return extent;
}

bool loaded_in_lttng(const void *address)
{
    static _Atomic uintptr_t begin, end;
    if (!end) {
        struct extent extent = loaded_extent_at(lttng_ust_after_setns);
        begin = extent.begin;
        end = extent.end;
    }
    return extent_holds((struct extent){begin, end}, (uintptr_t)address);
}

static uintptr_t distance(const void *from, uintptr_t to)
{
    return to > (uintptr_t)from ? to - (uintptr_t)from : (uintptr_t)from - to;
}

/*
 * The loader relocates these in place only where the segment is writable. An address's size does
 * not tell which it is, as gVisor's vDSO is linked above where it is loaded. Its nearness does.
 */
static const void *dynamic_table(const ElfW(Dyn) * entry, uintptr_t bias, ElfW(Sxword) tag)
{
    for (; entry && entry->d_tag != DT_NULL; entry++) {
        uintptr_t plain = entry->d_un.d_ptr, moved = bias + plain;
        if (entry->d_tag == tag)
            return (const void *)(distance(entry, plain) < distance(entry, moved) ? plain : moved);
    }
    return NULL;
}

struct search {
    const char *name;
    const ElfW(Sym) * symbols;
    const char *strings;
    uintptr_t bias;
    void *found;
    size_t size;
};

static bool symbol_matches(struct search *search, uint32_t index)
{
    const ElfW(Sym) *symbol = &search->symbols[index];
    if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
        strcmp(search->strings + symbol->st_name, search->name) != 0)
        return false;
    search->found = (void *)(search->bias + symbol->st_value);
    search->size = symbol->st_size;
    return true;
}

static bool search_gnu_hash(struct search *search, const uint32_t *table)
{
    uint32_t hash = 5381;
    for (const char *letter = search->name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    uint32_t bucket_count = table[0], first_hashed = table[1], bloom_words = table[2];
    const uint32_t *buckets = (const uint32_t *)((const ElfW(Addr) *)(table + 4) + bloom_words);
    const uint32_t *chains = buckets + bucket_count;
    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    if (!index || index < first_hashed)
        return false;
    for (; !symbol_matches(search, index); index++)
        if (chains[index - first_hashed] & 1)
            return false;
    return true;
}

/* Not by _DYNAMIC: patchelf moves that table when a package sets the shim's search path. */
static bool is_the_shim(const struct link_map *object)
{
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    return object->l_addr == (uintptr_t)__ehdr_start;
}

static bool search_object(struct search *search, const struct link_map *object)
{
    search->bias = object->l_addr;
    search->symbols = dynamic_table(object->l_ld, object->l_addr, DT_SYMTAB);
    search->strings = dynamic_table(object->l_ld, object->l_addr, DT_STRTAB);
    if (!search->symbols || !search->strings || is_the_shim(object))
        return false;
    const uint32_t *table = dynamic_table(object->l_ld, object->l_addr, DT_GNU_HASH);
    if (table)
        return search_gnu_hash(search, table);
    /* The older table's second word counts the symbols. */
    table = dynamic_table(object->l_ld, object->l_addr, DT_HASH);
    for (uint32_t index = 0; table && index < table[1]; index++)
        if (symbol_matches(search, index))
            return true;
    return false;
}

static int search_all(struct dl_phdr_info *first, size_t size, void *search)
{
    const struct link_map *object = _r_debug.r_map;
    while (object && !search_object(search, object))
        object = object->l_next;
    return 1;
}

static struct search search_for(const char *name)
{
    /* dl_iterate_phdr is only there to hold the list still. A stuck list is still already. */
    struct search search = {.name = name};
    if (list_stuck)
        search_all(NULL, 0, &search);
    else
        dl_iterate_phdr(search_all, &search);
    return search;
}

void *loaded_function(const char *name)
{
    return search_for(name).found;
}

struct extent loaded_function_extent(const char *name)
{
    struct search search = search_for(name);
    return (struct extent){(uintptr_t)search.found, (uintptr_t)search.found + search.size};
}
