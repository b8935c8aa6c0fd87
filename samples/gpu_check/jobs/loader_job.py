"""Usage: loader_job.py NOTES WORKERS

An ordinary training loop, with no marks, whose DataLoader opens small files and decodes them.
"""

from __future__ import annotations

import sys
import tempfile
import time
from pathlib import Path

import stepping
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

STEPS = 40
BATCH_SIZE = 16
FILES = 64
FEATURES = 2048
DECODE_SECONDS = 0.005


class Files(Dataset):
    def __init__(self, folder: Path) -> None:
        self.paths = [folder / f"sample-{index}.bin" for index in range(FILES)]
        for path in self.paths:
            path.write_bytes(bytes(FEATURES))

    def __len__(self) -> int:
        return STEPS * BATCH_SIZE

    def __getitem__(self, index: int) -> torch.Tensor:
        size = len(self.paths[index % FILES].read_bytes())
        end = time.thread_time() + DECODE_SECONDS
        while time.thread_time() < end:
            sum(range(1000))
        return torch.ones(size)


def main(notes: str, workers: str) -> None:
    stepping.require_gpu()
    model = nn.Sequential(*(nn.Linear(FEATURES, FEATURES, device="cuda") for _ in range(3)))
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-6)
    ends_ns = []
    with tempfile.TemporaryDirectory(dir=".") as folder:
        files = Files(Path(folder))
        # Forked, as with every Python before 3.14: a child of a traced process that has used CUDA.
        for batch in DataLoader(
            files,
            BATCH_SIZE,
            num_workers=int(workers),
            pin_memory=True,
            multiprocessing_context="fork",
        ):
            loss = model(batch.cuda(non_blocking=True).repeat(128, 1)).square().mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            torch.cuda.synchronize()
            ends_ns.append(time.monotonic_ns())
    stepping.write_notes(notes, ends_ns)


if __name__ == "__main__":
    main(*sys.argv[1:])
