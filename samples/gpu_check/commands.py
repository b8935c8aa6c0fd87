"""Runs the parts of the check, each within its own time limit and all within one deadline."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

PART_SECONDS = 90.0
ENDING_SECONDS = 3.0


class Failure(Exception):
    """Why a part did not finish, in one line."""

    def __init__(self, reason: str, output: str = "") -> None:
        super().__init__(reason)
        self.output = output


class OutOfTime(Exception):
    """The deadline of the whole check came first, so nothing is known of this part."""


def end(process: subprocess.Popen[bytes]) -> None:
    """Asks first, so that a recording cleans up. Gives up on a process stuck in the driver."""
    for number in signal.SIGTERM, signal.SIGKILL:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, number)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(ENDING_SECONDS)


def complaint(status: int, errors: str) -> str:
    if status < 0:
        return f"ended by signal {-status} ({signal.strsignal(-status)})"
    lines = [line.strip() for line in errors.splitlines() if line.strip()]
    # PyTorch follows a CUDA error with lines of general advice, and a rank's lines have a prefix.
    named = [line for line in lines if "Error: " in line or "Exception: " in line]
    return (named or lines or [f"exit status {status}"])[-1][:200]


@dataclass
class Commands:
    folder: Path  # where they run
    deadline: float  # on time.monotonic()
    part_seconds: float = PART_SECONDS

    def run(
        self,
        *argv: str | Path,
        environment: dict[str, str] | None = None,
        seconds: float = 0,
        log: Path | None = None,
    ) -> str:
        """Returns the standard output of a command that succeeds. `seconds` raises its limit."""
        allowed = max(seconds, self.part_seconds)
        limit = min(allowed, self.deadline - time.monotonic())
        if limit <= 0:
            raise OutOfTime
        # Files, since a pipe would stay open as long as any child that the command left behind.
        with tempfile.TemporaryFile() as out:
            with log.open("w+b") if log else tempfile.TemporaryFile() as errors:
                try:
                    process = subprocess.Popen(
                        argv,
                        stdin=subprocess.DEVNULL,
                        stdout=out,
                        stderr=errors,
                        cwd=self.folder,
                        env=environment,
                        start_new_session=True,
                    )
                except OSError as error:
                    raise Failure(f"cannot run {argv[0]}: {error.strerror}") from error
                status = None
                try:
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        status = process.wait(limit)
                finally:
                    if status is None:
                        end(process)
                out.seek(0)
                errors.seek(0)
                output, messages = (file.read().decode(errors="replace") for file in (out, errors))
        if status is None:
            raise OutOfTime if limit < allowed else Failure(f"no end in {limit:.0f} s", output)
        if status != 0:
            raise Failure(complaint(status, messages), output)
        return output
