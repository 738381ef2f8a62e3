"""Measures reading files in place, beside the libraries that do the same.

docs/reference/performance.md has the method and the figures.
"""

import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.parquet as pq

import croupier
import link_s3
from measure import flags, in_turn, ratios, seconds, spread, touch

IMAGE = 110_000
DRAW = np.random.default_rng(0)


def size_of(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def write_parquet(folder: Path) -> Path:
    """Writes about 200 MB of documents of 4 KB, in 10 files with row groups of 1,000."""
    folder.mkdir()
    words = pa.array([DRAW.bytes(int(DRAW.integers(1, 5))).hex() for _ in range(50_000)])
    for number in range(10):
        ends = np.cumsum([0, *DRAW.integers(100, 1250, 7000)]).astype(np.int32)
        chosen = words.take(DRAW.zipf(1.1, ends[-1]) % len(words))
        text = pa.compute.binary_join(pa.ListArray.from_arrays(ends, chosen), " ")
        table = pa.table({"text": text, "y": DRAW.integers(0, 10, len(text))})
        pq.write_table(table, folder / f"{number}.parquet", row_group_size=1000)
    return folder


def write_shards(folder: Path, shards: int, size: int, samples: int) -> Path:
    folder.mkdir()
    for shard in range(shards):
        with tarfile.open(folder / f"{shard}.tar", "w") as archive:
            for key in range(shard * samples, (shard + 1) * samples):
                for ending, data in {"bin": DRAW.bytes(size), "cls": b"%d" % (key % 10)}.items():
                    member = tarfile.TarInfo(f"{key:09}.{ending}")
                    member.size = len(data)
                    archive.addfile(member, io.BytesIO(data))
    return folder


def in_new_process(
    name: str, folder: Path, extent: str, fresh: bool, _: int = 0, stop: bool = True
) -> float:
    """Runs one reader of peers/in_place.py. With `fresh`, it has derived nothing before."""
    cache = folder.parent / f"{folder.name} {name}"
    if fresh:
        shutil.rmtree(cache, ignore_errors=True)
    command = [
        sys.executable,
        "-W",
        "ignore",
        "-m",
        "peers.in_place",
        name,
        str(folder),
        str(cache),
        extent,
    ]
    output = subprocess.check_output(command, cwd=Path(__file__).parent, text=True)
    if name == "Croupier" and stop:
        subprocess.check_call(
            ["croupier", "local", "stop"], env={**os.environ, "CROUPIER_HOME": str(cache)}
        )
    return float(output.split()[-1])


def first_batches(folder: Path, rounds: int) -> None:
    print(f"From naming {size_of(folder) / 1e6:.0f} MB of Parquet to the first batch")
    names = ["Croupier", "Zephon", "Hugging Face", "Hugging Face, streaming"]
    for case, fresh in {"the first time": True, "again, with nothing running": False}.items():
        print(f"  {case}")
        times = in_turn(
            {n: partial(in_new_process, n, folder, "first", fresh) for n in names}, rounds
        )
        for name, taken in times.items():
            print(f"    {name}, s: {spread(taken)}")
    runs = [
        in_new_process("Croupier", folder, "first", False, stop=n == rounds)
        for n in range(rounds + 1)
    ]
    print(f"  again, with the server still running, s: {spread(runs[1:])}")


def ten_times(folder: Path, rounds: int) -> None:
    print("Ten times the Parquet")
    (large := folder.with_name("large")).mkdir()
    for copy in range(10):
        for file in folder.iterdir():
            (large / f"{copy}-{file.name}").hardlink_to(file)
    for name, files in {"once": folder, "ten times": large}.items():
        with croupier.serve(link_roots=files) as server:
            io_file = Path(f"/proc/{server.pid}/io")
            before = int(io_file.read_text().split()[1])
            taken = seconds(partial(croupier.Client(server.address).link, "d", files, labels="y"))
            share = (int(io_file.read_text().split()[1]) - before) / size_of(files)
        firsts = [in_new_process("Croupier", files, "first", False) for _ in range(rounds + 1)]
        print(f"  {name}\n    linking with labels, s: {taken:.3g}")
        print(f"    % of the bytes read: {share * 100:.2g}")
        print(f"    first batch once linked, s: {spread(firsts[1:])}")


def bare(file: Path) -> int:
    """Decodes a Parquet file, or reads any other, and returns its samples."""
    if file.suffix == ".parquet":
        reader = pq.ParquetFile(file)
        return sum(
            len(reader.read_row_group(n, use_threads=False)) for n in range(reader.num_row_groups)
        )
    with file.open("rb", buffering=0) as stream:
        block = bytearray(1 << 20)
        while stream.readinto(block):
            pass
    return file.stat().st_size // (IMAGE + 1680)


def epochs(title: str, folder: Path, names: list[str], rounds: int) -> None:
    print(f"A shuffled epoch of {title}")

    def limit(_: int) -> float:
        counts: list[int] = []
        with ThreadPoolExecutor(2) as pool:
            taken = seconds(lambda: counts.extend(pool.map(bare, folder.iterdir())))
        return sum(counts) / taken

    def ours(number: int) -> float:
        with croupier.serve(link_roots=folder) as server:
            receipt = croupier.Client(server.address).link("d", folder)
            loader = croupier.Loader("d", 64, seed=number, server=server.address)
            return receipt.samples / seconds(lambda: sum(map(len, loader)))

    for name in names:
        in_new_process(name, folder, "first", False)
    peers = {name: partial(in_new_process, name, folder, "epoch", False) for name in names}
    rates = in_turn({"Croupier": ours, **peers, "bare decoding or reading": limit}, rounds)
    for name, rate in rates.items():
        print(f"  {name}, samples/s: {spread(rate)}")
        if name != "Croupier":
            print(f"    Croupier over it: {spread(ratios(rates['Croupier'], rate))}")


def against_ingested(scratch: Path, gigabytes: float, rounds: int) -> None:
    print("Linked against ingested, from the page cache, with a cache of 1 GiB; the target is 80%")
    (folder := scratch / "raw").mkdir()
    rows = int(gigabytes * 1e9) // 8192
    np.save(
        folder / "x.npy", np.broadcast_to(DRAW.integers(0, 50_000, 2048, np.int32), (rows, 2048))
    )
    np.load(folder / "x.npy", mmap_mode="r").tofile(folder / "x.bin")
    tokens = ["--sequence-length=2048", "--token-type=int32"]
    with croupier.serve(link_roots=folder) as server:

        def epoch(source: str, number: int) -> float:
            loader = croupier.Loader(source, 32, seed=number, server=server.address)
            columns = (np.asarray(*batch.fields.values()) for batch in loader)
            return seconds(lambda: list(map(touch, columns)))

        inputs = {"tokens": [f"{folder}/x.bin", *tokens], "NumPy": [f"{folder}/x.npy"]}
        for name, words in inputs.items():
            for verb in ("ingest", "link"):
                command = ["croupier", verb, verb, *words, "--server", server.address]
                subprocess.run(command, check=True, capture_output=True)
            times = in_turn({verb: partial(epoch, verb) for verb in ("ingest", "link")}, rounds)
            print(f"  {name}, GB/s: {spread(rows * 8192 / one / 1e9 for one in times['link'])}")
            print(f"    % of ingested: {spread(ratios(times['ingest'], times['link']), 0.01)}")
            for verb in times:
                croupier.Client(server.address).delete(verb)
    shutil.rmtree(folder)


def indices(scratch: Path, parquet: Path) -> None:
    print("The index of samples of 4 KB; the target is under 1%")
    for number in range(100_000):
        file = scratch / f"images/n{number // 100:08}/n{number // 100:08}_{number}.jpg"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(bytes(4096))
    (arrays := scratch / "arrays").mkdir()
    for number in range(100_000):
        np.save(arrays / f"{number:06}.npy", np.zeros((1, 1024), np.int32))
    shards = write_shards(scratch / "small", 2, 4096, 10_000)
    for name, folder in {
        "Parquet": parquet,
        "tar": shards,
        "100,000 images": scratch / "images",
        "100,000 NumPy files of one sample": arrays,
    }.items():
        with croupier.serve(data := scratch / f"index {name}", link_roots=folder) as server:
            empty = size_of(data)
            taken = seconds(partial(croupier.Client(server.address).link, "d", folder))
            share = (size_of(data) - empty) / size_of(folder)
            sum(map(len, croupier.Loader("d", 256, server=server.address)))
        print(f"  {name}\n    % of the data: {share * 100:.2g}\n    linking, s: {taken:.3g}")


def mixing(scratch: Path) -> None:
    print("Distinct classes in a batch of 1,024, of 110 KB samples sorted into 1,000 classes")
    labels = np.arange(100_000) // 100
    np.lib.format.open_memmap(scratch / "sorted.npy", "w+", np.uint8, (len(labels), IMAGE))
    np.save(scratch / "labels.npy", labels)
    with croupier.serve(link_roots=scratch) as server:
        croupier.Client(server.address).link(
            "d", scratch / "sorted.npy", labels_file=scratch / "labels.npy"
        )
        loader = croupier.Loader("d", 1024, tail="whole", fields=[], server=server.address)
        ours = np.mean([len(np.unique(np.asarray(batch.labels))) for batch in loader])
    full = np.mean([len(np.unique(DRAW.permutation(labels)[:1024])) for _ in range(100)])
    print(f"  by default: {ours:.0f}\n  a full shuffle: {full:.0f}")
    print(f"  % of it: {ours / full * 100:.1f}; target 95")


def main() -> None:
    arguments = flags(__doc__).parse_args()
    rounds = arguments.rounds
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        parquet = write_parquet(scratch / "parquet")
        first_batches(parquet, rounds)
        ten_times(parquet, rounds)
        epochs(
            "Parquet",
            parquet,
            ["Zephon", "Hugging Face", "Hugging Face, streaming", "LitData"],
            rounds,
        )
        epochs("ten times the Parquet", scratch / "large", [], rounds)
        shards = write_shards(scratch / "shards", 8, IMAGE, 1000)
        epochs(
            "tar shards, 110 KB a sample",
            shards,
            ["WebDataset", "WebDataset, 2 workers", "Hugging Face", "Hugging Face, streaming"],
            rounds,
        )
        link_s3.measure(scratch, {"Parquet": parquet, "tar": shards}, rounds)
        against_ingested(scratch, arguments.gigabytes, rounds)
        indices(scratch, parquet)
        mixing(scratch)


if __name__ == "__main__":
    main()
