#!/usr/bin/env bats
# WHYIDLE_TEST_PYTHONS may name more interpreters, with spaces between them.

load ../helpers/common
load expect

JOB=$BATS_TEST_DIRNAME/python_job.py

@test "Python frames, samples, the GIL and collections" {
    local python
    for python in python3 ${WHYIDLE_TEST_PYTHONS:-}; do
        echo "$python"
        check_job "$python" -B "$JOB" interpreter
    done
}

@test "the same for an interpreter that is loaded with dlopen" {
    local python library
    read -r python library < <(python3 -Ic 'import sys, sysconfig
print(sys.executable, "/".join(sysconfig.get_config_vars("LIBDIR", "INSTSONAME")))')
    [[ $library == *.so* && -f $library ]] || skip "python3 has no shared library"
    check_job "$BUILD_DIR/tests/shim/embedder" "$library" "$python" -B "$JOB" interpreter
}

@test "workers are followed under fork, spawn and forkserver" {
    check_job python3 -B "$JOB" workers
}

@test "with Python frames off, the trace says so" {
    WHYIDLE_PYTHON_FRAMES=0 check_job python3 -B "$JOB" switched_off
}

@test "an unknown interpreter is left alone, and the trace says so" {
    local python=${WHYIDLE_TEST_UNKNOWN_PYTHON:-}
    [[ $python ]] || skip "WHYIDLE_TEST_UNKNOWN_PYTHON names no CPython 3.8 or build without a GIL"
    check_job "$python" -B "$JOB" unknown
}
