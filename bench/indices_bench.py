"""Shuffled indices: Croupier beside DistributedSampler and NumPy."""

import functools
from collections.abc import Iterable, Sized

import numpy as np
import torch.utils.data

import croupier
import croupier.torch
from measure import Batches, flags, loader, ratios, seconds, spread, time_epoch

INDICES = 20_000_000
BATCH = 4096
TORCH, NUMPY, LOADER = "DistributedSampler", "NumPy's permutation", "croupier.Loader"


def batched(kind: type[torch.utils.data.DistributedSampler[int]], epoch: int) -> Iterable[Sized]:
    sampler = kind(range(INDICES), num_replicas=1, rank=0)  # type: ignore[arg-type]
    sampler.set_epoch(epoch)
    return torch.utils.data.BatchSampler(sampler, BATCH, drop_last=False)


def batch_sampler(epoch: int) -> Iterable[Sized]:
    sampler = croupier.torch.BatchSampler(range(INDICES), BATCH, num_replicas=1, rank=0)
    sampler.set_epoch(epoch)
    return sampler


def permutation(epoch: int) -> Iterable[Sized]:
    order = np.random.default_rng(epoch).permutation(INDICES)
    return (order[start : start + BATCH] for start in range(0, INDICES, BATCH))


def resume(address: str, state: str) -> None:
    batches = croupier.Loader("d", BATCH, world_size=1, server=address)
    batches.load_state_dict(state)
    next(iter(batches))


def against_peers(address: str, rounds: int) -> None:
    print(f"{INDICES:,} indices, batch {BATCH:,}; the targets are 20 x torch and 4 x NumPy")
    croupier.Client(address).append("d", range(INDICES))
    entrants: dict[str, Batches] = {
        TORCH: functools.partial(batched, torch.utils.data.DistributedSampler),
        NUMPY: permutation,
        LOADER: functools.partial(loader, address, "d", BATCH),
        "croupier.torch.Sampler": functools.partial(batched, croupier.torch.Sampler),
        "croupier.torch.BatchSampler": batch_sampler,
    }
    firsts: dict[str, list[float]] = {name: [] for name in entrants}
    rates: dict[str, list[float]] = {name: [] for name in entrants}
    resumed = []
    for epoch in range(rounds):
        for name, batches in entrants.items():
            first, rate = time_epoch(batches, epoch, INDICES)
            firsts[name].append(first)
            rates[name].append(rate)
        late = loader(address, "d", BATCH, epoch)
        late.skip(len(late) * 99 // 100)
        resumed.append(seconds(functools.partial(resume, address, next(iter(late)).cursor)))
    for name in entrants:
        print(f"  {name}, M keys/s: {spread(rates[name], 1e6)}")
        for peer in (TORCH, NUMPY):
            print(f"    times {peer}: {spread(ratios(rates[name], rates[peer]))}")
        print(f"    first batch, ms: {spread(firsts[name], 1e-3)}")
        print(f"    times sooner than {TORCH}: {spread(ratios(firsts[TORCH], firsts[name]))}")
    print(f"  {LOADER} resumed at 99%, ms: {spread(resumed, 1e-3)}")
    print(f"    times sooner than {TORCH}: {spread(ratios(firsts[TORCH], resumed))}; target 50")


if __name__ == "__main__":
    given = flags(__doc__).parse_args()
    with croupier.serve() as server:
        against_peers(server.address, given.rounds)
