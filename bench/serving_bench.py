"""One server under many ranks, huge sources, a cold disk, and a trainer that keeps a pace."""

import contextlib
import functools
import itertools
import json
import multiprocessing
import os
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import croupier
from measure import (
    add_records,
    flags,
    in_turn,
    loader,
    peak_bytes,
    ratios,
    spread,
    time_epoch,
    touch,
)

RECORD, BATCH, RANKS, PROCESSES = 160, 4096, 64, 8
# How many batches of keys are read, whatever the source's size.
BATCHES = 25_000
STEP_SECONDS = 0.002
WINDOW = 256


def partition_loads(address: str) -> int:
    status = subprocess.check_output(["croupier", "status", "--json", "--server", address])
    return int(json.loads(status)["partition_loads"])


def by_ranks(data: Path, samples: int, rounds: int) -> None:
    print(f"{RANKS} ranks in lockstep against one; the targets are 80%, and one read", flush=True)
    reads: list[float] = []

    def epoch(ranks: int, number: int) -> float:
        with croupier.serve(data) as server:
            loaders = [
                croupier.Loader(
                    "d",
                    BATCH,
                    seed=number,
                    tail="exact",
                    rank=rank,
                    world_size=ranks,
                    server=server.address,
                )
                for rank in range(ranks)
            ]
            start = time.perf_counter()
            seen = sum(len(one) for step in zip(*loaders, strict=True) for one in step)
            rate = seen / (time.perf_counter() - start)
            if seen != samples:
                raise SystemExit(f"the ranks got {seen} samples, and not {samples}")
            if ranks > 1:
                loads = partition_loads(server.address)
                reads.append(loads / croupier.Client(server.address).describe("d").partitions)
        return rate

    one, many = in_turn({str(n): functools.partial(epoch, n) for n in (1, RANKS)}, rounds).values()
    print(f"  1 rank, M samples/s: {spread(one, 1e6)}")
    print(f"  {RANKS} ranks, M samples/s: {spread(many, 1e6)}")
    print(f"    % of one rank: {spread(ratios(many, one), 0.01)}")
    print(f"    reads of each partition: {spread(reads, digits=4)}")


def read_share(address: str, rank: int, ranks: int, seed: int, start: float) -> tuple[int, float]:
    """Reads one rank's epoch from the time `start` on. Returns its samples, and when it ended."""
    batches = croupier.Loader(
        "d", BATCH, seed=seed, tail="exact", rank=rank, world_size=ranks, server=address
    )
    len(batches)
    time.sleep(max(0, start - time.monotonic()))
    seen = 0
    for batch in batches:
        touch(batch["data"])
        seen += len(batch)
    return seen, time.monotonic()


def by_processes(data: Path, samples: int, rounds: int) -> None:
    print(f"{PROCESSES} ranks in their own processes against one; the target is 90%", flush=True)
    reads: list[float] = []

    def epoch(ranks: int, seed: int) -> float:
        with croupier.serve(data) as server:
            start = time.monotonic() + 0.5
            shares = [
                pool.submit(read_share, server.address, rank, ranks, seed, start)
                for rank, pool in enumerate(pools[:ranks])
            ]
            counts, ends = zip(*(share.result() for share in shares), strict=True)
            if sum(counts) != samples:
                raise SystemExit(f"the ranks got {sum(counts)} samples, and not {samples}")
            if ranks > 1:
                loads = partition_loads(server.address)
                reads.append(loads / croupier.Client(server.address).describe("d").partitions)
        return float(samples / (max(ends) - start))

    spawn = multiprocessing.get_context("spawn")
    with contextlib.ExitStack() as stack:
        pools = [stack.enter_context(ProcessPoolExecutor(1, spawn)) for _ in range(PROCESSES)]
        for pool in pools:
            pool.submit(peak_bytes, "self").result()
        entrants = {str(n): functools.partial(epoch, n) for n in (1, PROCESSES)}
        one, many = in_turn(entrants, rounds).values()
    print(f"  1 rank, M samples/s: {spread(one, 1e6)}")
    print(f"  {PROCESSES} ranks, M samples/s: {spread(many, 1e6)}")
    print(f"    % of one rank: {spread(ratios(many, one), 0.01)}")
    print(f"    reads of each partition: {spread(reads, digits=4)}")


