"""What an edit does to a cluster's servers, through real Terraform and Hetzner's real provider."""

import json
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from cdktf import Fn, TerraformVariable, Token
from hcloud.networks import NetworkSubnet

from cdktf_k3s import Secret
from cdktf_k3s.runtime.errors import DeployError, Refusal
from cdktf_k3s.runtime.hetzner.admission import admitted
from cdktf_k3s.spec.hetzner import HetznerSpec
from cdktf_k3s.spec.hetzner.order import Order
from cdktf_k3s.synth.blocks import Block, ProviderBlock
from cdktf_k3s.synth.hetzner.resources import PROVIDER_SOURCE, PROVIDER_VERSION
from tests.integration.hetzner_stack import HetznerStack, pool, prose, public_key
from tests.lab.hetzner import Simulator
from tests.lab.keys import make_key
from tests.tools import needs_hcloud_provider

pytestmark = needs_hcloud_provider

EXAMPLE_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEXAMPLE/ONLY/PUT/YOUR/OWN/PUBLIC/KEY/HERE//"
EUROPE = ["fsn1", "nbg1", "hel1"]


@pytest.fixture
def sim():
    with Simulator() as simulator:
        yield simulator


@pytest.fixture
def stack(tmp_path, sim):
    return HetznerStack(tmp_path / "project", sim)


def placement(sim, pool_name=None):
    return {
        name: (server.id, server.location, server.public_ip, server.private_ip, server.placement_group.name)
        for name, server in sim.servers().items()
        if pool_name in (None, server.labels["cdktf-k3s/pool"])
    }


def writes(sim):
    return [f"{request.method} {request.path}" for request in sim.requests if request.method != "GET"]


@pytest.mark.parametrize("engine", ["terraform", "tofu"])
def test_a_cluster_is_made_closed_plans_nothing_and_leaves_nothing(stack, sim, engine):
    stack.engine = engine
    stack.settings |= {
        "server_pools": {"control": pool(3, locations=EUROPE)},
        "agent_pools": {"work": pool(2, "cax21", labels={"team": "web"})},
        "labels": {"env": "prod"},
        "admin_cidrs": ["203.0.113.7/32", "2001:DB8:0::/64"],
    }
    assert "Warning" not in stack.deploy().stdout

    (firewall,) = sim.client().firewalls.get_all()
    assert {(rule.direction, rule.protocol, rule.port, frozenset(rule.source_ips)) for rule in firewall.rules} == {
        ("in", "tcp", port, frozenset(["203.0.113.7/32", "2001:db8::/64"])) for port in ("22", "6443")
    }
    for order in (request.body for request in sim.requests if (request.method, request.path) == ("POST", "/servers")):
        assert order["firewalls"] == [{"firewall": firewall.id}]
        assert len(order["ssh_keys"]) == 1
        assert '"ssh_pwauth":false' in order["user_data"]
    servers = sim.servers()
    assert sorted((s.labels["cdktf-k3s/role"], s.location, s.image["architecture"]) for s in servers.values()) == [
        *[("agent", "fsn1", "arm")] * 2,
        *(("server", location, "x86") for location in sorted(EUROPE)),
    ]
    for machine in stack.machines():
        server = servers[machine.node_name]
        assert (machine.id, machine.address, machine.node_ip) == (str(server.id), server.public_ip, server.private_ip)
        assert bool(machine.node_taint) == (machine.role == "server")
        assert (server.labels["env"], "team" in server.labels) == ("prod", machine.role == "agent")
    assert stack.output("cloud_monthly_cost") == {
        "currency": "EUR",
        "pools": {"control": "17.97", "work": "21.98"},
        "load_balancers": {},
        "total_without_vat": "39.95",
    }

    stack.platform("wake", stack.machines())
    assert all(server.protected for server in sim.servers().values())
    assert stack.plans_nothing()
    stack.destroy()
    assert sim.leftovers() == []


