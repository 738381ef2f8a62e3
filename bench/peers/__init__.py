"""The readers that Croupier is measured beside, each in a process of its own.

A module here has `WORKERS`, the counts worth trying, and two functions:

- `write(records, folder)` stores the rows of an array, each labelled with its index.
- `read(folder, work, workers)` yields shuffled batches of records and labels, epoch after epoch.
"""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Batches = Iterator[tuple[Array, Array]]


@dataclasses.dataclass(frozen=True)
class Work:
    batch_size: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    def decode(self, values: list[bytes]) -> Array:
        """Decodes by one join and one view, far faster than stacking an array for each sample."""
        return np.frombuffer(bytearray().join(values), self.dtype).reshape(-1, *self.shape)
