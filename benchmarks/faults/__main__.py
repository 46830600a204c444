"""Run workers through every fault on brokers of their own, and check that each input has its flag or dead letter."""

import argparse
import contextlib
import random
import signal
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks import corpus, table
from benchmarks.faults.scenarios import FULL, SCENARIOS, SHORT, Stage, install_bundles
from benchmarks.faults.trial import Trial
from kafka_client import KafkaClient
from servers.kafka_broker import PASSWORD
from servers.kafka_cluster import KafkaCluster
from servers.redis_server import RedisServer

TRICKLE = 200
BROKER = {
    # A restarted broker has to wait for its old session to end, which by default takes 9 seconds.
    "broker.session.timeout.ms": 4000,
    "broker.heartbeat.interval.ms": 500,
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "allow.everyone.if.no.acl.found": "true",
    # Until the controllers have a leader, only a super user may vote. Workers must not be one, or no ACL binds them.
    "early.start.listeners": "CONTROLLER",
    "super.users": "User:controller",
    "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:SASL_PLAINTEXT",
    "sasl.mechanism.controller.protocol": "PLAIN",
    "listener.name.controller.sasl.enabled.mechanisms": "PLAIN",
    "listener.name.controller.plain.sasl.jaas.config": "org.apache.kafka.common.security.plain.PlainLoginModule"
    f' required username="controller" password="{PASSWORD}" user_controller="{PASSWORD}";',
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__)
    corpus.add_corpora_option(parser)
    parser.add_argument("--short", action="store_true", help="Each fault once, with a tenth of the posts.")
    parser.add_argument("--brokers", type=int, choices=(1, 3), default=3, help="Every topic has a replica on each.")
    parser.add_argument("--only", nargs="+", choices=SCENARIOS, default=list(SCENARIOS), metavar="FAULT")
    parser.add_argument("--seed", type=int, default=0, help="Chooses the victims and the moments.")
    parser.add_argument("--logs", type=Path, help="Keep the workers' logs in a new folder under this one.")
    arguments = parser.parse_args()
    scenarios = [SCENARIOS[name] for name in arguments.only if SCENARIOS[name].brokers <= arguments.brokers]
    if not scenarios:
        parser.error("those faults need --brokers 3")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the brokers' data is removed.
    size, posts = SHORT if arguments.short else FULL, corpus.posts(arguments.corpora)
    next(posts)  # Reads the corpora before any clock runs.
    print(table.machine())

    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="deadpan-faults-")))
        folder = Path(tempfile.mkdtemp(dir=arguments.logs)) if arguments.logs else scratch
        cluster = stack.enter_context(KafkaCluster(scratch / "kafka", arguments.brokers, BROKER))
        redis = stack.enter_context(RedisServer(scratch / "redis"))
        kafka = KafkaClient(cluster.address)
        options = {"profile": "fast", "session_timeout": size.session_timeout, "commit_interval": size.commit_interval}
        models = install_bundles(folder / "models")
        with Trial(kafka, folder, posts, TRICKLE, redis=redis.url, models=models, **options) as trial:
            stage = Stage(trial, cluster, redis, size, random.Random(arguments.seed))
            passed = run_faults(stage, scenarios)
        with Trial(kafka, folder, posts, TRICKLE, **options) as trial:
            passed &= checker_sees_early_commits(trial, size)
    print("\nPassed." if passed else "\nFAILED.")
    return 0 if passed else 1


def run_faults(stage, scenarios):
    columns = ("Posts", "Bad records", "Lost", "Wrong", "Duplicates", "Exits", "Recovery: median, worst", "Verdict")
    table.heading("Faults", "Fault", *columns)
    trial, passed, total = stage.trial, True, 0
    for run in scenarios:
        trial.resize(run.workers)
        with trial.feed:
            moments = list(run(stage))
            trial.settle()
        trial.settle()
        audit, exits = trial.checker.audit(), len(trial.exits)
        trial.exits.clear()
        sound = audit.posts and not audit.lost and not audit.wrong
        sound = sound and (run.check(audit) if run.check else not audit.pointers)
        sound = sound and not (run.graceful and (audit.duplicates or exits))
        times = [audit.recovery(moment) for moment in moments]
        title = f"{run.title}, {len(times)} times" if len(times) > 2 else run.title
        recovery = f"{statistics.median(times):.1f} s, {max(times):.1f} s" if times else ""
        counts = (audit.posts, audit.bad_records, audit.lost, audit.wrong, audit.duplicates, exits)
        table.row(title, *counts, recovery, "ok" if sound else "FAILED")
        passed, total = passed and bool(sound), total + audit.posts
    print(f"\n{total:,} posts in all.")
    return passed


def checker_sees_early_commits(trial, size):
    """A checker that cannot fail proves nothing, so give it a worker that commits first, and kill that worker."""
    trial.workers.append(trial.launch("commits_first"))
    trial.feed.send_mixed(size.burst)
    trial.settle()
    trial.workers.pop().kill()
    trial.workers.append(trial.launch())
    trial.feed.send_mixed(size.burst)
    trial.settle()
    audit = trial.checker.audit()
    print(f"With the commit order broken on purpose, the checker finds {audit.lost:,} records lost.")
    return audit.lost > 0


if __name__ == "__main__":
    sys.exit(main())
