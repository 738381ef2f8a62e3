"""Reads one epoch under each kind of sharding, on two processes with two devices each."""

import json
import sys
from pathlib import Path

import jax
import numpy as np
from jax.experimental.multihost_utils import process_allgather, sync_global_devices
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import croupier.jax
from croupier import _display

address, hosts, host, folder = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4])
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 2)
jax.distributed.initialize(
    address, hosts, host, cluster_detection_method="deactivate", coordinator_bind_address=address
)


def sharding_of(order):
    """The rows of `order` hold different samples, and its columns different parts of `x`."""
    mesh = Mesh(np.array(jax.devices())[np.array(order)], ("data", "model"))
    return NamedSharding(mesh, PartitionSpec("data", "model"))


def read(sharding, loader, **options):
    """Returns the real keys of each global batch, or the message of a refusal."""
    steps = []
    try:
        for own in loader:
            batch = croupier.jax.to_global(own, sharding, loader, **options)
            keys, x, mask = process_allgather((batch.keys, batch["x"], batch.mask), tiled=True)
            assert x.tolist() == [[3 * key, -key] for key in keys]
            steps.append(keys[mask].tolist())
    except croupier.InvalidArgumentError as error:
        return str(error)
    results["html"] = _display.samples_html(batch)
    return steps


results = {"ranks": {}}
default = croupier.Loader("d", 4)
results["ranks"]["default"] = default.rank, default.world_size
shardings = {
    "replicas": sharding_of([[0, 2], [1, 3]]),
    "data": sharding_of([[0], [1], [2], [3]]),
    "reversed": sharding_of([[2, 3], [0, 1]]),
}
for name, sharding in shardings.items():
    _, world_size = results["ranks"][name] = croupier.jax.rank_and_world_size(sharding)
    results[name] = read(sharding, croupier.Loader("d", 8 // world_size, group=sharding))

data, alternating = shardings["data"], sharding_of([[0], [2], [1], [3]])
results["default"] = read(data, default)
results["exact"] = read(data, croupier.Loader("d", 4, tail="exact"))
results["micro"] = read(data, croupier.Loader("d", 2, global_batch=6, tail="exact"))
results["alternating"] = read(alternating, default)
results["any order"] = read(alternating, croupier.Loader("d", 4), any_order=True)
results["alone"] = read(data, croupier.Loader("d", 4, world_size=1))
results["default for replicas"] = read(shardings["replicas"], default)
try:
    croupier.Loader("d", 4, group=sharding_of([[2 * host, 2 * host + 1]]))
except croupier.InvalidArgumentError as error:
    results["own devices"] = str(error)

# The dataset grows after one process has first used two loaders, and before the other has.
loaders = [croupier.Loader("d", 4), croupier.Loader("d", 4, group=shardings["replicas"])]
if host == 1:
    assert [loader.samples for loader in loaders] == [17, 17]
    more = np.arange(17, 20)
    croupier.Client().append("d", {"x": np.stack([more, more], 1)}, keys=more, labels=more)
sync_global_devices("appended")
results["lengths"] = [loader.samples for loader in (*loaders, croupier.Loader("d", 4))]
(folder / f"host-{host}").write_text(json.dumps(results))
