"""The `Trainer` of transformers, reading from Croupier."""

import copy
import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from transformers.trainer_pt_utils import find_batch_size

from croupier._batch import Batch
from croupier._stats import Meter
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

    # Whether the caller gave a collator.
    _has_collator = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        check_hooks()
        arguments = inspect.signature(super().__init__).bind(*args, **kwargs).arguments
        self._has_collator = arguments.get("data_collator") is not None
        sources = {
            name: Source.of(arguments.get(name)) for name in ("train_dataset", "eval_dataset")
        }
        super().__init__(**arguments | {name: self._stub(each) for name, each in sources.items()})
        self.train_dataset, self.eval_dataset = sources.values()
        generates = isinstance(self, transformers.Seq2SeqTrainer)
        if getattr(self.args, "predict_with_generate", False) and not generates:
            raise InvalidArgumentError(
                "predict_with_generate needs a Seq2SeqTrainer: derive a class from both "
                "croupier.hf.Trainer and transformers.Seq2SeqTrainer, in that order"
            )

    def _stub(self, dataset: Any) -> Any:
        """Returns what the stock constructor is given in place of a dataset."""
        return dataset

    def get_train_dataloader(self) -> Any:
        self.train_loader = None
        if not isinstance(source := Source.of(self.train_dataset), Source):
            return super().get_train_dataloader()
        args = self.args
        settings = source.settings(self._train_batch_size, "per_device_train_batch_size")
        if source.has_moved:
            warnings.warn(
                "the trainer copies only the loader's settings, and not its place or its epoch: "
                "resume with train(resume_from_checkpoint=...)",
                stacklevel=2,
            )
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
        others = self.eval_dataset
        for other in others.values() if isinstance(others, dict) else [others]:
            source.check_classes_of(other)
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
        if isinstance(self.train_dataset, Source):
            self.train_dataset.check_classes_of(source)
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
        shared._meter = whole._meter = Meter(warns=False)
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
            if "position_ids" not in self._model_arguments():
                raise InvalidArgumentError(
                    f"{type(self.model).__name__} takes no position_ids, so a pack's documents "
                    "would see each other: train it on the documents, or on buckets"
                )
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
        return _TOKEN_ARGUMENTS.issuperset(first.fields.keys() & self._model_arguments())

    def _model_arguments(self) -> set[str]:
        model = self.accelerator.unwrap_model(self.model, keep_torch_compile=False)
        model = model.get_base_model() if hasattr(model, "get_base_model") else model
        return set(inspect.signature(model.forward).parameters)

    def _collated(self, first: Batch, description: str) -> _inputs.Collated:
        collator = self._get_collator_with_removed_columns(self.data_collator, description)
        return _inputs.Collated(collator)

    def training_step(self, model: Any, inputs: Any, num_items_in_batch: Any = None) -> Any:
        share = 1 if self.train_loader is None else inputs.pop(_inputs.SHARE, 1)
        # A loss that is divided by the step's count of targets has its weight already.
        counts = self.model_accepts_loss_kwargs or self.compute_loss_func is not None
        if share == 1 or share and counts and num_items_in_batch is not None:
            return super().training_step(model, inputs, num_items_in_batch)
        # Many subclasses replace `compute_loss`, so the weight is put round whichever there is.
        compute_loss = self.compute_loss  # type: ignore[has-type]
        self.compute_loss = lambda *args, **kwargs: share * compute_loss(*args, **kwargs)
        try:
            return super().training_step(model, inputs, num_items_in_batch)
        finally:
            self.compute_loss = compute_loss

    def _get_num_items_in_batch(self, batch_samples: list[Any], device: Any) -> Any:
        def counted(inputs: Any) -> Any:
            if self.train_loader is None or inputs.get(_inputs.SHARE) != 0:
                return inputs
            targets = inputs.keys() & {"labels", "shift_labels"}
            return inputs | {name: inputs[name][:0] for name in targets}

        count = super()._get_num_items_in_batch([*map(counted, batch_samples)], device)
        # A step with no target would divide by 0, and ruin the weights.
        return count if count is None or not torch.is_grad_enabled() else count.clamp(min=1)


def _has_buckets(batch: Any) -> bool:
    return isinstance(batch, Batch) and batch.bucket_offsets is not None


@dataclass(frozen=True)
class _Counted:
    convert: Callable[[Any], Any]

    def __call__(self, batch: Any) -> tuple[int, Any]:
        inputs = self.convert(batch)
        inputs.pop(_inputs.SHARE, None)
        return len(batch) if isinstance(batch, Batch) else find_batch_size(inputs), inputs
