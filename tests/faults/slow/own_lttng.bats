#!/usr/bin/env bats
# A job that has tracepoints and an LTTng session of its own.
load ../faults

setup() {
    need_root
    need_mount_namespace
    enter_sandbox
    copy_product tools
    mkdir home
    cc -x c -o job - -llttng-ust <<'C'
#include <fcntl.h>
#include <lttng/tracef.h>
#include <sys/wait.h>
#include <unistd.h>
int main(void)
{
    pid_t child = fork();
    for (int i = 0; i < 50; i++)
        lttng_ust_tracef("own %d", i);
    open("/seen/by/whyidle", O_RDONLY);
    return child > 0 && wait(NULL) != child;
}
C
    cat >session <<'SH'
#!/bin/sh -e
lttng create own --output="$PWD/own"
lttng enable-event --userspace 'lttng_ust_tracef:*'
lttng add-context --userspace --type=vpid
lttng start
"$@"
lttng destroy
SH
    chmod +x session
    chown -R 65534 .
}

AS_USER='setpriv --reuid=65534 --regid=65534 --clear-groups'
RECORD='tools/bin/whyidle record --no-report -o run --'

# On a big node of its own. Every daemon that the script starts ends with its pid namespace.
on_own_machine() {
    echo 0-63 >possible
    HOME=$PWD/home timeout 120 unshare --mount --pid --kill-child --mount-proc sh -ec "
        mount -t tmpfs none /run; mount -t tmpfs none /dev/shm
        mount --bind possible /sys/devices/system/cpu/possible; $1" 3>&-
}

both_traces_are_whole() {
    (($(babeltrace2 own | grep -c 'lttng_ust_tracef:event') == 100))
    (($(count_events run open /seen/by/whyidle) == 2))
}

@test "the user's running session gets every event, and so does the recording" {
    run -0 on_own_machine "$AS_USER ./session $RECORD ./job"
    [[ $output != *whyidle:* ]]
    both_traces_are_whole
}

@test "the job may start a daemon and a session itself" {
    on_own_machine "$AS_USER $RECORD ./session ./job"
    both_traces_are_whole
}

@test "the system's session gets every event" {
    on_own_machine "./session $RECORD ./job"
    both_traces_are_whole
}

@test "with liblttng-ust-fork, a child is in the user's session under its own pid" {
    on_own_machine "$AS_USER ./session $RECORD env LD_PRELOAD=$PWD/tools/lib/libwhyidle.so:liblttng-ust-fork.so.1 ./job"
    both_traces_are_whole
    (($(babeltrace2 own | grep -o 'vpid = [0-9]*' | sort -u | wc -l) == 2))
}

@test "when the user's daemon and the system's both run, the one that misses the job is named" {
    run -0 on_own_machine "lttng-sessiond --no-kernel --daemonize; $AS_USER ./session $RECORD ./job"
    [[ $output == *"daemon in /var/run/lttng will get no events"* ]]
    both_traces_are_whole
}

@test "beside an idle system daemon, a process holds no descriptor for each CPU" {
    run -0 on_own_machine "lttng-sessiond --no-kernel --daemonize; $RECORD $BUILD_DIR/tests/faults/crowd costs"
    ((${lines[0]%% *} < 24))
}
