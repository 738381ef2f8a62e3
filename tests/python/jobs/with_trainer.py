"""The stock Trainer and Croupier's, on the source "d". Arguments: a folder and a scenario."""

import json
import shutil
import sys
from pathlib import Path

import torch
import transformers
from torch.utils.data import DataLoader

import croupier
import croupier.hf
from croupier.torch import Dataset, Sampler

folder, scenario = Path(sys.argv[1]), sys.argv[2]


class Model(torch.nn.Module):
    """Notes the keys that it trains on, and has the key as its first output."""

    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.tensor(0.5))
        self.seen = []

    def forward(self, x, labels):
        if self.training:
            self.seen.append((-x[:, 1]).tolist())
        guess = self.weight * x[:, 0] / 600
        loss = ((guess - labels) ** 2).mean()
        return {"loss": loss, "logits": torch.stack([-x[:, 1], guess], 1)}


def rows(count):
    return [{"x": [3 * key, -key], "label": key % 10} for key in range(count)]


def inputs(batch):
    return {"x": torch.tensor(batch["x"]), "labels": torch.tensor(batch.labels)}


def make(kind=croupier.hf.Trainer, batch=5, parts=None, **arguments):
    arguments = {"save_strategy": "no", "num_train_epochs": 2, "optim": "sgd", **arguments}
    args = transformers.TrainingArguments(
        folder / "out",
        use_cpu=True,
        per_device_train_batch_size=batch,
        per_device_eval_batch_size=batch,
        learning_rate=0.1,
        max_grad_norm=0,
        disable_tqdm=True,
        **arguments,
    )
    return kind(Model(), args, **parts or {"train_dataset": "d"})


def trained(trainer, checkpoint=None):
    trainer.train(checkpoint and str(folder / "out" / f"checkpoint-{checkpoint}"))
    model = trainer.model
    return {"seen": model.seen, "weight": model.weight.item(), "steps": trainer.state.global_step}


def with_loader(loader, prepared=False):
    """Returns a stock trainer whose loaders are the one that is given."""

    class Own(transformers.Trainer):
        def get_train_dataloader(self, *_):
            return self.accelerator.prepare(loader) if prepared else loader

        get_test_dataloader = get_train_dataloader

    return Own


def error_of(action):
    try:
        action()
    except (croupier.CroupierError, AttributeError, TypeError) as error:
        return str(error)


class Flattened(torch.utils.data.IterableDataset):
    def __iter__(self):
        for batch in croupier.Loader("d", 5):
            yield from ({"x": x} for x in batch["x"])


def halves():
    collate, data = transformers.default_data_collator, rows(200)
    dataset = {"train_dataset": Dataset("d", 5, transform=inputs), "data_collator": lambda b: b[0]}
    sampled = DataLoader(data, 5, sampler=Sampler(data), collate_fn=collate)
    own = {"accelerator_config": {"dispatch_batches": False}, "max_steps": 9}
    stock = {
        "dataset": make(transformers.Trainer, 1, dataset),
        "dataset, not dispatched": make(transformers.Trainer, 1, dataset, **own),
        "sampler": make(with_loader(sampled, prepared=True)),
        "wrapped loader": make(transformers.Trainer, 5, {"train_dataset": Flattened()}, **own),
        "loader": make(transformers.Trainer, 5, {"train_dataset": croupier.Loader("d", 5)}),
    }
    files = {"train_dataset": croupier.Files(__file__, format="text")}
    errors = {"files": error_of(lambda: make(transformers.Trainer, parts=files))}
    return {
        "errors": errors | {name: error_of(each.train) for name, each in stock.items()},
        **trained(make()),
    }


def stock():
    data, collate = rows(200), transformers.default_data_collator
    loaders = {
        "dataset": DataLoader(Dataset("d", 5, transform=inputs), None),
        "workers": DataLoader(Dataset("d", 5, transform=inputs), None, num_workers=2),
        "persistent": DataLoader(
            Dataset("d", 5, transform=inputs), None, num_workers=2, persistent_workers=True
        ),
        "sampler": DataLoader(data, 5, sampler=Sampler(data), collate_fn=collate),
        "loader": croupier.Loader("d", 5, transform=inputs),
    }
    saving = {"save_strategy": "steps", "save_steps": 7}
    seen = {name: trained(make(with_loader(each), **saving)) for name, each in loaders.items()}
    odd = croupier.Loader("odd", 5, transform=inputs)
    errors = {
        "resume": error_of(lambda: trained(make(with_loader(loaders["loader"])), 7)),
        "predict": error_of(lambda: make(with_loader(odd)).predict([])),
        "foreign checkpoint": error_of(lambda: trained(make(), 7)),
    }
    return {"seen": {name: each["seen"] for name, each in seen.items()}, "errors": errors}


class OwnLoss(croupier.hf.Trainer):
    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        outputs = model(**inputs)
        return (outputs["loss"], outputs) if return_outputs else outputs["loss"]


def evaluate():
    def metrics(prediction):
        return {
            "keys": float(prediction.predictions[:, 0].sum()),
            "rows": len(prediction.label_ids),
        }

    def outcome(trainer, dataset):
        predicted = trainer.predict(dataset)
        found = {name: predicted.metrics[f"test_{name}"] for name in ("loss", "keys", "rows")}
        return found | {"predictions": predicted.predictions.tolist()}

    parts = {"compute_metrics": metrics, "eval_dataset": {"one": "odd", "two": "d"}}
    found = {str(batch): outcome(make(batch=batch, parts=parts), "odd") for batch in (1, 4, 16, 64)}
    found["several"] = make(parts=parts).evaluate()
    found["named"] = make(parts=parts).evaluate("odd")
    found["stock"] = outcome(make(transformers.Trainer, 4, {"compute_metrics": metrics}), rows(37))
    trainer = make(
        OwnLoss,
        parts={"train_dataset": "odd", "eval_dataset": "odd"},
        batch=18,
        eval_strategy="epoch",
    )
    found["odd"] = trained(trainer)
    return found


def first():
    return trained(make(save_strategy="steps", save_steps=1, gradient_accumulation_steps=2))


def resume():
    ranks = make().args.world_size
    same = {"gradient_accumulation_steps": 4 // ranks}
    return {
        "same": {step: trained(make(**same), step) for step in (3, 10, 13, 20)},
        "other": trained(make(batch=3, gradient_accumulation_steps=2, dataloader_num_workers=2), 3),
        "limited": trained(make(batch=3, max_steps=80), 3),
    }


def released():
    options = {"batch": 4, "data_seed": 3, "num_train_epochs": 1}
    trained(make(save_strategy="steps", save_steps=2, **options))
    shutil.copytree(sys.argv[3], folder / "out/checkpoint-2", dirs_exist_ok=True)
    return trained(make(**options), 2)["seen"]


result = globals()[scenario]()
Path(folder, f"rank-{make().args.process_index}").write_text(json.dumps(result))
if torch.distributed.is_initialized():
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
