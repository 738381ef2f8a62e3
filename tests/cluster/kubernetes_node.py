"""A Kubernetes node that runs real pods, and changes nothing of the machine.

All its programs run in namespaces of their own, under a new child of the test's cgroups. Their
network has no way out. When the first process there ends, the kernel ends every other and drops
the mounts and the network.
"""

import contextlib
import os
import shutil
import subprocess
import uuid
from pathlib import Path

import pytest

from .kubernetes import Cluster, need_programs

ADDRESS, POD_RANGE = "10.99.0.1", "10.97.0.0/24"
CGROUPS = Path("/sys/fs/cgroup")
NAMESPACES = ["--mount", "--net", "--pid", "--uts", "--ipc", "--cgroup"]
IMAGES = ["croupier-server", "croupier-train"]

# The kubelet wants these settings, which are the whole machine's. So it is shown files that hold
# them, and `protectKernelDefaults` forbids it to write any.
KERNEL_SETTINGS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/keys/root_maxbytes": 25_000_000,
}

# A pod's first container only holds its namespaces.
PAUSE = "#include <unistd.h>\nint main(void) { for (;;) pause(); }\n"

CONTAINERD = """
version = 2
root = "{folder}/containerd"
state = "/run/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{pause}"
disable_apparmor = true
disable_hugetlb_controller = true
# No pod gets more protection from the out-of-memory killer than the test has.
restrict_oom_score_adj = true
cni = {{bin_dir = "{plugins}", conf_dir = "{folder}/cni"}}
"""


def own_cgroups():
    """Returns the folder of this process's cgroup in each hierarchy, by its mount options."""
    folders = {}
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, options, path = line.split(":", 2)
        if options:
            folders[options] = CGROUPS / options.removeprefix("name=") / path[1:]
    return folders


def need_node():
    need_programs("helm", "kubelet", "containerd", "ctr", "runc", "docker", "gcc", "ip", "nft")
    if "CROUPIER_COMPOSE" not in os.environ:
        pytest.skip("needs the images, which ./dev test builds where Docker and Compose are")
    if subprocess.run(["unshare", *NAMESPACES, "--fork", "true"], capture_output=True).returncode:
        pytest.skip("a node needs root, with the right to make namespaces")
    if "memory" not in own_cgroups():
        pytest.skip("the node is confined with version 1 of cgroups, and this machine has only 2")


@contextlib.contextmanager
def child_cgroups():
    """Yields a command that runs its arguments in new cgroups, within the test's own limits."""
    name = f"croupier-test-{uuid.uuid4().hex[:8]}"
    children = [parent / name for parent in own_cgroups().values()]
    try:
        for child in children:
            child.mkdir()
            for setting in ("cpuset.cpus", "cpuset.mems"):
                if (child / setting).exists():
                    (child / setting).write_text((child.parent / setting).read_text())
        join = 'while [ "$1" != -- ]; do echo $$ >"$1/cgroup.procs"; shift; done; shift; exec "$@"'
        yield ["sh", "-ec", join, "sh", *children, "--"]
    finally:
        for child in children:
            for folder, _, _ in os.walk(child, topdown=False):
                os.rmdir(folder)


def set_up_script():
    lines = [f"mount -t tmpfs tmpfs {path}" for path in ("/run", "/var/lib", "/var/log")]
    lines += [f"umount --recursive {CGROUPS}", f"mount -t tmpfs tmpfs {CGROUPS}"]
    for options in own_cgroups():
        path = CGROUPS / options.removeprefix("name=")
        options = f"none,{options}" if options.startswith("name=") else options
        lines += [f"mkdir {path}", f"mount -t cgroup -o {options} cgroup {path}"]
    for number, (name, value) in enumerate(KERNEL_SETTINGS.items()):
        lines += [f"echo {value} >/run/{number}", f"mount --bind /run/{number} /proc/sys/{name}"]
    lines += [
        "mount -t sysfs sysfs /run/sys --mkdir",
        "mount --bind /run/sys/class/net /sys/class/net",
        "mount --make-rshared /",
        "ip link set lo up",
        "ip link add node up type bridge",
        f"ip address add {ADDRESS}/32 dev node",
        "echo ready",
        # The shell reaps orphans while it waits for the end of its input.
        "read -r || true",
    ]
    return "\n".join(lines)


