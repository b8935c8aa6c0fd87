# Shared by the bats suites: `load ../helpers/common`.
# shellcheck disable=SC2034  # the suites use these variables

PROJECT_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD_DIR=${WHYIDLE_BUILD:-$PROJECT_ROOT/build}
WHYIDLE=${WHYIDLE:-$BUILD_DIR/bin/whyidle}
SHIM=$BUILD_DIR/lib/libwhyidle.so
SIMGPU_DIR=$BUILD_DIR/lib/simgpu
CACHE_DIR=${XDG_CACHE_HOME:-${HOME:-}/.cache}/whyidle
TORCH_PYTHON=$CACHE_DIR/torch/bin/python
TENSORFLOW_PYTHON=$CACHE_DIR/tensorflow/bin/python

# Suites run side by side on few cores, where one's spinning syncs would starve another's job.
export WHYIDLE_SIM_SPIN=${WHYIDLE_SIM_SPIN:-0}

# record_job RUN [--simulate] -- JOB...
# Records with no report. Exits as the job did, or with 125 if it ran untraced.
record_job() {
    local run=$1 status=0
    shift
    timeout --kill-after=10 "${JOB_TIMEOUT:-120}" "$WHYIDLE" record --no-report -o "$run" "$@" ||
        status=$?
    if grep -qs '^untraced_cause=' "$run/run.ini"; then
        return 125
    fi
    return "$status"
}

# run_events RUN [NAME]
# Prints the run's events, or those named whyidle:NAME, one a line and with no timestamp:
#   whyidle:open: { cpu_id = 0 }, { pid = 7, tid = 7, ... }
run_events() {
    local text
    text=$(babeltrace2 --no-delta "$1/trace") || return
    sed -n "s/^[^{]* \(whyidle:${2:-[a-z_]*}: {\)/\1/p" <<<"$text"
}

# count_events RUN NAME [EXTENDED_REGEX]
count_events() {
    run_events "$1" "$2" | grep -cE -- "${3:-}" || true
}

# wait_until COMMAND...
# Repeats the command until it succeeds, and fails after 30 seconds.
wait_until() {
    local deadline=$((SECONDS + 30))
    until "$@"; do
        if ((SECONDS > deadline)); then
            echo "still false after 30 s: $*" >&2
            return 1
        fi
        sleep 0.05
    done
}
