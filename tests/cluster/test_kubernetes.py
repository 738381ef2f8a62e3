"""The Helm charts, against a real API server and then as real pods."""

import contextlib
import fcntl
import json
import os
import random
import re
import sys
import urllib.parse
from pathlib import Path

import pytest
import yaml

import s3_store
from conftest import ROOT, make_secrets, wait_until

from .kubernetes import Cluster, need_programs
from .kubernetes_node import ADDRESS, cluster_with_node, folder_of_claim, need_node
from .test_monitoring import DASHBOARD, RULES, dashboard_queries

pytestmark = pytest.mark.slow

SERVERS, TRAIN = ROOT / "deploy/helm/croupier", ROOT / "deploy/helm/train"
GUIDE = (ROOT / "docs/guides/kubernetes.md").read_text()
LINKS = yaml.safe_load(re.search(r"(?s)```yaml\n(.*?)```", GUIDE)[1])["links"]

# Each server's part of a rank's batches is several times what the rank's buffers hold.
SAMPLES, RECORD, BATCH = 72_000, 4001, 48
STEPS = SAMPLES // (2 * BATCH)


@pytest.fixture(scope="module")
def api_server(tmp_path_factory):
    need_programs("etcd", "kube-apiserver", "kubectl", "helm")
    with contextlib.closing(Cluster(tmp_path_factory.mktemp("api"))) as cluster:
        cluster.start()
        yield cluster


@pytest.fixture
def api(api_server):
    """The API server, in a new namespace."""
    api_server.use_namespace(f"test-{len(api_server.get('namespaces')['items'])}")
    api_server.create("ServiceAccount", "default")
    return api_server


def template(api, workload):
    return api.get(workload)["spec"]["template"]


def container(api, workload):
    return template(api, workload)["spec"]["containers"][0]


def refusal_of_pod(api, pod):
    """Returns why the namespace would not admit a pod of this template, if it would not."""
    body = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": pod["spec"]}
    command = ["kubectl", "create", "--dry-run=server", "--filename=-"]
    return api.attempt(*command, input=json.dumps(body)).stderr


@pytest.mark.parametrize("values", [{}, {"mutualTls": True, "user": None}])
def test_every_pod_is_restricted(api, values):
    assert api.install("a", SERVERS, values | {"links": LINKS}) == ""
    assert api.install("job", TRAIN, values) == ""
    for workload in ("statefulset/a-primary", "statefulset/a-pool", "job/job"):
        pod = template(api, workload)
        assert refusal_of_pod(api, pod) == ""
        assert "subPath" not in json.dumps(pod)
        del pod["spec"]["securityContext"]
        assert "violates PodSecurity" in refusal_of_pod(api, pod)


def test_an_upgrade_changes_only_what_was_asked(api):
    api.install("a", SERVERS, {})
    assert api.get("service/a-pool")["spec"]["clusterIP"] == "None"
    assert container(api, "statefulset/a-pool")["resources"]["limits"] == {"memory": "1792Mi"}
    primary, pool = api.get("statefulset/a-primary"), template(api, "statefulset/a-pool")

    api.install("a", SERVERS, {"pool": {"replicas": 5}})
    assert api.get("statefulset/a-pool")["spec"]["replicas"] == 5
    assert template(api, "statefulset/a-pool") == pool
    assert api.get("statefulset/a-primary")["spec"] == primary["spec"]

    sizes = {"cache": "8Gi", "sharedMemory": "512Mi"}
    api.install("a", SERVERS, {"pool": sizes, "primary": {"memory": "3Gi"}, "links": LINKS})
    server = container(api, "statefulset/a-pool")
    assert {"--cache=8192MiB", "--shared-memory=512MiB"} < set(server["args"])
    assert server["resources"]["limits"] == {"memory": "13Gi"}
    assert container(api, "statefulset/a-primary")["resources"]["limits"] == {"memory": "3Gi"}

    api.run("helm", "uninstall", "a")
    left = api.get("statefulsets,services,pvc,pdb")["items"]
    assert [item["kind"] for item in left] == ["PersistentVolumeClaim"]


