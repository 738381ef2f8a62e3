"""Where a training loop's time goes."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

_WARNING_SHARE = 0.2
# The loop is judged over stretches of at least so many batches. A stretch ends once it has lasted
# for `_STRETCH_SECONDS`, or sooner if it has already waited for a fifth of that.
_STRETCH_BATCHES = 10
_STRETCH_SECONDS = 15.0
_MOST_FAILED_KEYS = 1000


@dataclass(frozen=True)
class Stats:
    """What a loader's caller has spent its time on, over all passes so far.

    Attributes:
        batches: How many have been yielded.
        waiting: Seconds in which the loop waited for the server.
        transforming: Seconds in which it waited for a transform, or ran one.
        stepping: Seconds of its own, from getting a batch to asking for the next.
        failed, failed_keys: How many samples `on_error="mask"` has masked, and the first 1,000.
    """

    batches: int
    waiting: float
    transforming: float
    stepping: float
    failed: int
    failed_keys: tuple[int, ...]

    @property
    def seconds(self) -> float:
        return self.waiting + self.transforming + self.stepping

    def __str__(self) -> str:
        total = self.seconds or 1
        return (
            f"{self.batches:,} batches in {self.seconds:.1f} s: "
            f"{self.waiting / total:.0%} waiting for the server, "
            f"{self.transforming / total:.0%} transforming, {self.stepping / total:.0%} in the step"
        ) + f"; samples masked: {self.failed:,}" * bool(self.failed)


class Meter:
    """Adds up a loader's times, and warns once if the loop waits for data too much."""

    def __init__(self, warns: bool = True) -> None:
        self.batches = 0
        self.waiting = self.transforming = self.stepping = 0.0
        # The part of `transforming` that went into starting processes.
        self.starting = 0.0
        # The count of batches at which `judge` is next to be called. The first call only leaves
        # the job's start out of the first stretch.
        self.due = 1 if warns else -1
        self._stretch: Stats | None = None
        self._failed = 0
        self._failed_keys: list[int] = []

    def stats(self) -> Stats:
        times = self.waiting, self.transforming, self.stepping
        return Stats(self.batches, *times, self._failed, tuple(self._failed_keys))

    def note_failure(self, key: int, message: str) -> None:
        self._failed += 1
        if len(self._failed_keys) < _MOST_FAILED_KEYS:
            self._failed_keys.append(key)
        # Each power of ten warns again, so that a faulty function does not pass for a bad file.
        if str(self._failed).rstrip("0") == "1":
            warnings.warn(f"{message}; samples masked so far: {self._failed:,}", stacklevel=2)

    def judge(self, transform_advice: Callable[[], str]) -> None:
        self.due += _STRETCH_BATCHES
        start = self._stretch = self._stretch or self.stats()
        waiting, transforming = self.waiting - start.waiting, self.transforming - start.transforming
        idle = waiting + transforming
        total = idle + self.stepping - start.stepping
        if idle <= _WARNING_SHARE * max(total, _STRETCH_SECONDS):
            if total >= _STRETCH_SECONDS:
                self._stretch = self.stats()
            return
        self.due = -1
        cause = f"the transform: {transform_advice()}"
        if self.starting > self.transforming / 2:
            cause = "processes to start, since the passes are short: set transform_threads instead"
        if waiting > transforming:
            cause = (
                "the server: name only the fields that you need, raise prefetch if the waits come "
                "in bursts, or give the server more --cache"
            )
        warnings.warn(
            f"the loop has waited for data for {idle / total:.0%} of the last {total:.0f} s, "
            f"mostly for {cause}; loader.stats() has the split",
            stacklevel=3,
        )
