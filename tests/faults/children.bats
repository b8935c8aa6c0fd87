#!/usr/bin/env bats
# Children that cannot load the shim, or whose environment has lost it.
# shellcheck disable=SC2016  # for the jobs' shells
load faults
load children

@test "a program on an older glibc starts in every way, in silence, and is named" {
    # A copy of this machine's, without a version that the shim needs.
    mkdir old
    local loader libc version
    loader=$(ldd /bin/sh | awk '$1 ~ /^\// { print $1 }')
    libc=$(ldd /bin/sh | awk '$1 == "libc.so.6" { print $3 }')
    version=$(objdump -p "$SHIM" | grep -o 'GLIBC_2[.][0-9][0-9]$' | sort | tail -n 1)
    cp "$loader" old
    sed "s/$version\x00/GLIBC_2.99\x00/" "$libc" >old/libc.so.6
    cc -nostartfiles -include unistd.h -x c - -o program "-Wl,-rpath,$PWD/old,-I$PWD/old/${loader##*/}" \
        <<<'void _start(void) { _exit(write(1, "ran\n", 4) != 4); }'
    starts_untraced "C library is too old"
    rm -r run
    run -0 record_job run -- env "old/${loader##*/}" --library-path old ./program
    [[ $output == ran ]]
}

@test "a program with a glibc of its own that can load the shim is traced" {
    local loader
    loader=$(ldd /bin/sh | awk '$1 ~ /^\// { print $1 }')
    cp "$loader" .
    cc -x c - -o program -Wl,-I"$PWD/${loader##*/}" <<<'int main(void) { return 0; }'
    run -0 record_job run -- python3 -Ic 'import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
os.execv("./program", ["program"])'
    [[ -z $output ]]
    (($(count_events run process '/program"') == 1))
}

@test "a launch script that overwrites LD_PRELOAD is still traced, and keeps its own library" {
    run -0 record_job run --simulate -- bash -c 'export LD_PRELOAD=libjemalloc.so.2
        grep -q jemalloc /proc/self/maps && "$@"' - "${TRAINER[@]}" steps=8
    [[ -z $output ]]
    reports run "$KNOWS_THE_CAUSE"' and gpu.kernels == 88'
}

@test "so are the children of system, popen and posix_spawn" {
    run -0 record_job run -- python3 -Ic 'import ctypes, os
libc = ctypes.CDLL(None)
libc.popen.restype = ctypes.c_void_p
for start in (os.system, lambda text: libc.pclose(ctypes.c_void_p(libc.popen(text, b"r"))),
              lambda text: os.waitpid(os.posix_spawnp("sh", ["sh", "-c", text], os.environ), 0)):
    os.environ["LD_PRELOAD"] = "libjemalloc.so.2"
    start(b"cat /dev/null")'
    [[ -z $output ]]
    (($(count_events run process 'origin = [(] "exec".*/cat"') == 3))
}

@test "programs that start after the job has emptied TMPDIR are named truly" {
    run -0 record_job run -- sh -c 'rm -rf "$LTTNG_HOME"; cat /dev/null'
    names_untraced cat "temporary folder was deleted"
}
