"""Accumulates a step's mean label as a gradient under DDP, and then reweights by rank."""

import json
import os

import torch
import torch.distributed as dist

import croupier

dist.init_process_group("gloo")
network = torch.nn.Linear(1, 1, bias=False, dtype=torch.float64)
model = torch.nn.parallel.DistributedDataParallel(network)
loader = croupier.Loader("m", 2, global_batch=6)
means = []
for batch in loader:
    labels = batch.for_transformers()["labels"]
    total = model(labels[labels >= 0].double()[:, None]).sum()
    (total * loader.world_size / batch.count_loss_tokens()).backward()
    if batch.ends_step:
        means.append(network.weight.grad.item())
        model.zero_grad()
refused = False
try:
    loader.reweight({"p": 1 + loader.rank})
except croupier.FailedPreconditionError:
    refused = True
os.write(1, json.dumps({"means": means, "refused": refused}).encode() + b"\n")
dist.barrier()
dist.destroy_process_group()
