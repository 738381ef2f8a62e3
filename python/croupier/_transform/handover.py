"""Passing batches between processes through files in memory.

The large arrays of a value lie in the file beside its pickle, and the receiver's arrays are views
of them. The files are not in /dev/shm, which containers keep small.
"""

import io
import os
import pickle
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from croupier._ragged import is_tensor
from croupier._sample import stack

_ALIGNMENT = 64
# A smaller array is cheaper within the pickle.
_LEAST_BYTES = 4096


class _Rows:
    """Arrays that arrive stacked. Writing them one after another saves the copy that stacks."""

    def __init__(self, rows: Sequence[Any]) -> None:
        self.rows = rows


def stack_on_arrival(rows: Sequence[Any]) -> Any:
    return _Rows(rows) if all(map(_lies_apart, rows)) else stack(rows)


def _lies_apart(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        plain = type(value) is np.ndarray and not value.dtype.hasobject
        return plain and value.nbytes >= _LEAST_BYTES
    if not is_tensor(value):
        return False
    torch = sys.modules["torch"]
    plain = type(value) is torch.Tensor and value.layout is torch.strided and value.is_cpu
    return (
        plain
        and not (value.requires_grad or value.is_nested or value.is_quantized)
        and (value.numel() > 0)
    )


def _bytes_of(array: Any) -> Any:
    if isinstance(array, np.ndarray):
        return np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    flat = array.resolve_conj().resolve_neg().contiguous()
    return flat.as_strided((flat.numel(),), (1,)).view(sys.modules["torch"].uint8).numpy()


class _Writer(pickle.Pickler):
    def __init__(self, pickled: io.BytesIO, file: io.BufferedRandom) -> None:
        super().__init__(pickled, pickle.HIGHEST_PROTOCOL)
        self._file = file

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, _Rows):
            rows, shape = value.rows, (len(value.rows), *value.rows[0].shape)
        elif _lies_apart(value):
            rows, shape = [value], tuple(value.shape)
        else:
            return None
        start = self._file.seek(-self._file.tell() % _ALIGNMENT, os.SEEK_CUR)
        for row in rows:
            self._file.write(_bytes_of(row))
        return start, self._file.tell(), shape, rows[0].dtype


class _Reader(pickle.Unpickler):
    def __init__(self, memory: Any, extent: tuple[int, int]) -> None:
        super().__init__(io.BytesIO(memory[slice(*extent)]))
        self._memory = memory

    def persistent_load(self, where: Any) -> Any:
        start, end, shape, dtype = where
        data = self._memory[start:end]
        if isinstance(dtype, np.dtype):
            return data.view(dtype).reshape(shape)
        return sys.modules["torch"].from_numpy(data).view(dtype).reshape(shape)


def write(value: Any, path: str) -> tuple[int, int]:
    """Writes over the file's start, and returns where the pickle starts and ends."""
    pickled = io.BytesIO()
    with open(path, "r+b") as file:
        _Writer(pickled, file).dump(value)
        start = file.tell()
        return start, start + file.write(pickled.getbuffer())


def read(memory: Any, extent: tuple[int, int]) -> Any:
    """Returns the value in a file's bytes. Each of its large arrays keeps `memory` alive."""
    return _Reader(memory, extent).load()


def read_copy(path: str, extent: tuple[int, int]) -> Any:
    return read(np.fromfile(path, np.uint8, extent[1]), extent)
