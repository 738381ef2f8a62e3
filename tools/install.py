"""Copies programs to FOLDER/bin, and the libraries that they load to FOLDER/lib.

usage: install.py FOLDER ENVIRONMENT PROGRAM...

The programs look in ../lib first, so the folder can be moved as a whole.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path


def libraries(program: Path, environment: Path) -> set[Path]:
    """Those that come from the environment; the rest are the C library's."""
    listing = subprocess.check_output(["ldd", program], text=True)
    paths = {Path(path) for path in re.findall(r"=> (.+) \(0x", listing)}
    return {path for path in paths if path.resolve().is_relative_to(environment)}


def install(source: Path, folder: Path, mode: int = 0o755) -> None:
    """Replaces by renaming, which leaves a running program undisturbed."""
    folder.mkdir(parents=True, exist_ok=True)
    target = folder / source.name
    if target.exists() and target.stat().st_mtime_ns == source.stat().st_mtime_ns:
        return
    partial = folder / f".{source.name}.{os.getpid()}"
    shutil.copy2(source, partial)
    partial.chmod(mode)
    partial.replace(target)


def mirror(files: dict[Path, Path], folder: Path, patterns: list[str]) -> None:
    """Installs each file under its key, and deletes whatever else matches a pattern."""
    for pattern in patterns:
        for old in list(folder.rglob(pattern)):
            if old.relative_to(folder) not in files:
                old.unlink()
    for name, source in files.items():
        install(source, folder / name.parent, 0o644)


def place_of(file: Path) -> str:
    """A library that a program loads by name goes with the other libraries."""
    return "lib" if file.suffix == ".so" else "bin"


def tool(name: str, environment: Path) -> Path:
    return environment / f"bin/x86_64-conda-linux-gnu-{name}"


def main() -> None:
    folder, environment, *programs = map(Path, sys.argv[1:])
    for program in programs:
        for library in libraries(program, environment.resolve()):
            install(library, folder / "lib")
        install(program, folder / place_of(program))


if __name__ == "__main__":
    main()
