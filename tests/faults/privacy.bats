#!/usr/bin/env bats
# What a run and a report give away.
load faults
load ../helpers/redaction

@test "a run holds no file's contents and no variable's value" {
    echo contents-of-a-secret >file
    # shellcheck disable=SC2016  # for the job's shell
    TOKEN=value-of-a-secret record_job run -- sh -c 'cat file >copy; echo $TOKEN | cat >>copy; env >>copy'
    grep -rqa /copy run/trace
    run -1 grep -rla of-a-secret run
}

@test "a run holds no token or password from the command line or a URL" {
    TOKEN=hf_SECRET1 record_job run -- python3 "$BATS_TEST_DIRNAME/secret_job.py" \
        --hf-token=hf_SECRET2 'SECRET3/with+SECRET4' postgres://user:SECRET5@db.invalid/name \
        'https://store.invalid/a.tar?X-Amz-Signature=SECRET6' user:SECRET7@host/share \
        "pipe:curl -H 'Authorization: Bearer SECRET8' s3://bucket/a.tar" '{"key":"SECRET9"}'
    run -1 grep -raoE '[[:print:]]*SECRET[0-9]' run
    grep -qx "command=python3 .*/secret_job.py [.][.][.]" run/run.ini
    (($(count_events run stat 'path = ".*/postgres:/[.]{3}"') > 0))
    (($(count_events run open 'path = ".*/file.bin[\\]?[?][.]{3}"') > 0))
}

@test "the daemon, its buffers and the run are closed to other users" {
    need_root
    umask 0
    chmod 755 .
    start_waiting_job
    local daemon path
    daemon=$(daemon_pid)
    [ -z "$(find run "$TMPDIR"/* -maxdepth 0 -perm /077)" ]
    # Not even the uid that the daemon borrows gets in.
    for path in run/. "$TMPDIR"/*/. "/proc/$daemon/fd/0"; do
        run ! setpriv --reuid=65533 --regid=65533 --clear-groups stat -L "$path"
    done
    find "/proc/$daemon/fd" -lname 'socket:*' -printf '%l\n' | tr -dc '0-9\n' >sockets
    [ -s sockets ]
    run -1 grep -wFf sockets "/proc/$daemon/net/tcp"
    release_job
}

@test "--redact-paths lets no part of a planted name into any format, and changes no diagnosis" {
    local seed
    for seed in ${NAME_SEEDS:-1}; do
        mkdir "$SANDBOX/$seed"
        cd "$SANDBOX/$seed"
        "$WHYIDLE" record -o zqrun.zqext --simulate --redact-paths --summary shared.copy.json -- \
            python3 "$BATS_TEST_DIRNAME/named_job.py" "$seed" "${TRAINER[0]}" \
            loader=1 load_sleep_us=30000 steps=8 2>stderr
        printf '%s\n' zqrun zqext samples.bin planted.c "${SANDBOX##*/}" "\"$HOSTNAME\"" >>planted
        write_redacted zqrun.zqext
        run -1 grep -oiFf planted shared.* zqrun.zqext/{report.html,summary.json}
        grep -q 'the trace in zqrun.zqext keeps' stderr
        same_diagnosis zqrun.zqext
        (($(grep -oFf planted plain.json | sort -u | wc -l) > 3))
        grep -q 'name[0-9]*[.]bin' redacted.json
    done
}

@test "--redact-paths also hides the runs' names in a diff, and refuses a saved report" {
    record_job secret-a --simulate -- "${TRAINER[@]}" steps=8
    record_job secret-b --simulate -- "${TRAINER[@]}" steps=8
    local format
    for format in text json html markdown; do
        "$WHYIDLE" diff secret-a secret-b --format $format --redact-paths -o "shared.$format"
    done
    run -1 grep -lE "secret|samples[.]bin" shared.*
    "$WHYIDLE" report secret-a --format json -o saved.json
    run -2 "$WHYIDLE" diff saved.json secret-b --redact-paths
    [[ $output == *"saved report"* ]]
}

@test "redacted, ranks still show which of them share a node" {
    local rank
    for rank in 0 1 2; do
        cp -r "$PROJECT_ROOT/tests/fixtures/run-format-1" "run$rank"
        sed -i '/^node=/d' "run$rank/run.ini"
        echo "node=secret-$((rank / 2))" >>"run$rank/run.ini"
        "$WHYIDLE" report "run$rank" --redact-paths --format summary -o "$rank.json"
    done
    run -1 grep secret ./?.json
    jq -se 'map(.node) | .[0] and .[0] == .[1] and .[1] != .[2]' ./?.json
}
