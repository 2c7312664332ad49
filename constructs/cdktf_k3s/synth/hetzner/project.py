"""What all of a cluster's resources share: the provider, the preflight, and their name and labels."""

from __future__ import annotations

from collections.abc import Iterable

from cdktf import TerraformLocal
from cdktf_cdktf_provider_null.provider import NullProvider
from cdktf_cdktf_provider_null.resource import Resource as NullResource
from constructs import Construct

from cdktf_k3s.spec.hetzner.cluster import DEFAULT_TOKEN, HetznerSpec
from cdktf_k3s.spec.hetzner.names import CLUSTER_LABEL, SUBNET_LABEL
from cdktf_k3s.spec.hetzner.order import Order
from cdktf_k3s.spec.rules import hcl_string
from cdktf_k3s.synth.blocks import (
    Block,
    Dependency,
    ProviderBlock,
    address,
    configure,
    identifier,
    local,
    path_in_stack,
)
from cdktf_k3s.synth.expressions import Expr, escape
from cdktf_k3s.synth.hetzner.resources import PROVIDER_SOURCE, PROVIDER_VERSION, HcloudResource
from cdktf_k3s.synth.preconditions import preconditions
from cdktf_k3s.synth.runtime_calls import Probe, memory, name_of, storable

# The provider waits for each server on its own, so the more there are, the more rarely it may ask.
_POLL_MS_PER_SERVER = 130
_SHORTEST_POLL_MS = 500


class _Later:
    """A local value that is needed before it is known."""

    def __init__(self, scope: Construct, id: str) -> None:
        self._local = TerraformLocal(scope, id, escape({}))
        self.value = Expr(f"local.{self._local.friendly_unique_id}")

    def set(self, value: object) -> None:
        self._local.expression = escape(value)


class Project:
    def __init__(self, scope: Construct, spec: HetznerSpec) -> None:
        self.scope, self.spec = scope, spec
        self.prefix = identifier(path_in_stack(scope))
        self.labels = {**spec.labels, CLUSTER_LABEL: spec.name}
        self.cluster_ranges = _Later(scope, "cluster_ranges")
        self.login = _Later(scope, "login")
        """Has the reconciler's SSH `keys`, if a plan can read them all."""
        self._addresses = _Later(scope, "addresses")
        self.order = local(scope, "order", storable(scope, Order.of(spec)))
        self._counts = local(scope, "counts", {name: pool.count for _, name, pool in spec.pools()})
        self.provider = self._provider()

        preflight = self.probe("preflight", "hetzner.preflight:probe", login=self.login.value)
        preflight.warn_with("notice")
        self.layout = local(scope, "layout", Expr(f"jsondecode({preflight.result('layout')})"))
        self.accepted: list[Dependency] = [*preconditions(scope, spec), self.gate("accepted", preflight)]
        """What everything that is made at Hetzner waits for."""
        remembered = {
            key: self.planned(key) for key in ("resize", "pools", "balancer_location", "has_ccm", "reclaim_policy")
        }
        memory(
            scope,
            "memory",
            remembered,
            depends_on=self.accepted,
        )
        self._protect()

    def planned(self, path: str) -> Expr:
        """A part of what the preflight worked out."""
        return Expr(f"{self.layout}.{path}")

    def name_for(self, part: str, ending: str = '""', key: str = '""') -> Expr:
        """The cluster's name, `ending`, and the suffix that a replacement needs. `ending` and `key` are expressions."""
        suffix = f'lookup({self.planned("suffixes")}, format("{part}%s", {key}), "")'
        return Expr(f'join("", [{self.order}.name, {ending}, {suffix}])')

    def volume_labels(self, network_id: Expr) -> dict[str, object]:
        subnet = Expr(f'format("%s-%s", {network_id}, replace({self.planned("subnet")}, "/", "-"))')
        return {CLUSTER_LABEL: self.spec.name, SUBNET_LABEL: subnet}

    def count(self, pools: Iterable[str]) -> str:
        """An expression for the number of servers in these pools."""
        return f"({' + '.join(f'{self._counts}[{hcl_string(name)}]' for name in sorted(pools)) or 0})"

    def probe(self, id: str, command: str, /, **more: object) -> Probe:
        shared = {"order": self.order, "addresses": self._addresses.value, "cluster_ranges": self.cluster_ranges.value}
        return Probe(self.scope, id, command, shared | more)

    def gate(self, id: str, probe: Probe) -> Block:
        """Fails the plan with the probe's refusal. The probe could fail by itself, but that would block `destroy`."""
        check = probe.empty("refusal")
        return Block(self.scope, id, "terraform_data", {"lifecycle": {"precondition": [check]}})

    def publish_addresses(self) -> None:
        """Tells the probes where to look in the state. Called once all resources exist."""
        made = [child for child in self.scope.node.children if isinstance(child, HcloudResource)]
        self._addresses.set(
            {block.node.id: address(block) for block in made} | {"memory": name_of(self.scope, "memory")}
        )

    def _provider(self) -> ProviderBlock:
        interval = f"max({_SHORTEST_POLL_MS}, {_POLL_MS_PER_SERVER} * sum(values({self._counts})))"
        arguments = {"poll_function": "constant", "poll_interval": Expr(f'format("%dms", {interval})')}
        if self.spec.token != DEFAULT_TOKEN:
            path = Probe(self.scope, "token_file", "hetzner.token_file:probe", {"token": self.spec.token}).result(
                "path"
            )
            arguments["token"] = Expr(f'sensitive(trimspace(trimprefix(file({path}), "\\uFEFF")))')
        return ProviderBlock(
            self.scope,
            "hcloud",
            source=PROVIDER_SOURCE,
            version=PROVIDER_VERSION,
            alias=self.prefix,
            arguments=arguments,
        )

    def _protect(self) -> None:
        """`prevent_destroy` leaves with its block. The provider's alias then stops the plan, and spells the remedy."""
        provider = NullProvider(self.scope, "null", alias=f"{self.prefix}_turn_protect_off_first")
        if self.spec.protect:
            guard = NullResource(self.scope, "set_protect_to_false_first", provider=provider)
            configure(guard, {"lifecycle": {"prevent_destroy": True}})
