"""Usage: runtime.py LIBCUDART. Prints all that NVIDIA's runtime tells a job that has no card."""

import ctypes
import sys

libc, runtime, number = ctypes.CDLL(None), ctypes.CDLL(sys.argv[1]), ctypes.c_int()
dlerror = libc.dlerror
dlerror.restype = ctypes.c_char_p
for name in "cudaDriverGetVersion", "cudaGetDeviceCount", "cudaGetDevice":
    number.value = 0
    print(name, getattr(runtime, name)(ctypes.byref(number)), number.value, dlerror())
