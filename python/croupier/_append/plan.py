"""Settles an append's schema, and makes its uploads."""

import contextlib
import importlib
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from croupier import _native
from croupier._append import from_python
from croupier._append.column import Array, Column, Guess
from croupier._append.inputs import Chunk, categories_of, length_of, open_input
from croupier._field import Field
from croupier._ragged import Ragged
from croupier._source import INTEGER_LABELS, NAMED_LABELS, NO_LABELS, SourceDetails
from croupier.errors import FailedPreconditionError, InvalidArgumentError

_ROLE_TYPES = {"keys": "int64", "labels": "int64", "timestamps": "int64", "weights": "float32"}


@contextlib.contextmanager
def about(subject: str, advice: str = "") -> Iterator[None]:
    try:
        yield
    except (InvalidArgumentError, UnicodeEncodeError) as error:
        raise InvalidArgumentError(f"{subject}: {error}{advice}") from None


def _from_pandas(column: Any) -> Any:
    """A NaN among NumPy's floats is a value. Whatever else pandas calls missing is a null."""
    dtype = getattr(column, "dtype", None)
    if not isinstance(dtype, np.dtype | None):
        # NumPy would make floats or objects of pandas' own types.
        return importlib.import_module("pyarrow").array(column)
    if dtype == np.dtype(object):
        return [None if null else v for v, null in zip(column, column.isna(), strict=True)]
    return column


def _column_of(values: Any) -> Column:
    if hasattr(values, "isna"):
        values = _from_pandas(values)
    arrow = sys.modules.get("pyarrow")
    if arrow and isinstance(values, arrow.Array | arrow.ChunkedArray):
        from croupier._append import from_arrow

        return from_arrow.column_of(values)
    return from_python.column_of(values)


