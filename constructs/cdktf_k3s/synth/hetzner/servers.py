"""The servers, and how they are described to the control plane."""

from __future__ import annotations

from collections.abc import Sequence

from cdktf_k3s.spec.hetzner.names import POOL_LABEL, ROLE_LABEL
from cdktf_k3s.spec.hetzner.user_data import cloud_config
from cdktf_k3s.synth.blocks import attribute, local
from cdktf_k3s.synth.expressions import Expr
from cdktf_k3s.synth.hetzner import resources
from cdktf_k3s.synth.hetzner.project import Project
from cdktf_k3s.synth.runtime_calls import memory

CONTROL_PLANE = "node-role.kubernetes.io/control-plane"

# For these the provider would replace a server, cut its power, undo what the reconciler did, or delete the backups
# that were turned on in Hetzner's console.
_NOT_FOR_TERRAFORM = (
    *("name", "server_type", "image", "location", "user_data", "ssh_keys", "placement_group_id"),
    *("delete_protection", "rebuild_protection", "backups"),
)


def servers(project: Project, subnet: resources.Subnet, firewall: resources.Firewall) -> resources.Server:
    """One resource for all: with several, Terraform deletes a removed one's servers even when their drain fails."""
    name = f"{project.order}.name"
    groups = resources.PlacementGroup(
        project.scope,
        "placement_groups",
        project.provider,
        {
            "name": project.name_for("placement_groups", '"-", each.key', "each.key"),
            "labels": project.labels,
            "type": "spread",
        },
        for_each=Expr(f"toset({project.planned('groups')})"),
        depends_on=project.accepted,
    )
    key = resources.SshKey(
        project.scope,
        "ssh_key",
        project.provider,
        {
            "name": Expr(f'format("%s-%s", {name}, each.key)'),
            "labels": project.labels,
            "public_key": Expr("each.value"),
        },
        for_each=project.planned("own_keys"),
        depends_on=project.accepted,
    )
    last_look = memory(
        project.scope,
        "last_look",
        {"name": project.spec.name, "token": project.spec.token},
        on_destroy="hetzner.teardown:refuse_to_leave_servers",
        depends_on=[subnet, firewall, groups],
    )
    pool = f"{_pools(project)}[each.value.pool]"
    return resources.Server(
        project.scope,
        "servers",
        project.provider,
        {
            # Fresh on each creation, since a server and its replacement exist side by side.
            "name": Expr(f'format("%s-%s-%s", {name}, each.value.pool, substr(uuid(), 0, 6))'),
            "labels": Expr(f"{pool}.labels"),
            "server_type": Expr(f"{pool}.server_type"),
            "image": Expr(f"{pool}.image"),
            "location": Expr("each.value.location"),
            "user_data": _user_data(project, f"{pool}.cloud_init"),
            "ssh_keys": Expr(f"concat({project.planned('borrowed_keys')}, [for key in {key.instances} : key.id])"),
            "firewall_ids": Expr(f"concat([tonumber({attribute(firewall, 'id')})], each.value.other_firewalls)"),
            "placement_group_id": Expr(f'each.value.group == "" ? null : {groups.instances}[each.value.group].id'),
            "dynamic": {"network": _attachments(subnet)},
        },
        for_each=project.planned("servers"),
        ignore_changes=_NOT_FOR_TERRAFORM,
        depends_on=[last_look],
    )


def _attachments(subnet: resources.Subnet) -> resources.Attachments:
    """As they are. On any difference the provider unplugs a running server, and gives it another address."""
    return {
        "for_each": Expr("each.value.attachments"),
        "content": {
            "subnet_id": Expr(f"network.value.network_id == null ? {attribute(subnet, 'id')} : null"),
            "network_id": Expr("network.value.network_id"),
            "ip": Expr("network.value.ip"),
            "alias_ips": Expr("network.value.alias_ips"),
        },
    }


def _pools(project: Project) -> Expr:
    pools = {
        name: {
            "server_type": pool.server_type,
            "image": pool.image,
            "cloud_init": pool.cloud_init or "",
            "labels": {**project.labels, **pool.labels, POOL_LABEL: name, ROLE_LABEL: role},
        }
        for role, name, pool in project.spec.pools()
    }
    return local(project.scope, "pools", pools)


def _user_data(project: Project, cloud_init: str) -> Expr:
    keys = Expr(f"[for key in {project.order}.ssh_public_keys : trimspace(key)]")
    ours = f'format("#cloud-config\\n%s\\n", jsonencode({local(project.scope, "cloud_config", cloud_config(keys))}))'
    both = f'format("#cloud-config-archive\\n%s\\n", jsonencode([{{content = {cloud_init}}}, {{content = {ours}}}]))'
    return Expr(f'{cloud_init} == "" ? {ours} : {both}')


def members(project: Project, made: resources.Server, subnet: resources.Subnet) -> Expr:
    """A list of the servers, each with its id, name, pool and addresses."""
    planned = project.planned("servers")
    private_ip = f"one([for net in server.network : net.ip if net.subnet_id == {attribute(subnet, 'id')}])"
    member = (
        f"{{id = server.id, name = server.name, pool = {planned}[key].pool, location = server.location, "
        f"ipv4 = server.ipv4_address, ipv6 = server.ipv6_address, private_ip = {private_ip}}}"
    )
    # On destroy, the state may hold servers that the settings no longer ask for.
    listed = f"[for key, server in {made.instances} : {member} if can({planned}[key])]"
    return local(project.scope, "members", Expr(listed))


def machines(project: Project, members: Expr, api_addresses: Sequence[Expr]) -> Expr:
    spec = project.spec
    has_agents = f"{project.count(spec.agent_pools)} > 0"
    reserved = {None: has_agents, True: "false", False: "true"}[spec.workloads_on_servers]
    nodes = {}
    for role, name, pool in spec.pools():
        taints: object = pool.node_taint
        extra_config = dict(pool.extra_config)
        if role == "server":
            own = local(project.scope, f"taints_of_{name}", pool.node_taint)
            taints = Expr(f'merge({reserved} ? {{"{CONTROL_PLANE}" = ":NoSchedule"}} : {{}}, {own})')
            extra_config |= {"tls-san": api_addresses} if api_addresses else {}
        nodes[name] = {
            "role": role,
            "user": "root",
            "node_label": {POOL_LABEL: name, **pool.node_label},
            "node_taint": taints,
            "kubelet_arg": {**pool.kubelet_arg, **({"cloud-provider": "external"} if spec.ccm.enabled else {})},
            "extra_config": extra_config,
        }
    particulars = "{id = m.id, node_name = m.name, address = m.ipv4, node_external_ip = m.ipv4, node_ip = m.private_ip}"
    merged = f"[for m in {members} : merge({local(project.scope, 'node_settings', nodes)}[m.pool], {particulars})]"
    return local(project.scope, "machines", Expr(merged))
