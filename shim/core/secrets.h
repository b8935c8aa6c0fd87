/* A run is sent to others, so texts that may hold a token or a password are cut before that. */
#ifndef SHIM_SECRETS_H
#define SHIM_SECRETS_H

#include <stddef.h>

/* The whole length, unless the text holds a URL or a query. Then that of its first word. */
size_t secrets_safe_length(const char *text);

/* Puts dots in place of the rest. */
void secrets_cut_url(char *text);

/*
 * For a lookup of `asked` that failed, and whose whole path is `text`. Jobs try any text as a path,
 * to learn whether it is one. So this also cuts after a word and a colon, and leaves out a name
 * that is one of the process's arguments or the value of one of its variables.
 */
void secrets_cut_missing(char *text, const char *asked);

#endif
