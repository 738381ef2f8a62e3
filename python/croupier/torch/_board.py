"""Shared memory between a dataset and its copies in a DataLoader's workers."""

import ctypes
import multiprocessing.sharedctypes
import os

from croupier import _native

_MOST_WORKERS = 1024
_CURSOR_BYTES = _native.most_cursor_bytes + 1


class _Cells(ctypes.Structure):
    _fields_ = (
        # The parent writes these three cells: the start of the next pass, how often the start has
        # changed, and the number of the last pass before the latest change.
        ("cursor", ctypes.c_char * _CURSOR_BYTES),
        ("serial", ctypes.c_int64),
        ("before", ctypes.c_int64),
        # The processes that iterate write the cells below. The latest pass's number and its count
        # of workers share a cell, so that two workers that announce one pass at once write the same
        # value.
        ("latest", ctypes.c_int64),
        ("begun", ctypes.c_int64 * _MOST_WORKERS),
        # The first pass from this start that reached its end, or 0.
        ("spent", ctypes.c_int64),
        # A cursor that StatefulDataLoader has given to the workers alone.
        ("restored", ctypes.c_char * _CURSOR_BYTES),
    )


class Board:
    """Tells persistent workers of a new epoch, and all workers that a loaded position is spent.

    A board can be pickled only on the way into a new process.
    """

    def __init__(self) -> None:
        self.owner = os.getpid()
        self._cells = multiprocessing.sharedctypes.RawValue(_Cells)

    def post(self, cursor: str) -> int:
        """Publishes the start of the next pass, and returns its serial number."""
        cells = self._cells
        cells.cursor, cells.before, cells.spent = cursor.encode(), self._latest[0], 0
        cells.serial += 1
        return int(cells.serial)

    def read(self) -> tuple[str, int]:
        return self._cells.cursor.decode(), self._cells.serial

    def begin(self, worker: int, workers: int) -> int:
        """Announces a pass and returns its number, which is the same for all its workers.

        `workers` is 0 if the parent itself iterates.
        """
        number, theirs = self._latest
        if theirs != workers or self._cells.begun[worker] == number:
            number += 1
            self._cells.latest = number * (_MOST_WORKERS + 1) + workers
        self._cells.begun[worker] = number
        return number

    def end(self, serial: int, number: int) -> None:
        if serial == self._cells.serial and not self._cells.spent:
            self._cells.spent = number

    def is_spent(self, number: int | None = None) -> bool:
        """Returns whether a pass before pass `number`, by default the latest, reached its end."""
        return bool(0 < self._cells.spent < (number or self._latest[0]))

    @property
    def workers(self) -> int | None:
        """How many workers the latest pass from this start had, or None if there was no pass."""
        number, workers = self._latest
        return workers if number > self._cells.before else None

    def tell_restored(self, cursor: str) -> None:
        self._cells.restored = cursor.encode()

    def take_restored(self) -> str:
        cursor: bytes = self._cells.restored
        if cursor:
            self._cells.restored = b""
        return cursor.decode()

    @property
    def _latest(self) -> tuple[int, int]:
        return divmod(int(self._cells.latest), _MOST_WORKERS + 1)
