"""Turning a batch into the arguments of a model from Hugging Face."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from croupier._batch import Batch
from croupier._sample import samples_of
from croupier.errors import InvalidArgumentError
from croupier.hf._prepare import as_tensors

Row = dict[str, Any]

# This entry marks the inputs of a process that has nothing but padding in a step.
IDLE = "croupier_idle"


def rows_of(batch: Batch) -> list[Row]:
    """Returns the samples as a dataset of Hugging Face would, with the label in `label`."""
    rows = []
    for sample in samples_of(batch):
        row = {name: _plain(value, name in batch._bfloat16) for name, value in sample.items()}
        if sample.label is not None and not row.keys() & {"label", "labels"}:
            row["label"] = sample.label
        rows.append(row)
    return rows


def _plain(value: Any, bfloat16: bool) -> Any:
    """Widens integers to what an embedding takes. An image's bytes stay as they are."""
    if not isinstance(value, np.ndarray | np.generic):
        return value
    if bfloat16 and value.dtype == np.uint16:
        value = (np.asarray(value, np.uint32) << 16).view(np.float32)
    if value.ndim < 2:
        return value.tolist()
    if value.dtype.kind in "iu" and value.dtype != np.uint8:
        return value.astype(np.int64)
    return value.astype(np.float32) if value.dtype == np.float64 else value


@dataclass(frozen=True)
class Collated:
    """Gives a batch's real samples to a collator."""

    collator: Callable[[list[Row]], Mapping[str, Any]]
    prepare_row: Callable[[Row], Row] | None = None

    def __call__(self, batch: Batch) -> Row:
        rows = rows_of(batch)
        real = [row for row, is_real in zip(rows, batch.mask, strict=True) if is_real]
        # A process with no real sample must still run its model, in step with the others.
        rows = real or rows[:1]
        if self.prepare_row:
            rows = [self.prepare_row(row) for row in rows]
        return dict(self.collator(rows)) | ({} if real else {IDLE: True})


@dataclass(frozen=True)
class Tokens:
    """Makes a causal model's inputs, in which padding is no target."""

    flash: bool

    def __call__(self, batch: Batch) -> Row:
        return batch.for_transformers(flash=self.flash)


def ready(result: Any) -> Row:
    """Takes the inputs that the loader's own `collate` or `transform` has made."""
    inputs = result.fields if isinstance(result, Batch) else result
    if not isinstance(inputs, Mapping):
        raise InvalidArgumentError(
            f"a trainer needs a dict of the model's arguments, and not a {type(result).__name__}"
        )
    converted: Row = as_tensors(dict(inputs))
    return converted
