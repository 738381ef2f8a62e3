"""How croupier-server starts and stops."""

import signal
import subprocess

from conftest import BIN, refusal


def test_a_port_or_folder_in_use_is_named(server, tmp_path):
    message = refusal("--data", tmp_path / "other", "--listen", server.address)
    assert server.address in message and "in use" in message
    message = refusal("--data", server.data, "--listen", "127.0.0.1:0")
    assert str(server.data) in message and "in use" in message


def test_other_machines_need_insecure(tmp_path):
    assert "--insecure" in refusal("--data", tmp_path / "d", "--listen", "0.0.0.0:0")
    assert not (tmp_path / "d").exists()


def test_a_unix_socket_is_reused_after_a_crash_but_never_stolen(start_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("s")
    server = start_server(listen=f"unix:{folder}/s")
    server.run("ingest", "d", "--range", 3)
    assert "in use" in refusal("--data", folder / "other", "--listen", server.address)
    server.crash()
    assert server.names() == ["d"]


def test_sigterm_stops_it_under_a_stalled_stream(server):
    server.run("ingest", "d", "--range", 10**12)
    reader = server.spawn("stream", "d", "--batch-size", 10**5, "--retry-timeout", 0.2)
    reader.stdout.readline()
    assert server.stop() == 0
    _, errors = reader.communicate(timeout=300)
    assert reader.returncode == 1 and f"cannot reach the server at {server.address}" in errors


def test_a_frozen_server_is_given_up_on(server):
    server.run("ingest", "d", "--range", 10**12)
    reader = server.spawn("stream", "d", "--batch-size", 10**5, "--retry-timeout", 1)
    reader.stdout.readline()
    server.freeze()
    try:
        _, errors = reader.communicate(timeout=300)
    finally:
        server.process.send_signal(signal.SIGCONT)
    assert "gave up after 1s" in errors


def test_the_variable_names_the_server(server):
    server.run("ingest", "d", "--range", 3)
    output = subprocess.check_output(
        [BIN / "croupier", "list"], env={"CROUPIER_SERVER": server.address}, text=True
    )
    assert output.splitlines()[1].split() == ["d", "3", "1", "0"]
