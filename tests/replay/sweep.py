#!/usr/bin/env python3
"""Runs seeded jobs on simulated cards with other constants, and scores the idle share.

Usage: sweep.py [--keep FOLDER] [--each] [FIRST_SEED COUNT]    Prints a Markdown table.
"""

import argparse
import shlex
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from accuracy import BUILD, ROOT, idle_shares, json_of
from jobs import KINDS, Job
from plan import write_rows

JOBS_IN_A_RUN = 20
TARGET = 2.0

# The README's figures.
WITHIN_TARGET, WITHIN_STATED, MEDIAN_LIMIT = 0.9, 0.95, 0.5


@dataclass
class Score:
    seed: int
    job: Job
    true: float
    error: float
    stated: float


def record(seeds, run, folder):
    lines = []
    for seed in seeds:
        job, plan = Job(seed), folder / f"{seed}.plan"
        write_rows(job.rows(), plan)
        variables = [f"{name}={value}" for name, value in job.environment().items()]
        words = [
            "env",
            *variables,
            f"WHYIDLE_SIM_LOG={folder}/{seed}",
            BUILD / "tests/replay",
            plan,
        ]
        lines.append(shlex.join(map(str, words)))
    command = [BUILD / "bin/whyidle", "record", "--simulate", "--no-report", "-o", run, "--"]
    subprocess.run([*command, "sh", "-ec", "\n".join(lines)], check=True, timeout=600)


def scores_of(seeds, folder):
    run = folder / f"run-{seeds[0]}"
    if not run.exists():
        record(seeds, run, folder)
    report = json_of(BUILD / "bin/whyidle", "report", run, "--format", "json")
    devices = {device["pid"]: device for device in report["devices"]}
    for seed in seeds:
        (truth,) = json_of(ROOT / "tests/simgpu/truth.py", folder / str(seed))
        true, found, stated = idle_shares(f"seed {seed}", devices[truth["pid"]], truth)
        yield Score(seed, Job(seed), true, found - true, stated)


def summarise(title, scores):
    """Prints a row; returns the two shares, and the median error."""
    errors = [abs(score.error) for score in scores]
    near = sum(error <= TARGET for error in errors) / len(scores)
    held = sum(abs(score.error) <= score.stated for score in scores) / len(scores)
    median, stated = statistics.median(errors), statistics.median(s.stated for s in scores)
    figures = f"{near:.0%} | {median:.1f} | {max(errors):.1f} | {held:.0%} | ±{stated:.1f}"
    print(f"| {title} | {len(scores)} | {figures} |")
    return near, held, median


def print_table(scores):
    print(
        f"| Jobs | Count | Within {TARGET:.0f} points | Median error | Worst "
        "| Within the stated uncertainty | Median stated |\n|---|---:|---:|---:|---:|---:|---:|"
    )
    groups = {kind: [s for s in scores if s.job.kind == kind] for kind in KINDS}
    groups["with dependent launches"] = [s for s in scores if s.job.dependent]
    groups["collectives in one queue"] = [
        s for s in scores if s.job.communicates and s.job.queues == 1
    ]
    groups["gap of 0.7 to 1.5 µs"] = [s for s in scores if 0.7 <= s.job.card["GAP_US"] <= 1.5]
    for title, group in groups.items():
        if group:
            summarise(title, group)
    return summarise("all", scores)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="keep the runs here, and reuse those it holds")
    parser.add_argument("--each", action="store_true", help="print a line for each job too")
    parser.add_argument("first", nargs="?", type=int, default=3000)
    parser.add_argument("count", nargs="?", type=int, default=240)
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.first + arguments.count)
    scores = []
    with tempfile.TemporaryDirectory(prefix="sweep-") as temporary:
        folder = arguments.keep or Path(temporary)
        folder.mkdir(exist_ok=True)
        for start in range(0, len(seeds), JOBS_IN_A_RUN):
            scores += scores_of(seeds[start : start + JOBS_IN_A_RUN], folder.resolve())
    for s in scores if arguments.each else []:
        print(f"{s.seed} {s.job.kind}: idle {s.true:.1f}%, off by {s.error:+.1f}, ±{s.stated:.1f}")
    near, held, median = print_table(scores)
    sys.exit(0 if near >= WITHIN_TARGET and held >= WITHIN_STATED and median <= MEDIAN_LIMIT else 1)


if __name__ == "__main__":
    main()
