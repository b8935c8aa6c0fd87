"""Short PyTorch jobs, written as for a real GPU: torch_job.py SCENARIO..."""

import gc
import io
import sys
import tempfile

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


def mlp():
    return nn.Sequential(nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 10)).cuda()


def batch():
    return torch.randn(8, 64).cuda(), torch.randint(10, (8,)).cuda()


def train(model, batches):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    for inputs, labels in batches:
        outputs = model(inputs.cuda(non_blocking=True))
        loss = nn.functional.cross_entropy(outputs, labels.cuda(non_blocking=True))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print("loss", loss.item())


def resnet():
    import torchvision

    data = TensorDataset(torch.randn(12, 3, 64, 64), torch.randint(10, (12,)))
    model = torchvision.models.resnet18(num_classes=10).cuda()
    train(model, DataLoader(data, batch_size=4, num_workers=1, pin_memory=True))
    torch.backends.cudnn.benchmark = True
    with torch.no_grad():
        print(model.eval()(torch.randn(2, 3, 32, 32).cuda()).argmax(1))
    torch.save(model.state_dict(), io.BytesIO())
    torch.cuda.empty_cache()


def transformer():
    layer = nn.TransformerEncoderLayer(64, 4, 128, batch_first=True)
    model = nn.Sequential(nn.Embedding(100, 64), nn.TransformerEncoder(layer, 2)).cuda()
    for dtype, fused in (torch.float16, False), (torch.bfloat16, True):
        optimizer = torch.optim.AdamW(model.parameters(), fused=fused)
        scaler = torch.amp.GradScaler(enabled=dtype == torch.float16)
        for _ in range(2):
            with torch.autocast("cuda", dtype=dtype):
                loss = model(torch.randint(100, (4, 16)).cuda()).square().mean()
            scaler.scale(loss).backward()
            scaler.unscale_(optimizer)
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            scaler.step(optimizer)
            scaler.update()
            print("loss", loss.item(), loss)


def recurrent():
    for model in (
        nn.LSTM(8, 16, 2, bidirectional=True, dropout=0.1),
        nn.LSTM(8, 16, 2, proj_size=4),
        nn.GRU(8, 16, bias=False),
    ):
        model.cuda()(torch.randn(5, 3, 8).cuda())[0].sum().backward()


def streams():
    side = torch.cuda.Stream()
    begin, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    source = torch.arange(1000.0).pin_memory()
    with torch.cuda.stream(side):
        uploaded = source.cuda(non_blocking=True)
    torch.cuda.current_stream().wait_stream(side)
    begin.record()
    for _ in range(10):
        uploaded.sin()
    end.record()
    torch.cuda.synchronize()
    assert begin.elapsed_time(end) >= 1.0, "ten kernels of 100 us"
    assert torch.equal(uploaded.cpu(), source)


def graph():
    model, (inputs, labels) = mlp(), batch()
    side = torch.cuda.Stream()
    with torch.cuda.stream(side):
        train(model, [(inputs, labels)])
    torch.cuda.current_stream().wait_stream(side)
    model.zero_grad()
    step = torch.cuda.CUDAGraph()
    with torch.cuda.graph(step):
        nn.functional.cross_entropy(model(inputs), labels).backward()
    for _ in range(3):
        step.replay()
    torch.cuda.synchronize()


def rank_main(rank, store):
    torch.distributed.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    torch.cuda.set_device(rank)
    train(nn.parallel.DistributedDataParallel(mlp()), [batch() for _ in range(3)])
    # The model holds gloo's threads, and one that frees a tensor while Python exits aborts.
    gc.collect()
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()


def ddp():
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(rank_main, (f"{folder}/store",), nprocs=2)


def compiled():
    train(torch.compile(mlp()), [batch() for _ in range(3)])


if __name__ == "__main__":
    for scenario in sys.argv[1:]:
        globals()[scenario]()
