"""Fits one weight for two epochs on four devices. A second run resumes from the third step."""

import json
import sys
from pathlib import Path

import jax
import numpy as np
import orbax.checkpoint as classic
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from orbax.checkpoint import v1 as ocp

import croupier.jax

address, hosts, host, folder = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4])
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 4 // hosts)
jax.distributed.initialize(
    address, hosts, host, cluster_detection_method="deactivate", coordinator_bind_address=address
)
mesh = Mesh(jax.devices(), "data")
rows, everywhere = NamedSharding(mesh, PartitionSpec("data")), NamedSharding(mesh, PartitionSpec())
traces = []


@jax.jit(out_shardings=everywhere)
def train(weight, batch):
    def loss_of(weight):
        errors = weight * batch["x"][:, 0] / 100 - batch.labels
        return (errors**2 * batch.mask).sum() / batch.mask.sum()

    traces.append(batch)
    loss, gradient = jax.value_and_grad(loss_of)(weight)
    seeds = jax.random.key_data(croupier.jax.prng_keys(batch))
    return weight - 0.1 * gradient, loss, batch.keys, seeds, batch.mask


loader = croupier.Loader("d", 8 // hosts, seed=1, group=rows)
place = croupier.jax.LoaderState(loader)
weight = jax.device_put(np.float32(0), everywhere)
manager = classic.CheckpointManager(folder / "classic")
results = {"steps": []}
if (folder / "v1").exists():
    loaded = ocp.load_checkpointables(folder / "v1", {"model": {"w": weight}, "loader": place})
    weight = loaded["model"]["w"]
    other = croupier.Loader("d", 8)
    restored = manager.restore(3, args=classic.args.Composite(loader=classic.args.JsonRestore()))
    other.load_state_dict(restored.loader)
    results["classic"] = next(iter(other)).keys.tolist()

for _ in range(loader.epoch, 2):
    for batch in loader:
        weight, *outputs = train(weight, croupier.jax.to_global(batch, rows, loader))
        loss, keys, seeds, mask = jax.device_get(outputs)
        results["steps"].append([keys[mask].tolist(), seeds[mask].tolist(), float(loss)])
        if batch.global_step == 2:
            ocp.save_checkpointables(folder / "v1", {"model": {"w": weight}, "loader": place})
            state = classic.args.JsonSave(loader.state_dict())
            manager.save(3, args=classic.args.Composite(loader=state))
manager.close()
assert len(traces) == 1
(folder / f"host-{host}").write_text(json.dumps(results))
