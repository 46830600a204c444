"""Start-up, metrics, reloads and logs."""

import json
import shutil
import signal
import socket
from itertools import groupby
from pathlib import Path

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from deadpan.classify.bundle import SHIPPED
from servers.process import HOST, free_ports


@pytest.fixture
def own_models(tmp_path):
    shutil.copytree(SHIPPED / "en-fast", tmp_path / "models" / "en")
    return tmp_path / "models"


def damage(models):
    next(models.rglob("*.onnx")).write_bytes(b"not a graph")


def test_each_start_up_failure_is_one_line_that_names_its_cause(flow, kafka, own_models):
    damage(own_models)
    missing = kafka.name("missing")
    with socket.create_server((HOST, 0)) as taken:
        cases = {
            "connection refused": {"brokers": f"{HOST}:{free_ports(1)[0]}"},
            f"no topic named {missing}": {"topics": f"{flow.input},{missing}"},
            "both an input and an output": {"output": flow.input},
            "model.onnx": {"models": own_models},
            "is compacted": {"dead_letter": kafka.topic(config={"cleanup.policy": "compact"})},
            "--http-port": {"http_port": taken.getsockname()[1]},
        }
        for cause, worker in {cause: flow.start(**options) for cause, options in cases.items()}.items():
            assert worker.wait() == 2
            assert cause in worker.log and len(worker.log.splitlines()) == 1
    assert not kafka.partitions(missing)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"brokers": "kafka://localhost:9092"}, "HOST:PORT"),
        ({"brokers": "localhost:99999"}, "HOST:PORT"),
        ({"topics": "tweets-*"}, "--topic-pattern"),
        ({"topic_pattern": "*"}, "regular expression"),
        ({"output": "same", "dead_letter": "same"}, "use two"),
        ({"sasl_username": "me"}, "needs --sasl-mechanism"),
        ({"sasl_mechanism": "PLAIN", "sasl_password": "hunter2"}, "needs --sasl-username"),
        ({"sasl_mechanism": "OAUTHBEARER"}, "--sasl-token-file"),
        ({"tls_ca_file": "ca.pem", "no_tls": True}, "no use"),
    ],
)
def test_wrong_settings_are_refused_before_anything_is_contacted(command, options, cause):
    status, printed = command("check", **options)
    assert status == 2
    assert cause in printed and "hunter2" not in printed and len(printed.splitlines()) == 1


def test_two_workers_start_on_one_host_with_the_default_port(flow):
    workers = [flow.start(http_port=None) for _ in range(2)]
    for worker in workers:
        worker.http_port = worker.until(lambda w=worker: flow.events(w, "started"), "its start")[0]["http_port"]
    assert len({worker.wait_ready().http_port for worker in workers}) == 2
    assert [worker.stop() for worker in workers] == [0, 0]


def test_metrics_count_what_was_done_and_the_manual_lists_each(flow):
    flow.post(20)
    flow.send({"text": "Great job /s", "lang": "en"}, {"text": "Guten Morgen", "lang": "de-private"})
    worker = flow.start()
    flow.wait_done(worker)
    assert worker.metric("deadpan_flags_total", route="en") == worker.metric("deadpan_irony_score_count") == 21
    assert worker.metric("deadpan_flags_total", route="en", action="invert") >= 1
    assert worker.metric("deadpan_flags_total", route="none", action="keep") == 1
    assert worker.metric("deadpan_latency_seconds_bucket", le="+Inf") == 22
    page = worker.get("/metrics")[1]
    assert "private" not in page
    assert {json.loads(line)["level"] for line in worker.log.splitlines()} == {"info"}
    manual = (Path(__file__).parents[2] / "docs" / "operations.md").read_text()
    ours = [family.name for family in text_string_to_metric_families(page) if family.name.startswith("deadpan")]
    assert [name for name in ours if f"`{name}" not in manual] == []


def reload(worker, result):
    before = worker.metric("deadpan_reloads_total", result=result)
    worker.process.send_signal(signal.SIGHUP)
    worker.until(lambda: worker.metric("deadpan_reloads_total", result=result) > before, f"a reload: {result}")


def test_sighup_switches_to_a_whole_bundle_only_and_back_when_it_is_removed(flow, kafka, own_models, tmp_path):
    manifest_path = own_models / "en" / "manifest.json"
    manifest = json.loads(manifest_path.read_text())
    manifest["routes"]["en"]["base_rate"] /= 2
    manifest_path.write_text(json.dumps(manifest))
    served = tmp_path / "served"
    served.mkdir()
    worker = flow.start("seconds-a-post=0.0005", models=served).wait_ready()
    flow.post(2000)
    kafka.read(flow.output, 1)
    shutil.copytree(own_models / "en", served / "en")
    reload(worker, "ok")
    damage(served)
    reload(worker, "failed")
    (served / "en" / "manifest.json").unlink()  # As if half copied.
    reload(worker, "failed")
    flow.post(1)
    flow.wait_done(worker)
    shutil.rmtree(served / "en")
    reload(worker, "ok")
    flow.post(1)
    flow.wait_done(worker)

    shipped, own = (flow.events(worker, event)[0]["models"]["en"] for event in ("started", "reloaded"))
    models = [flag["model"] for flag in kafka.read_json(flow.output)]
    assert [model for model, _ in groupby(models)] == [shipped, own, shipped] and models[-2:] == [own, shipped]
    damaged, half_copied = (event["cause"] for event in flow.events(worker, "reload_failed"))
    assert "model.onnx" in damaged and "manifest.json" in half_copied
    assert flow.flagged_ids() == flow.sent


def test_reloads_do_not_keep_the_old_models(flow):
    worker, sizes = flow.start(profile="accurate").wait_ready(), []
    for _ in range(6):
        reload(worker, "ok")
        flow.post(5)
        flow.wait_done(worker)
        sizes.append(psutil.Process(worker.process.pid).memory_info().rss >> 20)
    assert max(sizes[3:]) - max(sizes[:2]) < 60, sizes