def test_h1_reordering_removing_a_pool_or_adding_locations_moves_no_other_server(stack, sim):
    stack.settings["server_pools"] = {"control": pool(3, locations=["nbg1", "fsn1"])}
    stack.settings["agent_pools"] = {"a": pool(), "b": pool(), "c": pool(9)}
    stack.deploy()
    before, removed = placement(sim), placement(sim, "b")

    stack.settings["server_pools"] = {"control": pool(3, locations=["hel1", "fsn1", "nbg1"])}
    stack.settings["agent_pools"] = {"c": pool(12, locations=["hel1", "fsn1"]), "a": pool()}
    assert "hel1 will get only new ones" in prose(stack.deploy())

    after = placement(sim)
    assert {name: after[name] for name in before.keys() & after.keys()} == {
        name: place for name, place in before.items() if name not in removed
    }
    new = sorted((after[name][1], after[name][4]) for name in after.keys() - before.keys())
    assert new == [("hel1", "prod-agents-c-1"), ("hel1", "prod-agents-c-2"), ("hel1", "prod-agents-c-2")]
    assert "placement_group prod-agents-b-1" not in sim.leftovers()
    assert stack.plans_nothing()


def test_h2_terraform_leaves_a_resize_to_the_reconciler_which_keeps_the_disk(stack, sim):
    stack.deploy()
    (machine,) = stack.machines()
    stack.settings["server_pools"]["control"]["server_type"] = "cx33"
    sim.requests.clear()
    stack.deploy()
    assert writes(sim) == []

    assert stack.platform("to_resize", [machine]) == {machine.id}
    stack.platform("resize", machine)
    (server,) = sim.servers().values()
    assert (str(server.id), server.server_type, server.disk_size, server.status) == (machine.id, "cx33", 40, "running")
    assert [write.rpartition("/")[2] for write in writes(sim)] == ["shutdown", "change_type"]
    assert stack.platform("to_resize", [machine]) == set()
    assert stack.plans_nothing()

    before = stack.output("platform")
    server.server_type = "cx43"  # as in Hetzner's console
    stack.deploy()
    assert stack.output("platform") != before


@pytest.mark.parametrize(
    "change", [{"locations": ["hel1"]}, {"server_type": "cax21"}, {"server_type": "cx23"}], ids=["place", "arm", "disk"]
)
def test_h2_a_change_that_needs_new_servers_makes_them_first_and_cannot_delete_a_member(stack, sim, change):
    stack.settings["server_pools"] = {"control": pool(1, "cx33")}
    stack.deploy()
    (old,) = stack.machines()
    stack.platform("wake", [old])
    stack.settings["server_pools"]["control"] |= change

    assert "protected" in prose(stack.deploy(check=False))
    assert len(sim.servers()) == 2
    (new,) = stack.machines()
    stack.platform("release", [new], [old])
    stack.deploy()
    assert list(sim.servers()) == [new.node_name] != [old.node_name]


def test_h3_new_keys_image_or_cloud_init_replace_no_server_and_the_deploy_says_so(stack, sim):
    stack.deploy()
    before = placement(sim)
    script = '#!/bin/sh\necho "${HOME} %{x} <é>"\n'
    stack.settings["ssh_public_keys"] = [public_key(2), public_key(3)]
    stack.settings["server_pools"] = {"control": pool(2, image="debian-13", cloud_init=script)}

    assert "applies to new servers only, and not to server-control-1." in prose(stack.deploy())
    assert before.items() < placement(sim).items()
    (new,) = (server for name, server in sim.servers().items() if name not in before)
    theirs, ours = json.loads(new.user_data.removeprefix("#cloud-config-archive\n"))
    assert (new.image["name"], theirs["content"]) == ("debian-13", script)
    assert public_key(2) in ours["content"] and public_key(3) in ours["content"]
    assert [key.public_key for key in sim.client().ssh_keys.get_all()] == new.authorized_keys
    plan = stack.run("plan").stdout
    assert "No changes." in plan and "Warning" not in plan


def test_no_server_is_made_that_the_deploy_could_not_log_in_to(tmp_path, stack, sim):
    mine = make_key(tmp_path / "key")
    stack.k3s = {"ssh_private_keys": [{"name": "mine", "data": {"file": str(tmp_path / "key")}}]}
    assert "none has its private key in ssh_private_keys" in stack.refusal()

    stack.settings["ssh_public_keys"].append(mine)
    stack.deploy()
    stack.settings["ssh_public_keys"].remove(mine)
    stack.run("plan")  # makes no server

    stack.settings["server_pools"] = {"control": pool(2)}
    stack.k3s["ssh_private_keys"].append({"name": "unknown", "data": Token.as_string(Fn.upper("key"))})
    stack.run("plan")


