"""A score for each key, such as its loss, to select by."""

import math
import time
import warnings
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self

import numpy as np

from croupier import _native
from croupier._append.arrays import Array
from croupier._batch import Samples
from croupier._selector import keys_of, scalars
from croupier._settings import text
from croupier.errors import InvalidArgumentError, UnavailableError

_INTERVAL = 1.0
_MOST_PENDING = 1 << 22


class _Copy:
    """A snapshot of some numbers. Numbers on a GPU are copied to the host without waiting."""

    def __init__(self, values: Any) -> None:
        self._done = None
        if not hasattr(values, "detach"):
            self._values = np.array(values)
            return
        import torch

        dtype = torch.float32 if values.is_floating_point() else values.dtype
        self._values = values.detach().to("cpu", dtype, non_blocking=values.is_cuda, copy=True)
        if values.is_cuda:
            self._done = torch.cuda.current_stream(values.device).record_event()

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._values.shape)

    def array(self) -> Array:
        if self._done is not None:
            self._done.synchronize()
        return np.asarray(self._values)


class ScoreReporter:
    """Takes a training loop's scores, and sends them on another thread about once a second.

    `report` waits only if four million scores have piled up. An error is raised by a later call.
    Use the reporter in a `with` block, or call `flush()` at the end.

    Attributes:
        skipped: How many scores were left out for not being finite.
    """

    def __init__(self, client: _native.Client, source: str, name: str) -> None:
        self._client, self._source, self._name = client, source, name
        self._pool = ThreadPoolExecutor(1, "croupier-scores")
        self._pending: list[list[_Copy]] = []
        self._count = 0
        self._sent = -math.inf
        self._sending: Future[int] | None = None
        self._being_sent: list[list[_Copy]] = []
        self._resending = False
        self.skipped = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.flush()

    def report(self, batch: Any, scores: Any) -> None:
        """Takes a batch or its keys, and an array or a tensor with a score for each sample."""
        columns = [batch.keys if isinstance(batch, Samples) else batch, scores]
        if isinstance(batch, Samples) and "sources" in vars(batch):
            columns.append(batch.sources)
        copies = [_Copy(column) for column in columns]
        keys, given = copies[0].shape, copies[1].shape
        if len(keys) != 1 or given != keys:
            raise InvalidArgumentError(
                f"the keys have the shape {keys}, and the scores {given}: give one for each "
                'sample, as a loss with reduction="none" does'
            )
        self._pending.append(copies)
        self._count += keys[0]
        idle = self._sending is None or self._sending.done()
        if self._count >= _MOST_PENDING or (idle and time.monotonic() - self._sent >= _INTERVAL):
            self._start()

    def flush(self) -> None:
        """Returns once all the reported scores are stored."""
        while self._sending or self._pending:
            self._start()

    def _start(self) -> None:
        sending, self._sending = self._sending, None
        failure = sending.exception() if sending and sending.done() else None
        # The server may have come back since the send gave up.
        self._resending = not self._resending and isinstance(failure, UnavailableError)
        if self._resending:
            self._pending[:0] = self._being_sent
        elif skipped := sending and sending.result():
            if not self.skipped:
                warnings.warn("scores that are not finite are left out", stacklevel=3)
            self.skipped += skipped
        if self._count or self._resending:
            self._sending = self._pool.submit(self._send, self._pending)
            self._being_sent = self._pending
            self._sent = time.monotonic()
        self._pending, self._count = [], 0

    def _send(self, reports: list[list[_Copy]]) -> int:
        keys, scores, *sources = (
            np.concatenate([copy.array() for copy in column])
            for column in zip(*reports, strict=True)
        )
        finite = np.isfinite(scores)
        of_finite = sources[0][finite] if sources else None
        _report(self._client, self._source, self._name, keys[finite], scores[finite], of_finite)
        return len(finite) - int(finite.sum())


def _report(
    client: _native.Client, source: str, name: str, keys: Any, scores: Any, sources: Any
) -> None:
    _native.report_scores(
        client,
        source,
        name,
        keys_of("keys", keys),
        scalars("scores", scores, "float32"),
        None if sources is None else scalars("sources", sources, "int32"),
    )


class Scores:
    """The part of `Client` that handles scores.

    Scores belong to a dataset. A selection, a pipeline or a mixture passes them on to its dataset.
    """

    _native: _native.Client

    def score_reporter(self, source: str, name: str = "loss") -> ScoreReporter:
        """Returns a reporter for a training loop, which should not wait for the server."""
        return ScoreReporter(self._native, text("source", source), text("name", name))

    def report_scores(
        self, source: str, keys: Any, scores: Any, name: str = "loss", *, sources: Any = None
    ) -> None:
        """Returns once the scores are stored. A mixture's keys need their `sources`."""
        _report(self._native, text("source", source), text("name", name), keys, scores, sources)

    def scores(self, source: str, keys: Any, name: str = "loss") -> Array:
        """Returns each key's latest score as float32, or NaN for a key that has no score."""
        wanted = keys_of("keys", keys)
        return _native.scores(self._native, text("source", source), text("name", name), wanted)

    def score_names(self, source: str) -> list[str]:
        return _native.score_names(self._native, text("source", source))

    def delete_scores(self, source: str, name: str = "loss") -> None:
        _native.delete_scores(self._native, text("source", source), text("name", name))
