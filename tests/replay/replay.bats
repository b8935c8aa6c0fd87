#!/usr/bin/env bats
load ../helpers/common

@test "markers give the idle share of real workloads, on one stream and on several" {
    export WHYIDLE_RECORDINGS=${WHYIDLE_RECORDINGS:-$PROJECT_ROOT/../shared/recordings}
    [[ -d $WHYIDLE_RECORDINGS ]] || skip "no recordings of real GPUs: set WHYIDLE_RECORDINGS"
    "$BATS_TEST_DIRNAME/accuracy.py" a100_resnet50_ddp_host_bound v100_compiled_mlp_ddp
}

@test "and of seeded jobs on cards with other constants, with dependent launches and one queue" {
    "$BATS_TEST_DIRNAME/sweep.py" --each 0 20
}
