"""Trains a small classifier under the batch scripts of deploy/slurm, and resumes after a requeue.

The samples have 8 numbers in the column `x`, and a class from 0 to 3 in the column `y`.
"""

import argparse
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch import nn

import croupier

# A step has the same samples on any number of ranks that divides this.
GLOBAL_BATCH = 240


class Interrupted(BaseException):
    """Ends a wait for a batch."""


class StopRequest:
    """Notes SIGUSR1, which comes before the time limit, and the SIGTERM of `scontrol requeue`."""

    def __init__(self) -> None:
        self._made = self._waiting = False
        for number in (signal.SIGUSR1, signal.SIGTERM):
            signal.signal(number, self._note)

    def _note(self, *_: object) -> None:
        self._made = True
        if self._waiting:
            self._waiting = False
            raise Interrupted

    def next_batch(self, batches: Iterator[croupier.Batch]) -> croupier.Batch | None:
        """Returns None at the end, or on a signal: SIGTERM ends the servers, so none may come."""
        try:
            self._waiting = True
            batch = None if self._made else next(batches, None)
            self._waiting = False
        except Interrupted:
            return None
        return batch

    def reached_any_rank(self, device: torch.device) -> bool:
        """The ranks get a signal at different times, and must all stop at one step."""
        count = torch.tensor(int(self._made), device=device)
        dist.all_reduce(count)
        return bool(count)


def train_step(model: nn.Module, optimizer: torch.optim.Optimizer, batch: croupier.Batch) -> None:
    losses = nn.functional.cross_entropy(model(batch["x"].float()), batch.labels, reduction="none")
    # DDP averages over the ranks, so this is the mean over the step's real samples.
    loss = (losses * batch.mask).sum() * dist.get_world_size() / batch.global_real_samples
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def say(text: str) -> None:
    if dist.get_rank() == 0:
        print(text, flush=True)


def save(state: dict[str, Any], path: Path) -> None:
    """Replaces the checkpoint in one step, so a kill leaves the old one or the new one."""
    if dist.get_rank() == 0:
        partial = path.with_name(path.name + ".partial")
        with partial.open("wb") as file:
            torch.save(state, file)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)


def train(flags: argparse.Namespace, stop: StopRequest, device: torch.device) -> bool:
    """Returns whether the training has finished."""
    torch.manual_seed(0)
    model = nn.parallel.DistributedDataParallel(nn.Linear(8, 4).to(device))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    source = croupier.Files(flags.files, labels="y") if flags.files else "train"
    loader = croupier.Loader(source, GLOBAL_BATCH, global_batch=GLOBAL_BATCH)

    parts: dict[str, Any] = {"model": model, "optimizer": optimizer, "loader": loader}
    step = 0
    if flags.checkpoint.exists():
        state = torch.load(flags.checkpoint, map_location=device)
        step = state["step"]
        for name, part in parts.items():
            part.load_state_dict(state[name])
    say(f"training from step {step} on {dist.get_world_size()} ranks")

    batches = (batch for _ in range(loader.epoch, flags.epochs) for batch in loader)
    while True:
        # The loader's place is taken now, since the next batch may never be trained on.
        state = {name: part.state_dict() for name, part in parts.items()} | {"step": step}
        batch = stop.next_batch(batches)
        stopping = stop.reached_any_rank(device)
        # A node that fails gives no signal, so there are regular checkpoints too.
        if stopping or batch is None or step % flags.checkpoint_steps == 0:
            save(state, flags.checkpoint)
        if stopping or batch is None:
            say(f"{'stopped' if stopping else 'finished'} at step {step}")
            return not stopping
        train_step(model, optimizer, batch.torch(device))
        step += 1


def main() -> None:
    stop = StopRequest()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", help='Parquet files, in place of the server\'s source "train"')
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--checkpoint", type=Path, required=True)
    parser.add_argument("--checkpoint-steps", type=int, default=1000)
    flags = parser.parse_args()

    gpu = torch.cuda.is_available()
    device = torch.device("cuda", dist.get_node_local_rank()) if gpu else torch.device("cpu")
    dist.init_process_group("nccl" if gpu else "gloo", device_id=device if gpu else None)
    finished = train(flags, stop, device)
    # srun kills all ranks once one has failed, so none may leave before the checkpoint is whole.
    dist.barrier()
    dist.destroy_process_group()
    sys.exit(0 if finished else os.EX_TEMPFAIL)


if __name__ == "__main__":
    main()
