"""A real etcd and Kubernetes API server, and the commands that talk to them."""

import json
import os
import secrets
import shutil
import subprocess

import pytest

from conftest import BIN, free_ports, make_secrets, wait_until

SERVICE_RANGE = "10.98.0.0/24"


def need_programs(*names):
    if missing := [name for name in names if not shutil.which(name)]:
        pytest.skip(f"needs {', '.join(missing)} on PATH; see ./dev test --slow")


class Cluster:
    """An API server on loopback. It stores objects, and runs no pods unless a node joins it.

    `enter` is a command that runs every program of the cluster, such as in other namespaces.
    """

    def __init__(self, folder, enter=()):
        self.folder, self.enter, self.daemons = folder, list(enter), {}
        self.kubeconfig = folder / "kubeconfig"
        # Nothing else is inherited, so no program can find a proxy, a cloud or another cluster.
        self.environment = {
            "PATH": f"{BIN}:{os.environ['PATH']}:/usr/sbin:/sbin",
            "HOME": str(folder),
            "KUBECONFIG": str(self.kubeconfig),
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def start(self):
        tls = self.tls = make_secrets(self.folder / "tls")
        etcd, peer, api = (f"127.0.0.1:{port}" for port in free_ports(3))
        token = secrets.token_hex()
        (self.folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
        server = {"server": f"https://{api}", "certificate-authority": str(tls / "ca.pem")}
        self.write(
            "kubeconfig",
            {
                "apiVersion": "v1",
                "kind": "Config",
                "clusters": [{"name": "test", "cluster": server}],
                "users": [{"name": "test", "user": {"token": token}}],
                "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
                "current-context": "test",
            },
        ).chmod(0o600)
        self.spawn(
            "etcd",
            f"--data-dir={self.folder}/etcd",
            f"--listen-client-urls=http://{etcd}",
            f"--advertise-client-urls=http://{etcd}",
            f"--listen-peer-urls=http://{peer}",
            f"--initial-advertise-peer-urls=http://{peer}",
            f"--initial-cluster=default=http://{peer}",
        )
        self.spawn(
            "kube-apiserver",
            f"--etcd-servers=http://{etcd}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={api.split(':')[1]}",
            f"--tls-cert-file={tls}/server.pem",
            f"--tls-private-key-file={tls}/server.key",
            f"--token-auth-file={self.folder}/tokens",
            "--authorization-mode=RBAC",
            "--service-account-issuer=test",
            f"--service-account-key-file={tls}/client.pem",
            f"--service-account-signing-key-file={tls}/client.key",
            f"--service-cluster-ip-range={SERVICE_RANGE}",
            f"--kubelet-client-certificate={tls}/client.pem",
            f"--kubelet-client-key={tls}/client.key",
            "--kubelet-preferred-address-types=InternalIP",
        )
        self.wait(lambda: self.attempt("kubectl", "get", "--raw=/readyz").returncode == 0)

    def close(self):
        for daemon in self.daemons.values():
            daemon.kill()
            daemon.wait()

    def write(self, name, contents):
        """Writes a file of the cluster's folder, as JSON unless the contents are text."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(contents if isinstance(contents, str) else json.dumps(contents))
        return path

    def spawn(self, program, *args):
        """Starts a program that runs until the cluster closes. Its log is in the folder."""
        with open(self.folder / f"{program}.log", "w") as log:
            self.daemons[program] = subprocess.Popen(
                [*self.enter, program, *map(str, args)],
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def wait(self, condition):
        """Returns the condition's first true value, and fails at once if a daemon has ended."""

        def check():
            for name, daemon in self.daemons.items():
                assert daemon.poll() is None, (self.folder / f"{name}.log").read_text()[-3000:]
            return condition()

        return wait_until(check, 0.5)

    def attempt(self, *command, input=""):
        return subprocess.run(
            [*self.enter, *map(str, command)],
            env=self.environment,
            input=input,
            capture_output=True,
            text=True,
            timeout=900,
        )

    def run(self, *command, input=""):
        result = self.attempt(*command, input=input)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def get(self, *args):
        return json.loads(self.run("kubectl", "get", "--output=json", *args))

    def create(self, kind, name, api="v1", **fields):
        body = {"apiVersion": api, "kind": kind, "metadata": {"name": name}, **fields}
        self.run("kubectl", "create", "--filename=-", input=json.dumps(body))

    def use_namespace(self, name):
        """Makes a namespace that admits only `restricted` pods, and the default for commands."""
        self.create("Namespace", name)
        levels = [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")]
        self.run("kubectl", "label", "namespace", name, *levels)
        self.run("kubectl", "config", "set-context", "--current", f"--namespace={name}")

    def install(self, release, chart, values, *flags):
        """Installs or upgrades a release, and returns what Helm printed as warnings."""
        command = ["helm", "upgrade", "--install", release, chart, "--values=-", *flags]
        result = self.attempt(*command, input=json.dumps(values))
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stderr
