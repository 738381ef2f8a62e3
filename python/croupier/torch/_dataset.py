"""An IterableDataset of whole batches."""

import contextlib
import itertools
import multiprocessing.context
import os
import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch.utils.data

from croupier import _changes, _frameworks, _job, _native, _state
from croupier._batch import Samples
from croupier._changes import Usage
from croupier._loader import Item, Stream
from croupier._pass import Pass, Place
from croupier._schedule import BEGUN, rewound
from croupier._stats import Meter
from croupier.errors import CroupierError, FailedPreconditionError, InvalidArgumentError
from croupier.torch._board import Board

# The live datasets in order of creation, which is the same on every rank.
_alive: "weakref.WeakValueDictionary[int, Dataset[Any]]" = weakref.WeakValueDictionary()
_numbers = itertools.count()


class _Batches(Iterator[Any]):
    """The iterator of one pass, with a state of its own.

    StatefulDataLoader saves this state too, and expects a finished pass to stay finished. The
    dataset's own state would start the next epoch.
    """

    def __init__(self, batches: Pass, place: Place, ended: Callable[[], None]) -> None:
        self._batches, self._place, self._ended = batches, place, ended
        self._finished = False

    def __next__(self) -> Any:
        if self._finished:
            raise StopIteration
        steps, step = self._place.deal.steps, self._place.step
        if steps == 0:
            self._ended()
        batch = next(self._batches)
        if step == steps - 1:
            self._ended()
        return batch.torch() if isinstance(batch, Samples) else batch

    def state_dict(self) -> dict[str, Any]:
        return {"finished": self._finished or self._place.finished}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._finished = state["finished"]


