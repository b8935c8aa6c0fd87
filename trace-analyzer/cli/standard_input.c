#include "cli/standard_input.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"

static bool copy_to(FILE *copy)
{
    char chunk[1 << 16];
    for (size_t size; (size = fread(chunk, 1, sizeof chunk, stdin)) > 0;)
        if (fwrite(chunk, 1, size, copy) != size)
            return false;
    return fflush(copy) == 0;
}

/* The readers look at the start of a file to tell what it is, and then open it again. */
static bool set_aside(void)
{
    if (isatty(STDIN_FILENO))
        return !cli_fail("'-' stands for standard input, which is a terminal. Pipe a profiler's "
                         "file in, or name one.");
    g_autofree char *name = NULL;
    int fd = g_file_open_tmp("whyidle-input-XXXXXX", &name, NULL);
    FILE *copy = fd >= 0 && unlink(name) == 0 ? fdopen(fd, "w") : NULL;
    bool copied = copy && copy_to(copy) && !ferror(stdin) && dup2(fd, STDIN_FILENO) >= 0;
    if (ferror(stdin))
        cli_fail("cannot read standard input: %s. Name the run or the file.", g_strerror(errno));
    else if (!copied)
        cli_fail("cannot keep standard input in %s: %s. Set TMPDIR to a folder with room.",
                 g_get_tmp_dir(), g_strerror(errno));
    if (copy && fd != STDIN_FILENO)
        (void)fclose(copy);
    return copied;
}

bool standard_input_resolve(char **names)
{
    static bool taken;
    for (; names && *names; names++) {
        if (strcmp(*names, "-") != 0)
            continue;
        if (taken)
            return !cli_fail("'-' stands for standard input, which can be read only once. Name "
                             "the other files.");
        taken = true;
        if (!set_aside())
            return false;
        g_free(*names);
        *names = g_strdup(STANDARD_INPUT);
    }
    return true;
}
