"""Each kind of input in parts, so that memory does not grow with it."""

import importlib
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from croupier.errors import InvalidArgumentError

_CHUNK_BYTES = 4 << 20
_MOST_ROWS = 1 << 18
# Hugging Face's rows may be paths of files, whose sizes are unknown.
_MOST_HUB_ROWS = 1024


@dataclass
class Chunk:
    """Each column has an entry for each of `count` samples."""

    count: int
    columns: dict[str, Any]


@dataclass
class Input:
    """
    Attributes:
        parts: Yields all the samples from the start, as chunks, as layouts, or as objects that
            export Arrow's C stream.
        repeatable: Whether `parts` may be called again.
        rows: The number of samples that an object with a stream claims to have.
        class_names: The names of the classes, for each column of Hugging Face class labels or
            pandas categories.
    """

    parts: Callable[[], Iterable[Any]]
    repeatable: bool
    rows: int | None = None
    class_names: dict[str, list[str]] = field(default_factory=dict)


def open_input(data: Any) -> Input:
    if isinstance(data, Input):
        return data
    hub = sys.modules.get("datasets")
    if hub and isinstance(data, hub.DatasetDict | hub.IterableDatasetDict):
        raise InvalidArgumentError(f"append one of the splits {list(data)}, as in data['train']")
    if hub and isinstance(data, hub.Dataset | hub.IterableDataset):
        return _of_hub(data, hub)
    if _is_frame(data):
        data = _frame_columns(data)
    if isinstance(data, Mapping):
        categories = {name: categories_of(column) for name, column in data.items()}
        return Input(lambda: _slices(data), repeatable=True, class_names=categories)
    if hasattr(data, "__arrow_c_stream__") and getattr(data, "ndim", 2) > 1:
        return _of_arrow(data)
    if names := getattr(getattr(data, "dtype", None), "names", None):
        return open_input({name: data[name] for name in names})
    if hasattr(data, "__array__"):
        return open_input({"data": data})
    if isinstance(data, list | tuple):
        return Input(lambda: _gather(data, keep=lambda value: value), repeatable=True)
    if isinstance(data, str | bytes) or not (
        isinstance(data, Iterable) or hasattr(data, "__getitem__")
    ):
        raise TypeError(
            "data must be a dict of columns, an array, a table, a Hugging Face dataset or an "
            f"iterable of dicts, not {type(data).__name__}; `croupier ingest` reads files"
        )
    return Input(lambda: _gather(data, keep=snapshot), repeatable=False)


def repeatable(data: Any) -> Input:
    """Opens the data, and keeps it in memory if it can be read only once."""
    opened = open_input(data)
    if opened.repeatable:
        return opened
    parts = [
        part if isinstance(part, Chunk) else importlib.import_module("pyarrow").table(part)
        for part in opened.parts()
    ]
    return Input(lambda: parts, True, opened.rows, opened.class_names)


def length_of(name: str, column: Any) -> int:
    if (
        isinstance(column, str | bytes | Mapping)
        or not hasattr(column, "__getitem__")
        or not getattr(column, "ndim", 1)
    ):
        raise InvalidArgumentError(
            f"{name} is a {type(column).__name__}, but must have an entry for each sample"
        )
    return len(column)


def categories_of(column: Any) -> list[str]:
    """Returns a pandas column's categories in their own order, or [] unless they are text."""
    names = list(getattr(getattr(column, "dtype", None), "categories", ()))
    return names if all(isinstance(name, str) for name in names) else []


def _is_frame(data: Any) -> bool:
    return hasattr(data, "iloc") and data.ndim == 2


def _frame_columns(frame: Any) -> dict[str, Any]:
    """Returns the columns, with any named index. An unnamed one only says how rows were picked."""
    frame = frame.reset_index([name for name in frame.index.names if name is not None])
    if frame.columns.has_duplicates:
        raise InvalidArgumentError(f"a name appears twice among the columns {[*frame.columns]}")
    return {str(name): column for name, column in frame.items()}


