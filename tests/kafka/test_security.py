"""TLS and SASL against the real broker."""

import base64
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from confluent_kafka.admin import AclBinding, AclBindingFilter

from kafka_client import KafkaClient
from servers.kafka_broker import PASSWORD, USERNAME
from servers.process import HOST, wait_until


def token(lifetime=600, user=USERNAME):
    parts = {"alg": "none"}, {"sub": user, "iat": int(time.time()) - 1000, "exp": int(time.time()) + lifetime}
    return "".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts)


class TokenEndpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        form = self.rfile.read(int(self.headers["Content-Length"]))
        login = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
        self.send_response(
            200 if (form, login) == (b"grant_type=client_credentials", f"{USERNAME}:{PASSWORD}") else 401
        )
        self.end_headers()
        self.wfile.write(json.dumps({"access_token": token(), "expires_in": 600}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def ways(secure_broker, tmp_path_factory):
    """The options for each way in."""
    folder = tmp_path_factory.mktemp("secrets")
    for name, secret in {"password": PASSWORD, "wrong": "hunter2", "token": token(), "expired": token(-500)}.items():
        (folder / name).write_text(secret + "\n")
    with HTTPServer((HOST, 0), TokenEndpoint) as endpoint:
        threading.Thread(target=endpoint.serve_forever, daemon=True).start()
        tls = {"brokers": secure_broker.tls_address, "tls_ca_file": secure_broker.ca}
        mutual = tls | {"brokers": secure_broker.mutual_tls_address}
        certificate = {"tls_cert_file": secure_broker.client_certificate, "tls_key_file": secure_broker.client_key}
        sasl = tls | {"brokers": secure_broker.sasl_address}
        login = sasl | {"sasl_username": USERNAME, "sasl_password_file": folder / "password"}
        wrong = {"sasl_password_file": folder / "wrong"}
        oauth = {"sasl_mechanism": "OAUTHBEARER"}
        url = {"sasl_token_url": f"http://{HOST}:{endpoint.server_port}/token"}
        yield {
            "tls": tls,
            "mutual tls": mutual | certificate,
            "plain": login | {"sasl_mechanism": "PLAIN"},
            "scram 256": login | {"sasl_mechanism": "SCRAM-SHA-256"},
            "scram 512": login | {"sasl_mechanism": "SCRAM-SHA-512"},
            "token file": sasl | oauth | {"sasl_token_file": folder / "token", "sasl_extensions": "cluster=one"},
            "token endpoint": login | oauth | url,
            "unknown authority": {"brokers": secure_broker.tls_address, "tls": True},
            "wrong host": tls | {"brokers": secure_broker.tls_address.replace(HOST, "localhost")},
            "no tls": {"brokers": secure_broker.tls_address},
            "needless tls": tls | {"brokers": secure_broker.address},
            "no certificate": mutual,
            "wrong key": mutual | certificate | {"tls_key_file": folder / "wrong"},
            "no sasl": sasl,
            "wrong plain": login | wrong | {"sasl_mechanism": "PLAIN"},
            "wrong scram": login | wrong | {"sasl_mechanism": "SCRAM-SHA-512"},
            "no password file": login | {"sasl_mechanism": "PLAIN", "sasl_password_file": folder / "none"},
            "expired token": sasl | oauth | {"sasl_token_file": folder / "expired"},
            "wrong client secret": login | wrong | oauth | url,
        }
        endpoint.shutdown()


@pytest.fixture
def flow(new_flow, secure_broker):
    return new_flow(client=KafkaClient(secure_broker.address))


@pytest.mark.parametrize("way", ["mutual tls", "scram 512", "token endpoint"])
def test_the_worker_runs_over(way, ways, flow):
    flow.post(10)
    worker = flow.start(**ways[way], log_level="debug")
    flow.wait_done(worker)
    assert flow.flagged_ids() == flow.sent
    assert PASSWORD not in worker.log


@pytest.mark.parametrize("way", ["tls", "plain", "scram 256", "token file"])
@pytest.mark.usefixtures("private_ca")  # The broker's authority is a bare one, which strict defaults refuse.
def test_check_reads_over(way, ways, flow, command):
    flow.post(1)
    status, printed = command("check", **flow.options | ways[way])
    assert status == 0 and "delay number 0" in printed


@pytest.mark.parametrize(
    ("way", "cause"),
    [
        ("unknown authority", "certificate is not trusted"),
        ("wrong host", "certificate is not trusted"),
        ("no tls", "--tls"),
        ("needless tls", "--no-tls"),
        ("no certificate", "--tls-cert-file"),
        ("wrong key", "--tls-key-file"),
        ("no sasl", "--sasl-mechanism"),
        ("wrong plain", "authentication failed"),
        ("no password file", "cannot read the secret"),
        ("expired token", "authentication failed"),
        ("wrong client secret", "status 401"),
    ],
)
def test_check_names_the_cause_of(way, cause, ways, command):
    status, printed = command("check", **ways[way], profile="fast")
    assert status == 1 and cause in printed.splitlines()[-1] and "hunter2" not in printed


def test_wrong_credentials_stop_the_worker_with_one_line(ways, flow):
    worker = flow.start(**ways["wrong scram"])
    assert worker.wait() == 2
    assert "authentication failed" in worker.log and "hunter2" not in worker.log and len(worker.log.splitlines()) == 1


class Least:
    """A user with only the rights that it is granted. `way` is its options."""

    def __init__(self, kafka, broker, token_file):
        self._admin = kafka.admin
        token_file.write_text(token(user="least"))
        self.way = {"brokers": broker.sasl_address, "tls_ca_file": broker.ca, "sasl_mechanism": "OAUTHBEARER"}
        self.way["sasl_token_file"] = token_file

    def grant(self, kind, name, operation):
        binding = AclBinding(kind, name, "literal", "User:least", "*", operation, "allow")
        self._admin.create_acls([binding])[binding].result()

    def revoke(self, kind, name, operation):
        bindings = AclBindingFilter(kind, name, "literal", "User:least", "*", operation, "allow")
        self._admin.delete_acls([bindings])[bindings].result()


@pytest.fixture
def least(flow, secure_broker, tmp_path):
    user = Least(flow.kafka, secure_broker, tmp_path / "token")
    user.grant("group", flow.group, "read")
    for topic, operation in (flow.output, "write"), (flow.dead_letter, "write"), (flow.input, "read"):
        user.grant("topic", topic, operation)
    flow.kafka.topic(name=flow.output)
    return user


def test_an_input_that_may_not_be_read_is_paused_alone(flow, least):
    kafka, other = flow.kafka, flow.kafka.topic("other", 2)
    kafka.topic(name=flow.dead_letter)
    least.grant("topic", other, "describe")
    kafka.produce(other, [{"id": -1, "text": "Oh great"}])
    worker = flow.start(**least.way, topics=f"{flow.input},{other}")
    worker.until(lambda: worker.metric("deadpan_topic_paused", topic=other, reason="denied"), "the pause")
    flow.post(10)
    flow.wait_done(worker)
    assert (flow.flagged_ids(), flow.events(worker, "topic_denied")[0]["topic"]) == (flow.sent, other)

    least.grant("topic", other, "read")
    worker.until(lambda: kafka.committed(flow.group, other) == 1, "the other topic's commit")
    assert (flow.flagged_ids(), worker.metric("deadpan_topic_paused")) == (["-1", *flow.sent], 0)

    least.grant("topic", flow.input, "describe")
    for topic in (flow.input, other):
        least.revoke("topic", topic, "read")
    assert worker.wait() == 1
    assert other in flow.events(worker, "failed")[0]["cause"]


def test_the_least_rights_and_short_oauth_sessions_are_enough_and_log_no_error(flow, least, command):
    flow.kafka.topic(name=flow.dead_letter, config={"cleanup.policy": "compact"})
    way = least.way
    worker = flow.start(**way).wait_ready()
    ends_at = time.monotonic() + 5
    while time.monotonic() < ends_at:
        flow.post(1)
        flow.wait_done(worker)
    assert flow.flagged_ids() == flow.sent
    assert worker.metric("deadpan_outage_retries_total") == 0
    assert worker.metric("deadpan_rebalances_total") == 1
    (warning,) = (line for line in map(json.loads, worker.log.splitlines()) if line["level"] != "info")
    assert (warning["topic"], "DESCRIBE_CONFIGS" in warning["cause"]) == (flow.dead_letter, True)
    assert f"warn  output {flow.dead_letter}: cannot tell" in command("check", **flow.options | way)[1]

    flow.send(b"bad, and with no key")
    assert worker.wait() == 1
    assert "cleanup.policy" in flow.events(worker, "failed")[0]["cause"]
    least.grant("topic", flow.dead_letter, "describe_configs")
    wait_until(lambda: "is compacted, so" in command("check", **flow.options | way)[1], "the right to take effect")
