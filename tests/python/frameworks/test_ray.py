"""Ray Train on two ranks."""

import json
import os
import re
import sys
import tempfile
from pathlib import Path

import pytest

import croupier

from ..helpers import JOBS, ROOT, keys, run
from .ranks import check_sharded_once, results

pytestmark = pytest.mark.slow


def run_ray(*command):
    """Ray runs on a cluster of its own, which talks to nothing outside."""
    start = """
import os, runpy, sys, ray
ray.init("local", num_cpus=3, include_dashboard=False, _node_ip_address="127.0.0.1")
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
"""
    # pytest's folders are too long for Ray's sockets.
    with tempfile.TemporaryDirectory() as home:
        # Without this file Ray asks the clouds' metadata services, even with its statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        environment = {
            **os.environ,
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system: keep to loopback.
            "RAY_USAGE_STATS_ENABLED": "0",
        }
        return run([sys.executable, "-c", start, *map(str, command)], env=environment)


def test_ray_train(fill, tmp_path):
    fill(48)
    run_ray(JOBS / "with_ray.py", tmp_path)
    ranks = results(tmp_path)
    check_sharded_once(ranks, ["loader", "dataset", "prepared dataset", "prepared sampler"])
    errors = json.loads((tmp_path / "errors").read_text())
    assert "without Ray's prepare_data_loader" in errors["loader"]
    assert "add_dist_sampler" in errors["batch sampler"]
    assert ranks[1]["dataset"][0] == keys(croupier.Loader("d", 4, rank=1, world_size=2))


def test_the_ray_example_learns(fashion):
    output = run_ray(ROOT / "examples/train_ray.py", "--epochs", 1)
    assert float(re.search(r"epoch 0: accuracy ([\d.]+)", output)[1]) > 0.7
