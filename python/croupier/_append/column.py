"""A column on its way to the server: what type it suggests, and how it takes a given one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from croupier._field import NUMBERS, STRINGS, Field
from croupier.errors import InvalidArgumentError

Array = NDArray[Any]
Shape = tuple[int | None, ...]


@dataclass
class Column:
    """The values of some consecutive samples.

    Attributes:
        dtype: A `Field`'s dtype, or a NumPy date type. None if there is no value to tell by.
        values: The values of the samples that are not null. Without `lengths`, the array has a row
            for each sample; with `lengths`, it has the samples' rows, or their bytes, end to end. A
            bfloat16 is a uint16.
        lengths: The length of each sample that is not null.
        nulls: A flag for each sample, or None if no sample is null.
    """

    dtype: str | None
    values: Array
    lengths: Array | None = None
    nulls: Array | None = None

    @classmethod
    def of_array(cls, array: Array, lengths: Array | None = None) -> "Column":
        if array.dtype.name not in NUMBERS and array.dtype.kind != "M":
            raise InvalidArgumentError(f"values of dtype {array.dtype} cannot be stored")
        bits = array.view(np.uint16) if array.dtype.name == "bfloat16" else array
        return cls(array.dtype.name, bits, lengths)

    @classmethod
    def of_nulls(cls, count: int) -> "Column":
        return cls(
            None, np.empty(0), np.empty(0, np.int64), np.ones(count, bool) if count else None
        )

    @property
    def shape(self) -> Shape:
        rows = self.lengths is not None and self.dtype not in STRINGS
        return (None,) * rows + self.values.shape[1:]

    def cast(self, dtype: str) -> Array:
        """Returns the values in a numeric type. Floats may be rounded; nothing else may change."""
        stored = np.dtype(np.uint16 if dtype == "bfloat16" else dtype)
        if self.dtype in (dtype, None):
            return np.ascontiguousarray(self.values, stored)
        if self.dtype not in NUMBERS:
            raise InvalidArgumentError(f"it holds {self.dtype}, where {dtype} is due")
        values = _widen(self.values) if self.dtype == "bfloat16" else self.values
        with np.errstate(all="ignore"):
            result = _narrow(values) if dtype == "bfloat16" else values.astype(stored, order="C")
            seen = _widen(result) if dtype == "bfloat16" else result
            if values.dtype.kind == seen.dtype.kind == "f":
                wrong = np.isinf(seen) & np.isfinite(values)
            else:
                wrong = (seen.astype(values.dtype) != values) | ((seen < 0) != (values < 0))
        if wrong.any():
            raise InvalidArgumentError(f"the value {values[wrong][0]} does not fit {dtype}")
        return result

    def encode(self, field: Field) -> tuple[Array, Array | None, Array | None]:
        """Returns the bytes, lengths and null flags to send for a field of this type."""
        if self.nulls is not None and not field.nullable:
            raise InvalidArgumentError(f"a sample has no value, and the type is {field}")
        if field.dtype not in STRINGS:
            values, lengths = self._arrange(self.cast(field.dtype), field)
        elif self.dtype == field.dtype or not len(self.values):
            values, lengths = self.values, self.lengths
        else:
            raise InvalidArgumentError(f"it holds {self.dtype}, where {field.dtype} is due")
        if lengths is None:
            values = self._spread(values)
        else:
            # A length too large for uint32 is clamped. The client still refuses it, since it is far
            # past the limit for a sample.
            lengths = self._spread(np.minimum(lengths, 2**32 - 1, dtype=np.int64).astype(np.uint32))
        nulls = None if self.nulls is None else np.ascontiguousarray(self.nulls).view(np.uint8)
        return values.reshape(-1).view(np.uint8), lengths, nulls

    def scalars(self, dtype: str) -> Array:
        """Returns one number for each sample, as keys and labels need."""
        return self.encode(Field(dtype))[0].view(dtype)

    def _arrange(self, values: Array, field: Field) -> tuple[Array, Array | None]:
        """Fits the values to the field: equally many rows become a tensor, or a tensor rows."""
        lengths = self.lengths
        if self.dtype is None and lengths is not None and not lengths.any():
            values = values.reshape([0, *(extent or 0 for extent in field.shape[1:])])
            if not field.shape and not len(lengths):
                return values, None
        elif lengths is None and values.ndim > 1:
            lengths = np.full(len(values), values.shape[1])
            values = values.reshape(len(values) * values.shape[1], *values.shape[2:])
        if lengths is None and not field.shape:
            return values, None
        if lengths is not None and field.shape and values.shape[1:] == field.shape[1:]:
            rows = field.shape[0]
            if rows is None:
                return values, lengths
            if (lengths == rows).all():
                return values.reshape(len(lengths), rows, *values.shape[1:]), None
            lengths = lengths[lengths != rows]
        shape = () if lengths is None else (*lengths[:1].tolist(), *values.shape[1:])
        raise InvalidArgumentError(f"a sample has the shape {shape}, and the type is {field}")

    def _spread(self, present: Array) -> Array:
        """Returns an entry for every sample, with zeros where the nulls are."""
        if self.nulls is None:
            return present
        spread = np.zeros((len(self.nulls), *present.shape[1:]), present.dtype)
        spread[~self.nulls] = present
        return spread


class Guess:
    """The narrowest type that holds all the columns that it has seen."""

    def __init__(self, nullable: bool) -> None:
        self._dtype: str | None = None
        self._shape: Shape = ()
        self._nullable = nullable
        self._rows = False

    def see(self, column: Column) -> None:
        self._nullable |= column.nulls is not None
        dtype, shape = column.dtype, column.shape
        if dtype is None:
            self._rows |= column.lengths is not None and len(column.lengths) > 0
            return
        if dtype not in NUMBERS + STRINGS:
            raise InvalidArgumentError("dates can be the timestamps, but not a field")
        if self._dtype is None:
            self._dtype, self._shape = dtype, shape
        if dtype != self._dtype:
            if {dtype, self._dtype} & {*STRINGS, "bfloat16"}:
                raise InvalidArgumentError(f"it mixes {self._dtype} and {dtype}")
            self._dtype = np.promote_types(dtype, self._dtype).name
        if len(shape) != len(self._shape) or shape[1:] != self._shape[1:]:
            raise mixed_shapes(self._shape, shape)
        self._rows |= shape != self._shape

    def field(self) -> Field:
        if self._dtype is None:
            raise InvalidArgumentError("it has no value to tell its type by")
        shape = (None, *self._shape[1:]) if self._rows and self._shape else self._shape
        return Field(self._dtype, shape, self._nullable)


def mixed_shapes(one: Shape, other: Shape) -> InvalidArgumentError:
    return InvalidArgumentError(
        f"it mixes the shapes {one} and {other}, and only the first extent may vary; "
        "store such values as bytes"
    )


def _widen(bfloat16: Array) -> Array:
    return (bfloat16.astype(np.uint32) << 16).view(np.float32)


def _narrow(values: Array) -> Array:
    """Rounds to the nearest bfloat16, and on a tie to the even one."""
    bits = values.astype(np.float32, order="C").view(np.uint32)
    rounded = (bits + (0x7FFF + ((bits >> 16) & 1))) >> 16
    return np.where(np.isnan(values), 0x7FC0, rounded).astype(np.uint16)
