"""The parts that need no broker."""

import subprocess
import sys
from collections import Counter
from types import SimpleNamespace

import prometheus_client
from aiokafka import TopicPartition
from hypothesis import given, settings
from hypothesis import strategies as st

from deadpan.cli.run import Options
from deadpan.kafka.consuming.ledger import Ledger
from deadpan.kafka.consuming.scheduler import Scheduler
from deadpan.kafka.monitoring.histogram import Histogram
from deadpan.kafka.monitoring.mapping_guard import PATIENCE_SECONDS, BadRuns
from deadpan.kafka.producing.addressing import address
from deadpan.kafka.producing.dead_letters import PREFIX, dead_letter, pointer_to, read_letter
from deadpan.records.exchange import Message, Outcome, Record

PARTITIONS = [TopicPartition("posts", number) for number in range(3)]
quick = settings(derandomize=True, deadline=None, max_examples=60, database=None)


@quick
@given(st.lists(st.tuples(st.sampled_from(PARTITIONS), st.sampled_from([0, 1, 1, 1, 20, 90])), min_size=1, max_size=12))
def test_turns_keep_each_partitions_order_and_commit_only_what_they_finished(pipeline, pages):
    records, ends = [], Counter()
    for partition, size in pages:
        page = [{"text": f"Oh great, {number} delays", "lang": "en"} for number in range(size)]
        records.append(Record(ends[partition], page or None, *partition))
        ends[partition] += 1
    whole = {outcome.record.position: outcome.flags for outcome in pipeline.process(records)}
    ledger, scheduler, finished = Ledger(), Scheduler(pipeline), Counter(dict.fromkeys(ends, 0))
    ledger.open({"posts": "id"})
    while batch := ledger.enter(records, dict(ends)):
        outcomes, unfinished = scheduler.turn(pipeline.begin(batch.records), ledger.unfinished)
        for outcome in outcomes:
            record = outcome.record
            assert record.offset == finished[record.topic, record.partition]
            assert outcome.flags == whole[record.position]
            finished[record.topic, record.partition] += 1
        ledger.note_scored(batch, (), unfinished)
        ledger.acknowledge(batch)
        assert ledger.uncommitted() == dict(finished)
        records = []
    assert finished == ends


@quick
@given(st.permutations(range(8)))
def test_no_offset_is_committable_before_every_earlier_batch_is_acknowledged(order):
    ledger = Ledger()
    ledger.open({"posts": "id"})
    ledger.acknowledge(ledger.enter([], {PARTITIONS[0]: 0}))
    batches = [ledger.enter([], {PARTITIONS[0]: 10 * (number + 1)}) for number in range(8)]
    for count, number in enumerate(order, 1):
        ledger.acknowledge(batches[number])
        assert ledger.uncommitted()[PARTITIONS[0]] == 10 * min(order[count:], default=8)


@quick
@given(
    st.builds(
        Record,
        topic=st.just("posts"),
        partition=st.integers(0, 99),
        offset=st.integers(0, 2**62),
        timestamp=st.none() | st.integers(0, 2**62),
        key=st.none() | st.binary(),
        value=st.binary(),
        headers=st.lists(
            st.tuples(st.sampled_from(["a", PREFIX + "topic", PREFIX + "pointer"]), st.none() | st.binary())
        ),
    )
)
def test_a_dead_letter_gives_back_its_record_whatever_headers_that_had(record):
    def stored(message):
        return read_letter(Record(0, message.value, "dead", 0, message.key, message.headers))

    letter = dead_letter(record, "group", "read", "a reason")
    assert (stored(letter).record, stored(letter).is_pointer) == (record, False)
    assert (stored(pointer_to(letter)).record.position, stored(pointer_to(letter)).is_pointer) == (
        record.position,
        True,
    )


def test_an_enriched_record_loses_its_schema_id_and_a_forwarded_one_keeps_it():
    record = Record(0, b"Avro", "posts", 0, headers=[("__value_schema_id", b"1"), ("other", b"2")])
    outcomes = [Outcome(record, kind, messages=[Message(None, b"", record)]) for kind in ("flagged", "ignored")]
    enriched, forwarded = address(outcomes, Options(mode="enrich", output="out").topology())["out"]
    assert (enriched.headers, forwarded.headers) == ([("other", b"2")], record.headers)


@quick
@given(st.lists(st.lists(st.sampled_from([0, 0.125, 0.25, 0.5, 1, 3]))))
def test_a_histogram_of_batches_reads_as_the_clients_own_would(batches):
    ours, theirs = (
        Histogram("h", "", (0.25, 1.0), ()),
        prometheus_client.Histogram("h", "", buckets=(0.25, 1), registry=None),
    )
    for batch in batches:
        ours.observe(batch)
        for value in batch:
            theirs.observe(value)
    ((own,), (wanted,)) = ours.collect(), theirs.collect()
    assert own.samples == [sample for sample in wanted.samples if sample.name != "h_created"]


def test_the_kafka_code_imports_nothing_of_the_models():
    modules = "deadpan.kafka.worker, deadpan.kafka.tools.backfill, deadpan.kafka.tools.replay"
    imported = subprocess.check_output([sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)"], text=True)
    assert not {"deadpan.classify", "deadpan.pipeline"}.intersection(imported.split())


def trips(*batches, share=0.95):
    """Whether a topic comes under suspicion, given (seconds, topic, good, bad) for each batch."""
    suspects, clock = [], SimpleNamespace(now=0)
    runs = BadRuns(share, lambda: clock.now)
    for clock.now, topic, good, bad in batches:
        suspects += runs.judge(+Counter({(topic, "bad"): bad, (topic, "flagged"): good}))
    return bool(suspects)


def test_only_a_lasting_run_of_bad_records_pauses_a_topic():
    assert not trips((0, "a", 0, 999))
    assert not trips((0, "a", 0, 600), (0, "b", 0, 600))
    assert not trips(*[(second, "a", 100, 900) for second in range(1000)])
    assert trips((0, "b", 5000, 0), (0, "a", 20, 980))
    assert not trips((0, "a", 0, 5000), share=1)
    burst = [(0, "a", 1, 0), *[(second, "a", 0, 2000) for second in range(PATIENCE_SECONDS)]]
    assert not trips(*burst, (60, "a", 1, 0), (61, "a", 0, 1000))
    assert trips(*burst, (PATIENCE_SECONDS, "a", 0, 1000))
    assert not trips((0, "a", 1, 0), (1, "a", 0, 2000), (62, "a", 0, 2000))
