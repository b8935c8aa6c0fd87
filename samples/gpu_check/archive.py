"""Packs the recordings, without the names of this machine's folders, user and host.

A name gives way to a numbered one of the same length, so that a trace stays valid. A folder gets
the same one everywhere, so that files still lie under their mounts.
"""

from __future__ import annotations

import getpass
import io
import os
import platform
import re
import struct
import tarfile
from pathlib import Path

MOST_BYTES = 25_000_000
MOST_FILE_BYTES = 64_000_000
LOG_BYTES = 32_768
SCRATCH_PREFIX = "gpu-check-"

# They can be made again, or are not what a real card gives.
LEFT_OUT = {"cache", "simgpu"}

SYSTEM_FOLDERS = set(b"usr lib lib64 bin sbin etc proc sys dev".split())
PLAIN_NAME = re.compile(
    rb"|\.\.?|tmp|var|opt|run|home|root|mnt|bin|lib|lib64|python[\d.]*|.+\.so[\d.]*"
)
# From one of these on, a path is a package's, Python's or the check's own.
PUBLIC_TAIL = re.compile(
    rb"/((site|dist)-packages|lib(64)?/(python3[\d.t]*|whyidle|simgpu|gpu_check)|%b\w+)(/|$)"
    % SCRATCH_PREFIX.encode()
)
# A path may hold spaces. It ends with its string or line, or where an option or a path follows.
PATH_REST = rb"(?:(?![ :=,']/| [-(])[^\x00-\x1f\"])*"

# LTTng's header of a packet: its magic number, and the bits of its content and of all of it.
PACKET = struct.Struct("<I44xQQ")
PACKET_MAGIC = 0xC1FC1FC1


def without_padding(content: bytes) -> bytes:
    """Zeroes the end of each packet of a trace, which holds scraps of earlier events' paths."""
    cleared, begin = bytearray(content), 0
    while begin + PACKET.size <= len(content):
        magic, used_bits, all_bits = PACKET.unpack_from(content, begin)
        if magic != PACKET_MAGIC or not PACKET.size * 8 <= used_bits <= all_bits:
            break
        padding = slice(begin + (used_bits + 7) // 8, begin + all_bits // 8)
        cleared[padding] = bytes(len(content[padding]))
        begin = padding.stop
    return bytes(cleared)


class Anonymizer:
    def __init__(self) -> None:
        tops = sorted((re.escape(name) for name in os.listdir(b"/")), key=len, reverse=True)
        self.paths = re.compile(rb"/(?:%b)(?:/%b|(?![\w.-]))" % (b"|".join(tops), PATH_REST))
        self.host = os.fsencode(platform.node())
        self.personal = {self.host}
        try:
            self.personal.add(os.fsencode(getpass.getuser()))
        except (KeyError, OSError):
            pass  # A container's user may have no name.
        self.personal -= {b"", b"root"}
        self.names: dict[bytes, bytes] = {}
        self.known: dict[bytes, bytes] = {}

    def name(self, name: bytes) -> bytes:
        if name not in self.names:
            number = sum(len(other) == len(name) for other in self.names)
            self.names[name] = (b"%x" % number).rjust(len(name), b"x")[-len(name) :]
        return self.names[name]

    def path(self, path: bytes) -> bytes:
        parts = path.split(b"/")
        # The bytes of a number can spell a short path, and must stay as they are.
        if len(parts[1]) < 3 and not (parts[2:] and os.path.lexists(b"/".join(parts[:3]))):
            return path
        tail = PUBLIC_TAIL.search(path)
        private = path[: tail.start() if tail else None].count(b"/") + 1
        if parts[1] in SYSTEM_FOLDERS:
            private = 0
        return b"/".join(
            self.name(part)
            if part in self.personal or (index < private and not PLAIN_NAME.fullmatch(part))
            else part
            for index, part in enumerate(parts)
        )

    def known_path(self, found: re.Match[bytes]) -> bytes:
        if found[0] not in self.known:
            self.known[found[0]] = self.path(found[0])
        return self.known[found[0]]

    def without_paths(self, content: bytes) -> bytes:
        return self.paths.sub(self.known_path, content)

    def file(self, content: bytes, is_log: bool) -> bytes:
        """Outside logs the host goes only where it is named as one: it may be called `kernel`."""
        label = rb"\b()" if is_log else rb'((?:host_?name|node)"? ?[=:] ?"?)'
        for host in filter(None, (self.host, self.host.partition(b".")[0])):
            named = re.compile(label + re.escape(host) + rb"\b")
            content = named.sub(rb"\g<1>" + self.name(host), content)
        return self.without_paths(content)


class Archive:
    """Grows with each sample, so that a check which is cut short leaves what it has."""

    def __init__(self, path: Path, anonymizer: Anonymizer) -> None:
        self.path, self.anonymizer = path, anonymizer
        self.tar = tarfile.open(path, "w:gz", compresslevel=6)

    def add(self, folder: Path) -> list[str]:
        """Returns what was too large. Recordings come last, so that the small files have room."""
        too_large = []
        for entry in sorted(folder.iterdir(), key=lambda entry: (entry.is_dir(), entry.name)):
            files = [
                file
                for file in (sorted(entry.rglob("*")) if entry.is_dir() else [entry])
                if file.is_file() and not LEFT_OUT & set(file.relative_to(folder).parts)
            ]
            size = sum(file.stat().st_size for file in files)
            # Traces and JSON shrink to less than a third.
            if size > MOST_FILE_BYTES or self.path.stat().st_size + size / 3 > MOST_BYTES:
                too_large.append(entry.name)
                continue
            for file in files:
                self.add_file(file, Path("gpu-check", file.relative_to(folder.parent)))
        return too_large

    def add_file(self, file: Path, name: Path) -> None:
        is_log = file.suffix == ".log"
        content = self.anonymizer.file(without_padding(file.read_bytes()), is_log)
        content = content[-LOG_BYTES:] if is_log else content
        if content:
            member = tarfile.TarInfo(str(name))
            member.size, member.mtime = len(content), int(file.stat().st_mtime)
            self.tar.addfile(member, io.BytesIO(content))

    def close(self) -> None:
        self.tar.close()
