"""Batches as pytrees, global arrays and Orbax checkpoints, on one process and on two."""

import contextlib
import json
import os
import sys

import numpy as np
import pytest

import croupier
from conftest import free_ports
from croupier import _display

from .guides import run_guide
from .helpers import JOBS, ROOT, flat, keys, run, script, started

# With these settings JAX looks for no accelerator, and asks no cloud's metadata service.
OFFLINE = {"JAX_PLATFORMS": "cpu", "TPU_SKIP_MDS_QUERY": "1"}
os.environ.update(OFFLINE)

import jax  # noqa: E402
from jax.sharding import Mesh, NamedSharding, PartitionSpec  # noqa: E402

import croupier.jax  # noqa: E402
from croupier.jax import LoaderState, _sharding, prng_keys, split_words, to_global  # noqa: E402

jax.config.update("jax_num_cpu_devices", 4)


def sharding_of(*spec):
    mesh = Mesh(np.reshape(jax.devices(), (2, 2)), ("data", "model"))
    return NamedSharding(mesh, PartitionSpec(*spec))


def first(source="d", size=4, **options):
    loader = croupier.Loader(source, size, **options)
    return next(iter(loader)), loader


def first_global(sharding, *args, **options):
    batch, loader = first(*args, **options)
    return to_global(batch, sharding, loader)


def test_one_compilation_serves_every_step_and_sees_its_mask(fill):
    fill(23)
    traces = []

    @jax.jit
    def total(batch):
        traces.append(batch)
        return (batch["x"][:, 0] * batch.mask).sum()

    loaders = [croupier.Loader("d", 4, rank=rank, world_size=2) for rank in (0, 1)]
    totals = [int(total(batch)) for loader in loaders * 2 for batch in loader]
    assert sum(totals) == 2 * 3 * sum(range(23))
    assert len(traces) == 1


def test_a_mapped_batch_keeps_its_place_and_a_traced_one_never_has_a_stale_one(fill):
    fill(8)
    same = jax.jit(lambda batch: batch)
    for batch in croupier.Loader("d", 2, global_batch=4):
        for mapped in jax.device_put(batch), jax.tree.map(lambda leaf: leaf, batch):
            assert type(mapped) is croupier.Batch and keys([mapped]) == keys([batch])
            assert (mapped.cursor, mapped.ends_step) == (batch.cursor, batch.ends_step)
        traced = same(batch)
        assert keys([traced]) == keys([batch])
        with pytest.raises(TypeError, match="batch.ends_step does not enter jax.jit"):
            bool(traced.ends_step)
    with pytest.raises(croupier.InvalidArgumentError, match="batch.cursor does not enter"):
        croupier.Loader("d", 2).load_state_dict(traced.cursor)
    with pytest.raises(TypeError, match="pass it as an argument"):
        jax.jit(lambda batch: batch.mask.sum() / batch.global_real_samples)(batch)


def test_fields_keep_their_values_and_bfloat16_becomes_real(client):
    fields = {
        "half": croupier.Field("bfloat16"),
        "halves": croupier.Field("bfloat16", (None,)),
    }
    data = {"half": [0.5, -2.0], "halves": [[1.0], [2.0, 3.0]], "sources": [4, None]}
    client.append("d", data, fields=fields)
    batch, _ = first(shuffle=False)
    for samples in client.get("d", [0, 1]), batch:
        samples["added"] = {"inner": np.ones(2)}
        moved = jax.device_put(samples)
        assert type(moved) is type(samples) and isinstance(moved["added"]["inner"], jax.Array)
        assert moved["half"].dtype == moved["halves"].values.dtype == jax.numpy.bfloat16
        assert moved["half"].tolist() == data["half"]
        assert moved["halves"].tolist() == data["halves"]
        assert moved.sources[0] == 4 and moved.nulls["sources"].tolist() == [False, True]
        assert samples["half"].dtype == np.uint16


def test_prng_keys_have_all_the_bits_of_the_seeds(fill):
    fill(4)
    batch, loader = first()
    expected = [list(divmod(seed, 2**32)) for seed in batch.seeds.tolist()]
    whole = to_global(batch, sharding_of("data"), loader)
    for made in prng_keys(batch), jax.jit(prng_keys)(batch), prng_keys(whole):
        assert jax.random.key_data(made).tolist() == expected
    with pytest.raises(TypeError, match="a whole batch"):
        prng_keys(batch.seeds)


