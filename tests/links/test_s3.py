"""Linked objects, against SeaweedFS on loopback."""

import os

import pytest

import croupier
from ingest.gateway import Front, serving
from ingest.test_s3 import upload  # noqa: F401

from . import helpers
from .helpers import epoch

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_objects_are_linked_as_files_are(upload, start_server, folder, monkeypatch):  # noqa: F811
    host, port = os.environ["AWS_ENDPOINT_URL"].removeprefix("http://").split(":")
    with serving(Front, store=(host, int(port))) as front:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{front.server_port}")
        server = start_server("--link-root", folder, "--link-root", "s3://data/in")
        client = croupier.Client(server.address)
        for make in (
            helpers.pages,
            helpers.arrow_file,
            helpers.large_shards,
            helpers.images,
            helpers.documents,
        ):
            (own := folder / make.__name__).mkdir()
            paths, options = make(own)
            for file in filter(lambda path: path.is_file(), own.rglob("*")):
                upload(f"in/{file.relative_to(folder)}", file.read_bytes())
            client.link(own.name, paths, **options)
            client.link("s3", str(paths).replace(str(folder), "s3://data/in"), **options)
            assert client.describe("s3").identity == client.describe(own.name).identity
            read = [epoch(name, server=server.address) for name in ("s3", own.name)]
            assert [*read[0].items()] == [*read[1].items()]
            client.delete("s3")
        assert front.counts["throttled"] and front.counts["dropped"]

        tokens = {"sequence_length": 2, "token_type": "uint16"}
        for address in (upload("input/t.bin", b"1234"), "s3://data/in/../input/t.bin"):
            with pytest.raises(croupier.PermissionDeniedError):
                client.link("t", address, **tokens)
        client.link("t", upload("in/t.bin", b"1234"), **tokens)
        upload("in/t.bin", b"1235")
        with pytest.raises(croupier.FailedPreconditionError, match="in/t.bin.*ETag"):
            epoch("t", server=server.address)
        assert server.stop() == 0
