"""Shows sources and samples as tables in a notebook.

All that came from a user passes through `_text`, and every picture is a PNG that is written here
from pixels. The size of the HTML has a bound, whatever the data.
"""

import base64
import dataclasses
import html
import io
import itertools
import re
import reprlib
import struct
import sys
import warnings
import zlib
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from croupier._field import widen_bfloat16
from croupier._ragged import Ragged, is_tensor

if TYPE_CHECKING:
    from croupier._batch import Samples
    from croupier._source import SourceInfo

# A longer batch shows its first and its last samples, since the padding is at the end.
_FIRST_SAMPLES, _LAST_SAMPLES = 12, 4
MOST_FIELDS = 24
_MOST_ROWS = 50
_MOST_CHARACTERS = 200
_MOST_NUMBERS = 8
_MOST_THUMBNAILS = 64
_THUMBNAIL_SIDE = 64
_LEAST_IMAGE_SIDE = 8
_MOST_PIXELS = 1 << 24
_MOST_IMAGE_BYTES = 1 << 25
_MOST_ENCODED_BYTES = 1 << 22
# Pillow knows more formats, but hands some of them to other programs.
_IMAGE_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF")
_IMAGE_START = re.compile(rb"\xff\xd8\xff|\x89PNG|GIF8|RIFF....WEBP|BM....\0\0|II\*\0|MM\0\*", re.S)
# These are control characters, overrides of the writing direction, and lone surrogates.
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLUMNS = {
    "keys": "key",
    "labels": "label",
    "timestamps": "timestamp",
    "weights": "weight",
    "sources": "source",
}


def source_html(source: "SourceInfo") -> str:
    """Returns a table of a source's properties, and one for each list that it has."""
    facts = _facts(source)
    title = f"{facts.pop('kind')} {facts.pop('name')}"
    fields, mixed = facts.pop("fields", {}), facts.pop("sources", ())
    names, counts = facts.pop("label_names", ()), facts.pop("label_counts", {})
    weightings, packing = facts.pop("weightings", {}), facts.pop("packing", None)
    annotation = facts.pop("annotation", None)
    if not mixed:
        facts.pop("weights_in_tokens", None)
        facts.pop("shuffle_turns", None)
    if not annotation and source.parent == source.dataset:
        facts.pop("parent", None)
    tables = [_properties(title, facts)]
    if fields:
        tables.append(_list("fields", ("name", "type"), fields.items(), len(fields)))
    if labels := range(len(names)) or sorted(counts):
        header = ["label", *["name"] * bool(names), *["samples"] * bool(counts)]
        rows = (
            [label, *names[label : label + 1], *[counts.get(label, 0)] * bool(counts)]
            for label in labels
        )
        tables.append(_list("labels", header, rows, len(labels)))
    if mixed:
        header = [name.replace("_", " ") for name in _facts(mixed[0])]
        tables.append(_list("sources", header, (_facts(one).values() for one in mixed), len(mixed)))
    if weightings:
        header = ["from position", "weights"]
        tables.append(_list("weightings", header, weightings.items(), len(weightings)))
    if packing:
        tables.append(_properties("packing", _facts(packing)))
    if annotation:
        tables.append(_properties("annotation", _facts(annotation)))
    return _framed(tables)


def sections_html(sections: Iterable[tuple[str, Sequence[Sequence[str]]]]) -> str:
    """Returns a table for each title and its rows of text."""
    return _framed([_list(title, (), rows, len(rows)) for title, rows in sections])


