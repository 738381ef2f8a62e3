"""Where a loader's functions run, and in what order their results come."""

import contextlib
import copy
import multiprocessing
import os
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from croupier._batch import Batch
from croupier._settings import THREADS, whole
from croupier._stats import Meter
from croupier._transform import generators
from croupier._transform.processes import Processes
from croupier._transform.threads import SharedGenerators, Threads
from croupier._transform.work import Unfinished, Work
from croupier.errors import CroupierError

# Returns a pass's batches, from the next one that the caller is to get.
Read = Callable[[], Iterator[Batch]]

_MOST_DEFAULT_PROCESSES = 8


class Transform:
    """A loader's functions, and the threads or processes that run them."""

    # The name under which the caller sets the number of processes.
    setting = "transform_processes"

    def __init__(self, work: Work, threads: int, processes: int | None) -> None:
        self.work = work
        self.threads = whole("transform_threads", threads, 0, 1024)
        # None stands for this rank's share of the cores, which is known only where it runs.
        self._processes: int | None = 0
        if processes is not None:
            self._processes = whole("transform_processes", processes, 0, 1024)
        elif work.of_sample and threads is THREADS:
            self._processes = None
        # Whether the global generators have made threads unsafe.
        self._needs_caller = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An earlier release pickled a function of a batch alone.
        if "function" in state:
            state = vars(Transform(Work(of_batch=state["function"]), state["threads"], None))
        vars(self).update(state)

    def __bool__(self) -> bool:
        return bool(self.work.by_sample or self.work.of_batch)

    @property
    def processes(self) -> int:
        if self._processes is not None:
            return self._processes
        share = len(os.sched_getaffinity(0)) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        return min(max(share, 1), _MOST_DEFAULT_PROCESSES)

    def run_in(self, processes: int) -> None:
        """Moves the work to so many processes or, with 0, to the caller's thread."""
        self.threads, self._processes = 0, processes

    @property
    def advice(self) -> str:
        """The setting to change when a job waits for this transform."""
        if self.processes:
            return f"raise {self.setting} from {self.processes}, if there are cores to spare"
        if self._needs_caller or not self.threads:
            return f"it runs on the calling thread, so set {self.setting}"
        return f"raise transform_threads from {self.threads}, or set transform_processes"

    def apply(self, read: Read, first_batches: Read, meter: Meter) -> Iterator[Any]:
        """Yields the results in the order of the batches, and raises an error in its turn.

        `first_batches` gives the epoch's first batches, in which a stand-in is looked for.
        """
        stand_in: list[Any] = []

        def finish(batch: Batch, result: Any) -> Any:
            if not isinstance(result, Unfinished):
                return result
            with generators.kept():
                stand_in[:] = stand_in or [self.work.stand_in(first_batches())]
                patched = self.work.patch(batch, result, copy.deepcopy(stand_in[0]))
            for row, message in result.failures.items():
                if row < len(batch) - batch.padding:
                    meter.note_failure(int(batch.keys[row]), message)
            return patched

        # A DataLoader's worker may have no children, and is itself the process that was wanted.
        if self.processes and not multiprocessing.current_process().daemon:
            start = time.perf_counter()
            pool = Processes(self.work, self.processes)
            meter.starting += time.perf_counter() - start
            yield from _ahead(pool, 2 * self.processes, read(), finish)
            return
        if self.threads and not self.processes and not self._needs_caller:
            try:
                yield from _ahead(
                    Threads(self.work, self.threads), 2 * self.threads, read(), finish
                )
                return
            except SharedGenerators:
                self._needs_caller = True
                warnings.warn(
                    "the transform shares the global generators of torch, NumPy or random with "
                    "other threads, so it now runs on the calling thread, where its results stay "
                    "the same: set transform_processes to run it in parallel",
                    stacklevel=3,
                )
        seeded = bool(self.work.by_sample or self.processes)
        for batch in read():
            with generators.kept() if seeded or self._needs_caller else contextlib.nullcontext():
                result = self.work.run(batch, seeded)
            yield finish(batch, result)


def _ahead(
    pool: Threads | Processes,
    depth: int,
    batches: Iterator[Batch],
    finish: Callable[[Batch, Any], Any],
) -> Iterator[Any]:
    """Keeps `depth` batches in the pool beyond the one that the caller waits for."""
    pending: deque[tuple[Batch, Callable[[], Any]]] = deque()

    def take() -> Any:
        batch, wait = pending.popleft()
        return finish(batch, wait())

    failure = None
    try:
        while True:
            try:
                batch = next(batches)
                pending.append((batch, pool.submit(batch)))
            except StopIteration:
                break
            except CroupierError as error:
                failure = error
                break
            if len(pending) > depth:
                yield take()
        while pending:
            yield take()
        if failure:
            raise failure
    finally:
        pool.close()
