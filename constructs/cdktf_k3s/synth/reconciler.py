"""The Terraform graph around the reconciler.

    probe -> scan (after the machines) -> memory -> converge -> applied -> gate -> providers and add-ons

The ids below are part of users' states: renaming one loses what it remembers.
"""

from __future__ import annotations

from cdktf_cdktf_provider_helm.provider import HelmProvider
from constructs import Construct

from cdktf_k3s.spec.control_plane import ControlPlaneSpec
from cdktf_k3s.spec.handover import API_PORT, API_PORT_BEHIND_HAPROXY
from cdktf_k3s.spec.model import fields_of, leaves
from cdktf_k3s.spec.secret import Secret
from cdktf_k3s.synth.blocks import Block, Dependency, address, attribute, identifier, local, path_in_stack
from cdktf_k3s.synth.contracts import Cloud, ClusterAccess
from cdktf_k3s.synth.expressions import Expr
from cdktf_k3s.synth.preconditions import preconditions
from cdktf_k3s.synth.runtime_calls import Probe, hidden_memory, memory, name_of, step

_NEEDED_TO_SCAN = ("on_cloud", "server_machines", "agent_machine_groups", "api_server", "ssh_timeout")


class Reconciler:
    def __init__(self, scope: Construct, spec: ControlPlaneSpec, cloud: Cloud | None) -> None:
        self._scope, self._spec = scope, spec
        self.name = identifier(path_in_stack(scope))
        """The providers' alias, and the stem of the kubeconfig's name."""
        checks = preconditions(scope, spec)
        before: list[Dependency] = [*checks, *(cloud.prerequisites if cloud else ())]
        machines = {"machines": cloud.machines} if cloud else {}
        platform = {"platform": cloud.platform} if cloud else {}
        keys = [key.data for key in spec.ssh_private_keys]
        logins: dict[str, object] = {"keys": [key for key in keys if key.source != "value"]}
        probe = self._probe(logins)
        kept_keys = []
        # A plan has to log in too, so a key that is a token cannot stay out of the state.
        if token_keys := [key.written() for key in keys if key.source == "value"]:
            kept_keys = [hidden_memory(scope, "token_keys", local(scope, "token_keys_value", token_keys))]
            logins["token_keys"] = name_of(scope, "token_keys")
        salt = probe.result("salt")
        owner = Expr(f"substr(sha256({salt}), 0, 16)")
        settings = fields_of(spec)
        to_scan = {name: value for name, value in settings.items() if name in _NEEDED_TO_SCAN}
        scan = Probe(
            scope,
            "scan",
            "cluster.scan:scan",
            {"spec": to_scan, "known": probe.result("known"), **machines},
            depends_on=before,
        )
        roster = scan.result("roster")
        logins |= {"roster": roster, "owner": owner}
        causes = {name: probe.result(name) for name in ("secrets", "repair")}
        notes = {**logins, **causes, "salt": salt, "pending": probe.result("pending")}
        remembered = memory(scope, "memory", notes, depends_on=kept_keys)
        converge = step(
            scope,
            "converge",
            "cluster.converge:converge",
            {"spec": settings, **machines, **platform, **causes},
            salt=salt,
            context={
                "roster": roster,
                "known": probe.result("known"),
                "owner": owner,
                "kubeconfig": probe.result("kubeconfig"),
            },
            depends_on=[remembered, *before],
        )
        # Updated only when a run has finished, so it still lists the machines that a failed run had yet to remove.
        applied = memory(
            scope,
            "applied",
            {
                **logins,
                "run": attribute(converge, "id"),
                "reset": spec.reset_on_destroy,
                **platform,
            },
            on_destroy="cluster.teardown:tear_down",
            depends_on=[converge],
        )
        # Its input is known at plan time, as a provider's settings must be, yet what reads it waits for the cluster.
        gate = Block(scope, "gate", "terraform_data", {"input": probe.result("kubeconfig")}, [applied])
        kubeconfig = attribute(gate, "input")
        config = spec.server_nodes_config
        self.access = ClusterAccess(
            kubeconfig_at_plan=probe.result("kubeconfig"),
            reachable_at_plan=probe.result("reachable"),
            salt=salt,
            kubeconfig=kubeconfig,
            revision=attribute(converge, "id"),
            helm_provider=HelmProvider(scope, "helm", alias=self.name, kubernetes={"config_path": kubeconfig.template}),
            prerequisites=[gate],
            has_pod_network=config.flannel_backend != "none",
            has_kube_proxy=not config.disable_kube_proxy,
            local_api_port=API_PORT if cloud else API_PORT_BEHIND_HAPROXY,
        )
        self.credentials = self._credentials({**logins, "keys": [key.written() for key in keys]}, converge)

    def _probe(self, logins: dict[str, object]) -> Probe:
        scope, spec = self._scope, self._spec
        readable = [value for _, value in leaves(spec) if isinstance(value, Secret) and value.source != "value"]
        keys = [key.data for key in spec.ssh_private_keys]
        document = {
            "memory": name_of(scope, "memory"),
            "applied": name_of(scope, "applied"),
            "kubeconfig": f"{self.name}.kubeconfig",
            **logins,
            # Whose key is used changes nothing on the machines.
            "secrets": [secret for secret in readable if secret not in keys],
        }
        probe = Probe(scope, "probe", "cluster.probe:probe", document)
        probe.warn_with("warning")
        return probe

    def _credentials(self, document: dict[str, object], converge: Dependency) -> Expr | None:
        scope, kind = self._scope, self._spec.kubeconfig_block_type
        if kind == "ephemeral":
            return None
        document = {**document, "name": name_of(scope, "credentials")}
        source = Probe(scope, "credentials", "cluster.credentials:for_state", document, depends_on=[converge])
        if kind == "data":
            return attribute(source, "result")
        lifecycle = {"ignore_changes": ["triggers_replace"], "replace_triggered_by": [address(converge)]}
        stored = hidden_memory(scope, "stored_credentials", attribute(source, "result"), lifecycle)
        return attribute(stored, "triggers_replace")
