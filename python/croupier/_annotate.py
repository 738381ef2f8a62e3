"""Annotations: the part of `Client` that gives a source's samples new values."""

import json
import warnings
from collections.abc import Iterator, KeysView, Mapping, ValuesView
from typing import Any

import numpy as np

from croupier import _native
from croupier._append.inputs import repeatable
from croupier._append.request import Request, Shaping, in_terms_of_annotations
from croupier._field import Field
from croupier._inspect import id_field_name
from croupier._map import Mapper
from croupier._selector import _given
from croupier._settings import text
from croupier._source import SourceDetails
from croupier.errors import InvalidArgumentError

_SOURCE = "source, which names files that link() or append() has added,"


class Annotator(Mapper):
    def annotate(
        self,
        source: str,
        name: str,
        fields: Any = None,
        *,
        keys: Any,
        labels: Any = None,
        weights: Any = None,
        id_field: str | None = None,
        types: Mapping[str, Field] | None = None,
        exist_ok: bool = False,
    ) -> SourceDetails:
        """Makes a source that is `source` with some values replaced, or some fields added.

        Only the new values are stored, all of them or none. A sample that is not listed keeps its
        values, and has null in a new field. The new source accepts the cursors of `source`.

        Args:
            source: A dataset, a selection or an annotation.
            fields: Anything that `append` takes as its data, with a row for each key. A field that
                the source has keeps its type.
            keys, labels, weights: Each is an array with an entry for each row, or the name of a
                column of `fields`. Keys may be text ids, and labels the classes' names or numbers.
            id_field: The source's text field that holds the ids, if several might.
            types: Types for new fields, in place of those that the values suggest.
            exist_ok: Succeeds if `name` stands for the same values, so every rank may make it.
        """
        request = _given(
            source=text(_SOURCE, source), name=text("name", name), exist_ok=bool(exist_ok)
        )
        if keys is None:
            raise InvalidArgumentError("keys must say which samples get the values")
        given = {"keys": keys, "labels": labels, "weights": weights}
        roles = {
            role: [*values] if isinstance(values, KeysView | ValuesView | Iterator) else values
            for role, values in given.items()
            if values is not None
        }
        if fields is None and (named := [r for r, v in roles.items() if isinstance(v, str)]):
            raise InvalidArgumentError(
                f"{named[0]} is a str, which names a column of fields: give a list, with an entry "
                "for each sample"
            )
        if hasattr(fields, "__array__") and not _has_names(fields):
            raise InvalidArgumentError(
                'fields must name its values, as in {"score": values}; labels go in labels='
            )
        data = None if fields is None or (isinstance(fields, Mapping) and not fields) else fields
        values = Request(None if data is None else repeatable(data), roles, Shaping.of_types(types))
        with in_terms_of_annotations():
            made = _native.annotate(self._native, request, values, id_field_name(id_field))
        for note in [*json.loads(made)["notes"], *self._notes_on_nan(source, fields)]:
            warnings.warn(note, stacklevel=2)
        return self.describe(name)

    def _notes_on_nan(self, source: str, fields: Any) -> list[str]:
        """pandas reads a null among numbers as NaN, which a filter takes for the largest number."""
        columns = fields.items() if isinstance(fields, Mapping) or hasattr(fields, "isna") else ()
        names = [
            name
            for name, column in columns
            if hasattr(column, "isna")
            and isinstance(column.dtype, np.dtype)
            and column.dtype.kind == "f"
            and column.isna().any()
        ]
        own = self.describe(source).fields if names else {}
        return [
            f"column {name!r} has NaN, which is stored as a value and not as a null: for nulls, "
            'give the column one of pandas\' own types, as with astype("Float64")'
            for name in names
            if name in own and own[name].nullable
        ]


def _has_names(array: Any) -> bool:
    """Returns whether an array is a table, or has records with named parts."""
    names = getattr(getattr(array, "dtype", None), "names", None)
    return bool(names) or hasattr(array, "columns")
