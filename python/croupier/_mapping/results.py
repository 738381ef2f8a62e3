"""What the function returns for a batch, and whether that is what was stored before."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from croupier import _native
from croupier._append.arrays import Array, Layout, table_of
from croupier._append.inputs import Input, length_of, snapshot
from croupier._append.request import Request, Shaping
from croupier._batch import Batch, Samples
from croupier._field import widen_bfloat16
from croupier._ragged import Ragged
from croupier.errors import InvalidArgumentError

# The column of positions, which are the keys of a draft.
_POSITIONS = "keys="
# Another device or batch size may change a float's last digits.
_TOLERANCE = 1e-3


@dataclass
class Result:
    """The function's columns for the samples with `keys`, which stand from `first` to `end`."""

    first: int
    end: int
    keys: Array
    table: Layout


class Function:
    """Calls the user's function, and checks what it returns.

    `roles` maps "labels" and "weights" to the names of the columns that hold them.
    """

    def __init__(
        self, call: Callable[[Batch], Any], roles: Mapping[str, str], shaping: Shaping
    ) -> None:
        self._call, self._roles, self._shaping = call, roles, shaping
        self._names: set[str] | None = None

    def __call__(self, batch: Batch) -> Result:
        # The function may change the batch, and may fill its own arrays again for the next.
        keys, first, end = np.array(batch.keys), batch.position, batch.position + len(batch)
        try:
            columns = {
                name: values if isinstance(values, list) else snapshot(values)
                for name, values in self._checked(self._call(batch), len(keys)).items()
            }
            table = table_of(len(keys), {**columns, _POSITIONS: np.arange(first, end)}, True)
        except Exception as error:
            shown = ", ".join(map(str, keys if len(keys) <= 8 else [*keys[:6], "...", keys[-1]]))
            error.add_note(f"croupier: map was at the {len(keys)} samples with the keys {shown}")
            raise
        return Result(first, end, keys, table)

    def _checked(self, columns: Any, count: int) -> Mapping[str, Any]:
        if not isinstance(columns, Mapping) or isinstance(columns, Samples):
            raise TypeError(
                'the function must return a dict of columns, as in {"score": scores}, not '
                f"{type(columns).__name__}"
            )
        for name, values in columns.items():
            if (rows := length_of(f"column {name!r}", values)) != count:
                raise InvalidArgumentError(
                    f"the function returned {rows} rows of {name!r} for {count} samples; to leave "
                    "samples out, return a field and select by it"
                )
        self._names = set(columns) if self._names is None else self._names
        if not columns or set(columns) != self._names:
            raise InvalidArgumentError(
                f"the function returned the columns {[*columns]}, and must return the same ones, "
                "at least one, for every batch"
            )
        for role, name in self._roles.items():
            if name not in columns:
                raise InvalidArgumentError(
                    f"{role}={name!r} is none of the function's columns {[*columns]}"
                )
        return columns

    def request(self, results: Sequence[Result]) -> Request:
        tables = Input(lambda: [result.table for result in results], repeatable=True)
        return Request(tables, {"keys": _POSITIONS, **self._roles}, self._shaping)

    def converted(self, client: _native.Client, source: str, result: Result) -> "Values":
        """Returns a result as the source would hold it."""
        schema, views, label_names = _native.convert_values(client, source, self.request([result]))
        return Values(Samples(schema[-1], views), label_names)


@dataclass
class Values:
    """Some samples, and the names that their labels stand for, if any."""

    samples: Samples
    label_names: Sequence[str]

    def agree_with(self, other: "Values") -> bool:
        """Returns whether the other samples have all of these values."""
        ours, theirs = self.samples, other.samples
        pairs = []
        if ours.labels is not None and self.label_names:
            pairs.append((self._named_labels(), other._named_labels()))
        elif ours.labels is not None:
            pairs.append((ours.labels, theirs.labels))
        if ours.weights is not None:
            pairs.append((ours.weights, theirs.weights))
        for name in ours.fields:
            pairs += zip(self._arrays(name), other._arrays(name), strict=True)
        return all(_close(*pair) for pair in pairs)

    def _named_labels(self) -> Array | None:
        return np.array(self.label_names)[self.samples.labels] if self.label_names else None

    def _arrays(self, name: str) -> tuple[Array, Array, Array]:
        """Returns a field's elements, lengths and nulls, for the samples that have a value."""
        samples = self.samples
        field = samples.fields[name]
        nulls = samples.nulls.get(name, np.zeros(len(samples), bool))
        ragged = isinstance(field, Ragged)
        values = field.values if ragged else field[~nulls]
        values = widen_bfloat16(values) if name in samples._bfloat16 else values
        return values, field.lengths if ragged else np.empty(0), nulls


def _close(ours: Array | None, theirs: Array | None) -> bool:
    if ours is None or theirs is None or ours.shape != theirs.shape:
        return False
    if ours.dtype.kind != "f":
        return np.array_equal(ours, theirs)
    scale = np.abs(theirs[np.isfinite(theirs)].astype(np.float64))
    least = _TOLERANCE * float(np.median(scale)) if scale.size else 0
    return np.allclose(ours, theirs, rtol=_TOLERANCE, atol=least, equal_nan=True)
