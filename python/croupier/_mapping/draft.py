"""The dataset that collects a map's results, under their positions in the source."""

import bisect
import contextlib
import hashlib
import json
import re
from typing import TYPE_CHECKING

import numpy as np

from croupier import _native
from croupier._append.request import Request, in_terms_of_annotations
from croupier._mapping.positions import Positions
from croupier._settings import text
from croupier.errors import FailedPreconditionError, InvalidArgumentError, NotFoundError

if TYPE_CHECKING:
    from croupier._selector import Selector

_LONGEST_NAME_BYTES = 160
_KEYS_AT_ONCE = 1 << 17


def samples_of(client: "Selector", source: str) -> int | None:
    """Returns a source's length, or None if there is no such source."""
    try:
        return client._native.describe(source)[0][1]
    except NotFoundError:
        return None


class Draft:
    """A draft is named `draft:NAME@INPUTS-VERSION`, so that only the same work goes on in it.

    Any number of processes may add to it. It refuses a position that it has, as any dataset
    refuses a key, so no result is stored twice.

    Attributes:
        done: The runs of positions that it is known to have, as (first, end), in ascending order.
    """

    def __init__(
        self, client: "Selector", source: str, annotation: str, inputs: object, version: str
    ) -> None:
        if not re.fullmatch(r"[\w.+-]{1,64}", text("version", version), re.ASCII):
            raise InvalidArgumentError(
                f"version {version!r} must be 1 to 64 letters, digits and the characters _.+-"
            )
        self._client, self._source, self._annotation = client, source, annotation
        self.version, self._inputs = version, _hash(repr(inputs))[:12]
        short = len(annotation.encode()) <= _LONGEST_NAME_BYTES
        self._prefix = f"draft:{annotation if short else _hash(annotation)}@"
        self.name = f"{self._prefix}{self._inputs}-{version}"
        self.forget()

    def refuse_others(self) -> None:
        """Raises if other work towards the same annotation has left a draft."""
        pattern = re.compile(re.escape(self._prefix) + r"([0-9a-f]{12})-([\w.+-]+)")
        for name, samples, *_ in self._client._native.sources():
            if name == self.name or not (match := pattern.fullmatch(name)):
                continue
            if match[1] == self._inputs:
                raise self.of_another_function(name, match[2], "is of another function or version")
            raise FailedPreconditionError(
                f"an unfinished map has {samples} samples in {name!r}, from another source, from "
                "this one before it changed, or with other fields, types, labels or weights: make "
                f"that call again, or start afresh with client.delete({name!r})"
            )

    @staticmethod
    def of_another_function(name: str, version: str, reason: str) -> FailedPreconditionError:
        return FailedPreconditionError(
            f"the unfinished map in {name!r} {reason}: keep its results and go on with "
            f"version={version!r}, or start afresh with client.delete({name!r})"
        )

    def samples(self) -> int:
        return samples_of(self._client, self.name) or 0

    def forget(self) -> None:
        self.done: list[tuple[int, int]] = []
        self._seen = 0

    def refresh(self) -> None:
        """Learns which positions have been added since the last call."""
        if self.samples() <= self._seen:
            return
        draft = Positions(self._client._native, self.name, _KEYS_AT_ONCE, None)
        runs = list(self.done)
        for batch in draft.batches(self._seen, draft.length, keys_only=True):
            breaks = np.flatnonzero(np.diff(batch.keys) != 1) + 1
            runs += [(int(run[0]), int(run[-1]) + 1) for run in np.split(batch.keys, breaks)]
        self.done, self._seen = [], draft.length
        for first, end in sorted(runs):
            if self.done and first <= self.done[-1][1]:
                first, earlier_end = self.done.pop()
                end = max(end, earlier_end)
            self.done.append((first, end))

    def gap(self, first: int, end: int) -> tuple[int, int] | None:
        """Returns the first run of positions between these two that is not known to be done."""
        at = bisect.bisect(self.done, first, key=lambda run: run[0])
        if at > 0:
            first = max(first, self.done[at - 1][1])
        if at < len(self.done):
            end = min(end, self.done[at][0])
        return (first, end) if first < end else None

    def append(self, values: Request) -> int:
        """Stores all of the values or none, and returns the draft's length."""
        arguments = (self._client._native, self.name, self._source, values)
        with in_terms_of_annotations():
            # Another rank may have created the draft meanwhile, with other types.
            with contextlib.suppress(FailedPreconditionError):
                return _native.append_to_draft(*arguments)
            return _native.append_to_draft(*arguments)

    def finish(self) -> list[str]:
        """Makes the annotation, unless the same work has made it. Returns the server's notes."""
        request = {
            "source": self._source,
            "name": self._annotation,
            "draft": self.name,
            "request_id": f"map:{self._inputs}-{self.version}",
        }
        made = _native.annotate_from_draft(self._client._native, json.dumps(request))
        notes: list[str] = json.loads(made)["notes"]
        return notes

    def delete(self) -> None:
        with contextlib.suppress(NotFoundError):
            self._client._native.delete(self.name, False)


def _hash(value: str) -> str:
    return hashlib.sha256(value.encode()).hexdigest()
