"""The worker against its rivals and its limit, and what follows from its speed: scaling and sizing."""

import contextlib
import math
import statistics
import subprocess
import sys
from functools import partial

import msgspec

from benchmarks import ROOT, table
from benchmarks.speed.bench import WARM_UP
from servers.kafka_broker import CACHE

ROUNDS, ROUND = 3, 50_000
QUIX = "quixstreams==3.28.1"
RIVALS = "benchmarks.speed.rivals"
POSTS_A_DAY, PEAK_FACTOR = 500_000_000, 3


def race(bench):
    """Rounds take turns, so that a slow minute of the machine falls on every contestant. Each reports its median."""
    quix = {"PYTHONPATH": f"{_install_quix()}:{ROOT}"}
    entrants = {  # Name: posts in a round, and how to start it.
        "`fast`": (ROUND, {}),
        "`accurate`": (3_000, {"profile": "accurate"}),
        "Quix Streams, `apply`": (8_000, {"program": ("-m", f"{RIVALS}.quix", "apply"), "env": quix}),
        "Quix Streams, batched": (ROUND, {"program": ("-m", f"{RIVALS}.quix", "batched"), "env": quix}),
        "Plain Faust agent": (4_000, {"program": ("-m", f"{RIVALS}.faust_agent"), "env": {"PYTHONPATH": str(ROOT)}}),
    }
    with contextlib.ExitStack() as stack:
        warm_up = _encode(bench.posts[-WARM_UP:])
        lanes = {name: stack.enter_context(bench.lane(warm_up, **how)) for name, (_, how) in entrants.items()}
        timers = {name: (entrants[name][0], lane.time) for name, lane in lanes.items()}
        timers["No Kafka"] = ROUND, partial(bench.time_script, f"{RIVALS}.no_kafka")
        rounds = {name: [] for name in timers}
        for number in range(ROUNDS):
            for name, (count, timer) in timers.items():
                rounds[name].append(timer(_encode(bench.take(count, number * ROUND))).rate)
        memory = {name: lane.peak_megabytes() for name, lane in lanes.items()}
    rounds["XLM-R base"] = [bench.time_script(f"{RIVALS}.transformer", _encode(bench.take(512))).rate]
    rate = {name: statistics.median(rates) for name, rates in rounds.items()}

    table.heading("Per core", "Contestant", "Posts a CPU-second", "Slowest and fastest round", "µs a post", "Peak MB")
    for name, rates in rounds.items():
        spread = f"{min(rates):,.0f} to {max(rates):,.0f}" if len(rates) > 1 else ""
        peak = round(memory[name]) if name in memory else ""
        table.row(name, f"{rate[name]:,.{int(rate[name] < 100)}f}", spread, f"{1e6 / rate[name]:,.1f}", peak)

    table.heading("Ratios", "Of", "To", "Ratio", "Target")
    for ours, theirs, target in (
        ("`fast`", "XLM-R base", 1000),
        ("`accurate`", "XLM-R base", 50),
        ("`fast`", "Quix Streams, `apply`", 2),
        ("`fast`", "Quix Streams, batched", 1),
        ("`fast`", "Plain Faust agent", 6),
        ("`fast`", "No Kafka", 0.75),
    ):
        ratio = rate[ours] / rate[theirs]
        table.row(
            ours, theirs, f"{ratio:,.{2 * (ratio < 20)}f}", f"{target:,}: {'met' if ratio >= target else 'MISSED'}"
        )

    mean = POSTS_A_DAY / 86_400
    columns = ("Cores busy, on average", f"Workers for {PEAK_FACTOR} times the average, each half busy", "GB for those")
    table.heading(f"{POSTS_A_DAY:,} posts a day", "Profile", *columns)
    for name in ("`fast`", "`accurate`"):
        workers = math.ceil(mean * PEAK_FACTOR / (rate[name] / 2))
        table.row(name, f"{mean / rate[name]:.2f}", workers, f"{workers * memory[name] / 1000:.1f}")


def scaling(bench):
    table.heading("Scaling", "Profile", "Workers", "Posts a second, by the clock", "Against one", "Posts a CPU-second")
    for profile, count in (("fast", 2 * ROUND), ("accurate", 8_000)):
        alone = None
        for workers in (1, 2):
            with bench.lane(_encode(bench.posts[-WARM_UP:]), workers=workers, profile=profile) as lane:
                timing = lane.time(_encode(bench.take(count)))
            alone = alone or timing
            speed, gain = round(timing.posts / timing.wall), f"{alone.wall / timing.wall:.2f}"
            table.row(f"`{profile}`", workers, speed, gain, round(timing.rate))


def _encode(posts):
    return [msgspec.json.encode(post) for post in posts]


def _install_quix():
    """Into a folder of its own, because it pins other versions of confluent-kafka and pydantic."""
    folder = CACHE / QUIX.replace("==", "-")
    if not (folder / "quixstreams").exists():
        subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--target", folder, QUIX], check=True)
    return folder
