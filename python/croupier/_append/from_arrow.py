"""Columns from Arrow arrays. This module is imported only for Arrow input."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from croupier._append import from_python
from croupier._append.column import Array, Column
from croupier.errors import InvalidArgumentError

_types = pa.types


def column_of(array: Any) -> Column:
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    if _types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if _types.is_null(array.type):
        return Column.of_nulls(len(array))
    if _types.is_string_view(array.type) or _types.is_binary_view(array.type):
        array = array.cast(pa.large_string() if _is_text(array.type) else pa.large_binary())
    if not array.null_count:
        return _of_present(array)
    column = _of_present(array.drop_null())
    column.nulls = array.is_null().to_numpy(zero_copy_only=False)
    return column


def _is_text(kind: Any) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _is_list(kind: Any) -> bool:
    return isinstance(
        kind, pa.ListType | pa.LargeListType | pa.ListViewType | pa.LargeListViewType
    ) and not _types.is_map(kind)


def _of_present(array: Any) -> Column:
    kind = array.type
    if isinstance(kind, pa.FixedShapeTensorType):
        # pyarrow's own to_numpy_ndarray gets the strides of some permutations wrong.
        axes = kind.permutation or range(len(kind.shape))
        stored = _dense(array.storage).reshape(len(array), *kind.shape)
        return Column.of_array(stored.transpose(0, *(axis + 1 for axis in axes)))
    if isinstance(kind, pa.BaseExtensionType):
        # Hugging Face keeps its Array2D to Array5D as nested lists.
        shape = tuple(getattr(kind, "shape", [None]))
        if shape[0] is not None:
            return Column.of_array(_dense(array.storage).reshape(len(array), *shape))
        return _of_present(array.storage)
    if _types.is_struct(kind) and sorted(part.name for part in kind) == ["bytes", "path"]:
        return from_python.column_of(list(map(_file, array.to_pylist())))
    if (
        _is_text(kind)
        or kind in (pa.binary(), pa.large_binary())
        or _types.is_fixed_size_binary(kind)
    ):
        _, offsets, data = (strings := array.cast(pa.large_binary())).buffers()
        ends = np.frombuffer(offsets, np.int64)[strings.offset :][: len(array) + 1]
        values = np.frombuffer(data or b"", np.uint8)[ends[0] : ends[-1]]
        return Column("text" if _is_text(kind) else "bytes", values, np.diff(ends))
    if _is_list(kind):
        rows, lengths = array.flatten(), array.value_lengths().to_numpy()
        if not len(rows) and (_is_list(rows.type) or _types.is_null(rows.type)):
            return Column(None, np.empty(0), lengths)
        return Column.of_array(_dense(rows), lengths)
    return Column.of_array(_dense(array))


def _file(file: dict[str, Any]) -> bytes:
    """Returns a Hugging Face image or sound, which holds a file's bytes or else its path."""
    data: bytes | None = file["bytes"]
    return Path(file["path"] or "").read_bytes() if data is None else data


def _dense(array: Any) -> Array:
    """Returns the numbers of nested lists, which must be equally long at each depth."""
    kind = array.type
    if array.null_count:
        raise InvalidArgumentError("only a whole sample can be null, and not a part of one")
    if _types.is_fixed_size_list(kind):
        extent = kind.list_size
    elif _is_list(kind):
        extents = np.unique(array.value_lengths().to_numpy())
        if len(extents) > 1:
            raise InvalidArgumentError(
                "its lists hold lists of different lengths, and only the outer length may vary"
            )
        extent = extents.max(initial=0)
    elif _types.is_primitive(kind) and not _types.is_time(kind) and not _types.is_interval(kind):
        numbers: Array = array.to_numpy(zero_copy_only=False)
        return numbers
    else:
        raise InvalidArgumentError(
            f"Arrow's {kind} is no number, and a field holds numbers, lists of numbers, bytes or "
            "text; convert or drop the column"
        )
    inner = _dense(array.flatten())
    return inner.reshape(len(array), extent, *inner.shape[1:])
