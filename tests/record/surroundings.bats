#!/usr/bin/env bats
# Awkward machines, and failures of the tracer.

bats_require_minimum_version 1.5.0
load ../helpers/common
load recording

setup() {
    enter_sandbox
}

teardown() {
    leave_sandbox
}

# expect_traced RUN COMMAND...: the command ends in whyidle's path.
expect_traced() {
    local run=$1 pid
    shift
    pid=$(timeout 120 "$@" record --no-report -o "$run" -- sh -c 'cat /dev/null; echo $$')
    has_process "$run" "$pid"
}

# expect_untraced CAUSE COMMAND...
expect_untraced() {
    local cause=$1
    shift
    run -7 --separate-stderr timeout 120 "$@" record -o run -- /bin/sh -c 'echo "[$LD_PRELOAD]"; exit 7'
    [ "$output" = "[]" ]
    [[ $stderr == *untraced*"$cause"* ]]
    grep -q "^untraced_cause=.*$cause" run/run.ini
    nothing_is_left
}

@test "long and odd paths work, for the run and for whyidle itself" {
    long=$(printf 'a long %%s name: %0200d/' 1 2 3 4 5)
    copy_product "my tools: new"
    ln -s "my tools: new/bin/whyidle" link
    expect_traced "$long/run" ./link
    nothing_is_left
}

@test "two recordings at once keep their events apart" {
    start_waiting_job
    expect_traced second "$WHYIDLE"
    release_job
    has_process run "$JOB"
    run ! has_process second "$JOB"
    [ "$(count_events run process '/cat"')" = 0 ]
}

@test "a uid with no account and no home can record" {
    need_root
    chmod 777 .
    copy_product tools
    expect_traced run setpriv --reuid=54321 --regid=54321 --clear-groups \
        env -u HOME tools/bin/whyidle
    nothing_is_left
}

@test "a root with no other uid can record" {
    unshare --map-root-user --mount true 2>/dev/null || skip "needs a user namespace"
    # As in a container, it has a /dev/shm of its own, with none of the real root's wait files.
    expect_traced run unshare --map-root-user --mount sh -c \
        'mount -t tmpfs none /dev/shm && exec "$@"' - "$WHYIDLE"
    nothing_is_left
}

@test "recording needs neither /proc nor /dev/shm" {
    need_mount_namespace
    expect_traced run unshare --mount sh -c 'mount -t tmpfs none /proc &&
        mount -t tmpfs none /dev && touch /dev/null && exec "$@"' - "$WHYIDLE"
}

@test "a tiny /dev/shm is enough, and is left empty" {
    need_mount_namespace
    expect_traced run unshare --mount sh -c 'mount -t tmpfs -o size=1m none /dev/shm &&
        "$@" && [ -z "$(ls -A /dev/shm)" ]' - "$WHYIDLE"
}

@test "recording works beside the system's daemon" {
    need_mount_namespace
    expect_traced run unshare --mount sh -c '
        mount -t tmpfs none /run && mount -t tmpfs none /dev/shm || exit
        lttng-sessiond --no-kernel >/dev/null 2>&1 &
        until lttng --no-sessiond list >/dev/null 2>&1; do sleep 0.1; done
        "$@" && ls /dev/shm/lttng-ust-wait-* >/dev/null
        status=$?
        kill $!
        wait
        exit $status' - "$WHYIDLE"
}

@test "256 possible CPUs fit under a hard limit of 1,024 descriptors" {
    need_mount_namespace
    echo 0-255 >possible
    expect_traced run unshare --mount sh -c 'ulimit -n 1024 &&
        mount --bind possible /sys/devices/system/cpu/possible && exec "$@"' - "$WHYIDLE"
}

@test "the daemon's descriptor limit stays modest, and its buffers have no names" {
    ulimit -n 16384 || skip "needs a higher hard limit on descriptors"
    start_waiting_job
    daemon=$(daemon_pid)
    (($(awk '/open files/ { print $4 }' "/proc/$daemon/limits") < 16384))
    [ -z "$(find "$TMPDIR" -size +100k)" ]
    release_job
}

@test "without LTTng the job runs untraced, and the user is told why" {
    expect_untraced lttng-tools env PATH=/nowhere "$WHYIDLE"
}

@test "a shim that records nothing is caught before the job starts" {
    copy_product tools
    echo 'int nothing;' | cc -shared -x c -o tools/lib/libwhyidle.so -
    expect_untraced "did not reach the trace" tools/bin/whyidle
}

@test "the buffers take no room in the temporary folder" {
    need_mount_namespace
    expect_traced run unshare --mount sh -c \
        'mount -t tmpfs -o size=1m none "$TMPDIR" && exec "$@"' - "$WHYIDLE"
}

@test "a read-only disk does not stop the job, but a wrong -o does" {
    need_mount_namespace
    mkdir disk
    run -7 unshare --mount sh -c 'mount -t tmpfs -o ro none disk && exec "$@"' - \
        "$WHYIDLE" record -o disk/run -- sh -c 'exit 7'
    [[ $output == *untraced*disk/run* ]]
    run -2 "$WHYIDLE" record -o /dev/null/run -- sh -c 'exit 7'
}

@test "when whyidle's process group is killed, the trace is closed and nothing stays" {
    start_waiting_job
    kill -KILL -- "-$RECORDER"
    wait_until nothing_is_left
    has_process run "$JOB"
    grep -qx finished=false run/run.ini
    [ -z "$(find run ! -uid "$EUID")" ]
}

# The job's events reach the disk while it runs, and so outlive the process that is killed.
expect_survival_of_kill() {
    wait_until has_process run "$JOB"
    kill -KILL "$1"
    release_job
    grep -q incomplete stderr
    grep -qx finished=false run/run.ini
    has_process run "$JOB"
    wait_until nothing_is_left
}

@test "when the daemon is killed, the job goes on and the trace opens" {
    start_waiting_job
    expect_survival_of_kill "$(daemon_pid)"
}

@test "when the keeper is killed, the job goes on and the daemon ends" {
    start_waiting_job
    expect_survival_of_kill "$(child_named "$RECORDER" trace-keeper)"
}

@test "a scheduler's SIGTERM to the keeper and the daemon does not end the trace" {
    start_waiting_job
    keeper=$(child_named "$RECORDER" trace-keeper)
    kill -TERM -- "$keeper" "-$(child_named "$keeper" lttng-sessiond)"
    release_job
    grep -qx finished=true run/run.ini
}
