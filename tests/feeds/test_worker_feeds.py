"""Every shape, through `deadpan run` on the real broker."""

import json

from feeds.payloads import EVENTS, PAGES, SHAPES, TEXT


def test_one_worker_reads_known_mapped_and_plain_text_topics(kafka, topics, start_worker, tmp_path):
    known, mapped, texts = topics["topics"], kafka.topic("reviews"), kafka.topic("sms")
    config = tmp_path / "deadpan.toml"
    config.write_text(
        f'[feeds."reviews-*"]\ntext = "review.body"\nid = "key"\ndefault_lang = "es-MX"\n'
        f'[feeds.{texts}]\nformat = "text"\n'
    )
    kafka.produce(known, [*EVENTS.values(), *(shape() for shape in SHAPES.values()), *PAGES.values()])
    kafka.produce(mapped, [{"key": 2**70, "review": {"body": "Qué bien, otra vez es lunes y llueve en la ciudad"}}])
    kafka.produce(texts, [f"{TEXT} /s".encode()], key=b"phone-1")
    worker = start_worker(**topics | {"topics": f"{known},{mapped},{texts}"}, config=config)
    expected = len(SHAPES) + 2 * len(PAGES) + 2
    worker.until(lambda: worker.metric("deadpan_flags_total") == expected, "every flag")
    assert worker.metric("deadpan_records_total", outcome="ignored") == len(EVENTS)
    assert worker.stop() == 0

    flags = {one.key(): json.loads(one.value()) for one in kafka.read(topics["output"], expected)}
    assert (kafka.size(topics["output"]), kafka.size(topics["dead_letter"])) == (expected, 0)
    assert flags[str(2**70).encode()]["variant"] == "MX"
    assert (flags[b"phone-1"]["id"], flags[b"phone-1"]["action"]) == (f"{texts}:0:0", "invert")
