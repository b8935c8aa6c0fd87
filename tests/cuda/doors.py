"""Calls the echo driver through the shim. Usage: doors.py DRIVER COMMAND [ARGUMENT...]"""

import csv
import ctypes
import errno
import json
import os
import re
import struct
import sys
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p

import typedefs

FUNCTIONS = typedefs.load(os.environ["CUDA_CFLAGS"].split())
driver = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
program = ctypes.CDLL(None)
NARROW = r"(unsigned )?(int|char|short)|cuuint32_t|CUdevice(_v1)?|CU\w+(CaptureMode|_attribute)"
BYTES, ROWS, LAYERS = 48, 5, 3


def address_of(function):
    return ctypes.cast(function, c_void_p).value


def is_wrapper(address):
    info = (c_char_p * 4)()
    program.dladdr(c_void_p(address), info)
    return b"libwhyidle" in info[0]


def call(address, *words):
    return ctypes.CFUNCTYPE(c_int, *[c_size_t] * len(words), use_errno=True)(address)(*words)


def request(name, version, flags, getter=None):
    answer, text = c_void_p(), ctypes.create_string_buffer(name.encode())
    getter = getter or address_of(driver.cuGetProcAddress_v2)
    assert call(getter, ctypes.addressof(text), ctypes.addressof(answer), version, flags, 0) == 0
    return answer.value


def through(door, function):
    if door in ("export", "dlsym"):
        return address_of((program if door == "export" else driver)[function.symbol])
    # Like the runtime, ask cuGetProcAddress for itself first.
    getter = request("cuGetProcAddress", int(door), 0)
    return request(function.name, function.version, 2 * function.per_thread, getter)


class Arguments:
    """Distinct values for a function's parameters, and the bytes that they describe."""

    def __init__(self, function, stream):
        self.buffers, self.stream, self.bytes = [], stream, 1
        self.words = [self.make(i, *p) for i, p in enumerate(function.parameters)]
        if bits := re.match(r"cuMemsetD(?:2D)?(\d+)", function.name):
            self.bytes *= int(bits[1]) // 8

    def buffer(self, *fields):
        self.buffers.append(ctypes.create_string_buffer(512))
        for offset, form, value in fields:
            struct.pack_into(form, self.buffers[-1], offset, value)
        return ctypes.addressof(self.buffers[-1])

    def size(self, value):
        self.bytes *= value
        return value

    def extent(self, offset, form, dimensions):
        step, sizes = struct.calcsize(form), (BYTES, ROWS, LAYERS)[:dimensions]
        return self.buffer(*[(offset + i * step, form, self.size(n)) for i, n in enumerate(sizes)])

    def make(self, index, kind, name):
        extents = {
            "CUDA_MEMCPY2D_v1": (84, "I", 2),
            "CUDA_MEMCPY2D_v2": (112, "Q", 2),
            "CUDA_MEMCPY3D_v1": (128, "I", 3),
            "CUDA_MEMCPY3D_v2": (176, "Q", 3),
            "CUDA_MEMCPY3D_PEER_v1": (176, "Q", 3),
            "CUDA_MEMCPY3D_BATCH_OP_v1": (80, "Q", 3),
        }
        base = kind.replace("const", "").strip(" *")
        if base in extents:
            return self.extent(*extents[base])
        if base == "CUlaunchConfig":
            return self.buffer((32, "Q", self.stream))
        if base.startswith("CUstreamBatchMemOpParams"):
            return self.buffer((0, "I", 1))
        if name == "sizes":
            return self.extent(0, "Q", 1)
        if "*" in kind:
            return self.buffer()
        if kind == "CUstream":
            return self.stream
        if name in ("ByteCount", "N", "Width", "size"):
            return self.size(BYTES)
        if name == "Height":
            return self.size(ROWS)
        if name in ("count", "numParams"):
            return 1
        return 1000 + index + (0 if re.fullmatch(NARROW, kind) else 7 << 40)


