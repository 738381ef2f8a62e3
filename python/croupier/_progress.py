"""The progress of a long call."""

import sys
import time


class Progress:
    """Shows progress on standard error: in place, or now and then in a log."""

    def __init__(self) -> None:
        self._terminal = bool(sys.stderr and sys.stderr.isatty())
        self._due = time.monotonic() + (1 if self._terminal else 10)
        self._drawn = False

    def __call__(self, step: str, done: float) -> None:
        if time.monotonic() < self._due:
            return
        line = f"croupier: {step}, {done:.0%}"
        print(
            f"\r\033[K{line}" if self._terminal else f"{line}\n",
            end="",
            file=sys.stderr,
            flush=True,
        )
        self._drawn = self._terminal
        self._due += 0 if self._terminal else 10

    def wipe(self) -> None:
        if self._drawn:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
