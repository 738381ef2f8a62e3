"""Debian 12's Slurm, unpacked under .dev/ and never installed."""

import fcntl
import getpass
import shutil
import subprocess
import zlib

from conftest import ROOT

SLURM, MUNGE = "22.05.8-4+deb12u3", "0.5.15-2+deb12u1"
# `slurm-wlm` itself holds no program, and depends on the first three.
PACKAGES = [
    f"slurmctld={SLURM}",
    f"slurmd={SLURM}",
    f"slurm-client={SLURM}",
    f"slurm-wlm-basic-plugins={SLURM}",
    f"munge={MUNGE}",
    f"libmunge2={MUNGE}",
    "libhwloc15=2.9.0-1",
]


def fetch():
    """Returns the folder that stands for / in the packages, and downloads them if need be."""
    work = ROOT / ".dev/slurm"
    root = work / f"root-{zlib.crc32(' '.join(PACKAGES).encode()):08x}"
    work.mkdir(parents=True, exist_ok=True)
    with (work / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not root.exists():
            _unpack(work / "download", root)
    return root


def _unpack(work, root):
    shutil.rmtree(work, ignore_errors=True)
    for folder in ("lists/partial", "cache"):
        (work / folder).mkdir(parents=True)
    apt = ["apt-get", "-qq", "-o", f"APT::Sandbox::User={getpass.getuser()}"]
    apt += ["-o", f"Dir::State::Lists={work}/lists", "-o", f"Dir::Cache={work}/cache"]
    subprocess.check_call([*apt, "update"], cwd=work)
    subprocess.check_call([*apt, "download", *PACKAGES], cwd=work)
    for package in work.glob("*.deb"):
        subprocess.check_call(["dpkg", "-x", package, work / "root"])
    # An installation would make these links. Slurm's programs go by the names that they run under.
    for name in ("slurmctld", "slurmd", "slurmstepd"):
        (work / "root/usr/sbin" / name).symlink_to(f"{name}-wlm")
    (work / "root").rename(root)
    shutil.rmtree(work)
