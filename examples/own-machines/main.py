"""A cluster on machines that another provider makes, here OpenStack's. Their addresses are Terraform tokens.

Run it from a machine that can reach the network, with OpenStack's usual OS_* variables and the TF_VAR_* below.
Bindings from `cdktf get` work just as well as the untyped resources used here.
"""

from cdktf import (
    App,
    Fn,
    TerraformLocal,
    TerraformProvider,
    TerraformResource,
    TerraformStack,
    TerraformVariable,
    Token,
)

from cdktf_k3s import K3sControlPlane

SERVERS = ["a", "b", "c"]
AGENTS = ["w1", "w2"]

app = App()
stack = TerraformStack(app, "own-machines")
TerraformProvider(
    stack,
    "openstack",
    terraform_resource_type="openstack",
    terraform_provider_source="terraform-provider-openstack/openstack",
)
network_id, security_group_id, key_pair, image, flavor = (
    TerraformVariable(stack, name, type="string").string_value
    for name in ("network_id", "security_group_id", "key_pair", "image", "flavor")
)


def resource(id: str, type: str, **arguments: object) -> TerraformResource:
    made = TerraformResource(stack, id, terraform_resource_type=type)
    for name, value in arguments.items():
        made.add_override(name, value)
    return made


# This port only reserves an address, which Keepalived moves between the servers.
reserved = resource("api", "openstack_networking_port_v2", network_id=network_id)
virtual_ip = reserved.get_string_attribute("all_fixed_ips[0]")

names = {name: name for name in (*SERVERS, *AGENTS)}
resource(
    "ports",
    "openstack_networking_port_v2",
    for_each=names,
    network_id=network_id,
    security_group_ids=[security_group_id],
    allowed_address_pairs=[{"ip_address": virtual_ip}],
)
# All machines are instances of one resource, with create_before_destroy. Only so does Terraform hold back the
# deletion of a machine until it has been drained. To replace a machine, give it a new name above.
resource(
    "machines",
    "openstack_compute_instance_v2",
    for_each=names,
    name="k3s-${each.key}",
    image_name=image,
    flavor_name=flavor,
    key_pair=key_pair,
    network=[{"port": "${openstack_networking_port_v2.ports[each.key].id}"}],
    # For these, the provider would rebuild or reboot every machine at once.
    lifecycle={"create_before_destroy": True, "ignore_changes": ["image_name", "flavor_name", "key_pair"]},
)
addresses = TerraformLocal(
    stack, "addresses", "${{for name, each in openstack_compute_instance_v2.machines : name => each.access_ip_v4}}"
)


def machine(name: str, **config: object) -> dict[str, object]:
    address = Token.as_string(Fn.lookup(addresses.as_any_map, name))
    return {"name": name, "ssh": {"address": address, "user": "ubuntu"}, "config": config}


K3sControlPlane(
    stack,
    "k3s",
    api_server={"virtual_ip": virtual_ip, "virtual_router_id": 51},
    server_machines={name: machine(name, cluster_init=name == SERVERS[0]) for name in SERVERS},
    agent_machine_groups={"work": {name: machine(name) for name in AGENTS}},
)
app.synth()
