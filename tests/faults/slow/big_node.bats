#!/usr/bin/env bats
# A node with 224 possible CPUs, staged in a mount namespace. `make bench` has the times.
load ../faults

CROWD=$BUILD_DIR/tests/faults/crowd

# with_cpus COUNT COMMAND...
with_cpus() {
    echo "0-$(($1 - 1))" >possible
    CROWD_CPUS=$1 unshare --mount sh -c \
        'mount --bind possible /sys/devices/system/cpu/possible && exec "$@"' - "${@:2}"
}

record_on_big_node() {
    need_mount_namespace
    with_cpus 224 timeout 300 "$WHYIDLE" record --no-report -o run "$@"
}

# all_are_traced COUNT
all_are_traced() {
    local seen
    seen=$(run_events run stat | grep /crowd/member | grep -o ' pid = [0-9]*' | sort -u | wc -l)
    echo "$seen of $1 are in the trace"
    ((seen == $1))
    reports run '.quality.complete and .quality.events_lost == 0'
}

@test "8 ranks of 16 workers are all in the trace" {
    record_on_big_node -- "$CROWD" ranks 8 16
    all_are_traced $((8 * 17))
}

@test "1,000 live forked processes are all in the trace, with a hard limit of 1,024 descriptors" {
    ulimit -n 1024
    record_on_big_node -- "$CROWD" ranks 1 999
    all_are_traced 1000
}

@test "1,000 live programs that start at once are all in the trace" {
    (($(ulimit -Hn) >= 8192)) || skip "needs a hard limit of 8,192 descriptors"
    ulimit -n 8192
    record_on_big_node -- "$CROWD" ranks 1000 0
    all_are_traced 1000
}

@test "a process and its child hold no more descriptors, threads or memory than with 2 CPUs" {
    need_mount_namespace
    with_cpus 2 "$WHYIDLE" record --no-report -o small -- "$CROWD" costs >small.txt
    record_on_big_node -- "$CROWD" costs >big.txt
    paste small.txt big.txt
    paste small.txt big.txt | awk 'NF == 8 && $5 == $1 && $6 == $2 && $7 <= 1.5 * $3 && $8 <= 1.5 * $4 {
        within++ } END { exit within != 2 }'
}

# files_under LIMITS [RECORDER...]: prints how many the job could open, and the highest number.
files_under() {
    local drop=()
    ((EUID != 0)) || drop=(setpriv --bounding-set=-sys_resource)
    with_cpus 224 prlimit --nofile="$1" "${drop[@]}" "${@:2}" "$CROWD" files
}

@test "under a limit of 1,024, the job gets all but libunwind's two, and none beyond select's reach" {
    need_mount_namespace
    local limits bare traced highest
    for limits in 1024:1024 1024:4096; do
        read -r bare _ <<<"$(files_under $limits)"
        read -r traced highest <<<"$(files_under $limits "$WHYIDLE" record --no-report -o "run$limits" --)"
        echo "$traced of $bare, up to $highest"
        ((bare > 1000 && traced >= bare - 2 && highest < 1024))
        (($(count_events "run$limits" stat /crowd/full) == 1))
    done
}

@test "under a limit of 16, the job gets as many as untraced, or is untraced and told why" {
    need_mount_namespace
    local bare traced
    read -r bare _ <<<"$(files_under 16:4096)"
    read -r traced _ <<<"$(files_under 16:4096 "$WHYIDLE" record --no-report -o run --)"
    ((bare > 5 && traced >= bare && $(count_events run stat /crowd/full) == 1))
    run -0 --separate-stderr files_under 16:16 "$WHYIDLE" record --no-report -o hard --
    # shellcheck disable=SC2154  # bats sets it
    [[ ${output%% *} -ge $bare && $stderr == *untraced*"ulimit -Hn"* ]]
}

@test "threads that write at once from any CPU lose no event, and use every buffer" {
    record_on_big_node -- "$CROWD" flood 224 1000
    run_events run stat | grep /crowd/flood | grep -o 'cpu_id = [0-9]*' | sort | uniq -c >counts
    cat counts
    awk '$1 > 224000 / 26 { buffers++ } { all += $1 } END { exit all != 224000 || buffers != 13 }' counts
}

@test "a writer that is killed in an event does not block its buffer" {
    record_on_big_node -- "$VICTIM" worker_dies
    (($(count_events run stat /mark/after) == 100))
    grep -qx dead_writers=1 run/run.ini
}

@test "a ring and its snapshot hold the forked workers" {
    need_mount_namespace
    with_cpus 224 "$WHYIDLE" record --no-report --simulate -o run --ring 400k -- \
        sh -c 'echo $$ >job.pid; exec "$@"' - "${TRAINER[@]}" steps=99999 kernels=100 kernel_us=20 3>&- &
    wait_until grep -qs '^dropped_bytes=[1-9]' run/run.ini
    "$WHYIDLE" snapshot run -o saved
    kill "$(<job.pid)"
    wait $! || true
    reports saved "$KNOWS_THE_CAUSE"
}

@test "the job keeps its own count of CPUs" {
    local counts='cat /sys/devices/system/cpu/possible; getconf _NPROCESSORS_CONF; nproc'
    run -0 record_on_big_node -- sh -c "$counts"
    [ "$output" = "$(with_cpus 224 sh -c "$counts")" ]
    [ "${lines[0]}" = 0-223 ]
}
