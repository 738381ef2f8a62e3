"""Puts the Python package in FOLDER/python, where it uses the programs in FOLDER/bin.

usage: install_python.py FOLDER ENVIRONMENT MODULE...
"""

import sys
from pathlib import Path

from install import mirror
from isolate import isolate

SOURCE = Path(__file__).parent.parent / "python/croupier"


def main() -> None:
    folder, environment, *modules = map(Path, sys.argv[1:])
    package = folder / "python/croupier"
    patterns = ["*.py", "*.pyi", "py.typed"]
    sources = [file for pattern in patterns for file in SOURCE.rglob(pattern)]
    files = {file.relative_to(SOURCE): file for file in sources}
    mirror(files, package, patterns)
    (package / "_dist").mkdir(exist_ok=True)
    if not (programs := package / "_dist/bin").is_symlink():
        programs.symlink_to("../../../bin")
    isolate(modules, package, environment.resolve())


if __name__ == "__main__":
    main()
