/* Tells from a kernel's name what it is for. The shim and the analyzer must agree on that. */
#ifndef WHYIDLE_KERNEL_FAMILIES_H
#define WHYIDLE_KERNEL_FAMILIES_H

#include <stdbool.h>
#include <string.h>
#include <strings.h>

enum kernel_family {
    FAMILY_COMPUTE,
    FAMILY_COMMUNICATION,
    FAMILY_OPTIMIZER,
    FAMILY_COUNT
};

#define KERNEL_PATTERN_BYTES 256
#define KERNEL_RULES_BYTES 4000

static inline bool kernel_name_matches(const char *name, const char *pattern, size_t length)
{
    char piece[KERNEL_PATTERN_BYTES];
    for (const char *end = pattern + length; name && pattern < end;) {
        const char *star = memchr(pattern, '*', (size_t)(end - pattern)) ?: end;
        size_t bytes = (size_t)(star - pattern);
        memcpy(piece, pattern, bytes);
        piece[bytes] = '\0';
        name = strcasestr(name, piece);
        name = name ? name + bytes : NULL;
        pattern = star + 1;
    }
    return name != NULL;
}

/* The text up to the first of `stops`, without the blanks around it. Moves `*text` to that stop. */
static inline const char *kernel_rules_item(const char **text, const char *stops, size_t *length)
{
    const char *item = *text + strspn(*text, " \t\r\n");
    *length = strcspn(item, stops);
    *text = item + *length;
    while (*length > 0 && strchr(" \t\r\n", item[*length - 1]))
        --*length;
    return item;
}

/*
 * Applies a user's rules, "communication=PATTERN,PATTERN;optimizer=PATTERN", to `name`. Leaves
 * `*family` alone where none matches. False if the rules are not of that form.
 */
static inline bool kernel_rules_apply(const char *rules, const char *name,
                                      enum kernel_family *family)
{
    static const char *const keys[FAMILY_COUNT] = {"compute", "communication", "optimizer"};
    bool matched = false;
    for (size_t length; *(rules += strspn(rules, "; \t\r\n"));) {
        const char *item = kernel_rules_item(&rules, "=;", &length);
        enum kernel_family named = FAMILY_COMPUTE;
        while (named < FAMILY_COUNT &&
               (strlen(keys[named]) != length || strncasecmp(item, keys[named], length) != 0))
            named++;
        if (named == FAMILY_COUNT || *rules != '=')
            return false;
        while (*rules && *rules != ';') {
            rules++;
            item = kernel_rules_item(&rules, ",;", &length);
            if (length >= KERNEL_PATTERN_BYTES || memchr(item, '=', length))
                return false;
            if (!matched && length > 0 && kernel_name_matches(name, item, length)) {
                matched = true;
                *family = named;
            }
        }
    }
    return true;
}

/* `rules` are the user's, which come before the table; or NULL. */
static inline enum kernel_family kernel_family_of(const char *name, const char *rules)
{
    static const struct {
        enum kernel_family family;
        const char *pattern;
    } table[] = {
#define FAMILY(family, pattern) {FAMILY_##family, pattern},
#include "whyidle/kernel_families.def"
#undef FAMILY
    };
    enum kernel_family family = FAMILY_COUNT;
    if (rules)
        kernel_rules_apply(rules, name, &family);
    for (size_t i = 0; family == FAMILY_COUNT && i < sizeof table / sizeof *table; i++)
        if (kernel_name_matches(name, table[i].pattern, strlen(table[i].pattern)))
            family = table[i].family;
    return family == FAMILY_COUNT ? FAMILY_COMPUTE : family;
}

#endif
