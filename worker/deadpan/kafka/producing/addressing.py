"""Outcomes to messages: each one's topic, partition, timestamp and headers."""

import re
from collections import defaultdict
from collections.abc import Sequence

from deadpan.feeds.decoding import SCHEMA_HEADER
from deadpan.kafka.consuming import decompression
from deadpan.kafka.producing.dead_letters import dead_letter
from deadpan.kafka.topology import Topology
from deadpan.records.exchange import Message, Outcome

MessagesByTopic = dict[str, list[Message]]

# W3C Trace Context and Baggage, Zipkin, Jaeger, OpenTracing, Datadog, X-Ray, Google, Sentry, Elastic, New Relic.
_is_trace_header = re.compile(
    r"traceparent|tracestate|baggage|b3|x-b3-.+|uber-trace-id|uberctx-.+|ot-(?:tracer|baggage)-.+|x-datadog-.+"
    r"|x-amzn-trace-id|x-cloud-trace-context|sentry-trace|elasticapmtraceparent|newrelic",
    re.IGNORECASE,
).fullmatch


def address(outcomes: Sequence[Outcome], topology: Topology) -> MessagesByTopic:
    settings, enrich = topology.settings, topology.enrich
    by_topic: MessagesByTopic = defaultdict(list)
    outputs = {topic: by_topic[topology.output_for(topic)] for topic in {outcome.record.topic for outcome in outcomes}}
    for outcome in outcomes:
        record = outcome.record
        if outcome.kind == "bad":
            reason = decompression.REASON if record.value is decompression.UNREAD else outcome.reason or ""
            by_topic[settings.dead_letter].append(dead_letter(record, settings.group, "read", reason))
            continue
        headers = record.headers
        if headers and not enrich:
            headers = [header for header in headers if _is_trace_header(header[0])]
        elif headers and outcome.kind == "flagged":  # Whatever it was, it is now plain JSON.
            headers = [header for header in headers if header[0] != SCHEMA_HEADER]
        for message in outcome.messages:
            message.headers, message.timestamp = headers, record.timestamp
            if enrich or message.key is None:
                # Staying in the input's partition keeps that partition's order, however its producer chose it.
                message.partition = record.partition
        outputs[record.topic] += outcome.messages
    return {topic: messages for topic, messages in by_topic.items() if messages}
