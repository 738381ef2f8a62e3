import pickle
import subprocess
import sys

import pytest
from torch.utils.data import DataLoader

import croupier
from conftest import exit_cleanly


@pytest.fixture
def connect(secure_server, secrets):
    def connect(token):
        credentials = croupier.Credentials(
            tls_ca=secrets / "ca.pem",
            tls_cert=secrets / "client.pem",
            tls_key=secrets / "client.key",
            token_file=token and secrets / token,
        )
        return {"server": secure_server.address, "credentials": credentials}

    return connect


def test_every_class_takes_credentials(connect, secrets):
    client = pickle.loads(pickle.dumps(croupier.Client(**connect("write-token"))))
    client.append("d", range(20))
    options = {"shuffle": False, **connect("read-token")}
    loader = croupier.Loader("d", 20, **options)
    assert next(iter(loader)).keys.tolist() == list(range(20))
    assert (secrets / "read-token").read_bytes().strip() not in pickle.dumps(loader)
    assert list(croupier.torch.Sampler("d", **options)) == list(range(20))
    assert len(list(croupier.torch.BatchSampler("d", 5, **options))) == 4
    dataset = croupier.torch.Dataset("d", 5, run="job", **options)
    assert len(list(DataLoader(dataset, batch_size=None, num_workers=2))) == 4


def test_refusals_have_their_classes(connect):
    with pytest.raises(croupier.UnauthenticatedError, match="needs a token"):
        croupier.Client(**connect(None)).list()
    with pytest.raises(croupier.PermissionDeniedError, match="read-only"):
        croupier.Client(**connect("read-token")).append("d", range(3))
    with pytest.raises(croupier.InvalidArgumentError, match="No such file"):
        croupier.Client(**connect("absent")).list()
    with pytest.raises(croupier.InvalidArgumentError, match="empty"):
        croupier.Credentials(token_file="")
    with pytest.raises(TypeError, match="Credentials"):
        croupier.Loader("d", 1, credentials="token")


def test_a_loader_in_a_run_shows_in_the_status(client, server):
    client.append("d", range(100))
    assert len(list(croupier.Loader("d", 10, rank=1, world_size=2, run="job"))) == 5
    assert server.run("status").splitlines()[-1].split()[:6] == ["job", "d", "1", "1", "0/100", "5"]


@pytest.mark.exits
def test_a_program_exits_cleanly_under_tls(connect, secure_server):
    croupier.Client(**connect("write-token")).append("d", range(20))
    program = "import croupier; assert len(list(croupier.Loader('d', 4))) == 5"
    exit_cleanly([sys.executable, "-c", program], secure_server)


def test_exiting_frees_nothing_of_openssl():
    program = """
import ctypes, croupier
assert croupier._exit.openssl.croupier_OPENSSL_atexit(ctypes.CDLL(None).abort) == 1
"""
    subprocess.run([sys.executable, "-c", program], check=True)
