"""A loader that takes part in Accelerate's accumulation, gathering and checkpoints."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import torch.utils.data
from accelerate.data_loader import prepare_data_loader
from accelerate.utils import send_to_device

from croupier._batch import Samples
from croupier._loader import Loader
from croupier._settings import Settings
from croupier.errors import InvalidArgumentError


def take_seat(accelerator: Any, settings: Settings) -> None:
    """Gives the settings the rank and the world size that Accelerate would shard by."""
    if accelerator.split_batches:
        raise InvalidArgumentError(
            "split_batches would make the batch size that of all processes: turn it off, and give "
            "the size for one process"
        )
    if settings.global_batch:
        raise InvalidArgumentError(
            "Accelerate counts micro-batches itself: leave out global_batch, and set "
            "gradient_accumulation_steps"
        )
    # Processes that hold one parallel model share their batches, and Accelerate knows which do.
    shard = prepare_data_loader(
        torch.utils.data.DataLoader(range(1)),  # type: ignore[arg-type]
        torch_device_mesh=accelerator._prepare_device_mesh(),
    ).batch_sampler
    rank, world_size = getattr(shard, "process_index", 0), getattr(shard, "num_processes", 1)
    if settings.rank not in (None, rank) or settings.world_size not in (None, world_size):
        raise InvalidArgumentError(
            f"Accelerate has this process as rank {rank} of {world_size}, and the loader was given "
            "another place: leave out rank, world_size and group"
        )
    if settings.tail == "exact" and world_size > 1:
        raise InvalidArgumentError(
            "Accelerate cannot gather the uneven batches of the tail 'exact': use 'pad', whose "
            "padding gather_for_metrics removes"
        )
    settings.rank, settings.world_size = rank, world_size
    settings.replicated = world_size < accelerator.num_processes


def as_tensors(batch: Any) -> Any:
    """Converts arrays as a DataLoader would."""
    if isinstance(batch, Samples):
        return batch.torch()
    return torch.utils.data.default_convert(batch)  # type: ignore[no-untyped-call]


class PreparedLoader:
    """What `prepare` returns. It also has the attributes of its `loader`, such as `stats`."""

    # With these, `save_state` stores the place, and `accelerator.prepare` leaves the loader alone.
    use_stateful_dataloader = True
    _is_accelerate_prepared = True

    def __init__(self, accelerator: Any, loader: Loader[Any]) -> None:
        self.loader, self._accelerator = loader, accelerator
        # Accelerate reads these two: whether the batch in use is the last, and if that is so, how
        # many of the gathered samples are real, or 0 for all.
        self.end_of_dataloader = False
        self.remainder = 0

    def __len__(self) -> int:
        return len(self.loader)

    def __iter__(self) -> Iterator[Any]:
        with self._active():
            for batch in self.loader:
                place = self.loader._place
                self.end_of_dataloader = place is None or place.finished
                # A gathered value that is not by sample, such as a loss, is cut only if it must be.
                if place and place.finished and place.real_samples != self.total_batch_size:
                    self.remainder = place.real_samples
                yield self._placed(batch)

    @property
    def dataset(self) -> range:
        """Stands in for the dataset in `len(loader.dataset)`."""
        return range(self.loader.samples)

    @property
    def total_dataset_length(self) -> int:
        return self.loader.samples

    @property
    def total_batch_size(self) -> int:
        return self.loader.batch_size * self.loader.world_size

    def state_dict(self) -> dict[str, Any]:
        return self.loader.state_dict()

    def load_state_dict(self, state: Mapping[str, Any] | str) -> None:
        self.loader.load_state_dict(state)

    def __getattr__(self, name: str) -> Any:
        if name == "sampler":
            raise AttributeError(
                "a prepared loader has no sampler, and needs no skip_first_batches: "
                "accelerator.load_state has already brought it to the next batch"
            )
        if name.startswith("_") or name == "loader":
            raise AttributeError(name)
        return getattr(self.loader, name)

    @contextlib.contextmanager
    def _active(self) -> Iterator[None]:
        state = self._accelerator.gradient_state
        self.end_of_dataloader, self.remainder = False, 0
        state._add_dataloader(self)
        try:
            yield
        finally:
            # A loop that was broken off ends only when it is collected, which may be after the
            # accelerator has been reset.
            if state.initialized:
                state._remove_dataloader(self)

    def _placed(self, batch: Any) -> Any:
        batch = as_tensors(batch)
        accelerator = self._accelerator
        if not accelerator.device_placement:
            return batch
        return send_to_device(batch, accelerator.device, non_blocking=accelerator.non_blocking)


def prepare(accelerator: Any, loader: Loader[Any]) -> PreparedLoader:
    """Does for a `croupier.Loader` what `accelerator.prepare` does for a DataLoader."""
    if isinstance(loader, PreparedLoader):
        return loader
    if not isinstance(loader, Loader):
        raise TypeError(f"prepare takes a croupier.Loader, and not a {type(loader).__name__}")
    take_seat(accelerator, loader._schedule.settings)
    prepared = PreparedLoader(accelerator, loader)
    accelerator._dataloaders.append(prepared)
    return prepared
