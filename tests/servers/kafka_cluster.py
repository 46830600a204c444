"""Apache Kafka on one node or several. Every topic has a replica on each."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from servers.kafka_broker import KafkaBroker
from servers.process import free_ports


class KafkaCluster:
    """`brokers` is by node id. Each is also a controller, so a majority must run."""

    def __init__(self, folder, size, properties):
        ports, majority = free_ports(2 * size), size // 2 + 1
        controllers = dict(enumerate(ports[size:], 1))
        replicated = {
            "default.replication.factor": size,
            "min.insync.replicas": majority,
            "offsets.topic.replication.factor": size,
            "transaction.state.log.replication.factor": size,
            "transaction.state.log.min.isr": majority,
        }
        self.brokers = {
            node: KafkaBroker(
                Path(folder, str(node)), port, node=node, controllers=controllers, properties=replicated | properties
            )
            for node, port in enumerate(ports[:size], 1)
        }
        self.address = ",".join(broker.address for broker in self.brokers.values())

    def start(self):
        """All at once, since none serves before a majority runs."""
        pool = ThreadPoolExecutor()
        try:
            list(pool.map(KafkaBroker.start, self.brokers.values()))
        except BaseException:
            self.kill()
            raise
        finally:
            pool.shutdown(wait=False)
        return self

    def kill(self):
        for broker in self.brokers.values():
            broker.kill()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
