"""Real Kafka, real Redis and the real command.

TEST_KAFKA=HOST:PORT and TEST_REDIS=URL name servers that are already running. Otherwise the session starts its own.
"""

import contextlib
import os

import pytest

from kafka_client import KafkaClient
from servers.kafka_broker import KafkaBroker
from servers.process import MissingProgramError
from servers.redis_server import RedisServer
from servers.worker import Worker


@contextlib.contextmanager
def running(server_type, folder, **options):
    with contextlib.ExitStack() as stack:
        try:
            server = stack.enter_context(server_type(folder, **options))
        except MissingProgramError as error:
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(error))
        yield server


@pytest.fixture(scope="session")
def secure_broker(tmp_path_factory):
    """A broker of the session's own, with TLS and SASL listeners. A test that stops it must start it again."""
    with running(KafkaBroker, tmp_path_factory.mktemp("kafka"), secure=True) as broker:
        yield broker


@pytest.fixture(scope="session")
def kafka(request):
    return KafkaClient(os.environ.get("TEST_KAFKA") or request.getfixturevalue("secure_broker").address)


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    if url := os.environ.get("TEST_REDIS"):
        yield url
    else:
        with running(RedisServer, tmp_path_factory.mktemp("redis")) as server:
            yield server.url


@pytest.fixture
def own_redis(tmp_path):
    """A server that the test may kill and start again."""
    with running(RedisServer, tmp_path / "redis") as server:
        yield server


@pytest.fixture
def start_worker(kafka, tmp_path):
    """Start `deadpan run` with these options. It is killed when the test ends."""
    workers = []

    def start(**options):
        defaults = {"brokers": kafka.address, "profile": "fast"}
        workers.append(Worker(tmp_path / f"worker-{len(workers)}.log", **defaults | options))
        return workers[-1]

    yield start
    for worker in workers:
        worker.kill()
