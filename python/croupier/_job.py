"""What torch knows of the job that this process is part of. This module never imports torch."""

import os
import sys
from collections import Counter
from typing import Any

from croupier import _native
from croupier.errors import InvalidArgumentError

# What people call the dimensions of a mesh whose ranks share their batches.
_MODEL_DIMENSIONS = {"tp", "pp", "cp", "sp", "mp", "tensor", "pipeline", "context", "model"}

# The names of the threads that run transforms start with this.
TRANSFORM_THREADS = "croupier-transform"

_asked: Counter[str] = Counter()
# A forked child sees its parent's process group, and must leave the sockets alone.
_inherited_group: Any = None


def _group() -> Any:
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return distributed.group.WORLD
    return None


def _after_fork() -> None:
    global _inherited_group
    _inherited_group = _group()


os.register_at_fork(after_in_child=_after_fork)


def worker() -> tuple[int, int] | None:
    """Returns (worker, number of workers) in a DataLoader's worker process, and else None."""
    data = sys.modules.get("torch.utils.data")
    info = data and data.get_worker_info()
    return (info.id, info.num_workers) if info else None


def topology(rank: int | None, world_size: int | None) -> tuple[int, int]:
    """Fills in a missing rank or world size from torch.distributed, or else from the launcher."""
    if (group := _group()) is not None and (world_size != 1 or rank is not None):
        rank = group.rank() if rank is None else rank
        world_size = group.size() if world_size is None else world_size
    return _native.find_topology(rank, world_size)


def place_in(group: Any) -> tuple[int, int]:
    """Returns this process's rank in a process group or a device mesh, and the group's size."""
    if hasattr(group, "get_coordinate"):
        for name in group.mesh_dim_names or ():
            if name.lower().removesuffix("_parallel") in _MODEL_DIMENSIONS:
                raise InvalidArgumentError(
                    f"the mesh has the dimension {name!r}, whose ranks need the same batches: "
                    'give only its data-parallel ones, as in mesh["dp"]'
                )
        if (coordinate := group.get_coordinate()) is None:
            raise InvalidArgumentError("this process is not in the mesh")
        rank = 0
        for index, size in zip(coordinate, group.shape, strict=True):
            rank = rank * size + index
        return rank, group.size()
    if not hasattr(group, "rank") or not hasattr(group, "size"):
        raise TypeError(
            f"group must be a device mesh or a process group of this process, not {group!r}"
        )
    return group.rank(), group.size()


def can_agree() -> bool:
    return _group() is not None and _group() is not _inherited_group


def agree(question: str, rank: int, proposal: str) -> str:
    """Returns the proposal of the first rank to ask the question.

    A rank's n-th call with a question is matched with the other ranks' n-th. The answer goes
    through the process group's store. Unlike a collective, the store waits for nobody, so a rank
    may ask alone, or at another point of the program than the rest.
    """
    mine = f"{question}/{rank}"
    _asked[mine] += 1
    store = sys.modules["torch.distributed"].distributed_c10d._get_default_store()
    answer: bytes = store.compare_set(f"croupier/{question}/{_asked[mine]}", "", proposal)
    return answer.decode()
