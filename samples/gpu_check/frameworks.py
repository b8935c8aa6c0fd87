"""Finds out what an interpreter has, without the seconds that importing it would take."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
from dataclasses import dataclass

from commands import Commands, Failure, OutOfTime

# Triton builds its launchers with this compiler and these headers.
QUESTION = """
import importlib.util, json, os, shutil, sysconfig
found = [name for name in ("torch", "triton", "tensorflow") if importlib.util.find_spec(name)]
if any(map(shutil.which, [os.environ["CC"]] if "CC" in os.environ else ["gcc", "clang"])):
    found.append("compiler")
if os.path.exists(os.path.join(sysconfig.get_path("include", "posix_prefix"), "Python.h")):
    found.append("headers")
print(json.dumps(found))
"""
TRITON_NEEDS = {
    "triton": "Triton is not installed",
    "compiler": "Triton needs a C compiler, and there is none",
    "headers": "Triton needs Python's headers, and they are not installed",
}


@dataclass
class Interpreter:
    path: str
    has: list[str]

    @property
    def triton_lacks(self) -> str | None:
        return next((lack for need, lack in TRITON_NEEDS.items() if need not in self.has), None)


def examine(commands: Commands, names: list[str]) -> list[Interpreter]:
    """Leaves out those that do not run. Links stay, since they make a virtual environment."""
    interpreters = []
    for found in filter(None, map(shutil.which, names)):
        path = os.path.abspath(found)
        with contextlib.suppress(Failure, OutOfTime, ValueError, IndexError):
            answer = commands.run(path, "-c", QUESTION).splitlines()[-1]
            interpreters.append(Interpreter(path, json.loads(answer)))
    return interpreters


def first_with(interpreters: list[Interpreter], package: str) -> Interpreter | None:
    return next((one for one in interpreters if package in one.has), None)
