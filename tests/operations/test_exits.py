"""Under TLS, gRPC's threads outlive main. Every program must still exit cleanly."""

import pytest

from conftest import BIN, exit_cleanly, exit_count

pytestmark = pytest.mark.exits


@pytest.fixture(autouse=True)
def dataset(secure_server, write):
    table = write("d.csv", "y,x\n" + "".join(f"{i % 2},{i}\n" for i in range(16)))
    secure_server.run("ingest", "d", table, "--label-column", "y")


def test_the_trainer(secure_server):
    flags = ["--source", "d", "--device", "cpu", "--model", "linear", "--max-train-steps", "2"]
    flags += ["--batch-size", "4"]
    exit_cleanly([BIN / "croupier-train", *flags], secure_server, share=1)


def test_the_command_line(secure_server):
    exit_cleanly([BIN / "croupier", "stream", "d", "--batch-size", "4"], secure_server)


def test_the_server(secure_server):
    for _ in range(exit_count()):
        assert secure_server.names() == ["d"]
        assert secure_server.stop() == 0
        secure_server.start()
    print(f"result: {exit_count()} clean exits of croupier-server")
