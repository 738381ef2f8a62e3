"""Ray Train, with a loader that each worker opens and a dataset that comes in the config."""

import json
import os
import sys
from pathlib import Path

import ray.train.torch
from torch.utils.data import DataLoader

import croupier
from croupier.torch import Dataset


def train(config):
    setups = {
        "loader": croupier.Loader("d", 4, server=config["server"]),
        "dataset": DataLoader(config["dataset"], batch_size=None, num_workers=2),
    }
    seen = {name: [] for name in setups}
    for epoch in range(2):
        config["dataset"].set_epoch(epoch)
        for name, batches in setups.items():
            seen[name].append([batch.keys.tolist() for batch in batches])
    rank = ray.train.get_context().get_world_rank()
    Path(config["folder"], f"rank-{rank}").write_text(json.dumps(seen))


server = os.environ.pop("CROUPIER_SERVER")
config = {"server": server, "folder": sys.argv[1], "dataset": Dataset("d", 4, server=server)}
scaling = ray.train.ScalingConfig(num_workers=2)
ray.train.torch.TorchTrainer(train, train_loop_config=config, scaling_config=scaling).fit()
