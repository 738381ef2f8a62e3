"""Compares `croupier ingest` with copying and syncing the same file.

docs/reference/performance.md has the method and the figures.
"""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import croupier
from measure import flags, peak_bytes, ratios, spread

GROUP_BYTES = 64 << 20
RECORD = 160
IMAGE = 110_000
TOKENS = 2048


def blocks(total: int, size: int) -> Iterator[tuple[int, int]]:
    """The first sample and the number of samples, for each part of a file."""
    samples, at_once = total // size, GROUP_BYTES // size
    for first in range(0, samples, at_once):
        yield first, min(at_once, samples - first)


def noise(first: int, size: int) -> bytes:
    return np.random.default_rng(first).bytes(size)


def write_records(path: Path, total: int) -> None:
    with path.open("wb") as file:
        for first, count in blocks(total, RECORD):
            file.write(noise(first, count * RECORD))


def strings(first: int, count: int, size: int) -> Any:
    data = pa.py_buffer(noise(first, count * size))
    return pa.Array.from_buffers(pa.binary(size), count, [None, data]).cast(pa.binary())


def tokens(first: int, count: int, size: int) -> Any:
    values = np.frombuffer(noise(first, count * size), np.int32)
    return pa.ListArray.from_arrays(np.arange(count + 1, dtype=np.int32) * TOKENS, values)


def parquet(size: int, column: Callable[[int, int, int], Any]) -> Callable[[Path, int], None]:
    def write(path: Path, total: int) -> None:
        schema = pa.schema({"label": pa.int64(), "data": column(0, 1, size).type})
        with pq.ParquetWriter(path, schema, compression="none") as writer:
            for first, count in blocks(total, size):
                labels = np.arange(first, first + count) % 10
                writer.write_table(pa.table([labels, column(first, count, size)], schema=schema))

    return write


LABELS = ["--label-column", "label"]
INPUTS = {
    "160-byte records": (write_records, ["--record-size", str(RECORD), "--label-size", "4"]),
    "Parquet, 160-byte values": (parquet(RECORD, strings), LABELS),
    "Parquet, 110 KB values": (parquet(IMAGE, strings), LABELS),
    "Parquet, lists of 2,048 int32": (parquet(4 * TOKENS, tokens), LABELS),
}


def time_copy(path: Path) -> float:
    copy = path.with_name("copy")
    start = time.perf_counter()
    shutil.copyfile(path, copy)
    with copy.open("rb") as file:
        os.fsync(file.fileno())
    seconds = time.perf_counter() - start
    copy.unlink()
    os.sync()
    return seconds


def ingest(path: Path, options: list[str]) -> tuple[float, int, int]:
    """Seconds, the command's peak memory, and the bytes in the data folder."""
    data = path.with_name("data")
    with croupier.serve(data) as server:
        command = ["croupier", "ingest", "d", str(path), "--server", server.address, *options]
        peak = 0
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            # Poll the peak, since the kernel's own figure for a child counts this process's memory
            # too.
            while process.poll() is None:
                peak = peak_bytes(process.pid) or peak
                time.sleep(0.01)
        seconds = time.perf_counter() - start
    if process.returncode != 0:
        raise SystemExit("the ingest failed")
    stored = sum(file.stat().st_size for file in data.rglob("*") if file.is_file())
    shutil.rmtree(data)
    os.sync()
    return seconds, peak, stored


def main() -> None:
    given = flags(__doc__, gigabytes=1).parse_args()
    print("Ingest; the target is 50% of copying and syncing, with flat memory", flush=True)
    for number, (name, (write, options)) in enumerate(INPUTS.items()):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "input"
            write(path, int(given.gigabytes * 1e9))
            os.sync()
            size = path.stat().st_size
            rounds = [(time_copy(path), *ingest(path, options)) for _ in range(given.rounds)]
            copies, ingests, peaks, stored = map(list, zip(*rounds, strict=True))
            print(f"  {name}")
            print(f"    copy, GB/s: {spread((size / each for each in copies), 1e9)}")
            print(f"    ingest, GB/s: {spread((size / each for each in ingests), 1e9)}")
            print(f"    % of the copy's rate: {spread(ratios(copies, ingests), 0.01)}")
            print(f"    space on disk against the input: {stored[0] / size:.3f}")
            print(f"    the command's peak memory, MB: {spread(peaks, 1e6)}", flush=True)
            if given.scale > 0 and number < 2:
                write(path, int(given.scale * given.gigabytes * 1e9))
                peak = ingest(path, options)[1]
                print(f"    the same at {given.scale} times the size: {peak / 1e6:.3g}", flush=True)


if __name__ == "__main__":
    main()
