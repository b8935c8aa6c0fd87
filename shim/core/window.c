#include "core/window.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/hook.h"
#include "core/real.h"

#define HOME_VARIABLE "LTTNG_HOME"

static struct whyidle_control private_control, shut_control;
struct whyidle_control *window_control = &private_control;

void window_init(void)
{
    char home[PATH_MAX - sizeof "/" WHYIDLE_CONTROL_FILE], path[PATH_MAX];
    private_control.window = 1;
    (void)snprintf(home, sizeof home, "%s", secure_getenv(HOME_VARIABLE) ?: "");
    (void)snprintf(path, sizeof path, "%s/" WHYIDLE_CONTROL_FILE, home);
    int fd = *home ? REAL(open)(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW) : -1;
    if (fd < 0)
        return;
    void *page = MAP_FAILED;
    if (lseek(fd, 0, SEEK_END) == sizeof private_control)
        page = REAL(mmap)(NULL, sizeof private_control, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    REAL(close)(fd);
    if (page != MAP_FAILED)
        window_control = page;
    window_control->loads++;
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
