"""What the parts of the benchmark share.

docs/reference/performance.md has the method and the figures.
"""

import argparse
import gzip
import statistics
import time
import warnings
from collections.abc import Callable, Iterable, Mapping, Sized
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import croupier

Array = NDArray[Any]
# A function that opens an epoch, given its number.
Batches = Callable[[int], Iterable[Sized]]


def flags(summary: str | None, gigabytes: float = 2.2) -> argparse.ArgumentParser:
    """`./dev bench` gives every part the same arguments."""
    # A benchmark's loop does little else than wait for data.
    warnings.filterwarnings("ignore", "the loop has waited for data")
    parser = argparse.ArgumentParser(description=summary)
    parser.add_argument("--gigabytes", type=float, default=gigabytes, help="of each large dataset")
    parser.add_argument("--rounds", type=int, default=5, help="how often each figure is measured")
    parser.add_argument("--scale", type=int, default=10, help="of the memory tests; 0 for none")
    return parser


def spread(values: Iterable[float], unit: float = 1, digits: int = 3) -> str:
    """The median, with the range."""
    scaled = sorted(value / unit for value in values)
    middle, low, high = (
        float(f"{value:.{digits}g}") for value in (statistics.median(scaled), scaled[0], scaled[-1])
    )
    return f"{middle:g} ({low:g} to {high:g})"


def ratios(numerators: list[float], denominators: list[float]) -> list[float]:
    return [one / other for one, other in zip(numerators, denominators, strict=True)]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def in_turn(entrants: Mapping[str, Callable[[int], float]], rounds: int) -> dict[str, list[float]]:
    """Measures each entrant once in each round, so that all meet the same noise."""
    figures: dict[str, list[float]] = {name: [] for name in entrants}
    for number in range(rounds):
        for name, measure in entrants.items():
            figures[name].append(measure(number))
    return figures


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


def touch(records: Array) -> None:
    """Reads every cache line of a batch, as a trainer would."""
    np.add.reduce(records.reshape(-1).view(np.uint64)[::8])


def loader(address: str, source: str, batch_size: int, epoch: int) -> croupier.Loader:
    batches = croupier.Loader(source, batch_size, world_size=1, server=address)
    batches.set_epoch(epoch)
    return batches


def add_records(address: str, dataset: str, samples: int, size: int = 160) -> None:
    records = np.broadcast_to(np.arange(size).astype(np.uint8), (samples, size))
    croupier.Client(address).append(dataset, records, labels=np.arange(samples) % 10)


def peak_bytes(process: int | str) -> int:
    """Returns a process's peak resident memory, or 0 once the process has ended."""
    status = Path(f"/proc/{process}/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].partition("kB")[0] or 0)


def fashion_mnist(folder: Path, part: str) -> tuple[Array, Array]:
    """The images and labels of "train" or "t10k" (Zalando Research, MIT licence)."""
    images, labels = (
        np.frombuffer(gzip.decompress((folder / name).read_bytes()), np.uint8, offset=header)
        for name, header in [
            (f"{part}-images-idx3-ubyte.gz", 16),
            (f"{part}-labels-idx1-ubyte.gz", 8),
        ]
    )
    return images.reshape(-1, 28, 28), labels
