"""filter.py CALL kill|deny [PROGRAM...]: forbids a system call to all threads, and goes on."""

import ctypes
import os
import platform
import struct
import sys
import time

NUMBERS = {  # on x86-64 and on aarch64
    "getrusage": (98, 165),
    "membarrier": (324, 283),
    "process_vm_readv": (310, 270),
    "ptrace": (101, 117),
    "seccomp": (317, 277),
}
VERDICTS = {"kill": 0x80000000, "deny": 0x50001}
LOAD, JUMP_IF_EQUAL, RETURN, ALLOW = 0x20, 0x15, 0x06, 0x7FFF0000
NO_NEW_PRIVILEGES, SET_FILTER, ALL_THREADS = 38, 1, 1


def number(call):
    return NUMBERS[call][platform.machine() == "aarch64"]


def forbid(call, verdict):
    steps = [
        (LOAD, 0, 0, 0),
        (JUMP_IF_EQUAL, 0, 1, number(call)),
        (RETURN, 0, 0, VERDICTS[verdict]),
        (RETURN, 0, 0, ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    libc = ctypes.CDLL(None)
    assert libc.prctl(NO_NEW_PRIVILEGES, 1, 0, 0, 0) == 0
    assert libc.syscall(number("seccomp"), SET_FILTER, ALL_THREADS, program) == 0


def in_parent():
    time.sleep(0.01)


def in_child():
    time.sleep(0.01)


time.sleep(0.01)
forbid(*sys.argv[1:3])
if sys.argv[3:]:
    os.execvp(sys.argv[3], sys.argv[3:])
in_parent()
if os.fork() == 0:
    in_child()
    sys.exit(0)
assert os.wait()[1] == 0
assert os.system("cat /dev/null") == 0
time.sleep(0.3)
print("ran")
