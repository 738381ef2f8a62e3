"""Turning a batch into the arguments of a model from Hugging Face."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from croupier._batch import Batch
from croupier._field import widen_bfloat16
from croupier._ragged import Ragged
from croupier._sample import samples_of
from croupier.errors import InvalidArgumentError
from croupier.hf._prepare import as_tensors

Row = dict[str, Any]

# If the processes have unequal numbers of real samples, this entry of the inputs has the weight
# that makes the mean of their losses the mean over those samples. It is 0 with no real sample.
SHARE = "croupier_share"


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
        value = widen_bfloat16(value)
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
        rows = list(zip(batch.keys.tolist(), rows_of(batch), strict=True))
        real = list(itertools.compress(rows, batch.mask))
        # A process with no real sample must still run its model, in step with the others.
        inputs = dict(self.collator([self._prepared(*row) for row in real or rows[:1]]))
        share = len(real) * batch._start.world_size / batch.global_real_samples
        # Buckets hold equal numbers of tokens, and not of samples.
        if share != 1 and not (real and batch.bucket_offsets is not None):
            inputs[SHARE] = share
        return inputs

    def _prepared(self, key: int, row: Row) -> Row:
        try:
            return self.prepare_row(row) if self.prepare_row else row
        except Exception as error:
            error.add_note(f"The sample has the key {key}, and is {row!r:.300}.")
            raise


@dataclass(frozen=True)
class Tokens:
    """Makes a causal model's inputs, in which padding is no target."""

    flash: bool

    def __call__(self, batch: Batch) -> Row:
        if batch._start.overlap is not None:
            return batch.for_transformers(flash=self.flash)
        # Tokenizers add this field, and it is no mask.
        batch.fields.pop("token_type_ids", None)
        try:
            inputs = batch.for_transformers()
        except InvalidArgumentError as error:
            error.add_note("For a trainer, choose the fields in a Loader, or give a data_collator.")
            raise
        # Not every model finds padding on the left from the positions.
        if "attention_mask" in batch and len(batch):
            mask = batch.torch()["attention_mask"]
            mask = mask.padded()[0] if isinstance(mask, Ragged) else mask
            inputs["attention_mask"] = mask.long()
            del inputs["position_ids"]
        return inputs


def ready(result: Any) -> Row:
    """Takes the inputs that the loader's own `collate` or `transform` has made."""
    inputs = result.fields if isinstance(result, Batch) else result
    if not isinstance(inputs, Mapping):
        raise InvalidArgumentError(
            f"a trainer needs a dict of the model's arguments, and not a {type(result).__name__}"
        )
    converted: Row = as_tensors(dict(inputs))
    return converted
