"""Croupier's classes under Lightning on two ranks. Arguments: a folder and a scenario."""

import json
import sys
from pathlib import Path

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torch.utils.data import DataLoader

import croupier
from croupier.torch import BatchSampler, Dataset, Sampler

folder, scenario, data = Path(sys.argv[1]), sys.argv[2], range(48)
SETUPS = {
    "loader": lambda: croupier.Loader("d", 4),
    "dataset": lambda: DataLoader(Dataset("d", 4), batch_size=None, num_workers=2),
    "persistent": lambda: DataLoader(Dataset("d", 4), None, num_workers=2, persistent_workers=True),
    "sampler": lambda: DataLoader(data, 4, sampler=Sampler(data), num_workers=1),
    "batch sampler": lambda: DataLoader(data, batch_sampler=BatchSampler(data, 4)),
}


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1)
        self.seen, self.validated = [[], []], []

    def training_step(self, batch, _):
        keys = getattr(batch, "keys", batch)
        self.seen[self.current_epoch].append(keys.tolist())
        return self.layer(keys.float()[:, None]).mean()

    def validation_step(self, batch, _):
        self.log("square", self.predict_step(batch).float().square().mean(), sync_dist=True)

    test_step = validation_step

    def on_validation_end(self):
        self.validated.append(self.trainer.callback_metrics.get("square", torch.zeros(())).item())

    def predict_step(self, batch, *_):
        return getattr(batch, "keys", batch)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.01)


def trainer(name, **options):
    saver = ModelCheckpoint(folder / name, "{step}", every_n_train_steps=1, save_top_k=-1)
    return lightning.Trainer(
        accelerator="cpu",
        devices=2,
        strategy="ddp",
        max_epochs=2,
        logger=False,
        callbacks=[saver, ModelCheckpoint(folder / name, "{epoch}", save_top_k=-1)],
        enable_progress_bar=False,
        **options,
    )


def fit(setup, checkpoint=None, name=None, **options):
    model, name = Model(), name or setup
    fitter = trainer(name, use_distributed_sampler=setup != "batch sampler", **options)
    fitter.fit(model, SETUPS[setup](), ckpt_path=checkpoint and folder / name / checkpoint)
    return model.seen


def training():
    short = {"name": "short", "limit_train_batches": 4}
    errors = []
    for loader in (
        SETUPS["batch sampler"](),
        DataLoader(data, None, sampler=BatchSampler(data, 4)),
    ):
        try:
            trainer("refused").fit(Model(), loader)
        except (TypeError, croupier.CroupierError) as error:
            errors.append(str(error))

    def with_batch(size, checkpoint):
        model = Model()
        loader = croupier.Loader("d", size)
        trainer("other").fit(model, loader, ckpt_path=folder / "loader" / checkpoint)
        return model.seen

    return {
        "seen": {setup: fit(setup) for setup in SETUPS},
        "resumed": {step: fit("loader", f"step={step}.ckpt") for step in (2, 6, 9)},
        "other": [
            [taken, with_batch(size, f"{name}.ckpt")]
            for name, taken in [("step=1", 8), ("step=5", 40), ("step=6", 48), ("epoch=0", 48)]
            for size in (1, 12)
        ],
        "later": {setup: fit(setup, "epoch=0.ckpt") for setup in SETUPS},
        "short": fit("loader", **short),
        "short resumed": {step: fit("loader", f"step={step}.ckpt", **short) for step in (2, 4, 5)},
        "short later": fit("loader", "epoch=0.ckpt", **short),
        "errors": errors,
    }


def stages(name, make):
    model, resumed = Model(), Model()
    trainer(name, val_check_interval=2).fit(model, croupier.Loader("d", 4), make())
    checkpoint = folder / name / "step=4.ckpt"
    trainer(name, val_check_interval=2).fit(
        resumed, croupier.Loader("d", 4), make(), ckpt_path=checkpoint
    )
    other, loader = trainer(name), make()
    return {
        "seen": model.seen,
        "resumed": resumed.seen,
        # The first is the sanity check, which sees only the first batches.
        "in fit": model.validated[1:],
        "validate": [other.validate(Model(), loader, verbose=False)[0]["square"] for _ in range(2)],
        "test": other.test(Model(), loader, verbose=False)[0]["square"],
    }


def evaluation():
    def predicted(batch_size, **options):
        batches = trainer("ours").predict(Model(), croupier.Loader("odd", batch_size, **options))
        return torch.cat(batches).tolist()

    sampled = DataLoader(range(37), 4, sampler=Sampler(range(37)))
    return {
        "ours": stages("ours", lambda: croupier.Loader("odd", 4, shuffle=False)),
        "plain": stages("plain", lambda: DataLoader(range(37), 4)),
        "predicted": [predicted(4), predicted(18), predicted(4, tail="exact")]
        + [torch.cat(trainer("ours").predict(Model(), sampled)).tolist()],
    }


result = globals()[scenario]()
Path(folder, f"rank-{torch.distributed.get_rank()}").write_text(json.dumps(result))
