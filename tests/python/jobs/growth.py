"""Two ranks open a dataset that grows between them, each in every way."""

import json
import sys
from pathlib import Path

import torch.distributed as dist
from torch.utils.data import DataLoader

import croupier
from croupier.torch import Dataset, Sampler


def grow():
    client = croupier.Client()
    first = client.describe("d").samples
    client.append("d", range(first, first + 10))


def in_turn(read):
    """Rank 1 goes first, so rank 0 cannot be what it waits for."""
    for turn in (1, 0):
        if turn == rank:
            keys = read()
            grow()
        dist.barrier()
    return keys


def keys_of(batches):
    return [key for batch in batches for key in batch.keys.tolist()]


early = Dataset("d", 5)
dist.init_process_group("gloo")
rank = dist.get_rank()
results = {"early": in_turn(lambda: keys_of(DataLoader(early, None, num_workers=2)))}
if rank == 0:
    croupier.Loader("d", 5)
    results["alone"] = (
        keys_of(croupier.Loader("d", 7)),
        keys_of(croupier.Loader("d", 5, world_size=1)),
    )
dist.barrier()
results["loader"] = in_turn(lambda: keys_of(croupier.Loader("d", 5)))
results["again"] = in_turn(lambda: keys_of(croupier.Loader("d", 5)))
results["sampler"] = in_turn(lambda: list(Sampler("d")))
results["dataset"] = in_turn(lambda: keys_of(DataLoader(Dataset("d", 5), None, num_workers=2)))
Path(sys.argv[1], f"rank-{rank}").write_text(json.dumps(results))
dist.destroy_process_group()
