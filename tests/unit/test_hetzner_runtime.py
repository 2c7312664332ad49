"""Prices, admission and retries, against the simulator."""

import threading
import time
from decimal import Decimal
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from cdktf_k3s import Secret
from cdktf_k3s.runtime.errors import DeployError, Refusal
from cdktf_k3s.runtime.hetzner import admission, api, token_file
from cdktf_k3s.runtime.hetzner.cost import monthly_cost
from cdktf_k3s.spec.hetzner import HetznerSpec
from cdktf_k3s.spec.hetzner.order import Order
from tests.integration.hetzner_stack import SMALLEST, pool
from tests.lab.hetzner import Simulator


def order(**settings):
    return Order.of(HetznerSpec.parse(SMALLEST | settings))


@pytest.fixture
def sim(monkeypatch):
    with Simulator() as simulator:
        for name, value in simulator.env.items():
            monkeypatch.setenv(name, value)
        yield simulator


def test_the_cost_follows_hetzners_prices_by_pool_and_location(sim):
    pools = {"control": pool(3, locations=["fsn1", "nbg1", "hel1"])}
    (price,) = (each for each in sim.project.catalog.server_type("cx23")["prices"] if each["location"] == "hel1")
    price["price_monthly"]["net"] = "10.0000"
    cost = monthly_cost(order(server_pools=pools, agent_pools={"work": pool(2, "cax21")}, ingress={}))
    assert {line.name: line.amount for line in (*cost.pools, *cost.load_balancers)} == {
        "control": Decimal("22.48"),  # 5.49 + 5.49 + 10, and three addresses at 0.50
        "work": Decimal("21.98"),
        "ingress": Decimal("7.49"),
    }
    assert (cost.total, cost.currency) == (Decimal("51.95"), "EUR")


def test_the_cost_of_an_unknown_type_is_refused(sim):
    with pytest.raises(Refusal, match="no type cx22"):
        monthly_cost(order(server_pools={"control": pool(1, "cx22")}))


def test_h7_retries_end_and_say_what_to_do(sim, monkeypatch):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    for status, message in ((503, "Run again later"), (429, "3,600 requests an hour")):
        fault = sim.fail("GET", "/pricing", status=status, times=99)
        with pytest.raises(DeployError, match=message):
            api.Api(Secret.env("HCLOUD_TOKEN")).request("GET", "/pricing")
        fault.times = 0
    assert len(pauses) == 9 and sum(pauses) < 60


def admitted_addresses(sim):
    return sorted({ip for wall in sim.client().firewalls.get_all() for rule in wall.rules for ip in rule.source_ips})


def test_h14_a_runner_is_admitted_to_ssh_and_the_api_until_its_command_ends_even_badly(sim):
    with pytest.raises(KeyboardInterrupt), admission.admitted(order(), "192.0.2.9"):
        (firewall,) = sim.client().firewalls.get_all()
        assert [(rule.port, rule.source_ips) for rule in firewall.rules] == [
            ("22", ["192.0.2.9/32"]),
            ("6443", ["192.0.2.9/32"]),
        ]
        assert firewall.applied_to[0].label_selector.selector == "cdktf-k3s/cluster=prod"
        raise KeyboardInterrupt
    assert sim.leftovers() == []


def test_h14_the_next_run_removes_a_killed_runs_admission_and_spares_a_live_one(sim, monkeypatch):
    monkeypatch.setattr(admission, "LEASE_SECONDS", 2)
    with admission.admitted(order(), "192.0.2.1"):
        with monkeypatch.context() as killed:
            killed.setattr(admission, "_remove", lambda *_: None)
            killed.setattr(admission, "_outwait_others", lambda *_: None)
            with admission.admitted(order(), "192.0.2.2"):
                pass
        assert admitted_addresses(sim) == ["192.0.2.1/32", "192.0.2.2/32"]
        with admission.admitted(order(), "192.0.2.3"):
            pass
        assert admitted_addresses(sim) == ["192.0.2.1/32"]


def test_h14_an_admission_is_removed_although_hetzner_holds_on_to_it_for_a_minute(sim, monkeypatch):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    sim.fail("DELETE", r"/firewalls/\d+", status=422, times=6)
    with admission.admitted(order(), "192.0.2.9"):
        pass
    assert sum(pauses) >= 60 and sim.leftovers() == []


def test_h14_only_one_address_can_be_admitted(sim):
    with pytest.raises(Refusal, match="one IPv4 address"), admission.admitted(order(), "0.0.0.0/0"):
        pass
    assert sim.requests == []


def test_h14_the_runners_address_comes_from_a_service(tmp_path):
    (tmp_path / "good").write_text("192.0.2.9\n")
    (tmp_path / "bad").write_text("<html>")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        assert admission.own_address(f"http://127.0.0.1:{server.server_port}/good") == "192.0.2.9"
        with pytest.raises(DeployError, match="Cannot learn this machine's address"):
            admission.own_address(f"http://127.0.0.1:{server.server_port}/bad")
        server.shutdown()


def test_the_token_is_not_written_to_a_folder_that_others_can_enter(sim, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    token_file.probe({"token": {"env": "HCLOUD_TOKEN"}})
    (folder,) = tmp_path.iterdir()
    folder.chmod(0o777)
    with pytest.raises(Refusal, match="open to other users"):
        token_file.probe({"token": {"env": "HCLOUD_TOKEN"}})
