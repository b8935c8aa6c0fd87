"""Usage: answers.py list LIBRARY... | wrapped UNTRACED TRACED SHIM | exports SHIM DRIVER [OLD]
       | simulated REAL SIMULATED SHIM

`list` prints what the libcuda.so.1 on the library path answers to cuGetProcAddress, for every name
that a LIBRARY exports, at every version and with every flag. It never calls cuInit. The others
compare such lists, print each difference, and end with how much they compared.
"""

import ctypes
import functools
import json
import re
import subprocess
import sys
from collections import defaultdict

SUFFIXES = re.compile(r"(_v\d)?(_pt[ds][sz])?$")


class Place(ctypes.Structure):
    _fields_ = [("file", ctypes.c_char_p), ("base", ctypes.c_size_t), ("rest", ctypes.c_size_t * 2)]


@functools.cache
def symbols_of(library, *options):
    """The names at each address, since one function may have several."""
    listed = subprocess.run(["nm", "--defined-only", *options, library], capture_output=True)
    names = defaultdict(set)
    for address, _, name in map(str.split, listed.stdout.decode().splitlines()):
        names[int(address, 16)].add(name.partition("@")[0])
    return names


# These came with CUDA 13.3, after the newest driver that is compared.
LATER = {"cuStreamBeginRecaptureToGraph", "cuStreamBeginRecaptureToGraph_ptsz"}


def exports_of(library):
    names = set().union(*symbols_of(library, "--dynamic").values())
    return {name for name in names if re.match("cu[A-Z]", name)}


def base_name(symbol):
    return SUFFIXES.sub("", symbol, count=1)


@functools.cache
def identify(address):
    if not address:
        return None
    place = Place()
    assert ctypes.CDLL(None).dladdr(ctypes.c_void_p(address), ctypes.byref(place))
    file, offset = place.file.decode(), address - place.base
    if "libwhyidle" in file:
        found = (re.fullmatch(r"wrapper\d_(\w+)", name) for name in symbols_of(file)[offset])
        return {"wraps": sorted(match[1] for match in found if match)}
    return {"is": sorted(symbols_of(file, "--dynamic")[offset]) or [hex(offset)]}


def list_answers(*libraries):
    driver, newest = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
    assert driver.cuDriverGetVersion(ctypes.byref(newest)) == 0
    versions = [v for v in range(1000, newest.value + 20, 10) if v % 1000 < 100]
    answers = {}
    for name in sorted({base_name(symbol) for one in libraries for symbol in exports_of(one)}):
        for flags in range(3):
            for version in versions:
                found, status = ctypes.c_void_p(), ctypes.c_int(-1)
                request = name.encode(), ctypes.byref(found), version, ctypes.c_uint64(flags)
                result = driver.cuGetProcAddress_v2(*request, ctypes.byref(status))
                answers[f"{name} {version} {flags}"] = result, status.value, identify(found.value)
    json.dump(answers, sys.stdout)


def load(file):
    with open(file) as text:
        return json.load(text)


def finish(differences, compared):
    """A difference usually holds for a run of versions, so only its first is shown."""
    firsts = {}
    for request, difference in differences:
        firsts.setdefault((request.split()[0], difference), request)
    for (_, difference), request in firsts.items():
        print(f"{request}: {difference}", file=sys.stderr)
    print(compared)
    sys.exit(bool(differences))


def wrapped(untraced, traced, shim):
    """Each hooked function gives way to the wrapper of its own name, and nothing else changes."""
    plain, seen, hooked = load(untraced), load(traced), exports_of(shim)
    assert plain.keys() == seen.keys()
    differences, wrappers = [], set()
    for request, (*codes, function) in plain.items():
        *seen_codes, answer = seen[request]
        names = set(function["is"]) & hooked if function else set()
        wraps = set(answer.get("wraps", [])) if answer else set()
        wrappers |= wraps
        if codes != seen_codes or not (names & wraps if names else answer == function):
            differences.append((request, f"{codes} {function} became {seen_codes} {answer}"))
    finish(differences, len(wrappers))


def exports(shim, driver, old=None):
    """No form of a hooked call goes unhooked, and the newest driver has all that is hooked."""
    hooked, real = exports_of(shim), exports_of(driver)
    calls = set(map(base_name, hooked))
    differences = [(name, "is not hooked") for name in real - hooked if base_name(name) in calls]
    if not old:
        differences += [(name, "is not in the driver") for name in hooked - real - LATER]
    finish(differences, len(hooked & real))


def simulated(real, stand_in, shim):
    """The stand-in may lack a function that is not hooked. Whatever it gives, the driver gives."""
    theirs, ours, hooked = load(real), load(stand_in), exports_of(shim)
    assert theirs.keys() == ours.keys()
    differences, given = [], set()
    for request, (*codes, function) in theirs.items():
        *our_codes, answer = ours[request]
        names, our_names = (set(one["is"]) if one else set() for one in (function, answer))
        given |= our_names
        if not our_names and not names & hooked and base_name(request.split()[0]) not in hooked:
            continue
        if codes != our_codes or not (names & our_names or names == our_names):
            differences.append(
                (request, f"{codes} {function} is simulated as {our_codes} {answer}")
            )
    finish(differences, len(given))


if __name__ == "__main__":
    modes = {"list": list_answers, "wrapped": wrapped, "exports": exports, "simulated": simulated}
    modes[sys.argv[1]](*sys.argv[2:])
