"""What a trainer has as its `train_dataset` or `eval_dataset`."""

import copy
import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from croupier import _state
from croupier._batch import Batch
from croupier._link import Files
from croupier._loader import Loader, Stream
from croupier._schedule import Schedule
from croupier._settings import Settings
from croupier._transform.work import Work
from croupier.errors import FailedPreconditionError, InvalidArgumentError


class Source:
    """A source with its loader's settings, from which a trainer makes its own loaders."""

    def __init__(self, given: "str | Files | Stream[Any]") -> None:
        self.is_loader = isinstance(given, Stream)
        self.template: Stream[Any] = given if isinstance(given, Stream) else Loader(given, 1)

    @staticmethod
    def of(dataset: Any) -> Any:
        """Wraps whatever names a source, also within a dict. Any other dataset stays as it is."""
        if isinstance(dataset, str | Files | Stream):
            return Source(dataset)
        if type(dataset) is dict:
            return {name: Source.of(each) for name, each in dataset.items()}
        return dataset

    def __len__(self) -> int:
        return self.loader(self._alone()).samples

    def __repr__(self) -> str:
        settings = self.template._schedule.settings
        return repr(settings.files or settings.source)

    @property
    def work(self) -> Work:
        return self.template._transform.work

    @property
    def has_moved(self) -> bool:
        """Whether the caller's loader stands anywhere but at the job's start."""
        schedule = self.template._schedule
        return bool(schedule.epoch or schedule.cursor and _state.load(schedule.cursor)[0].position)

    def check_classes_of(self, other: Any) -> None:
        """Refuses a source for evaluation that gives a class another number than this one does."""
        if not isinstance(other, Source):
            return
        for number, (ours, theirs) in enumerate(
            zip(self._classes(), other._classes(), strict=False)
        ):
            if ours != theirs:
                name = self.template._schedule.settings.source
                raise FailedPreconditionError(
                    f"the label {number} is {ours!r} in {self!r}, but {theirs!r} in {other!r}: "
                    f"link or ingest the second with labels_like={name!r}, or with label_names"
                )

    def _classes(self) -> list[str]:
        schedule = self.template._schedule
        if schedule.settings.follows_pipeline:
            return []
        return schedule.connect().describe(str(schedule.settings.source))[2]

    def settings(self, batch_size: int, argument: str) -> Settings:
        """Returns a copy of the settings, with the batch size from the trainer's `argument`."""
        settings = copy.copy(self.template._schedule.settings)
        if self.is_loader and settings.batch_size != batch_size:
            raise InvalidArgumentError(
                f"the loader has the batch size {settings.batch_size}, and the trainer's "
                f"{argument} is {batch_size}: make them equal"
            )
        settings.batch_size = batch_size
        return settings

    def loader(
        self, settings: Settings, convert: Callable[[Batch], Any] | None = None, workers: int = 0
    ) -> Loader[Any]:
        """Returns a loader that runs the template's functions, and then `convert`."""
        loader: Loader[Any] = Loader(str(settings.source), 1, on_break="restart")
        loader._schedule = Schedule(settings)
        transform = loader._transform = copy.copy(self.template._transform)
        if convert is None:
            return loader
        # A collator draws from the global generators, and so is not run on threads.
        transform.run_in(workers or transform.processes)
        transform.setting = "dataloader_num_workers"
        work = self.work
        transform.work = dataclasses.replace(
            work,
            collate=work.collate or (_as_lists if work.of_sample and not work.of_batch else None),
            of_batch=_Then(work.of_batch, convert),
        )
        return loader

    def first(self, convert: Callable[[Batch], Any]) -> Any:
        """Returns what `convert` makes of a batch of the first sample."""
        loader = self.loader(self._alone(), convert)
        loader._transform.run_in(0)
        return next(iter(loader))

    def _alone(self) -> Settings:
        settings = copy.copy(self.template._schedule.settings)
        settings.rank, settings.world_size, settings.replicated = 0, 1, False
        settings.batch_size, settings.global_batch, settings.tail = 1, None, "exact"
        settings.run, settings.follow, settings.shuffle, settings.window = None, False, False, 1
        return settings


def _as_lists(samples: list[Any]) -> Any:
    """Leaves the samples apart for the trainer's collator, which may pad them."""
    if not isinstance(samples[0], Mapping):
        kind = type(samples[0]).__name__
        raise InvalidArgumentError(
            f"a trainer needs a dict from the sample_transform, not a {kind}"
        )
    return {name: [sample[name] for sample in samples] for name in samples[0]}


@dataclasses.dataclass(frozen=True)
class _Then:
    first: Callable[[Batch], Any] | None
    second: Callable[[Any], Any]

    def __call__(self, batch: Batch) -> Any:
        return self.second(self.first(batch) if self.first else batch)
