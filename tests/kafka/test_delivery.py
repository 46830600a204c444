"""Nothing is lost, wherever the worker or the broker dies, and a graceful stop repeats nothing."""

import contextlib
import signal

import pytest
import uvloop
from aiokafka import AIOKafkaProducer, errors
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, NewPartitions

from deadpan.kafka import patches
from kafka_client import KafkaClient
from servers.process import wait_until

SLOW = "seconds-a-post=0.001"


def wait_busy(worker):
    done = worker.metric("deadpan_records_total")
    worker.until(lambda: worker.metric("deadpan_records_total") > done, "some more records")


def test_joining_leaving_and_added_partitions_make_no_duplicates(new_flow, kafka):
    flow = new_flow(4)
    flow.post(4000)
    first = flow.start(SLOW, commit_interval=10)
    wait_busy(first)
    second = flow.start(SLOW, commit_interval=10).wait_ready()
    flow.post(4000)
    wait_busy(first)
    assert first.stop() == 0
    assert 0 < flow.committed < 8000
    kafka.admin.create_partitions([NewPartitions(flow.input, 6)])[flow.input].result()
    second.until(lambda: second.metric("deadpan_assigned_partitions") == 6, "the added partitions")
    flow.post(10, partition=5)
    assert second.stop() == 0
    flow.wait_done(flow.start())
    assert flow.flagged_ids() == flow.sent


def test_a_killed_worker_and_one_suspended_past_its_session_lose_nothing(new_flow):
    flow = new_flow(4)
    suspended, killed = (flow.start(SLOW, session_timeout=3) for _ in range(2))
    killed.until(lambda: [w.metric("deadpan_assigned_partitions") for w in (suspended, killed)] == [2, 2], "sharing")
    flow.post(3000)
    wait_busy(suspended)
    suspended.process.send_signal(signal.SIGSTOP)
    killed.until(lambda: killed.metric("deadpan_assigned_partitions") == 4, "the takeover")
    flow.post(1000)
    wait_busy(killed)
    killed.kill()
    suspended.process.send_signal(signal.SIGCONT)
    flow.wait_done(suspended)
    assert set(flow.flagged_ids()) == set(flow.sent)
    assert suspended.stop() == 0


def test_a_model_that_raises_in_the_first_batch_commits_nothing_and_logs_no_text(flow):
    flow.post(500)
    worker = flow.start('raise="id": "0"')
    assert worker.wait() == 1
    assert flow.committed == 0
    assert flow.events(worker, "failed")[0]["cause"] == "ValueError"
    assert "Oh great" not in worker.log
    flow.wait_done(flow.start())
    assert flow.flagged_ids() == flow.sent


def test_an_output_that_refuses_writes_stops_the_worker_with_nothing_more_committed(flow, kafka):
    def limit_output(size):
        change = ConfigEntry("max.message.bytes", str(size), incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource("topic", flow.output, incremental_configs=[change])
        kafka.admin.incremental_alter_configs([resource])[resource].result()
        wait_until(lambda: flow.config_of(flow.output)["max.message.bytes"] == str(size), "the broker to apply it")

    flow.post(10)
    worker = flow.start()
    flow.wait_done(worker)
    limit_output(100)
    flow.post(100)
    assert worker.wait() == 1
    assert "max.message.bytes" in flow.events(worker, "failed")[0]["cause"]
    assert (flow.committed, flow.letters()) == (10, [])
    limit_output(1 << 20)
    flow.wait_done(flow.start())
    assert flow.flagged_ids() == flow.sent


def test_a_stuck_batch_fails_liveness_and_then_ends_the_process(flow):
    flow.post(1)
    worker = flow.start("hang=stuck", liveness_timeout=2, stall_timeout=4)
    flow.wait_done(worker)
    assert worker.get("/healthz")[0] == 200
    flow.send({"text": "stuck"})
    worker.until(lambda: worker.get("/healthz")[0] == 503, "liveness to fail")
    assert worker.metric("deadpan_lag_records") == 1
    assert worker.wait() == 1
    assert "no progress" in flow.events(worker, "failed")[0]["cause"]
    assert flow.committed == 1


def test_a_batch_longer_than_the_session_keeps_the_partitions_and_idleness_is_healthy(flow):
    flow.post(1)
    worker = flow.start("seconds-a-post=3", session_timeout=2, liveness_timeout=5)
    flow.wait_done(worker)
    worker.until(lambda: worker.metric("deadpan_seconds_since_progress") == 0, "progress to show")
    with pytest.raises(TimeoutError):
        worker.until(lambda: worker.metric("deadpan_seconds_since_progress"), "a stall", timeout=2.2)
    assert worker.metric("deadpan_rebalances_total") == 1


def test_a_deleted_output_is_not_made_again_and_nothing_is_committed_into_it(flow, kafka):
    worker = flow.start().wait_ready()
    flow.delete(flow.output)
    flow.post(5)
    assert worker.wait(timeout=20) == 1
    assert f"{flow.output} was deleted" in flow.events(worker, "failed")[0]["cause"]
    assert (flow.committed, kafka.partitions(flow.output)) == (0, [])


def test_an_input_that_is_made_again_is_read_from_its_beginning(new_flow, kafka):
    def make_again(count):
        flow.delete(flow.input)
        kafka.topic(name=flow.input, partitions=2)
        flow.post(count)
        return set(flow.sent[-count:])

    flow = new_flow(2)
    flow.post(1000)
    worker = flow.start(SLOW)
    wait_busy(worker)
    worker.process.send_signal(signal.SIGSTOP)
    second = make_again(1500)
    worker.process.send_signal(signal.SIGCONT)
    worker.until(lambda: second <= set(flow.flagged_ids()), "a flag for each new post")
    worker.until(lambda: flow.events(worker, "topic_recreated") and flow.committed, "a commit in the new topic")
    assert flow.events(worker, "topic_recreated")[0]["topic"] == flow.input
    assert worker.stop() == 0

    # A worker may commit an old offset to the new topic, and die before it notices.
    with contextlib.closing(kafka.consumer(flow.group)) as consumer:
        stale = consumer.committed(kafka.partitions(flow.input), 30)
        third = make_again(2000)
        consumer.commit(offsets=stale, asynchronous=False)
    assert flow.committed == sum(max(partition.offset, 0) for partition in stale) > 0
    flow.wait_done(flow.start())
    assert third <= set(flow.flagged_ids())


def test_a_request_on_a_socket_that_was_just_reset_is_an_outage_to_retry(kafka):
    async def ask_across_a_reset():
        async with AIOKafkaProducer(bootstrap_servers=kafka.address) as producer:
            await patches.topic_ids(producer, [topic])
            for connection in producer.client._conns.values():
                connection._writer.transport.abort()  # As the loop does when the peer resets it.
            with pytest.raises(errors.KafkaConnectionError):
                await patches.topic_ids(producer, [topic])
            return await patches.topic_ids(producer, [topic])

    topic = kafka.topic()
    assert list(uvloop.run(ask_across_a_reset())) == [topic]


def test_a_broker_restart_is_waited_out(new_flow, secure_broker):
    flow = new_flow(3, client=KafkaClient(secure_broker.address))
    flow.post(3000)
    worker = flow.start(SLOW)
    wait_busy(worker)
    secure_broker.stop()
    try:
        worker.until(lambda: worker.get("/readyz")[0] == 503, "readiness to fail")
    finally:
        secure_broker.start()
    flow.post(100)
    flow.wait_done(worker)
    assert set(flow.flagged_ids()) == set(flow.sent)
    assert worker.metric("deadpan_outage_retries_total", service="kafka") > 0
    assert worker.stop() == 0
