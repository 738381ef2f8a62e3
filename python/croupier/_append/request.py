"""What an append or an annotation asks of the planner, which `croupier ingest` uses too."""

import contextlib
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from croupier import _native
from croupier._append.arrays import Layout, table_of
from croupier._append.inputs import Chunk, categories_of, length_of, open_input
from croupier._field import Field
from croupier.errors import CroupierError, InvalidArgumentError

# How Python spells what the planner's messages call by its flag.
_ARGUMENTS = {
    **{f"--{role}-column": f"{role}s=" for role in ("key", "label", "timestamp", "weight")},
    **{f"--{kind}-column": f"{kind}_columns=" for kind in ("text", "tensor", "drop")},
    "--timestamp-unit": "timestamp_unit=",
    "--labels-like": "labels_like=",
    "--vector": "vector=",
    "--nullable": "a nullable type in fields=",
}


def in_python_terms(message: str, arguments: Mapping[str, str] = _ARGUMENTS) -> str:
    """Replaces the flags in a message. The user's own text stands in quotes, and is left alone."""
    return re.sub(r'"(?:[^"\\]|\\.)*"|--[a-z-]+', lambda m: arguments.get(m[0], m[0]), message)


@contextlib.contextmanager
def in_terms_of_annotations() -> Iterator[None]:
    """Replaces the flags in an error of `annotate` or `map`, which state types in `types=`."""
    try:
        yield
    except CroupierError as error:
        message = str(error).replace("; --text-column converts them", "")
        arguments = {**_ARGUMENTS, "--nullable": "a nullable type in types="}
        error.args = (in_python_terms(message, arguments),)
        raise


def _classes_of(column: str, known: Mapping[str, list[str]]) -> list[str]:
    """The planner finds a column in another letter case too, if none has the exact name."""
    alike = [name for name in known if str(name).strip().lower() == column.strip().lower()]
    return known.get(column, known[alike[0]] if alike else [])


@dataclass
class Shaping:
    """The arguments of `Client.append` that say what the columns become."""

    fields: Mapping[str, Field]
    label_names: Sequence[str] | None = None
    labels_like: str = ""
    timestamp_unit: str = "s"
    vector: str = ""
    text_columns: Sequence[str] = ()
    tensor_columns: Sequence[str] = ()
    drop_columns: Sequence[str] = ()

    @classmethod
    def of_types(cls, types: Mapping[str, Field] | None) -> "Shaping":
        if not all(isinstance(field, Field) for field in (types or {}).values()):
            raise TypeError("types must map each name to a croupier.Field")
        return cls(types or {})


class Request:
    """The native module reads these attributes, and calls `tables` and `note`.

    `roles` maps "keys", "labels", "timestamps" and "weights" to a column's name or an array.
    """

    def __init__(self, data: Any, roles: Mapping[str, Any], shaping: Shaping) -> None:
        if shaping.timestamp_unit not in ("s", "ms", "us", "ns"):
            raise InvalidArgumentError(
                f"timestamp_unit {shaping.timestamp_unit!r} is none of s, ms, us, ns"
            )
        if shaping.label_names is not None and ("labels" not in roles or shaping.labels_like):
            raise InvalidArgumentError("label_names needs labels=, and no labels_like")
        vars(self).update(vars(shaping))
        self.fields = [(name, f.dtype, f.shape, f.nullable) for name, f in shaping.fields.items()]
        # A role's array becomes a column, under a name that the data's own columns do not have.
        self.columns = {role: v if isinstance(v, str) else f"{role}=" for role, v in roles.items()}
        arrays = {self.columns[role]: v for role, v in roles.items() if not isinstance(v, str)}
        self._dropped = set(shaping.drop_columns) - set(self.columns.values())
        if "" in self.columns.values():
            raise InvalidArgumentError("the name of a column is empty")
        if data is None and not arrays:
            raise InvalidArgumentError("there is nothing to append: give data, or keys=")
        self._input = open_input(arrays if data is None else data)
        self.repeatable, self.rows = self._input.repeatable, self._input.rows
        self.beside = None
        if arrays and data is not None:
            lengths = {name: length_of(name, values) for name, values in arrays.items()}
            if len(set(lengths.values())) > 1:
                raise InvalidArgumentError(f"the arrays differ in length: {lengths}")
            self.beside = table_of(max(lengths.values()), arrays)
        labels = roles.get("labels")
        self.class_names = (
            _classes_of(labels, self._input.class_names)
            if isinstance(labels, str)
            else categories_of(labels)
        )

    def tables(self, existing: "_native.SchemaRecord | None") -> Iterator[Any]:
        """Yields the input from its start, as layouts and as the capsules of Arrow's streams."""
        part = None
        for part in self._input.parts():
            if not isinstance(part, Chunk):
                yield part if isinstance(part, Layout) else part.__arrow_c_stream__()
                continue
            # A dropped column may hold what Arrow cannot.
            blank = {name: [None] * part.count for name in self._dropped if name in part.columns}
            yield table_of(part.count, part.columns | blank)
        if part is not None:
            return
        if existing is None and not self.fields:
            raise InvalidArgumentError("there is no sample to tell the types by: give fields=")
        names = [field[0] for field in (*(existing[-1] if existing else ()), *self.fields)]
        named = [
            name
            for name in self.columns.values()
            if not (self.beside and name in self.beside.children)
        ]
        yield table_of(0, {name: [] for name in (*names, *named)})

    @staticmethod
    def note(text: bytes) -> None:
        warnings.warn(in_python_terms(text.decode(errors="replace")), stacklevel=3)
