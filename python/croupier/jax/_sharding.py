"""Makes global arrays of the batches of all hosts."""

import functools
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec

from croupier._batch import Batch
from croupier._loader import Stream
from croupier._ragged import Ragged
from croupier.errors import InvalidArgumentError
from croupier.jax import _trees
from croupier.jax._words import overflow

# These attributes of a batch are the same on all hosts.
_OF_THE_STEP = (
    *("epoch", "step", "global_step", "global_real_samples", "cursor"),
    *("micro_step", "ends_step"),
)


class _Layout(NamedTuple):
    """How a sharding deals the rows of an array to the hosts."""

    rank: int
    world_size: int
    # How many different shards of the rows each host has.
    shards: int
    # Whether each host's shards are adjacent, so that the rows stand in the order of the ranks.
    in_order: bool


def rank_and_world_size(sharding: Any) -> tuple[int, int]:
    """Returns the rank and the world size with which this host's loader fills a `NamedSharding`.

    Hosts that hold the same rows get the same rank. A loader takes both as `group=sharding`.
    """
    layout = _layout(_checked(sharding))
    hosts = len({device.process_index for device in sharding.device_set})
    if hosts != jax.process_count():
        raise InvalidArgumentError(
            f"the sharding has devices of only {hosts} of the job's {jax.process_count()} "
            "processes, and so cannot say what the others read: make its mesh of jax.devices(), "
            "or give the loader rank= and world_size="
        )
    return layout.rank, layout.world_size


def to_global(
    batch: Batch, sharding: Any, loader: Stream[Any], *, any_order: bool = False
) -> Batch:
    """Returns the batches of all hosts as one batch of global arrays.

    Every host calls this function with its own batch of the step. The hosts do not communicate.
    A short batch is filled up to the loader's `batch_size`, and `mask` is false for those rows.

    Args:
        sharding: A `NamedSharding`, whose first dimension is the samples. Further dimensions apply
            to the fields that have them.
        loader: The loader that the batch came from.
        any_order: Allows a sharding in which the hosts' rows alternate. The order of a step's
            samples then depends on the number of hosts.
    """
    if not isinstance(batch, Batch):
        raise TypeError(
            f"to_global takes a croupier.Batch, not {type(batch).__name__}: "
            "let the transform set the batch's fields, and return the batch"
        )
    layout = _layout(_checked(sharding))
    _check_loader(loader, layout, any_order)
    if vars(batch).get("bucket_offsets") is not None:
        raise InvalidArgumentError(
            "buckets give each host another shape, and so make no global array: use packs"
        )
    children, others = _trees.take_apart(batch)
    count, size = len(batch), loader.batch_size
    if count > size:
        raise InvalidArgumentError(
            f"the batch has {count} samples, but the loader's batch_size is {size}: "
            "give each of the loader's own batches to to_global once"
        )
    for name, child in _trees.named(children):
        for leaf in jax.tree.leaves(child, is_leaf=lambda node: isinstance(node, Ragged)):
            _check_array(name, leaf, count)

    def assemble(leaf: Any, name: str) -> Any:
        array = _filled(np.asarray(leaf), size, repeat=name not in ("mask", "failed"))
        spec = tuple(sharding.spec)[: array.ndim if name == "fields" else 1]
        return jax.make_array_from_process_local_data(
            sharding.update(spec=PartitionSpec(*spec)),
            array,
            (size * layout.world_size, *array.shape[1:]),
        )

    arrays = {
        name: jax.tree.map(functools.partial(assemble, name=name), child)
        for name, child in children.items()
    }
    for name in others:
        if name[0] != "_" and name not in _OF_THE_STEP:
            others[name] = _trees.Absent(name, "belongs to one host's batch, not to a global one")
    return _trees.put_together(Batch, arrays, others)


def _checked(sharding: Any) -> Any:
    if not isinstance(sharding, NamedSharding):
        raise TypeError(
            'give a sharding such as NamedSharding(mesh, PartitionSpec("data")), '
            f"not {type(sharding).__name__}"
        )
    return sharding


@functools.lru_cache(maxsize=16)
def _layout(sharding: Any) -> _Layout:
    rows = NamedSharding(sharding.mesh, PartitionSpec(*tuple(sharding.spec)[:1]))
    held: dict[int, set[int]] = {}
    for device, (part,) in rows.devices_indices_map((sharding.mesh.size,)).items():
        held.setdefault(device.process_index, set()).add(part.start or 0)
    return _layout_of(held, jax.process_index())


def _layout_of(held: dict[int, set[int]], process: int) -> _Layout:
    """Returns a process's layout, given the first rows of the shards that each process holds."""
    if process not in held:
        raise InvalidArgumentError("the sharding has no device of this process")
    ranks = sorted({tuple(sorted(starts)) for starts in held.values()})
    starts = [start for rank in ranks for start in rank]
    if len(set(starts)) != len(starts) or len(set(map(len, ranks))) != 1:
        raise InvalidArgumentError(
            "the sharding gives the hosts unequal or overlapping shares of the samples: "
            "arrange the mesh so that any two hosts hold the same rows, or equally many other ones"
        )
    own = tuple(sorted(held[process]))
    return _Layout(ranks.index(own), len(ranks), len(own), starts == sorted(starts))


def _check_loader(loader: Stream[Any], layout: _Layout, any_order: bool) -> None:
    if (loader.rank, loader.world_size) != (layout.rank, layout.world_size):
        raise InvalidArgumentError(
            f"the loader reads as rank {loader.rank} of {loader.world_size}, but the sharding "
            f"needs rank {layout.rank} of {layout.world_size} on this host: "
            "give the loader group=sharding, after jax.distributed.initialize()"
        )
    if loader.batch_size % layout.shards:
        raise InvalidArgumentError(
            f"the sharding cuts this host's batch into {layout.shards} shards, and the batch_size "
            f"is {loader.batch_size}: use a multiple of {layout.shards}"
        )
    if not layout.in_order and not any_order:
        raise InvalidArgumentError(
            "the hosts' rows alternate in this sharding, so the order of a step's samples would "
            "depend on the number of hosts: put each host's devices side by side along the mesh's "
            "data axis, or pass any_order=True"
        )


def _check_array(name: str, leaf: Any, count: int) -> None:
    remedy = "leave it out with the loader's fields=, or remove it from batch.fields"
    if isinstance(leaf, Ragged):
        raise InvalidArgumentError(
            f"{name} varies in length, and so makes no global array: give it a fixed shape in the "
            f"transform, as with {name}.padded(length=...), {remedy}"
        )
    if tuple(getattr(leaf, "shape", ()))[:1] != (count,):
        raise InvalidArgumentError(
            f"{name} is no array with a row for each of the {count} samples: make it one, {remedy}"
        )
    if message := overflow(name, np.asarray(leaf)):
        raise InvalidArgumentError(message)


def _filled(array: Any, size: int, repeat: bool) -> Any:
    """Returns the array with `size` rows, of which the new ones repeat its last row or are zeros.

    A real row is the safer filling, since zeros may give a NaN, which no mask removes from a sum.
    """
    if len(array) == size:
        return array
    filled = np.zeros((size, *array.shape[1:]), array.dtype)
    filled[: len(array)] = array
    if repeat and len(array):
        filled[len(array) :] = array[-1]
    return filled
