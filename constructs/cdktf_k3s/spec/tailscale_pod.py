"""The parts of a Kubernetes pod that a ProxyClass embeds, under Kubernetes' own names."""

from __future__ import annotations

from typing import Annotated, TypeVar

from pydantic import BeforeValidator

from cdktf_k3s.spec.containers import Key, WithoutNulls
from cdktf_k3s.spec.model import Model
from cdktf_k3s.spec.nodes import LabelKey, LabelValue
from cdktf_k3s.spec.rules import Matches
from cdktf_k3s.spec.scalars import Flag, Text, Whole

_Item = TypeVar("_Item")


def _without_null_items(given: object) -> object:
    return [item for item in given if item is not None] if isinstance(given, list | tuple) else given


# The CRD has no nullable field, so server-side apply refuses a null at any depth.
Items = Annotated[list[_Item], BeforeValidator(_without_null_items)]
Labels = Annotated[dict[LabelKey, LabelValue], WithoutNulls]
Annotations = Annotated[dict[Key, Text], WithoutNulls]
Quantity = Annotated[
    Text,
    Matches(r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?", "a quantity such as 128Mi"),
]
Quantities = Annotated[dict[Key, Quantity], WithoutNulls]


class Requirement(Model):
    key: Text
    operator: Text
    values: Items[Text] | None = None


class LabelSelector(Model):
    matchExpressions: Items[Requirement] | None = None
    matchLabels: Labels | None = None


class NodeSelectorTerm(Model):
    matchExpressions: Items[Requirement] | None = None
    matchFields: Items[Requirement] | None = None


class NodeSelector(Model):
    nodeSelectorTerms: Items[NodeSelectorTerm]


class PreferredNodes(Model):
    preference: NodeSelectorTerm
    weight: Whole


class NodeAffinity(Model):
    preferredDuringSchedulingIgnoredDuringExecution: Items[PreferredNodes] | None = None
    requiredDuringSchedulingIgnoredDuringExecution: NodeSelector | None = None


class PodAffinityTerm(Model):
    topologyKey: Text
    labelSelector: LabelSelector | None = None
    matchLabelKeys: Items[Text] | None = None
    mismatchLabelKeys: Items[Text] | None = None
    namespaceSelector: LabelSelector | None = None
    namespaces: Items[Text] | None = None


class PreferredPods(Model):
    podAffinityTerm: PodAffinityTerm
    weight: Whole


class PodAffinity(Model):
    preferredDuringSchedulingIgnoredDuringExecution: Items[PreferredPods] | None = None
    requiredDuringSchedulingIgnoredDuringExecution: Items[PodAffinityTerm] | None = None


class Affinity(Model):
    nodeAffinity: NodeAffinity | None = None
    podAffinity: PodAffinity | None = None
    podAntiAffinity: PodAffinity | None = None


class Toleration(Model):
    effect: Text | None = None
    key: Text | None = None
    operator: Text | None = None
    tolerationSeconds: Whole | None = None
    value: Text | None = None


class TopologySpreadConstraint(Model):
    maxSkew: Whole
    topologyKey: Text
    whenUnsatisfiable: Text
    labelSelector: LabelSelector | None = None
    matchLabelKeys: Items[Text] | None = None
    minDomains: Whole | None = None
    nodeAffinityPolicy: Text | None = None
    nodeTaintsPolicy: Text | None = None


class DnsOption(Model):
    name: Text | None = None
    value: Text | None = None


class DnsConfig(Model):
    nameservers: Items[Text] | None = None
    options: Items[DnsOption] | None = None
    searches: Items[Text] | None = None


class Reference(Model):
    name: Text | None = None


class Profile(Model):
    type: Text
    localhostProfile: Text | None = None


class SeLinuxOptions(Model):
    level: Text | None = None
    role: Text | None = None
    type: Text | None = None
    user: Text | None = None


class WindowsOptions(Model):
    gmsaCredentialSpec: Text | None = None
    gmsaCredentialSpecName: Text | None = None
    hostProcess: Flag | None = None
    runAsUserName: Text | None = None


class Sysctl(Model):
    name: Text
    value: Text


class Capabilities(Model):
    add: Items[Text] | None = None
    drop: Items[Text] | None = None


class _SecurityContext(Model):
    appArmorProfile: Profile | None = None
    runAsGroup: Whole | None = None
    runAsNonRoot: Flag | None = None
    runAsUser: Whole | None = None
    seLinuxOptions: SeLinuxOptions | None = None
    seccompProfile: Profile | None = None
    windowsOptions: WindowsOptions | None = None


class PodSecurityContext(_SecurityContext):
    fsGroup: Whole | None = None
    fsGroupChangePolicy: Text | None = None
    seLinuxChangePolicy: Text | None = None
    supplementalGroups: Items[Whole] | None = None
    supplementalGroupsPolicy: Text | None = None
    sysctls: Items[Sysctl] | None = None


class ContainerSecurityContext(_SecurityContext):
    allowPrivilegeEscalation: Flag | None = None
    capabilities: Capabilities | None = None
    privileged: Flag | None = None
    procMount: Text | None = None
    readOnlyRootFilesystem: Flag | None = None


class Claim(Model):
    name: Text
    request: Text | None = None


class Resources(Model):
    claims: Items[Claim] | None = None
    limits: Quantities | None = None
    requests: Quantities | None = None