def test_h4_destroy_and_a_rename_are_refused_until_protect_is_off(stack, sim):
    del stack.settings["protect"]
    stack.deploy()
    before = placement(sim)
    sim.requests.clear()

    assert "set_protect_to_false_first" in prose(stack.destroy(check=False))
    assert writes(sim) == []
    stack.id = "renamed"
    assert "cloud_turn_protect_off_first" in stack.refusal()

    stack.id, stack.settings["name"] = "cloud", "live"
    stack.deploy()
    assert [server.labels["cdktf-k3s/cluster"] for server in sim.servers().values()] == ["live"]
    assert {name: place[:4] for name, place in placement(sim).items()} == {n: p[:4] for n, p in before.items()}

    stack.settings["protect"] = False
    stack.destroy()
    assert sim.leftovers() == []


def test_h5_teardown_deletes_the_clusters_load_balancers_and_lists_its_volumes(stack, sim, capsys):
    stack.deploy()
    (name,) = sim.servers()
    sim.add_volume("renamed", server=name, labels=stack.output("volume_labels")).server = None
    stack.settings["name"] = "live"
    stack.deploy()
    sim.client().networks.create("other", "10.9.0.0/16").add_subnet(_subnet("10.9.0.0/24"))
    sim.add_load_balancer("ours", network="live")
    sim.add_load_balancer("guarded", network="live").protected = True
    sim.add_load_balancer("theirs", network="other")
    sim.add_volume("attached", server=name, size=100)
    sim.add_volume("detached", server=name, size=40, labels={"cdktf-k3s/cluster": "live"}).server = None
    sim.add_volume("foreign", server=name).server = None

    stack.platform("tear_down")
    stack.destroy()

    said = capsys.readouterr().err
    assert "[attached] volume kept: 100 GB, 5.72 EUR a month" in said
    assert "kept and billed: 150 GB, 8.58 EUR a month" in said
    assert "guarded is protected" in said
    assert sim.leftovers() == [
        *("load_balancer guarded", "load_balancer theirs", "network other"),
        *("volume attached", "volume detached", "volume foreign", "volume renamed"),
    ]


def _subnet(ip_range):
    return NetworkSubnet(ip_range, type="cloud", network_zone="eu-central")


def test_h6_a_server_or_firewall_that_was_tampered_with_in_the_console_is_put_right(stack, sim):
    stack.settings["server_pools"] = {"control": pool(3, locations=EUROPE)}
    stack.deploy()
    gone, unlabelled, exposed = sim.servers().values()
    sim.delete_in_console(gone.name)
    unlabelled.labels = {}
    (firewall,) = sim.project.firewalls_of(exposed)
    firewall.server_ids.remove(exposed.id)

    stack.deploy()
    servers = sim.servers().values()
    assert sorted(server.location for server in servers) == sorted(EUROPE)
    assert {unlabelled, exposed} < set(servers) and gone.name not in sim.servers()
    assert all(server.labels and sim.project.firewalls_of(server) == [firewall] for server in servers)


def test_h6_backups_aliases_and_networks_from_the_console_stay_and_an_unplugged_server_keeps_its_address(stack, sim):
    stack.settings["server_pools"] = {"control": pool(3)}
    stack.deploy()
    addresses = {machine.node_name: machine.node_ip for machine in stack.machines()}
    console = sim.client()
    ours, other = console.networks.get_by_name("prod"), console.networks.create("other", "10.9.0.0/16")
    other.add_subnet(_subnet("10.9.0.0/24")).wait_until_finished()
    extended, *unplugged = sorted(sim.servers().values(), key=lambda server: server.private_ip)
    extended.has_backups = True
    console.servers.get_by_id(extended.id).change_alias_ips(ours, ["10.0.0.99"]).wait_until_finished()
    console.servers.get_by_id(extended.id).attach_to_network(other).wait_until_finished()
    for server in unplugged:
        console.servers.get_by_id(server.id).detach_from_network(ours).wait_until_finished()

    sim.requests.clear()
    stack.deploy()
    assert sorted(writes(sim)) == sorted(f"POST /servers/{each.id}/actions/attach_to_network" for each in unplugged)
    assert all(request.body["ip"] for request in sim.requests if request.method == "POST")
    assert {machine.node_name: machine.node_ip for machine in stack.machines()} == addresses
    assert stack.plans_nothing()

    made = next(
        each for each in json.loads(stack.state_file.read_text())["resources"] if each["type"] == "hcloud_server"
    )
    (key,) = (each["index_key"] for each in made["instances"] if each["attributes"]["name"] == unplugged[0].name)
    stack.deploy(f'-replace=hcloud_server.{made["name"]}["{key}"]')
    assert sim.servers().keys() & addresses.keys() == {extended.name, unplugged[1].name}


