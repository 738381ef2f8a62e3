"""Packs what install_python.py has put in FOLDER into a wheel there, and prints its path.

usage: make_wheel.py FOLDER ENVIRONMENT
"""

import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from pyproject_metadata import StandardMetadata

from install import libraries
from isolate import rewrite

ROOT = Path(__file__).parent.parent
# One wheel has a module for 3.11 and one for all later versions. Python picks its own.
TAG = "cp311-abi3-manylinux_2_28_x86_64"


def add_programs(folder: Path, target: Path, environment: Path) -> set[str]:
    """Returns the names of their libraries."""
    programs = [folder / "bin/croupier", folder / "bin/croupier-server"]
    needed = {lib.name for file in programs for lib in libraries(file, folder.resolve())}
    for name in needed:
        rewrite(folder / "lib" / name, target / "lib" / name, environment)
    for program in programs:
        rpath = ["--force-rpath", "--set-rpath", "$ORIGIN/../lib"]
        rewrite(program, target / "bin" / program.name, environment, rpath)
    return needed


def add_licences(bundled: set[str], environment: Path, target: Path) -> None:
    """Ours, and those of the packages that the libraries and nanobind come from."""
    target.mkdir(parents=True)
    shutil.copy(ROOT / "LICENSE", target)
    lines = []
    nanobind = environment.parent.glob("tools/conda-meta/nanobind-*.json")
    for path in sorted([*environment.glob("conda-meta/*.json"), *nanobind]):
        record = json.loads(path.read_text())
        if record["name"] == "nanobind" or any(
            f"lib/{name}" in record["files"] for name in bundled
        ):
            lines.append(f"{record['name']} {record['version']}: {record['license']}\n")
            texts = Path(record.get("extracted_package_dir", "")) / "info/licenses"
            if texts.is_dir():
                shutil.copytree(texts, target / record["name"])
    (target / "BUNDLED.txt").write_text("Builds from conda-forge:\n\n" + "".join(lines))


def main() -> None:
    folder, environment = map(Path, sys.argv[1:])
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    metadata = StandardMetadata.from_pyproject(project, ROOT)
    name = f"{metadata.name}-{metadata.version}"
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch)
        ignored = shutil.ignore_patterns("__pycache__", "_dist")
        shutil.copytree(folder / "python/croupier", tree / "croupier", ignore=ignored)
        bundled = add_programs(folder, tree / "croupier/_dist", environment)

        info = tree / f"{name}.dist-info"
        add_licences(bundled, environment, info / "licenses")
        (info / "METADATA").write_bytes(bytes(metadata.as_rfc822()))
        (info / "WHEEL").write_text(f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {TAG}\n")
        scripts = "".join(f"{command} = {call}\n" for command, call in metadata.scripts.items())
        (info / "entry_points.txt").write_text(f"[console_scripts]\n{scripts}")
        pack = [sys.executable, "-m", "wheel", "pack", "--dest-dir", str(folder), scratch]
        subprocess.check_call(pack, stdout=subprocess.DEVNULL)
    print(folder / f"{name}-{TAG}.whl")


if __name__ == "__main__":
    main()