def test_values_stay_text(api):
    text = 'a: "b" #c\n- {{ .Release.Name }} $(HOME) é'
    literal = text.replace("$", "$$")
    primary = {"args": [text], "env": {"A": text, "B": "010"}, "nodeSelector": {"no": "1e3"}}
    links = {"s3": {"roots": [f"s3://{text}"], "region": text, "secret": "123"}}
    api.install("true", SERVERS, {"primary": primary, "links": links, "secret": "1.10"})
    server = container(api, "statefulset/true-primary")
    assert server["args"][-2:] == [f"--link-root=s3://{literal}", literal]
    variables = {each["name"]: each["value"] for each in server["env"]}
    assert [variables[name] for name in ("A", "B", "AWS_REGION")] == [literal, "010", literal]
    assert template(api, "statefulset/true-primary")["spec"]["nodeSelector"] == {"no": "1e3"}
    api.install("null", TRAIN, {"args": [text], "servers": "true", "user": 1_000_680_000})
    assert container(api, "job/null")["args"][-1] == literal


@pytest.mark.parametrize(
    ("chart", "name", "setting", "message"),
    [
        (SERVERS, "a", "pool.replica=2", "'replica' not allowed"),
        (SERVERS, "a", "pool.replicas=-1", "/pool/replicas"),
        (SERVERS, "a", "pool.cache=4GB", "/pool/cache"),
        (SERVERS, "a", "pool.cache=null", "cache"),
        (SERVERS, "a", "pool.memory=1Gi", "pool.memory is 1Gi, but with this cache"),
        (SERVERS, "a", "pool.args={--cache=9GiB}", "/pool/args/0"),
        (SERVERS, "a", "primary.env.A=1", "/primary/env/A"),
        (SERVERS, "a", "user=0", "/user"),
        (SERVERS, "a", "links.s3.roots={bucket}", "/links/s3/roots/0"),
        (SERVERS, "a", "links.volumes[0].claim=a", "'path'"),
        (SERVERS, "a", "links.volumes[0].claim=a,links.volumes[0].path=/secrets", "0/path"),
        (SERVERS, "a" * 45, "user=1", "at most 44"),
        (TRAIN, "a", "ranks=0", "/ranks"),
        (TRAIN, "a", "args={--nproc=2}", "/args/0"),
        (TRAIN, "1", "ranks=2", "start with a letter"),
    ],
)
def test_a_mistake_is_refused(api_server, chart, name, setting, message):
    result = api_server.attempt("helm", "template", name, chart, "--set", setting)
    assert result.returncode == 1 and message in result.stderr


def test_the_operators_objects_hold_the_rules_and_the_dashboard(api):
    # These definitions stand in for the Prometheus Operator's, and accept any fields.
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    for kind in ("PodMonitor", "PrometheusRule"):
        group, plural = "monitoring.coreos.com", f"{kind.lower()}s"
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        }
        name = f"{plural}.{group}"
        api.create("CustomResourceDefinition", name, "apiextensions.k8s.io/v1", spec=spec)
        api.wait(lambda name=name: api.attempt("kubectl", "get", name).returncode == 0)
    metrics = {"podMonitor": True, "rules": True, "dashboard": True, "labels": {"release": "1"}}
    api.install("a", SERVERS, {"metrics": metrics})

    monitor, rules, config = api.get("podmonitor/a", "prometheusrule/a", "cm/a-dashboard")["items"]
    assert rules["spec"]["groups"][0]["rules"] == RULES
    assert json.loads(config["data"]["croupier.json"]) == DASHBOARD
    assert all(each["metadata"]["labels"]["release"] == "1" for each in (monitor, rules, config))
    labels = template(api, "statefulset/a-pool")["metadata"]["labels"]
    assert monitor["spec"]["selector"]["matchLabels"].items() < labels.items()


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    need_node()
    with cluster_with_node(tmp_path_factory.mktemp("node")) as cluster:
        yield cluster


