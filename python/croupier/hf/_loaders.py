"""The loaders that a trainer iterates."""

from collections.abc import Iterator
from typing import Any

from accelerate.utils import recursively_apply

from croupier import _native
from croupier._loader import Loader
from croupier.hf._prepare import PreparedLoader


class TrainLoader(PreparedLoader):
    """Its inputs have no padding that a gather would have to cut, and the trainer moves them."""

    def __iter__(self) -> Iterator[Any]:
        with self._active():
            yield from self.loader

    @property
    def batches_left(self) -> int:
        """The batches of the next pass, which may start within its epoch."""
        return self.loader._deal().steps


class EvalLoader(PreparedLoader):
    """Gives each sample once, in the source's order, with no padding.

    The processes share the full steps. Then each of them runs all the samples that are left, in the
    batches that one process would have, and those are not gathered. So the loss is exact too.
    """

    def __init__(
        self, accelerator: Any, shared: Loader[Any], alone: Loader[Any], shares: bool
    ) -> None:
        """
        Args:
            shared, alone: Loaders with the processes' world size and with 1, which both yield a
                batch's number of samples and its inputs.
            shares: Whether a full step gives each process as many samples, as a gather needs.
        """
        super().__init__(accelerator, shared)
        self._alone, self._shares = alone, shares
        # How many samples the batch in use has, if every process has the same batch.
        self._same: int | None = None

    def __len__(self) -> int:
        left = self.loader.samples - self._shared_steps * self.total_batch_size
        return self._shared_steps - (-left // self.loader.batch_size)

    def __iter__(self) -> Iterator[Any]:
        last = len(self) - 1
        with self._active():
            for number, (same, inputs) in enumerate(self._batches()):
                self._same, self.end_of_dataloader = same, number == last
                yield inputs

    def gather(self, values: Any) -> Any:
        """Returns all processes' values for the step's samples."""
        if self._same is None:
            return self._accelerator.gather(values)
        # The trainer repeats a batch's loss as often as a full batch has samples.
        return recursively_apply(lambda rows: rows[: self._same], values)

    @property
    def _shared_steps(self) -> int:
        return self.loader.samples // self.total_batch_size if self._shares else 0

    def _batches(self) -> Iterator[tuple[int | None, Any]]:
        steps = self._shared_steps
        self.loader.set_epoch(0)
        # The ranks have agreed on this cursor's length.
        rest = _native.Cursor.decode(self.loader.state_dict()["cursor"])
        for _, (_, inputs) in zip(range(steps), self.loader, strict=False):
            yield None, inputs
        rest.position, rest.step, rest.global_step = steps * self.total_batch_size, steps, steps
        if rest.position < rest.length:
            self._alone.load_state_dict(rest.encode())
            yield from self._alone
