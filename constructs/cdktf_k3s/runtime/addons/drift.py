"""Turns drift in the cluster into a change that Terraform can see."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Mapping
from typing import Any

from cdktf_k3s.runtime.addons.cluster import Cluster, Unreachable


class Drift:
    """A cluster that does not answer has not drifted, and is not asked again."""

    def __init__(self, cluster: Cluster | None) -> None:
        self._cluster = cluster

    def repair_token(self, remembered: Mapping[str, Any], intact: Callable[[Cluster], bool]) -> str:
        """Changes only on drift."""
        try:
            if remembered and self._cluster and not intact(self._cluster):
                return uuid.uuid4().hex
        except Unreachable:
            self._cluster = None
        return str(remembered.get("repair", "none"))