def read_keys(address: str, source: str, seed: int) -> tuple[float, int]:
    """Keys a second over as many epochs as it takes, and this process's peak memory."""
    start = time.perf_counter()
    keys = croupier.Loader(source, BATCH, seed=seed, world_size=1, server=address)
    batches = itertools.chain.from_iterable(itertools.repeat(keys))
    seen = sum(map(len, itertools.islice(batches, BATCHES)))
    return seen / (time.perf_counter() - start), peak_bytes("self")


def by_size(rounds: int) -> None:
    print("Keys by the source's size; the targets are rates within 30%, and flat memory")
    sizes = [10**power for power in range(6, 10)]
    spawn = multiprocessing.get_context("spawn")
    with croupier.serve() as server, ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as fresh:
        for size in sizes:
            croupier.Client(server.address).append(str(size), range(size))
        runs = [
            [fresh.submit(read_keys, server.address, str(size), seed).result() for size in sizes]
            for seed in range(rounds)
        ]
    first = [run[0][0] for run in runs]
    for size, figures in zip(sizes, zip(*runs, strict=True), strict=True):
        rates, peaks = map(list, zip(*figures, strict=True))
        print(f"  {size:,} samples, M keys/s: {spread(rates, 1e6)}")
        print(f"    % of the first: {spread(ratios(rates, first), 0.01)}")
        print(f"    the client's peak memory, MB: {spread(peaks, 1e6)}", flush=True)


def from_a_cold_disk(data: Path, samples: int, rounds: int) -> None:
    print("With nothing in the page cache, against a sequential read of the files", flush=True)

    def evicted() -> list[Path]:
        files = sorted(data.rglob("*.sst"))
        for path in files:
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return files

    def sequential(_: int) -> float:
        files, buffer = evicted(), bytearray(1 << 20)
        start = time.perf_counter()
        for path in files:
            with path.open("rb", buffering=0) as file:
                while file.readinto(buffer):
                    pass
        return samples / (time.perf_counter() - start)

    def shuffled(_: int) -> float:
        with croupier.serve(data) as server:
            evicted()
            batches = functools.partial(loader, server.address, "d", BATCH)
            return time_epoch(batches, 0, samples)[1]

    rates = in_turn({"sequential read": sequential, "Croupier": shuffled}, rounds)
    for name, values in rates.items():
        print(f"  {name}, GB/s: {spread(values, 1e9 / RECORD)}")
    print(f"    % of the read: {spread(ratios(rates['Croupier'], rates['sequential read']), 0.01)}")


def waits(data: Path, rounds: int) -> None:
    print(f"The wait for a batch, with a step of {STEP_SECONDS * 1e3:g} ms", flush=True)
    with croupier.serve(data) as server:
        windows = -(-croupier.Client(server.address).describe("d").partitions // WINDOW)
        batches = loader(server.address, "d", BATCH, 0)
        epochs = np.zeros((rounds + 2, len(batches)))
        for row in epochs:
            asked = time.perf_counter()
            for batch in batches:
                row[batch.step] = time.perf_counter() - asked
                time.sleep(STEP_SECONDS)
                asked = time.perf_counter()
    print(f"  at the second epoch's start, which is not read ahead, ms: {epochs[1, 0] * 1e3:.3g}")
    epochs = epochs[2:]
    print(f"  median, ms: {spread(np.median(epochs, axis=1), 1e-3)}")
    print(f"  99th percentile, ms: {spread(np.quantile(epochs, 0.99, axis=1), 1e-3)}")
    print(f"  at a later epoch's start, ms: {spread(epochs[:, 0], 1e-3)}")
    print(f"  the longest later, over {windows} windows, ms: {spread(epochs[:, 1:].max(1), 1e-3)}")


def main() -> None:
    given = flags(__doc__).parse_args()
    samples = int(given.gigabytes * 1e9) // RECORD
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder)
        with croupier.serve(data) as server:
            add_records(server.address, "d", samples)
        by_ranks(data, samples, given.rounds)
        by_processes(data, samples, given.rounds)
        waits(data, given.rounds)
        from_a_cold_disk(data, samples, given.rounds)
    by_size(given.rounds)


if __name__ == "__main__":
    main()
