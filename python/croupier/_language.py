"""Turning packs, buckets and lists of tokens into what language models take.

The functions import torch when they are called, and work on the device that the batch is on.
"""

import threading
from typing import TYPE_CHECKING, Any, Literal

from croupier import _job
from croupier._ragged import Ragged
from croupier.errors import FailedPreconditionError, InvalidArgumentError

if TYPE_CHECKING:
    from croupier._batch import Batch

Mask = str | Literal[False] | None

# The label that torch's losses leave out.
IGNORED = -100
_ADDED = ("segment_ids", "position_ids", "document_keys")
_MASKS = ("loss_mask", "completion_mask", "assistant_masks", "assistant_mask", "attention_mask")


class Rows:
    """A batch as matrices with a row for each sample.

    Attributes:
        tokens: int64.
        segments: A number for each document of a row, and 0 for padding.
        trained: Whether the masks let a token be a target.
        length: How many of the columns are not overlap.
    """

    def __init__(self, batch: "Batch", field: str | None, loss_mask: Mask) -> None:
        batch = batch.torch()
        field = field or _find_tokens(batch)
        tokens, real = _matrix(batch, field)
        if tokens.is_floating_point():
            raise InvalidArgumentError(f"the field {field!r} has no tokens: it is {tokens.dtype}")
        overlap = batch._start.overlap
        if overlap is not None and "segment_ids" not in batch:
            raise InvalidArgumentError("packs need their segment_ids: add that to the fields")
        self.tokens = tokens.long()
        self.segments = real.int() if overlap is None else batch["segment_ids"]
        self.length = tokens.shape[1] - (overlap or 0)

        beside = [
            name
            for name in batch.fields
            if name not in (field, *_ADDED) and _aligned(batch[name], batch[field])
        ]
        if "attention_mask" in beside:
            self.segments = self.segments * _mask(batch, "attention_mask")
        self.trained = (self.segments > 0) & batch.mask[:, None]
        if "labels" in beside:
            labels = _matrix(batch, "labels")[0].long()
            self.trained &= labels != IGNORED
            if (self.trained & (labels != self.tokens)).any():
                raise InvalidArgumentError(
                    f"the field 'labels' differs from {field!r} where it is not -100, so it may be "
                    "shifted already: leave it out of the fields"
                )
        for name in _find_masks(batch, beside, loss_mask):
            self.trained &= _mask(batch, name)
        # A rank that has no token must still run its model, in step with the others.
        if not tokens.numel():
            shape = (1, max(tokens.shape[1], 1))
            self.tokens, self.segments, self.trained = (
                matrix.new_zeros(shape) for matrix in (self.tokens, self.segments, self.trained)
            )
            self.length = max(self.length, 1)


def _find_tokens(batch: "Batch") -> str:
    names = [name for name in batch.fields if name not in (*_ADDED, *_MASKS, "labels")]
    if "input_ids" in names or len(names) == 1:
        return "input_ids" if "input_ids" in names else names[0]
    raise InvalidArgumentError(f"say which of {list(batch.fields)} has the tokens, with field=")


def _find_masks(batch: "Batch", beside: list[str], loss_mask: Mask) -> list[str]:
    """Returns the masks to apply. A field that might be one is never passed over in silence."""
    if loss_mask is False:
        return []
    if loss_mask is not None:
        if loss_mask not in beside:
            raise InvalidArgumentError(
                f"the batch has no field {loss_mask!r} with a value for each token: "
                f"it has {list(batch.fields)}"
            )
        return [loss_mask]
    for name in batch._start.unread:
        if name in (*_MASKS, "labels"):
            raise InvalidArgumentError(
                f"the loader leaves out {name!r}: add it to the fields, or say loss_mask=False"
            )
    for name in batch.fields:
        if name in (*_MASKS, "labels") and name not in beside and is_list(batch[name]):
            raise InvalidArgumentError(f"the field {name!r} is not as long as the tokens")
    if unknown := [name for name in beside if name not in (*_MASKS, "labels")]:
        raise InvalidArgumentError(
            f"the field {unknown[0]!r} may be a loss mask: "
            f"say loss_mask={unknown[0]!r}, or loss_mask=False"
        )
    return [name for name in beside if name in _MASKS]


