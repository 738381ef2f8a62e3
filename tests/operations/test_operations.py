"""Status, metrics, verify, backups, and what earlier releases stored."""

import json
import os
import re
import shutil
import signal
import urllib.request

import pytest

from conftest import ROOT, refusal, run_server, wait_until

FIXTURES = ROOT / "tests/fixtures"


def test_status_marks_the_rank_that_stalls(server):
    server.run("ingest", "d", "--range", 400_000)
    job = ("stream", "d", "--batch-size", 1000, "--world-size", 2, "--run", "job")
    # All of rank 1's keys fit the buffers, so only the rank itself knows where it is.
    stalled = server.spawn(*job, "--rank", 1)
    server.run(*job, "--rank", 0)
    wait_until(lambda: "straggler" in server.run("status"), 0.1)
    done, late = json.loads(server.run("status", "job", "--json"))["ranks"]
    assert (done["state"], done["epoch"], done["global_step"]) == ("closed", 1, 200)
    assert late["state"] == "reading" and late["straggler"] and not done["straggler"]
    assert late["position"] == late["global_step"] * 2000 < 100_000
    stalled.communicate()
    assert "straggler" not in server.run("status")
    server.run("delete", "--run", "job")
    assert json.loads(server.run("status", "--json"))["ranks"] == []


def metrics_page(server):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(server.metrics_url) as page:
        return page.read().decode()


@pytest.mark.parametrize("flags", [[], ["--metrics-names"]])
def test_status_and_metrics_show_where_a_ranks_time_goes(start_server, flags):
    server = start_server("--metrics", "127.0.0.1:0", *flags)
    server.run("ingest", "private", "--range", 10**9)
    run = 'private"} \\ é'
    job = ("private", "--batch-size", 1000, "--world-size", 2, "--run", run)

    def stalled():
        ranks = json.loads(server.run("status", "--json"))["ranks"]
        return ranks and (ranks[0]["time_shares"] or {}).get("stepping", 0) > 0.5 and ranks

    def series():
        return re.findall(r"^croupier_(rank_\w+)\{(.*)\} (\S+)$", metrics_page(server), re.M)

    # Nobody reads this rank's output, so it stays in its own step.
    with server.spawn("stream", *job) as process:
        try:
            rank, absent = wait_until(stalled, 0.1)
            table = server.run("status").splitlines()
            found = wait_until(series, 0.1)
        finally:
            process.kill()
    assert sum(rank["time_shares"].values()) == pytest.approx(1)
    assert not rank["slowest"] and absent["time_shares"] is None
    assert table[1].split()[-3:] == ["WAITING", "TRANSFORMING", "STEPPING"]
    assert re.search(r" \d+% +0% +\d+%", table[2]) and re.search(r"absent( +-){4}", table[3])

    labels = f'rank="0",run_id="{rank["run_id"]}"'
    if flags:
        escaped = json.dumps(run, ensure_ascii=False)
        labels = f'rank="0",run={escaped},run_id="{rank["run_id"]}",source="private"'
    assert [(name, text) for name, text, _ in found] == [
        ("rank_slowest", labels),
        ("rank_samples_per_second", labels),
        *(("rank_time_share", f'activity="{each}",{labels}') for each in rank["time_shares"]),
    ]
    assert sum(float(value) for _, _, value in found[2:]) == pytest.approx(1)
    documented = (ROOT / "docs/reference/operations.md").read_text()
    assert all(name in documented for name, _, _ in found)


def test_metrics_count_what_was_served_and_name_no_source(start_server, write):
    server = start_server("--metrics", "127.0.0.1:0")
    server.run("ingest", "private", write("r", bytes(100_000)), "--record-size", 100)
    for _ in range(2):
        server.stream("private", "--batch-size", 100, "--all-fields")
    server.fails("get", "private too", 1)

    def scrape():
        text = metrics_page(server)
        assert "private" not in text
        return {
            name: float(value) for name, value in re.findall(r"^croupier_(\S+) (\S+)$", text, re.M)
        }

    wait_until(lambda: scrape()["open_streams"] == 0)
    values = scrape()
    assert (values["served_samples_total"], values["served_bytes_total"]) == (2000, 216_000)
    assert values["cache_misses_total"] == values["partition_loads_total"] == 1
    assert values["cache_hits_total"] > 0 and values["stream_wait_seconds_count"] > 0
    assert {name: count for name, count in values.items() if "errors_total" in name} == {
        # An ingest first asks whether the dataset exists.
        'errors_total{code="NOT_FOUND",method="DescribeSource"}': 1,
        'errors_total{code="NOT_FOUND",method="Get"}': 1,
    }
    assert values["rocksdb_cur_size_all_mem_tables"] > 100_000
    documented = (ROOT / "docs/reference/operations.md").read_text()
    for name in values:
        assert (
            re.sub(r"(_bucket|_sum|_count)?(\{.*)?$", "", name).removeprefix("rocksdb_")
            in documented
        )


