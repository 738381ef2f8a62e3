import subprocess

import pytest

import croupier
from conftest import BIN


@pytest.fixture
def folder(tmp_path):
    """The server's one link root."""
    (tmp_path / "files").mkdir()
    return tmp_path / "files"


@pytest.fixture
def server(start_server, folder, tmp_path):
    return start_server("--link-root", folder, "--backup-dir", tmp_path / "backups")


@pytest.fixture
def client(server, monkeypatch):
    monkeypatch.setenv("CROUPIER_SERVER", server.address)
    return croupier.Client()


@pytest.fixture
def local(home):
    """Runs `croupier local` in the test's own $CROUPIER_HOME."""
    return lambda *args: subprocess.check_output([BIN / "croupier", "local", *args], text=True)
