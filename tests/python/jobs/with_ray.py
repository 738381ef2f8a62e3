"""Ray Train, with a loader that each worker opens and a dataset that comes in the config."""

import json
import os
import sys
from pathlib import Path

import ray.train.torch
from torch.utils.data import DataLoader

import croupier
from croupier.torch import BatchSampler, Dataset, Sampler


def train(config):
    prepare, data = ray.train.torch.prepare_data_loader, range(48)
    sampler = Sampler(data)
    setups = {
        "loader": croupier.Loader("d", 4, server=config["server"]),
        "dataset": DataLoader(config["dataset"], batch_size=None, num_workers=2),
        "prepared dataset": prepare(DataLoader(config["dataset"], batch_size=None)),
        "prepared sampler": prepare(DataLoader(data, 4, sampler=sampler)),
    }
    seen = {name: [] for name in setups}
    for epoch in range(2):
        config["dataset"].set_epoch(epoch)
        sampler.set_epoch(epoch)
        for name, batches in setups.items():
            seen[name].append([getattr(batch, "keys", batch).tolist() for batch in batches])
    rank = ray.train.get_context().get_world_rank()
    Path(config["folder"], f"rank-{rank}").write_text(json.dumps(seen))

    refused = {
        "loader": setups["loader"],
        "batch sampler": DataLoader(data, batch_sampler=BatchSampler(data, 4)),
    }
    errors = {}
    for name, batches in refused.items():
        try:
            prepare(batches)
        except (AttributeError, ValueError) as error:
            errors[name] = str(error)
    if rank == 0:
        Path(config["folder"], "errors").write_text(json.dumps(errors))


server = os.environ.pop("CROUPIER_SERVER")
config = {"server": server, "folder": sys.argv[1], "dataset": Dataset("d", 4, server=server)}
scaling = ray.train.ScalingConfig(num_workers=2)
ray.train.torch.TorchTrainer(train, train_loop_config=config, scaling_config=scaling).fit()