class Plan:
    """The schema and the uploads of one append.

    `roles` maps "keys", "labels", "timestamps" and "weights" to a column's name or an array. See
    `Client.append`.
    """

    def __init__(
        self,
        data: Any,
        roles: Mapping[str, Any],
        fields: Mapping[str, Field],
        label_names: Sequence[str] | None,
        timestamp_unit: str,
        existing: SourceDetails | None,
    ) -> None:
        if timestamp_unit not in ("s", "ms", "us", "ns"):
            raise InvalidArgumentError(
                f"timestamp_unit {timestamp_unit!r} is none of s, ms, us, ns"
            )
        if data is None:
            arrays = {role: given for role, given in roles.items() if not isinstance(given, str)}
            if not arrays:
                raise InvalidArgumentError("there is nothing to append: give data, or keys=")
            data, roles = arrays, {**roles, **{role: role for role in arrays}}
        self._input = open_input(data)
        self._roles = roles
        self._role_columns = {given for given in roles.values() if isinstance(given, str)}
        self._timestamp_unit = timestamp_unit
        self._existing = existing
        self._fields = {**(existing.fields if existing else {}), **fields}
        self._guessed: set[str] = set()
        self._label_names = self._known_label_names(label_names)
        self._text_labels = False
        self._survey(fields)

    @property
    def repeatable(self) -> bool:
        return self._input.repeatable

    @property
    def schema(self) -> "_native.SchemaRecord":
        labels = NAMED_LABELS if self._label_names or self._text_labels else INTEGER_LABELS
        return (
            labels if "labels" in self._roles else NO_LABELS,
            "timestamps" in self._roles,
            "weights" in self._roles,
            False,
            [(name, f.dtype, f.shape, f.nullable) for name, f in self._fields.items()],
        )

    def uploads(self) -> Iterator["_native.Upload"]:
        numbers = {name: number for number, name in enumerate(self._label_names)}
        named = total = 0
        for chunk, roles in self._split(self._input.chunks()):
            arrays = {}
            for role, values in roles.items():
                with about(role):
                    arrays[role] = self._role_array(role, _column_of(values), numbers)
            keys, labels, timestamps, weights = map(arrays.get, _ROLE_TYPES)
            new = list(numbers)[named:] if len(numbers) > named else []
            yield new, (chunk.count, keys, labels, timestamps, weights, self._encode(chunk))
            named, total = len(numbers), total + chunk.count
        for role, given in self._roles.items():
            if not isinstance(given, str) and len(given) != total:
                raise InvalidArgumentError(f"there are {len(given)} {role} for {total} samples")

    def _known_label_names(self, given: Sequence[str] | None) -> list[str]:
        """Returns the names that integer labels stand for, or [] if they are plain integers."""
        column = self._roles.get("labels")
        if given is not None:
            if column is None or len(set(given)) < len(given):
                raise InvalidArgumentError("label_names needs labels=, and names that all differ")
            return list(given)
        if column is None:
            return []
        stored = list(self._existing.label_names) if self._existing else []
        if self._existing and not stored:
            return []
        named = isinstance(column, str)
        return (self._input.class_names.get(column) if named else categories_of(column)) or stored

    def _split(self, chunks: Iterable[Chunk]) -> Iterator[tuple[Chunk, dict[str, Any]]]:
        """Yields each chunk's fields, and its values for each role."""
        first = 0
        for chunk in chunks:
            roles = {}
            for role, given in self._roles.items():
                if not isinstance(given, str):
                    if length_of(role, given) < first + chunk.count:
                        raise InvalidArgumentError(
                            f"there are more samples than the {len(given)} {role}"
                        )
                    roles[role] = given[first : first + chunk.count]
                elif given in chunk.columns:
                    roles[role] = chunk.columns[given]
                else:
                    raise InvalidArgumentError(
                        f"{role}={given!r} is none of the columns {list(chunk.columns)}"
                    )
            rest = {name: v for name, v in chunk.columns.items() if name not in self._role_columns}
            yield Chunk(chunk.count, rest), roles
            first += chunk.count

    def _survey(self, declared: Mapping[str, Field]) -> None:
        """Guesses the types that neither the caller nor the dataset has settled."""
        if self._existing and "labels" not in self._roles:
            return
        guesses: dict[str, Guess] = {}
        order: dict[str, None] = {}
        chunks = 0
        for chunk, roles in self._split(self._input.survey()):
            if chunks == 0 and "labels" in roles:
                with about("labels"):
                    self._text_labels = _column_of(roles["labels"]).dtype == "text"
            if self._existing:
                return
            for name in guesses.keys() - chunk.columns.keys():
                guesses[name].see(Column.of_nulls(chunk.count))
            for name, values in chunk.columns.items():
                if not isinstance(name, str):
                    raise InvalidArgumentError(f"the column name {name!r} is not a str")
                order[name] = None
                if name not in declared:
                    with about(f"column {name!r}"):
                        guesses.setdefault(name, Guess(nullable=chunks > 0)).see(_column_of(values))
            chunks += 1
        if self._existing:
            return
        if not chunks and not declared:
            raise InvalidArgumentError("there is no sample to tell the types by: give fields=")
        if chunks and (
            unknown := [n for n in declared if n not in order and not declared[n].nullable]
        ):
            raise InvalidArgumentError(f"fields= names {unknown}, but the columns are {[*order]}")
        self._guessed = set(guesses)
        self._fields = {}
        for name in {**order, **declared}:
            with about(f"column {name!r}", "; give it in fields="):
                self._fields[name] = declared.get(name) or guesses[name].field()

    def _encode(self, chunk: Chunk) -> list["_native.FieldArrays"]:
        late = "; the first samples settled the types, and fields= can state others"
        if unknown := [name for name in chunk.columns if name not in self._fields]:
            raise FailedPreconditionError(
                f"schema mismatch: the input has the column {unknown[0]!r}, but the fields are "
                f"{list(self._fields)}{'' if self._existing else late}"
            )
        encoded = []
        for name, field in self._fields.items():
            advice = late if name in self._guessed and not self.repeatable else ""
            with about(f"column {name!r}", advice):
                values = chunk.columns.get(name)
                column = Column.of_nulls(chunk.count) if values is None else _column_of(values)
                encoded.append(column.encode(field))
        return encoded

    def _role_array(self, role: str, column: Column, numbers: dict[str, int]) -> Array:
        if column.nulls is not None:
            raise InvalidArgumentError("a sample has no value")
        if role == "labels" and self._text_labels:
            if column.dtype not in ("text", None) or column.lengths is None:
                raise InvalidArgumentError(f"it mixes text and {column.dtype}")
            names = Ragged(column.values, np.cumsum([0, *column.lengths]), None, "text")
            return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int64)
        if role == "timestamps" and column.values.dtype.kind == "M":
            column = Column.of_array(self._since_1970(column.values))
        values = column.scalars(_ROLE_TYPES[role])
        if (
            role == "labels"
            and numbers
            and len(wrong := values[(values < 0) | (values >= len(numbers))])
        ):
            raise InvalidArgumentError(
                f"{wrong[0]} is the number of none of the {len(numbers)} label names; "
                "label_names=() makes a new dataset's labels plain integers"
            )
        return values

    def _since_1970(self, dates: Array) -> Array:
        converted = dates.astype(f"datetime64[{self._timestamp_unit}]")
        if len(wrong := dates[converted.astype(dates.dtype) != dates]):
            raise InvalidArgumentError(
                f"{wrong[0]} is no whole number of {self._timestamp_unit!r}: "
                "give another timestamp_unit"
            )
        return converted.astype(np.int64)