def samples_html(samples: "Samples") -> str:
    """Returns a table with a row for each sample, and a column for each field."""
    count, attributes = len(samples), vars(samples)
    columns = [
        (title, attributes[name], None, False)
        for name, title in _COLUMNS.items()
        if attributes.get(name) is not None
    ]
    columns += [
        (name, values, samples.nulls.get(name), name in samples._bfloat16)
        for name, values in itertools.islice(samples.fields.items(), MOST_FIELDS)
    ]
    # A batch that has passed through JAX may have lost these numbers.
    place = {
        name: attributes[name]
        for name in ("epoch", "step", "micro_step", "padding")
        if isinstance(attributes.get(name), int)
    }
    caption = [f"{count:,} samples"]
    caption += [f"{name.replace('_', ' ')} {value:,}" for name, value in place.items()]
    if (hidden := len(samples.fields) - MOST_FIELDS) > 0:
        caption.append(f"{hidden:,} more fields are not shown")

    cells, rows = _Cells(count), []
    mask = _readable(samples.mask) if hasattr(type(samples), "mask") else None
    gap = range(_FIRST_SAMPLES, count - _LAST_SAMPLES)
    for index in (*range(gap.start), *range(gap.stop, count)) if gap else range(count):
        if gap and index == gap.stop:
            rows.append([_note(f"{len(gap):,} more")])
        number = str(index)
        if index >= count - place.get("padding", 0):
            number += " " + _note("padding")
        elif mask is not None and not mask[index]:
            number += " " + _note("masked")
        rows.append([number, *(cells.show(index, *column) for _, *column in columns)])
    header = ["", *(title for title, *_ in columns)]
    return _framed([_table(", ".join(caption), header, rows)])