def forward(address, function, stream, result=0):
    """Calls it, and checks that the driver's own function got the very same arguments."""
    arguments = Arguments(function, stream)
    c_int.in_dll(driver, "echo_result").value = result
    calls = c_int.in_dll(driver, "echo_calls")
    calls.value = 0
    ctypes.set_errno(0)
    assert call(address, *arguments.words) == result, function
    assert ctypes.get_errno() == errno.EXDEV, function
    assert calls.value == 1, function
    assert c_char_p.in_dll(driver, "echo_symbol").value.decode() == function.symbol, function
    received = (c_size_t * 11).in_dll(driver, "echo_arguments")
    for (kind, _), sent, got in zip(function.parameters, arguments.words, received):
        assert sent == (got & 0xFFFFFFFF if re.fullmatch(NARROW, kind) else got), function
    return arguments


def expectation(function, arguments):
    event = typedefs.event_of(function.name)
    expected = {"symbol": function.symbol, "event": event}
    if event in ("copy", "memset"):
        expected["bytes"] = arguments.bytes
    if event == "copy":
        expected["blocking"] = int("Async" not in function.name)
    has_stream = any(re.match(r"CUstream$|.*CUlaunchConfig", k) for k, _ in function.parameters)
    if event != "driver_call" and (has_stream or event in ("copy", "memset")):
        default = 2 if function.per_thread else 1
        expected["stream_handle"] = (has_stream and arguments.stream) or default
    return expected


def exercise(address, function, serial):
    """Prints what the trace must hold: nothing for a failure, an event for each success."""
    assert is_wrapper(address), function
    if function.name == "cuGetProcAddress":
        assert is_wrapper(request("cuInit", 2000, 0, address))
        return
    forward(address, function, 0x5000, result=1)
    # A stream that begins a capture stays in it, so it is not used again.
    on_default = not re.search("[Cc]apture|Destroy", function.name)
    for stream in [0x10000 + 16 * serial] + [0] * on_default:
        expected = expectation(function, forward(address, function, stream))
        if expected["event"]:
            print(json.dumps(expected))


def every_hook(door):
    for serial, function in enumerate(FUNCTIONS):
        address = through(door, function)
        if typedefs.is_hooked(function.name):
            exercise(address, function, serial)
        else:
            assert not is_wrapper(address), function


def every_request(*tables):
    serial = 0
    for table in tables:
        with open(table) as file:
            for row in csv.DictReader(file, delimiter="\t"):
                asked = row["name"], int(row["version"]), int(row["flags"])
                function, address = typedefs.resolve(FUNCTIONS, *asked), request(*asked)
                serial += 1
                if not function:
                    assert address is None, row
                elif typedefs.is_hooked(function.name):
                    exercise(address, function, serial)
                else:
                    assert address == address_of(driver[function.symbol]), row


def future_version():
    assert is_wrapper(request("cuLaunchKernel", 14000, 0))
    assert request("cuMemsetD8", 14000, 0) == address_of(driver.cuMemsetD8_v9)


def early_per_thread_request():
    """Before version 7000 there are no per-thread forms, whatever the flag says."""
    function = typedefs.resolve(FUNCTIONS, "cuLaunchKernel", 4000, 0)
    exercise(request("cuLaunchKernel", 4000, 2), function, 0)


def reuse_handle():
    """The echo driver leaves results alone, so every function gets the handle that we put there."""
    handle = c_void_p(0x7000)
    for name in (b"first", b"second"):
        driver.cuModuleGetFunction(byref(handle), None, name)
        driver.cuLaunchKernel(handle, 1, 1, 1, 1, 1, 1, 0, None, None, None)
        driver.cuModuleUnload(None)
    for _ in range(2):
        driver.cuStreamCreate(byref(handle), 0)
        driver.cuStreamSynchronize(handle)
        driver.cuStreamDestroy_v2(handle)


if __name__ == "__main__":
    globals()[sys.argv[2]](*sys.argv[3:])
