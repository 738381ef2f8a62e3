"""Threads that transform batches, for as long as the global generators allow it."""

import os
from collections.abc import Callable
from concurrent import futures
from typing import Any

from croupier._batch import Batch
from croupier._job import TRANSFORM_THREADS
from croupier._transform import generators
from croupier._transform.work import Unfinished, Work


class SharedGenerators(Exception):
    """A result may depend on how the threads took turns, and must be made again."""


class Threads:
    """The threads of one pass. Nothing seeds the global generators on them.

    A function of a sample is promised its own seed, so its result holds only if the generators did
    not change meanwhile. A function of a batch is promised that only if it does the seeding itself,
    which the pass's first batch shows.
    """

    def __init__(self, work: Work, count: int) -> None:
        self._work, self._pool = work, futures.ThreadPoolExecutor(count, TRANSFORM_THREADS)
        self._running: set[futures.Future[Any]] = set()
        self._owner = os.getpid()
        # The generators' states at the start, until the first batch is submitted.
        self._start: generators.States | None = generators.States()

    def submit(self, batch: Batch) -> Callable[[], Any]:
        """Starts on a batch, and returns a function that waits for the result."""
        start, self._start = self._start, None
        watch = generators.SeedingWatch() if start else None
        disturbed = False

        def run() -> Any:
            nonlocal disturbed
            before = generators.States() if self._work.by_sample else None
            try:
                if watch:
                    return watch.run(self._work.run, batch, False)
                return self._work.run(batch, seeded=False)
            finally:
                disturbed = bool(before and before.have_changed() or watch and watch.seeded)

        future = self._pool.submit(run)
        self._running.add(future)

        def wait() -> Any:
            future.exception()
            self._running.remove(future)
            if disturbed:
                self._pool.shutdown(cancel_futures=True)
                # Before the first result, only the threads can have moved the generators.
                if start:
                    start.restore()
                raise SharedGenerators
            if isinstance(future.result(), Unfinished):
                # The caller will seed the generators to finish it, and must be alone with them.
                futures.wait(self._running)
            return future.result()

        return wait

    def close(self) -> None:
        if self._owner == os.getpid():
            self._pool.shutdown(wait=False, cancel_futures=True)