def test_h7_a_sold_out_type_or_a_failing_api_gives_a_clear_error_and_the_next_deploy_finishes(stack, sim):
    stack.settings["server_pools"] = {"control": pool(3)}
    sim.sell_out("cx23", "fsn1")
    assert (
        "server_pools.control: cx23 is sold out in fsn1. In stock there: cax11 (arm, 5.99 EUR a month), "
        "cx33 (x86, 8.49 EUR a month), cax21 (arm, 10.49 EUR a month). cx23 is in stock in nbg1, hel1."
    ) in stack.refusal()

    sim.restock("cx23")
    sim.fail("GET", "/server_types", status=429)
    sim.fail("GET", "/pricing", status=503)
    sim.fail("POST", "/servers", status=503)
    sim.fail_action("attach_to_network")
    assert "unavailable" in prose(stack.deploy(check=False))

    stack.deploy()
    assert [bool(server.private_ip) for server in sim.servers().values()] == [True] * 3
    assert stack.plans_nothing()


def tainted(stack):
    resources = json.loads(stack.state_file.read_text())["resources"]
    return {each["type"] for each in resources if any(one.get("status") == "tainted" for one in each["instances"])}


def deploy_with_failing_reads(stack, *kinds):
    faults = [stack.sim.fail("GET", f"/{kind}s/[0-9]+", status=503, times=99) for kind in kinds]
    assert stack.deploy(check=False).returncode
    for fault in faults:
        fault.times = 0


def test_h7_what_was_made_but_could_not_be_read_is_replaced_by_the_next_deploy(stack, sim):
    stack.settings["api_load_balancer"] = {}
    kinds = ("firewall", "network", "placement_group", "load_balancer")
    deploy_with_failing_reads(stack, *kinds)
    assert tainted(stack) == {f"hcloud_{kind}" for kind in kinds}

    stack.deploy()
    assert sorted(each.split()[0] for each in sim.leftovers()) == sorted([*kinds, "server", "ssh_key"])
    assert stack.plans_nothing()


def test_h7_what_cannot_exist_twice_is_refused_with_the_command_that_repairs_it(stack, sim):
    stack.deploy()
    state = json.loads(stack.state_file.read_text())
    for resource in state["resources"]:
        if resource["type"] in ("hcloud_ssh_key", "hcloud_network_subnet", "hcloud_network"):
            resource["instances"][0]["status"] = "tainted"
    stack.state_file.write_text(json.dumps(state))

    for advice in stack.refusal().split("Run this and deploy again:")[1:]:
        stack.follow_advice(advice, "untaint")
    assert stack.plans_nothing()


def test_h7_a_failed_resize_brings_the_node_back_at_its_old_type(stack, sim):
    stack.deploy()
    stack.settings["server_pools"]["control"]["server_type"] = "cx33"
    stack.deploy()
    (machine,), (server,) = stack.machines(), sim.servers().values()

    sim.fail_action("change_type")
    with pytest.raises(DeployError, match=r"could not change type.*running as cx23"):
        stack.platform("resize", machine)
    assert (server.server_type, server.status) == ("cx23", "running")

    sim.sell_out("cx33")
    with pytest.raises(Refusal, match="cx33 is sold out in fsn1"):
        stack.platform("to_resize", [machine])

    server.status = "off"  # as a run that was killed leaves it
    stack.platform("wake", [machine])
    assert server.status == "running"


def test_h7_a_server_whose_creation_was_never_recorded_is_reported(stack, sim):
    sim.fail("POST", "/servers", status=503, after=True)
    assert stack.deploy(check=False).returncode
    (stray,) = sim.servers()
    assert f"never recorded: {stray}. They are not part of the cluster" in prose(stack.deploy())
    assert f"never recorded them: {stray}. Delete them" in prose(stack.destroy(check=False))
    assert list(sim.servers()) == [stray]
    sim.delete_in_console(stray)
    stack.destroy()
    assert sim.leftovers() == []