def test_the_guide_as_it_is_written(node, tmp_path):
    if not os.environ.get("FASHION_MNIST"):
        pytest.skip("Debian's dataset-fashion-mnist could not be fetched")
    for path in (ROOT / "deploy", *Path(os.environ["FASHION_MNIST"]).iterdir()):
        (tmp_path / path.name).symlink_to(path)
    push, *blocks = re.findall(r"(?s)```sh\n(.*?)```", GUIDE)
    assert "docker push" in push
    # The node has the images already, under the names that they would have in this "registry".
    shell = ["env", f"--chdir={tmp_path}", "REGISTRY=library", "timeout", "300", "bash", "-ec"]
    printed = "".join(node.run(*shell, block) for block in blocks)
    assert "validation accuracy 0.8" in printed
    assert "4 new pods have been updated" in printed
    assert node.get("pvc/croupier-primary")["status"]["phase"] == "Bound"


def add_claim(node, name):
    """Makes a claim, and returns its folder."""
    spec = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
    node.create("PersistentVolumeClaim", name, spec=spec)
    return folder_of_claim(node, name)


def store_secret(node, name, *flags):
    made = node.run("kubectl", "create", "secret", "generic", name, *flags, "--dry-run", "-oyaml")
    node.run("kubectl", "apply", "--filename=-", input=made)


def croupier(node, *args, pod="a-primary-0"):
    return node.run("kubectl", "exec", pod, "--", "croupier", *args)


def pods(node, selector="app.kubernetes.io/instance=a"):
    found = node.get("pods", "--selector", selector)["items"]
    return {pod["metadata"]["name"]: pod for pod in found}


def await_servers(node):
    for name in ("a-primary", "a-pool"):
        node.run("kubectl", "rollout", "status", f"statefulset/{name}", "--timeout=5m")
    node.run("kubectl", "wait", "--for=condition=Ready", "--timeout=5m", "pod", *pods(node))


def await_source(node, source):
    for pod in pods(node):
        node.wait(lambda pod=pod: f'"{source}"' in croupier(node, "list", "--json", pod=pod))


def fetch(node, url):
    """Returns a page from the node's network, or nothing if there is no answer."""
    script = "import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read().decode())"
    return node.attempt(sys.executable, "-c", script, url).stdout


def served_samples(node):
    """Returns how many samples each server has sent."""
    pages = {
        name: fetch(node, f"http://{pod['status']['podIP']}:9451/metrics")
        for name, pod in pods(node).items()
    }
    pattern = r"(?m)^croupier_served_samples_total (\S+)"
    return {name: float(re.search(pattern, page)[1]) for name, page in pages.items()}


@pytest.fixture(scope="module")
def servers(node):
    """The release "a", which uses most of the chart's options. Its dataset "d" is linked."""
    node.use_namespace("servers")
    store_secret(node, "a", "--from-file", make_secrets(node.folder / "a", "a-primary", "a-pool"))
    keys = (f"AWS_ACCESS_KEY_ID={s3_store.KEY}", f"AWS_SECRET_ACCESS_KEY={s3_store.SECRET}")
    store_secret(node, "s3-keys", *(f"--from-literal={key}" for key in keys))
    add_claim(node, "backups")
    rng, records = random.Random(1), add_claim(node, "datasets") / "records"
    with records.open("wb") as file:
        file.writelines(bytes([key % 4]) + rng.randbytes(RECORD - 1) for key in range(SAMPLES))
    records.chmod(0o644)
    values = {
        "mutualTls": True,
        "primary": {"cpu": "50m", "backupClaim": "backups"},
        "pool": {"cpu": "50m", "replicas": 2, "storage": {"persistent": True}},
        "links": LINKS | {"s3": LINKS["s3"] | {"endpoint": f"http://{ADDRESS}:8333"}},
    }
    node.install("a", SERVERS, values)
    await_servers(node)
    croupier(node, "link", "d", "/datasets/records", "--record-size", RECORD, "--label-size", 1)
    await_source(node, "d")
    yield node
    records.unlink()


