"""What connects the cluster to Hetzner's load balancers and volumes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated

from cdktf_k3s.spec.containers import Data
from cdktf_k3s.spec.errors import Problem
from cdktf_k3s.spec.hetzner.names import LocationName
from cdktf_k3s.spec.model import Model, fields_of
from cdktf_k3s.spec.rules import Matches, OneOf
from cdktf_k3s.spec.scalars import Flag, KnownAtSynth, Text

_Version = Annotated[Text, Matches(r"[0-9]+\.[0-9]+\.[0-9]+[-+.A-Za-z0-9]*", "a chart's exact version, such as 1.35.0")]
_Repository = Annotated[
    Text,
    Matches("(?:https?|oci)://[^/@ ]+(?:/[^ ]*)?", "an http://, https:// or oci:// URL with no credentials", False),
]


class LoadBalancer(Model):
    """A Hetzner load balancer."""

    type: Annotated[Text, Matches("[a-z][a-z0-9]*", "a load balancer type, such as lb11")] = "lb11"
    """`lb11`, `lb21` or `lb31`, which take 25, 75 and 150 servers."""
    location: LocationName | None = None
    """Where new ones are made; none can move. Default: the first of the control plane's locations by name."""
    algorithm: Annotated[Text, OneOf(("round_robin", "least_connections"))] = "round_robin"
    """`round_robin` or `least_connections`."""


class ApiLoadBalancer(LoadBalancer):
    """A load balancer in front of the Kubernetes API, which gives clients one address that outlives any server."""

    public: Flag = False
    """Opens the API to the whole internet: Hetzner's firewalls, and so `admin_cidrs`, do not cover load balancers."""


class Ingress(Model):
    """Traefik, as k3s ships it."""

    expose: Annotated[Text, KnownAtSynth, OneOf(("load_balancer", "nodes"))] = "load_balancer"
    """`load_balancer` puts one in front. `nodes` uses each node's own ports 80 and 443, and opens the firewall."""
    values: Data = {}
    """Values for Traefik's chart, merged over ours."""


class _Chart(Model):
    enabled: Flag = True
    """Installs the chart."""
    repository: _Repository = "https://charts.hetzner.cloud"
    """The Helm repository, or a mirror of it."""
    values: Data = {}
    """Values for the chart, merged over ours. They are stored in the state, so put no secret in them."""

    def conflicts(self) -> Iterator[Problem]:
        if not self.enabled:
            for name in fields_of(self).keys() - {"enabled"}:
                yield Problem((name,), "has no effect while enabled is false; leave it out")


class CloudControllerManager(_Chart):
    """Hetzner's cloud controller manager, which initialises nodes and makes load balancers for Services.
    It cannot be turned on or off once the cluster exists."""

    version: _Version = "1.35.0"
    """The chart's version."""


class CsiDriver(_Chart):
    """Hetzner's CSI driver, which provides the storage class `hcloud-volumes`."""

    version: _Version = "2.22.1"
    """The chart's version."""
    default_storage_class: Flag = True
    """Makes `hcloud-volumes` the default, and leaves out k3s's `local-path`. If false, that is the default."""
    reclaim_policy: Annotated[Text, OneOf(("Delete", "Retain"))] = "Delete"
    """What happens to a volume when its claim is deleted: `Delete` or `Retain`. Kubernetes cannot change it later."""
