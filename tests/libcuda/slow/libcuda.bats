#!/usr/bin/env bats
# The shim and the simulated GPU against NVIDIA's real driver library. With no card its cuInit fails,
# but its exports and its cuGetProcAddress are those of every machine.

bats_require_minimum_version 1.5.0
load ../../helpers/common

setup() {
    [[ -n ${LIBCUDA_VERSIONS:-} ]] || skip "run this through make test-libcuda"
    ((EUID != 0)) || unshare --mount true || skip "root needs a mount namespace for this"
    read -ra VERSIONS <<<"$LIBCUDA_VERSIONS"
    DEVICES=$(compgen -G '/dev/nvidia*' || true)
    cd "$BATS_FILE_TMPDIR" || return
    RUN=$BATS_TEST_TMPDIR/run
}

teardown() {
    [[ -z ${VERSIONS:-} || $(compgen -G '/dev/nvidia*') == "$DEVICES" ]]
}

folder_of() {
    echo "$CACHE_DIR/libcuda/$1/cuda-compat"
}

# with_driver VERSION COMMAND...
# Root's cuInit creates /dev/nvidiactl, after which the machine seems to have a broken driver. So
# root gets a /dev of its own.
with_driver() {
    local command=(env CUDA_VISIBLE_DEVICES= LD_LIBRARY_PATH="$(folder_of "$1")" timeout 300 "${@:2}")
    if ((EUID != 0)); then
        "${command[@]}"
        return
    fi
    unshare --mount --propagation private sh -ec '
        mount -t tmpfs -o mode=755 tmpfs "$0"
        for name in null zero random urandom; do
            : >"$0/$name"
            mount --bind "/dev/$name" "$0/$name"
        done
        mkdir -m 1777 "$0/shm"
        ln -s /proc/self/fd "$0/fd"
        mount --move "$0" /dev
        exec "$@"' "$(mktemp -d -p "$BATS_TEST_TMPDIR")" "${command[@]}"
}

# traced VERSION JOB...
traced() {
    rm -rf "$RUN"
    with_driver "$1" "$WHYIDLE" record --no-report -o "$RUN" -- "${@:2}"
    (($(count_events "$RUN" process) > 0))
}

ANSWERS=(python3 -B "$BATS_TEST_DIRNAME/../answers.py")

# Each list asks for the same names.
LIST=("${ANSWERS[@]}" list "$SHIM" "$SIMGPU_DIR/libcuda.so.1"
    "$(folder_of "${LIBCUDA_VERSIONS%% *}")/libcuda.so.1")

list_untraced() {
    [[ -s untraced-$1 ]] || with_driver "$1" "${LIST[@]}" >"untraced-$1"
}

@test "traced, cuGetProcAddress gives each hooked function's own wrapper, and all else unchanged" {
    for version in "${VERSIONS[@]}"; do
        list_untraced "$version"
        traced "$version" "${LIST[@]}" >seen
        compared=$("${ANSWERS[@]}" wrapped "untraced-$version" seen "$SHIM")
        ((compared > 150))
    done
}

@test "that comparison notices a job that is not hooked" {
    list_untraced "${VERSIONS[0]}"
    run -1 "${ANSWERS[@]}" wrapped "untraced-${VERSIONS[0]}"{,} "$SHIM"
    [[ $output == *'cuLaunchKernel 4000 0: '* ]]
}

@test "the shim exports every form of the calls that it hooks, and none that the driver lacks" {
    old=()
    for version in "${VERSIONS[@]}"; do
        compared=$("${ANSWERS[@]}" exports "$SHIM" "$(folder_of "$version")/libcuda.so.1" "${old[@]}")
        ((compared > 150))
        old=(old)
    done
}

@test "the simulated GPU answers cuGetProcAddress as the driver does" {
    list_untraced "${VERSIONS[0]}"
    LD_LIBRARY_PATH=$SIMGPU_DIR "${LIST[@]}" >simulated
    compared=$("${ANSWERS[@]}" simulated "untraced-${VERSIONS[0]}" simulated "$SHIM")
    ((compared > 300))
}

@test "NVIDIA's runtime tells a job the same, traced and untraced" {
    local runtimes=("$CUDA_LIBDIR"/libcudart.so.*) static=$BUILD_DIR/tests/cuda/static_runtime
    local job=(python3 -B "$BATS_TEST_DIRNAME/../runtime.py" "${runtimes[0]}")
    # The older driver is too old for this runtime, which is another way to fail.
    for version in "${VERSIONS[@]}"; do
        with_driver "$version" "${job[@]}" >"plain-$version"
        traced "$version" "${job[@]}" >seen
        diff "plain-$version" seen
        [ "$(count_events "$RUN" notice cuda_unseen)" = 0 ]
        [[ ! -x $static ]] || traced "$version" "$static"
    done
    grep -qx 'cudaGetDeviceCount 100 0 None' "plain-${VERSIONS[0]}"
}

@test "doctor says that the driver finds no card, which is no failure" {
    for version in "${VERSIONS[@]}"; do
        run -0 with_driver "$version" "$WHYIDLE" doctor
        grep -qE '^none +driver +no GPU' <<<"$output"
        [[ $output != *'not installed'* ]]
    done
}
