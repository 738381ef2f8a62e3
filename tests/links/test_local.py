"""The server `local`, and `croupier.Files`."""

import json
import os
import pickle
import re
import shutil
import signal
import stat
import subprocess
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import torch.utils.data

import croupier
import croupier.torch
from conftest import wait_until
from python.helpers import run, script, started, torchrun

from . import helpers
from .helpers import ROLES, ROWS, epoch

pytestmark = [
    pytest.mark.filterwarnings("ignore:column:UserWarning"),
    pytest.mark.usefixtures("home"),
]
KEYS = sorted(helpers.table(rows=2 * ROWS)["id"].to_pylist())


@pytest.fixture
def files(folder):
    return croupier.Files(helpers.row_groups(folder)[0], **ROLES)


def process_of(local):
    return int(re.search(r"process (\d+)", local("list"))[1])


def has_ended(process):
    try:
        return "zombie" in Path(f"/proc/{process}/status").read_text()
    except OSError:
        return True


def test_eight_ranks_start_one_server_and_link_once(folder, files, home, local):
    program = """
        import croupier, sys
        files = croupier.Files("*.parquet", keys="id", labels="y")
        loader = croupier.Loader(files, 5, rank=int(sys.argv[1]), world_size=8)
        print([key for batch in loader for key in batch.keys.tolist()])
    """
    pipes = {"cwd": folder, "stdout": subprocess.PIPE}
    ranks = [subprocess.Popen(script(program, rank), **pipes) for rank in range(8)]
    assert sorted(key for rank in ranks for key in json.loads(rank.communicate()[0])) == KEYS
    assert [source.name for source in croupier.Client("local").list()] == [files.name]
    assert f"{folder}/*.parquet" in local("list")
    [own] = home.iterdir()
    assert stat.S_IMODE(own.stat().st_mode) == 0o700
    assert (own / "log").read_text() == "listening on unix:socket\n"


def test_a_pass_outlives_a_kill_a_stop_and_a_lost_home(files, home, local):
    expected = [*epoch(files, 3)]
    seen = []
    for batch in croupier.Loader(files, 3, prefetch=0, transport="grpc"):
        seen += batch.keys.tolist()
        if batch.step == 0:
            os.kill(process_of(local), signal.SIGKILL)
    assert seen == expected
    client = croupier.Client("local")
    os.kill(process := process_of(local), signal.SIGKILL)
    wait_until(lambda: has_ended(process))
    assert len([*home.glob("*/socket")]) == len(client.list()) == 1
    local("stop")
    shutil.rmtree(home)
    assert client.list() == [] and [*epoch(files, 3)] == expected


def test_it_ends_when_idle_and_holds_no_pipe_of_its_starter(files, local, monkeypatch):
    monkeypatch.setenv("CROUPIER_LOCAL_IDLE", "0.5")
    monkeypatch.setenv("CROUPIER_TOKEN_FILE", "meant for another server")
    process = process_of(local)
    wait_until(lambda: has_ended(process))
    assert sorted(epoch(files)) == KEYS


def test_it_says_why_it_cannot_start(monkeypatch, tmp_path):
    monkeypatch.setenv("CROUPIER_LOCAL_CACHE", "5")
    with pytest.raises(croupier.FailedPreconditionError, match="did not start.*too small"):
        croupier.Client("local").list()
    monkeypatch.setenv("CROUPIER_HOME", str(helpers.put(tmp_path / "file", "")))
    with pytest.raises(croupier.FailedPreconditionError, match="set CROUPIER_HOME"):
        croupier.Client("local").list()


def test_another_release_has_a_server_of_its_own(files, home, local, tmp_path):
    version = croupier.__version__.encode()
    other = tmp_path / "other/bin"
    other.mkdir(parents=True)
    installed = Path(shutil.which("croupier")).parent
    (other.parent / "lib").symlink_to(installed.parent / "lib")
    (other / "croupier-server").symlink_to(installed / "croupier-server")
    program = (
        (installed / "croupier").read_bytes().replace(version + b"\0", b"9" + version[1:] + b"\0")
    )
    helpers.put(other / "croupier", program).chmod(0o755)
    assert sorted(epoch(files)) == KEYS
    try:
        listed = run([other / "croupier", "local", "list"])
        assert "-9." in listed and files.name not in listed and files.name in local("list")
    finally:
        run([other / "croupier", "local", "stop"])
    assert len([*home.iterdir()]) == 2