def is_list(value: Any) -> bool:
    """Returns whether a field has a list of numbers for each sample."""
    if isinstance(value, Ragged):
        return value.values.ndim == 1 and value.dtype.startswith(("int", "uint", "bool", "float"))
    return getattr(value, "ndim", 0) == 2


def _aligned(value: Any, tokens: Any) -> bool:
    if not is_list(value) or isinstance(value, Ragged) != isinstance(tokens, Ragged):
        return False
    if isinstance(value, Ragged):
        return bool(value.offsets.equal(tokens.offsets))
    return bool(value.shape == tokens.shape)


def _matrix(batch: "Batch", name: str) -> tuple[Any, Any]:
    """Returns a field's values, and where they are not padding."""
    import torch

    value = batch[name]
    if not is_list(value):
        raise InvalidArgumentError(f"the field {name!r} is no list of numbers: tokenize it")
    if isinstance(value, Ragged):
        return value.padded()
    real = torch.ones_like(value, dtype=torch.bool)
    return value, real & ~batch.nulls[name][:, None] if name in batch.nulls else real


def _mask(batch: "Batch", name: str) -> Any:
    values = _matrix(batch, name)[0]
    mask = values.bool()
    if values.dtype != mask.dtype and (values.float() != mask).any():
        raise InvalidArgumentError(f"the mask {name!r} has other values than 0 and 1")
    return mask


def _starts(segments: Any) -> Any:
    """Returns where each document starts. A row's padding counts as one more."""
    starts = segments != segments.roll(1, 1)
    starts[:, :1] = True
    return starts


def _positions(starts: Any) -> Any:
    import torch

    columns = torch.arange(starts.shape[1], device=starts.device)
    return columns - (columns * starts).cummax(1).values


def for_transformers(rows: Rows, flash: bool) -> dict[str, Any]:
    import torch

    own = slice(None), slice(rows.length)
    starts = _starts(rows.segments[own])
    arguments = {
        "input_ids": rows.tokens[own].contiguous(),
        "labels": rows.tokens[own].masked_fill(starts | ~rows.trained[own], IGNORED),
        "position_ids": _positions(starts),
    }
    if flash:
        arguments = {name: matrix.reshape(1, -1) for name, matrix in arguments.items()}
        bounds = torch.cat([starts.flatten(), starts.new_ones(1)]).nonzero().flatten().int()
        longest = int(bounds.diff().max())
        for side in "qk":
            arguments |= {f"cu_seq_lens_{side}": bounds, f"max_length_{side}": longest}
    return arguments | {"use_cache": False}


def for_megatron(rows: Rows) -> dict[str, Any]:
    import torch

    def following(matrix: Any) -> Any:
        return torch.nn.functional.pad(matrix, (0, 1))[:, 1 : rows.length + 1].contiguous()

    segments = rows.segments[:, : rows.length]
    return {
        "tokens": rows.tokens[:, : rows.length].contiguous(),
        "labels": following(rows.tokens),
        "loss_mask": (following(rows.trained) & (following(rows.segments) == segments)).float(),
        "position_ids": _positions(_starts(segments)),
    }


def count_targets(rows: Rows, shifted: bool) -> int:
    columns = slice(rows.length + shifted)
    return int((rows.trained[:, columns] & ~_starts(rows.segments[:, columns])).sum())


def add_up(count: int, world_size: int, group: Any) -> int:
    """Returns the sum of the counts of a loader's ranks."""
    if world_size == 1:
        return count
    import torch
    import torch.distributed as distributed

    if threading.current_thread().name.startswith(_job.TRANSFORM_THREADS):
        raise FailedPreconditionError(
            "a transform's threads would mix up the ranks' steps: count in the training loop"
        )
    if not _job.has_process_group():
        raise FailedPreconditionError(
            f"the count is over {world_size} ranks, and this process has no process group"
        )
    group = group.get_group() if hasattr(group, "get_group") else group
    if (size := distributed.get_world_size(group)) != world_size:
        raise InvalidArgumentError(
            f"the loader has {world_size} ranks, and the process group {size}: "
            "give the data-parallel one as group="
        )
    on_gpu = "cpu:" not in distributed.get_backend_config(group)
    total = torch.tensor(count, device=torch.accelerator.current_accelerator() if on_gpu else "cpu")
    distributed.all_reduce(total, group=group)
    return int(total)
