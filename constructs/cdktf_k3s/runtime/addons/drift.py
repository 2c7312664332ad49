"""Turns drift in the cluster into a change that Terraform can see."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Mapping
from typing import Any

from cdktf_k3s.runtime.addons.cluster import Cluster, Unreachable


def repair_token(remembered: Mapping[str, Any], cluster: Cluster | None, intact: Callable[[Cluster], bool]) -> str:
    """Changes only on drift. A cluster that does not answer has not drifted."""
    try:
        if remembered and cluster and not intact(cluster):
            return uuid.uuid4().hex
    except Unreachable:
        pass
    return str(remembered.get("repair", "none"))
