"""Groups of servers that are alike."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated

from cdktf_k3s.spec.containers import at_most
from cdktf_k3s.spec.errors import Problem
from cdktf_k3s.spec.extra_config import AgentExtraConfig, ExtraConfig
from cdktf_k3s.spec.hetzner.names import HetznerLabels, LocationName
from cdktf_k3s.spec.model import Model, leaves
from cdktf_k3s.spec.nodes import Arguments, NodeLabels, NodeTaints
from cdktf_k3s.spec.rules import Between, Matches
from cdktf_k3s.spec.scalars import Text, Whole
from cdktf_k3s.spec.secret import Secret

NETWORK_MEMBERS = 100

_ServerType = Annotated[Text, Matches("[a-z][a-z0-9]*", "a server type's name in lower case, such as cx23")]
_Image = Annotated[Text, Matches("[a-z0-9][-a-z0-9_.]*", "an image's name, such as ubuntu-24.04, or a snapshot's id")]
_Package = Annotated[Text, Matches("[a-z0-9][-a-z0-9+.]*[a-z0-9+]", "a package's name, such as nfs-common")]
_CloudInit = Annotated[
    Text,
    Matches("(?s:(?:#cloud-config[ \r\n]|#!).*)", "text that starts with the line #cloud-config, or with #!", False),
]


class Hardware(Model):
    """What a pool orders from Hetzner."""

    count: Annotated[Whole, Between(0, NETWORK_MEMBERS)] = 1
    """The number of servers."""
    server_type: _ServerType
    """Such as `cx23`, or `cax21` for ARM. A change resizes one node at a time, or replaces those that it cannot."""
    locations: Annotated[list[LocationName], at_most(10, "locations")]
    """New servers are spread over these. A server stays where it is for as long as its location is listed."""
    image: _Image = "ubuntu-24.04"
    """An Ubuntu or Debian image, or the id of a snapshot of one. A change applies to new servers only."""

    def conflicts(self) -> Iterator[Problem]:
        if not self.locations:
            yield Problem(("locations",), "needs at least one location, such as fsn1")


class _Pool(Hardware):
    node_label: NodeLabels = {}
    """The nodes' labels in Kubernetes. They change without a restart."""
    node_taint: NodeTaints = {}
    """The nodes' taints, as `key: "value:Effect"` or `key: ":Effect"`. They change without a restart."""
    kubelet_arg: Arguments = {}
    """Arguments of the kubelet, such as `max-pods: 250`."""
    packages: list[_Package] = []
    """Packages to install. One that leaves the list is removed, unless the server had it before."""
    swap_mib: Annotated[Whole, Between(0, 65536)] = 0
    """The size of a swap file in MiB, or 0 for none."""
    cloud_init: _CloudInit | None = None
    """A cloud-config document or a script for the first boot. A change applies to new servers only.
    Any pod can read it from Hetzner's metadata service, so put no secret in it."""
    labels: HetznerLabels = {}
    """The servers' labels at Hetzner."""

    def conflicts(self) -> Iterator[Problem]:
        yield from super().conflicts()
        for path, value in leaves(self):
            if isinstance(value, Secret):
                yield Problem(path, "a pool cannot hold a secret or a token here; use the control plane's extra_config")


class ServerPool(_Pool):
    """Servers that run the control plane and etcd."""

    extra_config: ExtraConfig = {}
    """More k3s flags for these servers."""


class AgentPool(_Pool):
    """Servers that run workloads."""

    extra_config: AgentExtraConfig = {}
    """More k3s flags for these agents."""
