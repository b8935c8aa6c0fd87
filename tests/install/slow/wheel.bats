#!/usr/bin/env bats
# Real PyTorch and Keras jobs under the installed wheel, on the simulated GPU. They run outside the
# checkout, with no network.

bats_require_minimum_version 1.5.0
load ../../e2e/report

OLDEST_PYTHON=$CACHE_DIR/torch-oldest/bin/python

setup_file() {
    python3 -m venv "$BATS_FILE_TMPDIR/private env"
    "$BATS_FILE_TMPDIR/private env/bin/python" -m pip --quiet install --no-index "$BUILD_DIR"/dist/*.whl
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    WHYIDLE="$BATS_FILE_TMPDIR/private env/bin/whyidle"
    export TF_CPP_MIN_LOG_LEVEL=2
}

offline() {
    "$PROJECT_ROOT/tests/libraries/offline" "$@"
}

# records PYTHON JOB ARGUMENT...: as a user does it. The report that `record` prints is in ./printed.
records() {
    cp "$2" train.py
    rm -rf run
    offline timeout 600 "$WHYIDLE" record --simulate -o run -- "$1" train.py "${@:3}" 2>printed
    cat printed
    report_json run
    holds '.quality | .complete and .events_lost == 0 and (.device_times | IN("markers", "polled"))'
    [ -s run/report.html ]
}

# Beyond the whole span, which is mostly the job's start.
steps_match_simulator() {
    python3 -B "$BATS_TEST_DIRNAME/../steady_truth.py" report.json run/simgpu | tee /dev/stderr |
        jq -e '.reported - .true | fabs <= 2'
}

transformer_is_right() {
    records "$1" "$BATS_TEST_DIRNAME/../torch_job.py" 200
    matches_simulator 2
    steps_match_simulator
    holds '(gpu.steps | length) == 16 and (gpu.verdict | startswith("input.cpu"))'
    holds 'first(gpu.evidence[] | select(.kind == "site")).subject | test("train.py:2[123]")'
    grep -q '^The GPU waited .* loader' printed

    WHYIDLE_SIM_KERNEL_US=1000 records "$1" "$BATS_TEST_DIRNAME/../torch_job.py" 0
    matches_simulator 2
    steps_match_simulator
    holds '(gpu.steps | length) == 16 and gpu.verdict == "gpu_bound" and gpu.leave_loader'
}

# gpu_check STATUS OPTION...: the result is shown whatever happens.
gpu_check() {
    run offline "$WHYIDLE" gpu-check --simulate "${@:2}"
    echo "$output"
    ((status == $1))
}

@test "a bf16 transformer is blamed on its slow loader, and without one is found GPU-bound" {
    transformer_is_right "$TORCH_PYTHON"
}

@test "the same with the oldest PyTorch, for CUDA 12" {
    transformer_is_right "$OLDEST_PYTHON"
}

@test "Keras's fit is blamed on its generator" {
    WHYIDLE_SIM_KERNEL_US=1000 records "$TENSORFLOW_PYTHON" \
        "$PROJECT_ROOT/tests/frameworks/tensorflow_job.py" fit
    matches_simulator 2
    steps_match_simulator
    holds '(gpu.steps | length) == 12 and gpu.verdict == "input.other"'
    holds 'any(gpu.evidence[]; .subject | test("train.py:13"))'
}

@test "the whole of gpu-check passes, and its recordings open and name nothing private" {
    WHYIDLE_SIM_DEVICES=2 gpu_check 0 --python "$TORCH_PYTHON" --python "$TENSORFLOW_PYTHON"
    grep -qE '^result: +passed on the simulated GPU.* 12 of 12 samples agree' gpu-check.txt
    grep -qE '^  dependent launches +[1-9][0-9]* +of ' gpu-check.txt
    run -1 grep -F 'too large' gpu-check.txt
    tar -xzf gpu-check-recordings.tar.gz
    run -1 grep -ralE "vate env|${BATS_RUN_TMPDIR##*/}|cache/whyidle|$PROJECT_ROOT" gpu-check gpu-check.txt
    for kept in overlap/2-streams-8-queues loader/before keras/traced; do
        report_json "gpu-check/$kept"
        diff <(jq '.devices[0].steps' report.json) <(jq '.devices[0].steps' "gpu-check/$kept.report.json")
    done
}

@test "so do its PyTorch samples with the oldest PyTorch" {
    WHYIDLE_SIM_DEVICES=2 gpu_check 0 --python "$OLDEST_PYTHON"
    grep -qE '^PyTorch: +2[.]4' gpu-check.txt
    grep -qE '^result: +passed on the simulated GPU.* 11 of 12 samples agree' gpu-check.txt
}

@test "it runs from the tarball with no compiler, and says what it skips" {
    tar -xzf "$BUILD_DIR"/dist/*.tar.gz
    run -0 env PATH=/nowhere whyidle-*/bin/whyidle gpu-check --simulate --python "$TORCH_PYTHON" \
        --samples triton,compile,smoke
    grep -qE '^smoke +agrees' gpu-check.txt
    [ "$(grep -c 'skipped: Triton needs a C compiler' gpu-check.txt)" = 2 ]
}

@test "a program that links with -lcuda, as older Triton does, finds the one simulated GPU" {
    local simulator=${WHYIDLE%/bin/*}/lib/whyidle/simgpu
    cc -Wl,--as-needed,-z,now -x c - -L"$simulator" -lcuda -ldl -o job <<<'#include <dlfcn.h>
        int cuInit(unsigned), (*count)(int *), cards;
        int main(void) {
            count = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuDeviceGetCount");
            return cuInit(0) || count(&cards) || cards != 1;
        }'
    LD_LIBRARY_PATH=$simulator ./job
    record_job run --simulate -- ./job
}

@test "markers that are expensive fail it" {
    WHYIDLE_SIM_MARKER_DEVICE_US=500 gpu_check 1 --python "$TORCH_PYTHON" --samples overlap,transformer
    grep -qE '^overlap .*LOST OVERLAP: .*2 streams, 8 queues' gpu-check.txt
    grep -qE '^transformer .*TOO SLOW' gpu-check.txt
}
