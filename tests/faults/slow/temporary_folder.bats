#!/usr/bin/env bats
# What the job shares with the tracer lies in memory, and not on the disk behind TMPDIR.
load ../faults

CROWD=$BUILD_DIR/tests/faults/crowd

@test "the job goes on, and starts programs, while that disk is frozen" {
    need_root
    need_mount_namespace
    truncate -s 300m disk.img
    mkfs.ext4 -q disk.img
    unshare --mount mount -o loop disk.img "$TMPDIR" || skip "needs a loop device"
    # shellcheck disable=SC2016  # for the inner shell
    run -0 unshare --mount bash -c 'mount -o loop disk.img "$TMPDIR" || exit
        "$@" &
        until [[ -s rounds ]]; do kill -0 $! || exit; sleep 0.1; done
        fsfreeze --freeze "$TMPDIR"
        wanted=$(($(wc -l <rounds) + 20))
        for ((tries = 0; tries < 200 && $(wc -l <rounds) < wanted; tries++)); do sleep 0.1; done
        done_while_frozen=$(wc -l <rounds)
        fsfreeze --unfreeze "$TMPDIR"
        touch release
        wait $! && ((done_while_frozen >= wanted))' - \
        "$WHYIDLE" record --no-report -o run -- \
        sh -c 'until [ -e release ]; do "$0" flood 2 100; echo >>rounds; done' "$CROWD" 3>&-
    (($(count_events run stat 'fd = -1, .*/crowd/flood') == 200 * $(wc -l <rounds)))
}

@test "a window stays closed for programs that start after the job has emptied /dev/shm" {
    need_mount_namespace
    # shellcheck disable=SC2016  # for the job's shell
    unshare --mount sh -c 'mount -t tmpfs none /dev/shm && exec "$@"' - \
        "$WHYIDLE" record --no-report -o run --delay 1h -- \
        sh -c 'find /dev/shm -mindepth 1 -delete; "$0" flood 1 10' "$CROWD"
    (($(count_events run stat 'fd = -1, .*/crowd/flood') == 0))
}

@test "with /dev/shm full, the job is still traced" {
    need_mount_namespace
    unshare --mount sh -c 'mount -t tmpfs -o size=64k none /dev/shm && exec "$@"' - \
        "$WHYIDLE" record --no-report -o run -- "$CROWD" flood 1 10
    (($(count_events run stat 'fd = -1, .*/crowd/flood') == 10))
}
