"""What `plan` takes a machine for whose address Terraform does not know yet."""

import pytest

from cdktf_k3s.runtime.cluster.forecast import Forecast, Unforeseeable
from cdktf_k3s.runtime.cluster.roster import Roster
from tests.settings import machine, smallest

MEMBER = {"id": "192.0.2.1:22", "node_name": "server-a", "role": "server", "address": "192.0.2.1", "user": "core"}


def forecast(actions):
    spec = {
        "api_server": {"virtual_ip": "192.0.2.9", "virtual_router_id": 1, "hosts": [None]},
        "server_machines": {"a": {"name": "a", "ssh": {}, "config": {"cluster_init": True}}},
    }
    unknown = {"api_server": {"hosts": [True]}, "server_machines": {"a": {"ssh": {"address": True}}}}
    document = {"spec": spec, "known": Roster.parse({"logins": [MEMBER]}).dumps()}
    envelope = {"after": {"document": document, "passed": []}, "after_unknown": {"document": {"spec": unknown}}}
    return Forecast(envelope, [change(actions, "192.0.2.1")])


def change(actions, address):
    resource = {"network": [{"ip": address}]}
    return {"change": {"actions": actions, "before": resource, "after": resource}}


def test_a_member_stays_and_each_assumption_is_told():
    seen = forecast(["update"])

    assert ([each.id for each in seen.existing_machines], seen.new_machines) == ([MEMBER["id"]], [])
    assert list(seen.assumptions()) == [
        "The addresses of server-a are not known yet. The steps take them to stay the same.",
        "Not known yet, and taken to change: api_server.hosts[0].",
    ]


def test_a_member_whose_resource_is_replaced_is_a_new_machine():
    seen = forecast(["create", "delete"])

    assert (seen.existing_machines, [each.node_name for each in seen.new_machines]) == ([], ["server-a"])


@pytest.mark.parametrize(("scan_is_put_off", "new"), [(True, ["server-b"]), (False, [])])
def test_a_known_address_is_a_new_machine_if_the_deploy_waits_for_a_resource_that_has_it(scan_is_put_off, new):
    servers = {name: machine(name, f"192.0.2.{number}") for number, name in enumerate("abc", 1)}
    servers["a"]["config"] = {"cluster_init": True}
    document = {"spec": smallest(server_machines=servers), "known": Roster.parse({"logins": [MEMBER]}).dumps()}
    envelope = {
        "after": {"document": document, "passed": []},
        "after_unknown": {"document": {"roster": scan_is_put_off}},
    }

    seen = Forecast(envelope, [change(["create"], "192.0.2.1"), change(["create"], "192.0.2.2/24")])

    assert [each.node_name for each in seen.new_machines] == new


def test_nothing_is_guessed_if_the_machines_are_unknown_as_a_whole():
    with pytest.raises(Unforeseeable):
        Forecast({"after": {"document": {}}, "after_unknown": {"document": {"machines": True}}}, [])
