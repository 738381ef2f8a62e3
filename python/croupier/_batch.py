"""Samples by column, as the loader and `Client.get` give them."""

import dataclasses
import functools
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from croupier import _native
from croupier._ragged import Ragged

if TYPE_CHECKING:
    from torch.types import Device

_COLUMNS = ("keys", "labels", "timestamps", "weights", "sources")
# Between processes, a smaller tensor is cheaper in the pipe than in shared memory, where it
# would also hold a file descriptor for as long as it lives.
_INLINE_BYTES = 1 << 17


class Start(NamedTuple):
    """What the batches of a pass need of its cursor, whose attributes each cost a call into C++."""

    epoch: int
    seed: int
    length: int

    @classmethod
    def of(cls, cursor: _native.Cursor) -> Self:
        return cls(cursor.epoch, cursor.seed, cursor.length)


class Samples:
    """Columns as NumPy views, which stay valid for as long as they are referenced.

    A field is `samples["image"]` or `samples.image`: an array with a row for each sample, or a
    `Ragged`. A field that is named like an attribute, such as "mask", is found only by the first
    form. NumPy has no bfloat16, so such a field holds its bits as uint16 until `torch()`.

    Attributes:
        keys: int64.
        labels, timestamps, weights: int64, int64 and float32, or None if the source has none.
        sources: int32 indices into a mixture's sources, or None for any other source.
        fields: All the fields by name.
        nulls: For each nullable field, a bool array that is true where a sample has no value.
    """

    keys: Any
    labels: Any
    timestamps: Any
    weights: Any
    sources: Any
    fields: dict[str, Any]
    nulls: dict[str, Any]

    def __init__(self, schema: list["_native.FieldRecord"], views: "_native.Views") -> None:
        self.keys, self.labels, self.timestamps, self.weights, arrays, sources = views
        # The attribute is set only for a mixture, so that another source may have a field named
        # "sources".
        if sources is not None:
            self.sources = sources
        self.fields = {}
        self.nulls = {}
        self._bfloat16 = set()
        for (name, dtype, _, _), (values, offsets, nulls) in zip(schema, arrays, strict=True):
            self.fields[name] = values if offsets is None else Ragged(values, offsets, nulls, dtype)
            if nulls is not None:
                self.nulls[name] = nulls
            if dtype == "bfloat16":
                self._bfloat16.add(name)

    def __len__(self) -> int:
        return len(self.keys)

    def __contains__(self, name: str) -> bool:
        return name in self.fields

    def __getitem__(self, name: str) -> Any:
        if name in self.fields:
            return self.fields[name]
        if name in _COLUMNS:
            return getattr(self, name)
        if not isinstance(name, str):
            raise TypeError(
                "samples are taken apart by name, not by index: use .keys, .labels or "
                f"one of the fields {list(self.fields)}"
            )
        raise KeyError(f"there is no field {name!r}: the samples have {list(self.fields)}")

    def __setitem__(self, name: str, value: Any) -> None:
        """Adds or replaces a field, as a transform may."""
        self.fields[name] = value

    def __getattr__(self, name: str) -> Any:
        fields = vars(self).get("fields", {})
        if name in fields:
            return fields[name]
        if name == "sources":
            return None
        raise AttributeError(f"there is no attribute or field {name!r}: the fields are {[*fields]}")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self)} samples with the fields {[*self.fields]}>"

    def torch(self, device: "Device" = None, *, pin_memory: bool = False) -> Self:
        """Returns the samples as torch tensors, which share memory unless pinned or moved.

        With both a device and `pin_memory`, the copy to the device does not block.
        """
        tensors = self._map(_as_tensor)
        if pin_memory:
            tensors = tensors._map(lambda tensor, _: tensor.pin_memory())
        return tensors if device is None else tensors.to(device, non_blocking=pin_memory)

    def to(self, device: "Device", *, non_blocking: bool = False) -> Self:
        """Like `torch(device)`. Lightning and Accelerate call this method to move a batch."""
        import torch

        if isinstance(device, torch.dtype):
            raise TypeError("a batch has keys and labels too: convert the fields one by one")
        return self._map(
            lambda array, bfloat16: _as_tensor(array, bfloat16).to(
                device, non_blocking=non_blocking
            )
        )

    def pin_memory(self) -> Self:
        """Like `torch(pin_memory=True)`. A DataLoader calls this method to pin a batch."""
        return self.torch(pin_memory=True)

    def __copy__(self) -> Self:
        return self._map(lambda array, _: array)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self._map(_inline))

    def _map(self, change: Callable[[Any, bool], Any]) -> Self:
        """A copy in which `change(array, is_bfloat16)` has replaced each array or tensor."""
        torch = sys.modules.get("torch")

        def visit(value: Any, bfloat16: bool = False) -> Any:
            if isinstance(value, Ragged):
                return dataclasses.replace(
                    value,
                    values=visit(value.values, bfloat16),
                    offsets=visit(value.offsets),
                    nulls=visit(value.nulls),
                )
            if isinstance(value, dict):
                return {name: visit(each, name in self._bfloat16) for name, each in value.items()}
            numbers = isinstance(value, np.ndarray) and value.dtype.kind in "biufc"
            if numbers or (torch and isinstance(value, torch.Tensor)):
                return change(value, bfloat16)
            return value

        copy = object.__new__(type(self))
        vars(copy).update((name, visit(value)) for name, value in vars(self).items())
        return copy


