"""A linked dataset is a source like any other."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import croupier
from conftest import run_server

from . import helpers
from .helpers import ROLES, ROWS, epoch, rows_of

pytestmark = pytest.mark.filterwarnings("ignore:column:UserWarning", "ignore:30 of the:UserWarning")


@pytest.fixture
def files(folder):
    helpers.row_groups(folder)
    return sorted(folder.iterdir())


def keys(batches):
    return [batch.keys.tolist() for batch in batches]


def test_an_append_keeps_the_cursors_and_equals_one_link(client, files):
    client.link("d", files[0], **ROLES)
    whole = [*croupier.Loader("d", 8, seed=1)]
    assert client.link("d", files[1], **ROLES) == croupier.Receipt(ROWS, 2 * ROWS, False)
    resumed = croupier.Loader("d", 8)
    resumed.load_state_dict(whole[2].cursor)
    assert keys(resumed) == keys(whole[3:])
    client.link("once", files, **ROLES)
    assert client.describe("once").identity == client.describe("d").identity


def test_an_append_that_would_repeat_or_fail_later_is_refused(client, folder, files):
    client.link("d", files[0], **ROLES)
    for path in (files[0], f"{folder}//../files/0.parquet"):
        with pytest.raises(croupier.AlreadyExistsError, match="0.parquet.* would repeat"):
            client.link("d", path, **ROLES)
    with pytest.raises(croupier.InvalidArgumentError, match="named twice"):
        client.link("d", [files[1]] * 2, **ROLES)
    with pytest.raises(croupier.AlreadyExistsError, match="key"):
        client.link("d", shutil.copy(files[0], folder / "copy.parquet"), **ROLES)

    for name, values in {"a": pa.array([1], pa.int8()), "wide": [300], "null": [1, None]}.items():
        pq.write_table(pa.table({"v": values}), folder / f"{name}.pq")
    client.link("e", folder / "a.pq")
    for name in ("wide", "null"):
        with pytest.raises(croupier.CroupierError, match=f"{name}.pq"):
            client.link("e", folder / f"{name}.pq")
    assert [source.samples for source in client.list()] == [ROWS, 1]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_files_that_came_in_several_calls_move_in_one(client, folder):
    helpers.put(folder / "a/0.tar", helpers.tar(helpers.members(0)))
    helpers.put(folder / "a/1.tar", helpers.tar([("z.jpg", b"z"), ("z.cls", b"1")]))
    client.link("d", folder / "a/0.tar", checksum=True)
    client.link("d", folder / "a/1.tar")
    before = epoch("d")
    client.link("d", (folder / "a").rename(folder / "b"), moved=True)
    assert epoch("d") == before


def test_the_working_folder_is_no_part_of_a_pattern(server, client, folder, monkeypatch):
    for name in ("run[1]", "run1"):
        helpers.parquet_files(folder / name)
    monkeypatch.chdir(folder / "run[1]")
    server.run("link", "d", "*.parquet")
    client.link("e", "*.parquet")
    assert [source.samples for source in client.list()] == [2 * ROWS] * 2


def test_ranks_that_make_the_same_calls_at_once_do_the_work_once(server, client, folder, files):
    pattern = folder / "*.parquet"
    wanted = [1000 - 3 * i for i in range(0, 100, 2)]

    def rank(_):
        own = croupier.Client()
        receipt = own.link("d", pattern, **ROLES, exist_ok=True)
        made = own.select("d", "s", keys=wanted, exist_ok=True)
        return receipt, made, own.mix("m", {"d": 1, "s": 2}, 90, exist_ok=True)

    with ThreadPoolExecutor(8) as pool:
        receipts, selections, mixtures = zip(*pool.map(rank, range(8)), strict=True)
    assert sorted(receipt.repeated for receipt in receipts) == [False] + [True] * 7
    assert all(one == each[0] for each in (selections, mixtures) for one in each)
    assert client.describe("d").samples == 2 * ROWS

    server.crash()
    assert "nothing added" in server.run(
        "link", "d", *helpers.arguments(pattern, ROLES), "--exist-ok"
    )
    server.run("mix", "m", "d=1", "s=2", "--samples", 90, "--exist-ok")
    for _ in range(2):
        server.run("select", "d", "few", "--limit", 5, "--exist-ok")
    for other in (
        lambda: client.link("d", pattern, labels="y", exist_ok=True),
        lambda: client.link("d", files[0], **ROLES, exist_ok=True),
        lambda: client.link("s", pattern, **ROLES, exist_ok=True),
        lambda: client.select("d", "s", keys=wanted[1:], exist_ok=True),
        lambda: client.select("d", "s", keys=wanted, limit=3, exist_ok=True),
        lambda: client.select("d", "s", keys=wanted),
        lambda: client.select("d", "m", exist_ok=True),
        lambda: client.mix("m", {"d": 1, "s": 3}, 90, exist_ok=True),
    ):
        with pytest.raises(croupier.AlreadyExistsError):
            other()
    pq.write_table(helpers.table(200), folder / "2.parquet")
    with pytest.warns(UserWarning, match="stays as it is"):
        assert client.link("d", pattern, **ROLES, exist_ok=True).repeated
    assert client.link("d", pattern, moved=True).appended == ROWS


def test_selections_mixtures_runs_and_exports(server, client, files, tmp_path, each_transport):
    client.link("d", files, **ROLES)
    server.run("ingest", "i", *helpers.arguments(files, ROLES))
    rows = epoch("i")
    client.select("d", "dogs", labels=["dog"])
    dog = client.describe("d").label_names.index("dog")
    assert epoch("dogs") == {k: r for k, r in rows.items() if r["label"] == np.int64(dog).tobytes()}

    assert client.mix("m", {"dogs": 1, "i": 1}, 50).default_window > 256
    batches = [*croupier.Loader("m", 5, run="job")]
    assert all(rows_of(batch).items() <= rows.items() for batch in batches)
    [replayed] = client.replay("job", 3)
    assert rows_of(replayed) == rows_of(batches[3])

    server.run("export", "d", tmp_path / "out.parquet")
    server.run("ingest", "back", tmp_path / "out.parquet")
    assert epoch("back") == rows


def test_a_backup_holds_the_index_and_needs_no_file(start_server, server, client, folder, tmp_path):
    paths, options = helpers.shards(folder / "old")
    client.link("d", paths, **options)
    client.select("d", "s", ratio=0.5)
    before = epoch("s", seed=2)
    (folder / "old").rename(folder / "new")
    server.run("backup")
    restore = ("restore", "--backup-dir", tmp_path / "backups", "--data", tmp_path / "restored")
    assert run_server(*restore).returncode == 0
    other = start_server("--link-root", folder, data="restored")
    assert "does not hold" in other.fails("link", "d", folder / "new/{1,0}.tar", "--moved")
    assert "60 of the 120" in other.fails("link", "d", folder / "new/0.tar", "--moved")
    other.run("link", "d", folder / "new", "--moved")
    assert [*epoch("s", seed=2, server=other.address).items()] == [*before.items()]


def test_the_default_window_takes_about_256_mib_and_a_run_keeps_its_own(server, client, folder):
    for name, mebibytes in {"small": 2, "large": 600}.items():
        with (folder / f"{name}.bin").open("wb") as file:
            file.truncate(mebibytes << 20)
    options = {"sequence_length": 2048, "token_type": "uint16"}
    client.link("d", folder / "small.bin", **options, partition_samples=2048)
    first = client.describe("d").default_window
    server.stream("d", "--batch-size", 1, "--max-steps", 1, "--run", "job")
    client.link("d", folder / "large.bin", **options)
    assert (first, client.describe("d").default_window) == (127, 31)
    server.stream("d", "--batch-size", 1, "--max-steps", 1, "--run", "job")
    assert [run["window"] for run in json.loads(server.run("runs", "--json"))] == [first]
    assert "default window  31" in server.run("describe", "d")


def test_columns_with_no_nulls_show_none_in_ids_and_statistics(client, folder):
    names = [f"{key}.jpg" for key in range(300)]
    lists = [[key] for key in range(300)]
    pq.write_table(pa.table({"path": names, "x": range(300), "list": lists}), folder / "t.parquet")
    client.link("d", folder / "t.parquet")
    assert client.find("d", names).tolist() == list(range(300))
    for fields in (["x"], None):
        assert not any(each.nulls for each in client.describe_values("d", fields).fields.values())
