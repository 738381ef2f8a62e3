"""Croupier beside other loaders and two limits, on the same samples."""

import contextlib
import importlib
import multiprocessing
import os
import statistics
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from measure import Array, fashion_mnist, flags, in_turn, ratios, spread, touch
from peers import Work

OURS, TCP, UNIX = "Croupier", "Croupier over TCP", "Croupier over a Unix socket"
SOCKET = "Bare socket"
STREAMING = {
    "Mosaic Streaming": "mosaic",
    "Grain": "array_records",
    "LitData": "lit_data",
    "Hugging Face datasets": "hugging_face",
    "Zephon": "zephon_pipeline",
}
MODULES = {
    OURS: "croupier_loader",
    TCP: "croupier_grpc",
    UNIX: "croupier_grpc",
    "NumPy gather": "memory_map",
    "DataLoader": "data_loader",
    **STREAMING,
}
# Datasets are capped at this size, so that all of one fits in every reader's cache.
MOST_GIGABYTES = 0.4


def write(module: str, samples: Path, folder: Path) -> list[int]:
    """Returns the worker counts to try."""
    # Silence torch's advice on worker counts and read-only arrays.
    warnings.simplefilter("ignore")
    peer = importlib.import_module(f"peers.{module}")
    peer.write(np.load(samples), folder)
    return list(peer.WORKERS)


def read(module: str, samples: Path, folder: Path, work: Work, workers: int, span: float) -> float:
    """Samples a second after a warm-up, so that no reader pays for its start."""
    batches = importlib.import_module(f"peers.{module}").read(folder, work, workers)
    records, labels = next(batches)
    expected = np.load(samples, mmap_mode="r")[labels]
    if not np.array_equal(records, expected) or np.all(np.diff(labels) > 0):
        raise SystemExit(f"{module} gave wrong records, or did not shuffle them")
    for seconds in (span / 3, span):
        seen, start = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < seconds:
            records = next(batches)[0]
            touch(records)
            seen += len(records)
    return seen / elapsed


@contextlib.contextmanager
def serving(scratch: Path) -> Iterator[None]:
    listen = ["--listen=127.0.0.1:0", f"--listen=unix:{scratch}/socket"]
    command = ["croupier-server", f"--data={scratch}/data", *listen]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            tcp, unix = (server.stdout.readline().split()[-1] for _ in listen)
            for name, address in {OURS: tcp, TCP: tcp, UNIX: unix}.items():
                (scratch / name / "address").write_text(address)
            yield
        finally:
            server.terminate()


class Contest:
    def __init__(self, processes: dict[str, ProcessPoolExecutor], rounds: int, span: float) -> None:
        self.processes, self.rounds, self.span = processes, rounds, span

    def enter(self, name: str, scratch: Path, work: Work) -> Callable[[int], float]:
        """Has a reader store the samples, and finds its best worker count."""
        place = (MODULES[name], scratch / "samples.npy", scratch / name)

        def rate(workers: int) -> float:
            return self.processes[name].submit(read, *place, work, workers, self.span).result()

        counts = self.processes[name].submit(write, *place).result()
        os.sync()
        # Two of Grain's workers take 25 seconds to stop, which a quick run does not have.
        if name == "Grain" and self.span < 1:
            counts.remove(2)
        self.workers[name] = max(counts, key=rate) if counts[1:] else counts[0]
        return lambda _: rate(self.workers[name])

    def run(self, title: str, records: Array, batch_size: int) -> None:
        print(f"{title}, batch {batch_size:,}", flush=True)
        work, size = Work(batch_size, records.dtype, records.shape[1:]), records[0].nbytes
        self.workers: dict[str, int] = {}
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder)
            np.save(scratch / "samples.npy", records)
            for name in MODULES:
                (scratch / name).mkdir()
            with serving(scratch):
                entrants = {name: self.enter(name, scratch, work) for name in MODULES}
                entrants[SOCKET] = lambda _: float(subprocess.check_output("socket_rate")) / size
                rates = in_turn(entrants, self.rounds)
        for name, values in rates.items():
            print(f"  {name}, GB/s: {spread(values, 1e9 / size)}")
            print(f"    thousand samples/s: {spread(values, 1e3)}")
            if name in self.workers:
                print(f"    worker processes: {self.workers[name]}")
            if name != OURS:
                print(f"    Croupier against it: {spread(ratios(rates[OURS], values))}")
            if name == SOCKET:
                print(f"    {TCP} against it: {spread(ratios(rates[TCP], values))}")
        best = max(STREAMING, key=lambda name: statistics.median(rates[name]))
        print(f"  the best streaming library: {best}", flush=True)


def main() -> None:
    parser = flags(__doc__)
    parser.add_argument("fashion", type=Path, help="the folder of Fashion-MNIST")
    given = parser.parse_args()
    # Keep the peers from contacting any server.
    os.environ.update(LITDATA_DISABLE_VERSION_CHECK="1", HF_HUB_OFFLINE="1")
    random = np.random.default_rng(0)
    gigabytes = min(given.gigabytes, MOST_GIGABYTES)

    def made_up(length: int, dtype: type[np.uint8 | np.int32]) -> Array:
        rows = int(gigabytes * 1e9) // (length * dtype().itemsize)
        return random.integers(0, 256, (rows, length), dtype)

    spawn = multiprocessing.get_context("spawn")
    with contextlib.ExitStack() as stack:
        processes = {name: stack.enter_context(ProcessPoolExecutor(1, spawn)) for name in MODULES}
        contest = Contest(processes, given.rounds, span=max(0.3, 3 * gigabytes))
        contest.run("160-byte records", made_up(160, np.uint8), 4096)
        contest.run("Fashion-MNIST", fashion_mnist(given.fashion, "train")[0], 256)
        contest.run("2,048-token sequences", made_up(2048, np.int32), 32)
        contest.run("110 KB records", made_up(110_000, np.uint8), 64)


if __name__ == "__main__":
    main()
