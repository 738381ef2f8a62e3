"""The wheel, in virtual environments outside the checkout."""

import os
import re
import sys
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from .helpers import ROOT, run

CLEAN = {name: v for name, v in os.environ.items() if not name.startswith(("PYTHON", "CROUPIER"))}


def check_examples(python, folder, environment):
    readme = (ROOT / "README.md").read_text()
    linking, appending, *_ = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)
    (folder / "train").mkdir()
    pq.write_table(pa.table({"x": range(70), "y": [7] * 70}), folder / "train/0.parquet")
    options = {"cwd": folder, "env": environment | {"CROUPIER_HOME": str(folder / "home")}}
    assert run([python, "-c", linking], **options).endswith("]\n1 [7 7 7 7 7 7]\n")
    output = run([python, "-c", appending], **options)
    assert output and f"```\n{output}```" in readme


def test_the_readme_prints_what_it_shows(home, tmp_path):
    check_examples(sys.executable, tmp_path, dict(os.environ))


@pytest.fixture(scope="module")
def wheel():
    return ROOT / run([ROOT / "dev", "wheel"], timeout=3000, env=CLEAN).strip()


@pytest.mark.slow
@pytest.mark.parametrize("python", ["python311", "python"])
def test_it_installs_and_needs_nothing_from_the_checkout(wheel, home, tmp_path, python):
    options = {"cwd": tmp_path, "env": CLEAN}
    run([ROOT / f".dev/envs/{python}/bin/python", "-m", "venv", "venv"], **options)
    programs = tmp_path / "venv/bin"
    run([programs / "pip", "install", wheel, "numpy==2.4.6"], **options)
    check_examples(programs / "python", tmp_path, CLEAN)
    for program in ("croupier", "croupier-server"):
        assert "0.1" in run([programs / program, "--version"], **options)
    [package] = tmp_path.glob("venv/lib/*/site-packages/croupier")
    libraries = run(["ldd", *package.glob("*.so"), *package.glob("_dist/bin/*")], **options)
    outside = {path for path in re.findall(r"=> (\S+)", libraries) if str(tmp_path) not in path}
    system = r"/(usr/)?lib.*/lib(c|m|dl|rt|pthread|resolv|util|gcc_s)\.so\.\d"
    assert [path for path in outside if not re.fullmatch(system, path)] == []


@pytest.mark.slow
def test_it_has_type_information_and_licences(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        [listing] = [name for name in names if name.endswith("BUNDLED.txt")]
        assert {"croupier/py.typed", "croupier/_native.pyi"} <= set(names)
        assert b"libgrpc" in archive.read(listing)
