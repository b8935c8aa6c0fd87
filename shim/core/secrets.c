#include "core/secrets.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/auxv.h>

enum {
    SHORTEST_SECRET = 6,
    MOST_GIVEN_BYTES = 1 << 22
};

/* The arguments and variables as the kernel laid them out, one after another. They never move. */
static const char *given;
static size_t given_size;

__attribute__((constructor)) static void find_given(int count, char **arguments)
{
    uintptr_t end = getauxval(AT_EXECFN);
    given = count > 0 ? arguments[0] : NULL;
    if (given && end - (uintptr_t)given <= MOST_GIVEN_BYTES)
        given_size = end - (uintptr_t)given;
}

static void cut_at(char *rest)
{
    size_t dots = strnlen(rest, 3);
    memset(rest, '.', dots);
    rest[dots] = '\0';
}

/*
 * pathlib makes "https:/host" of a URL, and a cache may name a file after an encoded one. What
 * leads up to a URL may be a command, as in "pipe:curl -u user:password https://host".
 */
size_t secrets_safe_length(const char *text)
{
    for (const char *at = text; (at = strpbrk(at, ":?%")); at++) {
        if (strncmp(at, ":/", 2) != 0 && strncasecmp(at, "%3A%2F", 6) != 0 &&
            !(*at == '?' && strchr(at, '=')))
            continue;
        size_t length = strcspn(text, ":?% ") + 1;
        return length + (text[length] == '/');
    }
    return strlen(text);
}

void secrets_cut_url(char *text)
{
    cut_at(text + secrets_safe_length(text));
}

static bool is_given(const char *name)
{
    size_t size = strlen(name) + 1;
    const char *end = given + given_size;
    for (const char *at = given;
         size > SHORTEST_SECRET && given_size && (at = memmem(at, end - at, name, size)); at++)
        if (at > given && (at[-1] == '\0' || at[-1] == '='))
            return true;
    return false;
}

static bool is_letter(char letter)
{
    return (unsigned)((letter | 0x20) - 'a') < 26;
}

void secrets_cut_missing(char *text, const char *asked)
{
    size_t length = strlen(text), asked_length = strnlen(asked, length + 1);
    char *slash = strrchr(text, '/');
    if (asked[0] != '/' && is_given(asked))
        cut_at(asked_length <= length && !strcmp(text + length - asked_length, asked)
                   ? text + length - asked_length
                   : text);
    else if (slash && is_given(slash + 1))
        cut_at(slash + 1);
    /* As in "user:password@host" and "pipe:curl ...", or a JSON text. A time of day stays. */
    for (char *at = text; (at = strchr(at, ':')); at++) {
        if (at > text && at[1] != '/' && (is_letter(at[-1]) || at[-1] == '"' || strchr(at, '@'))) {
            cut_at(at + 1);
            return;
        }
    }
}