def test_h8_an_order_that_cannot_be_met_is_refused_with_every_reason_before_anything_is_billed(stack, sim):
    stack.settings["agent_pools"] = {
        "type": pool(1, "cx32"),
        "image": pool(image="ubuntu-42.04"),
        "place": pool(locations=["ber1"]),
        "far": pool(1, "cax11", ["ash"]),
        "old": pool(1, "cpx21"),
        "many": pool(94),
    }
    stack.settings |= {"ingress": {}, "load_balancer": {"type": "lb99"}}
    stack.settings["ssh_public_keys"] = [EXAMPLE_KEY]
    refusal = stack.refusal()
    for reason in (
        "ssh_public_keys: still holds the example",
        "agent_pools.type.server_type: Hetzner has no type cx32; did you mean",
        "agent_pools.image.image: Hetzner has no Ubuntu or Debian ubuntu-42.04 for x86; it has debian-12",
        "agent_pools.place.locations: Hetzner has no location ber1",
        "agent_pools.far: cax11 is not sold in ash. In stock there: cpx21",
        "agent_pools.old: cpx21 is retired in fsn1",
        "ash is in us-east, fsn1 is in eu-central",
        "needs 101 servers and load balancers at once, but a Hetzner network holds 100",
        "load_balancer.type: Hetzner has no type lb99",
    ):
        assert reason in refusal
    assert sim.leftovers() == []


def test_h8_a_retired_type_blocks_only_new_servers_and_no_refusal_blocks_destroy(stack, sim):
    stack.settings["server_pools"] = {"control": pool(2)}
    stack.deploy()
    sim.retire("cx23")
    assert stack.plans_nothing()

    stack.settings["server_pools"] = {"control": pool(3)}
    assert "cx23 is retired in fsn1" in stack.refusal()
    stack.settings["server_pools"] = {"control": pool(2)}
    stack.settings["network"] = {"ip_range": "10.1.0.0/16"}
    stack.settings["ccm"] = {"enabled": False}
    stack.settings["csi"] = {"reclaim_policy": "Retain"}
    stack.platform("wake", stack.machines())
    refusal = stack.refusal()
    assert "network.ip_range cannot change from 10.0.0.0/16 to 10.1.0.0/16" in refusal
    assert "ccm.enabled cannot change" in refusal
    assert "csi.reclaim_policy cannot change from Delete" in refusal

    stack.settings["server_pools"] = {"other": pool(1, "nosuch", ["nowhere"])}
    stack.destroy()
    assert sim.leftovers() == []


def test_h13_a_key_that_is_in_the_project_is_reused_and_never_deleted(tmp_path, stack, sim):
    key = sim.client().ssh_keys.create("laptop", public_key(1).replace("user1", "another comment"))
    other = HetznerStack(tmp_path / "other", sim, name="test", ssh_public_keys=[public_key(2), public_key(1)])
    stack.deploy()
    other.deploy()
    assert [server.authorized_keys for server in sim.servers().values()] == [[key.public_key]] * 2
    stack.destroy()
    assert other.plans_nothing()
    other.destroy()
    assert sim.leftovers() == ["ssh_key laptop"]


def test_h13_a_cluster_outlives_the_one_that_uploaded_their_key(tmp_path, stack, sim):
    other = HetznerStack(tmp_path / "other", sim, name="test")
    stack.deploy()
    other.deploy()
    stack.destroy()
    other.settings["server_pools"] = {"control": pool(2)}
    other.deploy()
    assert [len(server.authorized_keys) for server in sim.servers().values()] == [1, 1]


def test_h14_a_first_deploy_from_an_admitted_runner_leaves_no_drift(stack, sim, monkeypatch):
    for name, value in sim.env.items():
        monkeypatch.setenv(name, value)
    with admitted(Order.of(HetznerSpec.parse(stack.settings)), "192.0.2.9"):
        stack.deploy()
        (server,) = sim.servers().values()
        assert len(sim.project.firewalls_of(server)) == 2
    assert [firewall.name for firewall in sim.project.firewalls_of(server)] == ["prod"]
    assert stack.plans_nothing()


