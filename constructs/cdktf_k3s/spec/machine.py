"""One machine of the cluster, in the same form whether it is the user's own or a cloud's."""

from __future__ import annotations

from typing import Any, Literal

from cdktf_k3s.spec.model import Model
from cdktf_k3s.spec.scalars import Flag, Text, Whole

Role = Literal["server", "agent"]


class Login(Model):
    """How to reach a machine. This much is kept in the state, so that a removed machine can still be reached."""

    id: Text
    """What the host key is pinned to: a cloud's server id, or address and port."""
    node_name: Text
    role: Role
    address: Text
    port: Whole = 22
    user: Text


class Machine(Login):
    cluster_init: Flag = False
    """Starts the cluster if there is none. Without such a machine, the first server by name does."""
    node_ip: Text | None = None
    """Carries the cluster's traffic; it is waited for, and its interface found by it. Default: `address`."""
    node_external_ip: Text | None = None
    node_label: dict[str, Text] = {}
    node_taint: dict[str, Text] = {}
    """Key to `value:Effect`."""
    kubelet_arg: dict[str, Text] = {}
    extra_config: dict[str, Any] = {}
    """Further k3s flags for this machine, by their names in config.yaml."""
