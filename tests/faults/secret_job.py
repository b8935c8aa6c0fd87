"""Uses each of its arguments as jobs use a text that may or may not be a path."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import quote

for argument in [*sys.argv[1:], os.environ["TOKEN"]]:
    text = argument.partition("=")[2] if argument.startswith("--") else argument
    os.path.exists(text)
    Path(text).is_file()
    with contextlib.suppress(OSError):
        open(text).close()
    if "://" not in text:
        continue
    # Put together by the job, a URL is neither an argument nor a variable.
    url = text + "/more"
    os.path.realpath(url)
    with contextlib.suppress(OSError):
        subprocess.run([url], check=False)
    exec(compile("time.sleep(0.005)", url, "exec"), {"time": time})
    for cached in (quote(url, safe=""), "file.bin?signature=" + quote(url[-20:], safe="")):
        with open(cached, "w") as file:
            os.write(os.dup(file.fileno()), b"data")
