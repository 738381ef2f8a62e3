"""TLS, mutual TLS and tokens, from the command line, the trainer and grpcurl."""

import json
import os
import re
import subprocess

import pytest

from conftest import BIN, ROOT, make_secrets, refusal

WRITES = {"Link", "CreateDataset", "Append", "DeleteSource", "DeleteRun", "CreateBackup"}
WRITES |= {"Select", "CreatePipeline", "DeletePipeline", "Trigger"}
WRITES |= {"Mix", "Pack", "Bucket", "ReportScores", "DeleteScores"}
WRITES |= {"inform_data", "inform_data_and_trigger", "seed_selector"}
WRITES |= {"Annotate", "DeleteDataset", "DeleteData"}
# These change nothing, but copy the whole folder.
WRITES |= {"ListFiles", "ReadFile"}


def tokens(secrets):
    return ("--read-tokens", secrets / "read-token", "--write-tokens", secrets / "write-token")


def grpcurl(server, method, token=None):
    """The status of a call with an empty request, which needs no reflection."""
    header = ["-H", f"authorization: Bearer {token}"] if token else []
    protos = ["-import-path", ROOT]
    for proto in (ROOT / "proto").glob("*.proto"):
        protos += ["-proto", f"proto/{proto.name}"]
    command = ["grpcurl", "-plaintext", *protos, *header, "-d", "{}", server.address, method]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    return re.search(r"Code: (\w+)", result.stderr)[1] if result.returncode else "OK"


def test_every_call_needs_a_token_and_writes_need_the_right_one(start_server, secrets):
    server = start_server(*tokens(secrets))
    reader, writer = ((secrets / f"{kind}-token").read_text().strip() for kind in ("read", "write"))
    methods = []
    for proto in (ROOT / "proto").glob("*.proto"):
        text = proto.read_text()
        service = ".".join(re.findall(r"^(?:package|service) ([\w.]+)", text, re.M))
        methods += [
            f"{service}/{call}" for call in re.findall(r"rpc (\w+)\(", text) if call != "Watch"
        ]
    assert len(methods) > 35
    for method in methods:
        assert grpcurl(server, method) == "Unauthenticated"
        assert grpcurl(server, method, writer[:-1]) == "Unauthenticated"
        refused = grpcurl(server, method, reader) in ("PermissionDenied", "Unauthenticated")
        assert refused == (method.partition("/")[2] in WRITES), method
        assert grpcurl(server, method, writer) not in ("PermissionDenied", "Unauthenticated")
    listing = subprocess.run(["grpcurl", "-plaintext", server.address, "list"], capture_output=True)
    assert b"Unauthenticated" in listing.stderr


def test_only_a_token_that_may_write_takes_a_template(start_server, secrets, write):
    server = start_server(*tokens(secrets))
    strategy = write("s.json", '{"name": "NewDataStrategy"}')
    create = ("pipeline", "create", "t", "d", "--strategy", strategy, "--template")
    server.run(*create, "--token-file", secrets / "write-token")
    for kind, status in ("read", "NotFound"), ("write", "OK"):
        token = (secrets / f"{kind}-token").read_text().strip()
        assert grpcurl(server, "selector.Selector/uses_weights", token) == status


def test_tokens_work_on_a_unix_socket_and_are_never_shown(
    start_server, secrets, write, capfd, tmp_path_factory
):
    server = start_server(*tokens(secrets), listen=f"unix:{tmp_path_factory.mktemp('s')}/s")
    wrong = "wrong" * 8
    said = server.fails("list") + server.fails("list", "--token-file", write("wrong", wrong))
    said += server.fails("delete", "d", "--token-file", secrets / "read-token")
    assert re.search("--token-file.*does not know.*read-only.*PERMISSION_DENIED", said, re.DOTALL)
    server.run("ingest", "d", "--range", 9, "--token-file", secrets / "write-token")
    assert server.stream(
        "d", "--batch-size", 9, "--run", "r", "--token-file", secrets / "read-token"
    )
    server.stop()
    said += capfd.readouterr().err
    assert wrong not in said and (secrets / "read-token").read_text().strip() not in said


