"""One job that links from S3, filters, annotates, packs, mixes, reweights and resumes on a pool."""

import io
import json
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

import croupier
from ingest.test_s3 import upload  # noqa: F401
from operations.test_replicas import catch_up

from ..helpers import JOBS, flat, run, torchrun
from .ranks import together

pytestmark = pytest.mark.slow

JOB = JOBS / "with_everything.py"
# All the tokens of a document are its number, which is its key plus that of its source.
WEB, CODE, DOCUMENTS = 100, 600, 300
EOS, REDACTED = 1, 2
STEPS = 40


def parquet(first, keys):
    tokens = [np.full(50 + key, first + key, np.int32) for key in keys]
    columns = {"input_ids": tokens, "quality": keys % 10 / 10, "url": [f"u{key}" for key in keys]}
    pq.write_table(pa.table(columns), file := io.BytesIO(), row_group_size=10)
    return file.getvalue()


def make_corpus(client, upload):  # noqa: F811
    for name, first in [("web", WEB), ("code", CODE)]:
        for number, keys in enumerate(np.split(np.arange(DOCUMENTS), 3)):
            upload(f"{name}/{number}.parquet", parquet(first, keys))
        client.link(f"{name}-files", f"s3://data/{name}/", partition_samples=10)
    client.select("web-files", "good", where="quality >= 0.3")
    urls = [f"u{key}" for key in range(9, DOCUMENTS, 10)]
    redacted = {"input_ids": [np.full(200, REDACTED, np.int32) for _ in urls]}
    client.annotate("good", "clean", redacted, keys=urls, id_field="url")
    client.pack("clean", "web", field="input_ids", length=16, eos=EOS)
    client.pack("code-files", "code", field="input_ids", length=16, eos=EOS)
    client.mix("corpus", {"web": 80, "code": 20}, 6 * STEPS // 2)


def noted(folder, ranks):
    """Returns the packs that a start of the job has trained on, in the order of the deal."""
    files = [folder / f"packs-{rank}-of-{ranks}" for rank in range(ranks)]
    return together([*map(json.loads, file.read_text().splitlines())] for file in files)


def in_use(folder, ranks):
    members = json.loads((folder / f"pool-0-of-{ranks}").read_text())
    return {address for address, state in members.items() if state == "in use"}


def test_a_killed_job_ends_as_one_that_had_one_server_and_no_break(
    upload,  # noqa: F811
    start_server,
    tmp_path,
    monkeypatch,
):
    root = ("--link-root", "s3://data")
    primary = start_server(*root)
    kept, lost = (start_server(*root, "--replica-of", primary.address, data=n) for n in "ab")
    client = croupier.Client(primary.address)
    make_corpus(client, upload)
    catch_up(kept, lost)

    (plain := tmp_path / "plain").mkdir()
    monkeypatch.setenv("CROUPIER_SERVER", primary.address)
    run([sys.executable, JOB, plain, "0"])
    expected = noted(plain, 1)
    tokens = set(flat(expected))
    assert len(expected) == 6 * STEPS and REDACTED in tokens
    assert {token % 10 for token in tokens if WEB <= token < CODE} == {3, 4, 5, 6, 7, 8}
    of_code = [max(pack) >= CODE for pack in expected]
    assert np.mean(of_code[:30]) == pytest.approx(0.2, abs=0.04)
    assert np.mean(of_code[30:]) == pytest.approx(0.75, abs=0.04)

    (pooled := tmp_path / "pooled").mkdir()
    monkeypatch.setenv("CROUPIER_SERVER", f"{primary.address},{kept.address},{lost.address}")
    monkeypatch.setenv("CROUPIER_POOL", "1")
    run(torchrun(2, JOB, pooled, 10, lost.process.pid), succeeds=False)
    lost.process.wait(10)
    assert noted(pooled, 2) == expected[: 6 * 10]

    run(torchrun(3, JOB, pooled, 0))
    assert noted(pooled, 3) == expected[6 * 8 :]
    assert in_use(pooled, 3) == {primary.address, kept.address}
    assert int(json.loads(kept.run("status", "--json"))["partition_loads"]) > 0
    torch.testing.assert_close(*(torch.load(each / "model.pt") for each in (pooled, plain)))
