"""The topics that the worker creates. A backfill creates them just as it does, and runs in this process."""

import json
import time
from types import SimpleNamespace

import pytest
from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient

from servers.process import wait_until

POST = {"text": "Lovely, the train is late again", "lang": "en"}
WEEK = str(7 * 24 * 3600 * 1000)


def test_a_tombstone_erases_the_enriched_copy_of_a_compacted_input(new_flow, kafka, command):
    flow = new_flow(config={"cleanup.policy": "compact", "max.compaction.lag.ms": "100"})
    flow.send(POST, key="kept")
    flow.send(POST, key="deleted")
    worker = flow.start(mode="enrich").wait_ready()
    kafka.read(flow.output, 2)
    flow.send(None, key="deleted")
    flow.wait_done(worker)
    flow.send(POST, key="later", timestamp=int(time.time() * 1000) + 1000)
    wait_until(lambda: [r.key() for r in kafka.read(flow.output) if r.value()] == [b"kept", b"later"], "compaction")
    assert not flow.events(worker, "topic_settings")

    # A backfill must not put an old version back on top of the latest.
    flow.send(POST | {"version": 1}, key="edited", timestamp=1000)
    flow.send(POST | {"version": 2}, key="edited")
    flow.wait_done(worker)
    assert command("run", **flow.options, mode="enrich", until="2000-01-01")[0] == 0
    assert json.loads(kafka.read(flow.output)[-1].value())["version"] == 2


def test_an_enriched_output_that_cannot_be_compacted_is_bounded_and_reported(new_flow, kafka, command):
    flow = new_flow(config={"cleanup.policy": "compact"})
    options = flow.options | {"topics": f"{flow.input},{kafka.topic()}", "mode": "enrich"}
    status, printed = command("run", **options, since="2000-01-01")
    assert status == 0 and "a tombstone cannot erase" in printed
    wanted = {"cleanup.policy": "delete", "retention.ms": WEEK, "message.timestamp.type": "LogAppendTime"}
    assert flow.config_of(flow.output).items() >= wanted.items()

    by_pattern = flow.options | {"topics": None, "topic_pattern": flow.input, "output": kafka.name(), "mode": "enrich"}
    assert command("run", **by_pattern, since="2000-01-01")[0] == 0
    assert flow.config_of(by_pattern["output"]).items() >= wanted.items()

    endless = kafka.topic(config={"retention.ms": "-1"})
    printed = command("check", **options | {"dead_letter": endless})[1]
    assert f"warn  output {flow.output}: a tombstone" in printed and f"warn  output {endless}: it keeps" in printed


@pytest.mark.parametrize("refused", [["retention.bytes"], ["max.message.bytes", "message.timestamp.type"]])
def test_a_service_that_refuses_settings_still_gets_its_topics(refused, new_flow, command, monkeypatch):
    async def create_topics(admin, topics):
        if topics[0].topic_configs.keys() & refused:
            return SimpleNamespace(topic_errors=[(topics[0].name, errors.PolicyViolationError.errno, "not here")])
        return await real(admin, topics)

    real, flow = AIOKafkaAdminClient.create_topics, new_flow(config={"retention.ms": str(10**10)})
    monkeypatch.setattr(AIOKafkaAdminClient, "create_topics", create_topics)
    flow.post(1)
    status, printed = command("run", **flow.options, since="2000-01-01")
    assert status == 0 and "the cluster refused our" in printed and all(name in printed for name in refused)
    assert flow.flagged_ids() == flow.sent
    assert {flow.config_of(name)["retention.ms"] for name in (flow.output, flow.dead_letter)} == {str(10**10)}
