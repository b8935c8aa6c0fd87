"""Checks whyidle on this machine's GPU, and writes down the result. `whyidle gpu-check` runs it."""

from __future__ import annotations

import argparse
import contextlib
import os
import platform
import re
import shutil
import signal
import sys
import tempfile
import time
import traceback
from dataclasses import dataclass, field
from pathlib import Path

if sys.version_info < (3, 9):  # noqa: UP036
    print("whyidle: gpu-check needs Python 3.9 or later. Name one with --python.", file=sys.stderr)
    sys.exit(2)

import frameworks
from archive import SCRATCH_PREFIX, Anonymizer, Archive
from checks import SAMPLES, Sample, Skipped
from commands import PART_SECONDS, Commands, Failure, OutOfTime
from outcome import FAILED_TRACED, Outcome, Row
from runs import NotRun, Runs, prepare_environment

TOTAL_SECONDS = 480.0
# To end the last part and pack its recordings.
CLOSING_SHARE = 1 / 24

PASSED, FAILED, BAD_USAGE, INCONCLUSIVE = range(4)


def kernel_driver() -> str:
    with contextlib.suppress(OSError):
        text = Path("/proc/driver/nvidia/version").read_text(errors="replace")
        if found := re.search(r" (\d{3,}\.[\d.]+) ", text):
            return f", driver {found[1]}"
    return ""


@dataclass
class Check:
    runs: Runs
    archive: Archive
    output: Path
    version: str
    outcomes: list[Outcome]
    interpreters: list[frameworks.Interpreter] = field(default_factory=list)
    doctor: str = ""
    doctor_failed: bool = False
    begin: float = field(default_factory=time.monotonic)

    def driver_line(self) -> str:
        found = re.search(r"^\w+ +driver +(.*)", self.doctor, re.MULTILINE)
        return found[1] if found else "unknown"

    def is_simulated(self) -> bool:
        return self.runs.simulate or self.driver_line().startswith("Simulated GPU")

    def open_folder(self, name: str) -> Path:
        self.runs.kept = self.runs.commands.folder / "kept" / name
        shutil.rmtree(self.runs.kept, ignore_errors=True)
        self.runs.kept.mkdir(parents=True)
        return self.runs.kept

    def pack_folder(self) -> list[str]:
        """Returns what could not be kept."""
        try:
            return [f"{name} is too large to keep." for name in self.archive.add(self.runs.kept)]
        except OSError as error:
            return [f"The recordings could not be kept: {error.strerror}."]
        finally:
            shutil.rmtree(self.runs.kept, ignore_errors=True)

    def ask_doctor(self) -> None:
        options = ["-o", str(self.open_folder("doctor")), *["--simulate"] * self.runs.simulate]
        try:
            self.doctor, self.doctor_failed = self.runs.whyidle("doctor", *options), False
        except Failure as failure:
            ended = "FAILED" in failure.output
            self.doctor = failure.output + ("" if ended else f"doctor FAILED: {failure}\n")
            self.doctor_failed = True
        except OutOfTime:
            self.doctor = "doctor was not run: the check's time was up\n"

    def run_doctor(self) -> None:
        print("Running whyidle doctor", flush=True)
        self.ask_doctor()
        if not self.runs.simulate and self.driver_line().startswith("no GPU"):
            print(f"This machine has {self.driver_line()}. Using the simulated GPU.", flush=True)
            self.runs.simulate = True
            self.ask_doctor()
        self.pack_folder()
        if self.runs.simulate:
            # It speaks of the real cards, and would hide the simulated one.
            os.environ.pop("CUDA_VISIBLE_DEVICES", None)

    def run_sample(self, outcome: Outcome) -> None:
        print(f"Running {outcome.sample}", flush=True)
        folder, begin = self.open_folder(outcome.sample), time.monotonic()
        found = (frameworks.first_with(self.interpreters, one) for one in ("torch", "tensorflow"))
        outcome.doubt = ""
        try:
            sample = Sample(self.runs, outcome, next(found), next(found), self.is_simulated())
            with outcome.part(FAILED_TRACED):
                SAMPLES[outcome.sample](sample)
        except Skipped as reason:
            outcome.skipped = str(reason)
        except NotRun as reason:
            outcome.doubt = f"not run: {outcome.prefix}{reason}"
        except OutOfTime:
            outcome.doubt = f"not {'finished' if outcome.rows else 'run'}: the check's time was up"
        except Exception as error:
            # A surprise in one sample must not cost the others their turn on a rented card.
            (folder / "check.log").write_text(traceback.format_exc(), errors="replace")
            outcome.doubt = f"not compared: the check itself broke, with {error!r}"
        except SystemExit:
            outcome.doubt = "not finished: the check was stopped"
            raise
        finally:
            outcome.remarks += self.pack_folder()
            outcome.seconds = time.monotonic() - begin

    def conclusion(self) -> tuple[int, str]:
        agreed = sum(outcome.agrees() for outcome in self.outcomes)
        skipped = sum(bool(outcome.skipped) for outcome in self.outcomes)
        counts = f"{agreed} of {len(self.outcomes)} samples agree, {skipped} skipped"
        if self.doctor_failed or any(outcome.failed() for outcome in self.outcomes):
            return FAILED, f"FAILED; {counts}" + "; doctor failed" * self.doctor_failed
        if not agreed or any(outcome.doubt for outcome in self.outcomes):
            return INCONCLUSIVE, f"inconclusive; {counts}"
        if self.is_simulated():
            return PASSED, f"passed on the simulated GPU, which says nothing of hardware; {counts}"
        return PASSED, f"passed; {counts}"

    def text(self) -> str:
        cores = len(os.sched_getaffinity(0))
        heading = {
            "result": self.conclusion()[1],
            "date": time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime()),
            "took": f"{time.monotonic() - self.begin:.0f} s",
            "machine": f"{platform.node()}, {platform.platform()}, {cores} cores",
            "GPU": self.driver_line() + ("" if self.is_simulated() else kernel_driver()),
            "simulated": "yes" if self.is_simulated() else "no",
            **self.runs.versions,
            "whyidle": self.version,
        }
        lines = [f"{name + ':':<12}{value}" for name, value in heading.items()]
        lines += ["", *(f"{one.sample:<12}{one.verdict()}" for one in self.outcomes), ""]
        lines.append(Row("", "whyidle", "against", "allowed").line())
        for outcome in self.outcomes:
            if outcome.rows or outcome.remarks:
                lines.append(f"{outcome.sample} ({outcome.seconds:.0f} s)")
                lines += [row.line() for row in outcome.rows]
                lines += [f"  Note: {remark}" for remark in outcome.remarks]
        text = "\n".join([*lines, "", self.doctor]).encode(errors="replace")
        text = self.archive.anonymizer.without_paths(text)
        return re.sub(r"[^\n -~\xa0-\U0010ffff]", "?", text.decode(errors="replace"))

    def save(self) -> None:
        self.output.write_text(self.text(), encoding="utf-8")

    def run(self, pythons: list[str]) -> None:
        self.save()
        self.interpreters = frameworks.examine(self.runs.commands, pythons)
        self.run_doctor()
        for outcome in self.outcomes:
            self.save()
            self.run_sample(outcome)


