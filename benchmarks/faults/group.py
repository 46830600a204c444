"""What the brokers know of a consumer group.

This is aiokafka's admin client, because librdkafka's can abort the whole process when a coordinator restarts.
"""

import asyncio
import logging

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError

PATIENCE_SECONDS = 3


class Group:
    """Each question is answered with None while the brokers cannot answer it."""

    def __init__(self, brokers, name):
        self._brokers, self._name = brokers, name
        self._loop = asyncio.new_event_loop()
        self._admin = None
        logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # Brokers are killed on purpose.

    def coordinator(self):
        return self._ask(lambda admin: admin.find_coordinator(self._name))

    def committed(self):
        return self._ask(lambda admin: admin.list_consumer_group_offsets(self._name))

    def size(self):
        """None too while the group rebalances."""
        if answers := self._ask(lambda admin: admin.describe_consumer_groups([self._name])):
            [group] = answers[0].to_object()["groups"]
            if group["state"] in ("Stable", "Empty", "Dead"):
                return len(group["members"])
        return None

    def close(self):
        self._disconnect()
        self._loop.close()

    def _ask(self, question):
        async def ask():
            async with asyncio.timeout(PATIENCE_SECONDS):
                if self._admin is None:
                    self._admin = AIOKafkaAdminClient(bootstrap_servers=self._brokers.split(","))
                    await self._admin.start()
                return await question(self._admin)

        try:
            return self._loop.run_until_complete(ask())
        except (KafkaError, OSError):
            self._disconnect()
            return None

    def _disconnect(self):
        if self._admin:
            self._loop.run_until_complete(self._admin.close())
            self._admin = None
