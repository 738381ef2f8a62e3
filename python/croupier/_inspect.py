"""Looking at a source's values: text ids and statistics."""

import json
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from croupier import _native
from croupier._settings import field_names, text
from croupier._value_stats import ValueStats
from croupier.errors import InvalidArgumentError


def id_text(value: Any) -> str:
    """Returns one text id, after checking that it can be sent."""
    try:
        text("an id", value).encode()
    except UnicodeEncodeError:
        raise InvalidArgumentError(f"the id {value!r} is not UTF-8") from None
    return str(value)


def id_field_name(field: str | None) -> str:
    """Returns a field's name as a request has it, where an empty one lets the server choose."""
    if field is not None and not text("the id field", field):
        raise InvalidArgumentError("the id field is empty: give a name, or None for the default")
    return field or ""


def listed(ids: Any) -> list[Any]:
    """Returns one key or id, or any iterable or array of them, as a list."""
    if isinstance(ids, str | bytes) or not isinstance(ids, Iterable):
        return [ids]
    # The elements of Arrow's and NumPy's arrays are not Python's strings.
    return np.atleast_1d(ids).tolist() if hasattr(ids, "__array__") else [*ids]


class Inspector:
    """The part of `Client` that finds samples by a text id, and sums up a source's values."""

    _native: _native.Client

    def find(
        self, source: str, ids: Any, field: str | None = None, missing_ok: bool = False
    ) -> NDArray[np.int64]:
        """Returns the keys of the samples with these text ids, in their order.

        Each call passes over the field, so give many ids at once. An id that two keys have is
        refused.

        Args:
            ids: One string, or any iterable or array of them.
            field: The text field that holds the ids. By default it is the one that plainly does,
                such as "path" for images or "__key__" for tar shards.
            missing_ok: Leaves out the ids that no sample has, which otherwise raise NotFoundError.
        """
        request = {
            "source": text("source", source),
            "field": id_field_name(field),
            "missing_ok": bool(missing_ok),
        }
        wanted = [id_text(one) for one in listed(ids)]
        return _native.find_keys(self._native, json.dumps(request), wanted)[1]

    def ids(self, source: str, field: str | None = None) -> dict[int, str | None]:
        """Returns each sample's text id by its key, in the order of an epoch with no shuffle.

        `field` is as for `find`. A null id is None.
        """
        keys, ids, subset = _native.list_ids(
            self._native, text("source", source), id_field_name(field)
        )
        if subset:
            warnings.warn(
                "each epoch has another subset, and this is that of epoch 0 with no shuffle",
                stacklevel=2,
            )
        return dict(zip(keys.tolist(), ids, strict=True))

    def describe_values(self, source: str, fields: Iterable[str] | None = None) -> ValueStats:
        """Returns each column's nulls, range, quantiles, histogram and commonest values.

        The server reads the labels, timestamps and weights, and `fields` or else every field.
        """
        answer, schema = _native.describe_values(
            self._native, text("source", source), field_names(fields)
        )
        return ValueStats._of(source, json.loads(answer), schema)
