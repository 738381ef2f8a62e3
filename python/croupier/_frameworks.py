"""Guards against frameworks that shard or repeat what Croupier has dealt. None is imported here.

A framework wraps a sampler or a dataset and tells it nothing. But the wrapper is then among the
callers, also in a worker that was forked from it, so the guards look there.
"""

import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import TYPE_CHECKING, Any

from croupier.errors import FailedPreconditionError

if TYPE_CHECKING:
    from croupier._schedule import Schedule

HF_REMEDY = (
    "with transformers or TRL, use croupier.hf.Trainer or croupier.hf.SFTTrainer; with Accelerate, "
    "use croupier.hf.prepare(accelerator, croupier.Loader(...))"
)
LIGHTNING_REMEDY = (
    "with Lightning, use croupier.torch.Sampler or croupier.Loader, or outside predict(), "
    "Trainer(use_distributed_sampler=False)"
)
NO_DATA_LOADER = (
    "a croupier.Loader is no DataLoader or dataset, and is sharded already: iterate it as it is, "
    f"without Ray's prepare_data_loader; {HF_REMEDY}"
)
_LIGHTNING = ("lightning.", "pytorch_lightning.", "lightning_fabric.")


def is_lightning(frame: FrameType) -> bool:
    return _module_of(frame).startswith(_LIGHTNING)


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _callers(*modules: str) -> Iterator[FrameType]:
    """Yields the frames of this thread that run in modules whose names start so."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        if _module_of(frame).startswith(modules):
            yield frame
        frame = frame.f_back


def _holds(wrapper: Any, part: Any, depth: int = 4) -> bool:
    """Returns whether a DataLoader, or a wrapper of a framework's, is built on the part."""
    if wrapper is part:
        return True
    if not depth or wrapper is None or type(wrapper).__module__.startswith("croupier."):
        return False
    names = ("dataset", "sampler", "batch_sampler", "_sampler")
    return any(_holds(getattr(wrapper, name, None), part, depth - 1) for name in names)


def check_callers(part: Any, schedule: "Schedule") -> None:
    """Refuses the part if a framework among the callers would lose or repeat its samples."""
    _check_sharded_once(part, lambda: schedule.topology()[1])
    _check_gathered_once(part, schedule)


def _check_sharded_once(part: Any, world_size: Callable[[], int]) -> None:
    """Refuses a loader, sampler or dataset that deals by rank, if its caller shards it again."""
    for frame in _callers("accelerate.data_loader", *_LIGHTNING):
        wrapper = frame.f_locals.get("self")
        kind = type(wrapper).__name__
        if kind in ("BatchSamplerShard", "IterableDatasetShard"):
            shards, remedy = wrapper.num_processes, HF_REMEDY  # type: ignore[union-attr]
        elif kind == "DataLoaderDispatcher":
            shards, remedy = wrapper.state.num_processes, HF_REMEDY  # type: ignore[union-attr]
        elif kind == "_DatasetSamplerWrapper":
            shards, remedy = world_size(), LIGHTNING_REMEDY
        else:
            continue
        if shards > 1 and world_size() > 1:
            raise FailedPreconditionError(
                f"this {type(part).__name__} already deals to {world_size()} ranks, and {kind} "
                f"would shard it again, so that only 1 in {shards} samples is used: {remedy}"
            )


def _check_gathered_once(part: Any, schedule: "Schedule") -> None:
    """Refuses a last step that the stock Trainer's evaluation would gather wrongly."""
    for frame in _callers("transformers.trainer"):
        evaluates = frame.f_code.co_name == "evaluation_loop"
        if not evaluates or not _holds(frame.f_locals.get("dataloader"), part):
            continue
        deal = schedule.deal()
        if deal.start.length % deal.seat.world_size and schedule.settings.tail in ("pad", "exact"):
            raise FailedPreconditionError(
                "the ranks cannot share this source's last step evenly, so the stock Trainer would "
                "count samples twice or hang: evaluate with croupier.hf.Trainer"
            )


def refuse_stock_trainer(kind: str) -> None:
    if any(_callers("transformers.trainer")):
        raise FailedPreconditionError(f"the stock Trainer cannot read {kind}: {HF_REMEDY}")


def is_predicting() -> bool:
    """Returns whether Lightning's `predict` is a caller, which gives a DataLoader no padding."""
    return any(_module_of(frame).endswith(".prediction_loop") for frame in _callers(*_LIGHTNING))


def training_epoch(part: Any) -> int | None:
    """Returns the epoch of the framework's training loop that is reading the part, if one is."""
    for frame in _callers("transformers.trainer", *_LIGHTNING):
        variables = frame.f_locals
        if frame.f_code.co_name == "_run_epoch":
            if _holds(variables.get("train_dataloader"), part):
                return int(variables["epoch"])
        elif type(loop := variables.get("self")).__name__ == "_FitLoop":
            loaders = getattr(loop._combined_loader, "flattened", ())  # type: ignore[union-attr]
            if any(_holds(loader, part) for loader in loaders):
                return int(loop.epoch_progress.current.processed)  # type: ignore[union-attr]
    return None


def align_count(loader: Any, batches_done: Callable[[], int]) -> None:
    """Corrects Lightning's count of an epoch's batches, if it is Lightning that has loaded a state.

    Lightning ends an epoch by that count, which is wrong after a resume with another global batch.
    """
    for frame in _callers(*_LIGHTNING):
        loop: Any = frame.f_locals.get("self")
        if type(loop).__name__ != "_FitLoop" or loop._combined_loader.flattened != [loader]:
            continue
        progress, done = loop.epoch_loop.batch_progress, batches_done()
        count = progress.current
        if done != count.ready:
            shift = (len(loader) if progress.is_last_batch else done) - count.ready
            for name in ("ready", "started", "processed", "completed"):
                setattr(count, name, getattr(count, name) + shift)
        return


class PaddedStep:
    """While this lives, Accelerate's `gather_for_metrics` removes a last step's padding.

    It is for a loader that `croupier.hf` has not prepared, and leaves accumulation as it is.
    """

    def __init__(self, real_samples: int) -> None:
        self.remainder = real_samples
        state = sys.modules.get("accelerate.state")
        if state and state.GradientState._shared_state:
            gradients = state.GradientState()
            if not gradients.in_dataloader:
                gradients.dataloader_references = [None, self]

    @property
    def end_of_dataloader(self) -> bool:
        callers = _callers("accelerate.accelerator")
        return any(frame.f_code.co_name == "gather_for_metrics" for frame in callers)
