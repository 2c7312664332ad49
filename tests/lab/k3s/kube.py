"""Talking to the Kubernetes API."""

import base64
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import yaml

from .files import write
from .https import Client, Json, Refused, trusting
from .lifecycle import background, retry

NODES = "/api/v1/nodes"


def connect(url: str, ca: Path, certificate: Path) -> Client:
    return Client(url, trusting(ca.read_text(), certificate))


def write_kubeconfig(path: Path, url: str, ca: Path, certificate: Path, mode: int = 0o600) -> Path:
    def embed(file: Path) -> str:
        return base64.b64encode(file.read_bytes()).decode()

    user = {"client-certificate-data": embed(certificate), "client-key-data": embed(certificate.with_suffix(".key"))}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "default", "cluster": {"server": url, "certificate-authority-data": embed(ca)}}],
        "users": [{"name": "default", "user": user}],
        "contexts": [{"name": "default", "context": {"cluster": "default", "user": "default"}}],
        "current-context": "default",
    }
    return write(path, yaml.dump(config, Dumper=yaml.CSafeDumper), mode)


def patch(api: Client, path: str, changes: Json) -> Json:
    return api.call("PATCH", path, changes, "merge-patch+json")


def call_if_found(api: Client, method: str, path: str) -> Json | None:
    try:
        return api.call(method, path)
    except Refused as refusal:
        if refusal.status != 404:
            raise
        return None


def follow(api: Client, collection: str, react: Callable[[dict[str, Json]], object], selector: str = "") -> None:
    """Calls `react` with all the objects by name, now and after every change, and again if it fails."""

    def list_and_watch() -> None:
        path = f"{collection}?fieldSelector={selector}"
        listed = api.call("GET", path)
        objects = {item["metadata"]["name"]: item for item in listed["items"]}
        react(objects)
        watch = f"{path}&watch=1&timeoutSeconds=60&resourceVersion={listed['metadata']['resourceVersion']}"
        with suppress(TimeoutError):
            for event in api.stream("GET", watch, timeout=65):
                if event["type"] == "ERROR":
                    return
                name = event["object"]["metadata"]["name"]
                objects[name] = event["object"]
                if event["type"] == "DELETED":
                    del objects[name]
                react(objects)

    def forever() -> None:
        while True:
            retry(list_and_watch, f"to reconcile {collection}", interval=0.3)
            time.sleep(0.3)

    background(forever)


def apply(api: Client, collection: str, resource: Json) -> None:
    path = f"{collection}/{resource['metadata']['name']}?fieldManager=k3s&force=true"
    api.call("PATCH", path, resource, "apply-patch+yaml")
