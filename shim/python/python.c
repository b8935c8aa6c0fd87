#include "python/python.h"

#include <dlfcn.h>
#include <errno.h>

#include "core/loaded.h"
#include "core/process.h"
#include "core/real.h"
#include "core/thread.h"
#include "python/collections.h"
#include "python/layout.h"
#include "python/peek.h"
#include "python/sampler.h"
#include "whyidle/env.h"

static struct extent runtime;
static void *(*this_thread_state)(void);
static const char *_Atomic frames_notice;
static const char *_Atomic collections_notice;

/* The GIL's two conditions are the only ones inside the interpreter's global state. */
static void find_runtime(void)
{
    void *address = real_dlsym(RTLD_DEFAULT, "_PyRuntime");
    Dl_info object;
    const ElfW(Sym) *symbol = NULL;
    if (address && dladdr1(address, &object, (void **)&symbol, RTLD_DL_SYMENT) && symbol)
        runtime = (struct extent){(uintptr_t)address, (uintptr_t)address + symbol->st_size};
}

void python_init(void)
{
    peek_init();
    if (!real_dlsym(RTLD_DEFAULT, "Py_GetVersion"))
        return;
    find_runtime();
    if (!process_wants(WHYIDLE_ENV_PYTHON_FRAMES)) {
        frames_notice = "Python frames and garbage collection (" WHYIDLE_ENV_PYTHON_FRAMES " is 0)";
        return;
    }
    frames_notice = layout_find();
    if (!frames_notice)
        this_thread_state = real_dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
    if (!layout_version_known() || !collections_init())
        collections_notice = "Python's garbage collection (an unknown interpreter)";
}

bool python_is_present(void)
{
    return runtime.begin != 0;
}

bool python_is_gil(const void *condition)
{
    return extent_holds(runtime, (uintptr_t)condition);
}

uintptr_t python_thread_state(void)
{
    return this_thread_state ? (uintptr_t)this_thread_state() : 0;
}

void python_gil_changed_hands(void)
{
    if (!this_thread_state || sampler_watches_this_thread(python_thread_state()) || !thread_claim())
        return;
    int saved_errno = errno;
    sampler_watch_this_thread(python_thread_state());
    errno = saved_errno;
    hook_leave();
}

static void tell_once(const char *_Atomic *notice)
{
    const char *text = *notice ? atomic_exchange(notice, NULL) : NULL;
    if (text)
        HOOK_EMIT(notice, .kind = WHYIDLE_NOTICE_NOT_OBSERVED, .text = text);
}

void python_between_calls(void)
{
    tell_once(&frames_notice);
    tell_once(&collections_notice);
    collections_start();
}
