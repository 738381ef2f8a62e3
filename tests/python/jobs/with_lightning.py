"""The set-ups that docs/guides/pytorch.md gives for Lightning."""

import json
import sys
from pathlib import Path

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torch.utils.data import DataLoader

import croupier
from croupier.torch import BatchSampler, Dataset, Sampler

folder, data = Path(sys.argv[1]), range(48)
SETUPS = {
    "loader": lambda: croupier.Loader("d", 4),
    "dataset": lambda: DataLoader(Dataset("d", 4), batch_size=None, num_workers=2),
    "sampler": lambda: DataLoader(data, 4, sampler=Sampler(data)),
    "batch sampler": lambda: DataLoader(data, batch_sampler=BatchSampler(data, 4)),
}


class Model(lightning.LightningModule):
    def __init__(self, setup):
        super().__init__()
        self.make = SETUPS[setup]
        self.layer = torch.nn.Linear(1, 1)
        self.seen = [[], []]

    def train_dataloader(self):
        batches = self.make()
        for part in ("dataset", "sampler", "batch_sampler"):
            if isinstance(source := getattr(batches, part, None), Dataset | Sampler | BatchSampler):
                source.set_epoch(self.trainer.fit_loop.epoch_progress.current.processed)
        return batches

    def on_train_epoch_end(self):
        if isinstance(dataset := getattr(self.trainer.train_dataloader, "dataset", None), Dataset):
            dataset.set_epoch(self.current_epoch + 1)

    def training_step(self, batch, _):
        keys = getattr(batch, "keys", batch)
        self.seen[self.current_epoch].append(keys.tolist())
        return self.layer(keys.float()[:, None]).mean()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.01)


def fit(setup, checkpoint=None):
    model = Model(setup)
    saver = ModelCheckpoint(folder / setup, "{step}", every_n_train_steps=1, save_top_k=-1)
    lightning.Trainer(
        accelerator="cpu",
        devices=2,
        strategy="ddp",
        max_epochs=2,
        logger=False,
        callbacks=[saver, ModelCheckpoint(folder / setup, "{epoch}", save_top_k=-1)],
        enable_progress_bar=False,
        use_distributed_sampler=setup != "batch sampler",
    ).fit(model, ckpt_path=checkpoint)
    return model.seen


seen = {setup: fit(setup) for setup in SETUPS}
resumed = {step: fit("loader", folder / f"loader/step={step}.ckpt") for step in (2, 6, 9)}
later = {setup: fit(setup, folder / setup / "epoch=0.ckpt") for setup in SETUPS}
Path(folder, f"rank-{torch.distributed.get_rank()}").write_text(json.dumps([seen, resumed, later]))
