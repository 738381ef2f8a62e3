"""Registers batches as pytrees.

The leaves are the arrays that have a row for each sample. All else, such as the step and the
cursor, changes with each batch, and travels beside the leaves in a `_Host`.
"""

import functools
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, NoReturn, TypeVar

import jax
import numpy as np

from croupier._batch import Batch, Samples
from croupier._ragged import Ragged
from croupier.jax._words import overflow, seed_words

_OF_SAMPLES = ("keys", "labels", "timestamps", "weights", "sources", "fields", "nulls")
_CHILDREN = {Samples: _OF_SAMPLES, Batch: (*_OF_SAMPLES, "failed", "mask", "seeds")}
_OF_RAGGED = ("values", "offsets", "nulls")

_Kind = TypeVar("_Kind", bound=Samples)


class Absent:
    """Stands for an attribute that a batch has lost, and says why wherever it is used."""

    def __init__(self, name: str, reason: str) -> None:
        self._message = f"batch.{name} {reason}"

    def __repr__(self) -> str:
        return f"<{self._message}>"

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(self._message)

    __bool__ = __int__ = __float__ = __index__ = __array__ = _refuse
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __getitem__ = __len__ = _refuse
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __invert__ = _refuse
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = _refuse


class _Host:
    """Holds a batch's other attributes. All instances are equal, so that none recompiles."""

    def __init__(self, attributes: dict[str, Any]) -> None:
        self.attributes = attributes

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Host)

    def __hash__(self) -> int:
        return 0

    def __repr__(self) -> str:
        return "..."


def take_apart(samples: Samples) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns the children of the pytree by name, and the other attributes."""
    children = {name: vars(samples).get(name) for name in _OF_SAMPLES}
    children["fields"] = {
        name: _as_bfloat16(value) if name in samples._bfloat16 else value
        for name, value in samples.fields.items()
    }
    if isinstance(samples, Batch):
        failed = vars(samples).get("failed")
        children.update(failed=failed, mask=samples.mask, seeds=seed_words(samples))
    others = {name: value for name, value in vars(samples).items() if name not in children}
    # The fields now have their true type.
    return children, others | {"_bfloat16": set()}


def put_together(kind: type[_Kind], children: dict[str, Any], others: dict[str, Any]) -> _Kind:
    samples = object.__new__(kind)
    vars(samples).update(others, **children)
    for name in "sources", "failed":
        # An attribute that is None would hide a field of the same name.
        if name in children and children[name] is None:
            delattr(samples, name)
    return samples


def named(children: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yields each column and field, with the expression by which a user gets it."""
    for name, child in children.items():
        if name == "fields":
            yield from ((f"batch[{field!r}]", value) for field, value in child.items())
        else:
            yield f"batch.{name}", child


def _as_bfloat16(value: Any) -> Any:
    bits = isinstance(value, np.ndarray) and value.dtype == np.uint16
    return value.view(jax.dtypes.bfloat16) if bits else value


def _flatten(samples: Samples) -> tuple[list[tuple[Any, Any]], _Host]:
    children, others = take_apart(samples)
    for name, child in named(children):
        if isinstance(child, Ragged):
            child = child.values
        # This is only a warning, since a tree may be mapped without ever going to a device.
        if message := overflow(name, child):
            warnings.warn(message, stacklevel=2)
    keyed = [(jax.tree_util.GetAttrKey(name), child) for name, child in children.items()]
    return keyed, _Host(others)


def _unflatten(kind: type[Samples], host: _Host, values: Iterable[Any]) -> Samples:
    children = dict(zip(_CHILDREN[kind], values, strict=True))
    others = host.attributes
    if any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(children)):
        # A trace serves all later batches too, which would silently get this one's step and cursor.
        reason = (
            "does not enter jax.jit or another traced function, and does not come out of one: "
            "read it from the loader's batch, and pass it as an argument"
        )
        others = others | {name: Absent(name, reason) for name in others if name[0] != "_"}
    return put_together(kind, children, others)


def _flatten_ragged(ragged: Ragged) -> tuple[list[tuple[Any, Any]], str]:
    values = _as_bfloat16(ragged.values) if ragged.dtype == "bfloat16" else ragged.values
    keys = map(jax.tree_util.GetAttrKey, _OF_RAGGED)
    return list(zip(keys, (values, ragged.offsets, ragged.nulls), strict=True)), ragged.dtype


def _unflatten_ragged(dtype: str, children: Iterable[Any]) -> Ragged:
    values, offsets, nulls = children
    return Ragged(values, offsets, nulls, dtype)


for _kind in _CHILDREN:
    jax.tree_util.register_pytree_with_keys(_kind, _flatten, functools.partial(_unflatten, _kind))
jax.tree_util.register_pytree_with_keys(Ragged, _flatten_ragged, _unflatten_ragged)
