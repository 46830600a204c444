"""Start-up, metrics, reloads, the wrong-mapping stop, `check` and `replay`."""

import json
import shutil
import signal
import socket
from pathlib import Path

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
        for cause, options in cases.items():
            worker = flow.start(**options)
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
    manual = (Path(__file__).parents[2] / "docs" / "operations.md").read_text()
    ours = [family.name for family in text_string_to_metric_families(page) if family.name.startswith("deadpan")]
    assert [name for name in ours if f"`{name}" not in manual] == []


def test_sighup_switches_bundles_under_load_and_a_damaged_one_leaves_the_old_serving(flow, kafka, own_models):
    def reload(result):
        worker.process.send_signal(signal.SIGHUP)
        worker.until(lambda: worker.metric("deadpan_reloads_total", result=result), f"a reload: {result}")

    worker = flow.start("seconds-a-post=0.0005", models=own_models).wait_ready()
    flow.post(2000)
    manifest_path = own_models / "en" / "manifest.json"
    manifest = json.loads(manifest_path.read_text())
    manifest["routes"]["en"]["base_rate"] /= 2
    manifest_path.write_text(json.dumps(manifest))
    reload("ok")
    damage(own_models)
    reload("failed")
    flow.post(1)
    flow.wait_done(worker)

    old, new = (flow.events(worker, event)[0]["models"]["en"] for event in ("started", "reloaded"))
    models = [flag["model"] for flag in kafka.read_json(flow.output)]
    assert old != new and models == [old] * models.count(old) + [new] * models.count(new) and models[-1] == new
    assert "model.onnx" in flow.events(worker, "reload_failed")[0]["cause"]
    assert flow.flagged_ids() == flow.sent


def test_a_wrong_mapping_stops_the_worker_and_check_and_replay_put_it_right(flow, kafka, command, tmp_path):
    count = 20_000
    flow.send(*({"id": number, "msg": {"words": "Oh great"}} for number in range(count)), headers=[("b3", b"1")])
    worker = flow.start()
    assert worker.wait() == 2
    assert "--max-bad-share 1" in flow.events(worker, "failed")[0]["cause"]
    assert 1000 <= flow.committed == kafka.size(flow.dead_letter) < count
    status, printed = command("check", **flow.options)
    assert status == 1 and f"FAIL  input {flow.input}" in printed

    config = tmp_path / "deadpan.toml"
    config.write_text(f'[feeds."{flow.input}"]\ntext = "msg.words"\nid = "id"\n')
    status, printed = command("check", **flow.options, config=config)
    assert status == 0 and f"id='{count - 1}' text='Oh great'" in printed
    assert command("replay", **flow.options, config=config) == (0, f"{flow.committed} replayed, 0 still bad\n")
    assert command("replay", **flow.options, config=config) == (0, "0 replayed, 0 still bad\n")
    flow.wait_done(flow.start(config=config))
    flags = kafka.read(flow.output)
    assert [json.loads(flag.value())["source"]["offset"] for flag in flags] == list(range(count))
    assert flags[0].headers() == [("b3", b"1")]
    assert kafka.size(flow.input) == count


def test_a_topic_of_junk_can_be_got_through(flow):
    flow.send(*[b"junk"] * 3000)
    flow.post(1)
    flow.wait_done(flow.start(max_bad_share=1))
    assert flow.flagged_ids() == flow.sent


def test_replay_follows_pointers_and_keeps_what_is_still_bad_for_next_time(flow, kafka, command):
    kafka.topic(name=flow.dead_letter, config={"max.message.bytes": "2000"})
    kafka.produce(flow.dead_letter, [b"from elsewhere"])
    flow.send(b"plain words " * 500, b"more words", headers=[("__deadpan.errors.topic", b"forged")])
    flow.wait_done(flow.start())

    status, printed = command("replay", **flow.options)
    assert status == 1 and printed.startswith("0 replayed, 2 still bad") and "1 passed over" in printed
    assert command("replay", **flow.options, input_format="text") == (0, "2 replayed, 0 still bad\n")
    sources = [flag["source"] for flag in kafka.read_json(flow.output)]
    assert sorted((source["topic"], source["offset"]) for source in sources) == [(flow.input, 0), (flow.input, 1)]


def test_check_tries_everything_and_changes_nothing(new_flow, kafka, command, redis_url):
    flow = new_flow(2)
    flow.send({"text": "old"}, partition=0, timestamp=1000)
    flow.send({"text": "\x1b[2Jnew", "lang": "it"}, None, b"bad", partition=1)
    status, printed = command("check", **flow.options, redis=redis_url)
    assert status == 0 and "ok    redis" in printed and "'old'" not in printed
    assert "1:0 post lang='it' text='\\x1b[2Jnew'" in printed
    assert "1:1 passed over" in printed and "1:2 dead letter" in printed
    assert (flow.committed, kafka.partitions(flow.output)) == (0, [])

    nowhere = f"{HOST}:{free_ports(1)[0]}"
    wrong = {"topics": kafka.name(), "redis": f"redis://{nowhere}", "registry": f"http://{nowhere}"}
    status, printed = command("check", **flow.options | wrong)
    assert status == 1 and all(f"FAIL  {subject}" in printed for subject in wrong)
