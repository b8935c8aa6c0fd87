#include "python/collections.h"

#include <stdio.h>
#include <sys/types.h>

#include "core/thread.h"
#include "python/python.h"

enum {
    SHORTEST_COLLECTION_NS = 200000,
    TAKES_A_TUPLE = 1
};

struct object;

struct method {
    const char *name;
    struct object *(*run)(struct object *self, struct object *arguments);
    int flags;
    const char *documentation;
};

#define PYTHON_FUNCTIONS(X)                                                                  \
    X(int, Py_IsInitialized, void)                                                           \
    X(int, Py_AddPendingCall, int (*)(void *), void *)                                       \
    X(struct object *, PyImport_ImportModule, const char *)                                  \
    X(struct object *, PyObject_GetAttrString, struct object *, const char *)                \
    X(struct object *, PyCFunction_NewEx, struct method *, struct object *, struct object *) \
    X(int, PyList_Append, struct object *, struct object *)                                  \
    X(struct object *, PyTuple_GetItem, struct object *, ssize_t)                            \
    X(int, PyUnicode_CompareWithASCIIString, struct object *, const char *)                  \
    X(struct object *, PyDict_GetItemString, struct object *, const char *)                  \
    X(long, PyLong_AsLong, struct object *)                                                  \
    X(void, PyErr_Clear, void)                                                               \
    X(void, Py_IncRef, struct object *)                                                      \
    X(void, Py_DecRef, struct object *)

#define DECLARE(type, name, ...) static type (*name)(__VA_ARGS__);
PYTHON_FUNCTIONS(DECLARE)

static struct object *none;
static atomic_bool start_due;
static SHIM_THREAD_LOCAL int64_t collection_begin_ns;

static void emit_collection(struct object *details)
{
    int64_t begin_ns = collection_begin_ns, end_ns = hook_now_ns();
    if (!begin_ns || end_ns - begin_ns < SHORTEST_COLLECTION_NS)
        return;
    struct object *generation = PyDict_GetItemString(details, "generation");
    char name[32] = "";
    if (generation)
        (void)snprintf(name, sizeof name, "generation %ld", PyLong_AsLong(generation));
    HOOK_EMIT(range, .begin_ns = begin_ns, .duration_ns = end_ns - begin_ns,
              .kind = WHYIDLE_RANGE_GC, .name = name);
    hook_call_done(begin_ns, end_ns);
}

static struct object *on_collection(struct object *self, struct object *arguments)
{
    struct object *details = PyTuple_GetItem(arguments, 1);
    if (!details)
        return NULL;
    if (hook_enter()) {
        bool starting =
            PyUnicode_CompareWithASCIIString(PyTuple_GetItem(arguments, 0), "start") == 0;
        if (!starting)
            emit_collection(details);
        collection_begin_ns = starting ? hook_begin_ns() : 0;
        hook_leave();
    }
    Py_IncRef(none);
    return none;
}

/* Runs on the main thread, with the GIL, between two bytecodes. */
static int add_callback(void *unused)
{
    static struct method method = {"whyidle_gc_callback", on_collection, TAKES_A_TUPLE};
    struct object *module = PyImport_ImportModule("gc");
    struct object *callbacks = module ? PyObject_GetAttrString(module, "callbacks") : NULL;
    struct object *callback = callbacks ? PyCFunction_NewEx(&method, NULL, NULL) : NULL;
    if (!callback || PyList_Append(callbacks, callback) != 0)
        PyErr_Clear();
    Py_DecRef(callback);
    Py_DecRef(callbacks);
    Py_DecRef(module);
    return 0;
}

bool collections_init(void)
{
    none = python_symbol("_Py_NoneStruct");
    bool complete = none != NULL;
#define FIND(type, name, ...) complete &= ((name) = python_symbol(#name)) != NULL;
    PYTHON_FUNCTIONS(FIND)
    start_due = complete;
    return complete;
}

void collections_start(void)
{
    /* The main thread cannot be finalising the interpreter while it is here. */
    if (start_due && hook_tid() == hook_pid() && Py_IsInitialized())
        start_due = Py_AddPendingCall(add_callback, NULL) != 0;
}
