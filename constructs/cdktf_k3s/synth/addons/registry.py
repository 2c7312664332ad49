"""The part of a cluster that knows its add-ons. It stays in the stack when one leaves, and cleans up after it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from cdktf import TerraformLocal
from constructs import Construct

from cdktf_k3s.spec.errors import ConfigError, Problem
from cdktf_k3s.synth.addons.steps import cluster_step, connection
from cdktf_k3s.synth.contracts import ClusterAccess
from cdktf_k3s.synth.expressions import Expr, escape
from cdktf_k3s.synth.runtime_calls import Probe, memory, name_of, storable

_ID = "addons"


@dataclass(frozen=True)
class Count(Expr):
    """1, or 0 while this tracker's add-on is skipped."""

    tracker: int


class AddonRegistry(Construct):
    """One for each cluster: get it with `of`. Its one probe serves all add-ons, since each probe costs a login."""

    def __init__(self, cluster: Construct, access: ClusterAccess) -> None:
        super().__init__(cluster, _ID)
        self._entries: dict[str, Mapping[str, object]] = {}
        self._trackers: list[object] = []
        self._local = TerraformLocal(self, "declared", self._declared())
        looking = {
            "declared": Expr(f"local.{self._local.friendly_unique_id}"),
            "cluster": connection(access, access.kubeconfig_at_plan),
            "reachable": access.reachable_at_plan,
            "salt": access.salt,
            "memory": name_of(self, "memory"),
        }
        self._probe = probe = Probe(self, "probe", "addons.registry:probe", looking)
        probe.warn_with("notice")
        self.repair = probe.result("repair")
        """Changes when a Helm release is missing, failed or half done."""
        document = {"entries": Expr(f"jsondecode({probe.result('entries')})"), "repair": self.repair}
        # A removed release depended on this step, so Terraform uninstalls it first.
        sweep = cluster_step(
            self, "sweep", access, "addons.registry:sweep", document, context={"removed": probe.result("removed")}
        )
        self.recorded = memory(
            self,
            "memory",
            {**document, "cluster": connection(access, access.kubeconfig)},
            on_destroy="addons.registry:remove_all",
            depends_on=[sweep],
        )
        """What an add-on depends on, so that nothing is installed before it is on record."""

    @staticmethod
    def of(access: ClusterAccess) -> AddonRegistry:
        cluster = access.helm_provider.node.scopes[-2]
        assert isinstance(cluster, Construct)
        existing = cluster.node.try_find_child(_ID)
        return existing if isinstance(existing, AddonRegistry) else AddonRegistry(cluster, access)

    def add_addon(self, name: str, *, namespace: str, count: Count | None = None) -> None:
        """`runtime.addons.registry` knows how to clean up after each name."""
        self._add(name, {"namespace": namespace}, count)

    def add_release(self, path: str, name: str, *, namespace: str, count: Count | None) -> None:
        self._add(f"release {name}", {"namespace": namespace, "release": name, "path": path}, count)

    def add_tracker(self, document: Mapping[str, object]) -> int:
        """`runtime.addons.tracking` reads the document. The number is for `tracked`."""
        self._trackers.append(storable(self, document))
        self._local.expression = self._declared()
        return len(self._trackers) - 1

    def tracked(self, tracker: int, key: str) -> Expr:
        return self._probe.result(f"{key}_{tracker}")

    def _add(self, key: str, entry: Mapping[str, object], count: Count | None) -> None:
        if key in self._entries:
            raise ConfigError([Problem(("control_plane",), f"already has {key}; a cluster can have only one")])
        self._entries[key] = {**entry, **({"tracker": count.tracker} if count else {})}
        self._local.expression = self._declared()

    def _declared(self) -> object:
        return escape({"entries": self._entries, "trackers": self._trackers})