class Job:
    """Two ranks that get no further than a few steps past what has been taken from rank 0."""

    def __init__(self, node, name):
        self.node, self.name, self.folder = node, name, add_claim(node, name)
        os.mkfifo(self.folder / "rank0")
        (self.folder / "rank0").chmod(0o666)
        self.pipe = os.open(self.folder / "rank0", os.O_RDONLY | os.O_NONBLOCK)
        fcntl.fcntl(self.pipe, fcntl.F_SETPIPE_SZ, 4096)
        self.taken = b""
        args = f"--source=d --seed=5 --batch-size={BATCH} --num-epochs=1 --model=linear"
        args += " --device=cpu --record=/data/rank{rank}"
        values = {"servers": "a", "mutualTls": True, "checkpointClaim": name, "retries": 0}
        node.install(name, TRAIN, values | {"args": args.split()})

    def pods(self):
        return pods(self.node, f"batch.kubernetes.io/job-name={self.name}")

    def take(self, steps):
        """Reads until rank 0 has done so many steps, and fails if it stalls for two minutes."""
        while self.taken.count(b"\n") < steps:
            self.taken += wait_until(self.read)

    def read(self):
        """Returns what is in the pipe, which is None if rank 0 has yet to write more."""
        with contextlib.suppress(BlockingIOError):
            return os.read(self.pipe, 4096)

    def finish(self):
        """Returns the keys of each step, over both ranks."""
        self.take(STEPS)
        self.node.run(
            "kubectl", "wait", f"job/{self.name}", "--for=condition=Complete", "--timeout=5m"
        )
        os.close(self.pipe)
        ranks = (self.taken.splitlines(), (self.folder / "rank1").read_text().splitlines())
        return [json.loads(a)["keys"] + json.loads(b)["keys"] for a, b in zip(*ranks, strict=True)]


@pytest.fixture(scope="module")
def steps_of_one_server(servers):
    printed = croupier(servers, "stream", "d", "--seed", 5, "--batch-size", 2 * BATCH)
    return [json.loads(line)["keys"] for line in printed.splitlines()]


def test_a_job_trains_through_the_pool_while_servers_are_deleted(servers, steps_of_one_server):
    before = served_samples(servers)
    job = Job(servers, "deleted")
    job.take(50)
    # Without the pool, each of the two ranks would read from one of the three servers.
    assert all(count > before[name] for name, count in served_samples(servers).items())
    for pod, steps in (("a-pool-1", 300), ("a-primary-0", 500)):
        servers.run("kubectl", "delete", "pod", pod)
        job.take(steps)
        await_servers(servers)
    assert job.finish() == steps_of_one_server
    assert len(job.pods()) == 2


def test_a_job_resumes_when_a_rank_is_deleted(servers, steps_of_one_server):
    job = Job(servers, "evicted")
    job.take(50)
    first = sorted(job.pods())
    servers.run("kubectl", "delete", "pod", first[1], "--wait=false")
    killing = f"--field-selector=reason=Killing,involvedObject.name={first[1]}"
    servers.wait(lambda: servers.get("events", killing)["items"])

    # The ranks stop between steps, so they are let through a few at a time until the pipe closes.
    def has_ended():
        data = job.read()
        job.taken += data or b""
        return data == b"" or len(job.pods().keys() - set(first)) == 2

    servers.wait(has_ended)
    assert job.taken.count(b"\n") < STEPS
    assert job.finish() == steps_of_one_server


def test_every_server_reads_what_is_linked_from_s3(servers):
    need_programs("weed")
    keys = [{"accessKey": s3_store.KEY, "secretKey": s3_store.SECRET}]
    users = {"identities": [{"name": "reader", "credentials": keys, "actions": ["Admin"]}]}
    config = servers.write("s3/users.json", users)
    flags = [
        f"-ip={ADDRESS}",
        "-ip.bind=0.0.0.0",
        f"-dir={config.parent}",
        "-volume.minFreeSpace=0",
    ]
    flags += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", f"-s3.config={config}"]
    flags += ["-s3", "-s3.localSocket=/run/s3.sock", "-filer.localSocket=/run/filer.sock"]
    servers.spawn("weed", "server", *flags)
    upload = """if True:
        import s3_store
        store = s3_store.connect(8333)
        store.create_dir("data")
        with store.open_output_stream("data/train/records") as file:
            file.write(bytes(range(200)))
    """
    python = ["env", f"PYTHONPATH={ROOT / 'bench'}", sys.executable, "-c"]
    servers.wait(lambda: servers.attempt(*python, upload).returncode == 0)
    croupier(servers, "link", "remote", "s3://data/train/records", "--record-size", 2)
    await_source(servers, "remote")
    for pod in pods(servers):
        assert "[14,15]" in croupier(servers, "get", "remote", 7, pod=pod).replace(" ", "")


