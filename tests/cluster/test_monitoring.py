"""The dashboard and the alert rules, against the metrics that servers give and against promtool."""

import json
import re
import subprocess
import urllib.request
from collections import defaultdict

import pytest
import yaml

from conftest import ROOT, wait_until

from .kubernetes import need_programs

FOLDER = ROOT / "deploy/monitoring"
GUIDE = (ROOT / "docs/guides/monitoring.md").read_text()
RULES = yaml.safe_load((FOLDER / "alerts.yaml").read_text())["groups"][0]["rules"]
DASHBOARD = json.loads((FOLDER / "dashboard.json").read_text())
TARGETS = [target for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]


def dashboard_queries():
    """Returns the panels' queries as Grafana sends them with every server chosen."""
    queries = [target["expr"].replace("$__rate_interval", "5m") for target in TARGETS]
    return [re.sub(r"\$(job|instance)", ".*", query) for query in queries]


def scrape(*servers):
    """Returns each metric's labels, with the values that they have."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    metrics = defaultdict(lambda: defaultdict(set))
    for server in servers:
        with direct.open(server.metrics_url) as page:
            for name, labels in re.findall(r"(?m)^(\w+)(\S*) ", page.read().decode()):
                known = metrics[name]
                for label, value in re.findall(r'(\w+)="(.*?)"', labels):
                    known[label].add(value)
    return dict(metrics)


def unserved(query, caption, metrics):
    """Returns the metrics, labels and values that a query or its caption uses and nobody serves."""
    missing, labels = [], {"job", "instance"}
    for name, matchers in re.findall(r"(croupier_\w+)(\{.*?\})?", query):
        if name not in metrics:
            missing.append(name)
            continue
        labels |= set(metrics[name])
        for label, operator, value in re.findall(r'(\w+)([=!~]+)"(.*?)"', matchers):
            values = metrics[name].get(label, ())
            if label not in ("job", "instance") and (operator != "=" or value not in values):
                missing.append(f"{label}{operator}{value}")
    used = re.findall(r"\w+", " ".join(re.findall(r"\b(?:by|on) \((.*?)\)", query)))
    used += re.findall(r"\{\{ ?(?:\$labels\.)?(\w+)", caption)
    return missing + [label for label in used if label not in labels]


def test_every_metric_and_label_is_served(start_server, secrets, write):
    metrics = ("--metrics", "127.0.0.1:0")
    tokens = ("--write-tokens", secrets / "write-token")
    tokens += ("--replica-tokens", secrets / "replica-token")
    primary = start_server(*metrics, *tokens)
    follow = ("--replica-of", primary.address, "--primary-token-file", secrets / "replica-token")
    replica = start_server(*metrics, *follow, data="replica")

    primary.fails("list")
    primary.credentials = ["--token-file", secrets / "write-token"]
    primary.run("ingest", "damaged", write("r", bytes(range(250)) * 40_000), "--record-size", 1000)
    with max(primary.data.rglob("*.sst"), key=lambda path: path.stat().st_size).open("r+b") as file:
        file.seek(3_000_000)
        file.write(b"\xff")
    assert "DATA_LOSS" in primary.fails("get", "damaged", *range(0, 10_000, 500))
    primary.run("ingest", "d", "--range", 10**9)
    # Nobody reads this rank's output, so it goes on reporting.
    with primary.spawn("stream", "d", "--batch-size", 1000, "--run", "job") as rank:
        try:
            served = wait_until(
                lambda: "croupier_rank_time_share" in (found := scrape(primary, replica)) and found,
                0.1,
            )
        finally:
            rank.kill()

    uses = [(rule["expr"], rule["annotations"]["summary"]) for rule in RULES]
    uses += [(target["expr"], target["legendFormat"]) for target in TARGETS]
    uses += [(variable["query"], "") for variable in DASHBOARD["templating"]["list"]]
    assert {
        query: gap for query, caption in uses if (gap := unserved(query, caption, served))
    } == {}

    wrong = 'sum by (rank) (croupier_errors_total{code="LOST"} / croupier_nothing)'
    found = unserved(wrong, "{{run}} {{ $labels.source }}", served)
    assert found == ["code=LOST", "croupier_nothing", "rank", "run", "source"]


def test_every_alert_is_explained_and_tested():
    names = [rule["alert"] for rule in RULES]
    assert re.findall(r"(?m)^\| `(Croupier\w+)`", GUIDE) == names
    tested = re.findall(r"alertname: (\w+)", (FOLDER / "alerts_test.yaml").read_text())
    assert sorted(tested) == sorted(names)


def promtool(*args):
    need_programs("promtool")
    result = subprocess.run(["promtool", *args], capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.slow
def test_each_alert_fires_on_its_fault_alone():
    promtool("check", "rules", FOLDER / "alerts.yaml")
    promtool("test", "rules", FOLDER / "alerts_test.yaml")


@pytest.mark.slow
def test_the_dashboards_queries_parse(write):
    rules = [{"record": f"q{n}", "expr": query} for n, query in enumerate(dashboard_queries())]
    file = write("rules.json", json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    assert f"{len(TARGETS)} rules found" in promtool("check", "rules", file)


@pytest.mark.slow
def test_the_guides_configuration_loads_the_rules(write, tmp_path):
    (tmp_path / "deploy").symlink_to(ROOT / "deploy")
    file = write("prometheus.yml", re.search(r"(?s)```yaml\n(.*?)```", GUIDE)[1])
    assert f"{len(RULES)} rules found" in promtool("check", "config", file)
