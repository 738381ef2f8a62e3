"""The `Trainer` of transformers, reading from Croupier."""

import copy
import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from transformers.trainer_pt_utils import find_batch_size

from croupier._batch import Batch
from croupier.errors import InvalidArgumentError
from croupier.hf import _inputs
from croupier.hf._loaders import EvalLoader, TrainLoader
from croupier.hf._prepare import take_seat
from croupier.hf._resume import Resuming, check_hooks
from croupier.hf._source import Source

_TOKEN_ARGUMENTS = {"input_ids", "labels", "attention_mask"}


class Trainer(Resuming):
    """Takes the stock arguments, and also a source as `train_dataset` or `eval_dataset`.

    A source is a name, `croupier.Files`, or a `croupier.Loader` whose settings and transforms the
    trainer copies. Any other dataset is read as the stock trainer reads it.

    Attributes:
        train_loader: The loader of the last `train()`, with `stats`, `reweight` and the like.
    """

    # Whether the caller gave a collator, and whether this process has only padding in this step.
    _has_collator = False
    _idle = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        check_hooks()
        arguments = inspect.signature(super().__init__).bind(*args, **kwargs).arguments
        self._has_collator = arguments.get("data_collator") is not None
        sources = {
            name: Source.of(arguments.get(name)) for name in ("train_dataset", "eval_dataset")
        }
        super().__init__(**arguments | {name: self._stub(each) for name, each in sources.items()})
        self.train_dataset, self.eval_dataset = sources.values()

    def _stub(self, dataset: Any) -> Any:
        """Returns what the stock constructor is given in place of a dataset."""
        return dataset

    def get_train_dataloader(self) -> Any:
        self.train_loader = None
        if not isinstance(source := Source.of(self.train_dataset), Source):
            return super().get_train_dataloader()
        args = self.args
        settings = source.settings(self._train_batch_size, "per_device_train_batch_size")
        if args.train_sampling_strategy not in ("random", "sequential"):
            raise InvalidArgumentError(
                f"a source has no train_sampling_strategy {args.train_sampling_strategy!r}: "
                "to batch by length, make a bucketed source with client.bucket"
            )
        if (settings.follow or settings.follows_pipeline) and args.max_steps <= 0:
            raise InvalidArgumentError("a source that grows has no fixed epoch: set max_steps")
        if args.train_sampling_strategy == "sequential":
            settings.shuffle = False
        if settings.seed is None:
            settings.seed = (args.seed if args.data_seed is None else args.data_seed) % 2**64
        if args.dataloader_drop_last:
            settings.tail = "whole"
        take_seat(self.accelerator, settings)
        convert = source.first(lambda batch: self._converter(source, batch, "Training"))
        loader = source.loader(settings, convert, args.dataloader_num_workers)
        self.train_loader = TrainLoader(self.accelerator, loader)
        return self.train_loader

    def get_eval_dataloader(self, eval_dataset: Any = None) -> Any:
        dataset = self.eval_dataset if eval_dataset is None else eval_dataset
        if self._is_key(eval_dataset):
            dataset = self.eval_dataset[eval_dataset]
        if not isinstance(source := Source.of(dataset), Source):
            return super().get_eval_dataloader(eval_dataset)
        return self._eval_loader(source, "Evaluation")

    def get_test_dataloader(self, test_dataset: Any) -> Any:
        if not isinstance(source := Source.of(test_dataset), Source):
            return super().get_test_dataloader(test_dataset)
        return self._eval_loader(source, "test")

    def evaluate(self, eval_dataset: Any = None, *args: Any, **kwargs: Any) -> Any:
        dataset = eval_dataset if self._is_key(eval_dataset) else Source.of(eval_dataset)
        return super().evaluate(dataset, *args, **kwargs)

    def _is_key(self, eval_dataset: Any) -> bool:
        """Returns whether this names one of several `eval_dataset`s, and not a source."""
        several = self.eval_dataset if isinstance(self.eval_dataset, dict) else {}
        return isinstance(eval_dataset, str) and eval_dataset in several

    def _eval_loader(self, source: Source, description: str) -> EvalLoader:
        if source.work.on_error == "mask":
            raise InvalidArgumentError(
                "predictions are matched to samples by their order, so none may be masked: "
                "leave on_error out of the loader for evaluation"
            )
        settings = source.settings(self.args.eval_batch_size, "per_device_eval_batch_size")
        settings.shuffle, settings.window, settings.tail = False, 1, "pad"
        settings.run, settings.follow = None, False
        take_seat(self.accelerator, settings)
        alone = copy.copy(settings)
        alone.rank, alone.world_size, alone.replicated = 0, 1, False
        convert, buckets = source.first(
            lambda batch: (self._converter(source, batch, description), _has_buckets(batch))
        )
        shared, whole = [
            source.loader(each, _Counted(convert), self.args.dataloader_num_workers)
            for each in (settings, alone)
        ]
        return EvalLoader(
            self.accelerator, shared, whole, shares=not (buckets or settings.replicated)
        )

    def evaluation_loop(self, dataloader: Any, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(dataloader, EvalLoader):
            return super().evaluation_loop(dataloader, *args, **kwargs)
        self.gather_function = dataloader.gather
        try:
            return super().evaluation_loop(dataloader, *args, **kwargs)
        finally:
            self.gather_function = self.accelerator.gather_for_metrics

    def _converter(self, source: Source, first: Any, description: str) -> Callable[[Any], Any]:
        """Chooses how batches like `first`, as the loader's transforms leave it, become inputs."""
        if source.work.collate or not isinstance(first, Batch):
            if source.work.on_error == "mask":
                raise InvalidArgumentError(
                    "the trainer can leave a failed sample out only before it is collated: give "
                    "the collate function to the trainer as data_collator"
                )
            return _inputs.ready
        if first._start.overlap is not None:
            if self._has_collator:
                warnings.warn("packs need no data_collator, so it is not used", stacklevel=2)
            config = getattr(self.model, "config", None)
            return _inputs.Tokens("flash" in str(getattr(config, "_attn_implementation", "")))
        if not (self._has_collator or source.work.of_sample) and self._has_only_tokens(first):
            return _inputs.Tokens(flash=False)
        return self._collated(first, description)

    def _has_only_tokens(self, first: Batch) -> bool:
        """Returns whether the model is causal, and takes nothing of the batch but its tokens."""
        generates = hasattr(self.model, "can_generate") and self.model.can_generate()
        if not generates or self.model.config.is_encoder_decoder:
            return False
        self._set_signature_columns_if_needed()
        return _TOKEN_ARGUMENTS.issuperset(first.fields.keys() & self._signature_columns)

    def _collated(self, first: Batch, description: str) -> _inputs.Collated:
        collator = self._get_collator_with_removed_columns(self.data_collator, description)
        return _inputs.Collated(collator)

    def training_step(self, model: Any, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        self._idle = self.train_loader is not None and inputs.pop(_inputs.IDLE, False)
        try:
            return super().training_step(model, inputs, *args, **kwargs)
        finally:
            self._idle = False

    def compute_loss(self, *args: Any, **kwargs: Any) -> Any:
        loss = super().compute_loss(*args, **kwargs)
        return loss * 0 if self._idle and not isinstance(loss, tuple) else loss

    def _get_num_items_in_batch(self, batch_samples: list[Any], device: Any) -> Any:
        def counted(inputs: Any) -> Any:
            if not (self.train_loader is not None and inputs.get(_inputs.IDLE)):
                return inputs
            targets = inputs.keys() & {"labels", "shift_labels"}
            return inputs | {name: inputs[name][:0] for name in targets}

        return super()._get_num_items_in_batch([*map(counted, batch_samples)], device)


def _has_buckets(batch: Any) -> bool:
    return isinstance(batch, Batch) and batch.bucket_offsets is not None


@dataclass(frozen=True)
class _Counted:
    convert: Callable[[Any], Any]

    def __call__(self, batch: Any) -> tuple[int, Any]:
        inputs = self.convert(batch)
        return len(batch) if isinstance(batch, Batch) else find_batch_size(inputs), inputs
