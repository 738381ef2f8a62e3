"""Tokens and certificates that change under a running server and job."""

import json
import shutil
import subprocess

import pytest

from conftest import BIN, make_secrets, wait_until


@pytest.fixture
def secrets(tmp_path):
    """These stand in for the session's secrets, which other tests share."""
    return make_secrets(tmp_path / "secrets")


@pytest.fixture
def logged(secure_server, tmp_path):
    """Waits for some words on the server's standard error, and returns all of that."""
    log = tmp_path / "log"
    secure_server.wrapper = ["sh", "-c", 'exec "$@" 2>>"$0"', log]
    secure_server.crash()

    def logged(words):
        wait_until(lambda: words in log.read_text(), 0.05)
        return log.read_text()

    return logged


def test_a_job_goes_on_while_every_secret_is_replaced(logged, secure_server, secrets, tmp_path):
    server = secure_server
    server.run("ingest", "d", "--range", 3_000_000)
    old = shutil.copytree(secrets, tmp_path / "old")
    flags = ("--batch-size", 5000, "--transport", "grpc")
    with server.spawn("stream", "d", *flags) as job:
        keys = json.loads(job.stdout.readline())["keys"]
        shutil.copytree(make_secrets(tmp_path / "new"), secrets, dirs_exist_ok=True)
        logged("the new certificates are in force")
        logged("the new tokens are in force")
        wait_until(lambda: server.spawn("health", "--retry-timeout", 0).communicate()[0])
        assert json.loads(server.run("status", "--json"))["open_streams"] == 1

        new = server.credentials
        server.credentials = [*new[:-1], old / "write-token"]
        assert "does not know the token" in server.fails("list")
        server.credentials = [str(word).replace(str(secrets), str(old)) for word in new]
        assert "--tls-ca" in server.fails("list", "--retry-timeout", 0.2)

        # The job connects again, and has only the new files to do so with.
        server.crash()
        keys += [key for line in job.stdout for key in json.loads(line)["keys"]]
    assert job.returncode == 0
    assert sorted(keys) == list(range(3_000_000))


def test_a_bad_file_is_logged_once_and_the_old_one_stays(logged, secure_server, secrets, tmp_path):
    server = secure_server
    own = shutil.copytree(secrets, tmp_path / "own")
    server.credentials = [str(word).replace(str(secrets), str(own)) for word in server.credentials]
    shutil.copy(secrets / "client.key", secrets / "server.key")
    (secrets / "write-token").write_text("# None\n")
    logged("does not belong to the certificate")
    logged("holds no token; what was read before stays in force")
    server.run("ingest", "d", "--range", 5)

    shutil.copy(own / "server.key", secrets)
    authority = (own / "ca.pem").read_text()
    (secrets / "ca.pem").write_text(authority + authority[:200])
    assert logged("is cut short").count("holds no token") == 1
    server.run("ingest", "d", "--range", 5)


def test_a_token_may_come_through_a_pipe(start_server, secrets):
    server = start_server("--write-tokens", secrets / "write-token")
    script = '"$0" list --json --server "$1" --token-file <(cat "$2")'
    command = ["bash", "-c", script, BIN / "croupier", server.address, secrets / "write-token"]
    assert json.loads(subprocess.check_output(command)) == []
