"""A Kubernetes Secret whose values never pass through Terraform."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from constructs import Construct

from cdktf_k3s.spec.secret import Secret
from cdktf_k3s.synth.addons.registry import AddonRegistry
from cdktf_k3s.synth.addons.steps import cluster_step
from cdktf_k3s.synth.addons.tracker import Tracker
from cdktf_k3s.synth.blocks import Dependency
from cdktf_k3s.synth.contracts import ClusterAccess
from cdktf_k3s.synth.expressions import Expr


class ClusterSecret(Construct):
    """Makes the namespace if it is missing, and applies the Secret; with no `data`, deletes it.

    Once applied, it is left as it is while its sources are missing, provided that it has every key.
    For `skippable`, see `Tracker`.
    """

    def __init__(
        self,
        scope: Construct,
        id: str,
        access: ClusterAccess,
        *,
        namespace: str,
        name: str,
        data: Mapping[str, Secret | str | Expr],
        skippable: str | None = None,
        depends_on: Iterable[Dependency] = (),
    ) -> None:
        super().__init__(scope, id)
        tracker = Tracker(self, access, namespace=namespace, secrets={name: data}, skippable=skippable)
        write = cluster_step(
            self,
            "write",
            access,
            "addons.secrets:write",
            {"namespace": namespace, "name": name, "contents": {"data": data}, **tracker.triggers},
            context=tracker.context,
            count=tracker.count,
            depends_on=[AddonRegistry.of(access).recorded, *depends_on],
        )
        self.count = tracker.count
        self.digest = tracker.digest
        """Changes with the values. In a pod's annotations, it restarts the pod."""
        self.applied = tracker.remember(write)
        """What the Secret's readers depend on."""
