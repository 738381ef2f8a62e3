"""Grain, from an uncompressed ArrayRecord file."""

import functools
from pathlib import Path
from typing import Any

import grain
import numpy as np
from absl import flags
from array_record.python.array_record_module import ArrayRecordWriter

from peers import Array, Batches, Work

WORKERS = [0, 1, 2]
LABEL_BYTES = 8


def write(records: Array, folder: Path) -> None:
    writer = ArrayRecordWriter(str(folder / "records"), "group_size:1,uncompressed")
    for label, record in enumerate(records):
        writer.write(label.to_bytes(LABEL_BYTES, "little") + record.tobytes())
    writer.close()


def fetch(source: Any, work: Work, rows: list[int]) -> tuple[Array, Array]:
    """Reads a batch's rows in one call. Grain by itself would read them one at a time."""
    values = source.__getitems__(rows)
    table = np.frombuffer(b"".join(values), np.uint8).reshape(len(values), -1)
    records = table[:, LABEL_BYTES:].view(work.dtype).reshape(-1, *work.shape)
    return records, table[:, :LABEL_BYTES].view(np.int64)[:, 0]


def read(folder: Path, work: Work, workers: int) -> Batches:
    flags.FLAGS.mark_as_parsed()
    source = grain.sources.ArrayRecordDataSource(str(folder / "records"))
    rows = grain.MapDataset.range(len(source)).shuffle(seed=0).repeat()
    batches = rows.batch(work.batch_size, batch_fn=list).map(functools.partial(fetch, source, work))
    # Grain's threads only slow down a read from the page cache.
    stream = batches.to_iter_dataset(grain.ReadOptions(num_threads=0, prefetch_buffer_size=0))
    yield from stream.mp_prefetch(grain.MultiprocessingOptions(num_workers=workers))
