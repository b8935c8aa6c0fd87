/* embedder LIBPYTHON ARGUMENT...: runs an interpreter that it loads with dlopen, and unloads it. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    int (*run)(int, char **) = dlsym(library, "Py_BytesMain");
    int status = run(argc - 2, argv + 2);
    dlclose(library);
    /* A slow call, for which the shim asks for the thread's Python state. */
    usleep(2000);
    return status;
}
