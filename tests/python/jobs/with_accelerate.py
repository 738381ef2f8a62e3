"""Croupier's classes beside Accelerate's own loader. Arguments: a folder and a scenario."""

import json
import sys
from pathlib import Path

import torch
from accelerate import Accelerator, skip_first_batches
from torch.utils.data import DataLoader

import croupier
import croupier.hf
from croupier.torch import BatchSampler, Dataset, Sampler

folder, scenario = Path(sys.argv[1]), sys.argv[2]
accelerator = Accelerator(cpu=True, gradient_accumulation_steps=3)
data = range(48)


def unprepared():
    # prepare() returns unchanged anything that is not a DataLoader.
    loader = accelerator.prepare(croupier.Loader("d", 4))
    ours = croupier.hf.prepare(accelerator, croupier.Loader("d", 4))
    dataset = Dataset("d", 4)
    sampler = Sampler(data)
    whole = Sampler(data, num_replicas=1, rank=0)
    setups = {
        "loader": (loader, loader),
        "dataset": (dataset, DataLoader(dataset, batch_size=None, num_workers=2)),
        "sampler": (sampler, DataLoader(data, 4, sampler=sampler)),
        "prepared": (whole, accelerator.prepare(DataLoader(data, 4, sampler=whole))),
        "ours": (ours, accelerator.prepare(ours)),
    }
    seen = {name: [] for name in setups}
    for name, (source, batches) in setups.items():
        for epoch in range(2):
            source.set_epoch(epoch)
            moved = [batch.to(accelerator.device) for batch in batches]
            seen[name].append([getattr(batch, "keys", batch).tolist() for batch in moved])
    return seen


def refused():
    def prepared(*args, **kwargs):
        return lambda: list(accelerator.prepare(DataLoader(*args, **kwargs)))

    def ours(**options):
        return croupier.hf.prepare(accelerator, croupier.Loader("d", 4, **options))

    actions = {
        "dataset": prepared(Dataset("d", 4), None),
        "dataset with workers": prepared(Dataset("d", 4), None, num_workers=1),
        "sampler": prepared(data, 4, sampler=Sampler(data)),
        "sampler with workers": prepared(data, 4, sampler=Sampler(data), num_workers=1),
        "batch sampler": prepared(data, batch_sampler=BatchSampler(data, 4)),
        "another world": lambda: ours(world_size=1),
        "exact": lambda: ours(tail="exact"),
        "global batch": lambda: ours(global_batch=16),
        "skip": lambda: skip_first_batches(ours(), 2),
    }
    errors = {}
    for name, action in actions.items():
        try:
            action()
        except (croupier.CroupierError, AttributeError) as error:
            errors[name] = str(error)
    return errors


def loop(loader):
    """What a loop sees: where gradients are synchronised, and the gathered keys."""
    synced, tensors, objects = [], [], []
    for _ in range(2):
        for batch in loader:
            keys = getattr(batch, "keys", batch)
            with accelerator.accumulate():
                synced.append(accelerator.sync_gradients)
            tensors += accelerator.gather_for_metrics(keys).tolist()
            objects += accelerator.gather_for_metrics(keys.tolist())
    sizes = len(loader), len(loader.dataset), loader.total_batch_size
    return synced, tensors, objects, sizes, accelerator.gradient_state.in_dataloader


def first():
    loops = {}
    for size in (2, 5, 37):
        ours = croupier.hf.prepare(accelerator, croupier.Loader("odd", size, shuffle=False))
        loops[size] = loop(ours), loop(accelerator.prepare(DataLoader(range(37), size)))
    raw = accelerator.prepare(croupier.Loader("odd", 4, shuffle=False))
    gathered = [accelerator.gather_for_metrics(batch.torch().keys).tolist() for batch in raw]
    after = accelerator.gather_for_metrics(torch.zeros(9))
    accelerator.free_memory()
    for batch in croupier.hf.prepare(accelerator, croupier.Loader("d", 4)):
        accelerator.save_state(folder / f"step-{batch.step}")
    return {
        "loops": loops,
        "raw": [gathered, len(after)],
        "seen": unprepared(),
        "errors": refused(),
    }


def resume():
    loader = croupier.hf.prepare(accelerator, croupier.Loader("d", 3))
    seen = []
    for step in range(6):
        accelerator.load_state(folder / f"step-{step}")
        seen.append([key for batch in loader for key in batch.keys.tolist()])
    return seen


Path(folder, f"rank-{accelerator.process_index}").write_text(json.dumps(globals()[scenario]()))
accelerator.wait_for_everyone()
accelerator.end_training()