@pytest.mark.parametrize("name", ["keys", "labels", "timestamps", "x"])
def test_an_integer_that_does_not_fit_is_never_cut_silently(client, name):
    columns = {each: np.arange(2) for each in ("keys", "labels", "timestamps", "x")}
    columns[name] = np.array([2**31, -(2**40) - 1])
    client.append("d", {"x": columns.pop("x")}, **columns)
    batch, loader = first(size=2, shuffle=False)
    with pytest.warns(UserWarning, match=f"{name}.* do not fit the int32"):
        jax.device_put(batch)
    with pytest.raises(croupier.InvalidArgumentError, match=f"{name}.*split_words.*x64"):
        to_global(batch, sharding_of("data"), loader)
    with jax.enable_x64():
        assert to_global(batch, sharding_of("data"), loader)[name][1] == -(2**40) - 1

    (batch.fields if name == "x" else vars(batch))[name] = split_words(batch[name])
    words = to_global(batch, sharding_of("data"), loader)[name].tolist()
    assert words == [[0, 2**31], [2**32 - 257, 2**32 - 1]]


def test_a_float_may_be_rounded_but_not_become_infinite(client):
    client.append("d", {"x": [0.1, np.inf, 1e300, 0]})
    assert first_global(sharding_of(), size=2, shuffle=False)["x"].tolist()[1] == np.inf
    with pytest.raises(croupier.InvalidArgumentError, match="do not fit the float32"):
        first_global(sharding_of())


def test_global_batches_have_one_shape_and_mask_their_filling(fill):
    fill(9)
    sharding = sharding_of("data", "model")
    loader = croupier.Loader("d", 4, group=sharding)
    batches = [to_global(batch, sharding, loader) for batch in loader]
    plain = list(croupier.Loader("d", 4))
    *full, (last,) = keys(plain)
    assert keys(batches) == [*full, [last] * 4]
    assert batches[-1].mask.tolist() == [True, False, False, False]
    for batch, own in zip(batches, plain, strict=True):
        assert batch["x"].sharding == sharding
        assert batch.keys.sharding == batch.seeds.sharding == sharding_of("data")
        assert (batch.cursor, batch.global_real_samples) == (own.cursor, len(own))
    with pytest.raises(TypeError, match="belongs to one host's batch"):
        int(batches[-1].padding)


@pytest.mark.filterwarnings("ignore:.*for the key 2")
def test_a_failed_sample_is_masked_in_a_global_batch(fill):
    fill(3)
    options = {"on_error": "mask", "transform_threads": 0, "shuffle": False}
    batch = first_global(
        sharding_of("data"), sample_transform=lambda one: {"y": [5, 7][one.key]}, **options
    )
    assert batch.failed.tolist() == [False, False, True, False]
    assert jax.jit(lambda batch: (batch["y"] * batch.mask).sum())(batch) == 12


def test_a_notebook_shows_a_global_batch_and_its_filling(fill):
    fill(3)
    sharding = NamedSharding(jax.make_mesh((4,), ("data",)), PartitionSpec("data"))
    html = _display.samples_html(first_global(sharding, shuffle=False))
    assert html.count("masked") == 1 and html.count("6, -2") == 2


def test_a_loader_that_does_not_fit_the_sharding_is_refused(fill):
    fill(8)
    sharding = sharding_of("data")
    with pytest.raises(croupier.InvalidArgumentError, match="rank 1 of 2.*group=sharding"):
        first_global(sharding, rank=1, world_size=2)
    with pytest.raises(croupier.InvalidArgumentError, match="use a multiple of 2"):
        first_global(sharding, size=3)
    with pytest.raises(TypeError, match="return the batch"):
        first_global(sharding, transform=lambda batch: batch.fields)
    with pytest.raises(TypeError, match="such as NamedSharding"):
        croupier.Loader("d", 4, group=sharding.mesh)


def test_fields_without_a_fixed_shape_are_refused_and_the_remedies_work(client):
    client.append("d", {"tokens": [[1, 2, 3], [4]]})
    client.pack("d", "packs", field="tokens", length=2)
    client.bucket("d", "buckets", field="tokens", budget=8)
    sharding = sharding_of("data")
    for source in "d", "packs":
        with pytest.raises(croupier.InvalidArgumentError, match=r"padded\(length=.*fields="):
            first_global(sharding, source)
    with pytest.raises(croupier.InvalidArgumentError, match="use packs"):
        first_global(sharding, "buckets")
    assert first_global(sharding, "packs", 2, fields=["tokens"])["tokens"].sum() == 10

    batch, loader = first(size=2, shuffle=False)
    batch["tokens"], _ = batch["tokens"].padded(length=4)
    assert to_global(batch, sharding, loader)["tokens"].tolist() == [[1, 2, 3, 0], [4, 0, 0, 0]]
    batch["names"] = ["a", "b"]
    with pytest.raises(croupier.InvalidArgumentError, match="'names'.* no array with a row"):
        to_global(batch, sharding, loader)


def test_hosts_that_hold_the_same_rows_share_a_rank():
    held = {0: {4, 6}, 1: {0, 2}, 2: {4, 6}, 3: {0, 2}}
    layouts = [_sharding._layout_of(held, process) for process in held]
    assert layouts == [(rank, 2, 2, True) for rank in (1, 0, 1, 0)]
    for uneven in {0: {0, 1}, 1: {1, 2}}, {0: {0, 1}, 1: {2}}:
        with pytest.raises(croupier.InvalidArgumentError, match="unequal or overlapping"):
            _sharding._layout_of(uneven, 0)


