"""Runs a job among names that must not get out: named_job.py SEED PROGRAM [ARGUMENT...].

The names go to ./planted, one a line, and each of their pieces is a word found nowhere else.
"""

import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

random.seed(sys.argv[1])
words = []


def word(length=7):
    words.append("zq" + "".join(random.choices("bcdfghjkmvwx", k=length - 2)))
    return words[-1]


# {} is a word, and {:.4} one that is short enough to pass for an extension.
FOLDERS = [
    "{}.{:.5}",
    "{} {} ({})",
    "lib/python3.11/{}",
    "lib/python3.11/site-packages/{}",
    "{}-packages/{}",
    "lib/python-{}",
    "{}.so.{}",
    "ipykernel_{}",
    "{}/site-packages/torch/../{}",
]
FILES = ["{}.{:.5}", "{}.bin", "{} ({}).py", "{}.{}.JPG", "<{}>"]
CODE_NAMES = ["<{}>", "<{}/{}>", "<frozen {}>"]
PROGRAMS = ["pt_{}", "tf_{}", "cuda{}", "{}.{:.5}"]


def fill(pattern):
    pieces = pattern.replace("{:.5}", "{}")
    lengths = [5 if piece.startswith(":") else 7 for piece in pattern.split("{")[1:]]
    return pieces.format(*map(word, lengths))


def new_folder(pattern):
    folder = Path.cwd() / fill(pattern)
    os.makedirs(folder, exist_ok=True)
    return folder


SLOW = "import time\ndef read(path):\n    time.sleep(0.004)\n    open(path).read()\n"
for pattern in FOLDERS:
    data = new_folder(pattern) / fill(random.choice(FILES))
    data.write_text(SLOW)
    for name in (str(data), fill(random.choice(CODE_NAMES))):
        scope = {}
        exec(compile(SLOW, name, "exec"), scope)
        scope["read"](data)

program = new_folder(random.choice(FOLDERS)) / fill(random.choice(PROGRAMS))
shutil.copy(sys.argv[2], program)
place = new_folder("{}.{:.5}/" + random.choice(FOLDERS[:2]))
Path("planted").write_text("".join(f"{each}\n" for each in words))
subprocess.run([program, *sys.argv[3:]], cwd=place, check=True)
