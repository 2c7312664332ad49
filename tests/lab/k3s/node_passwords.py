"""A node's name belongs to the first machine that used it, until its Node is deleted."""

import base64
import hashlib

from .https import Client
from .kube import call_if_found

SECRETS = "/api/v1/namespaces/kube-system/secrets"
REJECTED = (
    "Node password rejected, duplicate hostname or contents of '/etc/rancher/node/password' may not match "
    "server node-passwd entry, try enabling a unique node name with the --with-node-id flag"
)


def verify(api: Client, node: str, password: str) -> bool:
    name = f"{node}.node-password.k3s"
    data = {"hash": base64.b64encode(hashlib.sha256(password.encode()).hexdigest().encode()).decode()}
    secret = call_if_found(api, "GET", f"{SECRETS}/{name}")
    secret = secret or api.call("POST", SECRETS, {"metadata": {"name": name}, "immutable": True, "data": data})
    return bool(secret["data"] == data)


def forget(api: Client, node: str) -> None:
    call_if_found(api, "DELETE", f"{SECRETS}/{node}.node-password.k3s")
