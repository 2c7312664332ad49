"""What a plan finds out for one `synth.addons.tracker`."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from cdktf_k3s.runtime.addons.cluster import Cluster
from cdktf_k3s.runtime.addons.drift import Drift
from cdktf_k3s.runtime.addons.objects import comes_from_git
from cdktf_k3s.runtime.addons.secrets import contents_of, read_all
from cdktf_k3s.runtime.secret_values import MissingSecret, digest, read_bytes
from cdktf_k3s.runtime.state import recall
from cdktf_k3s.spec.addons import SecretContents
from cdktf_k3s.spec.secret import Secret


def track(document: Mapping[str, Any], salt: str, drift: Drift) -> dict[str, str]:
    remembered = recall(document["memory"])
    result = {"skipped": "false", "missing": "false", "notice": ""}
    try:
        secrets = {name: read_all(SecretContents.parse(given).data) for name, given in document["secrets"].items()}
        files = [read_bytes(Secret.file(path)) for path in document["files"]]
        result["digest"] = digest(salt, [json.dumps(secrets, sort_keys=True).encode(), *files])
    except MissingSecret as error:
        secrets = {}
        result |= {"missing": "true", "digest": remembered.get("digest", "")}
        if remembered:
            result["notice"] = f"What is installed in {document['namespace']} keeps its current credentials. {error}"
        elif document["skippable"]:
            result |= {"skipped": "true", "notice": f"{document['skippable']} is skipped. {error}"}
        else:
            raise

    def intact(cluster: Cluster) -> bool:
        namespace = document["namespace"]
        for name, values in secrets.items():
            live = cluster.get("v1", "Secret", name, namespace)
            if not live or not (comes_from_git(live) or values.items() <= contents_of(live).items()):
                return False
        return all(cluster.get(version, kind, name, namespace) for version, kind, name in document["objects"])

    return {**result, "repair": drift.repair_token(remembered, intact)}
