"""Where a loader's next pass starts."""

import contextlib
import hashlib
import warnings
from collections.abc import Mapping
from typing import Any

from croupier import _job, _native, _state
from croupier._credentials import native
from croupier._settings import TAILS, TRANSPORTS, Settings, whole
from croupier.errors import CroupierError, FailedPreconditionError

BEGUN = "this pass has begun: call {}() after set_epoch() or load_state_dict(), before the next"
_MOST_EPOCHS = 2**40
# A seat for probes: with it, any source that has a sample also has a step.
_ANY_SEAT = _native.Seat(1, 1, 0, 1, 0, TAILS.index("exact"))


class Schedule:
    """Tracks where a loader's next pass starts.

    A schedule pins the source's length on first use, and from then on only does arithmetic on a
    cursor. It pickles without its connection.

    Attributes:
        epoch: The epoch of the next pass.
        cursor: The next pass's start, or None until the length is pinned. The cursor may be in
            another epoch than `epoch` until `deal` is called.
        transport: How the last batch came, or None before the first.
    """

    transport: str | None = None

    # After a skip into a later epoch: the epoch that the skip left, and the cursor at which it
    # lands.
    _jump: tuple[int, str] | None = None
    # Whether the settings' files have been linked, and whether the other ranks have the same ones.
    _linked = False
    _compared = False
    _unread: tuple[str, ...] | None = None
    # Whether the source is a mixture, the world size for which the server has been asked for its
    # notes, and whether they have been shown.
    _mixed = False
    _asked_for = 1
    _warned = False

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.epoch = 0
        self.cursor: str | None = None
        # Whether the cursor was loaded from the end of the epoch before.
        self._after_end = False
        self._agreed = False
        # The epoch whose length the run or the pipeline has confirmed.
        self._confirmed: int | None = None
        self._topology: tuple[int, int] | None = None
        self._client: _native.Client | None = None

    def __getstate__(self) -> dict[str, Any]:
        # It may be loaded on another host, or after the index has gone.
        return {**vars(self), "_client": None, "_linked": False}

    def set_epoch(self, epoch: int) -> bool:
        """Chooses the epoch, keeping a position within it. Returns whether the start has moved."""
        epoch = whole("epoch", epoch, 0, _MOST_EPOCHS)
        # An epoch that was skipped or finished stays empty: a job that repeats its loop must not
        # get that epoch again.
        if self._jump and self._jump[0] <= epoch < _native.Cursor.decode(self._jump[1]).epoch:
            self.cursor = _end_of(epoch, self._jump[1])
        elif self._after_end and self.cursor and epoch == self.epoch - 1:
            self.cursor = _end_of(epoch, self.cursor)
        else:
            if cursor := self.landing or self.cursor:
                start = _native.Cursor.decode(cursor)
                if epoch != start.epoch:
                    start.check_start_of(epoch)
            self.cursor, self._jump = cursor, None
        moved = epoch != self.epoch
        self.epoch, self._after_end = epoch, False
        return moved

    @property
    def landing(self) -> str | None:
        """The cursor at which the job goes on, if a skip has left the current epoch empty."""
        if self._jump and self.epoch < _native.Cursor.decode(self._jump[1]).epoch:
            return self._jump[1]
        return None

    def move(self, cursor: _native.Cursor) -> None:
        if landing := self.landing:
            cursor = _native.Cursor.decode(landing)
        else:
            self._jump = None
        self.cursor, self.epoch, self._after_end = cursor.encode(), cursor.epoch, False
        self._confirmed = None

    def change(self, cursor: _native.Cursor) -> None:
        """Goes on from a cursor that is where the job is, but has other weights."""
        # The present epoch may be over, and must then stay empty.
        if self._jump or cursor.epoch > self.epoch:
            self._jump = self._jump[0] if self._jump else self.epoch, cursor.encode()
        if self.landing:
            self.cursor = _end_of(self.epoch, cursor.encode())
        else:
            self.cursor, self.epoch = cursor.encode(), cursor.epoch
        self._agreed = True

    def adopt(self, text: str) -> None:
        """Takes a cursor's length and shuffle settings, and stays in the epoch."""
        cursor = _native.Cursor.decode(text)
        if cursor.changed:
            # Earlier epochs may have been of another source, so the step counts cannot be derived.
            seat = self.settings.seat(*self.topology())
            back = (cursor.position - cursor.first_position) // (seat.batch_size * seat.world_size)
            cursor.position = cursor.first_position
            cursor.step = min(max(cursor.step - back, 0), cursor.position)
            cursor.global_step = max(cursor.global_step - back, 0)
        else:
            cursor.position = cursor.step = cursor.global_step = 0
        self.cursor, self._agreed, self._confirmed = cursor.encode(), True, None

    def load(self, state: Mapping[str, Any] | str) -> None:
        cursor, after_end = self.check(state)
        self._jump = None
        self.move(cursor)
        self._after_end, self._agreed = after_end, True

    def check(self, state: Mapping[str, Any] | str) -> tuple[_native.Cursor, bool]:
        """Reads a state, and refuses it if it belongs to another source or has other settings."""
        cursor, after_end = _state.load(state)
        settings = self.settings
        cursor.check(settings.seed, settings.shuffle, settings.window)
        if isinstance(settings.source, str):
            self._read(_ANY_SEAT, cursor.encode(), probe=True)
        elif cursor.length != settings.source:
            raise FailedPreconditionError(
                f"the state is of a source with {cursor.length} samples, "
                f"but the dataset has {settings.source}"
            )
        else:
            _native.RangeOrder(_native.Deal.resume(cursor, _ANY_SEAT))
        return cursor, after_end

    def state(self) -> _state.State:
        """The state before the next pass."""
        state = _state.save(self.deal(), 0)
        if landing := self.landing:
            return state | {"cursor": landing, "finished": False}
        state["finished"] |= self._after_end
        return state

    def topology(self) -> tuple[int, int]:
        """The rank and world size. A DataLoader's worker keeps those of its parent."""
        if self._topology is None or _job.worker() is None:
            self._topology = _job.topology(self.settings.rank, self.settings.world_size)
        return self._topology

    def pin(self, agree: bool = True) -> str:
        """Fixes the source's length, and agrees on it with the other ranks once it can."""
        settings = self.settings
        if self.cursor is None:
            self._start_at(self._first_cursor().encode())
        assert self.cursor
        if not agree:
            return self.cursor
        rank, world_size = self.topology()
        others = world_size > 1 or settings.replicated
        if others and settings.local and isinstance(settings.source, str):
            self._check_hosts(rank, world_size)
        through_store = isinstance(settings.source, str) and not settings.run and others
        if through_store and not self._agreed and _job.can_agree():
            # The stages of a model may each read other fields.
            fields = () if settings.replicated else settings.fields or ()
            size = settings.global_batch or settings.batch_size
            alike = (settings.source, size, settings.tail, sorted(fields))
            order = (settings.seed or 0, settings.shuffle is not False, settings.window)
            question = hashlib.sha256(repr((alike, order, world_size)).encode()).hexdigest()
            self._start_at(_job.agree(question, rank, self.cursor))
            self._agreed = True
        return self.cursor

    def _check_hosts(self, rank: int, world_size: int) -> None:
        """Refuses a job whose hosts, each with its own server, might not deal the same samples."""
        settings = self.settings
        if settings.follow or settings.follows_pipeline:
            _native.check_one_host(max(world_size, 2))
        if self._compared or not settings.files or not _job.can_agree():
            return
        _, samples, _, _, identity, *_ = self.connect().describe(settings.files.name)[0]
        mine = f"{samples} samples with the identity {identity}"
        # Paths are left out of the question, since each host may have its copy elsewhere.
        question = f"files/{settings.batch_size}/{settings.tail}/{world_size}"
        first, _, theirs = _job.agree(question, rank, f"{rank}:{mine}").partition(":")
        if theirs != mine:
            raise FailedPreconditionError(
                f"the ranks have different files: {settings.files!r} has {mine} on rank {rank}, "
                f"but rank {first} has {theirs}; every rank must read the same files with the same "
                "options, and first use its loaders in the same order"
            )
        self._compared = True

    def _start_at(self, cursor: str) -> None:
        self.cursor = cursor
        if self.settings.follows_pipeline:
            # A pipeline starts at its oldest selection, and passes over empty selections.
            self.epoch = max(self.epoch, _native.Cursor.decode(cursor).epoch)

    def deal(self, worker: int = 0, workers: int = 1) -> _native.Deal:
        """The steps of the next pass."""
        start = _native.Cursor.decode(self.pin())
        seat = self.settings.seat(*self.topology(), worker, workers)
        if start.epoch != self.epoch or not (start.global_step or start.position):
            start = _epoch_start(start, self.epoch, seat)
        repins = self.settings.run or self.settings.follows_pipeline
        if repins and self._confirmed != self.epoch and start.position < start.length:
            start = _native.Cursor.decode(self._read(_ANY_SEAT, start.encode(), probe=True).cursor)
            self._confirmed = self.epoch = start.epoch
        self.cursor = start.encode()
        deal = _native.Deal.resume(start, seat)
        self._ask_for_notes(seat)
        return deal

    def _ask_for_notes(self, seat: _native.Seat) -> None:
        """Lets a DataLoader's parent warn, since its workers would each do so in every epoch."""
        if not self._mixed or self._asked_for == seat.world_size or _job.worker():
            return
        self._asked_for = seat.world_size
        # The pass meets the same error, and reports it.
        with contextlib.suppress(CroupierError):
            self._read(seat, self.cursor, probe=True)

    def own_deal(self, step: _native.Cursor, seat: _native.Seat) -> _native.Deal:
        """Returns the deal of a worker's remaining batches.

        The cursor `step` is at the worker's own next step, so the worker reads as worker 0.
        """
        first = self.settings.seat(seat.rank, seat.world_size, 0, seat.workers)
        return _native.Deal.resume(step, first)

    def skip(self, deal: _native.Deal, steps: int) -> None:
        """Moves to `steps` steps after the deal's start. A run records the jump."""
        steps = whole("steps", steps, 1)
        if landing := self.landing:
            deal = _native.Deal.resume(_native.Cursor.decode(landing), deal.seat)
        if self.settings.run or self.settings.follows_pipeline:
            options = self.settings.options(deal.seat, deal.start.encode(), self.epoch, probe=True)
            target = _native.Cursor.decode(_native.skip(self.connect(), options, steps))
        else:
            target = deal.skip(steps)
        left = self._jump[0] if self._jump else deal.start.epoch
        self._jump = None
        self.move(target)
        self._jump, self._agreed = (left, target.encode()), True

    def open(self, deal: _native.Deal, keys_only: bool = False) -> _native.Reader:
        return self._read(deal.seat, deal.start.encode(), keys_only=keys_only)

    def unread_fields(self) -> tuple[str, ...]:
        """Returns the source's fields that the settings leave out."""
        wanted = self.settings.fields
        if wanted is not None and self._unread is None:
            *_, fields = self.connect().describe(str(self.settings.source))[1]
            self._unread = tuple(name for name, *_ in fields if name not in wanted)
        return self._unread or ()

    def _first_cursor(self) -> _native.Cursor:
        """Returns a cursor at the start of the wanted epoch, with no step counts."""
        settings = self.settings
        if isinstance(settings.source, str):
            cursor = _native.Cursor.decode(self._read(_ANY_SEAT, None, probe=True).cursor)
        else:
            seed, shuffle = settings.seed or 0, settings.shuffle is not False
            cursor = _native.Cursor.of_range(settings.source, seed, shuffle, settings.window)
        cursor.global_step = 0
        return cursor

    def _read(
        self, seat: _native.Seat, cursor: str | None, probe: bool = False, keys_only: bool = False
    ) -> _native.Reader:
        options = self.settings.options(seat, cursor, self.epoch, probe, keys_only)
        reader = self.connect().read(options)
        self._mixed = reader.mixed
        if reader.notes and not self._warned and not _job.worker():
            self._warned = True
            for note in reader.notes:
                warnings.warn(note, stacklevel=2)
        return reader

    def connect(self) -> _native.Client:
        settings = self.settings
        if self._client is None:
            # Once there is a cursor, the server has answered before, so the address is no mistake
            # and is worth the longer wait.
            patience = settings.retry_timeout if self.cursor else settings.connect_timeout
            self._client = _native.Client(
                settings.server or "",
                settings.retry_timeout,
                patience,
                native(settings.credentials),
                TRANSPORTS.index(settings.transport) if settings.transport else None,
                settings.pool,
            )
        # A DataLoader's worker relies on its parent's link.
        if settings.files and not self._linked and not (self.cursor and _job.worker()):
            settings.files._link(self._client)
            self._linked = True
        return self._client


