"""The simulator refuses what Hetzner refuses, and its controls do what tests rely on."""

from contextlib import contextmanager

import pytest
import requests
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from hcloud import APIException
from hcloud.actions import ActionFailedException
from hcloud.firewalls import FirewallRule
from hcloud.images import Image
from hcloud.locations import Location
from hcloud.networks import NetworkSubnet
from hcloud.server_types import ServerType

from tests.lab.hetzner import Simulator
from tests.lab.hetzner.labels import Selector
from tests.tools import needs_reference

SUBNET = NetworkSubnet("10.0.1.0/24", "cloud", "eu-central")


@pytest.fixture
def sim():
    with Simulator() as simulator:
        yield simulator


@pytest.fixture
def client(sim):
    return sim.client()


@contextmanager
def refused(code):
    with pytest.raises(APIException) as caught:
        yield
    assert caught.value.code == code


def create(client, name="a", server_type="cx23", image="ubuntu-24.04", location="fsn1", **options):
    kinds = ServerType(name=server_type), Image(name=image)
    return client.servers.create(name, *kinds, location=Location(name=location), **options).server


def call(sim, method, path, token=None, **body):
    headers = {"Authorization": f"Bearer {token or sim.token}"}
    return requests.request(method, sim.endpoint + path, headers=headers, json=body or None, timeout=10)


@pytest.mark.parametrize(
    ("order", "code"),
    [
        ({"name": "taken"}, "uniqueness_error"),
        ({"name": "under_score"}, "invalid_input"),
        ({"labels": {"version": "v1.36.2+k3s1"}}, "invalid_input"),
        ({"labels": {"hetzner.cloud/x": "y"}}, "invalid_input"),
        ({"user_data": "é" * (16 * 1024 + 1)}, "invalid_input"),
        ({"server_type": "cx22"}, "invalid_input"),
        ({"image": "plan9"}, "invalid_input"),
        ({"location": "ash"}, "invalid_input"),
        ({"server_type": "cpx21"}, "invalid_server_type"),
        ({"server_type": "cax11", "location": "hel1"}, "resource_unavailable"),
    ],
)
def test_a_bad_order_makes_no_server(sim, client, order, code):
    sim.sell_out("cax11", "hel1")
    create(client, "taken", "cax11", user_data="x" * 32 * 1024)
    with refused(code):
        create(client, **order)
    assert sim.leftovers() == ["server taken"]


def test_a_spread_group_holds_ten(client):
    group = client.placement_groups.create("spread", "spread").placement_group
    for number in range(10):
        create(client, f"s{number}", placement_group=group)
    with refused("placement_error"):
        create(client, placement_group=group)


def test_a_network_holds_a_hundred_which_are_listed_in_pages(sim, client):
    network = client.networks.create("net", "10.0.0.0/16", [SUBNET])
    for number in range(100):
        create(client, f"s{number}", networks=[network], labels={"parity": str(number % 2)})
    with refused("resource_limit_exceeded"):
        create(client, networks=[network])
    assert len({server.private_ip for server in sim.servers().values()}) == 100
    reply = call(sim, "GET", "/servers?label_selector=parity=1&page=2").json()
    assert [server["name"] for server in reply["servers"]] == [f"s{number}" for number in range(51, 100, 2)]
    assert reply["meta"]["pagination"]["next_page"] is None


def test_a_key_is_unique_by_fingerprint(client):
    text = Ed25519PrivateKey.generate().public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()
    key = client.ssh_keys.create("one", text)
    with refused("uniqueness_error"):
        client.ssh_keys.create("two", f"{text} another comment")
    with refused("invalid_input"):
        client.ssh_keys.create("two", f" {text}")
    assert client.ssh_keys.get_by_fingerprint(key.fingerprint).id == key.id


def test_what_is_protected_or_in_use_stays(sim, client):
    network = client.networks.create("net", "10.0.0.0/16", [SUBNET])
    firewall = client.firewalls.create("wall").firewall
    server = create(client, networks=[network], firewalls=[firewall])
    sim.add_load_balancer("front", network="net")
    sim.add_volume("data", server="a")
    assert client.load_balancers.get_by_name("front").targets[0].server.id == server.id
    server.change_protection(delete=True, rebuild=True)
    with refused("protected"):
        server.delete()
    with refused("resource_in_use"):
        firewall.delete()

    sim.delete_in_console("a")
    firewall.delete()
    with refused("service_error"):
        network.delete_subnet(SUBNET)
    assert client.volumes.get_by_name("data").server is None
    assert sim.leftovers() == ["load_balancer front", "network net", "volume data"]


@pytest.mark.parametrize(("source", "port"), [("10.0.0.1/8", "22"), ("10.0.0.0/8", "70000"), ("10.0.0.0/8", None)])
def test_a_bad_firewall_rule_is_refused(client, source, port):
    with refused("invalid_input"):
        client.firewalls.create("wall", [FirewallRule("in", "tcp", source_ips=[source], port=port)])


def test_resizing(sim, client):
    server = create(client)
    with refused("server_not_stopped"):
        server.change_type(ServerType(name="cx33"), upgrade_disk=True)
    server.power_off()
    with refused("invalid_server_type"):
        server.change_type(ServerType(name="cax21"), upgrade_disk=True)

    sim.fail_action("change_type")
    with pytest.raises(ActionFailedException):
        server.change_type(ServerType(name="cx33"), upgrade_disk=True).wait_until_finished()
    assert (sim.servers()["a"].server_type, sim.servers()["a"].status) == ("cx23", "off")

    server.change_type(ServerType(name="cx33"), upgrade_disk=True).wait_until_finished()
    assert (sim.servers()["a"].server_type, sim.servers()["a"].status) == ("cx33", "running")
    server.power_off()
    with refused("invalid_server_type"):
        server.change_type(ServerType(name="cx23"), upgrade_disk=False)


def test_a_running_action_locks_its_server(sim, client):
    server = create(client)
    sim.action_seconds = 60
    assert server.power_off().status == "running"
    assert sim.servers()["a"].status == "running"
    with refused("locked"):
        server.power_on()


def test_tokens_faults_and_the_log(sim):
    assert call(sim, "GET", "/pricing", token="x" * 64).status_code == 401
    assert call(sim, "GET", "/pricing", token=sim.read_only_token).status_code == 200
    group = {"name": "spread", "type": "spread"}
    assert call(sim, "POST", "/placement_groups", token=sim.read_only_token, **group).status_code == 401

    sim.fail("POST", "/placement_.*", status=429)
    sim.fail("POST", "/placement_.*", status=504, after=True)
    replies = [call(sim, "POST", "/placement_groups", **group) for _ in range(3)]
    assert [request.status for request in sim.requests] == [401, 200, 401, 429, 504, 409]
    assert 3594 <= int(replies[-1].headers["RateLimit-Remaining"]) < 3600


@needs_reference
def test_a_break_of_the_description_fails_the_test():
    with pytest.raises(AssertionError) as caught, Simulator() as sim:
        call(sim, "POST", "/placement_groups", name=7, type="spread")
    assert "request $.name" in str(caught.value)
    assert "reply $.placement_group.name" in str(caught.value)


@pytest.mark.parametrize(
    ("selector", "matches"),
    [
        ("env=prod", True),
        ("env==test", False),
        ("env!=prod", False),
        ("tier!=db", True),
        ("example.com/flag,!tier", True),
        ("!env", False),
        ("env in (test, prod),example.com/flag=", True),
        ("env notin (test,prod)", False),
    ],
)
def test_label_selectors(selector, matches):
    assert Selector(selector).matches({"env": "prod", "example.com/flag": ""}) == matches
