"""One rank's part in a map. The ranks know of each other only through the draft."""

import contextlib
import random
import re
import sys
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from croupier._batch import Samples
from croupier._mapping.draft import Draft, samples_of
from croupier._mapping.positions import Positions
from croupier._mapping.results import Function, Result, Values
from croupier._progress import Progress
from croupier._source import SourceDetails
from croupier.errors import (
    AlreadyExistsError,
    CroupierError,
    FailedPreconditionError,
    InvalidArgumentError,
    NotFoundError,
)

if TYPE_CHECKING:
    from croupier._selector import Selector

# Results are stored once they have taken so long, or are so large.
STORE_SECONDS = 2.0
_STORE_BYTES = 32 << 20
# The source is cut into so many stripes for each rank, which go to the ranks in turn. What is left
# after a kill is then spread evenly at any world size.
_STRIPES = 16
_POLL_SECONDS = 0.1


@dataclass
class Job:
    """The arguments of `Client.map`, once they have been checked."""

    source: SourceDetails
    name: str
    function: Function
    fields: tuple[str, ...] | None
    batch_size: int
    rank: int
    world_size: int
    patience: float
    exist_ok: bool
    # Whether to check that the function gives the results that an earlier call has stored.
    compares: bool


class Worker:
    def __init__(self, client: "Selector", job: Job, draft: Draft) -> None:
        self._client, self._job, self._draft = client, job, draft
        self._identity = job.source.identity
        self._positions = Positions(client._native, job.source.name, job.batch_size, job.fields)
        batches = -(-job.source.samples // (job.batch_size * job.world_size * _STRIPES))
        self._stripe = batches * job.batch_size
        self._progress = Progress()
        self._stored = 0
        self._pending: list[Result] = []
        self._pending_bytes = 0
        self._stored_at = time.monotonic()
        self._slowest_batch = 0.0

    def run(self) -> list[str]:
        """Returns the server's notes once the annotation exists, and the draft has gone."""
        try:
            notes = self._adopt() if self._annotation_exists() else self._make()
        finally:
            self._progress.wipe()
        self._draft.delete()
        return notes

    def _annotation_exists(self) -> bool:
        return samples_of(self._client, self._job.name) is not None

    def _adopt(self) -> list[str]:
        """Accepts the source that has the name, if this same work has made it."""
        job = self._job
        taken = f"there is a source named {job.name!r}"
        other = AlreadyExistsError(
            f"{taken}, which another call has made, or this one with another source or function: "
            "delete it, or choose another name"
        )
        try:
            notes = self._draft.finish()
        except AlreadyExistsError:
            raise other from None
        # A rank may come after the others have done its share, and a draft means that the call
        # that made the annotation never returned.
        if not (job.exist_ok or job.world_size > 1 or self._draft.samples()):
            raise AlreadyExistsError(f"{taken}, which this call has made before: see exist_ok")
        if not self._gives_the_values_of(job.name, 0, self._positions.length):
            raise other
        return notes

    def _make(self) -> list[str]:
        try:
            self._resume()
            while True:
                self._fill()
                if self._annotation_exists() or not self._follow_growth():
                    try:
                        return self._draft.finish()
                    except FailedPreconditionError:
                        if not self._follow_growth():
                            raise
        except CroupierError:
            # Another rank may have finished, and deleted the draft.
            with contextlib.suppress(CroupierError):
                if self._annotation_exists():
                    return self._draft.finish()
            raise

    def _resume(self) -> None:
        draft = self._draft
        draft.refuse_others()
        draft.refresh()
        self._stored = sum(end - first for first, end in draft.done)
        if not self._stored:
            return
        if not self._gives_the_values_of(draft.name, *draft.done[0]):
            reason = "has other results than the function now gives"
            raise draft.of_another_function(draft.name, draft.version, reason)
        self._say(
            f"{self._stored} of the {self._positions.length} samples of {self._job.name!r} are "
            "done, and map goes on from there"
        )

    def _gives_the_values_of(self, source: str, first: int, end: int) -> bool:
        """Maps one batch again, which shows a change that the code does not, as in a model."""
        if not self._job.compares:
            return True
        client, function = self._client, self._job.function

        def again() -> Result:
            return function(next(self._positions.batches(first, end)))

        result = again()
        keys = result.keys if source == self._job.name else np.arange(result.first, result.end)
        try:
            fresh = function.converted(client._native, source, result)
            schema, views = client._native.get(source, keys, [*fresh.samples.fields])
        except (InvalidArgumentError, FailedPreconditionError, NotFoundError):
            return False
        stored = Values(Samples(schema[-1], views), client.describe(source).label_names)
        if fresh.agree_with(stored):
            return True
        if fresh.agree_with(function.converted(client._native, source, again())):
            return False
        self._say("the function is random, so only its code shows that it is the same as before")
        return True

    def _fill(self) -> None:
        """Returns once the draft is whole, or the annotation exists."""
        job = self._job
        starts = range(0, self._positions.length, self._stripe)
        for start in starts[job.rank :: job.world_size]:
            if not self._map_stripe(start):
                return
        self._store()
        while not self._wait_for_others():
            # Each rank takes over in an order of its own, so that few stripes are mapped twice.
            self._draft.forget()
            for start in random.Random(job.rank).sample(starts, len(starts)):
                self._draft.refresh()
                if not self._map_stripe(start):
                    return
                self._store()

    def _wait_for_others(self) -> bool:
        """Returns False if the draft has stopped growing before it is whole."""
        job = self._job
        patience = max(job.patience, 3 * self._slowest_batch) if job.world_size > 1 else 0
        since = time.monotonic()
        while (stored := self._draft.samples()) < self._positions.length:
            if self._annotation_exists():
                break
            if stored != self._stored:
                self._stored, since = stored, time.monotonic()
            self._show()
            if time.monotonic() - since >= patience:
                if job.world_size > 1:
                    self._say(f"the other ranks have stalled, so rank {job.rank} takes over", True)
                return False
            time.sleep(_POLL_SECONDS)
        return True

    def _map_stripe(self, first: int) -> bool:
        """Maps what the draft lacks of one stripe. Returns False if the annotation exists."""
        end = min(first + self._stripe, self._positions.length)
        while gap := self._draft.gap(first, end):
            for batch in self._positions.batches(*gap):
                began = time.monotonic()
                try:
                    result = self._job.function(batch)
                except Exception:
                    with contextlib.suppress(CroupierError):
                        self._store()
                    raise
                self._slowest_batch = max(self._slowest_batch, time.monotonic() - began)
                self._pending.append(result)
                self._pending_bytes += result.table.nbytes
                first = result.end
                due = time.monotonic() - self._stored_at >= STORE_SECONDS
                if due or self._pending_bytes >= _STORE_BYTES:
                    alone = self._store()
                    if self._annotation_exists():
                        return False
                    if not alone:
                        break
        return True

    def _store(self) -> bool:
        """Stores the pending results. Returns False if another process has stored some of them."""
        results, self._pending, self._pending_bytes = self._pending, [], 0
        alone = True
        while results:
            try:
                self._stored = self._draft.append(self._job.function.request(results))
                break
            except AlreadyExistsError:
                self._draft.forget()
                self._draft.refresh()
                spans = [(result.first, result.end) for result in results]
                lacking = [self._draft.gap(*span) == span for span in spans]
                if all(lacking):
                    raise
                results = [result for result, new in zip(results, lacking, strict=True) if new]
                alone = False
            except (InvalidArgumentError, FailedPreconditionError) as error:
                error.args = (_with_keys(str(error), results),)
                raise
        self._stored_at = time.monotonic()
        self._show()
        return alone

    def _follow_growth(self) -> bool:
        """Takes in the samples that have been appended. Returns whether there are any."""
        job = self._job
        now = self._client.describe(job.source.name)
        if now.identity == self._identity:
            return False
        try:
            self._positions.check()
        except FailedPreconditionError:
            pass
        else:
            if now.kind == "dataset" and now.samples > job.source.samples:
                self._identity = now.identity
                self._positions = Positions(
                    self._client._native, now.name, job.batch_size, job.fields
                )
                self._draft.refresh()
                return True
        raise FailedPreconditionError(
            f"{now.name!r} has been replaced while it was mapped: start afresh with "
            f"client.delete({self._draft.name!r})"
        )

    def _show(self) -> None:
        if self._job.rank == 0:
            self._progress(f"mapping to {self._job.name!r}", self._stored / self._positions.length)

    def _say(self, message: str, on_any_rank: bool = False) -> None:
        if on_any_rank or self._job.rank == 0:
            self._progress.wipe()
            print(f"croupier: {message}", file=sys.stderr, flush=True)


def _with_keys(message: str, results: list[Result]) -> str:
    """Names the sample at fault by its key. The planner counts from the first of the results."""
    keys = np.concatenate([result.keys for result in results])
    message = re.sub(r"\bsample (\d+),", lambda m: f"key {keys[int(m[1])]},", message, count=1)
    if "would become" in message or "types=" in message:
        return message
    return f"{message}; a new field has the type of its first results, unless types= states one"
