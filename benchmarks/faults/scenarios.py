"""The faults. Each strikes during a burst of posts, and yields the moments from which recovery is timed."""

import random
import shutil
import signal
import time
from dataclasses import dataclass

import msgspec
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    ResourcePatternType,
    ResourceType,
)

from benchmarks.faults.feed import DEAD_LETTER, FLAG
from benchmarks.faults.trial import PARTITIONS, Trial
from deadpan.classify.bundle import MANIFEST, SHIPPED, find_bundles
from servers.kafka_cluster import KafkaCluster
from servers.redis_server import RedisServer

WORKERS = 3


@dataclass(frozen=True)
class Size:
    burst: int
    kills: int
    repeats: int
    outage_seconds: float
    session_timeout: float
    commit_interval: float


FULL = Size(burst=20_000, kills=20, repeats=3, outage_seconds=60, session_timeout=6, commit_interval=1)
SHORT = Size(burst=2_000, kills=1, repeats=1, outage_seconds=2, session_timeout=3, commit_interval=0.2)


@dataclass
class Stage:
    trial: Trial
    cluster: KafkaCluster
    redis: RedisServer
    size: Size
    chance: random.Random

    def load(self):
        """Start a burst, and return at a random moment while the workers are busy with it."""
        self.trial.feed.burst(self.size.burst)
        time.sleep(0.03 + self.chance.random() * self.size.burst / 30_000)

    def victim(self):
        return self.chance.choice(self.trial.workers)

    def recover(self):
        self.trial.settle()
        self.trial.resize(WORKERS)

    def replicate(self):
        """Wait until every replica is in sync, so that the next broker may go."""

        def is_in_sync():
            partitions = [partition for topic in self.trial.replicas().values() for partition in topic]
            return all(len(partition.isrs) == len(self.cluster.brokers) for partition in partitions)

        self.trial.until(is_in_sync, "every replica to be in sync")

    def fail_over(self, node):
        """Kill a broker under load. The workers must catch up while it is still down."""
        self.load()
        self.cluster.brokers[node].kill()
        moment = time.time()
        self.load()
        self.trial.settle()
        self.load()
        self.cluster.brokers[node].start()
        self.replicate()
        self.recover()
        return moment


SCENARIOS = {}


def scenario(title, *, graceful=False, check=None, workers=WORKERS, brokers=1):
    """A `graceful` scenario allows no duplicate and no exit. `check` is a further condition on its audit.

    It is left out of a run with fewer than `brokers`.
    """

    def register(run):
        run.title, run.graceful, run.check, run.workers, run.brokers = title, graceful, check, workers, brokers
        SCENARIOS[run.__name__] = run
        return run

    return register


def install_bundles(folder):
    for bundle in find_bundles(SHIPPED):
        if bundle.manifest.profile == "fast":
            shutil.copytree(bundle.folder, folder / bundle.folder.name)
    return folder


@scenario("Compaction gaps in the input", graceful=True, workers=0)
def compaction(stage):
    trial, keys, versions = stage.trial, stage.size.burst // 10, 4
    for _ in range(keys * versions):
        key = str(stage.chance.randrange(keys)).encode()
        trial.feed.send_posts(1, topic=trial.compacted, key=key, awaited=False)
    trial.feed.flush()
    time.sleep(0.3)
    # Only closed segments are compacted, and a late record closes one.
    trial.feed.send_posts(1, topic=trial.compacted, key=b"last")
    trial.until(lambda: trial.checker.count(trial.compacted) <= keys + 1, "compaction")
    trial.resize(WORKERS)
    return []


@scenario("A model that raises in its first batch", graceful=True, workers=0)
def model_raises(stage):
    trial = stage.trial
    committed = trial.committed()
    stage.load()
    worker = trial.launch("model_raises")
    try:
        assert worker.wait() != 0 and "broken_worker.py" in worker.log, worker.log
    finally:
        worker.kill()
    assert all(offset <= committed.get(place, 0) for place, offset in trial.committed().items()), "it committed"
    yield time.time()
    trial.resize(WORKERS)


