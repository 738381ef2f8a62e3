"""Croupier's Python loader. The address of its server is in the folder."""

from pathlib import Path
from typing import Literal

import numpy as np

import croupier
from peers import Array, Batches, Work

WORKERS = [0]


def write(records: Array, folder: Path) -> None:
    client = croupier.Client((folder / "address").read_text())
    client.append("d", records, labels=np.arange(len(records)), request_id="once")


def read(
    folder: Path, work: Work, workers: int, transport: Literal["grpc"] | None = None
) -> Batches:
    address = (folder / "address").read_text()
    loader = croupier.Loader(
        "d", work.batch_size, world_size=1, server=address, transport=transport
    )
    while True:
        for batch in loader:
            yield batch["data"], batch.labels
