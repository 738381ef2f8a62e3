"""Lays out NumPy arrays, torch tensors and lists as Arrow does. No field's type is chosen here."""

import contextlib
import datetime
import importlib
import itertools
import struct
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from croupier._ragged import Ragged
from croupier.errors import InvalidArgumentError

Array = NDArray[Any]
# A layout, or the two capsules of Arrow's own array.
Column: TypeAlias = "Layout | tuple[Any, Any]"

_FORMATS = {
    **dict(zip(("int8", "int16", "int32", "int64"), "csil", strict=True)),
    **dict(zip(("uint8", "uint16", "uint32", "uint64"), "CSIL", strict=True)),
    **dict(zip(("float16", "float32", "float64"), "efg", strict=True)),
}
_NUMBERS = (int, float, np.number, np.bool_)
_PART_IS_NULL = "only a whole sample can be null, and not a part of one"
# Arrow has no bfloat16, so it travels as float32 with the hint that an export would have.
_BFLOAT16 = struct.pack("=i", 1) + b"".join(
    struct.pack("=i", len(text)) + text
    for text in (b"croupier", b'{"version": 1, "field": {"dtype": "DTYPE_BFLOAT16"}}')
)


@dataclass
class Layout:
    """An array, with the members of Arrow's C data interface."""

    format: str
    length: int
    buffers: tuple[Array | None, ...]
    children: dict[str, Column] = field(default_factory=dict)
    dictionary: "Layout | None" = None
    metadata: bytes | None = None

    @property
    def nbytes(self) -> int:
        """The size of the buffers that NumPy holds."""
        parts = (*self.buffers, *self.children.values(), self.dictionary)
        return sum(getattr(part, "nbytes", 0) for part in parts)


@contextlib.contextmanager
def about(subject: str) -> Iterator[None]:
    try:
        yield
    except (InvalidArgumentError, UnicodeEncodeError) as error:
        raise InvalidArgumentError(f"{subject}: {error}") from None


def table_of(count: int, columns: Mapping[Any, Any], as_rows: bool = False) -> Layout:
    """Returns a struct of columns that each have `count` entries.

    With `as_rows`, a list of arrays becomes a column of lists even if they are equally long.
    """
    children = {}
    for name, values in columns.items():
        if not isinstance(name, str) or "\0" in name:
            raise InvalidArgumentError(f"the name {name!r} is no str without control characters")
        with about(f"column {name!r}"):
            name.encode()
            children[name] = _column_of(values, as_rows)
    return Layout("+s", count, (None,), children)


def numbers_of(values: Any) -> Array:
    """Returns an array or a tensor as NumPy's, and makes one of a list with no number changed."""
    if np.ma.is_masked(values):
        raise InvalidArgumentError(_PART_IS_NULL)
    if _is_tensor(values):
        plain: Array = (values.float() if _is_bfloat16(values) else values).numpy(force=True)
        return plain
    if not isinstance(values, list | tuple):
        return np.asarray(values)
    try:
        array = np.array(values)
    except ValueError:
        raise InvalidArgumentError("its lists hold lists of different lengths") from None
    if array.dtype.kind not in "biuf":
        raise InvalidArgumentError("it holds something other than numbers of up to 64 bits")
    # NumPy turns integers into floats if they stand beside a float, or if no one integer type holds
    # them all.
    if array.dtype == np.float64 and (large := np.abs(array) >= 2**53).any():
        given = np.array(values, object)[large]
        if len(rounded := given[given != array[large].astype(object)]):
            raise InvalidArgumentError(f"no one type holds both {rounded[0]} and the other values")
    return array


def _is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def _is_bfloat16(value: Any) -> bool:
    return str(getattr(value, "dtype", "")).endswith("bfloat16")


def _column_of(values: Any, as_rows: bool) -> Column:
    dtype = getattr(values, "dtype", None)
    # A NaN among NumPy's floats is a value. Whatever else pandas calls missing is a null.
    if hasattr(values, "isna") and not isinstance(dtype, np.dtype | None):
        values = importlib.import_module("pyarrow").array(values)
    elif hasattr(values, "isna") and dtype == np.dtype(object):
        values = [None if null else v for v, null in zip(values, values.isna(), strict=True)]
    arrow = sys.modules.get("pyarrow")
    if arrow and isinstance(values, arrow.ChunkedArray):
        values = values.combine_chunks()
    if arrow and isinstance(values, arrow.Array):
        schema, array = values.__arrow_c_array__()
        return schema, array
    if isinstance(values, list | tuple | Ragged):
        return _of_samples(list(values), as_rows)
    if np.ma.is_masked(values) and values.ndim == 1:
        present = values.compressed()
        return _with_nulls(_of_array(present), ~np.ma.getmaskarray(values))
    return _of_array(values)


def _bits(flags: Array) -> Array:
    return np.packbits(flags, bitorder="little")


def _offsets(lengths: Any) -> Array:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def _with_nulls(present: Layout, valid: Array) -> Layout:
    """The values that are present serve as a dictionary, which needs no gaps for the nulls."""
    places = np.maximum(np.cumsum(valid, dtype=np.int64) - 1, 0)
    return Layout("l", len(valid), (_bits(valid), places), {}, present, present.metadata)


def _lists(items: Layout, lengths: Any) -> Layout:
    offsets = _offsets(lengths)
    return Layout("+L", len(lengths), (None, offsets), {"item": items}, None, items.metadata)


def _of_array(values: Any, bfloat16: bool = False) -> Layout:
    array = numbers_of(values)
    if array.dtype.kind in "OSTU":
        return _of_samples(array.tolist())
    layout = _of_elements(array.astype(np.float32) if _is_bfloat16(array) else array)
    for axis in range(array.ndim - 1, 0, -1):
        count = int(np.prod(array.shape[:axis]))
        layout = Layout(f"+w:{array.shape[axis]}", count, (None,), {"item": layout})
    layout.metadata = _BFLOAT16 if bfloat16 or _is_bfloat16(values) else None
    return layout