def rewound(deal: _native.Deal) -> _native.Deal:
    """Returns the deal of the same epoch from its start."""
    start = deal.start
    start.global_step -= start.step
    start.position = start.step = 0
    return _native.Deal.resume(start, deal.seat)


def left_over(deal: _native.Deal) -> int:
    """Returns how many of the last step's samples remain once the ranks have equal shares."""
    start = deal.start
    return (start.length - start.position) % deal.seat.world_size


def _end_of(epoch: int, later: str) -> str:
    end = _native.Cursor.decode(later)
    end.epoch, end.position = epoch, end.length
    return end.encode()


def _epoch_start(cursor: _native.Cursor, epoch: int, seat: _native.Seat) -> _native.Cursor:
    """Returns the cursor at the start of `epoch`.

    The cursor's step counts carry on into a later epoch. If it has no counts, or `epoch` is not
    later, the counts are those of a job that always had this seat.
    """
    if epoch > cursor.epoch and cursor.global_step:
        deal = _native.Deal.resume(cursor, seat)
        cursor = deal.after(deal.steps)
        cursor.global_step += (epoch - cursor.epoch) * rewound(deal).steps
        cursor.epoch = epoch
        return cursor
    cursor.epoch, cursor.position = epoch, 0
    return _native.Deal.seek(cursor, seat).start