def test_a_backup_brings_back_what_verify_finds_damaged(start_server, write, tmp_path):
    backups = os.path.relpath(tmp_path / "backups") + "/"
    server = start_server("--backup-dir", backups)
    server.run("ingest", "d", write("r", bytes(range(250)) * 40_000), "--record-size", 1000)
    server.run("ingest", "other", "--range", 10**15)
    before = server.dump("d")
    assert server.run("verify").count("sound") == 2
    assert "backup 1" in server.run("backup")
    server.run("backup", "--keep", 1)
    assert [backup["id"] for backup in json.loads(server.run("backup", "--list", "--json"))] == [2]

    with max(server.data.rglob("*.sst"), key=lambda path: path.stat().st_size).open("r+b") as file:
        file.seek(3_000_000)
        file.write(b"\xff")
    verify = server.spawn("verify")
    output, errors = verify.communicate()
    assert verify.returncode == 1 and "DATA_LOSS" in errors
    assert 'dataset "d", partition 2' in output and "other: sound" in output

    restore = ("restore", "--backup-dir", backups, "--data", server.data)
    assert "in use" in refusal(*restore, "--replace")
    server.stop(signal.SIGKILL)
    assert "--replace" in refusal(*restore)
    assert "backup 2" in run_server(*restore, "--replace").stdout
    server.start()
    assert server.dump("d") == before


def test_backup_and_read_only_say_what_they_lack(server, tmp_path):
    assert "--backup-dir" in server.fails("backup")
    assert "restore" in refusal("--data", tmp_path / "no", "--read-only", "--listen", "127.0.0.1:0")
    assert not (tmp_path / "no").exists()


def without_new_keys(new, old):
    """A later release may say more."""
    if isinstance(old, dict):
        return {key: without_new_keys(new[key], old[key]) for key in old}
    if isinstance(old, list):
        return [without_new_keys(*pair) for pair in zip(new, old, strict=True)]
    return new


def check_answers(server, path):
    for line in path.read_text().splitlines():
        command, expected = json.loads(line)
        found = [json.loads(line) for line in server.run(*command).splitlines()]
        assert without_new_keys(found, expected) == expected


@pytest.fixture(params=["folder", "read-only folder", "backup"])
def open_fixture(request, start_server, tmp_path):
    def open_fixture(version, *flags, **options):
        stored = FIXTURES / version
        if request.param == "backup":
            shutil.copytree(stored / "backups", tmp_path / "backups")
            restore = run_server(
                "restore", "--backup-dir", tmp_path / "backups", "--data", tmp_path / "data"
            )
            assert restore.returncode == 0, restore.stderr
        else:
            shutil.copytree(stored / "data", tmp_path / "data")
        read_only = ["--read-only"] * request.param.startswith("read-only")
        server = start_server(*flags, *read_only, **options)
        check_answers(server, stored / "expected.jsonl")
        return server

    return open_fixture


def test_format_version_6_opens_and_its_annotations_accept_their_parents_cursors(open_fixture):
    server = open_fixture("v6")
    assert server.run("verify").count("sound") == len(server.names())


def test_format_version_5_opens_and_its_packs_and_changed_cursors_go_on(open_fixture):
    server = open_fixture("v5")
    assert server.run("verify").count("sound") == len(server.names())


def test_format_version_4_opens_and_reads_its_linked_files(open_fixture, tmp_path):
    # The index names its files from the server's working folder, and knows their times.
    for path in shutil.copytree(FIXTURES / "v4/files", tmp_path / "files").rglob("*"):
        os.utime(path, (1_700_000_000, 1_700_000_000))
    server = open_fixture("v4", "--link-root", tmp_path, wrapper=["env", "-C", tmp_path])
    assert server.run("verify").count("sound") == len(server.names())
    if "--read-only" not in server.flags:
        # A move is refused unless the files give the same partitions and identity as they did.
        for name in server.names():
            paths = server.describe(name)["link"]["paths"]
            moved = [path.replace("/proc/self/cwd", str(tmp_path)) for path in paths]
            if name == "numpy_array":
                moved += ["--labels-file", tmp_path / "files/numpy_array/y.npy"]
            server.run("link", name, *moved, "--moved")
        check_answers(server, FIXTURES / "v4/expected.jsonl")


def test_format_version_3_opens_and_its_extended_chunks_grow(open_fixture, write):
    server = open_fixture("v3")
    assert "sound" in server.run("verify")
    if "--read-only" not in server.flags:
        before = server.dump("d")["fields"]["text"]
        server.run("ingest", "d", write("more.jsonl", '{"text": "more", "x": 1}'))
        assert server.dump("d")["fields"]["text"] == [*before, "more"]


def test_format_version_2_opens_and_its_pipelines_go_on(open_fixture):
    server = open_fixture("v2")
    assert "sound" in server.run("verify")
    if "--read-only" not in server.flags:
        check_answers(server, FIXTURES / "v2/after_triggers.jsonl")


def test_format_version_1_opens_and_its_cursors_go_on(open_fixture):
    server = open_fixture("v1")
    assert server.run("verify").count("sound") == 3
    if "--read-only" not in server.flags:
        assert "seed 7" in server.fails("stream", "table", "--batch-size", 1, "--run", "job")
        assert "nothing added" in server.run(
            "ingest", "numbers", "--range", 5, "--request-id", "first"
        )
