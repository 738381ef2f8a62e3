"""Samplers that deal keys, for data that the user holds."""

import itertools
import operator
import sys
from collections.abc import Iterator, Mapping, Sized
from typing import Any

import torch.utils.data

from croupier import _frameworks, _native, _state
from croupier._credentials import Credentials
from croupier._link import Files
from croupier._loader import Stream
from croupier._schedule import BEGUN, Schedule, left_over, rewound
from croupier._settings import SEED, SHUFFLE, Settings, Tail, Transport, whole
from croupier.errors import FailedPreconditionError, InvalidArgumentError

_KEYS_IN_CHUNK = 8192


class _Progress:
    """Counts what a pass has yielded, at no cost for each item."""

    def __init__(self, deal: _native.Deal) -> None:
        self.deal = deal
        self._dealt = 0
        self._chunk: Iterator[Any] = iter(())

    def count(self, items: list[Any]) -> Iterator[Any]:
        self._dealt += len(items)
        self._chunk = iter(items)
        return self._chunk

    @property
    def taken(self) -> int:
        return self._dealt - operator.length_hint(self._chunk)

    @property
    def finished(self) -> bool:
        return self.taken >= self.deal.steps

    def skip(self) -> None:
        self._dealt = self.deal.steps


class _Pass(itertools.chain):  # type: ignore[type-arg]
    """An iterator with a state, which StatefulDataLoader saves beside the sampler's."""

    sampler: "_Keys"
    # Empty until the first item is wanted, since Lightning sets the epoch after `iter()`.
    progress: list[_Progress]

    def state_dict(self) -> dict[str, Any]:
        progress = self.progress[0] if self.progress else _Progress(self.sampler._schedule.deal())
        return {"finished": progress.finished}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Restores this iterator.

        StatefulDataLoader loads the sampler's state as late as `iter()`, after the user's
        `set_epoch`, and means that state for this iterator alone. A finished iterator must stay
        finished, although the sampler's state would start the next epoch.
        """
        sampler = self.sampler
        self.progress[:] = [_Progress(sampler._schedule.deal())]
        if state["finished"]:
            self.progress[0].skip()
        else:
            sampler._progress = self.progress[0]
        sampler._restored = True


class _Keys:
    """What the two samplers share. As in torch, a pass repeats its epoch until `set_epoch`."""

    def __init__(self, dataset: str | Files | Sized, settings: Settings, group: Any) -> None:
        settings.join(group)
        self.dataset: Any = dataset
        self._schedule = Schedule(settings)
        self._progress: _Progress | None = None
        # The epoch last set, and whether an iterator has since been restored.
        self._chosen: int | None = None
        self._restored = False

    @property
    def epoch(self) -> int:
        return self._schedule.epoch

    @epoch.setter
    def epoch(self, epoch: int) -> None:
        self.set_epoch(epoch)

    def set_epoch(self, epoch: int) -> None:
        """Chooses the next pass's epoch. A loaded position in that epoch is kept."""
        if self._schedule.set_epoch(epoch):
            self._progress = None
        self._chosen = self.epoch

    def load_state_dict(self, state: Mapping[str, Any] | str) -> None:
        """Loads a state saved at any world size. The state holds until a pass reaches its end."""
        self._schedule.load(state)
        self._progress, self._restored = None, False

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_progress": None}

    def _save(self, consumed_batches: int | None, steps_in_batch: int) -> dict[str, Any]:
        progress = self._progress
        if (progress is None and not consumed_batches) or self._schedule.landing:
            return self._schedule.state()
        progress = progress or _Progress(self._schedule.deal())
        if consumed_batches is None:
            return _state.save(progress.deal, progress.taken)
        taken = _state.steps_of(consumed_batches, progress.deal, steps_in_batch)
        return _state.save(progress.deal, taken)

    def _begin(self) -> _Pass:
        _frameworks.check_callers(self, self._schedule)
        last, self._progress = self._progress, None
        if last and (last.finished or self._restored):
            self._schedule.move(rewound(last.deal).start)
        if self._restored and self._chosen is not None:
            self._schedule.move(self._schedule.deal().start)
            self._schedule.set_epoch(self._chosen)
        self._restored = False
        self._schedule.pin()
        bound: list[_Progress] = []
        items: _Pass = _Pass.from_iterable(self._chunks(bound))  # type: ignore[assignment]
        items.sampler, items.progress = self, bound
        return items

    def _chunks(self, bound: list[_Progress]) -> Iterator[Iterator[Any]]:
        if not bound:
            epoch = _frameworks.training_epoch(self) if self._chosen is None else None
            if epoch is not None and epoch > self.epoch:
                self._schedule.set_epoch(epoch)
            self._progress = _Progress(self._schedule.deal())
            bound.append(self._progress)
        [progress] = bound
        deal = progress.deal
        if progress.finished:
            return
        local = isinstance(self._schedule.settings.source, int)
        order = _native.RangeOrder(deal) if local else self._schedule.open(deal, keys_only=True)
        stride = max(1, _KEYS_IN_CHUNK // deal.seat.batch_size)
        if self._schedule.settings.run and deal.seat.batch_size > 1:
            stride = 1  # The run's history counts the steps that have been read.
        if isinstance(order, _native.Reader) and order.schema[-3]:
            while record := order.next():
                yield progress.count(self._items_of_buckets(record[0][0].tolist()))
            return
        pads = self._schedule.settings.tail == "pad" and 0 < left_over(deal) <= deal.seat.rank
        end = deal.steps - (pads and deal.seat.batch_size == 1 and _frameworks.is_predicting())
        for first in range(0, end, stride):
            steps = min(stride, end - first)
            keys = (
                order.keys(steps) if isinstance(order, _native.Reader) else order.keys(first, steps)
            )
            yield progress.count(self._items(keys.tolist(), steps))

    def _items(self, keys: list[int], steps: int) -> list[Any]:
        return keys

    def _items_of_buckets(self, keys: list[int]) -> list[Any]:
        raise InvalidArgumentError(
            "a Sampler yields single keys, and this source is dealt in buckets: use a BatchSampler"
        )


def _source(dataset: str | Files | Sized) -> str | int:
    if isinstance(dataset, Files):
        return dataset.name
    # These types have a length too, but it does not count a dataset's indices.
    if isinstance(dataset, torch.utils.data.Sampler | torch.utils.data.IterableDataset | Stream):
        # Lightning builds a batch sampler anew, round a sampler of its own.
        remedy = f"; {_frameworks.LIGHTNING_REMEDY}" * _frameworks.is_lightning(sys._getframe(2))
        raise TypeError(
            f"pass the map-style dataset itself, and not a {type(dataset).__name__}{remedy}"
        )
    if not isinstance(dataset, Sized):
        raise TypeError(
            f"dataset must be a source's name or have a length, and {type(dataset).__name__} "
            "is neither"
        )
    return dataset if isinstance(dataset, str) else len(dataset)


class Sampler(_Keys, torch.utils.data.DistributedSampler[int]):
    """A drop-in for `DistributedSampler` that starts at once, and resumes at any world size.

    Args:
        dataset: A map-style dataset, whose indices are dealt with no server. Or the name of a
            source, or `croupier.Files`, whose keys the server deals.
        num_replicas, rank: By default from torch.distributed, and then from the launcher.
        shuffle, seed, drop_last: As in `DistributedSampler`. A shuffled order differs from torch's.
        server, window, run, follow, credentials, group, transport, pool: As in `croupier.Loader`.
    """

    def __init__(
        self,
        dataset: str | Files | Sized,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = SHUFFLE,
        seed: int = SEED,
        drop_last: bool = False,
        server: str | None = None,
        *,
        window: int | None = None,
        run: str | None = None,
        follow: bool = False,
        credentials: Credentials | None = None,
        group: Any = None,
        transport: Transport | None = None,
        pool: bool | None = None,
    ) -> None:
        tail: Tail = "drop" if drop_last else "pad"
        super().__init__(
            dataset,
            Settings(
                *(_source(dataset), 1, seed, shuffle, tail, rank, num_replicas, server),
                *(window, run, follow),
                credentials=credentials,
                transport=transport,
                pool=pool,
                files=dataset if isinstance(dataset, Files) else None,
            ),
            group,
        )
        self.shuffle, self.seed, self.drop_last = bool(shuffle), int(seed), drop_last
        self.rank, self.num_replicas = self._schedule.topology()
        self._batch_size = 1

    def __iter__(self) -> Iterator[int]:
        # A DataLoader tells its sampler nothing. But the caller is the batch sampler that the
        # DataLoader wraps round this sampler, and it has the batch size that `consumed_batches`
        # needs.
        frame = sys._getframe(1)
        while frame.f_locals.get("self") is self and frame.f_back:
            frame = frame.f_back
        batcher = frame.f_locals.get("self")
        wrapped = getattr(batcher, "sampler", None) is self
        self._batch_size = wrapped and getattr(batcher, "batch_size", None) or 1
        return iter(()) if self._is_empty() else self._begin()

    def __len__(self) -> int:
        """This rank's indices in a whole epoch. A resumed pass has fewer."""
        if self._is_empty():
            return 0
        _frameworks.check_callers(self, self._schedule)
        return rewound(self._schedule.deal()).steps

    @property
    def num_samples(self) -> int:  # type: ignore[override]
        return len(self)

    @property
    def total_size(self) -> int:  # type: ignore[override]
        return len(self) * self.num_replicas

    def state_dict(
        self, consumed_batches: int | None = None, batch_size: int | None = None
    ) -> dict[str, Any]:
        """Returns a state that resumes after the indices yielded so far.

        Args:
            consumed_batches: Resumes after this many batches of the current pass instead. Use it
                with a DataLoader's workers, which take indices ahead of the training loop.
            batch_size: The size of those batches. By default the DataLoader's, or 1 outside a
                DataLoader.
        """
        size = self._batch_size if batch_size is None else whole("batch_size", batch_size, 1)
        return self._save(consumed_batches, size)

    def _is_empty(self) -> bool:
        """Returns whether an epoch has no steps. As in `DistributedSampler`, that is no error."""
        length = self._schedule.settings.source
        if isinstance(length, str):
            length = _native.Cursor.decode(self._schedule.pin()).length
        return length < (self._schedule.topology()[1] if self.drop_last else 1)


class BatchSampler(_Keys, torch.utils.data.Sampler[list[int]]):
    """For `DataLoader(dataset, batch_sampler=...)`: the keys of `croupier.Loader`'s batches.

    Args:
        batch_size: Keys for this rank in each step.
        drop_last: Leaves out a last step that is not full, as `tail="whole"` does.
        tail: As in `croupier.Loader`, in place of `drop_last`.

    The other arguments are those of `Sampler`.
    """

    def __init__(
        self,
        dataset: str | Files | Sized,
        batch_size: int,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = SHUFFLE,
        seed: int = SEED,
        drop_last: bool = False,
        server: str | None = None,
        *,
        tail: Tail | None = None,
        window: int | None = None,
        run: str | None = None,
        follow: bool = False,
        credentials: Credentials | None = None,
        group: Any = None,
        transport: Transport | None = None,
        pool: bool | None = None,
    ) -> None:
        if drop_last and tail not in (None, "whole"):
            raise InvalidArgumentError(f"drop_last means the tail 'whole', and not {tail!r}")
        tail = tail or ("whole" if drop_last else "pad")
        super().__init__(
            dataset,
            Settings(
                *(_source(dataset), batch_size, seed, shuffle, tail, rank, num_replicas, server),
                *(window, run, follow),
                credentials=credentials,
                transport=transport,
                pool=pool,
                files=dataset if isinstance(dataset, Files) else None,
            ),
            group,
        )
        self.batch_size, self.drop_last = self._schedule.settings.batch_size, tail == "whole"
        self.rank, self.num_replicas = self._schedule.topology()

    def __iter__(self) -> Iterator[list[int]]:
        return self._begin()

    def __len__(self) -> int:
        """The steps of a whole epoch, on every rank. A resumed pass has fewer."""
        _frameworks.check_callers(self, self._schedule)
        return rewound(self._schedule.deal()).steps

    @property
    def sampler(self) -> "BatchSampler":
        """The batch sampler itself. Lightning looks here for a `set_epoch` to call."""
        return self

    def state_dict(self, consumed_batches: int | None = None) -> dict[str, Any]:
        """Returns a state that resumes after the batches yielded so far.

        Args:
            consumed_batches: Resumes after this many batches of the current pass instead. Use it
                with a DataLoader's workers, which take batches ahead of the training loop.
        """
        return self._save(consumed_batches, 1)

    def skip(self, steps: int) -> None:
        """Moves the next pass's start forward by `steps`. Every rank must make the same call."""
        if self._progress:
            raise FailedPreconditionError(BEGUN.format("skip"))
        self._schedule.skip(self._schedule.deal(), steps)

    def _items(self, keys: list[int], steps: int) -> list[Any]:
        size = self.batch_size
        return [keys[step * size : (step + 1) * size] for step in range(steps)]

    def _items_of_buckets(self, keys: list[int]) -> list[Any]:
        return [keys]
