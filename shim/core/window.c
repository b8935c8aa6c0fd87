#include "core/window.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/hook.h"
#include "core/real.h"

#define HOME_VARIABLE "LTTNG_HOME"

static struct whyidle_control private_control, shut_control;
struct whyidle_control *window_control = &private_control;

static void map_control(const char *home, const char *name)
{
    char path[PATH_MAX];
    struct stat status;
    (void)snprintf(path, sizeof path, "%s/%s", home, name);
    /* In another pid namespace the spare link leads anywhere, and to open a device has effects. */
    if (REAL(syscall)(SYS_newfstatat, AT_FDCWD, path, &status, 0) != 0 ||
        status.st_size != sizeof private_control)
        return;
    int fd = REAL(open)(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return;
    void *page =
        REAL(mmap)(NULL, sizeof private_control, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    REAL(close)(fd);
    if (page == MAP_FAILED)
        return;
    window_control = page;
    window_control->loads++;
}

void window_init(void)
{
    static bool done;
    if (done)
        return;
    done = true;
    private_control.window = 1;
    const char *home = secure_getenv(HOME_VARIABLE);
    if (home)
        map_control(home, WHYIDLE_CONTROL_FILE);
    if (home && window_control == &private_control)
        map_control(home, WHYIDLE_CONTROL_SPARE);
}

struct whyidle_roster *window_roster(void)
{
    return window_control == &private_control ? NULL : &window_control->roster;
}

void window_shut(void)
{
    window_control = &shut_control;
}

void window_follow_session(bool recording)
{
    static bool was_off;
    if (window_control != &private_control || (recording && !was_off))
        return;
    /* Once more after the start, since LTTng drops what comes while it is switching events on. */
    was_off = !recording;
    if (was_off)
        private_control.opened_ns = hook_now_ns();
    if (++private_control.window == 0)
        private_control.window = 1;
}
