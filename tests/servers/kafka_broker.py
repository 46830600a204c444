"""One Apache Kafka node in KRaft mode, run from the jars that Maven resolves from `pom.xml`.

In the foreground, until interrupted: `PYTHONPATH=tests python -m servers.kafka_broker --port 9092`.
"""

import argparse
import contextlib
import hashlib
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from servers.certificates import Authority
from servers.process import HOST, MissingProgramError, Server, free_ports, require, spawn

POM = Path(__file__).with_name("pom.xml")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "deadpan"
USERNAME = "deadpan"
PASSWORD = "a-test-password"

# The broker shares a small machine with what is being tested: one collector thread and only the quick compiler.
JVM_FLAGS = ["-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
LOG_FLAGS = [
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
]
PROPERTIES = {
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "share.coordinator.state.topic.replication.factor": 1,
    "share.coordinator.state.topic.min.isr": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "num.network.threads": 2,
    "num.io.threads": 2,
    "log.cleaner.dedupe.buffer.size": 8 << 20,
    "log.cleaner.backoff.ms": 1000,
    "log.initial.task.delay.ms": 1000,
    "log.retention.check.interval.ms": 86_400_000,  # Tests send records dated years ago, which a sweep would delete.
}


def jars():
    """The folder of Kafka's jars, fetched on first use."""
    folder = CACHE / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
    if not folder.exists():
        maven = require("mvn", "fetching Apache Kafka")
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            fetched = Path(scratch, "jars")
            goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
            subprocess.run([maven, "-B", "-q", "-f", POM, goal, f"-DoutputDirectory={fetched}"], check=True)
            with contextlib.suppress(OSError):  # Another process fetched them first.
                fetched.rename(folder)
    return folder


class KafkaBroker(Server):
    """`address` is the plain listener. `properties` are added to the broker's own.

    In a cluster, `controllers` gives each node's controller port by its id.

    With `secure`, there are three more, all with the certificate that `ca` signed:
    `tls_address`; `mutual_tls_address`, which wants `client_certificate` and `client_key`; and `sasl_address`,
    which takes USERNAME and PASSWORD by PLAIN or SCRAM, or an unsigned JWT by OAUTHBEARER.
    """

    READY = "Kafka Server started"

    def __init__(self, folder, port=None, *, secure=False, properties=None, node=1, controllers=None):
        self._java = require("java", "Apache Kafka")
        own, controller, tls, mutual_tls, sasl = free_ports(5)
        super().__init__(folder, port or own)
        self.address = f"{HOST}:{self.port}"
        controllers = controllers or {node: controller}
        listeners = {
            "PLAINTEXT": ("PLAINTEXT", self.address),
            "CONTROLLER": ("PLAINTEXT", f"{HOST}:{controllers[node]}"),
        }
        voters = ",".join(f"{voter}@{HOST}:{voter_port}" for voter, voter_port in controllers.items())
        settings = PROPERTIES | {"node.id": node, "log.dirs": self.folder / "data", "controller.quorum.voters": voters}
        self._users = []
        if secure:
            self.tls_address = f"{HOST}:{tls}"
            self.mutual_tls_address = f"{HOST}:{mutual_tls}"
            self.sasl_address = f"{HOST}:{sasl}"
            listeners["TLS"] = ("SSL", self.tls_address)
            listeners["MUTUAL"] = ("SSL", self.mutual_tls_address)
            listeners["SASL"] = ("SASL_SSL", self.sasl_address)
            settings |= self._tls_settings() | self._sasl_settings()
        settings["listeners"] = ",".join(f"{name}://{address}" for name, (_, address) in listeners.items())
        settings["listener.security.protocol.map"] = ",".join(f"{name}:{kind}" for name, (kind, _) in listeners.items())
        self._properties = self.folder / "server.properties"
        self._properties.write_text("".join(f"{k}={v}\n" for k, v in (settings | (properties or {})).items()))

    def command(self):
        java = [self._java, *JVM_FLAGS, *LOG_FLAGS, "-cp", f"{jars()}/*"]
        if not (self.folder / "data").exists():
            storage = ["kafka.tools.StorageTool", "format", "-t", "deadpan-throwaway-kfkA", "-c", self._properties]
            if spawn([*java, *storage, *self._users], self.log).wait():
                raise RuntimeError(f"cannot format the broker's storage:\n{self.log.read_text()[-3000:]}")
        return [*java, "kafka.Kafka", self._properties]

    def _tls_settings(self):
        authority = Authority(self.folder)
        self.ca, (self.client_certificate, self.client_key) = authority.file, authority.client
        certificate, key = authority.server
        store = self.folder / "broker-store.pem"
        store.write_text(key.read_text() + certificate.read_text())
        return {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": store,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.ca,
            "listener.name.mutual.ssl.client.auth": "required",
        }

    def _sasl_settings(self):
        security = "org.apache.kafka.common.security"
        logins = {
            "PLAIN": f'{security}.plain.PlainLoginModule required user_{USERNAME}="{PASSWORD}";',
            "SCRAM-SHA-256": f"{security}.scram.ScramLoginModule required;",
            "SCRAM-SHA-512": f"{security}.scram.ScramLoginModule required;",
            "OAUTHBEARER": f'{security}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="b";',
        }
        self._users = [f"--add-scram=SCRAM-SHA-{bits}=[name={USERNAME},password={PASSWORD}]" for bits in (256, 512)]
        settings = {f"listener.name.sasl.{name.lower()}.sasl.jaas.config": login for name, login in logins.items()}
        return settings | {"sasl.enabled.mechanisms": ",".join(logins)}


def main():
    parser = argparse.ArgumentParser(description="Run a throwaway Apache Kafka on loopback until interrupted.")
    parser.add_argument("--port", type=int, default=9092)
    port = parser.parse_args().port
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory(prefix="deadpan-kafka-") as folder, KafkaBroker(folder, port) as broker:
            print(f"Apache Kafka is listening on {broker.address}. Ctrl-C stops it and drops its data.", flush=True)
            return broker.process.wait()
    except KeyboardInterrupt:
        return 0
    except (MissingProgramError, RuntimeError, subprocess.CalledProcessError) as error:
        return str(error)


if __name__ == "__main__":
    sys.exit(main())
