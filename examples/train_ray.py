"""Trains on Fashion-MNIST with Ray Train, decoding and augmenting JPEGs on the loader's threads."""

import argparse
import os
from typing import Any

import numpy as np
import ray
import ray.train.torch
import torch
import torch.distributed as dist
from torch import nn
from torchvision.io import decode_jpeg

import croupier


def decode(batch: croupier.Batch) -> croupier.Batch:
    files = batch.torch()["jpeg"]
    batch["image"] = (
        torch.stack(decode_jpeg(list(files.values.split(files.lengths.tolist())))) / 255
    )
    return batch


def augment(batch: croupier.Batch) -> croupier.Batch:
    """A sample's seed alone decides, so the result is the same on any number of workers."""
    images = decode(batch)["image"]
    for index, seed in enumerate(batch.seeds):
        flip, shift = np.random.default_rng(seed).integers([0, -1], [2, 2])
        images[index] = (images[index].flip(-1) if flip else images[index]).roll(int(shift), -1)
    return batch


def train(config: dict[str, Any]) -> None:
    """Each worker builds its own model and opens its own loaders."""
    device, ranks = ray.train.torch.get_device(), dist.get_world_size()
    network = nn.Sequential(nn.Flatten(), nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 10))
    model = ray.train.torch.prepare_model(network)
    optimizer = torch.optim.AdamW(model.parameters())
    server = config["server"]
    loader = croupier.Loader("fashion-jpeg", 240 // ranks, server=server, transform=augment)
    test = croupier.Loader("fashion-test-jpeg", 1000, tail="exact", server=server, transform=decode)

    for epoch in range(config["epochs"]):
        for batch in loader:
            batch = batch.torch(device)
            losses = nn.functional.cross_entropy(
                model(batch["image"]), batch.labels, reduction="none"
            )
            optimizer.zero_grad()
            ((losses * batch.mask).sum() * ranks / batch.global_real_samples).backward()
            optimizer.step()
        right = torch.zeros((), device=device)
        with torch.no_grad():
            for batch in test:
                batch = batch.torch(device)
                right += (network(batch["image"]).argmax(1) == batch.labels).sum()
        dist.all_reduce(right)
        if dist.get_rank() == 0:
            print(f"epoch {epoch}: accuracy {right / test.samples:.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--workers", type=int, default=2)
    flags = parser.parse_args()
    # Ray copies this to every worker, so it holds an address and not the data.
    config = {"server": os.environ.get("CROUPIER_SERVER"), "epochs": flags.epochs}
    scaling = ray.train.ScalingConfig(num_workers=flags.workers, use_gpu=torch.cuda.is_available())
    ray.train.torch.TorchTrainer(train, train_loop_config=config, scaling_config=scaling).fit()


if __name__ == "__main__":
    main()
