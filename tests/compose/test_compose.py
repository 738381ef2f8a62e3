"""A server, replicas, a pool and trainer ranks in containers, with and without faults."""

import json
import os
import random
import subprocess
import time
from pathlib import Path

import pytest

from conftest import wait_until

from .cluster import Cluster, Job, await_health, docker, status_of

pytestmark = pytest.mark.skipif(
    "CROUPIER_COMPOSE" not in os.environ,
    reason="needs Docker with Compose, and the images that ./dev test builds without a sanitizer",
)

# Each rank's half is several times what its buffers hold.
SAMPLES, RECORD, STEPS = 24_000, 4001, 250
SERVER_NAMES = ("server", "either")
# These faults are noticed only after a timeout.
SILENT_FAULTS = [pytest.param(fault, marks=pytest.mark.slow) for fault in ("pause", "cut")]


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    folder.chmod(0o755)
    rng = random.Random(1)
    records = folder / "records"
    records.write_bytes(
        b"".join(bytes([key % 4]) + rng.randbytes(RECORD - 1) for key in range(SAMPLES))
    )
    records.chmod(0o644)
    return folder


@pytest.fixture(scope="module")
def cluster(secrets, work):
    cluster = Cluster(secrets, Path(__file__).with_name("override.yaml"), WORK=work)
    try:
        cluster.compose("up", "--detach", "server")
        cluster.await_serving("server")
        cluster.croupier("ingest", "d", "/work/records", "--record-size", RECORD, "--label-size", 1)
        cluster.croupier("backup")
        cluster.compose("run", "--rm", "-T", "restore")
        cluster.compose("up", "--detach", "replica")
        yield cluster
    finally:
        cluster.close()


@pytest.fixture(autouse=True)
def both_serve(cluster):
    for service in ("server", "replica"):
        docker("start", cluster.container(service))
        cluster.await_serving(service)


@pytest.fixture(scope="module")
def undisturbed(cluster, work):
    return Job(cluster, work).finish()


def in_order(lines):
    ordered = sorted(lines, key=lambda line: (line["global_step"], line["rank"]))
    return [key for line in ordered for key in line["keys"]]


def test_an_ordinary_run_inspected_with_grpcurl(cluster, work, secrets, undisturbed):
    assert sorted(in_order(undisturbed)) == list(range(SAMPLES))
    server = cluster.container("server")
    token = (secrets / "read-token").read_text().strip()

    def call(method, **request):
        command = ["grpcurl", "-cacert", secrets / "ca.pem", "-H", f"authorization: Bearer {token}"]
        command += ["-d", json.dumps(request), docker("port", server, 7451)]
        output = subprocess.check_output([*command, f"croupier.v1.Croupier/{method}"], text=True)
        return json.loads("[" + output.replace("}\n{", "},{") + "]")

    job = Job(cluster, work)
    job.take(50)
    wait_until(
        lambda: (
            [50 <= int(r.get("global_step", 0)) < STEPS for r in call("ListRanks")[0]["ranks"]]
            == [True] * 2
        ),
        0.2,
    )
    assert job.finish() == undisturbed
    _, *frames = call("Stream", source="d", batch_size=96, seed=5, columns={})
    assert [int(key) for frame in frames for key in frame["samples"]["keys"]] == in_order(
        undisturbed
    )

    assert docker("inspect", "--format={{.Config.User}}", server) == "65532:65532"
    wait_until(
        lambda: docker("inspect", "--format={{.State.Health.Status}}", server) == "healthy", 0.2
    )


@pytest.mark.parametrize("fault", ["kill", "stop", "pause", "cut"])
def test_a_job_waits_out_the_loss_of_the_server(cluster, work, undisturbed, fault):
    job = Job(cluster, work)
    job.take(20)
    with cluster.without(cluster.container("server"), fault, *SERVER_NAMES):
        # TCP alone would bridge a short cut. Pings end the connection within 10.5 s.
        assert job.take(patience=11 if fault == "cut" else 2) < STEPS
    assert job.finish() == undisturbed


@pytest.mark.parametrize(
    ("servers", "fault"), [("server:7451,replica:7451", "pause"), ("either:7451", "kill")]
)
def test_a_job_fails_over_to_the_replica(cluster, work, undisturbed, servers, fault):
    server, replica = cluster.container("server"), cluster.container("replica")
    # With the replica stopped, both ranks start on the primary.
    docker("stop", replica)
    job = Job(cluster, work, SERVERS=servers, TLS_SERVER_NAME="server")
    job.take(20)
    docker("start", replica)
    with cluster.without(server, fault):
        assert job.finish() == undisturbed


def test_a_killed_job_resumes_on_three_ranks(cluster, work, undisturbed):
    first = Job(cluster, work, JOB="killed")
    first.take(70)
    docker("kill", cluster.container("rank1"))
    first.take()
    status, output = cluster.outcome("rank0")
    assert status == 1 and "rank 1 was lost" in output
    assert all(line in undisturbed for line in first.lines)

    rest = Job(cluster, work, ranks=3, JOB="killed", BATCH_SIZE=32).finish()
    saved = rest[0]["global_step"]
    assert saved >= 60 and saved % 20 == 0
    kept = [line for line in first.lines if line["global_step"] < saved]
    assert in_order(kept + rest) == in_order(undisturbed)
    # A hash is of one rank's batch, so these are compared with three ranks' own.
    alike = Job(cluster, work, ranks=3, BATCH_SIZE=32).finish()
    assert rest == [line for line in alike if line["global_step"] >= saved]


