"""DDP with a checkpoint after each step. It logs what it trains on, and may kill itself."""

import json
import os
import sys
from pathlib import Path

import torch
import torch.distributed as dist

import croupier

folder, fatal_step = Path(sys.argv[1]), int(sys.argv[2])
dist.init_process_group("gloo")
rank, ranks = dist.get_rank(), dist.get_world_size()
torch.manual_seed(0)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 1, dtype=torch.float64))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
loader = croupier.Loader("d", 12 // ranks, seed=3)
if (folder / "checkpoint").exists():
    weights, state = torch.load(folder / "checkpoint")
    model.load_state_dict(weights)
    loader.load_state_dict(state)

with open(folder / f"log-{ranks}-{rank}", "w", buffering=1) as log:
    for epoch in range(loader.epoch, 2):
        loader.set_epoch(epoch)
        for batch in loader:
            batch = batch.torch()
            if batch.global_step == fatal_step:
                dist.barrier()
                os.kill(os.getpid(), 9)
            noise = (batch.seeds % 100).double() / 100
            losses = (model(batch["x"].double() / 300)[:, 0] + noise - batch.labels) ** 2
            optimizer.zero_grad()
            ((losses * batch.mask).sum() * ranks / batch.global_real_samples).backward()
            optimizer.step()
            print(json.dumps([batch.global_step, rank, batch.keys[batch.mask].tolist()]), file=log)
            if rank == 0:
                torch.save((model.state_dict(), loader.state_dict()), folder / "checkpoint")
dist.barrier()
dist.destroy_process_group()
