"""What can be checked of deploy/ without a Docker engine."""

import json
import os
import re
import shutil
import subprocess

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families
from typer.main import get_command

from coordinator.apps.cli.app import build
from tests import services
from tests.apps.web.support import on_sqlite
from tests.conftest import missing
from tests.stores import ROOT

DEPLOY = ROOT / "deploy"
ALERTS = DEPLOY / "prometheus" / "alerts.yml"


def promtool(*arguments, text=None):
    program = shutil.which("promtool") or missing("this test needs promtool, from prometheus")
    done = subprocess.run([program, *arguments], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def panel_queries():
    panels = json.loads((DEPLOY / "grafana" / "continuum.json").read_text())["panels"]
    return [target["expr"] for panel in panels for target in panel["targets"]]


def alert_rules():
    return yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]


@pytest.fixture
async def exposed(client, coordinator, memory):
    await memory.put("text", key="k")
    assert await memory.get("k") and await memory.get("k") and not await memory.get("absent")
    await coordinator.promote()
    await memory.view(namespace='odd "name"\\\n').remember("text")
    await client.patch("/api/settings", json={"max_entries": 1000})
    return (await client.get("/metrics")).text


def samples(text):
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


async def test_metrics_count_what_happened(exposed):
    def value(name, **labels):
        wanted = ({"namespace": "default"} | labels).items()
        (found,) = (s for s in samples(exposed) if s.name == name and wanted <= s.labels.items())
        return found.value

    assert value("continuum_entries", tier="medium", heat="hot") == 1
    assert value("continuum_entries", tier="slow", heat="hot", namespace='odd "name"\\\n') == 1
    assert value("continuum_moves_total", source="fast", target="medium") == 1
    assert [value("continuum_reads_total", result=name) for name in ("fast", "miss")] == [2, 1]
    assert value("continuum_call_seconds_count", call="get") == 1


@on_sqlite
async def test_every_metric_and_label_that_deploy_and_the_docs_name_exists(exposed):
    promtool("check", "metrics", text=exposed)
    labels = {sample.name: set(sample.labels) for sample in samples(exposed)}
    for query in [*panel_queries(), *(rule["expr"] for rule in alert_rules()[1:])]:
        (name,) = set(re.findall(r"continuum_\w+", query))
        grouped = ",".join(re.findall(r"by \(([^)]*)\)", query))
        assert {*re.findall(r"\w+", grouped), *re.findall(r"(\w+)!?=~?\"", query)} <= labels[name]
    documented = re.findall(r"`(continuum_\w+)`", (ROOT / "docs" / "deploy.md").read_text())
    assert set(documented) == {re.sub("_(bucket|sum|count)$", "", name) for name in labels}


def test_prometheus_accepts_its_files_and_the_panels_queries(tmp_path):
    promtool("check", "config", "--syntax-only", DEPLOY / "prometheus" / "prometheus.yml")
    queries = [query.replace("$__rate_interval", "5m") for query in panel_queries()]
    rules = [{"record": f"panel{n}", "expr": query} for n, query in enumerate(queries)]
    (tmp_path / "panels.yml").write_text(json.dumps({"groups": [{"name": "p", "rules": rules}]}))
    promtool("check", "rules", ALERTS, tmp_path / "panels.yml")


def test_each_alert_fires_on_trouble_and_only_then(tmp_path):
    bucket = 'continuum_call_seconds_bucket{namespace="n",call="get",le="%s"}'
    series = {  # its values when all is well, and when nothing is
        'up{job="continuum"}': ("1+0", "0+0"),
        'continuum_component_up{component="redis"}': ("1+0", "0+0"),
        "continuum_workers": ("1+0", "0+0"),
        "continuum_workers_failing": ("0+0", "1+0"),
        'continuum_unembedded{namespace="n"}': ("10+0", "5000+0"),
        'continuum_health{namespace="n",verdict="attention"}': ("0+0", "1+0"),
        bucket % "1.0": ("0+100", "0+10"),
        bucket % "5.0": ("0+100", "0+100"),
        bucket % "+Inf": ("0+100", "0+100"),
    }
    firing = 'count(ALERTS{alertstate="firing"}) or vector(0)'

    def case(column, expected):
        given = [{"series": name, "values": f"{v[column]}x70"} for name, v in series.items()]
        check = {"expr": firing, "eval_time": "65m", "exp_samples": [{"value": expected}]}
        return {"interval": "1m", "input_series": given, "promql_expr_test": [check]}

    suite = {"rule_files": [str(ALERTS)], "tests": [case(0, 0), case(1, len(alert_rules()))]}
    (tmp_path / "suite.yml").write_text(json.dumps(suite))
    promtool("test", "rules", tmp_path / "suite.yml")


def test_the_compose_file_is_valid_and_names_what_exists():
    programs = services.programs("docker-compose") or missing("this test needs micromamba or conda")
    command = [programs / "docker-compose", "--profile", "monitoring", "config", "--format", "json"]
    environment = os.environ | {"POSTGRES_PASSWORD": "p@ss/word"}
    done = subprocess.run(command, cwd=DEPLOY, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    described = json.loads(done.stdout)["services"]
    for service in described.values():
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
        bound = [each["source"] for each in service["volumes"] if each["type"] == "bind"]
        assert all(map(os.path.isfile, bound))
    commands = get_command(build()).commands
    for service in (described["server"], described["worker"]):
        name, *options = service["command"]
        commands[name].make_context(name, options)  # raises for an unknown option
        assert (ROOT / service["build"]["dockerfile"]).is_file()


def test_the_image_copies_what_exists_and_does_not_run_as_root():
    text = (DEPLOY / "Dockerfile").read_text()
    sources = [
        name for line in re.findall(r"^COPY (?!--)(.+) \S+$", text, re.M) for name in line.split()
    ]
    ignore = (DEPLOY / "Dockerfile.dockerignore").read_text().splitlines()
    assert sources and all((ROOT / name).exists() and f"!{name}" in ignore for name in sources)
    assert int(re.findall(r"^USER (\d+)$", text, re.M)[-1]) > 0
