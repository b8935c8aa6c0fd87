"""The driver's entry points according to NVIDIA's cudaTypedefs.h, not to the shim's own table.

Run with the compiler's CUDA flags, it prints the list from which echo.c is built.
"""

import re
import sys
from collections import namedtuple
from pathlib import Path

Function = namedtuple("Function", "symbol name version per_thread parameters")

# Newer than the headers that the project builds with: name, version, parameters.
NEWER = [
    ("cuLaunchHostFunc", 13010, "CUstream hStream, CUhostFn fn, void *data, unsigned int mode"),
    ("cuStreamBeginCaptureToCig", 13010, "CUstream hStream, void *parameters"),
    ("cuStreamEndCaptureToCig", 13010, "CUstream hStream"),
    (
        "cuStreamBeginRecaptureToGraph",
        13030,
        "CUstream hStream, CUstreamCaptureMode mode, CUgraph graph, void *callback, void *data",
    ),
    ("cuMulticastBindAddr", 13010, "size_t a, CUdevice b, size_t c, size_t d, size_t e, size_t f"),
    (
        "cuMulticastBindMem",
        13010,
        "size_t a, CUdevice b, size_t c, size_t d, size_t e, size_t f, size_t g",
    ),
    (
        "cuMemcpyWithAttributesAsync",
        13020,
        "CUdeviceptr dst, CUdeviceptr src, size_t size, void *attr, CUstream hStream",
    ),
    (
        "cuMemcpy3DWithAttributesAsync",
        13020,
        "CUDA_MEMCPY3D_BATCH_OP_v1 *op, unsigned long long flags, CUstream hStream",
    ),
]

# What must be hooked, and the event that a successful call gives: None for none.
HOOKED = [
    (r"cuLaunch(Kernel|KernelEx|CooperativeKernel|HostFunc)|cuGraphLaunch", "launch"),
    (r"cuStream(AddCallback|WaitValue32|WaitValue64|BatchMemOp)", "launch"),
    (r"cuMemcpy(HtoD|DtoH|DtoD|2D|2DUnaligned|3D|Peer|3DPeer)?(Async)?", "copy"),
    (r"cuMemcpy(3D)?(Batch|WithAttributes)Async|cuMemPrefetch(Batch)?Async", "copy"),
    (r"cuMemsetD(2D)?(8|16|32)(Async)?", "memset"),
    (r"cu(Ctx|Stream|Event)Synchronize", "sync"),
    (r"cuEventRecord(WithFlags)?|cuStreamWaitEvent|cuCtx(Record|Wait)Event", "stream_order"),
    (r"cuMemHost(Alloc|Register|Unregister)|cuMem(Create|Release|Map|Unmap)", "driver_call"),
    (r"cuMemAlloc(Host|Pitch|Managed|Async|FromPoolAsync)?|cuMemFree(Host|Async)?", "driver_call"),
    (r"cuStream(Begin|End)(C|Rec)apture(ToGraph|ToCig)?|cuGraphInstantiate\w*", "driver_call"),
    (r"cuInit|cuStreamCreate(WithPriority)?|cu(Stream|Ctx|GreenCtx)Destroy", "driver_call"),
    (r"cuCtxDetach|cuDevicePrimaryCtx(Retain|Release|Reset)", "driver_call"),
    (r"cu(Module|Library)(Load\w*|Unload)", "driver_call"),
    (r"cu(Stream|Event)Query|cuGetProcAddress", None),
    (r"cu(Module|Kernel)GetFunction|cuLibraryGetKernel|cuEventCreate", None),
    (r"cu(Func|Kernel)[GS]etAttribute|cuFuncLoad|cuGraph(Upload|ExecUpdate|ExecDestroy)", None),
    (r"cuMem(SetAccess|PoolTrimTo|ImportFromShareableHandle)|cuIpc(Open|Close)MemHandle", None),
    (r"cuMulticast(Create|AddDevice|BindAddr|BindMem|Unbind)|cuCtxCreate", None),
]


def is_hooked(name):
    return any(re.fullmatch(pattern, name) for pattern, _ in HOOKED)


def event_of(name):
    return next(event for pattern, event in HOOKED if re.fullmatch(pattern, name))


def split_parameters(text):
    """[(type, name)]"""
    found = [re.fullmatch(r"\s*(.*?)\s*(\w+)\s*", part) for part in text.split(",")]
    # A large structure goes on the stack, and takes no register.
    return [m.groups() for m in found if m and m[1] and m[1] != "CUipcMemHandle_v1"]


def load(flags):
    folders = (Path(flag.removeprefix("-I").strip("'\"")) for flag in flags)
    header = next(f / "cudaTypedefs.h" for f in folders if (f / "cudaTypedefs.h").exists())
    pattern = r"\*\s*PFN_(cu\w+?)_v(\d{4,})(_pt[ds][sz])?\)\s*\((.*?)\);"
    found = {m[:3]: m[3] for m in re.findall(pattern, header.read_text())}
    for name, version, parameters in NEWER:
        for suffix in ("", "_ptsz") if "CUstream" in parameters else ("",):
            found.setdefault((name, str(version), suffix), parameters)
    functions = []
    for (name, version, suffix), parameters in found.items():
        # A name's second ABI is exported as _v2, and so on.
        abi = sum(n == name and not s and int(v) <= int(version) for n, v, s in found)
        symbol = name + (f"_v{abi}" if abi > 1 else "") + suffix
        functions.append(
            Function(symbol, name, int(version), bool(suffix), split_parameters(parameters))
        )
    return list({function.symbol: function for function in functions}.values())


def resolve(functions, name, version, flags):
    """What a driver answers to cuGetProcAddress, or None."""
    fitting = [f for f in functions if f.name == name and f.version <= version]
    fitting = [f for f in fitting if flags == 2 or not f.per_thread]
    return max(fitting, key=lambda f: (f.per_thread, f.version), default=None)


if __name__ == "__main__":
    for f in load(sys.argv[1:]):
        kind = "LOOKUP" if f.name == "cuGetProcAddress" else "ECHO"
        print(
            f'{kind}({f.symbol}, "{f.name}", {f.version}, {f.per_thread:d}, {is_hooked(f.name):d})'
        )
