"""The `SFTTrainer` of TRL, reading from Croupier."""

import math
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import datasets
import trl

from croupier._batch import Batch
from croupier._language import IGNORED, is_list
from croupier.errors import InvalidArgumentError
from croupier.hf import _inputs
from croupier.hf._inputs import Row
from croupier.hf._source import Source
from croupier.hf._trainer import Trainer

_TEXT_FIELDS = {"messages", "conversations", "prompt", "completion"}


class _Recipe:
    """Passes for a dataset of one row, and notes the steps that TRL maps over it.

    TRL prepares a whole dataset before it trains. Its steps are instead applied to each row as it
    is read, so a row has the same tokens and labels as with the stock trainer.
    """

    def __init__(self, first: Row) -> None:
        self._first = first
        self._steps: list[tuple[Callable[..., Row], dict[str, Any], list[str]]] = []

    def __call__(self, row: Row) -> Row:
        for function, arguments, removed in self._steps:
            row = dict(row)
            added = function(row, **arguments)
            row = {name: value for name, value in (row | added).items() if name not in removed}
        return row

    def __iter__(self) -> Iterator[Row]:
        yield self(self._first)

    @property
    def column_names(self) -> list[str]:
        return list(self(self._first))

    def map(
        self,
        function: Callable[..., Row],
        fn_kwargs: dict[str, Any] | None = None,
        remove_columns: str | list[str] | None = None,
        batched: bool = False,
    ) -> "_Recipe":
        assert not batched
        removed = [remove_columns] if isinstance(remove_columns, str) else remove_columns
        self._steps.append((function, fn_kwargs or {}, removed or []))
        return self

    def filter(self, has_target: Callable[[Row], bool]) -> "_Recipe":
        """TRL drops the rows that have no target. They are kept, and add nothing to the loss."""

        def warn(row: Row) -> Row:
            if not has_target(row):
                warnings.warn("a sample has no target within max_length", stacklevel=1)
            return {}

        return self.map(warn)

    def shuffle(self, seed: int) -> "_Recipe":
        return self


class _Stub(datasets.Dataset):  # type: ignore[misc]
    """A source's first row, from which TRL's constructor learns what kind of data it has."""


class SFTTrainer(Trainer, trl.SFTTrainer):  # type: ignore[misc]
    """Takes the stock arguments, and sources as `croupier.hf.Trainer` does.

    A source may have packs, tokens, text or conversations. Text is tokenized as it is read.
    """

    def _stub(self, dataset: Any) -> Any:
        if type(dataset) is dict:
            return {name: self._stub(each) for name, each in dataset.items()}
        if not isinstance(dataset, Source):
            return dataset
        row = dataset.first(
            lambda first: _inputs.rows_of(first)[0] if isinstance(first, Batch) else {}
        )
        # TRL looks only at the names, and at whether a text field holds a conversation.
        kept = {name: value if name in _TEXT_FIELDS else None for name, value in row.items()}
        return _Stub(datasets.Dataset.from_list([kept | {"labels": None}]).data)

    def _prepare_dataset(self, dataset: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(dataset, _Stub | Source):
            return dataset
        return super()._prepare_dataset(dataset, *args, **kwargs)

    def _reject_skip_prepare_without_labels(self, datasets: dict[str, Any], collator: Any) -> None:
        others = {name: each for name, each in datasets.items() if not isinstance(each, Source)}
        super()._reject_skip_prepare_without_labels(others, collator)

    def _has_only_tokens(self, first: Batch) -> bool:
        """Returns whether the batch has tokens under names that TRL would not find or apply."""
        known = {"input_ids", self.args.dataset_text_field, *_TEXT_FIELDS}
        unknown = self._formatting_func is None and not known & first.fields.keys()
        if unknown and not any(map(is_list, first.fields.values())):
            raise InvalidArgumentError(
                f"none of the fields {list(first.fields)} has tokens, or a name that TRL knows: "
                "name the text in dataset_text_field, or give a formatting_func"
            )
        return (
            unknown or "loss_mask" in first or self._skip_prepare_dataset and "input_ids" in first
        )

    def _collated(self, first: Batch, description: str) -> _inputs.Collated:
        collator = super()._collated(first, description).collator
        if self._skip_prepare_dataset:
            return _inputs.Collated(collator)
        recipe = super()._prepare_dataset(
            _Recipe(_inputs.rows_of(first)[0]),
            *(self.processing_class, self.args, False, self._formatting_func, description),
        )
        return _inputs.Collated(collator, recipe)

    def _converter(self, source: Source, first: Any, description: str) -> Callable[[Any], Any]:
        args = self.args
        wanted = args.packing
        if description != "Training" and args.eval_packing is not None:
            wanted = args.eval_packing
        if wanted and not (isinstance(first, Batch) and first._start.overlap is not None):
            raise InvalidArgumentError(
                f"{source!r} has no packs, and packing=True would have to read all of it first: "
                "pack its tokens with client.pack, and train on that source"
            )
        return super()._converter(source, first, description)

    def prediction_step(self, model: Any, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        loss, *others = super().prediction_step(model, inputs, *args, **kwargs)
        # TRL gives a batch with no target the loss 0. Only NaN is left out of the mean.
        has_targets = "labels" not in inputs or (inputs["labels"][..., 1:] != IGNORED).any()
        return loss if has_targets else loss * math.nan, *others
