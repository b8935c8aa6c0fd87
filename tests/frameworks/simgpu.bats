#!/usr/bin/env bats
# The CUDA builds of PyTorch and TensorFlow run on the simulated GPU, and break none of its rules.

load ../helpers/common
load ../simgpu/simulate

JOBS=$PROJECT_ROOT/tests/simgpu/jobs

torch_job() {
    simulated "$TORCH_PYTHON" "$JOBS/torch_job.py" "$@"
}

ran_a_kernel() {
    grep -q "kernel.*$1" "$BATS_TEST_TMPDIR"/log/*.tsv
}

@test "PyTorch trains ResNet-18, a transformer and RNNs, with streams, AMP and graphs" {
    WHYIDLE_SIM_KERNEL_US=100 torch_job resnet transformer recurrent streams graph
    truth_holds 'length == 1 and (.[0] | .violations == 0 and .graph_kernels > 0)'
    for name in cudnn_{fprop,dgrad,wgrad,bn_bw,rnn_wgrad} cublas_gemm cublaslt_gemm multi_tensor_apply; do
        ran_a_kernel "$name"
    done
}

@test "PyTorch trains with expandable segments and cuDNN's classic API" {
    PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True TORCH_CUDNN_V8_API_DISABLED=1 torch_job resnet
    truth_holds '.[0].violations == 0'
    ran_a_kernel cudnn_wgrad
}

@test "two gloo ranks train on a device each" {
    WHYIDLE_SIM_DEVICES=2 torch_job ddp
    truth_holds '(map(.device) | sort) == [0, 1] and all(.violations == 0 and .d2h_bytes > 1e5)'
}

@test "torch.compile launches Triton kernels" {
    TORCHINDUCTOR_CACHE_DIR=$BATS_TEST_TMPDIR/inductor TRITON_CACHE_DIR=$BATS_TEST_TMPDIR/triton \
        TORCHINDUCTOR_COMPILE_THREADS=1 torch_job compiled
    truth_holds 'all(.violations == 0)'
    ran_a_kernel triton_
}

@test "TensorFlow trains with Keras fit and with a custom loop" {
    simulated "$TENSORFLOW_PYTHON" "$JOBS/tensorflow_job.py" {fit,loop}:{mlp,convnet}
    truth_holds 'length == 1 and (.[0] | .violations == 0 and .graph_kernels > 0)'
    ran_a_kernel cudnn_wgrad
}
