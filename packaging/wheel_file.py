"""Packs an installed tree as a wheel.

The wheel holds no Python. Its files land in the environment's own bin/, lib/ and share/, so that
`whyidle` is the program itself: a launcher would change the signals and variables that jobs get.
"""

import base64
import csv
import hashlib
import io
import re
import subprocess
import zipfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent


def version() -> str:
    header = (CHECKOUT / "include/whyidle/version.h").read_text()
    return str(re.findall(r'WHYIDLE_VERSION "(.*)"', header)[0])


def metadata() -> str:
    return (
        "Metadata-Version: 2.1\n"
        "Name: whyidle\n"
        f"Version: {version()}\n"
        "Summary: Shows where a training job's GPU waited, why, and what a fix would gain\n"
        "Classifier: Operating System :: POSIX :: Linux\n"
        "Description-Content-Type: text/markdown\n\n"
    ) + (CHECKOUT / "README.md").read_text(encoding="utf-8")


def add(archive: zipfile.ZipFile, name: str, content: bytes, mode: int = 0o100644) -> list[str]:
    """Adds a file, and returns its row in RECORD."""
    entry = zipfile.ZipInfo(name)
    entry.external_attr = mode << 16
    archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
    return [name, f"sha256={digest.decode()}", str(len(content))]


def forwarding_source(library: Path) -> str:
    """Defines the driver's functions, or a linker with --as-needed would drop the alias.

    Each is found by its distance from one that nobody hooks: dlsym would come back to the alias.
    """
    listed = subprocess.check_output(["nm", "--dynamic", "--defined-only", library], text=True)
    places = {name: int(place, 16) for place, name in re.findall(r"(\w+) T (\w+)", listed)}
    origin = places.pop("cuGetExportTable")
    return "void cuGetExportTable(void);\n" + "".join(
        f"static void *to_{name}(void) {{ return (char *)cuGetExportTable + {place - origin}; }}\n"
        f'void {name}(void) __attribute__((ifunc("to_{name}")));\n'
        for name, place in places.items()
    )


def replace_links(tree: Path) -> None:
    """A wheel holds no links, and a copy of the simulated driver would be a second GPU."""
    (tree / "lib/libwhyidle.so").unlink(missing_ok=True)
    for link in [path for path in tree.rglob("*.so") if path.is_symlink()]:
        target = link.resolve()
        link.unlink()
        alias = ["cc", "-shared", "-fPIC", "-nostdlib", "-Wl,--no-as-needed,-rpath,$ORIGIN"]
        command = [*alias, str(target), "-x", "c", "-", "-o", str(link)]
        subprocess.run(command, input=forwarding_source(target), text=True, check=True)


def write(tree: Path, platform: str, folder: Path) -> Path:
    """Changes the tree, and returns the wheel."""
    replace_links(tree)
    stem, tag = f"whyidle-{version()}", f"py3-none-{platform}"
    description = f"Wheel-Version: 1.0\nGenerator: whyidle\nRoot-Is-Purelib: false\nTag: {tag}\n"
    wheel = folder / f"{stem}-{tag}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        rows = []
        for file in sorted(path for path in tree.rglob("*") if path.is_file()):
            inside = file.relative_to(tree)
            place = f"scripts/{file.name}" if inside.parts[0] == "bin" else f"data/{inside}"
            rows.append(
                add(archive, f"{stem}.data/{place}", file.read_bytes(), file.stat().st_mode)
            )
        rows.append(add(archive, f"{stem}.dist-info/METADATA", metadata().encode()))
        rows.append(add(archive, f"{stem}.dist-info/WHEEL", description.encode()))
        record = io.StringIO()
        csv.writer(record).writerows([*rows, [f"{stem}.dist-info/RECORD", "", ""]])
        add(archive, f"{stem}.dist-info/RECORD", record.getvalue().encode())
    return wheel
