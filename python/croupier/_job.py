"""What torch or JAX knows of the job that this process is part of. Neither is imported here."""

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
_inherited_coordinator: Any = None
# How long to wait for a value that JAX's coordinator is known to have.
_COORDINATOR_TIMEOUT_MS = 60_000


def _group() -> Any:
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return distributed.group.WORLD
    return None


def _coordinator() -> Any:
    """Returns the client of `jax.distributed`, to which JAX has no public way, or else None."""
    state = getattr(sys.modules.get("jax._src.distributed"), "global_state", None)
    return state.client if state and state.num_processes > 1 else None


def _jax_topology() -> tuple[int, int] | None:
    """Returns JAX's process index and count, if it runs on several processes."""
    # The hosts of a TPU slice find each other without `jax.distributed`. To ask JAX before it has
    # started its back ends would start them, and so forbid a later `initialize()`.
    started = getattr(sys.modules.get("jax._src.xla_bridge"), "backends_are_initialized", None)
    if _coordinator() is None and not (started and started()):
        return None
    jax = sys.modules["jax"]
    count = jax.process_count()
    return (jax.process_index(), count) if count > 1 else None


def _after_fork() -> None:
    global _inherited_group, _inherited_coordinator
    _inherited_group, _inherited_coordinator = _group(), _coordinator()


os.register_at_fork(after_in_child=_after_fork)


def worker() -> tuple[int, int] | None:
    """Returns (worker, number of workers) in a DataLoader's worker process, and else None."""
    data = sys.modules.get("torch.utils.data")
    info = data and data.get_worker_info()
    return (info.id, info.num_workers) if info else None


def topology(rank: int | None, world_size: int | None) -> tuple[int, int]:
    """Fills in a missing rank or world size from torch.distributed, JAX or else the launcher."""
    if world_size is None or (rank is None and world_size != 1):
        group = _group()
        if known := _jax_topology() if group is None else (group.rank(), group.size()):
            rank = known[0] if rank is None else rank
            world_size = known[1] if world_size is None else world_size
    return _native.find_topology(rank, world_size)


def place_in(group: Any) -> tuple[int, int]:
    """Returns this process's rank in a process group, device mesh or JAX sharding, and its size."""
    sharding = sys.modules.get("jax.sharding")
    if sharding and isinstance(group, sharding.Sharding | sharding.Mesh):
        from croupier.jax import rank_and_world_size

        return rank_and_world_size(group)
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


def has_process_group() -> bool:
    """Returns whether this process may use torch.distributed."""
    return _group() is not None and _group() is not _inherited_group


def can_agree() -> bool:
    """Returns whether the ranks have a store, which `agree` needs."""
    return has_process_group() or _coordinator() not in (None, _inherited_coordinator)


def agree(question: str, rank: int, proposal: str) -> str:
    """Returns the proposal of the first rank to ask the question.

    A rank's n-th call with a question is matched with the other ranks' n-th. The answer goes
    through the process group's store, or else through JAX's. Unlike a collective, a store waits for
    nobody, so a rank may ask alone, or at another point of the program than the rest.
    """
    mine = f"{question}/{rank}"
    _asked[mine] += 1
    key = f"croupier/{question}/{_asked[mine]}"
    if not has_process_group():
        return _agree_through_jax(key, proposal)
    store = sys.modules["torch.distributed"].distributed_c10d._get_default_store()
    answer: bytes = store.compare_set(key, "", proposal)
    return answer.decode()


def _agree_through_jax(key: str, proposal: str) -> str:
    try:
        _coordinator().key_value_set(key, proposal)
    except RuntimeError as error:
        if "ALREADY_EXISTS" not in str(error):
            raise
    answer: str = _coordinator().blocking_key_value_get(key, _COORDINATOR_TIMEOUT_MS)
    return answer
