#!/usr/bin/env bats
# The rest of the hosts on which tracing does not fit.
load ../faults

FILTER=(python3 -I "$BATS_TEST_DIRNAME/../filter.py")

@test "the tracer's threads have small stacks, whatever ulimit -s says" {
    # shellcheck disable=SC2016  # for the job's shell
    run -0 record_job run -- bash -c 'ulimit -s 1000000 && exec awk "/^VmSize/ { print \$2 }" /proc/self/status'
    ((output < 1000000))
    has_process run "$(run_events run process | sed -n 's/.*{ pid = \([0-9]*\),.*awk".*/\1/p')"
}

@test "a process that goes on after the tracer's threads had to end says what it lacks" {
    local job='import ctypes, os, sys, time; ctypes.CDLL(None).prctl(8, 0)  # PR_SET_KEEPCAPS
time.sleep(float(sys.argv[1])); os.stat("/")'
    record_job run -- python3 -Ic "$job" 0.6
    reports run '.quality.not_observed | any(test("threads had to end"))'
}

@test "a run whose parent folder the job renames is finished in its new place" {
    run -0 "$WHYIDLE" record --simulate -o before/run -- sh -c '"$@" && mv before after && cat /dev/null' - \
        "${TRAINER[@]}" steps=8
    [[ $output == *"is now $PWD/after/run"* && $output != *"No such file"* ]]
    [[ -s after/run/report.html && ! -e before ]]
    reports after/run '.quality.complete and gpu.kernels == 88'
    [[ -z $(find after ! -user "$EUID") ]]
}

@test "a filter that kills for process_vm_readv costs nothing, whoever installs it and when" {
    run -0 record_job run -- "${FILTER[@]}" process_vm_readv kill
    [[ $output == ran ]]
    (($(count_events run stack 'python = "in_parent') > 0 && $(count_events run stack 'python = "in_child') > 0))
    run -0 "${FILTER[@]}" process_vm_readv kill "$WHYIDLE" record --no-report -o under -- "${FILTER[@]}" ptrace deny
    [[ $output == ran ]]
    (($(count_events under stack 'python = "in_child') > 0))
}

@test "programs that the job starts under a tight ulimit -v of its own run untraced" {
    run -0 record_job run -- prlimit --as=40000000 /bin/echo ran
    [[ $output == ran ]]
    reports run '.quality.not_observed | any(test("echo, which ran untraced .its `ulimit -v`"))'
}
