"""A Slurm cluster of the test's own, in namespaces that reach no other network."""

import contextlib
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

from conftest import wait_until

from . import slurm_packages

NODES = ["node1", "node2", "node3"]
NAMESPACES = ["--net", "--uts", "--mount"]

# A requeued job waits until its credentials have expired, which by default takes two minutes.
CONFIGURATION = """\
ClusterName=test
SlurmctldHost=login
SlurmUser=root
AuthInfo=cred_expire=10
PluginDir={plugins}
StateSaveLocation=/run/slurmctld
SlurmdSpoolDir={folder}/spool-%n
SlurmdPidFile=/run/slurmd-%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=1000
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
MessageTimeout=60
KillWait=100
MinJobAge=0
NodeName={nodes} CPUs=4 RealMemory=4000
PartitionName=all Nodes=ALL Default=YES
"""


def obstacle():
    """Returns why this machine cannot run the cluster, or None."""
    system = platform.freedesktop_os_release()
    if (system["ID"], system.get("VERSION_ID"), platform.machine()) != ("debian", "12", "x86_64"):
        return "the pinned Slurm packages are those of Debian 12 on x86-64"
    if os.geteuid() != 0:
        return "slurmd and the nodes' namespaces need root"
    for program in ("ip", "unshare", "nsenter", "hostname", "openssl"):
        if not shutil.which(program):
            return f"the Slurm cluster needs the program {program}"
    probe = ["unshare", *NAMESPACES, "--pid", "--fork", "--mount-proc"]
    probe += ["ip", "link", "add", "switch", "type", "bridge"]
    result = subprocess.run(probe, capture_output=True, text=True)
    return f"this machine refuses namespaces: {result.stderr}" if result.returncode else None


class Cluster:
    """The commands of a user on the login host."""

    def __init__(self, folder, environment, holder):
        self.folder, self.environment, self._holder = folder, environment, holder

    def run(self, *command, cwd="/", **variables):
        inside = ["nsenter", f"--target={self._holder}", *NAMESPACES]
        inside += [f"--pid=/proc/{self._holder}/ns/pid_for_children"]
        return subprocess.check_output(
            [*inside, "env", f"--chdir={cwd}", *map(str, command)],
            env=self.environment | variables,
            text=True,
            timeout=300,
        ).strip()

    def state(self, job):
        return self.run("squeue", "--noheader", "--states=all", f"--job={job}", "--format=%T")

    def offer(self, nodes):
        """Lets jobs start on these nodes alone. A job that runs stays where it is."""
        for node in NODES:
            drained = "drain" in self.run("sinfo", "--noheader", f"--nodes={node}", "--format=%T")
            if drained == (node in nodes):
                change = ["State=RESUME"] if drained else ["State=DRAIN", "Reason=test"]
                self.run("scontrol", "update", f"NodeName={node}", *change)

    def servers(self):
        """Returns the arguments of each Croupier server that runs in the cluster, by its PID."""
        found = {}
        for process in Path(f"/proc/{self._holder}/root/proc").glob("[0-9]*"):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                arguments = (process / "cmdline").read_text().split("\0")
                if arguments[0].endswith("croupier-server"):
                    found[process.name] = arguments
        return found

    def scratch_files(self):
        """Returns what lies in the nodes' own temporary folders."""
        return [*self.folder.glob("disks/*/croupier*")]


@contextlib.contextmanager
def running(folder, environment):
    """Yields a cluster whose nodes are all idle. Its jobs have the given variables."""
    root = slurm_packages.fetch()
    libraries = root / "usr/lib/x86_64-linux-gnu"
    plugins = libraries / "slurm-wlm"
    (folder / "scratch").mkdir(parents=True)
    (folder / "slurm.conf").write_text(
        CONFIGURATION.format(plugins=plugins, folder=folder, nodes=",".join(NODES))
    )
    environment = environment | {
        "PATH": f"{root}/usr/bin:{root}/usr/sbin:{environment['PATH']}",
        "LD_LIBRARY_PATH": f"{libraries}:{plugins}",
        "SLURM_CONF": str(folder / "slurm.conf"),
        "TMPDIR": str(folder / "scratch"),
    }
    command = ["unshare", *NAMESPACES, "--pid", "--kill-child", "--mount-proc", sys.executable]
    command += [Path(__file__).with_name("slurm_hosts.py"), folder, *NODES]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            command, env=environment, stdin=subprocess.PIPE, stdout=log, stderr=log
        ) as hosts,
    ):
        try:
            wait_until(lambda: (folder / "started").exists() or hosts.poll() is not None, 0.05)
            assert hosts.poll() is None, (folder / "log").read_text()
            cluster = Cluster(folder, environment, hosts.pid)
            idle = ["sinfo", "--noheader", "--responding", "--states=idle", "--format=%D"]
            wait_until(lambda: cluster.run(*idle) == str(len(NODES)), 0.2)
            yield cluster
        except BaseException:
            # The first process ends only once its standard input does, unless it is stuck.
            if not (folder / "started").exists():
                hosts.kill()
            raise
