"""Roots, tokens, and files that change or are damaged."""

import os
import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import croupier
from conftest import BIN, refusal

from . import helpers
from .helpers import epoch, put

pytestmark = pytest.mark.filterwarnings("ignore:column:UserWarning", "ignore:30 of the:UserWarning")


def array(path, rows=4):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path, np.arange(rows * 2).reshape(rows, 2))
    return path


def overwrite(path, offset, data, keep_time=False):
    before = path.stat()
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns + (not keep_time)))


def test_nothing_outside_the_roots_is_read_or_told_of(client, folder, tmp_path):
    outside = array(tmp_path / "files-2" / "x.npy")
    (folder / "link.npy").symlink_to(outside)
    (folder / "linked").symlink_to(outside.parent)
    for path in [
        *(outside, outside.with_name("none.npy"), f"{folder}/../files-2/x.npy"),
        *(folder / "link.npy", folder / "linked/*.npy", folder / "linked/none.npy", folder),
        *(tmp_path / "*/x.npy", "s3://data/x.npy"),
    ]:
        with pytest.raises(croupier.PermissionDeniedError, match="--link-root"):
            client.link("d", path)
    with pytest.raises(croupier.PermissionDeniedError):
        client.link("d", array(folder / "x.npy"), labels_file=outside)
    put(folder / "media/a.wav", "RIFF")
    (folder / "media/b.wav").symlink_to(outside)
    for name in ("b.wav", "../../files-2/x.npy", outside):
        put(folder / "media/metadata.csv", f"file_name,y\na.wav,1\n{name},2\n")
        with pytest.raises(croupier.CroupierError, match="--link-root|outside"):
            client.link("d", folder / "media")
    os.mkfifo(folder / "pipe.npy")
    with pytest.raises(croupier.InvalidArgumentError, match="not a regular file"):
        client.link("d", folder / "pipe.npy")
    assert client.list() == []


def test_the_roots_hold_at_each_read(server, client, folder, tmp_path):
    file = array(folder / "x.npy")
    client.link("d", file)
    file.rename(tmp_path / "x.npy")
    file.symlink_to(tmp_path / "x.npy")
    with pytest.raises(croupier.PermissionDeniedError, match="x.npy"):
        epoch("d")
    (tmp_path / "x.npy").replace(file)
    assert len(epoch("d")) == 4

    server.flags = ()
    server.crash()
    for work in (lambda: epoch("d"), lambda: client.link("e", file)):
        with pytest.raises(croupier.PermissionDeniedError, match="has no --link-root"):
            work()
    assert "no folder" in refusal("--scratch", "--link-root", file, "--listen", "127.0.0.1:0")


def test_linking_needs_a_write_token(start_server, secrets, folder):
    tokens = ("--read-tokens", secrets / "read-token", "--write-tokens", secrets / "write-token")
    server = start_server("--link-root", folder, *tokens)
    link = ("link", "d", array(folder / "x.npy"), "--token-file")
    assert "read-only" in server.fails(*link, secrets / "read-token")
    assert "linked 4" in server.run(*link, secrets / "write-token")


CHANGES = {
    "its modification time": lambda file: overwrite(file, 3, b"?"),
    "it has 9 bytes": lambda file: os.truncate(file, 9),
    "has gone": lambda file: file.unlink(),
}


@pytest.mark.parametrize(
    ("make", "name"),
    [
        *((helpers.pages, "1.parquet"), (helpers.large_shards, "0.tar")),
        *((helpers.images, "b/4 é.png"), (helpers.sounds, "metadata.csv")),
        *((helpers.numpy_array, "y.npy"), (helpers.documents, "m.idx")),
    ],
)
def test_a_changed_file_is_named_whether_or_not_it_is_cached(server, client, folder, make, name):
    paths, options = make(folder)
    client.link("d", paths, **options)
    client.select("d", "s", except_keys=[*epoch("d")][:1])
    epoch("s")
    for cause, change in CHANGES.items():
        change(folder / name)
        for source in "ds":
            with pytest.raises(croupier.FailedPreconditionError, match=f'{name}".* {cause}'):
                epoch(source)
    process = server.spawn("verify", "d")
    assert name in "".join(process.communicate()) and process.returncode == 1


