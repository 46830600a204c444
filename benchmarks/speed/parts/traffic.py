"""What each kind of traffic costs: by feed, beside the first release, and by route."""

import statistics
from itertools import islice

from benchmarks import table
from benchmarks.speed import installs
from benchmarks.speed.bench import ROUNDS, encoded
from benchmarks.speed.feeds import with_repeats

ROUND = {"fast": 10_000, "accurate": 1_500}
"""Three rounds of `fast` use nearly all of the customers' posts."""
ROUTES = ("en", "es", "es-ES", "es-MX", "es-CU", "it")
ROUTE_ROUND = 500


def releases(bench):
    """Both releases get the same posts in each round, and take turns."""
    columns = ("µs a post", "First release", "Times as fast", "Worst and best round")
    table.heading("Beside the first release", "Profile", "Feed", *columns)
    first, memory = {"PYTHONPATH": installs.first_release()}, {}
    for profile, count in ROUND.items():
        with bench.contestant(profile=profile) as ours, bench.contestant(profile=profile, env=first) as theirs:
            feeds = bench.feeds.distinct()
            rounds = {name: [bench.take(feed, count) for _ in range(ROUNDS)] for name, feed in feeds.items()}
            rounds["Mixed, half repeats"] = [with_repeats(bench.take(feeds["Mixed"], count)) for _ in range(ROUNDS)]
            for name, batches in rounds.items():
                pairs = [(_cost(ours, posts), _cost(theirs, posts)) for posts in batches]
                now, then = map(statistics.median, zip(*pairs, strict=True))
                gains = [old / new for new, old in pairs]
                spread = f"{min(gains):.2f} to {max(gains):.2f}"
                table.row(f"`{profile}`", name, f"{now:,.1f}", f"{then:,.1f}", f"{then / now:.2f}", spread)
            memory[profile] = round(ours.peak_megabytes()), round(theirs.peak_megabytes())
    table.heading("Memory", "Profile", "Peak MB", "First release")
    for profile, peaks in memory.items():
        table.row(f"`{profile}`", *peaks)


def routes(bench):
    """On the posts of the mixed feed that declare the route's tag."""
    posts, size = bench.take(bench.feeds.mixed(), 150_000), bench.scaled(ROUTE_ROUND)
    costs = {}
    with bench.contestant(profile="accurate") as contestant:
        for route in ROUTES:
            own = (post for post in posts if post.get("lang") == route)
            if rounds := [batch for _ in range(ROUNDS) if (batch := list(islice(own, size)))]:
                costs[route] = statistics.median(_cost(contestant, batch) for batch in rounds)
    table.heading("`accurate` by route", "Route", "µs a post", "Against the cheapest")
    for route, cost in costs.items():
        table.row(f"`{route}`", round(cost), f"{cost / min(costs.values()):.2f}")


def _cost(contestant, posts):
    return 1e6 / contestant.time(encoded(posts)).rate
