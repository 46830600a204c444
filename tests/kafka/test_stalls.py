"""No record within the limits, and no one topic or partition, holds up the rest."""

import json

import psutil

POST = {"text": "Lovely, the train is late again", "lang": "en"}


def test_a_quiet_partition_waits_neither_for_a_backlog_nor_for_a_long_page(new_flow, kafka):
    flow = new_flow(3)
    flow.post(40_000, partition=0)
    flow.send([{"text": "ok", "lang": "en"}] * 30_000, partition=1)
    worker = flow.start("seconds-a-post=0.002", liveness_timeout=3).wait_ready()
    kafka.read(flow.output, 1)
    for number in range(3):
        before = kafka.size(flow.output)
        flow.send(POST | {"id": f"quiet {number}"}, partition=2)
        key = f"quiet {number}".encode()
        worker.until(lambda key=key: key in {flag.key() for flag in kafka.read(flow.output)}, "the quiet post's flag")
        assert kafka.size(flow.output) - before < 1500  # Three seconds of the backlog's.
    assert worker.get("/healthz")[0] == 200
    assert worker.stop() == 0
    assert flow.committed == kafka.size(flow.output)  # The page is neither published nor committed in part.


def test_pages_are_flagged_one_by_one_and_scoring_a_long_one_is_progress(new_flow, kafka):
    flow = new_flow(4)
    for page in range(8):
        flow.send([POST | {"id": f"{page}-{number}"} for number in range(100)], partition=page % 4)
    flow.send([POST | {"id": f"long-{number}"} for number in range(2000)], partition=0)
    worker = flow.start("seconds-a-post=0.002", stall_timeout=3).wait_ready()
    assert worker.until(lambda: kafka.size(flow.output), "the first page's flags") <= 500
    flow.wait_done(worker)
    flags = kafka.read_json(flow.output)
    assert len({flag["id"] for flag in flags}) == len(flags) == 2800


def test_an_unreadable_or_deleted_topic_is_paused_alone_and_resumes_by_itself(flow, kafka):
    def wait_paused(topic, reason, value):
        worker.until(lambda: worker.metric("deadpan_topic_paused", topic=topic, reason=reason) == value, reason)

    junk, doomed = kafka.topic("junk"), kafka.topic("doomed")
    kafka.produce(junk, [b"junk"] * 20_000)
    worker = flow.start(topics=f"{junk},{doomed},{flow.input}", liveness_timeout=3).wait_ready()
    wait_paused(junk, "unreadable", 1)
    flow.delete(doomed)
    wait_paused(doomed, "missing", 1)
    flow.post(10)
    flow.wait_done(worker)
    assert flow.flagged_ids() == flow.sent
    assert 1000 <= kafka.committed(flow.group, junk) == kafka.size(flow.dead_letter) < 10_000
    assert worker.metric("deadpan_lag_records", topic=junk) == 20_000 - kafka.size(flow.dead_letter)
    assert worker.get("/healthz")[0] == 200
    assert "not JSON" in flow.events(worker, "topic_paused")[0]["cause"]

    for topic in (junk, kafka.topic(name=doomed)):
        kafka.produce(topic, [POST | {"id": topic}])
    assert {json.loads(flag.value())["id"] for flag in kafka.read(flow.output, 12)} >= {junk, doomed}
    assert worker.metric("deadpan_topic_paused") == 0
    assert kafka.size(flow.dead_letter) == 20_000


def test_taking_turns_does_not_hold_a_large_unpacked_batch_for_every_partition(new_flow):
    flow, padded = new_flow(12), json.dumps(POST).encode().ljust(500_000)
    one_batch = {"compression.type": "zstd", "batch.size": 10**8, "message.max.bytes": 10**8, "linger.ms": 5000}
    for partition in range(12):
        flow.send(*[padded] * 100, partition=partition, config=one_batch)
    worker, sizes = flow.start(), [0]
    process = psutil.Process(worker.process.pid)
    worker.until(lambda: sizes.append(process.memory_info().rss) or flow.committed == 1200, "the flags")
    assert max(sizes) < 500 << 20  # The batches alone are 600 MB.
