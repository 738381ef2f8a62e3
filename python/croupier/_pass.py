"""One pass over a deal's batches."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from croupier import _native
from croupier._batch import Batch, Start
from croupier._job import TRANSFORM_THREADS
from croupier._schedule import Schedule
from croupier._settings import whole
from croupier.errors import CroupierError, FailedPreconditionError


class Transform:
    """A function of a batch, and the threads that run it."""

    def __init__(self, function: Callable[[Batch], Any] | None, threads: int) -> None:
        if function is not None and not callable(function):
            raise TypeError(f"transform must be callable, not {type(function).__name__}")
        self.function = function
        self.threads = whole("transform_threads", threads, 0, 1024)

    def apply(self, batches: Iterator[Batch]) -> Iterator[Any]:
        """Yields the results in the order of the batches, and raises an error in its turn."""
        return batches if self.function is None else self._results(self.function, batches)

    def _results(self, function: Callable[[Batch], Any], batches: Iterator[Batch]) -> Iterator[Any]:
        if self.threads == 0:
            for batch in batches:
                yield function(batch)
            return
        pool = ThreadPoolExecutor(self.threads, TRANSFORM_THREADS)
        pending: deque[Future[Any]] = deque()
        try:
            while True:
                try:
                    pending.append(pool.submit(function, next(batches)))
                except StopIteration:
                    break
                except CroupierError as error:
                    pending.append(Future())
                    pending[-1].set_exception(error)
                    break
                if len(pending) > 2 * self.threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


class Place:
    """How far a pass has come. A Place holds no stream, so a loader may keep one.

    With a `micro_batch`, each step is yielded in parts of that size.
    """

    def __init__(self, deal: _native.Deal, micro_batch: int | None = None) -> None:
        self.micro_batch = micro_batch
        # The cursor at which the job has last changed its weights in this pass, or at its end.
        self.changed: str | None = None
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
        self, schedule: Schedule, begin: Callable[[], Place], transform: Transform
    ) -> None:
        self._schedule, self._begin, self._transform = schedule, begin, transform
        self._place: Place | None = None
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._results: Iterator[Any] | None = None
        # The deal and the step that `_results` yields next. A skip or a change of weights moves the
        # place away from them.
        self._deal: _native.Deal | None = None
        self._step = 0
        # Whether the caller has been told that there are no more batches.
        self.ended = False

    def __iter__(self) -> "Pass":
        return self

    def __next__(self) -> Any:
        if self._process != os.getpid():
            raise FailedPreconditionError(
                "this iterator was made before the process was forked; call iter() in the child"
            )
        with self._lock:
            place = self._place = self._place or self._begin()
            if place.finished:
                self.ended = True
                raise StopIteration
            results, self._results = self._results, None
            if results is None or self._step != place.step or self._deal is not place.deal:
                results = self._transform.apply(_read(self._schedule, place))
                self._deal = place.deal
            result = next(results)
            if place.micro_batch:
                place.micro_step = (place.micro_step + 1) % place.micro_steps(place.step)
            if not place.micro_step:
                place.step += place.workers
            self._step = place.step
            self._results = None if place.finished else results
            return result


def _read(schedule: Schedule, place: Place) -> Iterator[Batch]:
    step, yielded = place.step, place.micro_step
    start = place.deal.after(step)
    reader = schedule.open(schedule.own_deal(start, place.deal.seat))
    *_, buckets, overlap, fields = reader.schema
    before = start.encode()
    unread = schedule.unread_fields() if buckets or overlap is not None else ()
    of_pass = Start(start.epoch, before, place.deal.seat.world_size, overlap, unread)
    while record := reader.next():
        schedule.transport = reader.transport
        batch = Batch(fields, of_pass, record)
        if place.micro_batch is None:
            yield batch
            continue
        yield from batch._split(place.micro_batch, place.micro_steps(step), before)[yielded:]
        step, yielded, before = step + 1, 0, batch.cursor
