import os
import subprocess
import sys

from deadpan.classify.markers import find_marker
from deadpan.demo import sample_posts


def demo(*arguments, **environment):
    command = [sys.executable, "-m", "deadpan", "demo", *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=120)


def test_the_demo_shows_every_route_and_corrects_polarity_whatever_the_user_has_configured():
    done = demo(DEADPAN_TLS="true", DEADPAN_MODE="enrich")
    assert (done.returncode, done.stderr) == (0, "")
    columns = ("route", "mock", "action", "before", "after", "meant", "text")
    rows = [dict(zip(columns, line.split(maxsplit=6), strict=False)) for line in done.stdout.splitlines()]
    shown = {row["text"]: row for row in rows if "text" in row}
    rows = [shown[post["text"]] for post in sample_posts()]

    for meant in ("sincere", "ironic"):
        assert {row["route"] for row in rows if row["meant"] == meant} >= {"en", "it", "es-ES", "es-MX", "es-CU"}
    for row in rows:
        if row["meant"] == "ironic":
            assert row["action"] == "invert" and float(row["before"]) > 0 > float(row["after"]), row
        else:
            assert row["action"] in ("keep", "skipped") and row["before"] == row["after"], row
    assert not any(find_marker(post["text"]) for post in sample_posts())


def test_the_demo_says_why_its_worker_stopped(tmp_path):
    (tmp_path / "manifest.json").write_text("{")
    done = demo("--models", str(tmp_path))
    assert done.returncode == 2
    assert "is damaged" in done.stderr and done.stderr.count("\n") == 1
