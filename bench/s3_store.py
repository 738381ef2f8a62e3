"""An S3 store on loopback, for the benchmark and the tests: SeaweedFS."""

import contextlib
import json
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow.fs

KEY, SECRET = "reader", "a secret of this test"
PORTS = [
    f"{part}.port{grpc}" for part in ("s3", "master", "volume", "filer") for grpc in ("", ".grpc")
]


def variables(port: int) -> dict[str, str]:
    """What a client of the store has in its environment. It asks no metadata service."""
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def is_setting(name: str) -> bool:
    """Returns whether a variable would send a client elsewhere."""
    return name.startswith("AWS_") or name.lower().endswith("_proxy")


def connect(port: int) -> Any:
    return pyarrow.fs.S3FileSystem(
        endpoint_override=f"http://127.0.0.1:{port}",
        access_key=KEY,
        secret_key=SECRET,
        region="us-east-1",
        allow_bucket_creation=True,
    )


@contextlib.contextmanager
def running(folder: Path) -> Iterator[int]:
    """Runs the store in a new folder, and yields its port."""
    folder.mkdir()
    user = {
        "name": KEY,
        "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
        "actions": ["Admin"],
    }
    (folder / "users.json").write_text(json.dumps({"identities": [user]}))
    with contextlib.ExitStack() as held:
        ports = [
            held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for _ in PORTS
        ]
    flags = [f"-{name}={port}" for name, port in zip(PORTS, ports, strict=True)]
    flags += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=.", "-master.telemetry=false"]
    flags += ["-master.volumeSizeLimitMB=256", "-volume.minFreeSpace=0", "-s3.port.iceberg=0"]
    flags += [
        "-s3",
        "-s3.config=users.json",
        "-s3.localSocket=s3.sock",
        "-filer.localSocket=f.sock",
    ]
    with (folder / "log").open("w") as log:
        weed = subprocess.Popen(["weed", "server", *flags], cwd=folder, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 120
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", ports[0])) == 0:
                    break
            if weed.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError((folder / "log").read_text())
            time.sleep(0.1)
        yield ports[0]
    finally:
        weed.kill()
        weed.wait()
