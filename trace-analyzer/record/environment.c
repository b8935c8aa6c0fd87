#include "record/environment.h"

#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/installed.h"

#define SIMULATOR_FOLDER "simgpu"
#define SIMULATOR_LOG "WHYIDLE_SIM_LOG"

/* The dynamic loader splits LD_PRELOAD at spaces and colons, and expands what follows a dollar. */
static bool fits_in_preload(const char *path)
{
    return !strpbrk(path, " :$");
}

enum list_end {
    AT_FRONT,
    AT_BACK,
};

static void add_to_list(char ***environment, const char *name, const char *item, enum list_end end)
{
    const char *old = g_environ_getenv(*environment, name);
    g_autofree char *list = !old || !*old     ? g_strdup(item)
                            : end == AT_FRONT ? g_strjoin(":", item, old, NULL)
                                              : g_strjoin(":", old, item, NULL);
    *environment = g_environ_setenv(*environment, name, list, TRUE);
}

void environment_add_tracing(char ***environment, const char *home)
{
    g_autofree char *shim = installed_library(SHIM_FILE);
    g_autofree char *linked = g_build_filename(home, LIBRARY_LINK, SHIM_FILE, NULL);
    add_to_list(environment, "LD_PRELOAD", fits_in_preload(shim) ? shim : linked, AT_FRONT);
    *environment = g_environ_setenv(*environment, "LTTNG_HOME", home, TRUE);
    /* From LTTng 2.14, this would lead the job to that daemon alone. */
    *environment = g_environ_unsetenv(*environment, "LTTNG_UST_APP_PATH");
    /* A job built with AddressSanitizer would refuse to start with any library ahead of that. */
    add_to_list(environment, "ASAN_OPTIONS", "verify_asan_link_order=0", AT_FRONT);
    /* The shim lists modules itself; LTTng's own list costs tens of milliseconds in every fork. */
    *environment = g_environ_setenv(*environment, "LTTNG_UST_WITHOUT_BADDR_STATEDUMP", "1", TRUE);
    /* With no folder, the name finds the shim only where it is preloaded. Another tool's stays. */
    *environment = g_environ_setenv(*environment, "NVTX_INJECTION64_PATH", SHIM_FILE, FALSE);
}

/* A missing file has no lines. Empty lines and comments are left out. */
static GPtrArray *read_lines(const char *folder, const char *name)
{
    GPtrArray *kept = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return kept;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        if (**line && **line != '#')
            g_ptr_array_add(kept, g_strdup(*line));
    return kept;
}

static void add_simulator_preloads(char ***environment, const char *folder)
{
    g_autoptr(GPtrArray) names = read_lines(folder, "preload");
    for (unsigned i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        if (fits_in_preload(path)) {
            add_to_list(environment, "LD_PRELOAD", path, AT_BACK);
            continue;
        }
        /* A bare name is looked up on the library path, which may hold spaces. */
        g_autofree char *parent = g_path_get_dirname(path);
        g_autofree char *name = g_path_get_basename(path);
        if (strcmp(parent, folder) != 0)
            add_to_list(environment, "LD_LIBRARY_PATH", parent, AT_FRONT);
        add_to_list(environment, "LD_PRELOAD", name, AT_BACK);
    }
}

static void add_simulator_defaults(char ***environment, const char *folder)
{
    g_autoptr(GPtrArray) settings = read_lines(folder, "environment");
    for (unsigned i = 0; i < settings->len; i++) {
        g_auto(GStrv) parts = g_strsplit(settings->pdata[i], "=", 2);
        if (parts[1])
            *environment = g_environ_setenv(*environment, parts[0], parts[1], FALSE);
    }
}

bool environment_add_simulator(char ***environment, GError **error)
{
    g_autofree char *folder = installed_library(SIMULATOR_FOLDER);
    if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
        return error_set(error, "the simulated GPU is not in %s. Build or install whyidle again.",
                         folder);
    if (strpbrk(folder, ":;"))
        return error_set(error, "LD_LIBRARY_PATH cannot hold %s. Move it to a plainer path.",
                         folder);
    add_to_list(environment, "LD_LIBRARY_PATH", folder, AT_FRONT);
    add_simulator_preloads(environment, folder);
    add_simulator_defaults(environment, folder);
    return true;
}

void environment_add_simulator_log(char ***environment, const char *run_folder)
{
    if (g_environ_getenv(*environment, SIMULATOR_LOG))
        return;
    g_autofree char *log = g_build_filename(run_folder, SIMULATOR_FOLDER, NULL);
    if (mkdir(log, 0700) == 0)
        *environment = g_environ_setenv(*environment, SIMULATOR_LOG, log, TRUE);
}
