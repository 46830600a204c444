"""The review topic, a candidate's trial, and polarity: what the worker adds beside each flag."""

import json
import shutil

from deadpan.classify.bundle import SHIPPED
from deadpan.review.record import ReviewRecord


def eager_bundle(folder):
    """A copy of `en-fast` that finds irony and mock praise in everything."""
    shutil.copytree(SHIPPED / "en-fast", folder)
    manifest = json.loads((folder / "manifest.json").read_text())
    for stage in manifest["routes"]["en"]["stages"]:
        for calibration in stage["heads"].values():
            calibration["bias"] += 30
    (folder / "manifest.json").write_text(json.dumps(manifest))


def test_a_candidate_changes_no_output_and_its_disagreements_go_for_review(flow, kafka, pipeline, tmp_path):
    eager_bundle(tmp_path / "candidate" / "en")
    review = kafka.name("review")
    posts = [{"id": str(number), "text": f"The meeting is in room {number}", "lang": "en"} for number in range(200)]
    flow.send(*posts, {"id": "it", "text": "Buongiorno a tutti", "lang": "it"})
    worker = flow.start(review_topic=review, candidate=tmp_path / "candidate")
    flow.wait_done(worker)

    flags = kafka.read_json(flow.output)
    assert {flag["model"] for flag in flags} == {pipeline.models["en"], pipeline.models["it"]}
    kept = sum(flag["action"] == "keep" and flag["lang"] == "en" for flag in flags)
    assert worker.metric("deadpan_candidate_posts_total") == 200
    assert worker.metric("deadpan_candidate_disagreements_total", route="en") >= kept > 100
    chosen = [ReviewRecord.decode(record.value()) for record in kafka.read(review)]
    assert 10 < len(chosen) == worker.metric("deadpan_review_posts_total") < 100
    for one in (one for one in chosen if one.reason == "disagreement"):
        assert one.text == posts[one.flag.source.offset]["text"] and one.candidate.action != one.flag.action
        assert one.candidate.model == flow.events(worker, "started")[0]["candidate"]["en"] != one.flag.model
    assert worker.metric("deadpan_review_posts_total", reason="disagreement") > 10
    assert flow.config_of(review)["retention.ms"] == str(3 * 24 * 3600 * 1000)

    # The loss of the review topic costs only its posts.
    flow.delete(review)
    flow.send(*[{"text": "Lovely /s", "lang": "en"}] * 100)
    flow.wait_done(worker)
    assert worker.metric("deadpan_review_dropped_total") > 0
    assert worker.stop() == 0


def test_a_polarity_outside_its_scale_is_counted_and_its_post_still_flagged(flow, kafka):
    flow.send(*({"text": "Lovely /s", "lang": "en", "stars": stars} for stars in (5, 17171, 1)))
    worker = flow.start(polarity_field="stars", polarity_scale="stars")
    flow.wait_done(worker)
    flags = kafka.read_json(flow.output)
    assert [flag["action"] for flag in flags] == ["invert"] * 3
    assert [flag["polarity"] for flag in flags] == [3 + 2 * flags[0]["weight"], None, 1]
    assert worker.metric("deadpan_polarity_out_of_scale_total", topic=flow.input) == 1
    assert "stars" in flow.events(worker, "polarity_out_of_scale")[0]["reasons"][flow.input]
    assert "17171" not in worker.log
