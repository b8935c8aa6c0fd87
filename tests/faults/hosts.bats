#!/usr/bin/env bats
# Hosts on which tracing does not fit, or cannot work at all.
load faults

@test "where the shim would crash at a fork or at exit, the job runs untraced" {
    # The real shim, under a name of its own, behind one with the fault.
    sed s/libwhyidle.so/libwhyidlx.so/g "$SHIM" >libwhyidlx.so
    local fault
    for fault in 'pthread_atfork(0, 0, abort)' 'atexit(abort)'; do
        rm -rf run
        copy_product tool
        cc -shared -fPIC -include stdlib.h -include pthread.h -x c - -x none -o tool/lib/libwhyidle.so \
            -Wl,--no-as-needed,-rpath,"$PWD" -L. -l:libwhyidlx.so <<<"__attribute__((constructor)) void f(void) { $fault; }"
        run -0 --separate-stderr tool/bin/whyidle record -o run -- bash -c '/bin/true && echo fine'
        [[ $output == fine && $stderr == *"runs untraced: a probe with the shim loaded failed: Aborted"* ]]
    done
}
