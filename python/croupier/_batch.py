"""Samples by column, as the loader and `Client.get` give them."""

import dataclasses
import functools
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from croupier import _frameworks, _language, _native, _unpacking
from croupier._ragged import Ragged, is_tensor
from croupier.errors import FailedPreconditionError

if TYPE_CHECKING:
    from torch.types import Device

_COLUMNS = ("keys", "labels", "timestamps", "weights", "sources")
# These attributes are set only where they have another value, so that elsewhere they hide no field
# of the same name.
_USUAL = {
    "sources": None,
    "bucket_offsets": None,
    "micro_step": 0,
    "ends_step": True,
    "failed": None,
}
# Between processes, a smaller tensor is cheaper in the pipe than in shared memory, where it
# would also hold a file descriptor for as long as it lives.
_INLINE_BYTES = 1 << 17


class Start(NamedTuple):
    """What the batches of a pass share."""

    epoch: int
    # Any cursor in the epoch.
    cursor: str
    world_size: int
    # The overlap of packs, or None if the samples are no packs.
    overlap: int | None
    # The fields of packs or buckets that the loader leaves out.
    unread: tuple[str, ...] = ()


class _Step:
    """One rank's whole batch of a step, which its micro-batches share."""

    def __init__(self, batch: "Batch") -> None:
        self.batch = batch
        self.loss_tokens: dict[tuple[Any, ...], int] = {}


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

    labels: Any
    timestamps: Any
    weights: Any
    sources: Any
    fields: dict[str, Any]
    nulls: dict[str, Any]

    def __init__(self, schema: list["_native.FieldRecord"], views: "_native.Views") -> None:
        keys, self.labels, self.timestamps, self.weights, arrays, sources = views
        self.__dict__["keys"] = keys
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

    @property
    def keys(self) -> Any:
        keys = self.__dict__["keys"]
        # A compiled function has no frames.
        if not isinstance(keys, np.ndarray) and is_tensor(keys) and _is_compiling():
            return keys
        return _unpacking.keys_for(sys._getframe(1), keys, self.fields)

    @keys.setter
    def keys(self, keys: Any) -> None:
        self.__dict__["keys"] = keys

    def __len__(self) -> int:
        return len(self.__dict__["keys"])

    def __iter__(self) -> Iterator[Any]:
        # Lightning weighs a logged metric by the length of the first tensor that it finds here.
        if _frameworks.is_lightning(sys._getframe(1)):
            return iter([sys.modules["torch"].empty(len(self), 0)])
        raise self._not_by_index()

    def __contains__(self, name: str) -> bool:
        return name in self.fields

    def __getitem__(self, name: str) -> Any:
        if name in self.fields:
            return self.fields[name]
        if name in _COLUMNS:
            return getattr(self, name)
        if not isinstance(name, str):
            raise self._not_by_index()
        raise KeyError(f"there is no field {name!r}: the samples have {list(self.fields)}")

    def _not_by_index(self) -> TypeError:
        return TypeError(
            "samples are taken apart by name, not by index: use .keys, .labels or "
            f"one of the fields {list(self.fields)}"
        )

    def __setitem__(self, name: str, value: Any) -> None:
        """Adds or replaces a field, as a transform may."""
        self.fields[name] = value

    def __getattr__(self, name: str) -> Any:
        fields = vars(self).get("fields", {})
        if name in fields:
            return fields[name]
        if name in ("get", "items", "pop", "values"):
            return getattr(fields, name)
        if name in _USUAL:
            return _USUAL[name]
        raise AttributeError(f"there is no attribute or field {name!r}: the fields are {[*fields]}")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self)} samples with the fields {[*self.fields]}>"

    def _repr_html_(self) -> str:
        from croupier import _display

        return _display.samples_html(self)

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
            if numbers or is_tensor(value):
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
        cursor: A cursor that resumes after this step when given to `load_state_dict`. Before a
            step's last micro-batch, it resumes at the step's start.
        bucket_offsets: Bucket i has the samples from `bucket_offsets[i]` up to the next offset.
            It is None unless the source is dealt in buckets.
        micro_step, ends_step: With a global batch, the micro-batch's number in its step, and
            whether it is the last.
        failed: With `on_error="mask"`, true for each sample whose transform failed, and which holds
            a stand-in's values. Otherwise None.
    """

    failed: Any
    bucket_offsets: Any
    micro_step: int
    ends_step: bool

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
            bucket_offsets,
        ) = record
        if bucket_offsets is not None:
            self.bucket_offsets = bucket_offsets
        self.epoch, self._start = start.epoch, start
        super().__init__(schema, views)

    @functools.cached_property
    def mask(self) -> Any:
        """True for each sample that is not padding, and has not failed."""
        real = self._like_keys(np.arange(len(self)) < len(self) - self.padding)
        failed = vars(self).get("failed")
        return real if failed is None else real & ~failed

    @functools.cached_property
    def seeds(self) -> Any:
        """For each sample, a 63-bit hash of the seed, the epoch and its position."""
        offsets = vars(self).get("bucket_offsets")
        members = None if offsets is None else (offsets[1:] - offsets[:-1]).tolist()
        count = len(self) if members is None else len(members)
        return self._like_keys(
            _native.sample_seeds(self._start.cursor, self.position, count, members)
        )

    def for_transformers(
        self, *, field: str | None = None, loss_mask: "_language.Mask" = None, flash: bool = False
    ) -> dict[str, Any]:
        """Returns the arguments of a causal model from Hugging Face, as in `model(**arguments)`.

        They are `input_ids`, `position_ids`, and unshifted `labels` with -100 at padding and at
        each document's start. `use_cache` is False, since only then does the model keep a pack's
        documents apart. Samples that are no packs are padded to the longest.

        Args:
            field: The tokens. By default `input_ids`, or the only field that is no mask.
            loss_mask: A field that is 0 where a token is no target, or False for none. By default
                the fields with a mask's usual names.
            flash: Puts all the rows into one, and adds `cu_seq_lens_q`, `cu_seq_lens_k`,
                `max_length_q` and `max_length_k`. FlashAttention needs these to keep documents
                apart.
        """
        return _language.for_transformers(_language.Rows(self, field, loss_mask), flash)

    def for_megatron(
        self, *, field: str | None = None, loss_mask: "_language.Mask" = None
    ) -> dict[str, Any]:
        """Returns `tokens`, shifted `labels`, a float32 `loss_mask` and `position_ids`.

        The mask is 0 where the label is padding or belongs to the next document. With an overlap
        of 1, a pack's last token has its label too. See `for_transformers` for the arguments.
        """
        return _language.for_megatron(_language.Rows(self, field, loss_mask))

    def for_torchtitan(
        self, *, field: str | None = None, loss_mask: "_language.Mask" = None
    ) -> tuple[dict[str, Any], Any]:
        """Returns `input` and `positions`, and shifted labels with -100, with the rows end to end.

        See `for_megatron`.
        """
        shifted = self.for_megatron(field=field, loss_mask=loss_mask)
        labels = shifted["labels"].masked_fill(shifted["loss_mask"] == 0, _language.IGNORED)
        inputs = {"input": shifted["tokens"], "positions": shifted["position_ids"]}
        return {name: rows.flatten() for name, rows in inputs.items()}, labels.flatten()

    def count_loss_tokens(
        self,
        *,
        shifted: bool = False,
        field: str | None = None,
        loss_mask: "_language.Mask" = None,
        group: Any = None,
    ) -> int:
        """Returns how many targets this step has, over all its micro-batches and all ranks.

        Every rank must make the call, which is one all-reduce in each step.

        Args:
            shifted: Counts for `for_megatron` and `for_torchtitan`, and not `for_transformers`.
            group: The data-parallel process group. By default all the ranks.
        """
        if "_step" in vars(self) and "failed" in vars(self):
            raise FailedPreconditionError(
                "the step's later micro-batches may have samples that fail, so its targets cannot "
                "be counted yet: leave out on_error, or global_batch"
            )
        step = vars(self).get("_step") or _Step(self)
        key = (shifted, field, loss_mask)
        if key not in step.loss_tokens:
            own = _language.count_targets(_language.Rows(step.batch, field, loss_mask), shifted)
            step.loss_tokens[key] = _language.add_up(own, self._start.world_size, group)
        return step.loss_tokens[key]

    def _split(self, size: int, count: int, before: str) -> list["Batch"]:
        """Returns `count` micro-batches, each of `size` samples or buckets until those run out.

        `before` is the cursor at the step's start.
        """
        step, parts = _Step(self), []
        buckets = vars(self).get("bucket_offsets")
        dealt = len(self) if buckets is None else len(buckets) - 1
        for number in range(count):
            first, end = min(number * size, dealt), min((number + 1) * size, dealt)
            part = self._rows(
                *((first, end) if buckets is None else buckets[[first, end]].tolist())
            )
            if buckets is not None:
                part.bucket_offsets = buckets[first : end + 1] - buckets[first]
            part.position += first
            part.micro_step, part.ends_step = number, number == count - 1
            vars(part).update(_step=step, cursor=self.cursor if part.ends_step else before)
            parts.append(part)
        return parts

    def _without_padding(self) -> "Batch":
        part = self._rows(0, len(self) - self.padding)
        if (buckets := vars(self).get("bucket_offsets")) is not None:
            part.bucket_offsets = buckets[buckets <= len(part)]
        return part

    def _rows(self, first: int, end: int) -> "Batch":
        """Returns a view of some of the samples of a batch that is still in NumPy's arrays."""

        def cut(value: Any) -> Any:
            if isinstance(value, dict):
                return {name: cut(each) for name, each in value.items()}
            if isinstance(value, Ragged):
                offsets = value.offsets[first : end + 1]
                values = value.values[offsets[0] : offsets[-1]]
                return Ragged(values, offsets - offsets[0], cut(value.nulls), value.dtype)
            return value[first:end] if isinstance(value, np.ndarray) else value

        part = object.__new__(Batch)
        vars(part).update((name, cut(value)) for name, value in vars(self).items())
        part.padding = max(0, end - max(first, len(self) - self.padding))
        return part

    def _like_keys(self, array: Any) -> Any:
        if isinstance(self.keys, np.ndarray):
            return array
        # A blocking copy would wait for all that the device has queued.
        return _as_tensor(array, False).to(self.keys.device, non_blocking=True)


def _is_compiling() -> bool:
    import torch

    return torch.compiler.is_compiling()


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
