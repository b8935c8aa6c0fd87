/* "-" in place of a file. */
#ifndef CLI_STANDARD_INPUT_H
#define CLI_STANDARD_INPUT_H

#include <stdbool.h>

#define STANDARD_INPUT "/dev/stdin"

/*
 * Renames a "-" among `names`, which may be NULL, to STANDARD_INPUT. That is then a regular file,
 * which can be read more than once. Says what is wrong, and returns false.
 */
bool standard_input_resolve(char **names);

#endif
