"""Usage: ddp_job.py NOTES BACKEND

DistributedDataParallel on two cards, where each layer's all-reduce runs beside the next one's
backward pass. The ranks meet in a file, and use no interface but loopback.
"""

from __future__ import annotations

import math
import os
import subprocess
import sys
import tempfile
import time

RANKS = 2
STEPS = 40
LOCAL = {"NCCL_SOCKET_IFNAME": "lo", "GLOO_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}


def train(notes: str, backend: str, store: str) -> None:
    # Here, so that the launcher does not spend seconds on them.
    import stepping
    import torch
    from torch import distributed, nn

    rank = int(os.environ["RANK"])
    stepping.require_gpu()
    torch.cuda.set_device(rank)
    distributed.init_process_group(backend, f"file://{store}", rank=rank, world_size=RANKS)
    # gloo adds up on the CPU.
    width, kind = (4096, stepping.half_type()) if backend == "nccl" else (128, torch.float32)
    layers = [nn.Linear(width, width, device="cuda", dtype=kind) for _ in range(8)]
    model = nn.parallel.DistributedDataParallel(nn.Sequential(*layers), device_ids=[rank])
    inputs = torch.randn(width, width, device="cuda", dtype=kind)

    def step() -> None:
        model.zero_grad(set_to_none=True)
        model(inputs).square().mean().backward()

    # By count alone, or one rank would wait for a step that the other never takes.
    ends_ns = stepping.run_timed(step, math.inf, STEPS)
    if rank == 0:
        stepping.write_notes(notes, ends_ns)
    distributed.destroy_process_group()


def launch() -> int:
    with tempfile.TemporaryDirectory(dir=".") as folder:
        command = [sys.executable, "-B", *sys.argv, os.path.abspath(f"{folder}/store")]
        shared = {**os.environ, **LOCAL, "WORLD_SIZE": str(RANKS)}
        ranks = [
            subprocess.Popen(command, env={**shared, "RANK": str(rank), "LOCAL_RANK": str(rank)})
            for rank in range(RANKS)
        ]
        while None in (statuses := [rank.poll() for rank in ranks]) and not any(statuses):
            time.sleep(0.1)
        for rank in ranks:
            rank.kill()
            rank.wait()
    return int(any(statuses))


if __name__ == "__main__":
    if len(sys.argv) == 4:
        train(*sys.argv[1:])
    else:
        sys.exit(launch())