def test_h15_servers_that_the_state_does_not_know_are_refused_naming_backend(stack, sim):
    stack.deploy()
    stale = stack.state_file.read_text()
    stack.settings["server_pools"] = {"control": pool(2)}
    stack.deploy()
    stack.platform("wake", stack.machines())

    stack.state_file.write_text(stale)
    assert "Point `backend` at the state" in stack.refusal()
    stack.state_file.unlink()
    assert f"{', '.join(sorted(sim.servers()))}. Point `backend` at the state" in stack.refusal()


def test_an_existing_network_gets_a_subnet_and_is_kept(stack, sim):
    network = sim.client().networks.create("shared", "10.8.0.0/16", subnets=[_subnet("10.8.0.0/24")])
    stack.settings["network"] = {"id": network.id, "subnet": "10.8.0.0/25"}
    assert "overlaps the network's subnet 10.8.0.0/24" in stack.refusal()

    stack.settings["network"]["subnet"] = "10.8.1.0/24"
    stack.deploy()
    assert stack.machines()[0].node_ip.startswith("10.8.1.")
    assert stack.plans_nothing()

    stack.settings["network"]["id"] = sim.client().networks.create("next", "10.8.0.0/16").id
    assert f"network.id cannot change from {network.id}" in stack.refusal()
    stack.destroy()
    assert sim.leftovers() == ["network next", "network shared"]


def test_settings_may_be_variables_or_other_resources_beside_the_users_own_provider(stack, sim):
    def tokens(scope):
        ProviderBlock(scope, "theirs", source=PROVIDER_SOURCE, version=PROVIDER_VERSION, alias="theirs", arguments={})
        arguments = {"provider": "hcloud.theirs", "name": "theirs", "ip_range": "10.8.0.0/16"}
        network = Block(scope, "network", "hcloud_network", arguments)
        count, admin = (TerraformVariable(scope, name) for name in ("servers", "admin"))
        return {
            "network": {"id": network.get_string_attribute("id"), "subnet": "10.8.1.0/24"},
            "admin_cidrs": [admin.string_value],
            "agent_pools": {"work": pool(count.number_value, labels={"in": network.get_string_attribute("id")})},
        }

    stack.before = tokens
    stack.env |= {"TF_VAR_servers": "2", "TF_VAR_admin": "203.0.113.7/24"}
    assert "admin_cidrs[0]: must start at the range's first address" in stack.refusal()
    stack.env["TF_VAR_admin"] = "203.0.113.7/32"
    stack.deploy()
    assert len(sim.servers()) == 3
    assert stack.plans_nothing()
    stack.destroy()
    assert sim.leftovers() == []


def test_ingress_on_the_nodes_opens_80_and_443_to_everyone_until_it_goes(stack, sim):
    def open_to_everyone():
        (server,) = sim.servers().values()
        (attached,) = sim.project.firewalls_of(server)
        rules = sim.client().firewalls.get_by_id(attached.id).rules
        return {(r.direction, r.protocol, r.port) for r in rules if {"0.0.0.0/0", "::/0"} <= set(r.source_ips)}

    stack.settings["ingress"] = {"expose": "nodes"}
    stack.deploy()
    assert open_to_everyone() == {("in", "tcp", "80"), ("in", "tcp", "443")}
    stack.settings["ingress"] = {"expose": "load_balancer"}
    stack.deploy()
    assert open_to_everyone() == set()


def test_ingress_on_the_nodes_tolerates_the_servers_taints(stack):
    stack.settings["server_pools"] = {"control": pool(node_taint={"dedicated": "etcd:NoExecute"})}
    stack.settings["ingress"], stack.k3s = {"expose": "nodes"}, {}
    stack.run("validate")
    values = json.loads((stack.directory / "cdk.tf.json").read_text())["locals"]
    (traefik,) = (value for name, value in values.items() if "traefik_values" in name)
    keys = ("CriticalAddonsOnly", "dedicated", "node-role.kubernetes.io/control-plane")
    assert traefik.get("tolerations") == [{"key": key, "operator": "Exists"} for key in keys]


def test_the_api_load_balancer_is_private_unless_asked_and_in_the_certificate(stack, sim):
    stack.settings["api_load_balancer"] = {}
    stack.deploy()
    (balancer,) = sim.client().load_balancers.get_all()
    assert not balancer.public_net.enabled
    assert stack.machines()[0].extra_config == {"tls-san": [balancer.private_net[0].ip]}
    assert stack.output("cloud_monthly_cost")["load_balancers"] == {"api": "7.49"}

    stack.settings["api_load_balancer"] = {"public": True}
    stack.deploy()
    balancer.reload()
    assert balancer.public_net.enabled
    assert stack.output("cloud_api_address") == balancer.public_net.ipv4.ip
    stack.settings["api_load_balancer"]["location"] = "hel1"
    assert "it is in fsn1, and cannot move" in stack.refusal()
    stack.destroy()
    assert sim.leftovers() == []


