# What the record suites share.

# Gives the test a temporary folder of its own, so that whatever a recording leaves can be seen.
# bats' own folder has too long a name for LTTng's sockets.
enter_sandbox() {
    SANDBOX=$(mktemp -d /tmp/record-XXXXXX)
    mkdir -m 1777 "$SANDBOX/tmp"
    export TMPDIR=$SANDBOX/tmp
    cd "$SANDBOX" || return
}

leave_sandbox() {
    # Jobs that wait for this file end by themselves.
    touch "$SANDBOX/release"
    wait_until no_daemon_runs
    [[ ! -f $SANDBOX/job.pid ]] || wait_until has_ended "$(cat "$SANDBOX/job.pid")"
    rm -rf "$SANDBOX"
}

has_ended() {
    ! ps -o stat= -p "$1" | grep -qv Z
}

no_daemon_runs() {
    ! grep -qsa "LTTNG_HOME=$SANDBOX/" /proc/[0-9]*/environ
}

nothing_is_left() {
    no_daemon_runs && [[ -z $(ls -A "$TMPDIR") ]]
}

# child_named PARENT NAME
child_named() {
    ps -o pid=,comm= --ppid "$1" | awk -v name="$2" '$2 == name { print $1 }'
}

daemon_pid() {
    child_named "$(child_named "$RECORDER" trace-keeper)" lttng-sessiond
}

# Starts a recording into ./run whose job waits for ./release. Sets RECORDER and JOB.
start_waiting_job() {
    setsid "$WHYIDLE" record --no-report -o run -- sh -c \
        'echo $$ >job.new; mv job.new job.pid; until [ -e release ]; do sleep 0.1; done; exit 7' \
        2>stderr 3>&- &
    RECORDER=$!
    wait_until test -f job.pid
    JOB=$(cat job.pid)
    export RECORDER JOB
}

# Lets that job end, and checks that whyidle exits as it does.
release_job() {
    local status=0
    touch release
    wait "$RECORDER" || status=$?
    ((status == 7))
}

# has_process RUN PID
has_process() {
    (($(count_events "$1" process " pid = $2,") > 0))
}

# copy_product FOLDER
copy_product() {
    mkdir -p "$1/bin" "$1/lib"
    cp "$WHYIDLE" "$1/bin/whyidle"
    cp "$SHIM" "$BUILD_DIR/lib/libwhyidle-daemon.so" "$1/lib"
}

need_root() {
    ((EUID == 0)) || skip "needs root"
}

need_mount_namespace() {
    unshare --mount true 2>/dev/null || skip "needs a mount namespace"
}
