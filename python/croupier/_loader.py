"""The fast path: batches straight from the server, with no worker processes."""

import abc
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from croupier import _changes, _native, _state
from croupier._batch import Batch
from croupier._changes import Usage
from croupier._credentials import Credentials
from croupier._link import Files
from croupier._pass import Pass, Place, Transform
from croupier._schedule import Schedule, rewound
from croupier._settings import (
    CONNECT_TIMEOUT,
    RETRY_TIMEOUT,
    SEED,
    SHUFFLE,
    Settings,
    Tail,
    Transport,
    field_names,
)
from croupier.errors import FailedPreconditionError

# What is yielded: a batch, or what the transform makes of it.
if TYPE_CHECKING:
    import typing_extensions

    Item = typing_extensions.TypeVar("Item", default=Batch)
else:
    Item = TypeVar("Item")


class Stream(Generic[Item]):
    """The arguments that `Loader` and `croupier.torch.Dataset` share."""

    def __init__(
        self,
        source: str | Files,
        batch_size: int,
        *,
        seed: int = SEED,
        shuffle: bool = SHUFFLE,
        tail: Tail = "pad",
        rank: int | None = None,
        world_size: int | None = None,
        server: str | None = None,
        fields: Iterable[str] | None = None,
        transform: Callable[[Batch], Item] | None = None,
        transform_threads: int = 2,
        window: int | None = None,
        run: str | None = None,
        follow: bool = False,
        prefetch: int = 4,
        retry_timeout: float = RETRY_TIMEOUT,
        connect_timeout: float = CONNECT_TIMEOUT,
        credentials: Credentials | None = None,
        group: Any = None,
        transport: Transport | None = None,
        global_batch: int | None = None,
    ) -> None:
        """
        Args:
            source: `Files`, or the name of what to read. With "pipeline:ID", each pass waits for
                that pipeline's next selection.
            batch_size: Samples for this rank in each step or, with `global_batch`, in each
                micro-batch. For a bucketed source, both count buckets.
            global_batch: Samples for all ranks in each step, at any world size that divides it.
                A `Loader` yields each step in micro-batches, and the last has `ends_step` set.
            seed, shuffle, window: With the epoch, these settings decide the order. A setting that
                is left out follows a loaded state, and one that is given must agree with the state.
            tail: What becomes of the samples that do not fill the last step. "pad" repeats some
                and marks them, "drop" leaves some out, "exact" deals uneven batches, and "whole"
                leaves the step out. All ranks take the same number of steps under each.
            rank, world_size: By default from torch.distributed, and then from the launcher.
            group: In place of `rank` and `world_size`, the data-parallel process group or device
                mesh. The ranks of one tensor- or pipeline-parallel model then get the same batches.
            server: HOST:PORT or unix:PATH, or several with commas between and the primary first.
                By default "local" for `Files`, and else $CROUPIER_SERVER or 127.0.0.1:7451.
            credentials: For TLS and tokens. By default from the environment.
            transport: With "auto", a server on this host hands over the batches in shared memory.
                "grpc" turns that off. By default $CROUPIER_TRANSPORT, or "auto".
            fields: The fields to read. By default all.
            transform: Takes each batch, and returns what is yielded in its place.
            transform_threads: How many batches are transformed at once. With 0, the transform runs
                on the caller's thread.
            run: A name under which the server pins one length and one seed for all ranks.
            follow: With a run, each epoch takes in what has been appended.
            prefetch: How many batches to fetch ahead.
            retry_timeout: Seconds to wait for a server that was lost.
            connect_timeout: Seconds to wait for a server that has never answered.
        """
        files = source if isinstance(source, Files) else None
        source = files.name if files else source
        if not isinstance(source, str):
            raise TypeError(
                "source must be a str, the name of a dataset on the server, or croupier.Files, "
                f"not {type(source).__name__}; for data that you hold, see croupier.torch.Sampler"
            )
        settings = Settings(
            *(source, batch_size, seed, shuffle, tail, rank, world_size, server),
            *(window, run, follow, field_names(fields), prefetch),
            *(float(retry_timeout), float(connect_timeout), credentials),
            transport=transport,
            files=files,
            global_batch=global_batch,
        )
        settings.join(group)
        self._schedule = Schedule(settings)
        self._transform = Transform(transform, transform_threads)
        self._place: Place | None = None
        self._start()

    def _start(self) -> None:
        """Lets a subclass finish its construction. `__init__` calls this method last."""

    def __len__(self) -> int:
        """The batches of a whole epoch, on every rank. A resumed pass has fewer."""
        epoch = self._place_in(rewound(self._current_deal()))
        return (epoch.steps - 1) * epoch.micro_steps(0) + epoch.micro_steps(epoch.steps - 1)

    @property
    def steps(self) -> int:
        """The steps of a whole epoch. With a global batch, each is several micro-batches."""
        return rewound(self._current_deal()).steps

    def carry_over(self, state: Mapping[str, Any] | str) -> None:
        """Goes on from a state of another mixture or source, which the server must still have.

        The sources that both draw on go on from where they were, and the others start afresh. The
        next pass starts the state's epoch anew, with this loader's own weights. A state of this
        loader's own source is simply loaded.
        """
        self.load_state_dict(_changes.carried_over(self._schedule, state))

    @abc.abstractmethod
    def load_state_dict(self, state: Mapping[str, Any] | str) -> None: ...

    def _place_in(self, deal: _native.Deal) -> Place:
        settings = self._schedule.settings
        return Place(deal, settings.batch_size if settings.global_batch else None)

    @property
    def batch_size(self) -> int:
        return self._schedule.settings.batch_size

    @property
    def rank(self) -> int:
        return self._schedule.topology()[0]

    @property
    def world_size(self) -> int:
        return self._schedule.topology()[1]

    @property
    def transport(self) -> str | None:
        """How this process got its last batch: "shared_memory", "grpc", or None if it has none."""
        return self._schedule.transport

    @property
    def samples(self) -> int:
        """The source's pinned length."""
        return self._current_deal().start.length

    def _current_deal(self) -> _native.Deal:
        """Returns the deal of the pass that the caller is in, or else of the next pass."""
        return self._deal()

    def _deal(self) -> _native.Deal:
        return self._schedule.deal()


