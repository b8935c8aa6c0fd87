"""Usage: torch_job.py DECODE_MS. A bf16 transformer behind a DataLoader, with no marks."""

import sys
import time

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

STEPS = 16
BATCH_SIZE = 8
TOKENS = 128
WORDS = 1000


class Texts(Dataset):
    def __len__(self):
        return STEPS * BATCH_SIZE

    def __getitem__(self, index):
        end = time.thread_time() + float(sys.argv[1]) / 1000 / BATCH_SIZE
        while time.thread_time() < end:
            pass
        return (torch.arange(TOKENS + 1) + index) % WORDS


layer = nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
model = nn.Sequential(
    nn.Embedding(WORDS, 256), nn.TransformerEncoder(layer, 2), nn.Linear(256, WORDS)
)
optimizer = torch.optim.AdamW(model.cuda().parameters())
for batch in DataLoader(Texts(), BATCH_SIZE, num_workers=1, pin_memory=True):
    tokens = batch.cuda(non_blocking=True)
    with torch.autocast("cuda", dtype=torch.bfloat16):
        logits = model(tokens[:, :-1])
        loss = nn.functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
print(loss.item())
