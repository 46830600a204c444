"""Outcomes to messages: each one's topic, partition, timestamp and headers."""

import re
from collections import defaultdict
from collections.abc import Sequence

from deadpan.kafka import inflation
from deadpan.kafka.dead_letters import dead_letter
from deadpan.kafka.partitioning import key_hashes
from deadpan.kafka.records import Message, Outcome, Record
from deadpan.kafka.topics import Topology

Mail = dict[str, list[Message]]
"""By topic, in order."""

# W3C Trace Context and Baggage, Zipkin, Jaeger, OpenTracing, Datadog, X-Ray, Google, Sentry, Elastic, New Relic.
_is_trace_header = re.compile(
    r"traceparent|tracestate|baggage|b3|x-b3-.+|uber-trace-id|uberctx-.+|ot-(?:tracer|baggage)-.+|x-datadog-.+"
    r"|x-amzn-trace-id|x-cloud-trace-context|sentry-trace|elasticapmtraceparent|newrelic",
    re.IGNORECASE,
).fullmatch


def address(records: Sequence[Record], outcomes: Sequence[Outcome], topology: Topology) -> Mail:
    settings, enrich = topology.settings, topology.enrich
    mail: Mail = defaultdict(list)
    outputs = {topic: mail[topology.output_for(topic)] for topic in {record.topic for record in records}}
    for record, outcome in zip(records, outcomes, strict=True):
        if outcome.kind == "bad":
            reason = inflation.REASON if record.value is inflation.UNREAD else outcome.reason or ""
            mail[settings.dead_letter].append(dead_letter(record, settings.group, "read", reason))
            continue
        headers = record.headers
        if headers and not enrich:
            headers = [header for header in headers if _is_trace_header(header[0])]
        for message in outcome.messages:
            # Staying in the input's partition keeps that partition's order, however its producer chose it.
            message.headers, message.timestamp, message.partition = headers, record.timestamp, record.partition
            outputs[record.topic].append(message)
    if not enrich:
        for topic in mail.keys() - {settings.dead_letter}:
            _spread_by_key(mail[topic])
    return mail


def _spread_by_key(messages: Sequence[Message]) -> None:
    hashes = key_hashes([message.key or b"" for message in messages])
    for message, key_hash in zip(messages, hashes, strict=True):
        if message.key is not None:
            message.partition = key_hash
