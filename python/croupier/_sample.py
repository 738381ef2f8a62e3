"""Taking a batch apart into samples, and putting samples together again."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from croupier._batch import Batch
from croupier._ragged import is_tensor
from croupier.errors import InvalidArgumentError

_ATTRIBUTES = {
    "key": "keys",
    "seed": "seeds",
    "label": "labels",
    "timestamp": "timestamps",
    "weight": "weights",
    "source": "sources",
}


class Sample(dict[str, Any]):
    """One sample's fields by name, as a `sample_transform` gets them. A null is None.

    Attributes:
        key, seed: As in a batch's `keys` and `seeds`.
        label, timestamp, weight, source: The same for those columns, or None if there is none.
    """

    key: int
    seed: int
    label: int | None
    timestamp: int | None
    weight: float | None
    source: int | None

    def __missing__(self, name: str) -> Any:
        hint = f"; use sample.{name}" if name in _ATTRIBUTES else ""
        raise KeyError(f"there is no field {name!r}: the sample has {list(self)}{hint}")


def samples_of(batch: Batch) -> list[Sample]:
    samples = [Sample() for _ in range(len(batch))]
    for name, values in batch.fields.items():
        nulls = batch.nulls.get(name, [False] * len(batch))
        for sample, value, null in zip(samples, values, nulls, strict=True):
            sample[name] = None if null else value
    for name, plural in _ATTRIBUTES.items():
        column = getattr(batch, plural)
        values = [None] * len(batch) if column is None else column.tolist()
        for sample, value in zip(samples, values, strict=True):
            setattr(sample, name, value)
    return samples


def stack(rows: Sequence[Any]) -> Any:
    return sys.modules["torch"].stack(list(rows)) if is_tensor(rows[0]) else np.stack(rows)


def collate(
    results: Sequence[Any], stack: Callable[[Sequence[Any]], Any] = stack, name: str = "the result"
) -> Any:
    """Stacks arrays, tensors and numbers, also within dicts and tuples, and lists all else."""
    first = results[0]
    if isinstance(first, Mapping):
        if any(not isinstance(each, Mapping) or each.keys() != first.keys() for each in results):
            raise _differs(name, "their names")
        return {key: collate([each[key] for each in results], stack, repr(key)) for key in first}
    if isinstance(first, tuple):
        if any(not isinstance(each, tuple) or len(each) != len(first) for each in results):
            raise _differs(name, "their lengths")
        columns = [collate(column, stack, name) for column in zip(*results, strict=True)]
        # A tuple has no `torch()`, so beside a tensor its numbers become tensors at once.
        if any(map(is_tensor, first)):
            tensor = sys.modules["torch"].from_numpy
            columns = [tensor(one) if isinstance(one, np.ndarray) else one for one in columns]
        return getattr(first, "_make", tuple)(columns)
    if any(each is None for each in results):
        return list(results)
    if isinstance(first, np.ndarray) or is_tensor(first):
        kinds = {
            f"{getattr(each, 'dtype', type(each).__name__)}{list(getattr(each, 'shape', ()))}"
            for each in results
        }
        if len(kinds) > 1:
            raise _differs(name, f"shape or type, as {' and '.join(sorted(kinds)[:2])}")
        return stack(results)
    return (
        np.array(results) if isinstance(first, int | float | np.number | np.bool_) else [*results]
    )


def _differs(name: str, how: str) -> InvalidArgumentError:
    return InvalidArgumentError(
        f"{name} cannot be stacked, since the samples differ in {how}: make them alike in the "
        "sample_transform, or give a collate function"
    )
