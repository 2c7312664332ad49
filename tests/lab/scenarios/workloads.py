"""Apps and clients that show what a change does to those who use the cluster."""

import http.client
import json
import ssl
import threading
import time
from contextlib import contextmanager

from tests.lab.lab import VIRTUAL_IP
from tests.lab.scenarios.own_cluster import is_ready
from tests.lab.wait import wait_until

TLS = "/var/lib/rancher/k3s/server/tls"


def run_app(cluster, name, replicas, min_available=None, **pod):
    """Returns once its pods are Ready. They answer HTTP on port 8080."""
    selector = {"matchLabels": {"app": name}}
    script = "echo ok > /index.html; trap 'exit 0' TERM; httpd -f -p 8080 -h / & wait"
    container = {
        "name": "web",
        "image": "localhost/busybox:lab",
        "imagePullPolicy": "Never",
        "command": ["/bin/sh", "-c", script],
    }
    template = {
        "metadata": {"labels": {"app": name}},
        "spec": {"containers": [container], "terminationGracePeriodSeconds": 1, **pod},
    }
    deployment = {"replicas": replicas, "selector": selector, "template": template}
    objects = [{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": deployment}]
    if min_available:
        budget = {"minAvailable": min_available, "selector": selector}
        objects += [
            {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": name}, "spec": budget}
        ]
    cluster.apply(*objects)
    wait_until(lambda: len(ready_pods(cluster.get("pods", "-l", f"app={name}"))) == replicas, f"{name} to run", 90)


def remove_app(cluster, name):
    cluster.kubectl("delete", "--ignore-not-found", f"deployment/{name}", f"poddisruptionbudget/{name}")


def ready_pods(listing):
    return [pod for pod in listing["items"] if is_ready(pod) and "deletionTimestamp" not in pod["metadata"]]


class ApiClient:
    """Talks to the virtual IP from the operator's machine, on a new connection each time."""

    def __init__(self, cluster):
        self._operator = cluster.lab.operator
        server = cluster.servers[0]
        identity = cluster.lab.dir / "client.pem"
        identity.write_text(server.read(f"{TLS}/client-admin.crt") + server.read(f"{TLS}/client-admin.key"))
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._context.load_verify_locations(cadata=server.read(f"{TLS}/server-ca.crt"))
        self._context.load_cert_chain(identity)

    def call(self, method, path, body=None, timeout=3):
        """The answer, or None if there was no good one."""
        connection = http.client.HTTPSConnection(VIRTUAL_IP, 6443, timeout=timeout, context=self._context)
        try:
            with self._operator.entered():
                connection.connect()
            connection.request(method, path, body and json.dumps(body), {"Content-Type": "application/json"})
            response = connection.getresponse()
            return json.load(response) if response.status < 300 else None
        except (OSError, http.client.HTTPException):
            return None
        finally:
            connection.close()


@contextmanager
def repeating(action, pause=0.2):
    """Yields the list of what `action(count)` has returned so far."""
    results, stop = [], threading.Event()

    def repeat():
        while not stop.is_set():
            results.append(action(len(results)))
            time.sleep(pause)

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield results
    finally:
        stop.set()
        thread.join()


@contextmanager
def no_write_lost(cluster, prefix):
    """Writes through the virtual IP meanwhile. Nearly all writes must be acknowledged, and each of those kept."""
    client = ApiClient(cluster)

    def write(number):
        return client.call(
            "POST", "/api/v1/namespaces/default/configmaps", {"metadata": {"name": f"{prefix}-{number}"}}
        )

    with repeating(write) as answers:
        yield
    acknowledged = {answer["metadata"]["name"] for answer in answers if answer}
    assert len(acknowledged) > max(10, 0.7 * len(answers))
    assert acknowledged <= {each["metadata"]["name"] for each in cluster.get("configmaps")["items"]}
