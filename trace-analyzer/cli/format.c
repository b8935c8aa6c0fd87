#include "cli/format.h"

#include <string.h>

#include "cli/commands.h"

/* An ending also serves as a format's name. */
static const char *format_of_ending(const char *ending)
{
    static const struct {
        const char *ending, *format;
    } endings[] = {{"txt", "text"}, {"json", "json"},   {"html", "html"},        {"htm", "html"},
                   {"csv", "csv"},  {"md", "markdown"}, {"markdown", "markdown"}};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        if (!g_ascii_strcasecmp(ending, endings[i].ending))
            return endings[i].format;
    return NULL;
}

const void *format_choose(const void *formats, size_t count, size_t row_size, const char *name,
                          const char *path)
{
    const char *dot = path ? strrchr(path, '.') : NULL;
    const char *wanted =
        name ? format_of_ending(name) ?: name : format_of_ending(dot ? dot + 1 : "") ?: "text";
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        const char *const *row = (const void *)((const char *)formats + i * row_size);
        if (!g_ascii_strcasecmp(wanted, *row))
            return row;
        g_string_append_printf(known, "%s%s", i == 0 ? "" : i + 1 < count ? ", " : " or ", *row);
    }
    if (name)
        cli_fail("there is no format '%s' here. Use %s.", name, known->str);
    else
        cli_fail(
            "there is no format '%s' here, which the name '%s' asks for. Give -o another name, "
            "or --format %s.",
            wanted, path, known->str);
    return NULL;
}
