"""The cluster's topics, and the creation of those that the worker writes."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Collection

from aiokafka import TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from deadpan.errors import DeadpanError
from deadpan.kafka.connecting.connection import CONTACT_SECONDS, Connection
from deadpan.kafka.connecting.topic_configs import Config, Role, concern, config_for, fallbacks, is_compacted
from deadpan.kafka.topology import Topology

_CREATED = (errors.NoError, errors.TopicAlreadyExistsError, errors.LeaderNotAvailableError)
_SETTING_REFUSED = (errors.InvalidConfigurationError, errors.PolicyViolationError, errors.InvalidRequestError)


class Cluster:
    """A view of the cluster's topics. Nothing but `prepare_outputs` changes them."""

    def __init__(self, admin: AIOKafkaAdminClient) -> None:
        self._admin = admin
        self.partitions: dict[str, int] = {}
        self._refused_settings: dict[str, list[str]] = {}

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

    def partitions_of(self, topic: str) -> list[TopicPartition]:
        return [TopicPartition(topic, number) for number in range(self.partitions.get(topic, 0))]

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

    async def prepare_outputs(self, topology: Topology, inputs: Collection[str]) -> tuple[list[str], dict[str, str]]:
        """Create those that do not exist. Returns their names, and what is amiss with any output."""
        outputs = sorted(topology.outputs_of(inputs))
        missing = [name for name in outputs if name not in self.partitions]
        for name in missing:
            sources = topology.sources_of(name, inputs) or list(inputs)
            config = config_for(_role(name, topology), await self.configs(sources), topology.is_shared(name, inputs))
            await self._create(name, max(self.partitions[source] for source in sources), config)
        return missing, {name: found for name in outputs if (found := await self.examine(name, topology, inputs))}

    async def examine(self, name: str, topology: Topology, inputs: Collection[str]) -> str | None:
        """What is amiss with an output that exists, if anything. Raises if it cannot be used."""
        role, (config,) = _role(name, topology), await self.configs([name])
        if role == "dead letters" and is_compacted(config):
            raise DeadpanError(f"{name} is compacted, so it would drop dead letters; set its cleanup.policy to delete")
        concerns = [
            concern(
                role, config, await self.configs(topology.sources_of(name, inputs)), topology.is_shared(name, inputs)
            )
        ]
        if refused := self._refused_settings.get(name):
            concerns.append(f"the cluster refused our {', '.join(refused)}, so its own default applies")
        return "; ".join(filter(None, concerns)) or None

    async def configs(self, names: Collection[str]) -> list[Config]:
        """In no order."""
        try:
            answers = await self._admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, n) for n in names])
        except errors.IncompatibleBrokerVersion:
            return [{} for _ in names]
        topics = (topic[-1] for answer in answers for topic in answer.resources)
        return [{name: value for name, value, *_ in entries if value is not None} for entries in topics]

    async def _create(self, name: str, partitions: int, wanted: Config) -> None:
        for config in fallbacks(wanted):
            # -1 is the broker's own replication factor. aiokafka takes it only together with an empty assignment.
            code, cause = await self._ask_for(NewTopic(name, partitions, -1, {}, config))
            if (refusal := errors.for_code(code)) not in _SETTING_REFUSED:
                break
        if refusal in _CREATED:
            self._refused_settings[name] = sorted(wanted.keys() - config.keys())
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


def _role(name: str, topology: Topology) -> Role:
    if name == topology.settings.dead_letter:
        return "dead letters"
    if name == topology.settings.review_topic:
        return "review"
    return "enriched" if topology.enrich else "flags"
