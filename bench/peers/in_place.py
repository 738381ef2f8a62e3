"""How each library reads Parquet files and tar shards that a user already has.

Each function returns shuffled batches, and keeps whatever it derives under `cache`.
"""

import os
import sys
import time
from collections.abc import Callable, Iterable, Sized
from pathlib import Path
from typing import Any

BATCH = 64
Reader = Callable[[Path, Path], Iterable[Sized]]


def files(folder: Path) -> list[str]:
    return sorted(map(str, folder.iterdir()))


def croupier_files() -> Reader:
    import croupier

    def read(folder: Path, cache: Path) -> Iterable[Sized]:
        os.environ["CROUPIER_HOME"] = str(cache)
        return croupier.Loader(croupier.Files(folder), BATCH)

    return read


def hugging_face(streaming: bool = False) -> Reader:
    os.environ.update(HF_HUB_OFFLINE="1", HF_UPDATE_DOWNLOAD_COUNTS="0")
    import datasets

    datasets.disable_progress_bars()

    def read(folder: Path, cache: Path) -> Iterable[Sized]:
        kind = "parquet" if files(folder)[0].endswith(".parquet") else "webdataset"
        options = {"cache_dir": str(cache), "streaming": streaming, "split": "train"}
        dataset = datasets.load_dataset(kind, data_files=files(folder), **options)
        dataset = dataset.shuffle(seed=0)
        if streaming and kind == "webdataset":
            # In Arrow's format, its shuffle fails on these shards.
            return (batch["cls"] for batch in dataset.iter(BATCH))
        # Until its chunks are joined, a batch only points into the converted copy.
        return (batch.combine_chunks() for batch in dataset.with_format("arrow").iter(BATCH))

    return read


def zephon() -> Reader:
    from zephon import Pipeline
    from zephon.io import Dataset
    from zephon.work import StaticMixtureWorkSource

    def read(folder: Path, cache: Path) -> Iterable[Sized]:
        os.environ["ZEPHON_CATALOG_DIR"] = str(cache)
        dataset = Dataset.from_path("d", str(folder))
        options: dict[str, Any] = {"shuffle_within_shard": True, "exhausted_policy": "repeat"}
        source = StaticMixtureWorkSource([dataset], {"d": 1.0}, chunk_size=16384, **options)
        pipeline = Pipeline(source).fetch(max_batch=1024).batch(BATCH).options(runner="inline")
        for _, batch in zip(range(len(dataset) // BATCH), pipeline, strict=False):
            yield [record.payload for record in batch.records]

    return read


def lit_data() -> Reader:
    import litdata
    from litdata.streaming.item_loader import ParquetLoader

    def read(folder: Path, cache: Path) -> Iterable[Sized]:
        # Its index must lie beside the files. It shuffles only with whole files in memory.
        if not cache.exists():
            cache.mkdir()
            for file in folder.iterdir():
                (cache / file.name).hardlink_to(file)
            litdata.index_parquet_dataset(str(cache), str(cache))
        loader = ParquetLoader(low_memory=False)
        dataset = litdata.StreamingDataset(str(cache), item_loader=loader, shuffle=True)
        batches: Iterable[Sized] = litdata.StreamingDataLoader(
            dataset, batch_size=BATCH, collate_fn=list
        )
        return batches

    return read


def web_dataset(workers: int) -> Reader:
    import webdataset
    from torch.utils.data import DataLoader

    def read(folder: Path, cache: Path) -> Iterable[Sized]:
        samples = webdataset.WebDataset(files(folder), shardshuffle=100).shuffle(1000)
        batches = samples.batched(BATCH, collation_fn=None)
        return DataLoader(batches, batch_size=None, num_workers=workers)

    return read


READERS: dict[str, Callable[[], Reader]] = {
    "Croupier": croupier_files,
    "Hugging Face": hugging_face,
    "Hugging Face, streaming": lambda: hugging_face(streaming=True),
    "Zephon": zephon,
    "LitData": lit_data,
    "WebDataset": lambda: web_dataset(0),
    "WebDataset, 2 workers": lambda: web_dataset(2),
}


def main(name: str, folder: str, cache: str, extent: str) -> None:
    """Prints the seconds from naming the files to the first batch, or else samples a second."""
    read = READERS[name]()
    start = time.perf_counter()
    batches = iter(read(Path(folder), Path(cache)))
    samples = len(next(batches)) + (sum(map(len, batches)) if extent == "epoch" else 0)
    taken = time.perf_counter() - start
    print(samples / taken if extent == "epoch" else taken)


if __name__ == "__main__":
    main(*sys.argv[1:])
