"""Columns from NumPy arrays, torch tensors and lists."""

import datetime
import itertools
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from croupier._append.column import Array, Column, mixed_shapes
from croupier._ragged import Ragged
from croupier.errors import InvalidArgumentError

_NUMBERS = (int, float, np.number, np.bool_)
_BYTES = (bytes, bytearray, memoryview)


def column_of(values: Any) -> Column:
    """`values` has an entry for each sample."""
    if isinstance(values, list | tuple | Ragged):
        return _of_samples(list(values))
    if _is_tensor(values):
        return _of_tensor(values)
    if np.ma.is_masked(values):
        if values.ndim > 1:
            raise InvalidArgumentError("only a whole sample can be null, and not a part of one")
        column = column_of(values.compressed())
        column.nulls = np.ma.getmaskarray(values)
        return column
    array = np.asarray(values)
    return _of_samples(array.tolist()) if array.dtype.kind in "OSTU" else Column.of_array(array)


def _is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def _of_tensor(tensor: Any) -> Column:
    torch = sys.modules["torch"]
    if tensor.dtype == torch.bfloat16:
        return Column("bfloat16", tensor.detach().view(torch.uint16).numpy(force=True))
    return Column.of_array(tensor.numpy(force=True))


def _of_samples(samples: list[Any]) -> Column:
    masked = np.ma.masked
    present = [sample for sample in samples if sample is not None and sample is not masked]
    if not present:
        return Column.of_nulls(len(samples))
    column = _of_present(present)
    if len(present) < len(samples):
        column.nulls = np.array([sample is None or sample is masked for sample in samples])
    return column


def _of_present(samples: list[Any]) -> Column:
    kinds = set(map(type, samples))

    def all_are(*classes: type) -> bool:
        return all(issubclass(kind, classes) for kind in kinds)

    if all_are(*_NUMBERS):
        return Column.of_array(_numbers(samples))
    if all_are(str):
        return _of_strings("text", [sample.encode() for sample in samples])
    if all_are(*_BYTES):
        return _of_strings("bytes", list(map(bytes, samples)))
    if all_are(datetime.date, np.datetime64):
        return Column.of_array(np.array(list(map(_in_utc, samples))))
    if all_are(list, tuple, range):
        rows = list(itertools.chain.from_iterable(samples))
        lengths = np.array(list(map(len, samples)))
        return (
            Column.of_array(_numbers(rows), lengths) if rows else Column(None, np.empty(0), lengths)
        )
    if all(hasattr(kind, "__array__") or issubclass(kind, list | tuple) for kind in kinds):
        return _of_arrays(samples)
    names = " and ".join(sorted(kind.__name__ for kind in kinds))
    raise InvalidArgumentError(
        f"it holds {names}, but a column holds numbers, arrays, lists of numbers, bytes or str, "
        "and only one of these"
    )


def _of_strings(dtype: str, strings: list[bytes]) -> Column:
    lengths = np.array(list(map(len, strings)))
    return Column(dtype, np.frombuffer(b"".join(strings), np.uint8), lengths)


def _of_arrays(samples: list[Any]) -> Column:
    """Arrays of one shape make a tensor, and those that differ in length make rows."""
    parts = list(map(_of_array, samples))
    dtypes = {part.dtype for part in parts if part.values.size} or {parts[0].dtype}
    if len(dtypes) > 1:
        raise InvalidArgumentError(f"it mixes arrays of {' and '.join(sorted(map(str, dtypes)))}")
    arrays = [part.values for part in parts]
    first = next((array for array in arrays if array.size), arrays[0])
    shapes = {array.shape for array in arrays}
    if len(shapes) == 1 and first.size:
        return Column(dtypes.pop(), np.stack(arrays))
    for shape in shapes - {(0,)}:
        if len(shape) != first.ndim or shape[1:] != first.shape[1:]:
            raise mixed_shapes(first.shape, shape)
    if not first.ndim:
        raise mixed_shapes((), (0,))
    rows = np.concatenate([array for array in arrays if array.size] or [first])
    return Column(dtypes.pop(), rows, np.array(list(map(len, arrays))))


def _of_array(sample: Any) -> Column:
    if np.ma.is_masked(sample):
        raise InvalidArgumentError("only a whole sample can be null, and not a part of one")
    if _is_tensor(sample):
        return _of_tensor(sample)
    listed = isinstance(sample, list | tuple)
    return Column.of_array(_numbers(sample) if listed else np.asarray(sample))


def _numbers(values: Sequence[Any]) -> Array:
    try:
        array = np.array(values)
    except ValueError:
        raise InvalidArgumentError(
            "its lists hold lists of different lengths, and only the outer length may vary"
        ) from None
    if array.dtype.kind not in "biuf":
        raise InvalidArgumentError("it holds something other than numbers of up to 64 bits")
    # NumPy turns integers into floats if they stand beside a float, or if no one integer type holds
    # them all.
    if array.dtype == np.float64 and (large := np.abs(array) >= 2**53).any():
        given = np.array(values, object)[large]
        if len(rounded := given[given != array[large].astype(object)]):
            raise InvalidArgumentError(f"no one type holds both {rounded[0]} and the other values")
    return array


def _in_utc(date: Any) -> np.datetime64:
    if hasattr(date, "to_datetime64"):
        date = date.to_datetime64()  # pandas has nanoseconds.
    elif getattr(date, "tzinfo", None):
        date = date.astimezone(datetime.UTC).replace(tzinfo=None)
    return np.datetime64(date)