@contextlib.contextmanager
def namespaces(in_cgroups):
    """Yields a command that runs its arguments in the node's namespaces."""
    unshare = ["unshare", *NAMESPACES, "--propagation=private", "--fork", "--mount-proc"]
    command = [*in_cgroups, *unshare, "bash", "-ec", set_up_script()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"ready\n"
        first = subprocess.check_output(["pgrep", "--parent", str(holder.pid)], text=True).strip()
        yield [*in_cgroups, "nsenter", f"--target={first}", *NAMESPACES]


def start_containerd(cluster):
    folder, plugins = cluster.folder, Path(shutil.which("cnitool")).parents[1] / "lib/cni"
    addresses = {"type": "host-local", "subnet": POD_RANGE, "routes": [{"dst": "0.0.0.0/0"}]}
    network = {"type": "ptp", "ipam": addresses}
    cluster.write("cni/pods.conflist", {"cniVersion": "0.4.0", "name": "a", "plugins": [network]})
    pause = f"croupier-test-pause-{uuid.uuid4().hex[:8]}"
    config = CONTAINERD.format(folder=folder, plugins=plugins, pause=pause)
    cluster.spawn("containerd", f"--config={cluster.write('containerd.toml', config)}")
    cluster.wait(lambda: cluster.attempt("ctr", "version").returncode == 0)

    source, archive = cluster.write("pause.c", PAUSE), folder / "images.tar"
    subprocess.check_call(["gcc", "-static", "-o", folder / "pause", source])
    subprocess.check_call(["tar", "-cf", archive, "-C", folder, "pause"])
    subprocess.check_call(["docker", "import", '--change=ENTRYPOINT ["/pause"]', archive, pause])
    try:
        subprocess.check_call(["docker", "save", "--output", archive, pause, *IMAGES])
    finally:
        subprocess.check_call(["docker", "rmi", pause])
    cluster.run("ctr", "--namespace=k8s.io", "images", "import", archive)
    archive.unlink()


def start_kubernetes(cluster):
    folder, kubeconfig = cluster.folder, f"--kubeconfig={cluster.kubeconfig}"
    # The API server calls the kubelet for logs, commands and forwarded ports.
    binding = ["api-server", "--clusterrole=system:kubelet-api-admin", "--user=croupier client"]
    cluster.run("kubectl", "create", "clusterrolebinding", *binding)
    alone = [kubeconfig, "--leader-elect=false", "--secure-port=0"]
    cluster.spawn(
        "kube-controller-manager",
        *alone,
        f"--root-ca-file={cluster.tls}/ca.pem",
        f"--flex-volume-plugin-dir={folder}/plugins",
    )
    cluster.spawn("kube-scheduler", *alone)
    kubelet = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {"x509": {"clientCAFile": f"{cluster.tls}/ca.pem"}},
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        "clusterDNS": [ADDRESS],
        "clusterDomain": "cluster.local",
        "resolvConf": "",
        "protectKernelDefaults": True,
        "oomScoreAdj": 0,
        "failSwapOn": False,
        "makeIPTablesUtilChains": False,
        "volumePluginDir": f"{folder}/plugins",
        # A full disk must not evict pods, or delete images that cannot be pulled again.
        "evictionHard": {"memory.available": "1Mi"},
        "imageGCHighThresholdPercent": 100,
        # A changed secret reaches its pods at the next such pass.
        "syncFrequency": "3s",
    }
    cluster.spawn(
        "kubelet",
        kubeconfig,
        f"--config={cluster.write('kubelet.json', kubelet)}",
        f"--root-dir={folder}/kubelet",
        f"--node-ip={ADDRESS}",
        "--hostname-override=node",
    )
    cluster.spawn(
        "kube-proxy",
        kubeconfig,
        "--hostname-override=node",
        "--proxy-mode=nftables",
        "--oom-score-adj=0",
        # These leave the kernel's connection tracking as it is.
        "--conntrack-max-per-core=0",
        "--conntrack-tcp-timeout-established=0",
        "--conntrack-tcp-timeout-close-wait=0",
    )
    zone = f"kubernetes cluster.local {{\nkubeconfig {cluster.kubeconfig} test\n}}"
    cluster.spawn("coredns", "-conf", cluster.write("Corefile", f".:53 {{\n{zone}\n}}\n"))
    cluster.wait(
        lambda: (
            (nodes := cluster.get("nodes")["items"])
            and not nodes[0]["spec"].get("taints")
            and any(
                (condition["type"], condition["status"]) == ("Ready", "True")
                for condition in nodes[0]["status"]["conditions"]
            )
        )
    )


def add_volumes(cluster, count):
    """Offers folders of the node to claims that name no storage class."""
    node = {"key": "kubernetes.io/hostname", "operator": "In", "values": ["node"]}
    for number in range(count):
        folder = cluster.folder / f"volumes/{number}"
        folder.mkdir(parents=True)
        spec = {
            "capacity": {"storage": "1Ti"},
            "accessModes": ["ReadWriteOnce", "ReadWriteMany"],
            "local": {"path": str(folder)},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [node]}]}},
        }
        cluster.create("PersistentVolume", f"volume-{number}", spec=spec)


def folder_of_claim(cluster, claim):
    volume = cluster.wait(lambda: cluster.get("pvc", claim)["spec"].get("volumeName"))
    return Path(cluster.get("pv", volume)["spec"]["local"]["path"])


@contextlib.contextmanager
def cluster_with_node(folder):
    with contextlib.ExitStack() as stack:
        in_cgroups = stack.enter_context(child_cgroups())
        cluster = Cluster(folder)
        stack.callback(shutil.rmtree, folder / "containerd", ignore_errors=True)
        # This comes after the namespaces' end, when only the commands that entered them are left.
        stack.callback(cluster.close)
        cluster.enter = stack.enter_context(namespaces(in_cgroups))
        cluster.start()
        start_containerd(cluster)
        start_kubernetes(cluster)
        add_volumes(cluster, 16)
        yield cluster
