"""The endpoints of the `kubernetes` Service: the advertised address of every live server."""

import base64
import time
from contextlib import suppress

from . import kube, lifecycle
from .https import Client, Json

SLICES = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices"
PREFIX = "/k3s/apiservers/"
LEASE_SECONDS = 15


def advertise(api: Client, etcd: Client, address: str, port: int) -> None:
    def encode(key: str) -> str:
        return base64.b64encode(key.encode()).decode()

    def publish() -> None:
        everyone = {"key": encode(PREFIX), "range_end": encode(PREFIX + "~")}
        keys = [base64.b64decode(pair["key"]) for pair in etcd.call("POST", "/v3/kv/range", everyone).get("kvs", [])]
        endpoint_slice: Json = {
            "apiVersion": "discovery.k8s.io/v1",
            "kind": "EndpointSlice",
            "metadata": {"name": "kubernetes", "labels": {"kubernetes.io/service-name": "kubernetes"}},
            "addressType": "IPv4",
            "endpoints": [{"addresses": [key.decode().removeprefix(PREFIX)]} for key in keys],
            "ports": [{"name": "https", "port": port}],
        }
        kube.apply(api, SLICES, endpoint_slice)

    def renew() -> None:
        while True:
            with suppress(OSError):
                lease = etcd.call("POST", "/v3/lease/grant", {"TTL": LEASE_SECONDS})["ID"]
                etcd.call("POST", "/v3/kv/put", {"key": encode(PREFIX + address), "lease": lease})
                publish()
            time.sleep(LEASE_SECONDS / 3)

    lifecycle.background(renew)