@scenario("Aborted transactions in the input", graceful=True)
def aborted_transactions(stage):
    feed = stage.trial.feed
    producer = stage.trial.kafka.producer({"transactional.id": stage.trial.group})
    producer.init_transactions(60)
    for commit in (False, True) * 5 + (False,):
        producer.begin_transaction()
        feed.send_posts(stage.size.burst // 5, producer=producer, awaited=commit)
        producer.flush(60)  # Or an abort would drop the records before they reach the log.
        (producer.commit_transaction if commit else producer.abort_transaction)(60)
    return []


@scenario("`kill -9`")
def kill(stage):
    for number in range(stage.size.kills):
        stage.load()
        stage.trial.kill(stage.victim())
        yield time.time()
        if number % 5 == 4:  # And another, in the midst of the rebalance.
            stage.trial.sleep(stage.chance.uniform(0, stage.size.session_timeout + 2))
            stage.trial.kill(stage.victim())
            yield time.time()
        stage.recover()


@scenario("SIGTERM, and a new worker", graceful=True)
def sigterm(stage):
    for _ in range(stage.size.repeats):
        stage.load()
        yield time.time()
        stage.trial.resize(WORKERS - 1)
        stage.load()
        stage.trial.resize(WORKERS)
        stage.trial.settle()


@scenario("SIGSTOP past the session timeout")
def sigstop(stage):
    for _ in range(stage.size.repeats):
        stage.load()
        sleeper = stage.victim().process
        sleeper.send_signal(signal.SIGSTOP)
        yield time.time()
        stage.trial.settle()  # Ends only once the others have taken its partitions.
        stage.load()
        sleeper.send_signal(signal.SIGCONT)
        stage.recover()


@scenario("Workers joining and leaving", graceful=True)
def join_and_leave(stage):
    for count in (5, 1, WORKERS)[-stage.size.repeats - 1 :]:
        stage.load()
        if count < len(stage.trial.workers):  # A newcomer takes a while to start, and until then changes nothing.
            yield time.time()
        stage.trial.resize(count)
        stage.trial.settle()


@scenario("Partitions added", graceful=True, check=lambda audit: len(audit.times) == PARTITIONS + 2)
def partitions_added(stage):
    trial = stage.trial
    stage.load()
    for topic in (trial.input, trial.output):
        trial.kafka.admin.create_partitions([NewPartitions(topic, PARTITIONS + 2)])[topic].result()
    yield time.time()
    trial.until(lambda: len(trial.kafka.partitions(trial.input)) == PARTITIONS + 2, "the new partitions")
    trial.feed.grow(PARTITIONS + 2)
    stage.load()


@scenario("A leader of the input, output or dead letters killed", brokers=3)
def leaders_killed(stage):
    trial = stage.trial
    for topic in (trial.input, trial.output, trial.dead_letter)[: stage.size.repeats + 1]:
        leaders = [partition.leader for partition in trial.replicas()[topic]]
        yield stage.fail_over(max(leaders, key=leaders.count))


@scenario("The group's coordinator killed", brokers=3)
def coordinator_killed(stage):
    for _ in range(stage.size.repeats):
        yield stage.fail_over(stage.trial.coordinator())


@scenario("Each broker restarted in turn")
def broker_restart(stage):
    for broker in stage.cluster.brokers.values():
        stage.load()
        broker.stop()
        broker.start()
        yield time.time()
        stage.replicate()


@scenario("Every broker killed, and down for a while")
def broker_outage(stage):
    stage.load()
    stage.cluster.kill()
    stage.trial.sleep(stage.size.outage_seconds)
    stage.cluster.start()
    yield time.time()
    stage.replicate()


@scenario("Redis killed", graceful=True)
def redis_killed(stage):
    def total(event):
        return sum(worker.metric("deadpan_redis_total", event=event) for worker in stage.trial.workers)

    missed = total("write_misses")
    stage.load()
    stage.redis.kill()
    yield time.time()
    stage.load()
    stage.trial.settle()
    stage.trial.until(lambda: total("write_misses") > missed, "the misses to be counted")
    written = total("written")
    stage.redis.start()
    stage.trial.until(lambda: total("written") > written, "the workers to find Redis again")


@scenario("The output topic refusing writes")
def writes_refused(stage):
    trial, admin = stage.trial, stage.trial.kafka.admin
    topic = (ResourceType.TOPIC, trial.output, ResourcePatternType.LITERAL, "User:*", "*")
    rules = [(*topic, AclOperation.ALL, AclPermissionType.ALLOW), (*topic, AclOperation.WRITE, AclPermissionType.DENY)]
    stage.load()
    _wait(admin.create_acls([AclBinding(*rule) for rule in rules]))
    trial.until(lambda: trial.exits, "a worker to give up")
    trial.sleep(stage.size.outage_seconds / 6)
    _wait(admin.delete_acls([AclBindingFilter(*rule) for rule in rules]))
    yield time.time()


@scenario(
    "Records too large for the output and dead-letter topics", graceful=True, check=lambda audit: audit.pointers == 2
)
def too_large(stage):
    trial, limit = stage.trial, 20_000

    def configure(operation):
        entries = [ConfigEntry("max.message.bytes", str(limit), incremental_operation=operation)]
        for topic in (trial.output, trial.dead_letter):
            change = ConfigResource(ResourceType.TOPIC, topic, incremental_configs=entries)
            _wait(trial.kafka.admin.incremental_alter_configs([change]))

    configure(AlterConfigOpType.SET)
    stage.load()  # Whole batches of ordinary flags are now too large as well.
    trial.settle()  # By now every broker has heard of the limit.
    noise = stage.chance.randbytes(5 * limit)  # Does not compress.
    trial.feed.send(noise, DEAD_LETTER)
    # With no id, a post's flag takes the record's key.
    trial.feed.send(msgspec.json.encode({"text": "A short post with a very long key"}), DEAD_LETTER, key=noise)
    trial.feed.send(msgspec.json.encode({"id": "long", "text": noise.hex()[:39_000]}), FLAG)
    yield time.time()
    trial.settle()
    configure(AlterConfigOpType.DELETE)


def _two_versions(audit):
    return len({model for model in audit.models if model and model.startswith("en/")}) == 2


@scenario("A reload, then one of a damaged bundle", graceful=True, check=_two_versions)
def reload(stage):
    trial = stage.trial
    manifests = {path: path.read_bytes() for path in (trial.folder / "models").glob(f"*/{MANIFEST}")}

    def write(ending):
        for path, manifest in manifests.items():
            path.write_bytes(manifest + ending)

    def reloaded(result):
        return all(worker.metric("deadpan_reloads_total", result=result) for worker in trial.workers)

    # A bundle's version is the checksum of its manifest, so a blank line makes a new one.
    for ending, result in ((b"\n", "ok"), (b"damage", "failed")):
        write(ending)
        stage.load()
        for worker in trial.workers:
            worker.process.send_signal(signal.SIGHUP)
        yield time.time()
        trial.until(lambda result=result: reloaded(result), f"a reload counted as {result}")
        trial.settle()
    write(b"\n")


@scenario("Two workers, one of them killed with `kill -9`", workers=2)
def two_workers(stage):
    for _ in range(5):
        stage.load()
    stage.trial.workers.pop().kill()
    stage.trial.feed.burst(5 * stage.size.burst)
    return []  # A recovery time would only measure the backlog.


def _wait(futures):
    for future in futures.values():
        future.result()
