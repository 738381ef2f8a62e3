"""The global random generators of torch, NumPy and `random`, which all threads share."""

import contextlib
import random
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import numpy as np


def seed(value: int, stream: int = 0) -> None:
    """Seeds all three. Each `stream` of one value gives other numbers."""
    random.seed(value + (stream << 64))
    # NumPy and `random` have the same algorithm, and would give equal numbers from equal words.
    np.random.seed([value & 0xFFFFFFFF, value >> 32, stream, 1])
    # `torch.manual_seed` would also seed the GPUs, which the model draws from.
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(value ^ stream)


class States:
    """The generators' states at one moment."""

    def __init__(self) -> None:
        torch = sys.modules.get("torch")
        self._random = random.getstate()
        self._numpy = np.random.get_state(legacy=False)
        self._torch = torch.default_generator.get_state() if torch else None

    def restore(self) -> None:
        random.setstate(self._random)
        np.random.set_state(self._numpy)
        if self._torch is not None:
            sys.modules["torch"].default_generator.set_state(self._torch)

    def have_changed(self) -> bool:
        return self._summary() != States()._summary()

    def _summary(self) -> tuple[Any, ...]:
        words = [np.asarray(part).tobytes() for part in self._numpy["state"].values()]
        torch = None if self._torch is None else self._torch.numpy().tobytes()
        return self._random, words, self._numpy["gauss"], torch


@contextlib.contextmanager
def kept() -> Iterator[None]:
    """Leaves the generators as they were, so that a transform cannot decide a model's dropout."""
    states = States()
    try:
        yield
    finally:
        states.restore()


class SeedingWatch:
    """Finds out whether a function seeds a global generator, even if it restores it afterwards."""

    def __init__(self) -> None:
        self._called = False
        # NumPy's seeding is compiled, and its only trace is that it drops the seed sequence.
        self._numpy = np.random.get_bit_generator()
        if isinstance(self._numpy, np.random.MT19937) and self._numpy.seed_seq is None:
            state = np.random.get_state(legacy=False)
            self._numpy = np.random.MT19937()
            np.random.set_bit_generator(self._numpy)
            np.random.set_state(state)

    @property
    def seeded(self) -> bool:
        return self._called or self._numpy.seed_seq is None

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        profiler = sys.getprofile()
        sys.setprofile(self._look)
        try:
            return function(*arguments)
        finally:
            sys.setprofile(profiler)

    def _look(self, frame: FrameType, event: str, called: Any) -> None:
        if event == "c_call" and called.__name__ in ("seed", "manual_seed"):
            torch = sys.modules.get("torch")
            shared = (vars(random)["_inst"], getattr(torch, "default_generator", self))
            self._called |= any(getattr(called, "__self__", None) is one for one in shared)
