"""SSH keys, which are unique by name and by fingerprint."""

import base64
import hashlib

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_ssh_public_key

from tests.lab.hetzner.api.common import basics, collection, named
from tests.lab.hetzner.api.routing import Call, route
from tests.lab.hetzner.errors import Json, invalid, not_unique
from tests.lab.hetzner.project import Project
from tests.lab.hetzner.resources import SshKey


def view(project: Project, key: SshKey) -> Json:
    return basics(key) | {"fingerprint": key.fingerprint, "public_key": key.public_key}


collection(SshKey, view)


@route("POST", "/ssh_keys")
def create(call: Call) -> Json:
    text = call.body["public_key"]
    try:
        load_ssh_public_key(text.encode())
    except (ValueError, UnsupportedAlgorithm) as error:
        raise invalid("public_key", "is not a valid SSH public key") from error
    fingerprint = hashlib.md5(base64.b64decode(text.split()[1]), usedforsecurity=False).digest().hex(":")
    if any(key.fingerprint == fingerprint for key in call.project.all(SshKey)):
        raise not_unique("public_key", "SSH key with the same fingerprint already exists")
    key = call.project.add(SshKey(**named(call), public_key=text, fingerprint=fingerprint))
    return {"ssh_key": view(call.project, key)}


@route("DELETE", "/ssh_keys/{id}")
def delete(call: Call) -> None:
    call.project.remove(call.project.get(SshKey, call.id))