@pytest.fixture(scope="module")
def members(cluster):
    """The containers that the name `pool` stands for. They start from empty volumes."""
    cluster.compose("up", "--detach", "pool")
    cluster.await_serving("pool")
    return cluster.containers("pool")


@pytest.fixture
def cold_members(cluster, members):
    docker("restart", "--time", 0, *members)
    cluster.await_serving("pool")
    return members


def pool_job(cluster, work):
    return Job(cluster, work, SERVERS="server:7451,pool:7451", POOL=1)


def loads_of(container):
    return int(status_of(container)["partition_loads"])


def catch_up(*replicas):
    """Waits until each replica has all that its primary had when this was called."""
    begun = time.monotonic()

    def current(replica):
        waited = time.monotonic() - begun
        return status_of(replica)["replica"]["lag_seconds"] < waited

    for replica in replicas:
        await_health(replica)
        wait_until(lambda replica=replica: current(replica), 0.1)


def test_a_pool_under_one_name_shares_the_reading(cluster, work, undisturbed, cold_members):
    assert pool_job(cluster, work).finish() == undisturbed
    partitions = int(json.loads(cluster.croupier("describe", "d", "--json"))["partitions"])
    loads = [loads_of(member) for member in cold_members]
    assert len(loads) == 3 and all(loads) and sum(loads) < 2 * partitions


@pytest.mark.parametrize("fault", ["kill", *SILENT_FAULTS])
def test_a_pool_goes_on_without_a_member(cluster, work, undisturbed, cold_members, fault):
    lost, *others = cold_members
    job = pool_job(cluster, work)
    job.take(20)
    before = sum(map(loads_of, others))
    assert loads_of(lost)
    with cluster.without(lost, fault, "pool"):
        assert job.finish() == undisturbed
    assert sum(map(loads_of, others)) > before


@pytest.mark.parametrize("fault", [pytest.param("kill", marks=pytest.mark.slow), *SILENT_FAULTS])
def test_a_pool_goes_on_without_its_primary(cluster, work, undisturbed, cold_members, fault):
    job = pool_job(cluster, work)
    job.take(20)
    with cluster.without(cluster.container("server"), fault, *SERVER_NAMES):
        assert job.finish() == undisturbed


@pytest.mark.parametrize("fault", ["kill", *SILENT_FAULTS])
def test_a_replica_gets_the_writes_that_it_missed(cluster, members, fault):
    absent, present, _ = members
    name = f"missed-{fault}"
    with cluster.without(absent, fault, "pool"):
        cluster.croupier("ingest", name, "/work/records", "--record-size", RECORD)
        catch_up(present)
    catch_up(absent)
    expected = cluster.croupier("describe", name, "--json")
    for replica in (absent, present):
        assert docker("exec", replica, "croupier", "describe", name, "--json") == expected
        assert f"{name}: sound" in docker("exec", replica, "croupier", "verify", name)

    cluster.croupier("delete", name)
    catch_up(absent)
    assert name not in docker("exec", absent, "croupier", "list")


@pytest.mark.parametrize("fault", ["kill", *SILENT_FAULTS])
def test_a_replica_outlasts_the_loss_of_its_primary(cluster, members, fault):
    replica, name = members[0], f"later-{fault}"
    catch_up(replica)
    with cluster.without(cluster.container("server"), fault, *SERVER_NAMES):
        wait_until(lambda: status_of(replica)["replica"]["problem"], 0.1)
        assert "d: sound" in docker("exec", replica, "croupier", "verify", "d")
    cluster.await_serving("server")
    cluster.croupier("ingest", name, "--range", 5)
    catch_up(replica)
    assert name in docker("exec", replica, "croupier", "list")


def test_a_real_full_disk(work):
    mounts = ["--tmpfs=/data:size=120m,uid=65532", f"--volume={work}:/work:ro", "--network=none"]
    server = docker("run", "--detach", *mounts, "croupier-server")

    def croupier(*args):
        command = ["docker", "exec", server, "croupier", *map(str, args)]
        return subprocess.run(command, capture_output=True, text=True, timeout=300)

    try:
        wait_until(lambda: croupier("health").returncode == 0, 0.1)
        records = ("/work/records", "--record-size", RECORD)
        assert croupier("ingest", "first", *records).returncode == 0
        assert "disk is full" in croupier("ingest", "second", *records).stderr
        assert croupier("verify").stdout.startswith("first: sound")
        assert croupier("delete", "first").returncode == 0
        assert croupier("ingest", "second", *records).returncode == 0
    finally:
        docker("rm", "--force", server)


@pytest.mark.slow
def test_the_deployment_as_it_is(secrets):
    if not os.environ.get("FASHION_MNIST"):
        pytest.skip("Debian's dataset-fashion-mnist could not be fetched")
    cluster = Cluster(secrets)
    try:
        cluster.compose("up", "--detach")
        status, output = cluster.outcome("rank0")
        assert status == 0 and "validation accuracy 0.8" in output, output
    finally:
        cluster.close()
