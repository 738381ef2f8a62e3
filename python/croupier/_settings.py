"""What a loader or sampler was asked for."""

import bisect
import math
import operator
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, get_args

from croupier import _job, _native
from croupier._credentials import Credentials, native
from croupier.errors import InvalidArgumentError

if TYPE_CHECKING:
    from croupier._link import Files

Tail = Literal["pad", "drop", "exact", "whole"]
# In the order of the C++ enum.
TAILS: tuple[Tail, ...] = get_args(Tail)
Transport = Literal["auto", "grpc"]
# In the order of the C++ enum.
TRANSPORTS: tuple[Transport, ...] = get_args(Transport)

RETRY_TIMEOUT = 60.0
CONNECT_TIMEOUT = 10.0
_MOST_GLOBAL_BATCH = 2**30


class _Default(int):
    """Marks a default value, which yields to a loaded state or to another setting.

    The same value, if the caller gave it, could contradict those.
    """

    def __new__(cls, value: int) -> "_Default":
        default = super().__new__(cls, value)
        default._shown = repr(value)
        return default

    _shown: str

    def __repr__(self) -> str:
        return self._shown


SEED: int = _Default(0)
SHUFFLE: Any = _Default(True)
THREADS: int = _Default(2)


def whole(name: str, value: Any, least: int = -(2**63), most: int = 2**63 - 1) -> int:
    """Returns any kind of integer as an int, after checking its range."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if not least <= number <= most:
        raise InvalidArgumentError(
            f"{name} {number} is out of range: it must be from {least} to {most}"
        )
    return int(number)


def text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, not {type(value).__name__}")
    return value


def address(server: str | None) -> str:
    """Returns the address as the C++ client takes it.

    An empty string is refused, so that an unset shell variable does not pass for the default.
    """
    if server is not None and not text("server", server):
        raise InvalidArgumentError("server is empty: give an address, or None for the default")
    return server or ""


def field_names(fields: Iterable[str] | None) -> tuple[str, ...] | None:
    if fields is None:
        return None
    return (fields,) if isinstance(fields, str) else tuple(text("a field", f) for f in fields)


@dataclass
class Settings:
    """`source` is a name or, for an order that needs no server, a length.

    The seed and the shuffle settings are None where they were left out.
    """

    source: str | int
    batch_size: int
    seed: int | None
    shuffle: bool | None
    tail: Tail
    rank: int | None
    world_size: int | None
    server: str | None
    window: int | None = None
    run: str | None = None
    follow: bool = False
    # None means every field.
    fields: tuple[str, ...] | None = None
    prefetch: int = 4
    retry_timeout: float = RETRY_TIMEOUT
    connect_timeout: float = CONNECT_TIMEOUT
    credentials: Credentials | None = None
    # Whether other processes get the same batches, as those of one parallel model do.
    replicated: bool = False
    transport: Transport | None = None
    # If this is set, `source` is the name under which these files are linked.
    files: "Files | None" = None
    # If this is set, a step has so many samples over all ranks, and `batch_size` is a micro-batch.
    global_batch: int | None = None
    pool: bool | None = None

    def __post_init__(self) -> None:
        if self.files and self.server is None:
            self.server = "local"
        self.batch_size = whole("batch_size", self.batch_size)
        self.prefetch = whole("prefetch", self.prefetch, 0, 2**31 - 1)
        # torch takes negative seeds too.
        self.seed = None if self.seed is SEED else whole("seed", self.seed, most=2**64 - 1) % 2**64
        self.shuffle = None if self.shuffle is SHUFFLE else bool(self.shuffle)
        for name in ("rank", "world_size", "window"):
            if getattr(self, name) is not None:
                setattr(self, name, whole(name, getattr(self, name)))
        address(self.server)
        native(self.credentials)
        text("run", self.run or "")
        if self.tail not in TAILS:
            raise InvalidArgumentError(f"tail {self.tail!r} is none of {', '.join(TAILS)}")
        if self.transport not in (None, *TRANSPORTS):
            raise InvalidArgumentError(f"transport {self.transport!r} is neither auto nor grpc")
        if not isinstance(self.pool, bool | None):
            raise TypeError(f"pool must be True or False, not {self.pool!r}: list it in server=")
        if self.follow and not self.run:
            raise InvalidArgumentError("follow needs a run (run=), through which the ranks agree")
        if self.run and isinstance(self.source, int):
            raise InvalidArgumentError("a run needs a source's name, not a map-style dataset")
        rank = self.rank or 0
        world_size = max(rank + 1, 1) if self.world_size is None else self.world_size
        _native.Seat(self.batch_size, world_size, rank, 1, 0, 0)
        if self.global_batch is not None:
            self.global_batch = whole("global_batch", self.global_batch, 1, _MOST_GLOBAL_BATCH)
            if self.tail == "drop":
                raise InvalidArgumentError(
                    "with the tail 'drop', the last global batch would depend on the world size: "
                    "use 'pad', 'exact' or 'whole'"
                )
            self._share_of(self.world_size or 1)

    @property
    def follows_pipeline(self) -> bool:
        return (
            isinstance(self.source, str)
            and self.source.startswith("pipeline:")
            and "/" not in self.source
        )

    @property
    def local(self) -> bool:
        """Whether each host of the job has its own server."""
        return (self.server or os.environ.get("CROUPIER_SERVER")) == "local"

    def join(self, group: Any) -> None:
        """Takes the rank and the world size from a data-parallel group or mesh, if given one."""
        if group is None:
            return
        if self.rank is not None or self.world_size is not None:
            raise InvalidArgumentError("group gives the rank and the world size: leave those out")
        self.rank, self.world_size = _job.place_in(group)
        self.replicated = True

    def options(
        self,
        seat: _native.Seat,
        cursor: str | None,
        epoch: int,
        probe: bool = False,
        keys_only: bool = False,
    ) -> _native.ReaderOptions:
        """Returns a reader's options. A probe only checks the settings and resolves the start."""
        return _native.reader_options(
            source=str(self.source),
            seat=seat,
            cursor=cursor,
            seed=self.seed,
            shuffle=self.shuffle,
            window=self.window,
            epoch=None if cursor else epoch,
            run=self.run or "",
            # Only a probe follows. Once the run has confirmed the start, the cursor holds the
            # length.
            follow=probe and bool(self.follow),
            fields=self.fields,
            keys_only=probe or keys_only,
            prefetch=0 if probe else self.prefetch,
            probe=probe,
        )

    def seat(self, rank: int, world_size: int, worker: int = 0, workers: int = 1) -> _native.Seat:
        tail = TAILS.index(self.tail)
        return _native.Seat(self._share_of(world_size), world_size, rank, workers, worker, tail)

    def _share_of(self, world_size: int) -> int:
        """Returns how many samples a rank takes in a step."""
        total = self.global_batch
        if total is None:
            return self.batch_size
        if total % world_size == 0:
            return total // world_size
        small = [size for size in range(1, math.isqrt(total) + 1) if total % size == 0]
        sizes = sorted({*small, *(total // size for size in small)})
        at = bisect.bisect(sizes, world_size)
        below = total - total % world_size
        raise InvalidArgumentError(
            f"the global batch {total} cannot be shared evenly by {world_size} ranks: use a world "
            f"size of {_either(sizes[max(at - 4, 0) : at + 4])}, or a global batch of "
            f"{_either([size for size in (below, below + world_size) if size])}"
        )


def _either(sizes: list[int]) -> str:
    *others, last = map(str, sizes)
    return f"{', '.join(others)} or {last}" if others else last
