"""Runs a job untraced or under `whyidle record`, and asks whyidle about the recording."""

from __future__ import annotations

import configparser
import contextlib
import json
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from commands import Commands, Failure

# Each would change what a sample measures, or make it a rank of the job that it is started from.
MISLEADING_VARIABLES = """CUDA_DEVICE_MAX_CONNECTIONS CUDA_LAUNCH_BLOCKING WHYIDLE_DEVICE_TIMES
    PYTORCH_CUDA_ALLOC_CONF PYTORCH_ALLOC_CONF PYTORCH_NO_CUDA_MEMORY_CACHING KERAS_BACKEND
    TORCHDYNAMO_DISABLE TORCH_COMPILE_DISABLE TRITON_INTERPRET RANK LOCAL_RANK WORLD_SIZE""".split()

# A traced job is not called hung while it takes up to this many times as long as untraced.
PATIENCE = 3


class NotRun(Exception):
    """The job failed untraced, which is no fault of whyidle's."""


@dataclass
class Job:
    program: Sequence[str | Path]  # it takes the file for its notes, and then `arguments`
    arguments: Sequence[str] = ()
    variables: dict[str, str] = field(default_factory=dict)
    cores: int = 0  # if it is confined
    untraced_seconds: float = 0


@dataclass
class Run:
    folder: Path  # the recording, if there is one
    notes: dict[str, Any]

    def step_ns(self) -> float:
        """The lower quartile, by the job's own clock: a busy machine only ever adds time."""
        ends = self.notes["ends_ns"]
        lengths = sorted(later - earlier for earlier, later in zip(ends, ends[1:]))
        return float(lengths[len(lengths) // 4])


def read_notes(file: Path) -> dict[str, Any]:
    """JSON from a Python job, or the key file of the self-test program, whose values are JSON."""
    text = file.read_text(errors="replace")
    if text.startswith("{"):
        return dict(json.loads(text))
    keys = configparser.ConfigParser(interpolation=None)
    keys.read_string(text)
    notes: dict[str, Any] = {}
    for section in keys.values():
        for name, value in section.items():
            with contextlib.suppress(ValueError):
                notes[name] = json.loads(value)
    return notes


@contextlib.contextmanager
def confined(cores: int) -> Iterator[None]:
    """Like taskset. The last cores, since the first take most of a machine's interrupts."""
    allowed = os.sched_getaffinity(0)
    if cores:
        os.sched_setaffinity(0, sorted(allowed)[-cores:])
    try:
        yield
    finally:
        if cores:
            os.sched_setaffinity(0, allowed)


def prepare_environment(scratch: Path) -> None:
    for name in MISLEADING_VARIABLES:
        os.environ.pop(name, None)
    # The untraced run compiles, and the others find it done.
    for name in "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "KERAS_HOME":
        os.environ[name] = str(scratch / name.lower())
    # A pool of compilers takes longer to start than these few kernels take to compile.
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    os.environ["PYTHONFAULTHANDLER"] = "1"


@dataclass
class Runs:
    commands: Commands
    executable: Path
    library: Path
    simulate: bool
    kept: Path = Path()  # the current sample's folder, all of which goes into the archive
    versions: dict[str, str] = field(default_factory=dict)

    def whyidle(self, *arguments: str | Path) -> str:
        return self.commands.run(self.executable, *arguments)

    def simulated_environment(self) -> dict[str, str]:
        """What `record --simulate` gives a job, for a job that must run untraced."""
        folder = self.library / "simgpu"
        lines = (folder / "environment").read_text().splitlines()
        defaults = {name: value for name, _, value in (line.partition("=") for line in lines)}
        environment = {**defaults, **os.environ}
        paths = [str(folder), environment.get("LD_LIBRARY_PATH")]
        preloads = [environment.get("LD_PRELOAD"), *(folder / "preload").read_text().split()]
        environment["LD_LIBRARY_PATH"] = ":".join(filter(None, paths))
        environment["LD_PRELOAD"] = ":".join(filter(None, preloads))
        return environment

    def start(
        self, name: str, job: Job, command: list[str | Path], seconds: float, base: dict[str, str]
    ) -> Run:
        notes, log = (self.kept / f"{name}.{kind}" for kind in ("notes", "log"))
        argv = [*command, *job.program, notes, *job.arguments]
        with confined(job.cores):
            self.commands.run(
                *argv, environment={**base, **job.variables}, seconds=seconds, log=log
            )
        run = Run(self.kept / name, read_notes(notes))
        self.versions.update({k: run.notes[k] for k in ("PyTorch", "TensorFlow") if k in run.notes})
        return run

    def untraced(self, job: Job, name: str = "untraced") -> Run:
        """It may take twice as long as a part: it compiles, and reads the framework from disk."""
        environment = self.simulated_environment() if self.simulate else dict(os.environ)
        begin = time.monotonic()
        try:
            run = self.start(name, job, [], 2 * self.commands.part_seconds, environment)
        except Failure as failure:
            raise NotRun(failure) from failure
        job.untraced_seconds = time.monotonic() - begin
        return run

    def traced(self, job: Job, name: str = "traced", *options: str) -> Run:
        record: list[str | Path] = [self.executable, "record", "--no-report", *options]
        record += [*["--simulate"] * self.simulate, "-o", self.kept / name, "--"]
        return self.start(name, job, record, PATIENCE * job.untraced_seconds, dict(os.environ))

    def report(self, source: Path, step_range: str | None = None) -> dict[str, Any]:
        """The report is kept too, since the code that it names stays behind on this machine."""
        steps = ["--step-range", step_range] if step_range else []
        text = self.whyidle("report", source, "--format", "json", *steps)
        name = "-".join([source.stem, *(step_range or "").split()[:1]])
        (self.kept / f"{name}.report.json").write_text(text, encoding="utf-8")
        return dict(json.loads(text))
