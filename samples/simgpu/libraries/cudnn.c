/* cuDNN's handles, and classic convolution, pooling and batch normalisation: one kernel a call. */
#include "libraries/cudnn.h"

#define STATUS_EXECUTION_FAILED 5000

/* Frameworks refuse a minor version older than the one that they were built with. */
#define VERSION 99900

/* For each element, with filters of 3 x 3 and 128 channels. */
#define CONVOLUTION_FLOPS 2304

/* The layout of all three cudnnConvolution*AlgoPerf_t. */
struct performance {
    int algorithm, status;
    float ms;
    size_t workspace_bytes;
    int determinism, math_type;
    int reserved[3];
};

struct library_kernel cudnn_fprop = {"simulated_cudnn_fprop", CONVOLUTION_FLOPS};
struct library_kernel cudnn_dgrad = {"simulated_cudnn_dgrad", CONVOLUTION_FLOPS};
struct library_kernel cudnn_wgrad = {"simulated_cudnn_wgrad", CONVOLUTION_FLOPS};
static struct library_kernel pool_forward = {"simulated_cudnn_pooling_fw"};
static struct library_kernel pool_backward = {"simulated_cudnn_pooling_bw"};
static struct library_kernel norm_forward = {"simulated_cudnn_bn_fw"};
static struct library_kernel norm_backward = {"simulated_cudnn_bn_bw"};

int cudnn_launch(struct library_kernel *kernel, const struct library_handle *handle,
                 const struct tensor *tensor)
{
    uint64_t elements = tensor->elements;
    struct kernel_work work = {elements * kernel->flops_per_element, elements * 2 * sizeof(float)};
    return library_launch(kernel, handle->stream, elements, work) ? STATUS_SUCCESS
                                                                  : STATUS_EXECUTION_FAILED;
}

static int tensor_set(struct tensor *tensor, int rank, const int *sizes)
{
    tensor->elements = 1;
    for (int i = 0; i < rank; i++)
        tensor->elements *= (uint64_t)sizes[i];
    return STATUS_SUCCESS;
}

static int offer_algorithm(int room, int *count, struct performance *results)
{
    if (room > 0)
        results[0] = (struct performance){.algorithm = 1, .ms = 1, .determinism = 1};
    return library_answer(count, room > 0);
}

static int no_workspace(size_t *bytes)
{
    *bytes = 0;
    return STATUS_SUCCESS;
}

OBJECT(cudnnCreate, cudnnDestroy, sizeof(struct library_handle))
OBJECT(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor, sizeof(struct tensor))
OBJECT(cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor, sizeof(struct tensor))
OBJECT(cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor, 0)
OBJECT(cudnnCreatePoolingDescriptor, cudnnDestroyPoolingDescriptor, 0)
OBJECT(cudnnCreateActivationDescriptor, cudnnDestroyActivationDescriptor, 0)
PROPERTY(cudnnSetStream, cudnnGetStream, cudaStream_t, stream)

#define CONVOLUTION(pass, kernel)                                                          \
    API(int, cudnnConvolution##pass, struct library_handle *handle, void *alpha,           \
        struct tensor *input)                                                              \
    {                                                                                      \
        return cudnn_launch(&kernel, handle, input);                                       \
    }                                                                                      \
    API(int, cudnnGetConvolution##pass##Algorithm_v7, void *handle, void *a, void *b,      \
        void *convolution, void *c, int room, int *count, struct performance *results)     \
    {                                                                                      \
        return offer_algorithm(room, count, results);                                      \
    }                                                                                      \
    API(int, cudnnFindConvolution##pass##AlgorithmEx, struct library_handle *handle,       \
        struct tensor *a, void *a_data, void *b, void *b_data, void *convolution, void *c, \
        void *c_data, int room, int *count, struct performance *results)                   \
    {                                                                                      \
        return cudnn_launch(&kernel, handle, a) ?: offer_algorithm(room, count, results);  \
    }                                                                                      \
    API(int, cudnnGetConvolution##pass##WorkspaceSize, void *handle, void *a, void *b,     \
        void *convolution, void *c, int algorithm, size_t *bytes)                          \
    {                                                                                      \
        return no_workspace(bytes);                                                        \
    }
CONVOLUTION(Forward, cudnn_fprop)
CONVOLUTION(BackwardData, cudnn_dgrad)
CONVOLUTION(BackwardFilter, cudnn_wgrad)

API(size_t, cudnnGetVersion, void)
{
    return VERSION;
}

API(size_t, cudnnGetCudartVersion, void)
{
    return CUDART_VERSION;
}

API(int, cudnnGetProperty, libraryPropertyType which, int *out)
{
    return library_version_part(VERSION, which, out);
}

API(const char *, cudnnGetErrorString, int status)
{
    return status == STATUS_SUCCESS ? "success" : "the simulated cuDNN refused the call";
}

API(void, cudnnGetLastErrorString, char *message, size_t size)
{
    if (size > 0)
        *message = '\0';
}

API(int, cudnnSetTensorNdDescriptor, struct tensor *tensor, int type, int rank, const int *sizes)
{
    return tensor_set(tensor, rank, sizes);
}

API(int, cudnnSetFilterNdDescriptor, struct tensor *filter, int type, int format, int rank,
    const int *sizes)
{
    return tensor_set(filter, rank, sizes);
}

API(int, cudnnPoolingForward, struct library_handle *handle, void *pooling, void *alpha,
    struct tensor *x)
{
    return cudnn_launch(&pool_forward, handle, x);
}

API(int, cudnnPoolingBackward, struct library_handle *handle, void *pooling, void *alpha,
    struct tensor *y)
{
    return cudnn_launch(&pool_backward, handle, y);
}

API(int, cudnnBatchNormalizationForwardInference, struct library_handle *handle, int mode,
    void *alpha, void *beta, struct tensor *x)
{
    return cudnn_launch(&norm_forward, handle, x);
}

API(int, cudnnBatchNormalizationForwardTrainingEx, struct library_handle *handle, int mode,
    int fusion, void *alpha, void *beta, struct tensor *x)
{
    return cudnn_launch(&norm_forward, handle, x);
}

API(int, cudnnBatchNormalizationBackwardEx, struct library_handle *handle, int mode, int fusion,
    void *data_alpha, void *data_beta, void *scale_alpha, void *scale_beta, struct tensor *x)
{
    return cudnn_launch(&norm_backward, handle, x);
}

API(int, cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize, void *handle, int mode,
    int fusion, void *x, void *z, void *y, void *scale, void *activation, size_t *bytes)
{
    return no_workspace(bytes);
}

API(int, cudnnGetBatchNormalizationBackwardExWorkspaceSize, void *handle, int mode, int fusion,
    void *x, void *y, void *dy, void *dz, void *dx, void *scale, void *activation, size_t *bytes)
{
    return no_workspace(bytes);
}

API(int, cudnnGetBatchNormalizationTrainingExReserveSpaceSize, void *handle, int mode, int fusion,
    void *activation, void *x, size_t *bytes)
{
    return no_workspace(bytes);
}
