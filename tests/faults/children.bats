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

@test "a launch script that overwrites LD_PRELOAD is still traced, and keeps its own library" {
    run -0 record_job run --simulate -- bash -c 'export LD_PRELOAD=libjemalloc.so.2
        grep -q jemalloc /proc/self/maps && grep -q simgpu/libcudart /proc/self/maps && "$@"' - "${TRAINER[@]}" steps=8
    [[ -z $output ]]
    reports run "$KNOWS_THE_CAUSE"' and gpu.kernels == 88'
}
