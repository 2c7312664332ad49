"""Turns drift in the cluster into a change that Terraform can see."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Mapping
from typing import Any

from cdktf_k3s.runtime.addons.cluster import Cluster, Unreachable
from cdktf_k3s.runtime.state import recall


def repair_token(document: Mapping[str, Any], intact: Callable[[Cluster], bool]) -> str:
    """Changes only on drift. A cluster that does not answer has not drifted."""
    remembered = recall(document["memory"])
    try:
        if remembered and document["reachable"] == "true" and not intact(Cluster(document["cluster"], patience=5)):
            return uuid.uuid4().hex
    except Unreachable:
        pass
    return str(remembered.get("repair", "none"))
