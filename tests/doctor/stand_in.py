#!/usr/bin/env python3
"""Plays whyidle, its self-test program and the interpreter for gpu-check, on a card nobody has.

As it stands, every figure agrees. Variables change that:

    WRONG=1             every figure that whyidle reports is off, and tracing slows each job by 40%
    FAST=RUN,...        these runs take 30% less time; a run is named as in smoke/traced
    BREAKS={RUN: TEXT}  that run fails with that last line, or with "hang" never ends
    QUALITY={RUN: {}}   changes the quality in that run's report
    PROFILE={}          changes the made-up profiler file, which the real `whyidle report` reads
    HAS=NAME,...        what the interpreter has
    CARDS, DOCTOR_FAILS
"""

import json
import os
import sys
import time
from pathlib import Path

STEPS = 6
STEP_US = 1000
WRONG = "WRONG" in os.environ


def setting(name):
    return json.loads(os.environ.get(name, "{}"))


def name_of(path):
    return f"{Path(path).parent.name}/{Path(path).stem}"


def profile(
    kernels=4, kernel_us=100, nodes=1, calls="cuda_runtime", name="compared step", cut=None
):
    """Steps of 1 ms, each with kernels at its end. As in the samples, the first is unmarked."""
    events = []

    def add(category, label, ts, dur, **args):
        event = {"ph": "X", "cat": category, "name": label, "pid": 1, "tid": 1}
        events.append({**event, "ts": ts, "dur": dur, "args": args})

    for step in range(STEPS + 1):
        begin = 10**7 + step * STEP_US
        if step:
            add("user_annotation", name, begin, STEP_US - 1)
            add("gpu_user_annotation", name, begin, STEP_US - 1)
        for index in range(kernels):
            link = 100 * step + 1 + index // nodes
            start = begin + STEP_US - 10 - (kernels - index) * kernel_us
            if index % nodes == 0 and (calls or index == 0):
                call = "cudaGraphLaunch" if nodes > 1 else "cudaLaunchKernel"
                add(calls or "cuda_runtime", call, start - 10, 5, correlation=link)
            add("kernel", f"kernel{index}", start, kernel_us, correlation=link, device=0, stream=7)
        add("cuda_runtime", "cudaDeviceSynchronize", begin + 992, 5, correlation=100 * step + 99)
    return json.dumps({"traceEvents": events})[:cut]


def run_job(notes, arguments, traced):
    run = name_of(notes)
    trouble = setting("BREAKS").get(run)
    if trouble == "hang":
        Path(os.environ["BATS_TEST_TMPDIR"], "hung.pid").write_text(str(os.getpid()))
        time.sleep(60)
    if trouble:
        sys.exit(f"Traceback (most recent call last):\n{trouble}\nSome general advice.")
    step_ns = 1_400_000 if traced and WRONG else 1_000_000
    if run in os.environ.get("FAST", "").split(","):
        step_ns = 700_000
    noted = {
        "PyTorch": "9.9",
        "ends_ns": [step * step_ns for step in range(STEPS)],
        "values": [2.0 if traced and WRONG else 1.0],
        "cards": int(os.environ.get("CARDS", 2)),
        "serial_ns": int(os.environ.get("SERIAL_NS", 2_000_000)),
        "uploads_ns": [600_000] * (STEPS + 3),
        **{"steps": STEPS, "expandable": True, "pageable_bytes": 90, "pinned_bytes": 10},
    }
    Path(notes).write_text(json.dumps(noted))
    if arguments and arguments[-1].endswith("profiler.json"):
        Path(arguments[-1]).write_text(profile(**setting("PROFILE")))


def report(run):
    sample, kind = run.split("/")
    is_wrong = WRONG and kind != "cupti"
    steps = STEPS + is_wrong
    step = {
        "compute_ns": 100_000 if is_wrong else 400_000,
        "waits_ns": {"copy.pageable": 300_000 if is_wrong else 600_000},
    }
    counts = {"kernels": 6 if sample == "smoke" else 3, "graph_launches": 1, "collectives": 1}
    counts.update(allocations=2, syncs=4, pageable_bytes=90, h2d_bytes=100)
    verdict = {"pageable": "copy.pageable"}.get(sample, "input.cpu")
    device = {
        "device": 0,
        "verdict": "unexplained" if is_wrong else verdict,
        "kernels": 24,
        "dependent_launches": 12,
        "evidence": [{"kind": "site", "subject": "a.py:1" if is_wrong else "loader_job.py:38"}],
        "steps": [{**step, "begin_ns": n * 10**6, "end_ns": (n + 1) * 10**6} for n in range(steps)],
        "steady": {
            "steps": 1,
            "mean_step_ns": 10**6,
            "counts": {} if is_wrong else counts,
        },
    }
    quality = {"events_lost": 0, "warnings": [], "device_times": "markers"}
    quality.update({"device_times": "cupti"} if kind == "cupti" else {})
    quality.update(setting("QUALITY").get(run, {}))
    return {"quality": quality, "devices": [device] * (2 if sample == "nccl" else 1)}


def main(command, *arguments):
    words = command, *arguments
    notes = [word for word in words if word.endswith(".notes")]
    if notes:
        run_job(notes[0], words[words.index(notes[0]) + 1 :], command == "record")
    elif command == "-c":
        has = os.environ.get("HAS", "torch,triton,tensorflow,compiler,headers")
        print(json.dumps(has.split(",")))
    elif command == "doctor":
        print("ok       driver       Made-up H100")
        if "DOCTOR_FAILS" in os.environ:
            print("FAILED   self-test    planted")
            sys.exit(1)
    elif command == "whatif":
        print(json.dumps({"predicted_step_ns": {"mid": 700_000 if WRONG else 1_100_000}}))
    elif "perfetto" in arguments:
        print(json.dumps({"name": "function 3" if WRONG else "gemm"}))
    elif command == "report" and not arguments[0].endswith(".json"):
        print(json.dumps(report(name_of(arguments[0]))))
    else:
        os.execv(os.environ["WHYIDLE"], ["whyidle", *words])


main(*sys.argv[1:])
