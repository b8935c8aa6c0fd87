"""Reads figures from whyidle's reports, and from torch.profiler's files."""

from __future__ import annotations

import json
import statistics
from pathlib import Path
from typing import Any

from commands import Failure

# The ranges that jobs/stepping.py puts around steps.
TIMED_RANGE = "timed step"
PROFILED_RANGE = "compared step"

Report = dict[str, Any]
Device = dict[str, Any]


class NotCompared(Exception):
    """There is nothing to compare with, which is no fault of whyidle's."""


def gpus(report: Report, count: int = 1) -> list[Device]:
    """The devices of a recording that is whole, and has steps."""
    quality = report["quality"]
    if quality["events_lost"]:
        raise Failure(f"{quality['events_lost']} events were lost")
    for warning in quality["warnings"]:
        if "GPU work may be missing" in warning:
            raise Failure(warning)
    devices = [one for one in report["devices"] if one["device"] >= 0 and len(one["steps"]) > 2]
    if len(devices) != count:
        raise Failure(f"steps were found on {len(devices)} GPUs, not on {count}")
    return devices


def mean_ns(device: Device, key: str) -> float:
    """Without the first step and the last, which reach into whatever the job did around them."""
    steps = device["steps"][1:-1]
    if key == "step":
        return float(steps[-1]["end_ns"] - steps[0]["begin_ns"]) / len(steps)
    return float(statistics.mean({**step, **step["waits_ns"]}.get(key, 0) for step in steps))


def idle_percent(device: Device) -> float:
    return 100 * (1 - mean_ns(device, "compute_ns") / max(mean_ns(device, "step"), 1))


def per_step(device: Device, *counts: str) -> float:
    steady = device["steady"]
    return float(sum(steady["counts"].get(key, 0) for key in counts) / max(steady["steps"], 1))


def profiled_launches(profile: Path) -> float:
    """Calls in a marked step that ran a kernel or more; a graph's kernels share one call."""
    try:
        events = json.loads(profile.read_text(errors="replace"), strict=False)["traceEvents"]
    except (OSError, ValueError, KeyError) as error:
        raise NotCompared(f"torch.profiler's file is unusable ({error})") from error

    def begins(*categories: str) -> dict[Any, float]:
        chosen = (event for event in events if event.get("cat") in categories)
        return {event.get("args", {}).get("correlation"): event["ts"] for event in chosen}

    kernels, calls = begins("kernel"), begins("cuda_runtime", "cuda_driver")
    if not kernels:
        raise NotCompared("torch.profiler has no device events")
    steps = [
        event
        for event in events
        if event.get("cat") == "user_annotation" and event["name"] == PROFILED_RANGE
    ]
    if not steps:
        raise NotCompared("torch.profiler has none of the marked steps")
    # Older profilers leave out some driver calls, such as cuLaunchKernelEx, but not their kernels.
    times = [calls.get(correlation, begin) for correlation, begin in kernels.items()]
    counts = (sum(0 <= time - step["ts"] < step["dur"] for time in times) for step in steps)
    return statistics.median_high(counts)
