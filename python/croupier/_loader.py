"""The fast path: batches straight from the server, with no worker processes."""

import abc
import functools
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Generic, Literal, NoReturn, TypeVar

from croupier import _changes, _frameworks, _native, _state
from croupier._batch import Batch
from croupier._changes import Usage
from croupier._credentials import Credentials
from croupier._link import Files
from croupier._pass import Pass, Place
from croupier._sample import Sample
from croupier._schedule import Schedule, rewound
from croupier._settings import (
    CONNECT_TIMEOUT,
    RETRY_TIMEOUT,
    SEED,
    SHUFFLE,
    THREADS,
    Settings,
    Tail,
    Transport,
    field_names,
)
from croupier._stats import Meter, Stats
from croupier._transform.transform import Transform
from croupier._transform.work import OnError, Work
from croupier.errors import FailedPreconditionError, InvalidArgumentError

OnBreak = Literal["restart", "continue"]

# What frameworks look for in a DataLoader in order to shard it, or to skip its batches.
_DATA_LOADER_PARTS = ("dataset", "worker_init_fn", "collate_fn", "num_workers")

# What is yielded: a batch, or what the transform makes of it.
if TYPE_CHECKING:
    import typing_extensions

    Item = typing_extensions.TypeVar("Item", default=Batch)
else:
    Item = TypeVar("Item")


class Stream(Generic[Item]):
    """The arguments that `Loader` and `croupier.torch.Dataset` share."""

    _on_break: OnBreak | None = None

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
        transform_threads: int = THREADS,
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
        sample_transform: Callable[[Sample], Any] | None = None,
        collate: Callable[[list[Any]], Any] | None = None,
        transform_processes: int | None = None,
        on_error: OnError = "raise",
        on_break: OnBreak | None = None,
        pool: bool | None = None,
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
            pool: Makes the servers a pool, in which each reads and caches only its share of the
                data. The batches stay the same. By default $CROUPIER_POOL, or False.
            credentials: For TLS and tokens. By default from the environment.
            transport: With "auto", a server on this host hands over the batches in shared memory.
                "grpc" turns that off. By default $CROUPIER_TRANSPORT, or "auto".
            fields: The fields to read. By default all.
            sample_transform: Takes each `Sample`, with the global generators seeded for it.
            collate: Takes the list of a batch's samples, or of what the `sample_transform` made of
                them. By default they are stacked. A dict becomes the batch's fields, and any other
                result is yielded in the batch's place.
            transform: Takes each batch, and returns what is yielded in its place.
            transform_threads: How many batches are transformed at once. With 0, the transform runs
                on the caller's thread.
            transform_processes: As many processes in place of the threads. By default a
                `sample_transform` gets this rank's share of the cores, up to 8, unless
                `transform_threads` is given.
            on_error: With "mask", a sample whose `sample_transform` raises is left out of the
                batch's `mask`, and counted.
            on_break: Whether a `Loader`'s pass "restart"s after one that was broken off, or
                "continue"s from there. By default it restarts, and warns if that looks unintended.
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
            pool=pool,
            files=files,
            global_batch=global_batch,
        )
        settings.join(group)
        self._schedule = Schedule(settings)
        work = Work(sample_transform, collate, transform, on_error)
        self._transform = Transform(work, transform_threads, transform_processes)
        if on_break not in (None, "restart", "continue"):
            raise InvalidArgumentError(f"on_break {on_break!r} is neither restart nor continue")
        self._on_break = on_break
        self._place: Place | None = None
        self._start()

    def _start(self) -> None:
        """Lets a subclass finish its construction. `__init__` calls this method last."""

    def __len__(self) -> int:
        """The batches of a whole epoch, on every rank. A resumed pass has fewer."""
        _frameworks.check_callers(self, self._schedule)
        return self._place_in(rewound(self._current_deal())).batches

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
    def pool(self) -> dict[str, str]:
        """For each address of the pool, "in use" or why this process leaves that server out.

        The dict is empty if the loader uses no pool.
        """
        return self._schedule.connect().describe_pool(str(self._schedule.settings.source))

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

    A pass that is broken off starts over, unless `on_break` is "continue". The loader first
    contacts the server when it is used, and keeps the length that the source has then.
    """

    # Lightning looks at this attribute of any loader that has a `sampler`.
    batch_sampler = None

    _pass: "weakref.ref[Pass] | None" = None
    # How many batches have been yielded again since the caller last chose where a pass starts, or
    # None if it has done so since the last pass began.
    _repeats: int | None = None

    @functools.cached_property
    def _meter(self) -> Meter:
        return Meter()

    def __iter__(self) -> Iterator[Item]:
        self._advance()
        _frameworks.check_callers(self, self._schedule)
        place = self._place
        broken = place is not None and place.begun and not place.finished
        if not (broken and self._on_break == "continue"):
            self._check_restart(place if broken else None)
            self._place = None
        self._schedule.pin()
        batches = Pass(self._schedule, self._begin, self._transform, self._meter)
        self._pass = weakref.ref(batches)
        return batches

    def _check_restart(self, broken: Place | None) -> None:
        if broken and broken.changed:
            raise FailedPreconditionError(
                "this pass has changed its weights, and so cannot start over: go on with "
                "load_state_dict(state_dict()), or load a state from before the change"
            )
        if broken is None or self._repeats is None:
            self._repeats = 0
            return
        self._repeats += max(broken.step - broken.first_step, 1)
        # One look at the first batch is common, and does no harm.
        if self._repeats > 1 and self._on_break is None:
            warnings.warn(
                "the last pass was broken off, so this one starts over and repeats its samples: "
                "give on_break='continue' to go on from there, or on_break='restart' to mean this",
                stacklevel=3,
            )

    def stats(self) -> Stats:
        """Returns how the caller's time has split between the server, transforms and its step."""
        return self._meter.stats()

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            if name in _DATA_LOADER_PARTS:
                raise AttributeError(f"there is no {name!r}, since {_frameworks.NO_DATA_LOADER}")
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

        def __getitem__(self, index: Any) -> NoReturn:
            raise TypeError(f"samples have no index here, since {_frameworks.NO_DATA_LOADER}")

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
        self._repeats = None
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
        _frameworks.align_count(self, self._batches_done)

    def _batches_done(self) -> int:
        """Returns how many of its epoch's batches a loaded state has behind it."""
        ended = self._schedule.state()["finished"]
        return len(self) - (0 if ended else self._place_in(self._deal()).batches)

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
        _frameworks.check_callers(self, self._schedule)
        state = {**vars(self), "_place": None, "_pass": None}
        state.pop("_meter", None)
        return state

    def _begin(self) -> Place:
        if self._on_break != "continue" or self._place is None or self._place.finished:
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