def test_a_backup_goes_to_its_claim(servers):
    croupier(servers, "backup")
    assert list((folder_of_claim(servers, "backups") / "croupier").iterdir())


def test_a_new_token_needs_no_restart(servers):
    def containers():
        return [
            pod["status"]["containerStatuses"][0]["containerID"] for pod in pods(servers).values()
        ]

    before, folder = containers(), servers.folder / "a"
    token = servers.write("new-token", "a-new-token-for-reading\n")
    health = ["croupier", "health", f"--token-file={token}", "--tls-server-name=a-pool"]
    health += [f"--tls-ca={folder}/ca.pem", f"--tls-cert={folder}/client.pem"]
    health += [f"--tls-key={folder}/client.key", "--server"]
    addresses = [f"{pod['status']['podIP']}:7451" for pod in pods(servers).values()]
    assert "UNAUTHENTICATED" in servers.attempt(*health, addresses[0]).stderr
    with (folder / "read-token").open("a") as file:
        file.write(token.read_text())
    store_secret(servers, "a", "--from-file", folder)
    servers.wait(lambda: all(servers.attempt(*health, each).returncode == 0 for each in addresses))
    assert containers() == before


def test_prometheus_finds_the_pods_and_answers_the_dashboard(servers, steps_of_one_server):
    annotation = "__meta_kubernetes_pod_annotation_prometheus_io"
    scrape = {
        "job_name": "pods",
        "kubernetes_sd_configs": [{"role": "pod", "kubeconfig_file": str(servers.kubeconfig)}],
        "relabel_configs": [
            {"source_labels": [f"{annotation}_scrape"], "regex": "true", "action": "keep"},
            {
                "source_labels": ["__meta_kubernetes_pod_ip", f"{annotation}_port"],
                "separator": ":",
                "target_label": "__address__",
            },
        ],
    }
    config = {"global": {"scrape_interval": "1s"}, "scrape_configs": [scrape]}
    servers.spawn(
        "prometheus",
        f"--config.file={servers.write('prometheus.yml', config)}",
        f"--storage.tsdb.path={servers.folder}/prometheus",
    )

    def ask(query):
        page = fetch(
            servers, f"http://127.0.0.1:9090/api/v1/query?query={urllib.parse.quote(query)}"
        )
        return json.loads(page)["data"]["result"] if page else None

    job = Job(servers, "watched")
    job.take(50)
    servers.attempt("kubectl", "exec", "a-primary-0", "--", "croupier", "describe", "missing")
    servers.wait(lambda: ask("count(up == 1) == 3 and sum(croupier_replica_connected) == 2"))
    for query in dashboard_queries():
        # A query with a condition shows nothing unless that holds, so it only has to be answered.
        conditional = re.search("[>=]=? [01]", query)
        servers.wait(lambda q=query, c=conditional: ask(q) is not None if c else ask(q))
    assert job.finish() == steps_of_one_server


def test_the_last_replica_becomes_the_primary(servers):
    changes = "pool.replicas=1,primary.storage.existingClaim=data-a-pool-1"
    servers.run("helm", "upgrade", "a", SERVERS, "--reuse-values", "--set", changes)
    servers.wait(lambda: "a-pool-1" not in pods(servers))
    await_servers(servers)
    assert "data-a-pool-1" in json.dumps(pods(servers)["a-primary-0"]["spec"]["volumes"])
    assert croupier(servers, "get", "d", 7) == croupier(servers, "get", "d", 7, pod="a-pool-0")
    croupier(servers, "ingest", "later", "--range", 10)
    await_source(servers, "later")
