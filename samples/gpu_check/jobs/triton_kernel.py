"""Apart from the other samples, which must run where Triton is not installed."""

import triton
import triton.language as tl

BLOCK = 1024


@triton.jit
def halve(values, block: tl.constexpr):  # type: ignore[no-untyped-def]
    places = values + tl.program_id(0) * block + tl.arange(0, block)
    tl.store(places, tl.load(places) * 0.5 + 1.0)