def test_files_are_what_they_are_now_and_stale_indices_are_pruned(folder, files, local):
    loader = croupier.Loader(files, 10)
    batches = [*loader]
    pq.write_table(helpers.table(2 * ROWS), folder / "2.parquet")
    assert len(epoch(files)) == 3 * ROWS
    resumed = croupier.Loader(files, 10)
    resumed.load_state_dict(batches[4].cursor)
    assert [b.keys.tolist() for b in resumed] == [b.keys.tolist() for b in batches[5:]]

    pq.write_table(helpers.table(3 * ROWS, 5), folder / "0.parquet")
    with pytest.warns(UserWarning, match="have changed since"):
        assert len(epoch(files)) == 2 * ROWS + 5
    with pytest.raises(croupier.FailedPreconditionError, match="another source"):
        croupier.Loader(files, 10).load_state_dict(batches[4].cursor)

    epoch(croupier.Files(folder / "1.parquet"))
    croupier.Client("local").link("named", folder / "0.parquet")
    (folder / "0.parquet").unlink()
    assert local("prune") == "pruned 1 index\n" and files.name not in local("list")
    assert local("prune", "--all") == "pruned 1 index\n" and "named" in local("list")


def test_a_pickled_loader_makes_its_index_again(files, local):
    loader = croupier.Loader(files, 10)
    next(iter(loader))
    pickled = pickle.dumps(loader)
    local("prune", "--all")
    assert sum(map(len, pickle.loads(pickled))) == 2 * ROWS


def test_torch_takes_files_and_so_does_a_named_server(files, server):
    expected = [batch.keys.tolist() for batch in croupier.Loader(files, 10)]
    dataset = croupier.torch.Dataset(files, 10, fields=["pair"])
    loader = torch.utils.data.DataLoader(dataset, batch_size=None, num_workers=2)
    assert [batch.keys.tolist() for batch in loader] == expected
    assert [*croupier.torch.BatchSampler(files, 10)] == expected
    assert [*croupier.torch.Sampler(pickle.loads(pickle.dumps(files)))] == sum(expected, [])
    assert [*epoch(files, server=server.address)] == sum(expected, [])
    assert server.names() == [files.name]


def test_a_mistake_is_named_in_pythons_terms(folder, files):
    with pytest.raises(TypeError, match="no option 'label'"):
        croupier.Files("*.parquet", label="y")
    with pytest.raises(croupier.NotFoundError, match="no file matches"):
        len(croupier.Loader(croupier.Files(folder / "*.pq"), 4))
    with pytest.raises(croupier.CroupierError, match='labels=.*"z"'):
        len(croupier.Loader(croupier.Files(folder, labels="z"), 4))


def test_following_is_refused_across_hosts(files, monkeypatch):
    options = {"run": "job", "follow": True, "rank": 0, "world_size": 2}
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "1")
    with pytest.raises(croupier.FailedPreconditionError, match="each host has its own"):
        len(croupier.Loader(files, 4, **options))
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    assert len(croupier.Loader(files, 4, **options)) == 15


def test_hosts_with_copies_deal_one_order_and_other_files_are_refused(folder, tmp_path):
    for host in "01":
        helpers.parquet_files(folder / host / "same")
        helpers.parquet_files(folder / host / "other", row_group_size=10 + int(host))
    with started(torchrun(2, Path(__file__).with_name("hosts.py"), folder)) as job:
        errors = job.communicate(timeout=300)[1]
    assert job.returncode == 0, errors
    results = [json.loads((folder / f"{host}.json").read_text()) for host in "01"]
    assert sorted(results[0]["keys"] + results[1]["keys"]) == KEYS
    assert sorted("different files" in result["error"] for result in results) == [False, True]
    assert len([*tmp_path.glob("home-*")]) == 2
