"""The Python package beside the C++ client and DistributedSampler (see docs/performance.md)."""

import argparse
import functools
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Sized

import numpy as np
import torch.utils.data

import croupier
import croupier.torch

INDICES = 20_000_000
INDEX_BATCH = 4096
RECORDS = [("160-byte records", 160, 4096), ("110 KB records", 110_000, 64)]

Batches = Callable[[int], Iterable[Sized]]


def spread(values: Iterable[float], unit: float = 1) -> str:
    scaled = sorted(value / unit for value in values)
    return f"{statistics.median(scaled):.3g} ({scaled[0]:.3g} to {scaled[-1]:.3g})"


def ratios(numerators: list[float], denominators: list[float]) -> list[float]:
    return [one / other for one, other in zip(numerators, denominators, strict=True)]


def time_epoch(batches: Batches, epoch: int, samples: int) -> tuple[float, float]:
    """Seconds from building the loader to its first batch, and samples a second to its end."""
    start = time.perf_counter()
    iterator = iter(batches(epoch))
    seen = len(next(iterator))
    first = time.perf_counter() - start
    seen += sum(map(len, iterator))
    if seen != samples:
        raise SystemExit(f"the epoch had {seen} samples, and not {samples}")
    return first, samples / (time.perf_counter() - start)


def loader(address: str, source: str, batch_size: int, epoch: int) -> croupier.Loader:
    batches = croupier.Loader(source, batch_size, world_size=1, server=address)
    batches.set_epoch(epoch)
    return batches


def time_peer(peer: "subprocess.Popen[str]", request: str, samples: int) -> float:
    assert peer.stdin and peer.stdout
    start = time.perf_counter()
    print(request, file=peer.stdin, flush=True)
    if peer.stdout.readline().strip() != str(samples):
        raise SystemExit("the C++ client did not read the whole epoch")
    return samples / (time.perf_counter() - start)


def against_cpp(program: str, gigabytes: float, rounds: int) -> None:
    for name, size, batch_size in RECORDS:
        print(f"Loader against the C++ client: {name}, batch {batch_size:,}", flush=True)
        samples = int(gigabytes * 1e9) // size
        pipes = subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        with croupier.serve() as server, pipes as peer:
            records = np.broadcast_to(np.arange(size).astype(np.uint8), (samples, size))
            croupier.Client(server.address).append("d", records, labels=np.arange(samples) % 10)
            batches = functools.partial(loader, server.address, "d", batch_size)
            cpp, python = [], []
            for epoch in range(rounds + 1):
                # Each has an epoch of its own, so that neither finds the other's in the cache.
                request = f"{server.address} d {batch_size} {2 * epoch}"
                cpp.append(time_peer(peer, request, samples))
                python.append(time_epoch(batches, 2 * epoch + 1, samples)[1])
        del cpp[0], python[0]
        print(f"  C++, GB/s:    {spread(cpp, 1e9 / size)}")
        print(f"  Loader, GB/s: {spread(python, 1e9 / size)}")
        print(f"  % of C++:     {spread(ratios(python, cpp), 0.01)}; target 85")


def batched(kind: type[torch.utils.data.DistributedSampler[int]], epoch: int) -> Iterable[Sized]:
    sampler = kind(range(INDICES), num_replicas=1, rank=0)  # type: ignore[arg-type]
    sampler.set_epoch(epoch)
    return torch.utils.data.BatchSampler(sampler, INDEX_BATCH, drop_last=False)


def batch_sampler(epoch: int) -> Iterable[Sized]:
    sampler = croupier.torch.BatchSampler(range(INDICES), INDEX_BATCH, num_replicas=1, rank=0)
    sampler.set_epoch(epoch)
    return sampler


def against_torch(rounds: int) -> None:
    print(f"{INDICES:,} indices, batch {INDEX_BATCH:,}; Loader's targets are 5 x and 20 x")
    with croupier.serve() as server:
        croupier.Client(server.address).append("d", range(INDICES))
        entrants: dict[str, Batches] = {
            "DistributedSampler": functools.partial(batched, torch.utils.data.DistributedSampler),
            "croupier.Loader": functools.partial(loader, server.address, "d", INDEX_BATCH),
            "croupier.torch.Sampler": functools.partial(batched, croupier.torch.Sampler),
            "croupier.torch.BatchSampler": batch_sampler,
        }
        times = [
            {name: time_epoch(batches, epoch, INDICES) for name, batches in entrants.items()}
            for epoch in range(rounds)
        ]
    firsts = {name: [each[name][0] for each in times] for name in entrants}
    rates = {name: [each[name][1] for each in times] for name in entrants}
    for name in entrants:
        faster = ratios(rates[name], rates["DistributedSampler"])
        sooner = ratios(firsts["DistributedSampler"], firsts[name])
        print(f"  {name}")
        print(f"    M keys/s:        {spread(rates[name], 1e6)}; {spread(faster)} x")
        print(f"    first batch, ms: {spread(firsts[name], 1e-3)}; {spread(sooner)} x sooner")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", help="the path of bench/read_epochs")
    parser.add_argument("--gigabytes", type=float, default=2.2, help="the size of each dataset")
    parser.add_argument("--rounds", type=int, default=5, help="how often each figure is measured")
    parser.add_argument("--scale", help="for the C++ part alone")
    flags = parser.parse_args()
    against_cpp(flags.peer, flags.gigabytes, flags.rounds)
    against_torch(flags.rounds)


if __name__ == "__main__":
    main()