def _of_elements(array: Array) -> Layout:
    flat = np.require(array, array.dtype.newbyteorder("="), ["C", "A"]).reshape(-1)
    if flat.dtype.kind == "b":
        return Layout("b", len(flat), (None, _bits(flat)))
    if flat.dtype.name in _FORMATS:
        return Layout(_FORMATS[flat.dtype.name], len(flat), (None, flat))
    if flat.dtype.kind not in "Mm":
        raise InvalidArgumentError(f"values of dtype {flat.dtype} cannot be stored")
    unit = np.datetime_data(flat.dtype)[0]
    unit = unit if unit in ("ms", "us", "ns") else "s"
    ticks = flat.astype(f"{flat.dtype.kind}8[{unit}]")
    valid = ~np.isnat(flat)
    if (ticks.astype(flat.dtype) != flat)[valid].any():
        raise InvalidArgumentError(f"its {flat.dtype} values are no whole numbers of {unit}")
    kind = f"ts{unit[0]}:" if flat.dtype.kind == "M" else f"tD{unit[0]}"
    return Layout(kind, len(flat), (_bits(valid), ticks.view(np.int64)))


def _of_samples(samples: list[Any], as_rows: bool = False) -> Layout:
    kinds = set(map(type, samples))
    nulls = {type(None), type(np.ma.masked)}
    if kinds <= nulls:
        return Layout("n", len(samples), ())
    if kinds & nulls:
        valid = [type(sample) not in nulls for sample in samples]
        present = _of_samples([*itertools.compress(samples, valid)], as_rows)
        return _with_nulls(present, np.array(valid))

    def all_are(*classes: type) -> bool:
        return all(issubclass(kind, classes) for kind in kinds)

    if all_are(datetime.date, np.datetime64, datetime.timedelta, np.timedelta64):
        return _of_array(np.array(list(map(_as_numpy_time, samples))))
    if all_are(*_NUMBERS):
        return _of_array(samples)
    if all_are(str):
        return _of_strings("U", [sample.encode() for sample in samples])
    if all_are(bytes, bytearray, memoryview):
        return _of_strings("Z", list(map(bytes, samples)))
    if all_are(list, tuple, range):
        items = _of_samples(list(itertools.chain.from_iterable(samples)))
        return _lists(items, list(map(len, samples)))
    if all_are(Mapping):
        names = dict.fromkeys(itertools.chain.from_iterable(samples))
        parts = {name: [sample.get(name) for sample in samples] for name in names}
        return table_of(len(samples), parts, as_rows)
    if all(
        hasattr(kind, "__array__") or issubclass(kind, (list, tuple, *_NUMBERS)) for kind in kinds
    ):
        return _of_arrays(samples, as_rows)
    raise InvalidArgumentError(
        f"it holds {' and '.join(sorted(kind.__name__ for kind in kinds))}, but a column holds "
        "numbers, dates, arrays, lists, dicts, bytes or str, and only one of these"
    )


def _of_strings(kind: str, strings: list[bytes]) -> Layout:
    data = np.frombuffer(b"".join(strings), np.uint8)
    return Layout(kind, len(strings), (None, _offsets(list(map(len, strings))), data))


def _of_arrays(samples: Sequence[Any], as_rows: bool) -> Layout:
    """The axes from the last one whose extent varies outwards become lists."""
    arrays = list(map(numbers_of, samples))
    if any(array.dtype.kind in "OSTU" for array in arrays):
        # This is how pandas holds the lists that it has read from Parquet.
        return _of_samples([[*array] if array.ndim else array.item() for array in arrays])
    filled = [index for index, array in enumerate(arrays) if array.size] or [0]
    types = {"bfloat16" if _is_bfloat16(samples[i]) else arrays[i].dtype.name for i in filled}
    if len(types) > 1:
        raise InvalidArgumentError(f"it mixes arrays of {' and '.join(sorted(types))}")
    first = arrays[filled[0]]
    # An empty list stands for no rows of any shape.
    shapes = [(0, *first.shape[1:]) if a.shape == (0,) else a.shape for a in arrays]
    if odd := [shape for shape in shapes if len(shape) != first.ndim]:
        raise InvalidArgumentError(f"it mixes the shapes {first.shape} and {odd[0]}")
    extents = np.array(shapes, np.int64).reshape(len(arrays), first.ndim)
    listed = max(np.flatnonzero((extents != extents[0]).any(axis=0)), default=-1) + 1
    listed = max(listed, int(not first.size or (as_rows and first.ndim > 0)))
    counts = extents[:, :listed].prod(axis=1)
    if (extents[:, :listed].cumprod(axis=1) == 0)[extents[:, :listed] > 0].any():
        warnings.warn(
            "an empty array among varying shapes keeps no extent after its 0", stacklevel=2
        )
    parts = [arrays[i].reshape(counts[i], *first.shape[listed:]) for i in filled]
    layout = _of_array(np.concatenate(parts), bfloat16=types == {"bfloat16"})
    for axis in reversed(range(listed)):
        layout = _lists(layout, extents[:, axis].repeat(extents[:, :axis].prod(axis=1)))
    return layout


def _as_numpy_time(time: Any) -> Any:
    if hasattr(time, "to_numpy"):
        return time.to_numpy()  # pandas has nanoseconds.
    if isinstance(time, datetime.timedelta | np.timedelta64):
        return np.timedelta64(time)
    if getattr(time, "tzinfo", None):
        time = time.astimezone(datetime.UTC).replace(tzinfo=None)
    return np.datetime64(time)
