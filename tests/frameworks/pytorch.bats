#!/usr/bin/env bats
# An ordinary ResNet-18 script, with the CUDA wheel of PyTorch, from `record` to the verdict.
load ../e2e/report
load ../helpers/redaction

SCRIPT=$PROJECT_ROOT/samples/pytorch/resnet18_imagefolder.py

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export OMP_NUM_THREADS=1
}

record_resnet() {
    record_job run --simulate -- "$TORCH_PYTHON" "$SCRIPT" --steps 20 "$@" >losses
    report_json run
    holds '(gpu.steps | length) == 20'
}

@test "with no workers the GPU waits for input, in the job's own transforms" {
    record_resnet --workers 0
    matches_simulator 3
    holds '(gpu.verdict | startswith("input.")) and gpu.steps_from == "framework"'
    holds 'any(gpu.evidence[]; .kind == "function" and (.subject | test("PIL/|torchvision/")))'
    same_diagnosis run
    grep -qE 'PIL/|torchvision/' redacted.json
}

@test "the same is found without the framework's ranges and Python's frames" {
    WHYIDLE_FRAMEWORK_HOOKS=0 WHYIDLE_PYTHON_FRAMES=0 record_resnet --workers 0
    holds '(gpu.verdict | startswith("input.")) and gpu.steps_from == "inferred"'
}

@test "with workers that keep up it is gpu_bound, and their reads are under their own pids" {
    WHYIDLE_SIM_KERNEL_US=2000 record_resnet --workers 2 --pin-memory --stored-size 256
    matches_simulator 3
    holds 'gpu.verdict == "gpu_bound"'
    holds '[.processes[] | select(.role == "worker" and .opens >= 160)] | length == 2'
    local pid
    for pid in $(jq '.processes[] | select(.role == "worker").pid' report.json); do
        (($(count_events run open "pid = $pid,.*[.]jpg\"") == 160))
    done
}

@test "with tiny kernels the idle share still follows the simulator's log" {
    WHYIDLE_SIM_KERNEL_US=8 record_resnet --workers 1 --batch-size 2 --image-size 32 --stored-size 32
    matches_simulator 5
    holds 'share("launch") + share("host.cpu") > 0.4'
}

@test "on the CPU the losses are bit for bit the same, and steps are found with no GPU" {
    local job=("$TORCH_PYTHON" "$SCRIPT" --device cpu --steps 6 --workers 2 --batch-size 4 --image-size 64)
    "${job[@]}" >untraced
    record_job run -- "${job[@]}" >traced
    (($(cut -d' ' -f4 untraced | sort -u | wc -l) == 6))
    cmp untraced traced
    report_json run
    holds '.quality.device_times == "none" and gpu.device == -1 and (gpu.steps | length) == 6'
    [[ $("$WHYIDLE" report run) == "No GPU was seen."* ]]
}
