"""Makes the hosts of a Slurm cluster, runs its daemons, and ends when standard input does.

It runs as the first process of new PID, network, mount and UTS namespaces, so the kernel removes
all that it has made when it ends. Its arguments are the cluster's folder and the nodes' names.
Each node has an address, a host name and a folder `scratch` of its own.
"""

import os
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

folder, nodes = Path(sys.argv[1]), sys.argv[2:]
addresses = {name: f"10.0.0.{number}" for number, name in enumerate(["login", *nodes], 1)}


def ip(command, inside=()):
    subprocess.check_call([*inside, "ip", *command.split()])


def start_munged(inside=()):
    """Gives a host its own munged, since one that is shared takes a broadcast for a replay."""
    subprocess.check_call([*inside, "mount", "-t", "tmpfs", "-o", "mode=755", "run", "/run/munge"])
    files = [f"--{name}-file=/run/munge/{name}" for name in ("log", "pid", "seed")]
    subprocess.check_call([*inside, "munged", "--key-file=/run/munge.key", *files])


def start_login_host():
    socket.sethostname("login")
    hosts = {"localhost": "127.0.0.1"} | addresses
    (folder / "hosts").write_text("".join(f"{hosts[name]} {name}\n" for name in hosts))
    subprocess.check_call(["mount", "--bind", folder / "hosts", "/etc/hosts"])
    ip("link set lo up")
    ip("link add switch type bridge")
    ip(f"address add {addresses['login']}/24 dev switch")
    ip("link set switch up")

    subprocess.check_call(["mount", "-t", "tmpfs", "-o", "mode=755", "run", "/run"])
    os.mkdir("/run/munge")
    subprocess.check_call(["mungekey", "--keyfile=/run/munge.key"])
    start_munged()
    subprocess.Popen(["slurmctld", "-D"])


def start_node(name):
    script = ["sh", "-c", "echo && exec sleep infinity"]
    holder = subprocess.Popen(
        ["unshare", "--net", "--uts", "--mount", *script], stdout=subprocess.PIPE
    )
    holder.stdout.readline()
    inside = ["nsenter", f"--target={holder.pid}", "--net", "--uts", "--mount"]
    ip(f"link add {name} type veth peer name eth0 netns {holder.pid}")
    ip(f"link set {name} master switch up")
    ip(f"address add {addresses[name]}/24 dev eth0", inside)
    ip("link set eth0 up", inside)
    ip("link set lo up", inside)
    subprocess.check_call([*inside, "hostname", name])
    (disk := folder / "disks" / name).mkdir(parents=True)
    subprocess.check_call([*inside, "mount", "--bind", disk, folder / "scratch"])
    start_munged(inside)
    subprocess.Popen([*inside, "slurmd", "-D", "-N", name, "-d", shutil.which("slurmstepd")])


def reap():
    """Collects the processes whose parents have ended, as the first process of a host must."""
    while True:
        os.wait()


start_login_host()
for node in nodes:
    start_node(node)
threading.Thread(target=reap, daemon=True).start()
(folder / "started").touch()
sys.stdin.read()
