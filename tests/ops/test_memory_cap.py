"""Records past the limits are refused by a process that has no room to hold them."""

import json
import shutil
import subprocess
import sys

import pytest

CAP = 512 << 20
GOOD = b'{"text": "What a day", "lang": "en"}'
PAST_A_LIMIT = [
    b'{"text": "%s"}' % (b"a" * 40_001),
    b'{"text": "ok", "x": %s}' % (b"[" * 400_000 + b"]" * 400_000),
    b'{"text": "ok", "x": "%s"}' % (b"a" * (1 << 20)),
]


@pytest.fixture
def capped():
    if not shutil.which("prlimit"):
        pytest.skip("capping memory needs Linux's prlimit")
    # Each BLAS thread reserves a buffer, so on a machine with many cores they would use up the cap.
    return ["env", "OPENBLAS_NUM_THREADS=1", "prlimit", f"--data={CAP}", sys.executable, "-m", "deadpan"]


def test_score_refuses_them_and_a_line_larger_than_its_memory(capped):
    with subprocess.Popen(
        [*capped, "score", "--profile", "fast"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as score:
        score.stdin.write(b"\n".join([*PAST_A_LIMIT, b'{"text": "']))
        for _ in range(CAP >> 20):
            score.stdin.write(b"a" * (1 << 20))
        printed, _ = score.communicate(b'"}\n' + GOOD)
    assert [json.loads(line)["status"] for line in printed.splitlines()] == ["rejected"] * 4 + ["scored"]
    assert score.returncode == 1


def test_the_worker_dead_letters_a_backlog_of_them_larger_than_its_memory(capped, kafka, start_worker):
    posts, names = kafka.topic(partitions=4), {name: kafka.name(name) for name in ("output", "dead_letter", "group")}
    count = CAP // sum(map(len, PAST_A_LIMIT)) + 1
    kafka.produce(posts, [*PAST_A_LIMIT * count, GOOD], config={"compression.type": "zstd"})
    worker = start_worker(program=capped, topics=posts, compression="zstd", max_bad_share=1, **names)
    worker.until(lambda: worker.metric("deadpan_records_total") == 3 * count + 1, "every record", 120)
    assert (kafka.size(names["output"]), kafka.size(names["dead_letter"])) == (1, 3 * count)
