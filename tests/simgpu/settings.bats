#!/usr/bin/env bats
# The simulated GPU from outside: its variables, its log, NVML, and NVIDIA's own runtime.

bats_require_minimum_version 1.5.0
load ../helpers/common
load simulate

job() {
    simulated python3 "$BATS_TEST_DIRNAME/jobs/driver_job.py" "$@"
}

needs_proc() {
    [[ -d /proc/self ]] || skip "/proc is not mounted"
}

# Prints each row's kind, duration, bytes and name.
durations() {
    awk -F'\t' 'NR > 1 { print $1, $6 - $5, $7, $8 }' "$BATS_TEST_TMPDIR"/log/*.tsv
}

@test "the log has a row for each activity, and none for a marker" {
    WHYIDLE_SIM_KERNEL_US=2.5 WHYIDLE_SIM_PINNED_GBPS=20 job step
    diff <(durations) - <<'ROWS'
h2d 125000 1000000 pageable
kernel 2500 0 work
kernel 2500 0 work
kernel 2500 0 work
d2h 50000 1000000 pinned
ROWS
    truth_holds '.[0] | .busy_ns == 182500 and .idle_ns == .span_ns - .busy_ns and .kernels == 3
        and .h2d_bytes == 1000000 and .d2h_bytes == 1000000 and .violations == 0'
}

@test "a violation is printed and logged, and a forked child logs only its own rows" {
    run -0 job forked
    [[ $output == *"cuCtxSynchronize: called in a forked child"* ]]
    truth_holds 'map([.kernels, .violations]) | sort == [[0, 1], [1, 0]]'
}

@test "there is one device unless more are asked for and visible" {
    run -1 job two_devices
    WHYIDLE_SIM_DEVICES=2 CUDA_VISIBLE_DEVICES=1 run -1 job two_devices
    rm -r "$BATS_TEST_TMPDIR/log"
    WHYIDLE_SIM_DEVICES=2 job two_devices
    truth_holds 'map([.device, .kernels]) == [[0, 1], [1, 1]]'
}

@test "with one connection, a stream waits behind another's queued work" {
    export CUDA_MODULE_LOADING=EAGER WHYIDLE_SIM_KERNEL_US=100
    job shared_queue
    truth_holds '.[0].busy_ns == 60000100000'
    rm -r "$BATS_TEST_TMPDIR/log"
    CUDA_DEVICE_MAX_CONNECTIONS=1 job shared_queue
    [[ $(tail -n 2 "$BATS_TEST_TMPDIR"/log/*.tsv | cut -f 5 | uniq | wc -l) == 1 ]]
}

@test "a bad setting is named, and cuInit fails" {
    WHYIDLE_SIM_KERNEL_US=fast run -1 job step
    [[ $output == *"WHYIDLE_SIM_KERNEL_US=fast is not a number"* ]]
    WHYIDLE_SIM_FAIL=cuInit:x run -1 job step
    [[ $output == *"WHYIDLE_SIM_FAIL=cuInit:x is not"* ]]
}

@test "a call fails from its Nth use" {
    WHYIDLE_SIM_FAIL=cuLaunchKernel:3:719 run -1 job step
    [[ $output == $'launched\nlaunched\nerror 719' ]]
}

@test "a call hangs from its Nth use" {
    JOB_TIMEOUT=60 WHYIDLE_SIM_HANG=cuLaunchKernel:2 run -0 job step_on_a_thread
    [[ $output == launched ]]
    truth_holds '.[0].kernels == 1'
}

@test "an older driver lacks newer names" {
    run -0 job newer_name
    WHYIDLE_SIM_DRIVER_VERSION=12020 run -1 job newer_name
    [[ $output == $'None\nerror 1' ]]
}

@test "a narrow link slows copies" {
    WHYIDLE_SIM_PINNED_GBPS=16 WHYIDLE_SIM_LINK_WIDTH=4 job step
    [[ $(durations | grep -c '^.2. 250000 ') == 2 ]]
}

@test "NVML sees a child's load, and an idle card afterwards" {
    needs_proc
    job monitor | tee /dev/stderr | jq -e '
        .loaded == {generation: 3, width: 16, percent: 100, used: 1000000, reasons: 0, pids: [.pid]}
        and .after == {generation: 1, width: 16, percent: 0, used: 0, reasons: 1, pids: []}'
}

@test "NVML stages a narrow link, throttling, full memory and a neighbour" {
    needs_proc
    WHYIDLE_SIM_LINK_WIDTH=4 WHYIDLE_SIM_CLOCK_REASONS=0x40 WHYIDLE_SIM_RESERVED_MB=16000 \
        WHYIDLE_SIM_NEIGHBOUR_PERCENT=30 job monitor | tee /dev/stderr | jq -e '
        .loaded.pids == [1, .pid] and .after.percent == 30
        and (.loaded | .width == 4 and .reasons == 64 and .used > 16e9)'
}

@test "NVIDIA's runtime, shared and static, gets as far as the export table" {
    for client in "$BUILD_DIR"/tests/simgpu/runtime_client_{shared,static}; do
        LD_LIBRARY_PATH=$SIMGPU_DIR run -0 "$client"
        [[ $output == "error 801, 0 devices" ]]
        # Were it stopping anywhere else, this would not change its answer.
        WHYIDLE_SIM_FAIL=cuGetExportTable:1:2 LD_LIBRARY_PATH=$SIMGPU_DIR run -0 "$client"
        [[ $output == "error 2, 0 devices" ]]
    done
}

@test "the preloaded runtime takes the place of NVIDIA's" {
    run -0 simulated "$BUILD_DIR/tests/simgpu/runtime_client_shared"
    [[ $output == "error 0, 1 devices" ]]
}

@test "the preloads leave a process that never uses CUDA alone" {
    needs_proc
    run -0 simulated cat /proc/self/maps
    [[ $output == *libcudart.so.13* && $output != *libcuda.so.1* ]]
    [[ ! -e $BATS_TEST_TMPDIR/log ]]
}
