"""Keeping the loader's place in a trainer's checkpoints, and resuming there by a seek."""

import json
import math
from pathlib import Path
from typing import Any

import transformers
from transformers.trainer import TRAINER_STATE_NAME
from transformers.trainer_utils import PREFIX_CHECKPOINT_DIR

from croupier.errors import FailedPreconditionError, UnimplementedError
from croupier.hf._loaders import TrainLoader

# This file in a checkpoint holds what the loader's `state_dict()` returned.
STATE_FILE = "croupier_state.json"

# If the stock trainer lacked one of these, its override would be passed over in silence.
_HOOKS = (
    "_inner_training_loop",
    "_init_training_state",
    "_run_epoch",
    "_save_checkpoint",
    "get_resumed_dataloader",
    "set_initial_training_values",
)


def check_hooks() -> None:
    if missing := [name for name in _HOOKS if not hasattr(transformers.Trainer, name)]:
        raise UnimplementedError(
            f"the Trainer of transformers {transformers.__version__} has no {missing[0]}: "
            "croupier.hf is tested with 5.27"
        )


class Resuming(transformers.Trainer):  # type: ignore[misc]
    """Takes the epoch and its steps from a `TrainLoader`.

    The stock trainer derives them from its count of steps, which holds only at one global batch.
    """

    train_loader: TrainLoader | None = None
    # The checkpoint that this `train()` resumes from.
    _checkpoint: str | None = None

    def _save_checkpoint(self, model: Any, trial: Any) -> None:
        # The place is written first, so that a checkpoint that the trainer has finished has it.
        if self.train_loader is not None and self.args.should_save:
            name = f"{PREFIX_CHECKPOINT_DIR}-{self.state.global_step}"
            folder = Path(self._get_output_dir(trial), name)
            folder.mkdir(parents=True, exist_ok=True)
            (folder / STATE_FILE).write_text(json.dumps(self.train_loader.state_dict()))
        super()._save_checkpoint(model, trial)

    def _inner_training_loop(self, batch_size: int | None = None, **kwargs: Any) -> Any:
        ignored = self.args.ignore_data_skip
        self._checkpoint = None if ignored else kwargs.get("resume_from_checkpoint")
        return super()._inner_training_loop(batch_size, **kwargs)

    def set_initial_training_values(self, args: Any, dataloader: Any) -> Any:
        """On a resume, seeks, and counts the steps that are left at today's global batch."""
        if not isinstance(dataloader, TrainLoader) or self._checkpoint is None:
            return super().set_initial_training_values(args, dataloader)
        folder = Path(self._checkpoint)
        if not (folder / STATE_FILE).exists():
            raise FailedPreconditionError(
                f"the checkpoint {str(folder)!r} has no {STATE_FILE}, so it was not trained on a "
                "source: set ignore_data_skip=True to start the epoch over"
            )
        dataloader.load_state_dict(json.loads((folder / STATE_FILE).read_text()))
        epochs, in_epoch, *others, steps = super().set_initial_training_values(args, dataloader)
        done = json.loads((folder / TRAINER_STATE_NAME).read_text())["global_step"]
        at_epoch_end = done + math.ceil(dataloader.batches_left / args.gradient_accumulation_steps)
        if args.max_steps > 0:
            epochs = dataloader.epoch + 1 + math.ceil((steps - at_epoch_end) / in_epoch)
        else:
            steps += at_epoch_end - (dataloader.epoch + 1) * in_epoch
        return epochs if done < steps else 0, in_epoch, *others, steps

    def _init_training_state(self, *args: Any, **kwargs: Any) -> Any:
        stock = super()._init_training_state(*args, **kwargs)
        if self.train_loader is None or self._checkpoint is None:
            return stock
        return self.train_loader.epoch, 0

    def _run_epoch(self, **kwargs: Any) -> Any:
        """Has the stock loop take exactly the batches that the epoch has left."""
        loader = kwargs["train_dataloader"]
        if isinstance(loader, TrainLoader):
            loader.set_epoch(kwargs["epoch"])
            size, left = self.args.gradient_accumulation_steps, loader.batches_left
            done = (len(loader) - left) // size
            kwargs |= {
                "steps_in_epoch": done * size + left,
                "num_update_steps_per_epoch": done + math.ceil(left / size),
                "steps_trained_in_current_epoch": done * size,
            }
        return super()._run_epoch(**kwargs)

    def get_resumed_dataloader(self, dataloader: Any, num_batches: int) -> Any:
        if isinstance(dataloader, TrainLoader):
            return dataloader
        return super().get_resumed_dataloader(dataloader, num_batches)
