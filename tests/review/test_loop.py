"""Follows docs/review.md from top to bottom on real Kafka, running each of its commands as it is written."""

import random
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np

from deadpan.classify.bundle import SHIPPED, Bundle
from deadpan.review.record import ReviewRecord

PAGE = Path(__file__).parents[2] / "docs" / "review.md"

# This airline's passengers have an idiom that no shipped model knows.
ENDINGS = {
    "mock_praise": ["gold medal for Zephyr, pure Zephyr magic"] * 4,
    "sincere_praise": ["the crew were kind and helpful", "a smooth and pleasant trip"],
    "other": ["is the lounge open", "my bag is missing"],
}
CITIES = ("Lisbon", "Oslo", "Dublin", "Vienna", "Porto", "Malta", "Riga", "Turin", "Bergen", "Cork", "Nice", "Split")
BATCH = 200


def test_the_page_leads_from_a_feed_to_a_better_model(kafka, start_worker, start_review, command):
    stem, draw, truth = kafka.name("airline"), random.Random(0), {}
    page = PAGE.read_text().replace("localhost:9092", kafka.address).replace("airline-", f"{stem}-")
    posts, flags, review = kafka.topic(name=f"{stem}-posts"), f"{stem}-flags", f"{stem}-review"
    Path("deadpan.toml").write_text(re.search(r"```toml.*\n([^`]*)", page)[1])
    lines = "".join(re.findall(r"```sh\n([^`]*)", page)).splitlines()
    collect, label, *split, train, prove, try_live, copy, roll_out = lines

    def post():
        kind, ending = draw.choice([(kind, ending) for kind in ENDINGS for ending in ENDINGS[kind]])
        text = "Flight {} from {} to {}, {}".format(len(truth), *draw.sample(CITIES, 2), ending)
        truth[text] = kind
        return {"id": text, "text": text, "lang": "en"}

    def serve(line, batches):
        """The new posts' flags, and the worker, which is still running."""
        words, start = shlex.split(line)[2:], len(truth)
        given = dict(zip((word[2:] for word in words[::2]), words[1::2], strict=True))
        worker = start_worker(brokers=None, profile=None, **given)
        for _ in range(batches):
            kafka.produce(posts, [post() for _ in range(BATCH)])
            worker.until(lambda: kafka.size(flags) >= len(truth), "the flags")
        return [flag for flag in kafka.read_json(flags) if flag["source"]["offset"] >= start], worker

    def corrected(made, kind):
        return np.mean([flag["action"] != "keep" for flag in made if truth[flag["id"]] == kind])

    def models(made):
        return {flag["model"].partition("@")[2] for flag in made}

    for _ in range(2):  # Each start has ten minutes' worth to give.
        before, worker = serve(collect, 5)
        assert worker.stop() == 0
    chosen = [ReviewRecord.decode(record.value()) for record in kafka.read(review)]
    assert 50 < len(chosen) < 2 * 125
    assert 0.5 < sum(record.stands_for for record in chosen) / len(truth) < 1.5

    sitting = start_review(*shlex.split(label)[2:], "--port", 0)
    assert {sitting.label(truth.get) for _ in chosen} == {record.text for record in chosen}
    sitting.kill()

    subprocess.run("\n".join(split), shell=True, check=True)
    for line in (train, prove):
        finished = command(*shlex.split(line)[1:])
        assert finished.status == 0, finished.out + finished.err
    assert "candidate (new) against shipped (old)" in finished.out

    during, worker = serve(try_live, 1)
    worker.until(lambda: worker.metric("deadpan_review_posts_total", reason="disagreement"), "a disagreement")
    assert worker.metric("deadpan_candidate_posts_total") >= worker.metric("deadpan_candidate_disagreements_total") > 0
    assert worker.stop() == 0
    assert models(during) == models(before) == {Bundle.describe(SHIPPED / "en-fast").version}
    assert any(record["candidate"] for record in kafka.read_json(review))

    subprocess.run(copy, shell=True, check=True)
    after, _ = serve(roll_out, 1)
    assert models(after) == {Bundle.describe(Path("candidate/en")).version}
    assert corrected(after, "mock_praise") > corrected(before, "mock_praise") + 0.2
    assert corrected(after, "sincere_praise") <= 0.01
