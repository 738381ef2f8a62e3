"""Shared memory between a dataset and its copies in a DataLoader's workers."""

import ctypes
import multiprocessing.sharedctypes
import os

_MOST_WORKERS = 1024


class _Cells(ctypes.Structure):
    _fields_ = (
        # Written by the parent: the start of the next pass, and how often that has changed.
        ("cursor", ctypes.c_char * 1024),
        ("serial", ctypes.c_int64),
        # Written by those who iterate: how many they were in the first pass from this start, and
        # the serial of the last start from which each has made a pass, or anyone a second pass.
        ("workers", ctypes.c_int64),
        ("begun", ctypes.c_int64 * _MOST_WORKERS),
        ("repeated", ctypes.c_int64),
        ("shared", ctypes.c_bool),
    )


class Board:
    """Tells persistent workers of a new epoch, and all workers that a loaded position is spent.

    It can be pickled only on the way into a new process.
    """

    def __init__(self) -> None:
        self.owner = os.getpid()
        self._cells = multiprocessing.sharedctypes.RawValue(_Cells)

    def post(self, cursor: str) -> int:
        """Returns the new start's serial."""
        self._cells.cursor, self._cells.workers = cursor.encode(), 0
        self._cells.serial += 1
        return int(self._cells.serial)

    def read(self) -> tuple[str, int]:
        return self._cells.cursor.decode(), self._cells.serial

    def begin(self, serial: int, seat: tuple[int, int] | None) -> bool:
        """Whether this pass is the first from the start. Each of its workers gets the same answer,
        whichever begins first. `seat` is a worker's number and their count, or None."""
        cells = self._cells
        if serial != cells.serial:
            return True
        worker, workers = seat or (0, 1)
        cells.workers, cells.shared = cells.workers or workers, seat is not None
        if cells.begun[worker] == serial or cells.workers != workers:
            cells.repeated = serial
        cells.begun[worker] = serial
        return not self.repeated

    @property
    def begun(self) -> bool:
        return bool(self._cells.workers)

    @property
    def shared(self) -> bool:
        """Whether the latest pass was made by workers."""
        return bool(self._cells.shared)

    @property
    def repeated(self) -> bool:
        return bool(self._cells.repeated == self._cells.serial)
