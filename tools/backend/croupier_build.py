"""The build back end through which `pip install` reaches `./dev wheel`."""

import os
import shutil
import subprocess
import tomllib
from pathlib import Path


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    # pip's isolation is for this interpreter, and would break those that ./dev makes.
    environment = {name: v for name, v in os.environ.items() if not name.startswith("PYTHON")}
    try:
        output = subprocess.check_output(["./dev", "wheel"], env=environment, text=True)
    finally:
        # pip is about to delete a clone that it made, and Bazel's server has files there.
        if Path(".dev/envs/build/.spec").exists():
            subprocess.call(["./dev", "bazel", "shutdown"], env=environment)
    wheel = Path(output.splitlines()[-1])
    shutil.copy(wheel, wheel_directory)
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    """Of the last commit."""
    project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
    name = f"{project['name']}-{project['version']}"
    info = f"Metadata-Version: 2.2\nName: {project['name']}\nVersion: {project['version']}\n"
    output = Path(sdist_directory, f"{name}.tar.gz")
    flags = [
        f"--prefix={name}/",
        f"--add-virtual-file={name}/PKG-INFO:{info}",
        f"--output={output}",
    ]
    subprocess.check_call(["git", "archive", *flags, "HEAD"])
    return output.name
