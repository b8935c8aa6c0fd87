#!/usr/bin/env bats
# The rest of the deaths.
load ../faults
load ../killing

@test "the job is killed" {
    kill_and_check job
}

@test "whyidle is killed" {
    kill_and_check whyidle
}

@test "the keeper is killed" {
    kill_and_check keeper
}

@test "the daemon is killed" {
    kill_and_check daemon
}

@test "the consumer is killed" {
    kill_and_check consumer
}

@test "a ring is still there after everything is killed" {
    start_recording --no-report --ring 400k -- "${TRAINER[@]}" steps=99999 kernels=100 kernel_us=20
    wait_until grep -q dropped_bytes run/run.ini
    kill -KILL -- "-$(daemon_pid)" "$(child_named "$RECORDER" trace-keeper)" "-$RECORDER"
    wait_until no_daemon_runs
    reports run '.quality.complete == false and gpu.verdict == "input.other"'
}

@test "a buffer that fills up behind a dead writer flows again" {
    record_job run -- "$VICTIM" worker_dies_in_flood
    [ "$(count_events run stat /mark/after)" = 100 ]
    reports run '.quality.complete == false and .quality.events_lost > 0'
}

@test "a worker that is only stopped in the middle of an event loses nothing" {
    record_job run -- "$VICTIM" worker_pauses
    [ "$(count_events run stat /mark/after)" = 100 ]
    [ "$(count_events run stat /in/the/middle)" = 1 ]
    reports run .quality.complete
}

@test "a hung Python job's report names its lines, also after Ctrl-C" {
    printf '%s\n' 'import os, queue, threading' \
        'threading.Thread(target=lambda: os.read(os.pipe()[0], 1), daemon=True).start()' \
        'queue.Queue().get()' >hang.py
    start_recording -- python3 hang.py
    wait_until reports run 'warns("hang.py:3")' 2>/dev/null
    kill -INT -- "-$RECORDER"
    recorder_ends_with 130
    reports run 'warns("in sem_.*wait at hang.py:3") and warns("in read on a pipe at hang.py:2")'
}

@test "a stopped daemon delays the job's forks, but does not hang it" {
    # shellcheck disable=SC2016  # for the job's shell
    start_recording --no-report -- sh -c 'until [ -e go ]; do :; done; (touch forked); exit 7'
    local daemon
    daemon=$(daemon_pid)
    kill -STOP "$daemon"
    touch go
    wait_until test -e forked
    kill -CONT "$daemon"
    recorder_ends_with 7
}

# The shim asks for a thread's usage about every millisecond in which it traces that thread.
is_traced() {
    timeout 0.5 strace -p "$1" -e trace=getrusage -o calls 2>/dev/null || true
    grep -q getrusage calls
}

is_untraced() {
    ! is_traced "$1"
}

@test "a forked worker stops tracing when the daemon is killed" {
    need_root
    start_recording --no-report -- python3 -Ic 'import os, time
if os.fork():
    os.wait()
else:
    print(os.getpid(), file=open("worker.pid", "w"), flush=True)
    while not os.path.exists("release"):
        time.sleep(0.01)'
    wait_until test -s worker.pid
    wait_until is_traced "$(<worker.pid)"
    kill -KILL "$(daemon_pid)"
    wait_until is_untraced "$(<worker.pid)"
    touch release
    recorder_ends_with 0
}
