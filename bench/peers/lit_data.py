"""LitData, from uncompressed chunks. Its TokensLoader is a fifth slower than this reader."""

from pathlib import Path

import numpy as np
from litdata import StreamingDataset
from litdata.streaming import Cache

from peers import Array, Batches, Work, data_loader

WORKERS = [0, 1, 2]


def write(records: Array, folder: Path) -> None:
    cache = Cache(str(folder), chunk_bytes="64MB")
    for label, record in enumerate(records):
        cache[label] = (record.tobytes(), label)
    cache.done()
    cache.merge()


def read(folder: Path, work: Work, workers: int) -> Batches:
    def collate(samples: list[tuple[bytes, int]]) -> tuple[Array, Array]:
        records, labels = zip(*samples, strict=True)
        return work.decode(list(records)), np.array(labels)

    return data_loader.epochs(StreamingDataset(str(folder), shuffle=True), work, workers, collate)