def test_orbax_saves_the_place_at_the_call_and_resumes_on_other_ranks(fill, tmp_path):
    from orbax.checkpoint import v1 as ocp

    fill(20)
    loader = croupier.Loader("d", 4, seed=3)
    batches = iter(loader)
    next(batches)
    saving = ocp.save_checkpointables_async(tmp_path / "step", {"loader": LoaderState(loader)})
    rest = keys(batches)
    saving.result()
    assert [path.name for path in (tmp_path / "step/loader").iterdir()] == ["state.json"]

    resumed = croupier.Loader("d", 2, rank=1, world_size=2)
    ocp.load_checkpointables(tmp_path / "step", {"loader": LoaderState(resumed)})
    assert keys(resumed) == [step[2:] for step in rest]
    other = LoaderState(croupier.Loader("d", 4, seed=4))
    with pytest.raises(croupier.CroupierError, match="seed"):
        ocp.load_checkpointables(tmp_path / "step", {"loader": other})


def test_a_stored_checkpoint_still_resumes(fill):
    from orbax.checkpoint import v1 as ocp

    fill(20)
    loader = croupier.Loader("d", 4)
    ocp.load_checkpointables(ROOT / "tests/fixtures/orbax1", {"loader": LoaderState(loader)})
    assert keys(loader) == keys(croupier.Loader("d", 4, seed=3))[2:]


@pytest.mark.slow
def test_each_import_waits_for_its_use():
    code = """
        import sys, croupier
        assert "jax" not in sys.modules
        import croupier.jax
        croupier.Loader("d", 4).world_size
        from jax._src import xla_bridge
        print(xla_bridge.backends_are_initialized(), {"orbax", "torch"} & set(sys.modules))
    """
    assert run(script(code)) == "False set()\n"


def run_hosts(count, program, folder):
    """Runs a job on loopback, and returns each process's results."""
    address = f"127.0.0.1:{free_ports(1)[0]}"
    with contextlib.ExitStack() as stack:
        hosts = [
            stack.enter_context(
                started([sys.executable, JOBS / program, address, str(count), str(index), folder])
            )
            for index in range(count)
        ]
        for host in hosts:
            _, errors = host.communicate(timeout=300)
            assert host.returncode == 0, errors[-6000:]
    return [json.loads((folder / f"host-{index}").read_text()) for index in range(count)]


@pytest.mark.slow
def test_two_hosts_train_as_plain_numpy_does_and_resume_on_one(fill, tmp_path):
    fill(37)
    loader, weight, expected = croupier.Loader("d", 8, seed=1), 0.0, []
    for batch in (*loader, *loader):
        x = batch["x"][:, 0] / 100
        errors = weight * x - batch.labels
        weight -= 0.1 * 2 * (errors * x).mean()
        seeds = split_words(batch.seeds).tolist()
        expected.append([batch.keys.tolist(), seeds, pytest.approx((errors**2).mean(), rel=1e-4)])

    for host in run_hosts(2, "with_jax.py", tmp_path):
        assert host == {"steps": expected}
    assert [path.name for path in (tmp_path / "v1/loader").iterdir()] == ["state.json"]
    (host,) = run_hosts(1, "with_jax.py", tmp_path)
    assert host == {"steps": expected[3:], "classic": expected[3][0]}


@pytest.mark.slow
def test_two_hosts_read_what_each_sharding_needs(fill, tmp_path):
    fill(17)
    steps = keys(croupier.Loader("d", 8))
    hosts = run_hosts(2, "with_jax_shardings.py", tmp_path)
    assert [host.pop("ranks") for host in hosts] == [
        {"default": [0, 2], "data": [0, 2], "reversed": [1, 2], "replicas": [0, 1]},
        {"default": [1, 2], "data": [1, 2], "reversed": [0, 2], "replicas": [0, 1]},
    ]
    for host in hosts:
        for name in "default", "data", "reversed", "replicas", "exact":
            assert host[name] == steps, name
        assert host["any order"] != steps
        assert [sorted(step) for step in host["any order"]] == [sorted(step) for step in steps]
        assert sorted(flat(host["micro"])) == [*range(17)]
        assert "any_order=True" in host["alternating"]
        assert "reads as rank 0 of 1" in host["alone"]
        assert "needs rank 0 of 1" in host["default for replicas"]
        assert "only 1 of the job's 2 processes" in host["own devices"]
        assert host["lengths"] == [17, 17, 20]
        assert "not on this host" in host["html"]


@pytest.mark.slow
def test_the_guide_prints_what_it_shows(tmp_path):
    run_guide("jax.md", tmp_path, PORT=str(free_ports(1)[0]), **OFFLINE)