class _Cells:
    """Shows the values of one table, and counts its thumbnails."""

    def __init__(self, samples: int) -> None:
        self._samples = samples
        self._thumbnails = 0

    def show(self, index: int, values: Any, nulls: Any, bfloat16: bool) -> str:
        # A transform may have set a field to anything, and one value must not hide the others.
        try:
            if values is None:
                return _note("null")
            if (values := _readable(values)) is None:
                return _note("not on this host")
            if nulls is not None and _readable(nulls)[index]:
                return _note("null")
            if isinstance(values, Ragged):
                return self._ragged(values, index)
            if isinstance(values, str | bytes | dict) or len(values) != self._samples:
                return _note(f"one {type(values).__name__} for all samples")
            return self._value(values[index], bfloat16)
        except Exception:
            return _note(f"this {type(values).__name__} cannot be shown")

    def _ragged(self, ragged: Ragged, index: int) -> str:
        if ragged.nulls is not None and ragged.nulls[index]:
            return _note("null")
        value = ragged.values[int(ragged.offsets[index]) : int(ragged.offsets[index + 1])]
        if ragged.dtype in ("text", "json"):
            # A character has at most four bytes, so this is more than what is shown.
            start = _numpy(value[: 4 * _MOST_CHARACTERS + 4])
            return _text(start.tobytes().decode(errors="replace"))
        if ragged.dtype == "bytes":
            return self._bytes(_numpy(value))
        if ragged.dtype not in ("cbor", "npy"):
            return self._array(value, ragged.dtype == "bfloat16")
        if len(value) > _MOST_ENCODED_BYTES:
            return _note(f"{len(value):,} bytes of {ragged.dtype}")
        return self._value(Ragged(_numpy(value), [0, len(value)], None, ragged.dtype)[0], False)

    def _value(self, value: Any, bfloat16: bool) -> str:
        pillow = sys.modules.get("PIL.Image")
        if value is None:
            return _note("null")
        if isinstance(value, str):
            return _text(value)
        if isinstance(value, bytes):
            return self._bytes(np.frombuffer(value, np.uint8))
        if pillow and isinstance(value, pillow.Image):
            return self._image(value.copy(), "image")
        if hasattr(value, "shape"):
            return self._array(value, bfloat16)
        return _text(reprlib.repr(value))

    def _array(self, array: Any, bfloat16: bool) -> str:
        """Shows a sample's array or tensor, and converts only the part that is shown."""
        shape = tuple(array.shape)
        if not shape:
            return _text(str(_numpy(array, bfloat16)))
        dtype = str(array.dtype).removeprefix("torch.")
        dtype = "bfloat16" if bfloat16 and dtype == "uint16" else dtype
        title = _note(f"{dtype}{list(shape)}")
        if (axes := _image_axes(shape, dtype)) and self._may_draw():
            stride = -(-max(shape[axis] for axis in axes[:2]) // _THUMBNAIL_SIDE)
            part = [slice(None, None, stride if axis in axes[:2] else 1) for axis in sorted(axes)]
            pixels = _numpy(array[tuple(part)], bfloat16).transpose(axes)
            return f"{_png(_as_bytes(np.atleast_3d(pixels)))}<br>{title}"
        size, corner = 1, list[slice]()
        for extent in reversed(shape):
            corner.insert(0, slice(-(-_MOST_NUMBERS // max(size, 1))))
            size *= extent
        first = _numpy(array[tuple(corner)], bfloat16).ravel()[:_MOST_NUMBERS]
        numbers = [f"{each:.4g}" if first.dtype.kind == "f" else str(each) for each in first]
        return f"{_text(', '.join(numbers + ['…'] * (size > _MOST_NUMBERS)))}<br>{title}"

    def _bytes(self, data: Any) -> str:
        size, start = f"{len(data):,} bytes", data[:24].tobytes()
        if not _IMAGE_START.match(start):
            return f"{_text(repr(start) + '…' * (len(data) > len(start)))}<br>{_note(size)}"
        if len(data) > _MOST_IMAGE_BYTES:
            return _note(f"{size}, too large for a thumbnail")
        try:
            from PIL import Image
        except ImportError:
            return _note(f"{size}; install Pillow for a thumbnail")
        try:
            # Pillow warns of huge images, which `_image` does not decode, and of odd metadata.
            with (
                warnings.catch_warnings(action="ignore"),
                Image.open(io.BytesIO(data), formats=_IMAGE_FORMATS) as image,
            ):
                return self._image(image, f"{size}, {image.format}")
        except Image.DecompressionBombError:
            return _note(f"{size}, too large for a thumbnail")
        # Pillow's decoders raise errors of many types.
        except Exception:
            return _note(f"{size}, not a readable image")

    def _image(self, image: Any, title: str) -> str:
        """Shows an image of Pillow's, which is shrunk in place."""
        title += f" {image.width} × {image.height}"
        # A JPEG is decoded at a fraction of its size, and so may be larger.
        if image.width * image.height > _MOST_PIXELS * (4 if image.format == "JPEG" else 1):
            return _note(f"{title}, too large for a thumbnail")
        if not self._may_draw():
            return _note(title)
        if image.mode.startswith(("I", "F")):
            image = image.convert("F")
        image.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
        pixels = np.asarray(image if image.mode == "F" else image.convert("RGBA"))
        return f"{_png(_as_bytes(np.atleast_3d(pixels)))}<br>{_note(title)}"

    def _may_draw(self) -> bool:
        self._thumbnails += 1
        return self._thumbnails <= _MOST_THUMBNAILS


def _readable(values: Any) -> Any:
    """Returns an array of JAX's as NumPy's, or None if other hosts have parts of it.

    A sharded array cannot always be indexed. Any other value is returned as it is.
    """
    if not hasattr(values, "is_fully_addressable"):
        return values
    return np.asarray(values) if values.is_fully_addressable else None


def _numpy(array: Any, bfloat16: bool = False) -> Any:
    """Returns an array of NumPy's, torch's or JAX's as NumPy's, with bfloat16 as float32."""
    if is_tensor(array):
        narrow = array.dtype == sys.modules["torch"].bfloat16
        return (array.float() if narrow else array).numpy(force=True)
    array = np.asarray(array)
    if bfloat16 and array.dtype == np.uint16:
        return widen_bfloat16(array)
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def _image_axes(shape: tuple[int, ...], dtype: str) -> tuple[int, ...] | None:
    """Returns the axes of the height, the width and any channels, if the shape is an image's."""
    if len(shape) == 2 and min(shape) >= _LEAST_IMAGE_SIDE:
        # Rows of wider integers are more often tokens than pixels.
        return (0, 1) if dtype in ("uint8", "bool") or "float" in dtype else None
    if len(shape) == 3 and re.search("int|float|bool", dtype):
        for axes in (0, 1, 2), (1, 2, 0):
            height, width, channels = (shape[axis] for axis in axes)
            if channels in (1, 3, 4) and min(height, width) >= _LEAST_IMAGE_SIDE:
                return axes
    return None


def _as_bytes(pixels: Any) -> Any:
    """Returns pixels as uint8. Values outside 0 to 1, as after normalizing, are stretched."""
    if pixels.dtype == np.uint8:
        return pixels
    pixels = np.nan_to_num(pixels.astype(np.float64), posinf=0, neginf=0).clip(-1e300, 1e300)
    low, high = pixels.min(), pixels.max()
    if low < 0 or high > 1:
        pixels = (pixels - low) / (high - low or 1)
    return (pixels * 255).round().astype(np.uint8)


def _png(pixels: Any) -> str:
    """Returns the tag of an image, given uint8 pixels by height, width and 1, 3 or 4 channels."""
    height, width, channels = pixels.shape
    # Each row starts with the number of its filter, which is 0 for none.
    rows = np.pad(pixels.reshape(height, -1), ((0, 0), (1, 0)))
    header = struct.pack(">IIBB3x", width, height, 8, {1: 0, 3: 2, 4: 6}[channels])
    data = b"\x89PNG\r\n\x1a\n"
    for chunk in b"IHDR" + header, b"IDAT" + zlib.compress(rows.tobytes()), b"IEND":
        data += struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return f'<img alt="thumbnail" src="data:image/png;base64,{base64.b64encode(data).decode()}">'


def _facts(record: Any) -> dict[str, Any]:
    """Returns a dataclass's values by name, without those that are None."""
    values = {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    return {name: value for name, value in values.items() if value is not None}


def _properties(caption: str, facts: dict[str, Any]) -> str:
    rows = [(name.replace("_", " "), value) for name, value in facts.items()]
    return _list(caption, (), rows, len(rows))


def _list(caption: str, header: Sequence[str], rows: Iterable[Iterable[Any]], count: int) -> str:
    """Returns a table of the first of `count` rows of plain values."""
    shown = [[_plain(value) for value in row] for row in itertools.islice(rows, _MOST_ROWS)]
    if count > len(shown):
        shown.append([_note(f"{count - len(shown):,} more")])
    return _table(caption, header, shown)


def _plain(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, tuple):
        more = ["…"] * (len(value) > _MOST_ROWS)
        return ", ".join([*map(_plain, value[:_MOST_ROWS]), *more])
    return _text(str(value))


def _table(caption: str, header: Sequence[Any], rows: Iterable[Iterable[str]]) -> str:
    """Returns a table. The caption and the header are text, and the cells are HTML."""
    head = "".join(f"<th>{_text(str(title))}</th>" for title in header)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return (
        f"<table><caption>{_text(caption)}</caption>"
        f"{head and f'<thead><tr>{head}</tr></thead>'}<tbody>{body}</tbody></table>"
    )


def _framed(tables: list[str]) -> str:
    # The classes keep MathJax from reading text between dollar signs as a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="white-space: pre-wrap">'
        f"{''.join(tables)}</div>"
    )


def _note(text: str) -> str:
    """Returns a remark, which looks unlike any text of a user's."""
    return f'<i style="opacity: 0.7">{_text(text)}</i>'


def _text(text: str) -> str:
    short = text[:_MOST_CHARACTERS] + "…" * (len(text) > _MOST_CHARACTERS)
    return html.escape(_UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], short))