class Dataset(Stream[Item], torch.utils.data.IterableDataset[Item]):
    """For `DataLoader(dataset, batch_size=None, num_workers=W)`, with `Loader`'s arguments.

    It yields `Batch`es of torch tensors, in the same order for every W. A pass repeats its epoch
    until `set_epoch`. The source's length is pinned when the dataset is built, since its workers
    could not agree on one, unless a run does that for them.
    """

    # Whether the caller chooses the epochs, and else whether a framework's training loop does.
    _chosen = False
    _driven = False

    def _start(self) -> None:
        if self._on_break == "continue":
            raise InvalidArgumentError(
                "a Dataset cannot tell how far its workers' pass was used: to continue, load "
                "state_dict(consumed_batches=...), or use croupier.Loader"
            )
        if self._schedule.settings.global_batch:
            raise InvalidArgumentError(
                "a DataLoader would interleave the micro-batches of its workers' steps: "
                "use croupier.Loader for a global batch"
            )
        if not self._schedule.settings.run:
            self._schedule.pin(agree=False)
        self._board: Board | None = None
        # The serial and cursor that were last posted to the board or, in a worker, read from it.
        self._serial = 0
        self._posted: str | None = None
        # These two are set in a worker: whether it has made a pass, and the cursor of its own
        # restored state.
        self._served = False
        self._own: _native.Cursor | None = None
        # The cursor that `reweight` has made, until a pass begins.
        self._reweighted: str | None = None
        _alive[next(_numbers)] = self

    @property
    def epoch(self) -> int:
        return self._schedule.epoch

    def set_epoch(self, epoch: int) -> None:
        """Chooses the next pass's epoch, for persistent workers too. A loaded position in that
        epoch is kept."""
        _frameworks.check_callers(self, self._schedule)
        self._chosen = True
        if self._schedule.set_epoch(epoch):
            self._place = None
        if self._board and not _job.worker():
            self._post()

    def __iter__(self) -> Iterator[Item]:
        _frameworks.check_callers(self, self._schedule)
        worker = _job.worker()
        if worker is None:
            self._post()
        elif self._served and self._board and self._board.read()[1] != self._serial:
            cursor, self._serial = self._board.read()
            self._schedule.move(_native.Cursor.decode(cursor))
            self._driven = False
        elif self._served and self._driven:
            # The parent hears nothing of a persistent worker's later passes.
            self._schedule.set_epoch(self.epoch + 1)
        self._served, self._reweighted = worker is not None, None
        deal = self._schedule.deal(*worker or ())
        board, serial = self._board, self._serial
        number = board.begin(*worker or (0, 0)) if board else 0
        if board and board.is_spent(number) and deal.start.position:
            deal = rewound(deal)
            if worker and worker[0] == 0:
                warnings.warn(
                    "workers have read from the loaded position to the epoch's end, so this pass "
                    "starts the epoch over; if you broke their pass off, load the state again",
                    stacklevel=2,
                )
        if self._own:
            deal, self._own = self._schedule.own_deal(self._own, deal.seat), None
        place = self._place = Place(deal)
        batches = Pass(self._schedule, lambda: place, self._transform, Meter(warns=False))
        return _Batches(batches, place, lambda: board.end(serial, number) if board else None)

    def state_dict(self, consumed_batches: int | None = None) -> dict[str, Any]:
        """Returns a state that resumes at any world size, and with any number of workers.

        Args:
            consumed_batches: How many batches of the current pass have been used. The count is
                needed once workers have begun, since they read ahead. Inside a worker, which is
                where StatefulDataLoader asks, the state is that worker's own.
        """
        if _job.worker() and self._place:
            return {**_state.save(self._place.deal, self._place.step), "worker": self._seat()}
        if self._schedule.landing:
            return self._schedule.state()
        board = self._board
        workers = board.workers if board else None
        if consumed_batches is None and self._place and not workers:
            return _state.save(self._place.deal, self._place.step)
        if not consumed_batches and workers is None:
            return self._schedule.state()
        if consumed_batches is None:
            raise FailedPreconditionError(
                "the DataLoader's workers read ahead: call state_dict(consumed_batches=...) with "
                "the number of batches that this pass has given you"
            )
        deal = self._schedule.deal()
        if board and board.is_spent():
            deal = rewound(deal)
        return _state.save(deal, _state.steps_of(consumed_batches, deal))

    def load_state_dict(self, state: Mapping[str, Any] | str) -> None:
        """Loads a state saved at any topology. The state holds until a pass reaches its end."""
        self._warn_of_lost_weights(state)
        saved = state.get("worker") if isinstance(state, Mapping) else None
        if saved is None:
            self._schedule.load(state)
            self._place = self._posted = None
            if self._board and not _job.worker():
                self._post()
        elif saved != self._seat():
            raise FailedPreconditionError(
                f"this is the state of one DataLoader worker, {saved}, and cannot be loaded as "
                f"{self._seat()}; state_dict(consumed_batches=...) resumes at any topology"
            )
        else:
            self._own = self._schedule.check(state)[0]
            self._schedule.adopt(self._own.encode())
            if self._board and saved["number"] == 0:
                self._board.tell_restored(self._own.encode())

    def skip(self, steps: int) -> None:
        """Moves the next pass's start forward by `steps`. Every rank must make the same call."""
        self._check_not_begun("skip")
        self._schedule.skip(self._schedule.deal(), steps)
        if self._board:
            self._post()

    def reweight(self, weights: Mapping[str, float]) -> dict[str, Usage]:
        """Changes a mixture's weights from the next pass's start on, as `Loader.reweight` does.

        In mid-epoch, first load `state_dict(consumed_batches=...)`, and afterwards iterate anew.
        """
        self._check_not_begun("reweight")
        changed, usage = _changes.reweight(
            self._schedule, self._schedule.state()["cursor"], weights
        )
        self._reweighted = changed.encode()
        if self._board:
            self._post()
        return usage

    def _warn_of_lost_weights(self, state: Mapping[str, Any] | str) -> None:
        if not _job.worker():
            self._note_pass()
        reweighted, self._reweighted = self._reweighted, None
        if reweighted and reweighted != _state.load(state)[0].encode():
            warnings.warn(
                "this state undoes a reweight() that no pass has used. StatefulDataLoader loads "
                "its state only when it is iterated, so there, reweight after that pass",
                stacklevel=3,
            )

    def _note_pass(self) -> None:
        """Learns from the board that workers have begun with the last change of weights."""
        if self._board and self._board.workers is not None:
            self._reweighted = None

    def _check_not_begun(self, method: str) -> None:
        if self._place or (self._board and self._board.workers is not None):
            raise FailedPreconditionError(BEGUN.format(method))

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self)
        if multiprocessing.context.get_spawning_popen() is None:
            state = {**state, "_board": None, "_posted": None}
        elif not _job.worker():
            _frameworks.check_callers(self, self._schedule)
            self._post()
        return {**state, "_place": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"_reweighted": None, **state})
        _alive[next(_numbers)] = self

    def _seat(self) -> dict[str, int] | None:
        """Returns the settings that a worker's own next step depends on, or None in the parent."""
        if (worker := _job.worker()) is None:
            return None
        global_batch = self.batch_size * self.world_size
        return {"number": worker[0], "workers": worker[1], "global_batch": global_batch}

    def _post(self) -> None:
        """Settles what workers cannot agree on, and puts the next pass's start on the board."""
        # A board that came from another process belongs to another rank.
        if self._board is None or self._board.owner != os.getpid():
            self._board, self._posted = Board(), None
        self._note_pass()
        if restored := self._board.take_restored():
            self._schedule.adopt(restored)
        epoch = None if self._chosen else _frameworks.training_epoch(self)
        self._driven = epoch is not None
        if epoch is not None and epoch > self.epoch:
            self._schedule.set_epoch(epoch)
            self._place = None
        start = self._schedule.deal().start.encode()
        if start != self._posted:
            self._serial, self._posted = self._board.post(start), start


def _before_fork() -> None:
    """Posts each dataset's start, since only the fork tells of a DataLoader's new workers."""
    if not _job.worker():
        for dataset in list(_alive.values()):
            # An error can be ignored here, since a worker meets the same error and can report it.
            with contextlib.suppress(CroupierError):
                dataset._post()


os.register_at_fork(before=_before_fork)
