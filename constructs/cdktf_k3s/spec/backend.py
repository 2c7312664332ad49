"""Where Terraform keeps the state."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, WithJsonSchema

from cdktf_k3s.spec.containers import Data
from cdktf_k3s.spec.errors import Location, Problem
from cdktf_k3s.spec.model import hint, leaves, refuse
from cdktf_k3s.spec.secret import PASSWORD_IN_URL, Secret

_KINDS = ("azurerm", "consul", "cos", "gcs", "http", "kubernetes", "local", "oci", "oss", "pg", "remote", "s3")
_CREDENTIAL = re.compile(
    "(.*_)?(password|token|secret|secret_id|credentials|authorization)"
    "|(.*_)?(access|secret|private|client|encryption|customer)_key(_pem)?|client_certificate|http_auth"
)
_NAMES_OF_KEYS = {"kms_encryption_key"}
_PASSWORD_INSIDE = re.compile(rf"{PASSWORD_IN_URL.pattern}|\b(ssl)?password\s*=")
_FROM_THE_ENVIRONMENT = "leave it out, and export the variable that Terraform's manual names for this backend"


def _credentials(settings: dict[str, Any], path: Location) -> Iterator[Problem]:
    for key, setting in settings.items():
        if Secret.is_written_in(setting) and key != "exec":
            yield Problem((*path, key), f"Terraform reads this before any secret is read; {_FROM_THE_ENVIRONMENT}")
            continue
        for place, value in leaves(setting, (*path, key)):
            name = str(place[-1]).lower()
            named_so = _CREDENTIAL.fullmatch(name) and name not in _NAMES_OF_KEYS
            if value is not None and (named_so or _PASSWORD_INSIDE.search(str(value))):
                yield Problem(place, f"a literal credential would be written to cdk.tf.json; {_FROM_THE_ENVIRONMENT}")


def _one_backend(given: dict[str, Any]) -> dict[str, dict[str, Any]]:
    if len(given) > 1:
        raise ValueError("takes one key, the backend's kind, with its settings below it, as in s3: {bucket: ...}")
    kind, settings = next(iter(given.items()), ("local", None))
    if kind not in _KINDS:
        refuse([Problem((kind,), f"is not a Terraform backend; {hint(kind, _KINDS)}")])
    if not isinstance(settings, dict | None):
        refuse([Problem((kind,), "must be a mapping of that backend's settings")])
    settings = {key: value for key, value in (settings or {}).items() if value is not None}
    refuse(_credentials(settings, (kind,)))
    if kind == "local" and not (isinstance(path := settings.get("path", "."), str) and path and path[0] != "~"):
        refuse([Problem((kind, "path"), "must be a file's path, absolute or from the project's folder, without ~")])
    return {kind: settings}


Backend = Annotated[
    Data,
    AfterValidator(_one_backend),
    WithJsonSchema(
        {
            "type": "object",
            "properties": {kind: {"type": ["object", "null"]} for kind in _KINDS},
            "additionalProperties": False,
            "maxProperties": 1,
        }
    ),
]
"""One backend's kind, mapped to its settings."""
