"""Worker processes that transform batches, each with global generators of its own.

`ProcessPoolExecutor` will not do: it cannot stop a busy worker, and its threads hold locks that a
later fork would inherit.
"""

import ctypes
import gc
import itertools
import mmap
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import traceback
import weakref
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from croupier import _job
from croupier._batch import Batch
from croupier._transform import handover
from croupier._transform.work import Work
from croupier.errors import TransformError

# Once the caller holds this many batches, it gets copies, since each view holds descriptors.
_MOST_VIEWS = 16
_MFD_CLOEXEC = 1

_libc = ctypes.CDLL(None, use_errno=True)
# The files that the caller's batches lie in.
_viewed: "set[_File]" = set()
_forks = 0


def _count_fork() -> None:
    global _forks
    _forks += 1


os.register_at_fork(before=_count_fork)


class _File:
    """A file in memory, which the workers open by its path. Reusing it saves page faults."""

    def __init__(self) -> None:
        # conda's Python is built without `os.memfd_create`.
        descriptor = _libc.memfd_create(b"croupier-transform", _MFD_CLOEXEC)
        if descriptor < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), "memfd_create")
        self.path = f"/proc/{os.getpid()}/fd/{descriptor}"
        weakref.finalize(self, os.close, descriptor)
        self._descriptor = descriptor
        self._mapping: mmap.mmap | None = None

    def view(self, size: int) -> Any:
        """Returns a new array of the first bytes, which is the base of all that is cut from it."""
        if self._mapping is None or len(self._mapping) < size:
            self._mapping = mmap.mmap(self._descriptor, 0, mmap.MAP_SHARED | mmap.MAP_POPULATE)
        return np.frombuffer(self._mapping, np.uint8, size)


class InWorker(Exception):
    """The cause of an exception from a worker. Its message is the traceback there."""


class Processes:
    """The workers of one pass, which take the batches in turn.

    They start with the pass, and so see the functions as they are then. Results must be waited for
    in the order of their batches.
    """

    def __init__(self, work: Work, count: int) -> None:
        self._owner = os.getpid()
        self._free: list[_File] = []
        # A worker must not open a path after its number has gone to another file.
        self._busy: set[_File] = set()
        self._workers: list[tuple[multiprocessing.Process, Connection]] = []
        for _ in range(count):
            ours, theirs = multiprocessing.Pipe()
            process = multiprocessing.Process(target=_serve, args=(work, theirs), daemon=True)
            with theirs:
                process.start()
            self._workers.append((process, ours))
        self._turns = itertools.cycle(self._workers)

    def submit(self, batch: Batch) -> Callable[[], Any]:
        """Starts on a batch, and returns a function that waits for the result."""
        process, pipe = next(self._turns)
        file = self._free.pop() if self._free else _File()
        self._busy.add(file)
        # The step's whole batch stays here, and is not sent along with each micro-batch.
        step = vars(batch).pop("_step", None)
        extent = handover.write(batch, file.path)
        if step:
            vars(batch)["_step"] = step
        # A worker's death is reported in its batch's turn.
        with suppress(ConnectionError):
            pipe.send((file.path, extent))

        def wait() -> Any:
            try:
                answer, trace = pipe.recv()
            except (EOFError, ConnectionError):
                raise _died(process, batch) from None
            if trace:
                raise answer from InWorker(trace)
            self._busy.remove(file)
            result = self._take(file, answer)
            if step and isinstance(result, Batch):
                vars(result)["_step"] = step
            return result

        return wait

    def close(self) -> None:
        if self._owner != os.getpid():
            return
        for process, _ in self._workers:
            process.kill()
        for process, pipe in self._workers:
            process.join()
            pipe.close()

    def _take(self, file: _File, extent: tuple[int, int]) -> Any:
        if len(_viewed) >= _MOST_VIEWS:
            result = handover.read_copy(file.path, extent)
            self._free.append(file)
            return result
        memory = file.view(extent[1])
        _viewed.add(file)
        weakref.finalize(memory, _release, weakref.ref(self), file, _forks)
        return handover.read(memory, extent)


def _release(owner: "weakref.ref[Processes]", file: _File, forks: int) -> None:
    _viewed.remove(file)
    # A child that was forked meanwhile may still hold the batch.
    if (processes := owner()) and forks == _forks:
        processes._free.append(file)


def _died(process: multiprocessing.Process, batch: Batch) -> TransformError:
    process.join(1)
    error = TransformError(
        f"a transform's process died with the exit code {process.exitcode} in step {batch.step} "
        f"of epoch {batch.epoch}, whose keys here are {batch.keys.tolist()!s:.200}: it crashed, "
        "or ran out of memory"
    )
    error.epoch, error.step = batch.epoch, batch.step
    return error


def _serve(work: Work, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A framework's handler in the parent, which may save a checkpoint, is not for a worker.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.current_thread().name = _job.TRANSFORM_THREADS
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # A collection would touch, and so copy, every page of the parent's objects.
    gc.freeze()
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(_answer(work, *pipe.recv()))
    os._exit(0)


def _answer(work: Work, path: str, extent: tuple[int, int]) -> tuple[Any, str | None]:
    """Returns where the result lies in the file, or an exception with its traceback."""
    try:
        batch = handover.read_copy(path, extent)
        result = work.run(batch, seeded=True, stack=handover.stack_on_arrival)
        return handover.write(result, path), None
    except Exception as error:
        trace = "\n" + traceback.format_exc()
        try:
            return pickle.loads(pickle.dumps(error)), trace
        except Exception:
            return TransformError(f"the transform failed: {error!r}"), trace
    finally:
        # The worker is killed at the end of the pass, and what it has printed must not be lost.
        print(end="", flush=True)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
