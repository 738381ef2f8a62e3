"""s3:// addresses, against SeaweedFS on loopback."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import s3_store

from .gateway import Front, Proxy, serving
from .helpers import decoded, tar
from .test_tokens import DOCUMENTS, FLAT, megatron


@pytest.fixture
def upload(tmp_path, monkeypatch):
    """Puts an object into the bucket "data"."""
    with s3_store.running(tmp_path / "s3") as port:
        for name in [*filter(s3_store.is_setting, os.environ)]:
            monkeypatch.delenv(name)
        for name, value in s3_store.variables(port).items():
            monkeypatch.setenv(name, value)
        files = s3_store.connect(port)
        files.create_dir("data")

        def upload(key, contents):
            with files.open_output_stream(f"data/{key}", compression=None) as stream:
                stream.write(contents)
            return f"s3://data/{key}"

        yield upload


def test_objects_and_prefixes_are_read_as_files_and_folders(server, upload, parquet, monkeypatch):
    large = os.urandom(9 << 20)
    for number in (2, 1):
        upload(f"tables/{number}.parquet", parquet({"x": [number]}).read_bytes())
    server.run("ingest", "tables", "s3://data/tables/")
    assert server.dump("tables")["fields"] == {"x": [1, 2]}

    odd = upload("a b%20+?#é.csv", b"x\n3\n")
    server.run("ingest", "tables", odd)
    assert server.dump("tables")["fields"] == {"x": [1, 2, 3]}

    server.run("ingest", "shard", upload("s.tgz", tar([("a.bin", large), ("b.bin", b"b")], "w:gz")))
    assert decoded(server.dump("shard")["fields"]["bin"]) == [large, b"b"]

    for name in ("dog/1.png", "cat/1.png"):
        upload(f"pets/{name}", name.encode())
    server.run("ingest", "pets", "s3://data/pets")
    assert decoded(server.dump("pets")["fields"]["image"]) == [b"cat/1.png", b"dog/1.png"]

    server.run("ingest", "patterns", "s3://data/tables/{2..1}.parquet", "s3://data/t*/?.parquet")
    assert server.dump("patterns")["fields"] == {"x": [2, 1, 1, 2]}
    upload("pets/metadata.csv", b"file_name,age\ndog/1.png,3\n")
    server.run("ingest", "aged", "s3://data/pets")
    assert decoded(server.dump("aged")["fields"]["image"]) == [b"dog/1.png"]
    for name, contents in zip(("x.bin", "x.idx"), megatron(DOCUMENTS), strict=True):
        upload(name, contents)
    server.run("ingest", "documents", "s3://data/x")
    assert server.dump("documents")["fields"]["tokens"] == FLAT

    assert "no such object" in server.fails("ingest", "d", odd, "s3://data/absent.csv")
    assert "hidden" not in server.fails("ingest", "d", "s3://reader:hidden@data/a.csv")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert "ACCESS_DENIED" in server.fails("ingest", "d", odd)
    assert "d" not in server.names()


def test_many_objects_come_over_https_through_a_proxy_despite_faults(
    server, upload, secrets, monkeypatch
):
    count = 1100
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: upload(f"many/{i:04}.bin", i.to_bytes(4) * 2), range(count)))
    store = ("127.0.0.1", int(os.environ["AWS_ENDPOINT_URL"].rpartition(":")[2]))
    with (
        serving(Front, secrets, store=store) as front,
        serving(Proxy, front=front.server_address) as proxy,
    ):
        endpoint = f"127.0.0.1:{front.server_port}"
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"https://{endpoint}")
        monkeypatch.setenv("HTTPS_PROXY", f"127.0.0.1:{proxy.server_port}")
        monkeypatch.setenv("AWS_CA_BUNDLE", str(secrets / "ca.pem"))
        records = ("--format", "modyn-binary", "--record-size", 8, "--label-size", 4)
        server.run("ingest", "d", "s3://data/many", *records, "--byte-order", "big")
        line = server.dump("d")
        assert sorted(line["labels"]) == list(range(count)) and min(line["timestamps"]) > 10**9
        assert line["fields"]["data"] == [list(label.to_bytes(4)) for label in line["labels"]]
        assert min(front.counts["throttled"], front.counts["dropped"]) > 100
        assert list(proxy.counts) == [endpoint]

        proxy.counts.clear()
        monkeypatch.setenv("NO_PROXY", "example.invalid,127.0.0.1")
        one = ("ingest", "d", "s3://data/many/0000.bin", *records)
        server.run(*one)
        assert not proxy.counts

        monkeypatch.delenv("AWS_CA_BUNDLE")
        monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
        assert "certificate" in server.fails(*one)
