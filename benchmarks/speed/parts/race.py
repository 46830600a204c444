"""The worker against its rivals and its limit, and what follows from its speed: scaling and sizing."""

import contextlib
import math
import statistics
from functools import partial

from benchmarks import ROOT, table
from benchmarks.speed import installs
from benchmarks.speed.bench import ROUNDS, encoded

ROUND = 40_000
RIVALS = "benchmarks.speed.rivals"
POSTS_A_DAY, PEAK_FACTOR = 500_000_000, 3


def race(bench):
    """Rounds take turns, so that a slow minute of the machine falls on every contestant. Each reports its median."""
    quix = {"PYTHONPATH": f"{installs.quix()}:{ROOT}"}
    entrants = {  # Name: posts in a round, and how to start it.
        "`fast`": (ROUND, {}),
        "`accurate`": (3_000, {"profile": "accurate"}),
        "Quix Streams, `apply`": (8_000, {"program": ("-m", f"{RIVALS}.quix", "apply"), "env": quix}),
        "Quix Streams, batched": (ROUND, {"program": ("-m", f"{RIVALS}.quix", "batched"), "env": quix}),
        "Plain Faust agent": (4_000, {"program": ("-m", f"{RIVALS}.faust_agent"), "env": {"PYTHONPATH": str(ROOT)}}),
    }
    with contextlib.ExitStack() as stack:
        running = {name: stack.enter_context(bench.contestant(**how)) for name, (_, how) in entrants.items()}
        timers = {name: (entrants[name][0], contestant.time) for name, contestant in running.items()}
        timers["No Kafka"] = ROUND, partial(bench.time_script, f"{RIVALS}.no_kafka")
        rounds, feed = {name: [] for name in timers}, bench.feeds.mixed()
        for _ in range(ROUNDS):
            values = encoded(bench.take(feed, ROUND))
            for name, (count, timer) in timers.items():
                rounds[name].append(timer(values[: bench.scaled(count)]).rate)
        memory = {name: contestant.peak_megabytes() for name, contestant in running.items()}
    rounds["XLM-R base"] = [bench.time_script(f"{RIVALS}.transformer", encoded(bench.take(feed, 512))).rate]
    rate = {name: statistics.median(rates) for name, rates in rounds.items()}

    table.heading("Per core", "Contestant", "Posts a CPU-second", "Slowest and fastest round", "µs a post", "Peak MB")
    for name, rates in rounds.items():
        spread = f"{min(rates):,.0f} to {max(rates):,.0f}" if len(rates) > 1 else ""
        peak = round(memory[name]) if name in memory else ""
        table.row(name, f"{rate[name]:,.{int(rate[name] < 100)}f}", spread, f"{1e6 / rate[name]:,.1f}", peak)

    table.heading("Ratios", "Of", "To", "Ratio")
    rivals = [name for name in rate if name not in ("`fast`", "`accurate`")]
    for ours, theirs in [*(("`fast`", rival) for rival in rivals), ("`accurate`", "XLM-R base")]:
        ratio = rate[ours] / rate[theirs]
        table.row(ours, theirs, f"{ratio:,.{2 * (ratio < 20)}f}")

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
            with bench.contestant(workers=workers, profile=profile) as contestant:
                timing = contestant.time(encoded(bench.take(bench.feeds.mixed(), count)))
            alone = alone or timing
            speed, gain = round(timing.posts / timing.wall), f"{alone.wall / timing.wall:.2f}"
            table.row(f"`{profile}`", workers, speed, gain, round(timing.rate))