def test_mutual_tls_refuses_each_wrong_client_with_advice(secure_server, secrets, tmp_path):
    server, other = secure_server, make_secrets(tmp_path / "other")
    assert "primary" in server.run("health")
    right = dict(zip(server.credentials[::2], server.credentials[1::2], strict=True))
    for changes, advice in [
        ({"--tls-ca": None, "--tls-cert": None, "--tls-key": None}, "give --tls-ca"),
        ({"--tls-cert": None, "--tls-key": None}, "--tls-cert"),
        ({"--tls-cert": other / "client.pem", "--tls-key": other / "client.key"}, "--tls-cert"),
        ({"--tls-ca": other / "ca.pem"}, "has signed its certificate"),
        ({"--tls-server-name": "elsewhere"}, "--tls-server-name"),
        ({"--tls-key": other / "client.key"}, "does not belong"),
        ({"--tls-ca": secrets / "client.key"}, "no certificate"),
        ({"--tls-ca": None}, "needs --tls-ca"),
        ({"--token-file": None}, "UNAUTHENTICATED"),
    ]:
        server.credentials = [
            word for flag in (right | changes).items() if flag[1] for word in flag
        ]
        assert advice in server.fails("list", "--retry-timeout", 0.2)
    server.credentials = [word for flag in right.items() for word in flag]
    server.run("health", "--tls-server-name", "pool")


def test_the_trainer_takes_the_flags_and_the_variables(secure_server, secrets, write):
    secure_server.run("ingest", "d", write("d.csv", "y,x\n0,0.1\n1,0.9\n"), "--label-column", "y")
    train = [BIN / "croupier-train", "--source", "d", "--batch-size", "1", "--device", "cpu"]
    train += ["--server", secure_server.address, "--nproc", "2", "--run", "job"]
    subprocess.check_call([*train, *secure_server.credentials])
    variables = {
        "CROUPIER_TLS_CA": secrets / "ca.pem",
        "CROUPIER_TLS_CERT": secrets / "client.pem",
        "CROUPIER_TLS_KEY": secrets / "client.key",
        "CROUPIER_TOKEN_FILE": secrets / "read-token",
    }
    subprocess.check_call(train, env=variables)
    assert [
        rank["rank"] for rank in json.loads(secure_server.run("status", "--json"))["ranks"]
    ] == [0, 1]


def test_the_documented_grpcurl_lines(secure_server, secrets, tmp_path):
    secure_server.run("ingest", "numbers", "--range", 1000)
    (tmp_path / "secrets").symlink_to(secrets)
    section = (ROOT / "docs/guides/security.md").read_text().split("## grpcurl")[1]
    script = re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1]
    output = subprocess.check_output(
        ["bash", "-ec", script.replace("127.0.0.1:7451", secure_server.address)],
        cwd=tmp_path,
        env=os.environ,
        text=True,
    )
    assert "croupier.v1.Croupier" in output and '"keys"' in output


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--tls-cert server.pem --tls-key server.key", "--tls-client-ca"),
        ("--write-tokens write-token --insecure", "in the clear"),
        ("--tls-cert server.pem", "both"),
        ("--tls-client-ca ca.pem", "both"),
        ("--tls-cert server.pem --tls-key client.key", "does not belong"),
        ("--tls-cert server.pem --tls-key server.pem", "no private key"),
        ("--read-tokens read-token --write-tokens read-token", "in both"),
        ("--write-tokens ca.pem", "line 1"),
    ],
)
def test_unsafe_or_wrong_settings_are_refused(secrets, tmp_path, flags, cause):
    words = [word if word.startswith("--") else secrets / word for word in flags.split()]
    assert cause in refusal("--data", tmp_path / "d", "--listen", "0.0.0.0:0", *words)
    assert not (tmp_path / "d").exists()


def test_an_empty_path_does_not_turn_tokens_off(tmp_path):
    assert "empty" in refusal("--data", tmp_path, "--listen", "127.0.0.1:0", "--write-tokens", "")
