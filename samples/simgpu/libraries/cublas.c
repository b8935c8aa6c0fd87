/* cuBLAS and cuBLASLt: each product is one kernel. */
#include "libraries/library.h"

#include <stdarg.h>

#define STATUS_EXECUTION_FAILED 13
#define VERSION 130100

#define LAYOUT_BATCH_COUNT 5

struct layout {
    int64_t rows, columns, batches;
};

/* cublasLtMatmulHeuristicResult_t */
struct heuristic {
    uint64_t algorithm[8];
    size_t workspace_bytes;
    int status;
    float waves;
    int reserved[4];
};

/* From CUDA 13.0 Update 1 on, cuBLAS makes programmatic dependent launches on new cards. */
static struct library_kernel gemm = {"simulated_cublas_gemm", .dependent = true};
static struct library_kernel batched_gemm = {"simulated_cublas_gemm_batched", .dependent = true};
static struct library_kernel matmul = {"simulated_cublaslt_gemm", .dependent = true};
static struct library_kernel gemv = {"simulated_cublas_gemv"};
static struct library_kernel dot = {"simulated_cublas_dot"};

/* Products of m x k and k x n matrices, with elements of four bytes. */
static int launch(struct library_kernel *kernel, cudaStream_t stream, int64_t m, int64_t n,
                  int64_t k, int64_t batches)
{
    struct kernel_work work = {(uint64_t)(2 * m * n * k * batches),
                               (uint64_t)(4 * (m * n + m * k + k * n) * batches)};
    return library_launch(kernel, stream, (uint64_t)(m * n * batches), work)
               ? STATUS_SUCCESS
               : STATUS_EXECUTION_FAILED;
}

#define GEMM_SIZES struct library_handle *handle, int op_a, int op_b, int m, int n, int k
#define GEMM(name)                                        \
    API(int, name, GEMM_SIZES)                            \
    {                                                     \
        return launch(&gemm, handle->stream, m, n, k, 1); \
    }

/* The count of batches comes after so many other parameters, each of which takes one word. */
#define BATCHED_GEMM(name, skipped)                                     \
    API(int, name, GEMM_SIZES, ...)                                     \
    {                                                                   \
        va_list rest;                                                   \
        va_start(rest, k);                                              \
        for (int i = 0; i < (skipped); i++)                             \
            va_arg(rest, void *);                                       \
        int batches = va_arg(rest, int);                                \
        va_end(rest);                                                   \
        return launch(&batched_gemm, handle->stream, m, n, k, batches); \
    }
#define GEMV(name)                                                      \
    API(int, name, struct library_handle *handle, int op, int m, int n) \
    {                                                                   \
        return launch(&gemv, handle->stream, m, 1, n, 1);               \
    }
#define DOT(name)                                        \
    API(int, name, struct library_handle *handle, int n) \
    {                                                    \
        return launch(&dot, handle->stream, 1, 1, n, 1); \
    }
#include "libraries/cublas.def"

API(int, cublasGetVersion_v2, struct library_handle *handle, int *out)
{
    return library_answer(out, VERSION);
}

API(size_t, cublasLtGetVersion, void)
{
    return VERSION;
}

API(int, cublasGetProperty, libraryPropertyType which, int *out)
{
    return library_version_part(VERSION, which, out);
}

API(const char *, cublasGetStatusString, int status)
{
    return status == STATUS_SUCCESS ? "success" : "the simulated cuBLAS refused the call";
}

API(int, cublasLtMatrixLayoutCreate, struct layout **out, int type, int64_t rows, int64_t columns)
{
    library_create((void *)out, sizeof **out);
    **out = (struct layout){rows, columns, 1};
    return STATUS_SUCCESS;
}

API(int, cublasLtMatrixLayoutSetAttribute, struct layout *layout, int attribute, const int *value)
{
    if (attribute == LAYOUT_BATCH_COUNT)
        layout->batches = *value;
    return STATUS_SUCCESS;
}

API(int, cublasLtMatrixLayoutDestroy, struct layout *layout)
{
    return library_destroy(layout);
}

API(int, cublasLtMatmulAlgoGetHeuristic, void *handle, void *operation, void *a, void *b, void *c,
    void *d, void *preference, int room, struct heuristic *results, int *count)
{
    if (room > 0)
        results[0] = (struct heuristic){.waves = 1};
    return library_answer(count, room > 0);
}

API(int, cublasLtMatmul, void *handle, void *operation, void *alpha, void *a,
    const struct layout *a_layout, void *b, void *b_layout, void *beta, void *c, void *c_layout,
    void *d, const struct layout *d_layout, void *algorithm, void *workspace,
    size_t workspace_bytes, cudaStream_t stream)
{
    int64_t m = d_layout->rows, k = m ? a_layout->rows * a_layout->columns / m : 0;
    return launch(&matmul, stream, m, d_layout->columns, k, d_layout->batches);
}