def _size(value: Any) -> int:
    """Returns a value's approximate size in bytes."""
    if isinstance(value, str | bytes | bytearray):
        return 8 + len(value)
    if isinstance(value, Mapping):
        return sum(map(_size, value.values()))
    if isinstance(value, list | tuple) or getattr(value, "dtype", None) == np.dtype(object):
        some = value[:: max(1, len(value) // 16)]
        return 8 + sum(map(_size, some)) * len(value) // max(1, len(some))
    return int(getattr(value, "nbytes", 8))


def _rows_in_chunk(count: int, size: int) -> int:
    return max(1, min(_MOST_ROWS, _CHUNK_BYTES * count // max(1, size)))


def _slices(columns: Mapping[str, Any]) -> Iterator[Chunk]:
    """Columns with no samples still make a chunk, which shows their types."""
    lengths = {name: length_of(f"column {name!r}", column) for name, column in columns.items()}
    count = max(lengths.values(), default=0)
    if any(length != count for length in lengths.values()):
        raise InvalidArgumentError(f"the columns differ in length: {lengths}")
    rows = _rows_in_chunk(count, sum(map(_size, columns.values())))
    for first in range(0, max(count, 1), rows):
        part = {name: column[first : first + rows] for name, column in columns.items()}
        yield Chunk(min(rows, count - first), part)


def snapshot(value: Any) -> Any:
    """Copies a value, since a generator may fill the same buffer again for its next sample."""
    if isinstance(value, np.ndarray):
        return value.copy()
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, Mapping):
        return {name: snapshot(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        flat = set(map(type, value)) <= {int, float}
        return list(value if flat else map(snapshot, value))
    return value.detach().clone() if hasattr(value, "detach") else value


def _gather(samples: Iterable[Any], keep: Callable[[Any], Any]) -> Iterator[Chunk]:
    """Gathers samples into chunks. A sample that lacks a column gets a null in it."""
    chunk, size = Chunk(0, {}), 0
    for index, sample in enumerate(samples):
        if not isinstance(sample, Mapping):
            if chunk.count or not _is_frame(sample):
                raise InvalidArgumentError(
                    f"sample {index} is a {type(sample).__name__}, not a dict; name the parts, "
                    'as in append(dataset, {"x": x}, labels=y)'
                )
            yield from _slices(_frame_columns(sample))
            continue
        for name, value in sample.items():
            if name not in chunk.columns:
                chunk.columns[name] = [None] * chunk.count
            chunk.columns[name].append(keep(value))
            size += 8 if type(value) in (int, float) else _size(value)
        chunk.count += 1
        if len(sample) < len(chunk.columns):
            for name in chunk.columns.keys() - sample.keys():
                chunk.columns[name].append(None)
        if size >= _CHUNK_BYTES or chunk.count == _MOST_ROWS:
            yield chunk
            chunk, size = Chunk(0, {}), 0
    if chunk.count:
        yield chunk


def _has_files(kind: Any) -> bool:
    """Returns whether an Arrow type is, or holds, Hugging Face's type for an image or a sound."""
    parts = [kind.field(index) for index in range(kind.num_fields)]
    names = sorted(part.name for part in parts)
    return names == ["bytes", "path"] or any(_has_files(part.type) for part in parts)


def _embedded(value: Any) -> Any:
    """Reads the files that have only a path, and shortens that path, as save_to_disk does."""
    if isinstance(value, list):
        return list(map(_embedded, value))
    if not isinstance(value, dict):
        return value
    if value.keys() == {"bytes", "path"} and value["bytes"] is None and value["path"]:
        path = Path(value["path"])
        return {"bytes": path.read_bytes(), "path": path.name}
    return {name: _embedded(part) for name, part in value.items()}


def _with_files(tables: Iterable[Any]) -> Iterator[Any]:
    import pyarrow as pa

    for table in tables:
        for first in range(0, max(len(table), 1), _MOST_HUB_ROWS):
            part = table.slice(first, _MOST_HUB_ROWS)
            for index, column in enumerate(part.schema):
                if _has_files(column.type):
                    values = pa.array(_embedded(part[index].to_pylist()), column.type)
                    part = part.set_column(index, column, values)
            yield part


def _of_arrow(data: Any) -> Input:
    rows = len(data) if hasattr(data, "__len__") else None
    arrow = sys.modules.get("pyarrow")
    schema = getattr(data, "schema", None)
    files = arrow and isinstance(schema, arrow.Schema) and any(map(_has_files, schema.types))
    if arrow and files and rows != 0:
        read = arrow.RecordBatchReader.from_stream
        return Input(lambda: _with_files(read(data)), rows is not None, rows)
    return Input(lambda: [data], rows is not None, rows)


def _of_hub(data: Any, hub: Any) -> Input:
    """Reads a Hugging Face dataset as Arrow, which leaves images and sounds encoded."""

    def parts() -> Iterator[Any]:
        # The features name the classes, and a table's copy of them may be out of date.
        tables = data.with_format("arrow").iter(_MOST_HUB_ROWS)
        return _with_files(table.replace_schema_metadata() for table in tables)

    if isinstance(data, hub.Dataset) and data.format["type"] != "custom":
        shown = data.column_names if data.format["output_all_columns"] else data.format["columns"]
        # The format's own list may be in any order.
        data = data.select_columns([name for name in data.column_names if name in shown])
    if isinstance(data, hub.Dataset) and data.format["type"] == "custom":
        opened = Input(lambda: _gather(data, keep=snapshot), repeatable=False)
    else:
        opened = Input(parts, repeatable=isinstance(data, hub.Dataset))
    for name, feature in (data.features or {}).items():
        opened.class_names[name] = feature.names if isinstance(feature, hub.ClassLabel) else []
    return opened
