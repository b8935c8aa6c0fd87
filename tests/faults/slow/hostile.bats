#!/usr/bin/env bats
# The rest of the awkward machines, and windows in other modes.
load ../faults

@test "a disk that the job itself fills leaves a trace that opens" {
    need_mount_namespace
    mkdir disk
    # shellcheck disable=SC2016  # for the inner shells
    WHYIDLE_SIM_LOG='' run -7 unshare --mount sh -c 'mount -t tmpfs -o size=8m none disk || exit
        "$@"; status=$?; cp -a disk/run .; exit $status' - \
        "$WHYIDLE" record --no-report --simulate -o disk/run -- sh -c \
        '"$@" steps=80 & sleep 1.5; cat /dev/zero >disk/full; wait; exit 7' - "${TRAINER[@]}"
    [[ $output == *whyidle:*"No space"* ]]
    reports run '.quality.complete == false and gpu.steady.steps > 3'
}

@test "a disk that is full from the start lets the job run untraced" {
    need_mount_namespace
    mkdir disk
    run -7 unshare --mount sh -c 'mount -t tmpfs -o size=64k none disk || exit
        cat /dev/zero >disk/full; exec "$@"' - "$WHYIDLE" record -o disk/run -- sh -c 'exit 7'
    [[ $output == *untraced* ]]
}

@test "a long analysis shows its progress in a log" {
    # This makes the analysis begin late, however fast the machine is.
    cc -shared -x c - -ldl -o late.so <<<'void *dlsym(void *, const char *); unsigned sleep(unsigned);
        void *bt_graph_create(long version) {
            sleep(1);
            return ((void *(*)(long))dlsym((void *)-1, "bt_graph_create"))(version);
        }'
    LD_PRELOAD=$PWD/late.so run -0 "$WHYIDLE" record -o run -- python3 -Ic 'import os
for _ in range(200000): os.access("/", os.F_OK)'
    [[ $output == *Analysing*"whyidle: read "*"% of the trace"* ]]
}

@test "a job gets nearly all of a 64 MB /dev/shm" {
    need_mount_namespace
    unshare --mount sh -c 'mount -t tmpfs -o size=64m none /dev/shm && exec "$@"' - \
        "$WHYIDLE" record --no-report -o run -- sh -c 'head -c 63m /dev/zero >/dev/shm/batches'
    reports run '.quality.complete and (.processes | length) > 1'
}

@test "windows work with CUPTI, time and again" {
    start_recording --no-report --device-times cupti --delay 0.5 --every 2 --for 0.6 -- "${TRAINER[@]}" steps=99999
    wait_until test -d run/trace/window-0002
    kill -TERM -- "-$RECORDER"
    recorder_ends_with 143
    local window
    for window in run/trace/window-000{1,2}; do
        reports "$window" '.quality.device_times == "cupti" and .quality.complete
            and gpu.verdict == "input.other" and (warns("not traced") | not)'
    done
}

@test "a ring of periodic windows drops the oldest" {
    start_recording --no-report --every 1.2 --for 0.3 --ring 200k -- "${TRAINER[@]}" steps=99999
    wait_until test -d run/trace/window-0004
    "$WHYIDLE" snapshot run -o saved
    kill -TERM -- "-$RECORDER"
    recorder_ends_with 143
    [ ! -e run/trace/window-0001 ]
    reports saved 'gpu.kernels > 0'
}
