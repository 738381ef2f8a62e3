"""How each library packs Parquet files of tokens into shuffled sequences of one length.

Each function returns an iterator of the numbers of tokens in the batches. The peers' settings are
the fastest of those that docs/reference/performance.md lists.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

LENGTH, BATCH = 2048, 16
# A peer is stopped after so many seconds, since an epoch would take it minutes.
MOST_SECONDS = 10


def croupier_packs(folder: Path, mode: Any, made: bool = True) -> Iterator[int]:
    """With `made`, a server that has since stopped has made the packs before the clock starts."""
    import croupier

    data = tempfile.TemporaryDirectory()

    def make(server: croupier.Server) -> None:
        client = croupier.Client(server.address)
        client.link("documents", folder)
        client.pack("documents", "packs", field="input_ids", length=LENGTH, mode=mode)

    def read() -> Iterator[int]:
        with data, croupier.serve(data.name, link_roots=folder) as server:
            if not made:
                make(server)
            for batch in croupier.Loader("packs", BATCH, server=server.address):
                yield batch["input_ids"].size

    if made:
        with croupier.serve(data.name, link_roots=folder) as server:
            make(server)
    return read()


def zephon(
    folder: Path, algorithm: str = "wrap", runner: str | None = "inline", fetch: int = 4096
) -> Iterator[int]:
    from zephon import Pipeline
    from zephon.io import Dataset
    from zephon.work import StaticMixtureWorkSource

    def read() -> Iterator[int]:
        with tempfile.TemporaryDirectory() as os.environ["ZEPHON_CATALOG_DIR"]:
            options: dict[str, Any] = {"shuffle_within_shard": True, "exhausted_policy": "repeat"}
            dataset = Dataset.from_path("d", str(folder))
            source = StaticMixtureWorkSource([dataset], {"d": 1.0}, chunk_size=16384, **options)
            pipeline = Pipeline(source).fetch(max_batch=fetch)
            pipeline = pipeline.pack_flat(LENGTH, algorithm=algorithm, pad_token_id=0).batch(BATCH)
            for batch in pipeline.options(runner=runner):
                yield len(batch.records) * LENGTH

    return read()


def grain_packer(folder: Path, name: str, **options: Any) -> Iterator[int]:
    """Grain shuffles only what it can index, so it has the documents decoded beforehand."""
    import grain

    column = pq.read_table(folder)["input_ids"].combine_chunks()
    documents = np.split(column.values.to_numpy(), column.offsets.to_numpy()[1:-1])
    # The packers that take bins cannot split a document.
    if options:
        documents = [
            one[at : at + LENGTH] for one in documents for at in range(0, len(one), LENGTH)
        ]
    source = grain.MapDataset.source([{"input_ids": one} for one in documents]).shuffle(0)
    samples = source.to_iter_dataset(grain.ReadOptions(num_threads=0, prefetch_buffer_size=0))
    packs = getattr(grain.experimental, name)(
        samples, length_struct={"input_ids": LENGTH}, **options
    )
    return (batch["input_ids"].size for batch in packs.batch(BATCH))


PACKERS: dict[str, Callable[[Path], Iterator[int]]] = {
    "Croupier, concat": partial(croupier_packs, mode="concat"),
    "Croupier, fit": partial(croupier_packs, mode="fit"),
    "Croupier, with link and pack": partial(croupier_packs, mode="concat", made=False),
    "Zephon, wrap": zephon,
    "Grain, concat then split": partial(grain_packer, name="ConcatThenSplitIterDataset"),
    "Grain, first fit": partial(grain_packer, name="FirstFitPackIterDataset", num_packing_bins=256),
    "Grain, best fit": partial(grain_packer, name="BestFitPackIterDataset", num_packing_bins=256),
}


def rate(batches: Iterator[int]) -> float:
    """Returns the tokens a second, over an epoch or until the time is up."""
    start = time.perf_counter()
    tokens, taken = 0, 0.0
    for count in batches:
        tokens, taken = tokens + count, time.perf_counter() - start
        if taken > MOST_SECONDS:
            break
    return tokens / taken


if __name__ == "__main__":
    print(rate(PACKERS[sys.argv[1]](Path(sys.argv[2]))))
