"""Runs examples/train_slurm.py, notes what each step trains on, and pauses where a test asks.

The first argument is a folder for the notes, and the second lists the steps to pause after, as
JSON. A pause lasts until a signal has come, or the folder has a file `go`. The other arguments
are the example's.
"""

import json
import os
import socket
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[3] / "examples"))
import train_slurm  # noqa: E402

folder, pauses = Path(sys.argv.pop(1)), json.loads(sys.argv.pop(1))
start, rank = int(os.environ.get("SLURM_RESTART_COUNT", 0)), int(os.environ["RANK"])
stop, train_step = train_slurm.StopRequest(), train_slurm.train_step


def noted_step(model, optimizer, batch):
    train_step(model, optimizer, batch)
    note = {
        "start": start,
        "step": batch.global_step,
        "rank": rank,
        "host": socket.gethostname(),
        "epoch": batch.epoch,
        "keys": batch.keys[batch.mask].tolist(),
    }
    with (folder / f"notes-{start}-{rank}").open("a") as notes:
        print(json.dumps(note), file=notes)
    if batch.global_step in pauses:
        settings = {name: os.environ[name] for name in os.environ if name.startswith("CROUPIER")}
        (folder / f"settings-{rank}").write_text(json.dumps(settings))
        (folder / f"paused-{start}-{rank}").touch()
        while not stop._made and not (folder / "go").exists():
            time.sleep(0.05)


train_slurm.StopRequest = lambda: stop
train_slurm.train_step = noted_step
train_slurm.main()
