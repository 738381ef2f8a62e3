"""One pass over a deal's batches."""

import copy
import itertools
import os
import sys
import threading
from collections.abc import Callable, Iterator
from importlib import import_module
from time import perf_counter
from typing import Any

from croupier import _frameworks, _native
from croupier._batch import Batch, Start
from croupier._schedule import Schedule, left_over
from croupier._settings import TAILS
from croupier._stats import Meter
from croupier._transform.transform import Transform
from croupier.errors import FailedPreconditionError

# A stand-in is looked for among the epoch's first 1,024 samples, in batches of this size.
_SEARCH_BATCH, _SEARCH_STEPS = 16, 64


class Place:
    """How far a pass has come. A Place holds no stream, so a loader may keep one.

    With a `micro_batch`, each step is yielded in parts of that size.
    """

    def __init__(self, deal: _native.Deal, micro_batch: int | None = None) -> None:
        self.micro_batch = micro_batch
        # The cursor at which the job has last changed its weights in this pass, or at its end.
        self.changed: str | None = None
        # The real samples of all ranks in the last step that has been read, which may be ahead.
        self.real_samples = 0
        self.restart(deal)

    def restart(self, deal: _native.Deal) -> None:
        self.deal = deal
        # The next step of the deal's worker, and how many of its micro-batches have been yielded.
        self.step, self.micro_step = deal.seat.worker, 0
        # The step that a new pass would start at.
        self.first_step = self.step
        # Every batch needs these two values, and a call into C++ costs more than an attribute.
        self.steps, self.workers = deal.steps, deal.seat.workers

    @property
    def finished(self) -> bool:
        return self.step >= self.steps

    @property
    def batches(self) -> int:
        """How many batches the whole deal is yielded in."""
        return self.steps and (self.steps - 1) * self.micro_steps(0) + self.micro_steps(
            self.steps - 1
        )

    @property
    def begun(self) -> bool:
        return self.step > self.first_step or self.micro_step > 0

    def micro_steps(self, step: int) -> int:
        """Returns how many batches a step is yielded in, which is the same on every rank."""
        if self.micro_batch is None:
            return 1
        seat, start = self.deal.seat, self.deal.after(step)
        most = min(seat.batch_size, -((start.position - start.length) // seat.world_size))
        return -(-most // self.micro_batch)


class Pass:
    """An iterator of one worker's batches. After an exception it goes on with the same batch.

    It calls `begin` when the first batch is wanted, since Lightning sets the epoch after `iter()`.
    """

    def __init__(
        self, schedule: Schedule, begin: Callable[[], Place], transform: Transform, meter: Meter
    ) -> None:
        if "jax" in sys.modules:
            import_module("croupier.jax")  # It registers batches as pytrees.
        self._schedule, self._begin, self._meter = schedule, begin, meter
        self._transform = transform or None
        # When the caller got its last batch, or 0.
        self._yielded = 0.0
        self._place: Place | None = None
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._results: Iterator[Any] | None = None
        # The deal and the step that `_results` yields next. A skip, a change of weights or another
        # iterator moves the place away from them.
        self._deal: _native.Deal | None = None
        self._step = (0, 0)
        # Whether the caller has been told that there are no more batches.
        self.ended = False
        self._padded_step: _frameworks.PaddedStep | None = None

    def __iter__(self) -> "Pass":
        return self

    def __next__(self) -> Any:
        if self._process != os.getpid():
            raise FailedPreconditionError(
                "this iterator was made before the process was forked; call iter() in the child"
            )
        with self._lock:
            meter, asked = self._meter, perf_counter()
            if self._yielded:
                meter.stepping += asked - self._yielded
                self._yielded = 0.0
            place = self._place = self._place or self._begin()
            if place.finished:
                self.ended, self._padded_step = True, None
                raise StopIteration
            results, self._results = self._results, None
            moved = self._step != (place.step, place.micro_step) or self._deal is not place.deal
            if results is None or moved:
                results = _results(self._schedule, place, self._transform, meter)
                self._deal = place.deal
            waited = meter.waiting
            # This comes before the batch, which a warning that is raised would otherwise lose.
            if meter.batches == meter.due:
                meter.judge(lambda: self._transform.advice if self._transform else "")
            result = next(results)
            self._yielded = perf_counter()
            meter.batches += 1
            if self._transform is None:
                meter.waiting += self._yielded - asked
            else:
                meter.transforming += self._yielded - asked - (meter.waiting - waited)
            if place.micro_batch:
                place.micro_step = (place.micro_step + 1) % place.micro_steps(place.step)
            if not place.micro_step:
                place.step += place.workers
            self._step = place.step, place.micro_step
            if not place.finished:
                self._results = results
            elif self._pads(place):
                self._padded_step = _frameworks.PaddedStep(place.real_samples)
            return result

    def _pads(self, place: Place) -> bool:
        """Returns whether the last step has padding, and is yielded whole."""
        tail = self._schedule.settings.tail
        return tail == "pad" and not place.micro_batch and left_over(place.deal) > 0


def _results(
    schedule: Schedule, place: Place, transform: Transform | None, meter: Meter
) -> Iterator[Any]:
    if transform is None:
        return _read(schedule, place, meter)

    def read() -> Iterator[Batch]:
        asked = perf_counter()
        for batch in _read(schedule, place, meter):
            meter.waiting += perf_counter() - asked
            yield batch
            asked = perf_counter()

    return transform.apply(read, lambda: _first_batches(schedule, place), meter)


def _read(schedule: Schedule, place: Place, meter: Meter) -> Iterator[Batch]:
    step, yielded = place.step, place.micro_step
    start = place.deal.after(step)
    waiting, transforming, stepping = meter.waiting, meter.transforming, meter.stepping
    reader = schedule.open(schedule.own_deal(start, place.deal.seat))
    fields, of_pass = _describe(schedule, reader, start, place.deal.seat.world_size)
    before, reports = of_pass.cursor, bool(schedule.settings.run)
    while True:
        if reports:
            reader.set_times(
                meter.waiting - waiting,
                meter.transforming - transforming,
                meter.stepping - stepping,
            )
        if not (record := reader.next()):
            return
        schedule.transport = reader.transport
        batch = Batch(fields, of_pass, record)
        if batch.padding and _frameworks.is_predicting():
            batch = batch._without_padding()
            if not len(batch):
                return
        place.real_samples = batch.global_real_samples
        if place.micro_batch is None:
            yield batch
            continue
        yield from batch._split(place.micro_batch, place.micro_steps(step), before)[yielded:]
        step, yielded, before = step + 1, 0, batch.cursor


def _first_batches(schedule: Schedule, place: Place) -> Iterator[Batch]:
    """Yields the first samples of the epoch's order, which are the same on every rank."""
    start = place.deal.start
    start.position, start.step = start.first_position, 0
    # A run must not record this reading.
    settings = copy.copy(schedule.settings)
    settings.run = None
    seat = _native.Seat(_SEARCH_BATCH, 1, 0, 1, 0, TAILS.index("exact"))
    reader = schedule.connect().read(settings.options(seat, start.encode(), start.epoch))
    fields, of_pass = _describe(schedule, reader, start, 1)
    for record in itertools.islice(iter(reader.next, None), _SEARCH_STEPS):
        yield Batch(fields, of_pass, record)


def _describe(
    schedule: Schedule, reader: _native.Reader, start: _native.Cursor, world_size: int
) -> tuple[list["_native.FieldRecord"], Start]:
    *_, buckets, overlap, fields = reader.schema
    unread = schedule.unread_fields() if buckets or overlap is not None else ()
    return fields, Start(start.epoch, start.encode(), world_size, overlap, unread)
