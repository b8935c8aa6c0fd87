#include "libraries/library.h"

#include <stdlib.h>

#define BLOCK_THREADS 256

bool library_launch(struct library_kernel *kernel, cudaStream_t stream, uint64_t elements,
                    struct kernel_work work)
{
    cudaKernel_t loaded = kernel->loaded;
    if (!loaded) {
        cudaLibrary_t library;
        if (cudaLibraryLoadData(&library, kernel->name, NULL, NULL, 0, NULL, NULL, 0) ||
            cudaLibraryGetKernel(&loaded, library, kernel->name))
            return false;
        kernel->loaded = loaded;
    }
    dim3 grid = {(unsigned)(elements / BLOCK_THREADS % INT32_MAX) + 1, 1, 1};
    dim3 block = {BLOCK_THREADS, 1, 1};
    void *parameters[] = {&work};
    if (!kernel->dependent)
        return cudaLaunchKernel(loaded, grid, block, parameters, 0, stream) == cudaSuccess;
    cudaLaunchAttribute overlap = {.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                                   .val.programmaticStreamSerializationAllowed = 1};
    const cudaLaunchConfig_t config = {grid, block, 0, stream, &overlap, 1};
    return cudaLaunchKernelExC(&config, loaded, parameters) == cudaSuccess;
}

int library_create(void *out, size_t size)
{
    *(void **)out = system_allocate(size);
    return STATUS_SUCCESS;
}

int library_destroy(void *object)
{
    free(object);
    return STATUS_SUCCESS;
}

int library_answer(int *out, int value)
{
    *out = value;
    return STATUS_SUCCESS;
}

int library_version_part(int version, libraryPropertyType which, int *out)
{
    const int parts[] = {version / 10000, version / 100 % 100, version % 100};
    return library_answer(out, parts[which % COUNT_OF(parts)]);
}
