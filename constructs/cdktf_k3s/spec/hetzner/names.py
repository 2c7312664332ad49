"""Names and labels at Hetzner."""

from __future__ import annotations

from typing import Annotated

from pydantic import AfterValidator

from cdktf_k3s.spec.containers import Key, WithoutNulls
from cdktf_k3s.spec.nodes import LabelKey, LabelValue
from cdktf_k3s.spec.rules import Matches
from cdktf_k3s.spec.scalars import Text

_PREFIX = "cdktf-k3s/"
CLUSTER_LABEL = f"{_PREFIX}cluster"
POOL_LABEL = f"{_PREFIX}pool"
ROLE_LABEL = f"{_PREFIX}role"
SUBNET_LABEL = f"{_PREFIX}subnet"
"""On volumes, which keep the labels that they were made with: a cluster's name can change, but not its subnet."""
ADMISSION_LABEL = f"{_PREFIX}admitted-until"


def _not_hetzners(key: str) -> str:
    if key.startswith("hetzner.cloud/"):
        raise ValueError("the prefix hetzner.cloud/ is reserved; choose another")
    return key


# A server is called <cluster>-<pool>-<6 characters>, and a node's name has room for 63.
_SHORT = Matches(
    "[a-z0-9](?:[-a-z0-9]{0,25}[a-z0-9])?", "up to 27 of a-z, 0-9 and '-', with a letter or digit at each end"
)
ClusterName = Annotated[Text, _SHORT]
PoolName = Annotated[Key, _SHORT]
LocationName = Annotated[Text, Matches("[a-z][a-z0-9]*", "a location's name, such as fsn1")]
HetznerLabels = Annotated[dict[Annotated[LabelKey, AfterValidator(_not_hetzners)], LabelValue], WithoutNulls]
