"""The parts that need no broker."""

from types import SimpleNamespace

from confluent_kafka import murmur2
from hypothesis import example, given, settings
from hypothesis import strategies as st

from deadpan.kafka.dead_letters import PREFIX, dead_letter, pointer_to, read_letter
from deadpan.kafka.ledger import Ledger
from deadpan.kafka.mapping_guard import PATIENCE_SECONDS, MappingGuard
from deadpan.kafka.partitioning import key_hashes
from deadpan.kafka.records import Record

quick = settings(derandomize=True, deadline=None, max_examples=60, database=None)


@quick
@given(st.lists(st.binary(max_size=40), max_size=60))
@example([b"\0" * size for size in range(20)])
@example([b""] * 20)
@example([b"\xfe" * size for size in range(245, 270)])
def test_keys_hash_as_in_librdkafkas_java_partitioner(keys):
    for partitions in (7, 2**31 - 1):
        assert [value % partitions for value in key_hashes(keys)] == [murmur2(key, partitions) for key in keys]


@quick
@given(st.permutations(range(8)))
def test_no_offset_is_committable_before_every_earlier_batch_is_acknowledged(order):
    ledger = Ledger(is_open=True)
    batches = [ledger.enter([], {"partition": 10 * (number + 1)}) for number in range(8)]
    for count, number in enumerate(order, 1):
        ledger.acknowledge(batches[number])
        assert ledger.uncommitted().get("partition", 0) == 10 * min(order[count:], default=8)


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
    assert (stored(pointer_to(letter)).record.position, stored(pointer_to(letter)).is_pointer) == (record.position, True)


def stops(*batches):
    """Whether the guard stops the worker, given (seconds, topic, good, bad) for each batch."""
    verdicts, clock = [], SimpleNamespace(now=0)
    guard = MappingGuard(0.95, verdicts.append, lambda: clock.now)
    for clock.now, topic, good, bad in batches:
        guard.judge(SimpleNamespace(outcomes={(topic, "flagged"): good, (topic, "bad"): bad}, reasons={}))
    return bool(verdicts)


def test_only_a_lasting_run_of_bad_records_stops_the_worker():
    assert not stops((0, "a", 0, 999))
    assert not stops((0, "a", 0, 600), (0, "b", 0, 600))
    assert not stops(*[(second, "a", 100, 900) for second in range(1000)])
    assert stops((0, "b", 5000, 0), (0, "a", 20, 980))
    burst = [(0, "a", 1000, 0), *[(second, "a", 0, 2000) for second in range(PATIENCE_SECONDS)]]
    assert not stops(*burst, (70, "a", 1000, 0), (200, "a", 0, 1000))
    assert stops(*burst, (PATIENCE_SECONDS, "a", 0, 1000))
