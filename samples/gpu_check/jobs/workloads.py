"""Usage: workloads.py NOTES SAMPLE [PROFILE]

Small PyTorch jobs, one for each way in which work reaches the driver. With PROFILE, more steps
follow under torch.profiler, which exports to that file.
"""

from __future__ import annotations

import sys
import time
from typing import Any

import stepping
import torch
from stepping import Step
from torch import nn

MIB = 1 << 20
PAUSE_SECONDS = 0.003

noted: dict[str, Any] = {}


def training_step(model: nn.Module, inputs: torch.Tensor) -> Step:
    """Updates by hand: importing torch.optim's compiler support would take seconds."""
    parameters = list(model.parameters())

    def step() -> None:
        gradients = torch.autograd.grad(model(inputs).square().mean(), parameters)
        with torch.no_grad():
            for parameter, gradient in zip(parameters, gradients):
                parameter.sub_(gradient, alpha=1e-4)

    return step


def smoke() -> Step:
    """Each step maps and unmaps memory, with calls that PyTorch gets from the runtime."""
    half = stepping.half_type()
    matrix = torch.randn(1024, 1024, device="cuda", dtype=half)
    images = torch.randn(8, 16, 32, 32, device="cuda", dtype=half)
    weights = torch.randn(16, 16, 3, 3, device="cuda", dtype=half)
    noted["expandable"] = any(one.get("is_expandable") for one in torch.cuda.memory_snapshot())

    def step() -> None:
        block = torch.ones(64 * MIB, device="cuda", dtype=torch.uint8)
        outputs = matrix @ matrix, nn.functional.conv2d(images, weights), block[:16]
        noted["values"] = [output.float().abs().mean().item() for output in outputs]
        del block, outputs
        torch.cuda.empty_cache()

    return step


def transformer() -> Step:
    """Small enough that the GPU outruns the launches."""
    layers = [
        nn.TransformerEncoderLayer(256, 4, 1024, 0.0, "gelu", batch_first=True, norm_first=True)
        for _ in range(4)
    ]
    half = stepping.half_type()
    noted["type"] = str(half)
    inputs = torch.randn(8, 128, 256, device="cuda", dtype=half)
    return training_step(nn.Sequential(*layers).to("cuda", half), inputs)


def pageable() -> Step:
    ordinary = torch.ones(96 * MIB, dtype=torch.uint8)
    pinned = torch.ones(4 * MIB, dtype=torch.uint8).pin_memory()
    noted.update(pageable_bytes=ordinary.numel(), pinned_bytes=pinned.numel(), uploads_ns=[])

    def step() -> None:
        begin_ns = time.monotonic_ns()
        uploaded = ordinary.cuda()
        noted["uploads_ns"].append(time.monotonic_ns() - begin_ns)
        pinned.cuda(non_blocking=True).add_(uploaded[: pinned.numel()])

    return step


def wide_layers() -> tuple[nn.Module, torch.Tensor]:
    layers = [layer for _ in range(4) for layer in (nn.Linear(1024, 1024), nn.ReLU())]
    return nn.Sequential(*layers).cuda(), torch.randn(4096, 1024, device="cuda")


def cublas() -> Step:
    return training_step(*wide_layers())


def cudnn() -> Step:
    if not torch.backends.cudnn.is_available():
        raise RuntimeError("this PyTorch has no cuDNN")
    layers = [
        layer
        for _ in range(3)
        for layer in (nn.Conv2d(64, 64, 3, padding=1), nn.BatchNorm2d(64), nn.ReLU())
    ]
    return training_step(nn.Sequential(*layers).cuda(), torch.randn(32, 64, 56, 56, device="cuda"))


def triton() -> Step:
    from triton_kernel import BLOCK, halve

    values = torch.randn(BLOCK * 16384, device="cuda")
    return lambda: [halve[(values.numel() // BLOCK,)](values, block=BLOCK) for _ in range(30)]


def graphs() -> Step:
    step = cublas()
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    # A graph does not own the tensors that it uses; `step` does.
    return lambda: (graph.replay(), step)


def compiled() -> Step:
    """Inductor captures its graphs in the first steps, while the recording is making markers."""
    model, inputs = wide_layers()
    fast = torch.compile(model, mode="reduce-overhead")

    def step() -> None:
        torch.compiler.cudagraph_mark_step_begin()
        model.zero_grad(set_to_none=True)
        fast(inputs).square().mean().backward()

    return step


def main(notes: str, sample: str, profile: str | None = None) -> None:
    stepping.require_gpu()
    torch.manual_seed(0)
    jobs = smoke, transformer, pageable, cublas, cudnn, triton, graphs
    step = {"compile": compiled, **{job.__name__: job for job in jobs}}[sample]()
    # Timed first: the profiler slows launches even after it has stopped.
    stepping.write_notes(notes, stepping.run_timed(step), **noted)
    if profile:
        stepping.run_profiled(step, profile, 0 if sample == "transformer" else PAUSE_SECONDS)


if __name__ == "__main__":
    main(*sys.argv[1:])
