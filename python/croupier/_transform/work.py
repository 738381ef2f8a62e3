"""What is done to one batch, wherever that runs."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from croupier import _sample
from croupier._batch import Batch
from croupier._sample import Sample
from croupier._transform import generators
from croupier.errors import InvalidArgumentError, TransformError

OnError = Literal["raise", "mask"]

# A batch's own draws come from its first sample's seed, but must not repeat that sample's.
_BATCH_STREAM = 1


class Unfinished(NamedTuple):
    """The samples' results of a batch that needs a stand-in, since it is empty or has failures."""

    results: list[Any]
    # The errors' messages by row.
    failures: dict[int, str]


@dataclass(frozen=True)
class Work:
    """A function of each sample, a collate step, and a function of the batch. Each may be None."""

    of_sample: Callable[[Sample], Any] | None = None
    collate: Callable[[list[Any]], Any] | None = None
    of_batch: Callable[[Batch], Any] | None = None
    on_error: OnError = "raise"

    def __post_init__(self) -> None:
        functions = ("sample_transform", self.of_sample), ("collate", self.collate)
        for name, function in (*functions, ("transform", self.of_batch)):
            if function is not None and not callable(function):
                raise TypeError(f"{name} must be callable, not {type(function).__name__}")
        if self.on_error not in ("raise", "mask"):
            raise InvalidArgumentError(f"on_error {self.on_error!r} is neither raise nor mask")
        if self.on_error == "mask" and not self.of_sample:
            raise InvalidArgumentError("only a sample_transform can fail for one sample: give one")

    @property
    def by_sample(self) -> bool:
        return bool(self.of_sample or self.collate)

    def run(
        self, batch: Batch, seeded: bool, stack: Callable[[Sequence[Any]], Any] = _sample.stack
    ) -> Any:
        """Returns what is yielded for the batch, or `Unfinished`.

        Only a thread that has the global generators to itself may run `seeded`.
        """
        if not self.by_sample:
            return self.finish(batch, [], seeded)
        done = Unfinished([], {})
        for row, sample in enumerate(_sample.samples_of(batch)):
            try:
                done.results.append(self._result_of(sample, batch, row, seeded))
            except TransformError as error:
                if self.on_error == "raise":
                    raise
                done.results.append(None)
                done.failures[row] = str(error)
        if done.failures or not done.results:
            return done
        return self.finish(batch, done.results, seeded, stack=stack)

    def stand_in(self, batches: Iterable[Batch]) -> Any:
        """Returns the first result of a sample that does not fail."""
        failure = None
        for batch in batches:
            for row, sample in enumerate(_sample.samples_of(batch)):
                try:
                    return self._result_of(sample, batch, row, seeded=True)
                except TransformError as error:
                    failure = failure or error
        assert failure
        failure.add_note("The samples after it fail too, so none is masked.")
        raise failure

    def patch(self, batch: Batch, done: Unfinished, stand_in: Any) -> Any:
        """Finishes a batch with the stand-in in the rows that failed, or to learn the shapes."""
        results = [stand_in if row in done.failures else r for row, r in enumerate(done.results)]
        return self.finish(batch, results or [stand_in], seeded=True, failed=done.failures)

    def finish(
        self,
        batch: Batch,
        results: list[Any],
        seeded: bool,
        failed: Iterable[int] = (),
        stack: Callable[[Sequence[Any]], Any] = _sample.stack,
    ) -> Any:
        if seeded:
            generators.seed(int(batch.seeds[0]) if len(batch) else batch.step, _BATCH_STREAM)
        try:
            result = self._collated(batch, results, failed, stack) if self.by_sample else batch
            return self.of_batch(result) if self.of_batch else result
        except Exception as error:
            keys = ", ".join(map(str, batch.keys[:8].tolist())) + ", ..." * (len(batch) > 8)
            error.add_note(f"This was in {_step_of(batch)}, whose keys here are {keys}.")
            raise

    def _collated(
        self,
        batch: Batch,
        results: list[Any],
        failed: Iterable[int],
        stack: Callable[[Sequence[Any]], Any],
    ) -> Any:
        if self.collate:
            columns = self.collate(results)
        else:
            columns = _sample.collate(results, _sample.stack if self.of_batch else stack)
        if not len(batch):
            columns = _without_rows(columns)
        if not isinstance(columns, Mapping):
            if self.on_error == "mask" or self.of_batch:
                needs = "on_error='mask'" if self.on_error == "mask" else "the transform"
                raise InvalidArgumentError(
                    f"{needs} needs a batch, so the samples must be collated into a dict of "
                    f"fields, and not into a {type(columns).__name__}"
                )
            return columns
        batch.fields = dict(columns)
        batch.nulls = {
            name: _nulls_in(columns[name], len(batch)) for name in batch.nulls if name in columns
        }
        if self.on_error == "mask":
            batch.failed = np.isin(np.arange(len(batch)), list(failed))
        return batch

    def _result_of(self, sample: Sample, batch: Batch, row: int, seeded: bool) -> Any:
        if self.of_sample is None:
            return sample
        had_torch = "torch" in sys.modules
        if seeded:
            generators.seed(sample.seed)
        try:
            result = self.of_sample(sample)
        except MemoryError:
            raise
        except Exception as cause:
            error = TransformError(
                f"the sample_transform failed for the key {sample.key} in {_step_of(batch)}: "
                f"{type(cause).__name__}: {cause}"
            )
            error.key, error.epoch, error.step = sample.key, batch.epoch, batch.step
            raise error from cause
        if result is None:
            raise InvalidArgumentError(
                f"the sample_transform returned None for the key {sample.key}: it must return the "
                "sample or other values, or raise to have on_error='mask' leave the sample out"
            )
        if seeded and not had_torch and "torch" in sys.modules:
            # The function has just imported torch, whose generator was therefore not seeded.
            return self._result_of(_sample.samples_of(batch)[row], batch, row, seeded)
        return result


def _step_of(batch: Batch) -> str:
    return f"step {batch.step} of epoch {batch.epoch} (global step {batch.global_step})"


def _nulls_in(column: Any, length: int) -> Any:
    listed = isinstance(column, list) and len(column) == length
    return np.array([value is None for value in column] if listed else [False] * length, bool)


def _without_rows(columns: Any) -> Any:
    """Takes the stand-in out of columns that were collated from it alone."""
    if isinstance(columns, Mapping):
        return {name: _without_rows(column) for name, column in columns.items()}
    if isinstance(columns, list) and not any(getattr(each, "ndim", 0) for each in columns):
        return []
    if isinstance(columns, tuple | list):
        return getattr(columns, "_make", type(columns))(map(_without_rows, columns))
    return columns[:0] if getattr(columns, "ndim", 0) else columns
