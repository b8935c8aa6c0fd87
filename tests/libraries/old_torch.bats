#!/usr/bin/env bats
# The oldest PyTorch that is tested. Its gloo threads have no names. The ranks meet on loopback.
load ../ranks/ranks

@test "gloo's collectives are seen on PyTorch 2.4, with or without a GPU" {
    cd "$BATS_TEST_TMPDIR"
    export OMP_NUM_THREADS=1 GLOO_SOCKET_IFNAME=lo
    make_data 25
    touch data/cold/index
    local device
    for device in cuda cpu; do
        with_slow_storage record_job $device --simulate -- "$CACHE_DIR/old-torch/bin/python" \
            -m torch.distributed.run --nproc-per-node 2 --rdzv-backend c10d \
            --rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1 "$PROJECT_ROOT/samples/pytorch/ddp.py" \
            --device $device --steps 12 --slow-rank 1 --slow-file "$DATA/cold/index"
        "$WHYIDLE" report $device -o report.json
        holds '.compared_by == "collectives" and named == [[1, "input.open"]]'
        holds '.ranks[0].verdict == "communication.straggler" and ms(0; "input.network") == 0'
    done
}
