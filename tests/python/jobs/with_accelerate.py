"""The set-ups that docs/guides/pytorch.md gives for Accelerate."""

import json
import sys
from pathlib import Path

from accelerate import Accelerator
from torch.utils.data import DataLoader

import croupier
from croupier.torch import Dataset, Sampler

accelerator = Accelerator(cpu=True)
data = range(48)
# prepare() returns unchanged anything that is not a DataLoader.
loader = accelerator.prepare(croupier.Loader("d", 4))
dataset = Dataset("d", 4)
sampler = Sampler(data)
whole = Sampler(data, num_replicas=1, rank=0)
setups = {
    "loader": (loader, loader),
    "dataset": (dataset, DataLoader(dataset, batch_size=None, num_workers=2)),
    "sampler": (sampler, DataLoader(data, 4, sampler=sampler)),
    "prepared": (whole, accelerator.prepare(DataLoader(data, 4, sampler=whole))),
}
seen = {name: [] for name in setups}
for name, (source, batches) in setups.items():
    for epoch in range(2):
        source.set_epoch(epoch)
        moved = [batch.to(accelerator.device) for batch in batches]
        seen[name].append([getattr(batch, "keys", batch).tolist() for batch in moved])
Path(sys.argv[1], f"rank-{accelerator.process_index}").write_text(json.dumps(seen))
accelerator.end_training()
