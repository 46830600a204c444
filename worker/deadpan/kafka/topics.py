"""Which topics are read and written, and the creation of those that are written."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from deadpan.errors import DeadpanError
from deadpan.kafka.connection import CONTACT_SECONDS, Connection
from deadpan.kafka.settings import TopicSettings, checked_topic
from deadpan.records.post import MAX_RECORD_BYTES

HEADROOM_BYTES = 64 << 10
WEEK_MS = 7 * 24 * 3600 * 1000
FOREVER = -1

Config = Mapping[str, str]


@dataclass(frozen=True)
class Topology:
    settings: TopicSettings
    output_for: Callable[[str], str]
    own_outputs: Collection[str]
    """Those that some input has instead of `settings.output`."""
    enrich: bool

    def __post_init__(self) -> None:
        for name in self.own_outputs:
            try:
                checked_topic(name)
            except ValueError as error:
                raise DeadpanError(f"the output {name!r}: {error}") from None
        if self.settings.dead_letter in (self.settings.output, *self.own_outputs):
            raise DeadpanError(f"{self.settings.dead_letter} is both an output and the dead-letter topic; use two")
        if both := self.written.intersection(self.settings.topics):
            raise DeadpanError(f"{min(both)} is both an input and an output, which would loop; write to another topic")

    @property
    def written(self) -> set[str]:
        return {self.settings.output, self.settings.dead_letter, *self.own_outputs}

    def inputs_among(self, existing: Iterable[str]) -> set[str]:
        pattern = self.settings.topic_pattern
        matches = {name for name in existing if pattern and re.fullmatch(pattern, name) and not name.startswith("__")}
        return {*self.settings.topics, *matches} - self.written

    def outputs_of(self, inputs: Iterable[str]) -> set[str]:
        """With a pattern, a topic that appears later may need any of them."""
        needed = {self.settings.dead_letter, *map(self.output_for, inputs)}
        return self.written if self.settings.topic_pattern else needed


class Cluster:
    """A view of the cluster's topics. Nothing but `create_outputs` changes them."""

    def __init__(self, admin: AIOKafkaAdminClient) -> None:
        self._admin = admin
        self.partitions: dict[str, int] = {}

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, connection: Connection) -> AsyncIterator["Cluster"]:
        admin = AIOKafkaAdminClient(**connection, request_timeout_ms=3000 * CONTACT_SECONDS)
        try:
            await admin.start()
            cluster = cls(admin)
            await cluster.refresh()
            yield cluster
        except errors.KafkaError as error:
            raise DeadpanError(f"the cluster could not be asked about its topics: {error}") from None
        finally:
            await admin.close()

    async def refresh(self) -> None:
        # Asking for topics by name would make many brokers create them.
        topics = await self._admin.describe_topics()
        self.partitions = {topic["topic"]: len(topic["partitions"]) for topic in topics if topic["partitions"]}

    def inputs(self, topology: Topology) -> set[str]:
        settings = topology.settings
        if not settings.topics and not settings.topic_pattern:
            raise DeadpanError("there is nothing to read; give --topics or --topic-pattern")
        inputs = topology.inputs_among(self.partitions)
        if missing := sorted(inputs - self.partitions.keys()):
            names = ", ".join(missing)
            raise DeadpanError(f"no topic named {names} exists that this user may see; create it, or correct --topics")
        if not inputs:
            raise DeadpanError("no topic matches --topic-pattern; it is a regular expression for the whole name")
        return inputs

    async def check_dead_letter(self, name: str) -> None:
        if name in self.partitions and "compact" in (await self._configs([name]))[0].get("cleanup.policy", ""):
            raise DeadpanError(f"{name} is compacted, so it would drop dead letters; set its cleanup.policy to delete")

    async def create_outputs(self, topology: Topology, inputs: Collection[str]) -> list[str]:
        """Returns the names of those that did not exist."""
        await self.check_dead_letter(topology.settings.dead_letter)
        missing = sorted(topology.outputs_of(inputs) - self.partitions.keys())
        for name in missing:
            sources = [source for source in inputs if topology.output_for(source) == name] or list(inputs)
            # Dead letters wait for a person, however soon their input expires.
            least_retention = WEEK_MS if name == topology.settings.dead_letter else 0
            config = _config_for(await self._configs(sources), least_retention)
            await self._create(name, max(self.partitions[source] for source in sources), config)
        return missing

    async def _configs(self, names: Sequence[str]) -> list[Config]:
        """In no order. A topic's is empty where the broker will not say."""
        try:
            answers = await self._admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, n) for n in names])
        except errors.IncompatibleBrokerVersion:
            return [{}]
        return [{entry[0]: entry[1] for entry in topic[-1]} for answer in answers for topic in answer.resources]

    async def _create(self, name: str, partitions: int, config: Config) -> None:
        # -1 is the broker's own replication factor. aiokafka takes it only together with an empty assignment.
        topic = NewTopic(name, partitions, -1, replica_assignments={}, topic_configs=config)
        code, cause = await self._ask_for(topic)
        refusal = errors.for_code(code)
        if refusal in (errors.NoError, errors.TopicAlreadyExistsError, errors.LeaderNotAvailableError):
            for _ in range(CONTACT_SECONDS * 10):
                await self.refresh()
                if name in self.partitions:
                    return
                await asyncio.sleep(0.1)
            cause = "it did not appear"
        reason = " ".join((cause or refusal.message).split())
        raise DeadpanError(f"the topic {name} does not exist and could not be created ({reason}); create it yourself")

    async def _ask_for(self, topic: NewTopic) -> tuple[int, str | None]:
        """The broker's error code and message."""
        cluster = await self._admin.describe_cluster()
        if any(broker["node_id"] == cluster["controller_id"] for broker in cluster["brokers"]):
            with contextlib.suppress(errors.IncompatibleBrokerVersion):
                _, code, cause = (await self._admin.create_topics([topic])).topic_errors[0]
                return code, cause
        # A broker with no way to ask, such as librdkafka's, may still create a topic that is mentioned.
        return (await self._admin.describe_topics([topic.name]))[0]["error_code"], None


def _config_for(sources: Sequence[Config], least_retention: int) -> Config:
    retentions = [
        int(source.get("retention.ms", FOREVER)) if "delete" in source.get("cleanup.policy", "") else FOREVER
        for source in sources
    ]
    largest = max(MAX_RECORD_BYTES, *(int(source.get("max.message.bytes", 0)) for source in sources))
    return {
        "cleanup.policy": "delete",
        "retention.ms": str(FOREVER if min(retentions) < 0 else max(least_retention, *retentions)),
        "retention.bytes": str(FOREVER),
        "max.message.bytes": str(min(largest + HEADROOM_BYTES, 2**31 - 1)),
        "message.timestamp.type": "CreateTime",
    }