@pytest.mark.parametrize("change", CHANGES.values())
def test_a_change_in_mid_epoch_gives_right_batches_and_then_an_error(client, folder, change):
    np.save(folder / "x.npy", np.arange(4000, dtype=np.int32)[:, None].repeat(2000, 1))
    client.link("d", folder / "x.npy")
    with pytest.raises(croupier.FailedPreconditionError, match="x.npy"):
        for batch in croupier.Loader("d", 100, window=1):
            assert (batch["data"] == batch.keys[:, None]).all()
            if batch.step == 0:
                change(folder / "x.npy")


@pytest.mark.parametrize("width", [100, 20_000])
def test_an_edit_that_keeps_the_identity_warns_and_a_checksum_catches_it(client, folder, width):
    file = folder / "x.npy"
    np.save(file, np.zeros((2_000_000 // width, width), np.int32))
    client.link("d", file)
    client.link("summed", file, checksum=True)
    overwrite(file, 20_000, b"\1", keep_time=True)
    with pytest.raises(croupier.DataLossError, match="x.npy.*checksum"):
        epoch("summed")

    overwrite(file, 20_000, b"\2")
    for options in ({"dataset": "again"}, {"dataset": "d", "moved": True}):
        with pytest.warns(UserWarning, match="x.npy.* has been written to.*checksum="):
            client.link(paths=file, **options)
    assert epoch("d") == epoch("again")
    with pytest.raises(croupier.FailedPreconditionError, match="does not hold the samples"):
        client.link("summed", file, moved=True)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "make", [helpers.pages, helpers.arrow_file, helpers.arrow_in_parts, helpers.json_lines]
)
def test_damage_fails_only_its_own_call(client, folder, make):
    paths, options = make(folder)
    file = min(folder.iterdir())
    sound = file.read_bytes()
    draw = np.random.default_rng(0)
    failures = 0
    for number in range(40):
        name = f"d{number}"
        overwrite(file, 0, sound, keep_time=True)
        if number % 2:
            client.link(name, paths, **options)
        for _ in range(3):
            overwrite(file, draw.integers(len(sound) - 4), draw.bytes(4), keep_time=True)
        try:
            if number % 2 == 0:
                client.link(name, paths, **options)
            epoch(name)
        except croupier.DataLossError as error:
            assert file.name in str(error)
            failures += 1
        except (croupier.CroupierError, ValueError, UnicodeError) as error:
            assert not isinstance(error, croupier.UnavailableError)
    assert failures > 0


def test_a_wrong_page_index_shifts_no_column(client, folder):
    file = folder / "t.parquet"
    options = {"data_page_size": 1, "write_batch_size": 10, "use_dictionary": False}
    pq.write_table(pa.table({"v": range(40)}), file, write_page_index=True, **options)
    # In the index, 0x16 starts a page's first row, which is written doubled.
    sound = file.read_bytes()
    overwrite(
        file, sound.rindex(b"\x16\x28\x00", 0, -int.from_bytes(sound[-8:-4], "little")), b"\x16\x2a"
    )
    client.link("d", file, partition_samples=11)
    with pytest.raises(croupier.DataLossError, match="page index is wrong"):
        epoch("d")


def test_a_file_that_expands_past_the_cache_fails_its_own_stream(start_server, folder):
    server = start_server("--link-root", folder, "--cache", "64MiB")
    # Nothing in the file's metadata tells that its 1 MiB becomes 2 GiB.
    table = pa.table({"v": pa.DictionaryArray.from_arrays([0] * 2000, [b"m" * 2**20])})
    pa.feather.write_feather(table, folder / "t.arrow")
    client = croupier.Client(server.address)
    client.link("d", folder / "t.arrow")
    with pytest.raises(croupier.ResourceExhaustedError, match=r"t\.arrow.*--cache"):
        epoch("d", server=server.address)
    assert server.usage("status", "VmHWM") < 400 * 1024 or "san" in BIN.parent.name
    client.link("e", array(folder / "x.npy"))
    assert len(epoch("e", server=server.address)) == 4


def test_linked_files_are_never_written_or_deleted(server, client, folder):
    paths, options = helpers.row_groups(folder)
    before = {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in folder.iterdir()}
    client.link("d", paths, **options)
    with pytest.raises(croupier.FailedPreconditionError, match=re.escape("`croupier link`")):
        client.append("d", helpers.table(500), **options)
    client.delete("d")
    assert {f: (f.read_bytes(), f.stat().st_mtime_ns) for f in folder.iterdir()} == before
