"""What was found for one sample: figures, each held against a reference or only reported."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from commands import Failure

DISAGREES = "DISAGREES"
FAILED_TRACED = "FAILED when traced"


@dataclass
class Row:
    figure: str
    found: str
    reference: str = ""
    allowed: str = ""
    fault: str | None = None  # the verdict that it earns; "" if it holds, None if it is only shown

    def line(self) -> str:
        mark = {None: "", "": "ok"}.get(self.fault, "OFF")
        cells = f"{self.figure:<39} {self.found:>17}  {self.reference:<25} {self.allowed:>9}"
        return f"  {cells}  {mark}".rstrip()


@dataclass
class Outcome:
    sample: str
    rows: list[Row] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)  # verdicts in capitals, with their reasons
    doubt: str = ""  # why some of it could not be judged
    skipped: str = ""  # what this machine lacks for it
    seconds: float = 0
    prefix: str = ""  # of the next figures, where a sample has several cases

    @contextlib.contextmanager
    def part(self, failed: str, prefix: str = "") -> Iterator[None]:
        """A failure ends this part alone: the next may show what caused it."""
        self.prefix = prefix
        try:
            yield
        except Failure as reason:
            self.failures.append(f"{failed}: {prefix}{reason}")

    def show(self, figure: str, found: str, reference: str = "") -> None:
        row = Row(self.prefix + figure, found, reference)
        if row not in self.rows:
            self.rows.append(row)

    def judge(
        self,
        figure: str,
        found: str,
        reference: str,
        holds: bool,
        allowed: str = "",
        fault: str = DISAGREES,
    ) -> None:
        row = Row(self.prefix + figure, found, reference, allowed, "" if holds else fault)
        self.rows.append(row)

    def equal(self, figure: str, found: float, expected: float, source: str) -> None:
        reference = f"{expected:.10g} {source}"
        self.judge(figure, f"{found:.10g}", reference, abs(found - expected) < 1e-6, "exact")

    def near_ns(self, figure: str, found: float, expected: float, source: str, by: float) -> None:
        shown = [milliseconds(found), f"{milliseconds(expected)} {source}"]
        self.judge(figure, shown[0], shown[1], abs(found - expected) <= by, milliseconds(by))

    def remark(self, text: str) -> None:
        if text not in self.remarks:
            self.remarks.append(text)

    def failed(self) -> bool:
        return bool(self.failures) or any(row.fault for row in self.rows)

    def agrees(self) -> bool:
        return not (self.failed() or self.doubt or self.skipped)

    def verdict(self) -> str:
        faults: dict[str, list[str]] = {}
        for row in self.rows:
            if row.fault:
                faults.setdefault(row.fault, []).append(row.figure)
        parts = [f"{fault}: {'; '.join(figures)}" for fault, figures in faults.items()]
        parts += [*self.failures, self.doubt, self.skipped and f"skipped: {self.skipped}"]
        return "; ".join(filter(None, parts)) or "agrees"


def milliseconds(ns: float) -> str:
    return f"{ns / 1e6:.2f} ms"