class Loader(Stream[Item]):
    """One rank's batches of a source. Each pass is one epoch, and the next pass is the next.

    A pass that is broken off starts over. The loader first contacts the server when it is used,
    and keeps the length that the source has then.
    """

    _pass: "weakref.ref[Pass] | None" = None

    def __iter__(self) -> Iterator[Item]:
        self._advance()
        place = self._place
        begun = place and (place.step > place.first_step or place.micro_step)
        if place and place.changed and begun and not place.finished:
            raise FailedPreconditionError(
                "this pass has changed its weights, and so cannot start over: go on with "
                "load_state_dict(state_dict()), or load a state from before the change"
            )
        self._place = None
        self._schedule.pin()
        batches = Pass(self._schedule, self._begin, self._transform)
        self._pass = weakref.ref(batches)
        return batches

    @property
    def sampler(self) -> "Loader[Item]":
        """The loader itself. Lightning looks here for a `set_epoch` to call."""
        return self

    @property
    def epoch(self) -> int:
        """The epoch of the next batch."""
        self._advance()
        return self._schedule.epoch

    def set_epoch(self, epoch: int) -> None:
        """Chooses the next pass's epoch. A loaded position in that epoch is kept."""
        self._advance()
        if self._schedule.set_epoch(epoch) or (self._place and self._place.finished):
            self._place = None

    def state_dict(self) -> dict[str, Any]:
        """Returns a state, the same on all ranks, that resumes after the last step yielded."""
        if self._place and self._place.micro_step:
            warnings.warn(
                "this state is saved within a step, and resumes at that step's start: "
                "save it where batch.ends_step is true",
                stacklevel=2,
            )
        return self._state()

    def _state(self) -> dict[str, Any]:
        place = self._place
        if place is None or self._schedule.landing:
            return self._schedule.state()
        state = _state.save(place.deal, place.step)
        if place.changed and _native.Cursor.decode(place.changed).epoch > place.deal.start.epoch:
            state["cursor"] = place.changed
        return state

    def load_state_dict(self, state: Mapping[str, Any] | str) -> None:
        """Takes a state or a batch's cursor, saved at any world size and batch size."""
        self._schedule.load(state)
        self._place = None

    def skip(self, steps: int) -> None:
        """Jumps over the next steps, also in mid-pass. Every rank must do so, at the same step."""
        self._check_step_has_ended("skip")
        place = self._place
        deal = self._deal()
        if place and not place.finished:
            deal = _native.Deal.resume(place.deal.after(place.step), place.deal.seat)
        self._schedule.skip(deal, steps)
        if place:
            place.step = place.first_step = min(place.step + steps, place.deal.steps)
            self._place = None if place.finished else place

    def reweight(self, weights: Mapping[str, float]) -> dict[str, Usage]:
        """Changes a mixture's weights from the next step on, also in mid-pass. Returns `usage()`.

        Every rank must make the same call at the same step. The sources that are not named keep
        their weights, on the scale that they were given in. The change is part of each later state.
        """
        self._check_step_has_ended("reweight")
        self._advance()
        changed, usage = _changes.reweight(self._schedule, self._state()["cursor"], weights)
        if place := self._place:
            place.changed = changed.encode()
            if not place.finished:
                place.restart(_native.Deal.resume(changed, place.deal.seat))
        return usage

    def usage(self) -> dict[str, Usage]:
        """Returns what each source has given to all ranks in the steps so far, by its name."""
        return _changes.usage(self._schedule, self._state()["cursor"])

    def _check_step_has_ended(self, method: str) -> None:
        if self._place and self._place.micro_step:
            raise FailedPreconditionError(
                f"the step has more micro-batches: call {method}() where batch.ends_step is true"
            )

    def __getstate__(self) -> dict[str, Any]:
        self._advance()
        return {**vars(self), "_place": None, "_pass": None}

    def _begin(self) -> Place:
        self._place = self._place_in(self._deal())
        return self._place

    def _current_deal(self) -> _native.Deal:
        # A loop's body still asks about its own pass at the last batch.
        batches = self._pass() if self._pass else None
        if self._place and batches and not batches.ended:
            return self._place.deal
        return self._deal()

    def _advance(self) -> None:
        """Moves to the next epoch if the last batch has been yielded.

        Many loops stop at the last batch, and never ask the iterator for another.
        """
        place = self._place
        if place and place.finished and self._schedule.epoch == place.deal.start.epoch:
            self._schedule.move(place.deal.after(place.deal.steps))

    def _deal(self) -> _native.Deal:
        self._advance()
        return self._schedule.deal()
