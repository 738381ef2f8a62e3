"""Trains on Fashion-MNIST under torchrun. Kill it, and start it again on any number of ranks."""

import argparse
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch import nn

import croupier

GLOBAL_BATCH = 240


def accuracy(model: nn.Module, device: torch.device) -> float:
    counts = torch.zeros(2, device=device)
    # "exact" deals each sample once, so nothing is counted twice.
    for batch in croupier.Loader("fashion-test", 1000, shuffle=False, tail="exact"):
        batch = batch.torch(device)
        counts[0] += (model(batch["image"] / 255).argmax(1) == batch.labels).sum()
        counts[1] += len(batch)
    dist.all_reduce(counts)
    return float(counts[0] / counts[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--checkpoint", type=Path, default=Path("fashion.pt"))
    flags = parser.parse_args()

    gpu = torch.cuda.is_available()
    device = torch.device("cuda", dist.get_node_local_rank()) if gpu else torch.device("cpu")
    dist.init_process_group("nccl" if gpu else "gloo", device_id=device if gpu else None)
    ranks, first = dist.get_world_size(), dist.get_rank() == 0
    network = nn.Sequential(nn.Flatten(), nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 10))
    model = nn.parallel.DistributedDataParallel(network.to(device))
    optimizer = torch.optim.AdamW(model.parameters())
    loader = croupier.Loader("fashion", GLOBAL_BATCH // ranks)

    parts: dict[str, Any] = {"model": model, "optimizer": optimizer, "loader": loader}
    if flags.checkpoint.exists():
        for name, state in torch.load(flags.checkpoint, map_location=device).items():
            parts[name].load_state_dict(state)

    for epoch in range(loader.epoch, flags.epochs):
        for batch in loader:
            batch = batch.torch(device, pin_memory=gpu)
            logits = model(batch["image"] / 255)
            losses = nn.functional.cross_entropy(logits, batch.labels, reduction="none")
            # DDP averages over the ranks, so this is the mean over the step's real samples.
            loss = (losses * batch.mask).sum() * ranks / batch.global_real_samples
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            if first and (batch.step + 1) % 50 == 0:
                partial = flags.checkpoint.with_suffix(".partial")
                torch.save({name: part.state_dict() for name, part in parts.items()}, partial)
                partial.replace(flags.checkpoint)
        with torch.no_grad():
            score = accuracy(network, device)
        if first:
            print(f"epoch {epoch}: accuracy {score:.3f}", flush=True)
    # Without the barrier, one of gloo's threads may still hold a tensor, and abort the exit.
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
