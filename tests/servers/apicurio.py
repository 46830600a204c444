"""A real schema registry: Apicurio's Confluent-compatible API, from Maven Central, with its store in memory."""

import contextlib
import subprocess
import tempfile
from pathlib import Path

from servers.kafka_broker import CACHE, JVM_FLAGS
from servers.process import HOST, Server, require

VERSION = "2.6.13.Final"  # Current 3.x releases need Java 21, and Kafka needs only 17.


def runner_jar():
    folder = CACHE / f"apicurio-{VERSION}"
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            unpack = ["-B", "-q", "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy", "-DoutputDirectory=."]
            artifact = f"-Dartifact=io.apicurio:apicurio-registry-app:{VERSION}:tar.gz:all"
            subprocess.run([require("mvn", "fetching Apicurio Registry"), *unpack, artifact], cwd=scratch, check=True)
            unpacked = Path(scratch, "app")
            unpacked.mkdir()
            subprocess.run(["tar", "xzf", next(Path(scratch).glob("*.tar.gz")), "-C", unpacked], check=True)
            with contextlib.suppress(OSError):  # Another process fetched it first.
                unpacked.rename(folder)
    return folder / f"apicurio-registry-app-{VERSION}-runner.jar"


class Apicurio(Server):
    READY = "Installed features"

    @property
    def url(self):
        return f"http://{HOST}:{self.port}/apis/ccompat/v7"

    def command(self):
        address = [f"-Dquarkus.http.host={HOST}", f"-Dquarkus.http.port={self.port}"]
        return [require("java", "Apicurio Registry"), *JVM_FLAGS, *address, "-jar", runner_jar()]
