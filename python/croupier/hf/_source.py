"""What a trainer has as its `train_dataset` or `eval_dataset`."""

import copy
import dataclasses
from collections.abc import Callable
from typing import Any

from croupier._batch import Batch
from croupier._link import Files
from croupier._loader import Loader, Stream
from croupier._schedule import Schedule
from croupier._settings import Settings
from croupier._transform.work import Work
from croupier.errors import InvalidArgumentError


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
        return f"<the source {settings.files or settings.source!r}>"

    @property
    def work(self) -> Work:
        return self.template._transform.work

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
        work = self.work
        transform.work = dataclasses.replace(
            work,
            collate=work.collate or (_as_lists if work.of_sample else None),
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
    if not isinstance(samples[0], dict):
        raise InvalidArgumentError("for a trainer, the sample_transform must return a dict")
    return {name: [sample[name] for sample in samples] for name in samples[0]}


@dataclasses.dataclass(frozen=True)
class _Then:
    first: Callable[[Batch], Any] | None
    second: Callable[[Any], Any]

    def __call__(self, batch: Batch) -> Any:
        return self.second(self.first(batch) if self.first else batch)
