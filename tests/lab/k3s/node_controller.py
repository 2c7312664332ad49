"""What servers do about Nodes: roles, etcd membership, node passwords and k3s's own cloud provider."""

from dataclasses import dataclass, field

from . import kube, node_passwords
from .etcd import Member
from .https import Client, Json, Refused
from .membership import Membership

ROLES = {"node-role.kubernetes.io/control-plane": "true", "node-role.kubernetes.io/etcd": "true"}
MEMBER_NAME = "etcd.k3s.cattle.io/node-name"
MEMBER_ADDRESS = "etcd.k3s.cattle.io/node-address"
REMOVE = "etcd.k3s.cattle.io/remove"
REMOVED_NAME = "etcd.k3s.cattle.io/removed-node-name"
FINALIZER = "wrangler.cattle.io/managed-etcd-controller"
UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized"


@dataclass
class NodeController:
    api: Client
    member: Member
    membership: Membership
    cloud_provider: bool
    seen: set[str] = field(default_factory=set)

    def reconcile(self, nodes: dict[str, Json]) -> None:
        for name in self.seen - nodes.keys():
            node_passwords.forget(self.api, name)
        self.seen = set(nodes)
        failures = []
        for name, node in nodes.items():
            try:
                (self._mark_own if name == self.member.machine.name else self._remove_member)(node)
                if self.cloud_provider:
                    self._initialize(node)
            except OSError as error:
                failures.append(error)
        if failures:
            raise failures[0]

    def _mark_own(self, node: Json) -> None:
        metadata = node["metadata"]
        annotations = metadata.get("annotations", {})
        if "deletionTimestamp" in metadata or annotations.get(REMOVED_NAME) == self.member.name:
            return
        wanted: Json = {MEMBER_NAME: self.member.name, MEMBER_ADDRESS: self.member.machine.address}
        if REMOVED_NAME in annotations:
            wanted |= {REMOVED_NAME: None, REMOVE: "false"}
        if not (wanted.items() <= annotations.items() and ROLES.items() <= metadata["labels"].items()):
            changes = {"metadata": {"labels": ROLES, "annotations": wanted, "finalizers": [FINALIZER]}}
            node |= self.api.call("PATCH", f"{kube.NODES}/{metadata['name']}", changes, "strategic-merge-patch+json")

    def _remove_member(self, node: Json) -> None:
        metadata = node["metadata"]
        annotations = metadata.get("annotations", {})
        deleted = "deletionTimestamp" in metadata and FINALIZER in metadata.get("finalizers", [])
        asked = annotations.get(REMOVE, "").lower() == "true" and MEMBER_NAME in annotations
        if (deleted or asked) and MEMBER_NAME in annotations:
            self.membership.remove(annotations[MEMBER_NAME], annotations[MEMBER_ADDRESS])
        if deleted:
            self._update(node, {"finalizers": [each for each in metadata["finalizers"] if each != FINALIZER]})
        elif asked:
            done = {REMOVED_NAME: annotations[MEMBER_NAME], MEMBER_NAME: None, MEMBER_ADDRESS: None}
            self._update(node, {"annotations": done})

    def _initialize(self, node: Json) -> None:
        name, annotations = node["metadata"]["name"], node["metadata"].get("annotations", {})
        if "k3s.io/internal-ip" not in annotations:
            return
        kinds = {"InternalIP": "k3s.io/internal-ip", "ExternalIP": "k3s.io/external-ip", "Hostname": "k3s.io/hostname"}
        addresses = [{"type": kind, "address": annotations[key]} for kind, key in kinds.items() if key in annotations]
        if addresses != node["status"].get("addresses"):
            node |= kube.patch(self.api, f"{kube.NODES}/{name}/status", {"status": {"addresses": addresses}})
        taints = node["spec"].get("taints", [])
        if (remaining := [taint for taint in taints if taint["key"] != UNINITIALIZED]) != taints:
            labels = {"node.kubernetes.io/instance-type": "k3s"}
            provider = node["spec"].get("providerID", f"k3s://{name}")
            self._update(node, {"labels": labels}, {"providerID": provider, "taints": remaining})

    def _update(self, node: Json, metadata: Json, spec: Json | None = None) -> None:
        """Every server runs this controller. If the Node changed since it was read, its event is on the way."""
        unchanged = {"resourceVersion": node["metadata"]["resourceVersion"]}
        changes = {"metadata": metadata | unchanged, "spec": spec or {}}
        try:
            node |= kube.patch(self.api, f"{kube.NODES}/{node['metadata']['name']}", changes)
        except Refused as refusal:
            if refusal.status not in (404, 409):
                raise
