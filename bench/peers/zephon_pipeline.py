"""Zephon, from the format that it reads faster: Parquet for small records, and else MDS.

With 0 workers its operators run inline, and with 1 on its threads. Its subprocess mode is slower
than both.
"""

import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from zephon import Pipeline
from zephon.io import Dataset
from zephon.work import StaticMixtureWorkSource

from peers import Array, Batches, Work, mosaic

WORKERS = [0, 1]


def write(records: Array, folder: Path) -> None:
    (folder / "shards").mkdir()
    size = records[0].nbytes
    if size > 1000:
        mosaic.write(records, folder / "shards")
        return
    table = pa.table({"record": [row.tobytes() for row in records], "label": range(len(records))})
    rows = 8_000_000 // size
    for start in range(0, len(table), rows):
        shard = folder / "shards" / f"{start:09}.parquet"
        pq.write_table(table.slice(start, rows), shard, compression="none")


def read(folder: Path, work: Work, workers: int) -> Batches:
    os.environ["ZEPHON_CATALOG_DIR"] = str(folder / "catalog")
    dataset = Dataset.from_path("d", str(folder / "shards"))
    source = StaticMixtureWorkSource(
        [dataset],
        {"d": 1.0},
        chunk_size=min(len(dataset), 16384),
        shuffle_within_shard=True,
        exhausted_policy="repeat",
    )
    small = work.dtype.itemsize * np.prod(work.shape) < 10_000
    pipeline = (
        Pipeline(source)
        .fetch(max_batch=max(work.batch_size, 1024 if small else 0))
        .batch(work.batch_size)
        .options(runner="threads" if workers else "inline")
    )
    for batch in pipeline:
        samples = [record.payload for record in batch.records]
        labels = np.array([sample["label"] for sample in samples])
        yield work.decode([sample["record"] for sample in samples]), labels