@pytest.mark.parametrize("source", ["default", "env", "file"])
def test_k20_the_token_reaches_the_provider_and_none_of_the_projects_files(tmp_path, stack, sim, source):
    stack.env["XDG_RUNTIME_DIR"] = str(tmp_path)
    if source != "default":
        stack.env |= {"HCLOUD_TOKEN": sim.read_only_token, "OTHER_TOKEN": sim.token}
        (tmp_path / "token").write_text(f"\ufeff{sim.token}\r\n")
        stack.settings["token"] = Secret.env("OTHER_TOKEN") if source == "env" else Secret.file(tmp_path / "token")

    said = stack.run("plan", "-out=saved").stdout + stack.run("apply", "saved").stdout
    with zipfile.ZipFile(stack.directory / "saved") as saved:
        saved.extractall(stack.directory / "unpacked")
    assert len(sim.servers()) == 1
    assert sim.token not in said
    files = [path for path in stack.folder.rglob("*") if path.is_file() and "providers" not in path.parts]
    assert stack.state_file in files
    assert [path for path in files if sim.token.encode() in path.read_bytes()] == []
    assert all(path.stat().st_mode & 0o077 == 0 for path in tmp_path.glob("cdktf-k3s-*/*"))
    stack.destroy()
    assert sim.leftovers() == []


def test_a_wrong_token_is_named_but_not_shown(stack):
    stack.env["HCLOUD_TOKEN"] = "w" * 64
    refusal = stack.refusal()
    assert "Hetzner refuses the token in HCLOUD_TOKEN" in refusal
    assert "wwww" not in refusal


def test_another_projects_token_is_refused_until_the_user_says_that_all_is_gone(stack, sim):
    stack.deploy()
    sim.delete_in_console(*sim.servers())
    stack.deploy()
    recorded = stack.state_file.read_text()

    with Simulator() as other:
        stack.sim, stack.env = other, dict(other.env)
        refusal = stack.refusal()
        assert "probably another project's" in refusal
        assert "probably another project's" in prose(stack.destroy(check=False))
        assert json.loads(stack.state_file.read_text())["resources"] == json.loads(recorded)["resources"]

        stack.follow_advice(refusal, "state rm")
        stack.deploy()
        assert len(other.servers()) == 1


@pytest.fixture(scope="module")
def fifty_nodes(tmp_path_factory):
    """A deploy that is under way. Terraform's parallelism changes how long it takes, and not what it asks."""
    with Simulator() as sim, ThreadPoolExecutor() as background:
        sim.action_seconds = 20
        stack = HetznerStack(
            tmp_path_factory.mktemp("fifty"),
            sim,
            server_pools={"control": pool(3, locations=EUROPE)},
            agent_pools={"work": pool(47, locations=EUROPE)},
            ssh_public_keys=[public_key(number) for number in range(10)],
        )
        stack.run("validate")
        yield stack, background.submit(stack.terraform, "apply", "-auto-approve", "-parallelism=60")


@pytest.fixture(scope="module", autouse=True)
def head_start(request):
    """That deploy mostly waits, so it runs beside the other tests."""
    if any("fifty_nodes" in item.fixturenames for item in request.session.items):
        request.getfixturevalue("fifty_nodes")


def test_fifty_nodes_stay_within_the_request_budget(fifty_nodes, record_property):
    stack, deploy = fifty_nodes
    sim = stack.sim
    deploy.result()
    machines = stack.machines()
    stack.platform("wake", machines)
    stack.platform("to_resize", machines)
    stack.platform("release", machines, [])
    to_create = len(sim.requests)

    sim.requests.clear()
    assert "0 added, 0 changed, 0 destroyed" in stack.deploy().stdout
    record_property("requests", {"create": to_create, "no change": len(sim.requests)})
    assert [server.protected for server in sim.servers().values()] == [True] * 50
    assert to_create < 1200
    assert len(sim.requests) < 200