class Batch(Samples):
    """One rank's samples of one step.

    Attributes:
        epoch, step, global_step: Where the batch stands in the job. `step` counts within the epoch.
        position: The first sample's position in the epoch's order.
        padding: How many of the last samples only even out the ranks.
        global_real_samples: The samples of all ranks in this step, without the padding.
        cursor: A cursor that resumes after this step when given to `load_state_dict`.
    """

    def __init__(
        self,
        schema: list["_native.FieldRecord"],
        start: Start,
        record: "_native.BatchRecord",
    ) -> None:
        (
            views,
            self.step,
            self.global_step,
            self.position,
            self.padding,
            self.global_real_samples,
            self.cursor,
        ) = record
        self.epoch, self._seed, self._length = start
        super().__init__(schema, views)

    @functools.cached_property
    def mask(self) -> Any:
        """True for each sample that is not padding."""
        return self._like_keys(np.arange(len(self)) < len(self) - self.padding)

    @functools.cached_property
    def seeds(self) -> Any:
        """For each sample, a 63-bit hash of the seed, the epoch and its position."""
        return self._like_keys(
            _native.sample_seeds(self._seed, self.epoch, self._length, self.position, len(self))
        )

    def _like_keys(self, array: Any) -> Any:
        if isinstance(self.keys, np.ndarray):
            return array
        # A blocking copy would wait for all that the device has queued.
        return _as_tensor(array, False).to(self.keys.device, non_blocking=True)


def _as_tensor(array: Any, bfloat16: bool) -> Any:
    import torch

    if not isinstance(array, np.ndarray):
        return array
    # A transform may have flipped the array, and torch has no negative strides.
    tensor = torch.from_numpy(array.copy() if min(array.strides, default=0) < 0 else array)
    return tensor.view(torch.bfloat16) if bfloat16 and array.dtype == np.uint16 else tensor


class _Inline:
    """Unpickles as the tensor that it was made from."""

    def __init__(self, array: Any) -> None:
        self._array = array

    def __reduce__(self) -> tuple[Any, ...]:
        return _as_tensor, (self._array, False)


def _inline(array: Any, _: bool) -> Any:
    if isinstance(array, np.ndarray) or array.nbytes > _INLINE_BYTES:
        return array
    try:
        return _Inline(array.numpy())
    # The tensor is on a device, needs a gradient, or has no NumPy type.
    except (TypeError, RuntimeError):
        return array
