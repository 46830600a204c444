"""The deployment files, as far as they can be checked with no Docker engine and no cluster."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from deadpan.classify.bundle import SHIPPED
from deadpan.cli.run import Options

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "Dockerfile").read_text()
COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())
MANIFESTS = {item["kind"]: item for item in yaml.safe_load_all((ROOT / "deploy/kubernetes.yaml").read_text())}
DASHBOARD = json.loads((ROOT / "deploy/grafana-dashboard.json").read_text())
PANEL_QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]]
(ALERTS,) = (group["rules"] for group in yaml.safe_load((ROOT / "deploy/alerts.yml").read_text())["groups"])


def promtool(*arguments):
    if not shutil.which("promtool"):
        pytest.skip("promtool is not on PATH, and checking PromQL needs it")
    done = subprocess.run(["promtool", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    "variables", [COMPOSE["services"]["worker"]["environment"], MANIFESTS["ConfigMap"]["data"]], ids=["compose", "k8s"]
)
def test_the_variables_are_a_whole_and_valid_config(variables):
    variables = dict(re.findall(r"(DEADPAN_\w+)=(\S+)", DOCKERFILE)) | variables
    values = {name.removeprefix("DEADPAN_").lower(): value for name, value in variables.items()}
    options = Options.model_validate(values | {name: [values[name]] for name in ("brokers", "topics")})
    (container,) = MANIFESTS["Deployment"]["spec"]["template"]["spec"]["containers"]
    assert options.http_port == container["ports"][0]["containerPort"]


def test_the_manifest_mounts_its_models_folder_and_scales_the_workers_on_their_groups_lag():
    variables, deployment = MANIFESTS["ConfigMap"]["data"], MANIFESTS["Deployment"]
    pod, scaler = deployment["spec"]["template"]["spec"], MANIFESTS["ScaledObject"]["spec"]
    mounts = {mount["mountPath"]: mount["name"] for mount in pod["containers"][0]["volumeMounts"]}
    assert variables["DEADPAN_MODELS"] in mounts
    assert set(mounts.values()) == {volume["name"] for volume in pod["volumes"]}
    assert scaler["scaleTargetRef"]["name"] == deployment["metadata"]["name"] and "replicas" not in deployment["spec"]
    (trigger,) = scaler["triggers"]
    named = [value for name, value in trigger["metadata"].items() if name.endswith("FromEnv")]
    assert named == ["DEADPAN_BROKERS", "DEADPAN_GROUP"] and variables.keys() >= set(named)


def test_compose_publishes_only_on_loopback_and_mounts_files_that_exist():
    services = COMPOSE["services"].values()
    assert {port.split(":")[0] for service in services for port in service.get("ports", ())} == {"127.0.0.1"}
    mounted = [volume.split(":")[0] for service in services for volume in service.get("volumes", ())]
    assert mounted and all((ROOT / path).exists() for path in mounted)


def test_the_probes_and_every_metric_named_exist_on_a_real_worker(kafka, start_worker, redis_url):
    topic = kafka.topic()
    kafka.produce(topic, [{"text": "Lovely weather", "lang": "en"}, {"text": "Lovely /s", "lang": "en"}, b"bad"])
    names = {name: kafka.name(name) for name in ("output", "dead_letter", "group", "review_topic")}
    worker = start_worker(topics=topic, redis=redis_url, candidate=SHIPPED / "en-fast", **names).wait_ready()
    worker.until(lambda: worker.metric("deadpan_records_total") == 3, "its three records")
    worker.until(lambda: "deadpan_lag_records{" in worker.get("/metrics")[1], "a measure of lag")

    page = worker.get("/metrics")[1]
    queries = " ".join([*PANEL_QUERIES, *(alert["expr"] for alert in ALERTS)])
    assert set(re.findall(r"\b(?:deadpan|process)_\w+", queries)) <= set(re.findall(r"^\w+", page, re.MULTILINE))
    for label in re.findall(r'\w+="\w+"', queries) + re.findall(r"by \((?:le, )?(?!instance)(\w+)\)", queries):
        assert label in page

    (container,) = MANIFESTS["Deployment"]["spec"]["template"]["spec"]["containers"]
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        assert worker.get(container[probe]["httpGet"]["path"])[0] == 200

    _, *arguments = json.loads(re.search(r'CMD (\["python".*)', DOCKERFILE)[1])
    check = {"args": [sys.executable, *arguments], "env": {"DEADPAN_HTTP_PORT": str(worker.http_port)}}
    assert subprocess.run(**check).returncode == 0
    worker.kill()
    assert subprocess.run(**check, capture_output=True).returncode == 1


def test_the_dashboard_holds_valid_promql(tmp_path):
    queries = [query.replace("$__rate_interval", "5m").replace("$topic", ".*") for query in PANEL_QUERIES]
    rules = [{"record": f"panel:{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "rules.yml").write_text(yaml.safe_dump({"groups": [{"name": "panels", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "rules.yml")


def test_each_alert_fires_on_its_trouble_and_none_on_a_healthy_worker(tmp_path):
    # One sample a minute, for two days. Each case changes a healthy worker's series, and is judged at the end.
    healthy = {
        "deadpan_assigned_partitions{}": "6x2880",
        "deadpan_seconds_since_progress{}": "0x2880",
        'deadpan_lag_records{topic="t"}': "50x2880",
        "process_start_time_seconds{}": "1x2880",
        'deadpan_records_total{topic="t",outcome="flagged"}': "0+1000x2880",
        'deadpan_records_total{topic="t",outcome="bad"}': "0+1x2880",
        'deadpan_flags_total{route="en",action="keep"}': "0+990x2880",
        'deadpan_flags_total{route="en",action="invert"}': "0+10x2880",
        'deadpan_topic_paused{topic="t",reason="unreadable"}': "0x2880",
        'deadpan_polarity_out_of_scale_total{topic="t"}': "0+1x2880",
        "deadpan_review_dropped_total{}": "0x2880",
        "deadpan_candidate_failures_total{}": "0x2880",
        'deadpan_reloads_total{result="failed"}': "0x2880",
        'deadpan_redis_total{event="write_misses"}': "0x2880",
    }
    troubles = {
        "DeadpanNoWorker": ("assigned", "0x2880"),
        "DeadpanStalled": ("progress", "0+60x2880"),
        "DeadpanTopicPaused": ("paused", "1x2880"),
        "DeadpanPolarityOutOfScale": ("polarity", "0+50x2880"),
        "DeadpanReviewDropped": ("review", "0+5x2880"),
        "DeadpanCandidateFailing": ("candidate", "0+5x2880"),
        "DeadpanRestarting": ("start_time", "0+60x2880"),
        "DeadpanFallingBehind": ("lag", "0+100x2880"),
        "DeadpanDeadLetters": ("bad", "0+50x2880"),
        "DeadpanInvertRateDrift": ("invert", "0+10x2000 20050+50x880"),
        "DeadpanReloadFailed": ("reloads", "0x2875 1x4"),
        "DeadpanRedisMisses": ("misses", "0+5x2880"),
    }
    assert troubles.keys() == {alert["alert"] for alert in ALERTS}

    def case(alert, word="no series has this", values=None):
        series = [
            {"series": name.replace("{", '{instance="w",'), "values": values if word in name else usual}
            for name, usual in healthy.items()
        ]
        firing = [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else []
        query = {"expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "2d", "exp_samples": firing}
        return {"interval": "1m", "input_series": series, "promql_expr_test": [query]}

    cases = [case(None), *(case(alert, *trouble) for alert, trouble in troubles.items())]
    suite = {"rule_files": [str(ROOT / "deploy/alerts.yml")], "evaluation_interval": "30m", "tests": cases}
    (tmp_path / "suite.yml").write_text(yaml.safe_dump(suite))
    promtool("test", "rules", tmp_path / "suite.yml")
