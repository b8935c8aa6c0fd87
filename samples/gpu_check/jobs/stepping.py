"""How the PyTorch jobs run their steps, and what they write down for the check."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.profiler import ProfilerActivity, profile, record_function

Step = Callable[[], object]

# The check knows these names too: see compare.py.
TIMED_RANGE = "timed step"
PROFILED_RANGE = "compared step"

WARMUP_STEPS = 8
FEWEST_STEPS = 12
MOST_STEPS = 100
TIMED_NS = 10**9
PROFILED_STEPS = 20


def require_gpu() -> None:
    if not torch.cuda.is_available():
        raise SystemExit(f"PyTorch {torch.__version__} sees no CUDA device")


def half_type() -> torch.dtype:
    """Cards before Ampere only emulate bfloat16, and lack some of its kernels."""
    return torch.bfloat16 if torch.cuda.get_device_capability()[0] >= 8 else torch.float16


def finish(step: Step) -> None:
    step()
    torch.cuda.synchronize()


def run_timed(step: Step, most_ns: float = TIMED_NS, most_steps: int = MOST_STEPS) -> list[int]:
    """Returns when each step ended."""
    for _ in range(WARMUP_STEPS):
        finish(step)
    ends_ns: list[int] = []
    while len(ends_ns) < FEWEST_STEPS or (
        len(ends_ns) < most_steps and ends_ns[-1] - ends_ns[0] < most_ns
    ):
        with torch.cuda.nvtx.range(TIMED_RANGE):
            finish(step)
        ends_ns.append(time.monotonic_ns())
    return ends_ns


def run_profiled(step: Step, file: str, pause_seconds: float) -> None:
    """Steps that both tools can name. A pause gives a busy GPU idle time to agree on."""
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
        finish(step)
        for _ in range(PROFILED_STEPS):
            with record_function(PROFILED_RANGE), torch.cuda.nvtx.range(PROFILED_RANGE):
                if pause_seconds:
                    time.sleep(pause_seconds)
                finish(step)
    profiler.export_chrome_trace(file)


def write_notes(file: str, ends_ns: list[int], **more: Any) -> None:
    version = f"{torch.__version__}, CUDA {torch.version.cuda}"
    Path(file).write_text(json.dumps({"PyTorch": version, "ends_ns": ends_ns, **more}))
