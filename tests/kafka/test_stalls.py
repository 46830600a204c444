"""No record within the limits, and no one topic or partition, holds up the rest."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

from servers.process import HOST

POST = {"text": "Lovely, the train is late again", "lang": "en"}
IN_SCHEMA_1 = b"\0\0\0\0\1"


@pytest.fixture
def registry():
    """It has one JSON Schema. It fails while `is_down`, and answers nothing while `may_answer` is clear."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            server.may_answer.wait()
            is_known = self.path.startswith("/schemas/ids/1?")
            answer = {"schema": "{}", "schemaType": "JSON"} if is_known else {"error_code": 40403}
            self.send_response_only(503 if server.is_down else 200 if is_known else 404)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        server.url, server.asked, server.is_down = f"http://{HOST}:{server.server_port}", [], True
        server.may_answer = threading.Event()
        server.may_answer.set()
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.may_answer.set()
        server.shutdown()


def test_a_topic_waits_for_the_registry_alone_and_past_the_stall_timeout(new_flow, kafka, registry):
    flow, plain = new_flow(2), kafka.topic("plain")
    for partition in (0, 1):
        flow.post(50, partition=partition)
        flow.send(IN_SCHEMA_1 + json.dumps(POST | {"id": -1 - partition}).encode(), partition=partition)
    worker = flow.start(topics=f"{flow.input},{plain}", registry=registry.url, stall_timeout=2).wait_ready()
    worker.until(lambda: worker.metric("deadpan_topic_paused", topic=flow.input, reason="registry"), "the pause")
    flow.post(100)
    kafka.produce(plain, [POST | {"id": -3}])
    worker.until(lambda: kafka.committed(flow.group, plain) == 1, "the other topic's commit")
    assert flow.committed == kafka.size(flow.output) - 1 <= 100
    assert worker.metric("deadpan_seconds_since_progress") <= 1
    assert worker.metric("deadpan_outage_retries_total", service="registry") > 0
    assert flow.events(worker, "registry_unavailable")[0]["topic"] == flow.input

    flow.delete(plain)  # What was held is given up, and must be read again. Now there is nothing else to do.
    worker.until(lambda: worker.metric("deadpan_seconds_since_progress") >= 3, "the outage to last")
    registry.is_down = False
    flow.wait_done(worker)
    assert (flow.flagged_ids(), flow.letters()) == (["-3", "-2", "-1", *flow.sent], [])
    assert worker.metric("deadpan_topic_paused", reason="registry") == 0


def test_junk_that_a_slow_registry_must_be_asked_about_holds_up_no_other_topic(flow, kafka, registry):
    junk, registry.is_down = kafka.topic("junk"), False
    registry.may_answer.clear()
    kafka.produce(junk, [b"\0" + number.to_bytes(4) for number in range(2, 52)])
    worker = flow.start(topics=f"{junk},{flow.input}", registry=registry.url)
    worker.until(lambda: registry.asked, "the first question")
    flow.post(10)
    flow.wait_done(worker)
    assert (flow.flagged_ids(), kafka.committed(flow.group, junk)) == (flow.sent, 0)
    registry.may_answer.set()
    worker.until(lambda: kafka.committed(flow.group, junk) == 50, "the junk's commit")
    assert [int(ours["offset"]) for _, ours in flow.letters()] == list(range(50))


def test_posts_between_two_runs_of_junk_are_not_left_unread(flow):
    flow.send(*[b"junk"] * 5000)
    flow.post(5000)
    flow.send(*[b"junk"] * 100)
    flow.wait_done(flow.start())
    assert flow.flagged_ids() == flow.sent


def test_a_quiet_partition_waits_neither_for_a_backlog_nor_for_a_long_page(new_flow, kafka):
    flow = new_flow(3)
    flow.post(20_000, partition=0)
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