def parse_options() -> argparse.Namespace:
    """trace-analyzer/cli/gpu_check.c describes these to the user."""
    parser = argparse.ArgumentParser(prog="whyidle gpu-check", usage=argparse.SUPPRESS)
    parser.add_argument("whyidle", type=Path)
    parser.add_argument("library", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=Path("gpu-check.txt"))
    parser.add_argument("--python", action="append")
    parser.add_argument("--simulate", action="store_true")
    parser.add_argument("--samples", default=" ".join(SAMPLES))
    parser.add_argument("--seconds", type=float, default=TOTAL_SECONDS)
    parser.add_argument("--part-seconds", type=float, default=PART_SECONDS)
    options = parser.parse_args()
    options.samples = list(dict.fromkeys(options.samples.replace(",", " ").split()))
    if not options.samples or not set(options.samples) <= set(SAMPLES):
        parser.error(f"--samples takes some of {', '.join(SAMPLES)}")
    if not (0 < options.seconds < 1e6 and 0 < options.part_seconds < 1e6):
        parser.error("--seconds and --part-seconds take a positive number")
    if options.output.is_dir() or not os.access(options.output.parent, os.W_OK):
        parser.error(f"cannot write {options.output}. Name another file with -o")
    return options


def main() -> int:
    options = parse_options()
    deadline = time.monotonic() + options.seconds * (1 - CLOSING_SHARE)
    recordings = options.output.with_name(f"{options.output.stem}-recordings.tar.gz")
    outcomes = [Outcome(name, doubt="not run: the check was stopped") for name in options.samples]
    with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX) as scratch:
        prepare_environment(Path(scratch))
        commands = Commands(Path(scratch), deadline, options.part_seconds)
        runs = Runs(commands, options.whyidle, options.library, options.simulate)
        version = runs.whyidle("--version").strip()
        with contextlib.closing(Archive(recordings, Anonymizer())) as archive:
            check = Check(runs, archive, options.output, version, outcomes)
            # The wheel puts whyidle beside an interpreter, which need not be on PATH.
            beside = str(options.whyidle.with_name("python3"))
            try:
                check.run(options.python or [sys.executable, beside])
            finally:
                check.save()
    sys.stdout.buffer.write(f"\n{check.text()}\n".encode())
    status, sentence = check.conclusion()
    print(f"Result: {sentence}.\nIt is in {options.output}, and the recordings in {recordings}.")
    return status


if __name__ == "__main__":
    # As an exception, a signal ends the part that runs and removes the temporary files.
    for ending in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(ending) != signal.SIG_IGN:
            signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        sys.exit(main())
    except (OSError, Failure, OutOfTime) as error:
        print(f"whyidle: gpu-check cannot go on: {str(error) or 'no time'}", file=sys.stderr)
        sys.exit(BAD_USAGE)
