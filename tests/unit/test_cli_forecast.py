"""What `plan` takes a machine for whose address Terraform does not know yet."""

import pytest

from cdktf_k3s.runtime.cluster.forecast import Forecast, Unforeseeable
from cdktf_k3s.runtime.cluster.roster import Roster

MEMBER = {"id": "192.0.2.1:22", "node_name": "server-a", "role": "server", "address": "192.0.2.1", "user": "core"}


def forecast(actions):
    spec = {
        "api_server": {"virtual_ip": "192.0.2.9", "virtual_router_id": 1, "hosts": [None]},
        "server_machines": {"a": {"name": "a", "ssh": {}, "config": {"cluster_init": True}}},
    }
    unknown = {"api_server": {"hosts": [True]}, "server_machines": {"a": {"ssh": {"address": True}}}}
    document = {"spec": spec, "known": Roster.parse({"logins": [MEMBER]}).dumps()}
    envelope = {"after": {"document": document, "passed": []}, "after_unknown": {"document": {"spec": unknown}}}
    return Forecast(envelope, [{"change": {"actions": actions, "before": {"network": [{"ip": "192.0.2.1"}]}}}])


def test_a_member_stays_and_each_assumption_is_told():
    seen = forecast(["update"])

    assert ([machine.id for machine in seen.existing_machines], seen.new_machines) == ([MEMBER["id"]], [])
    assert list(seen.assumptions()) == [
        "The addresses of server-a are not known yet. The steps take them to stay the same.",
        "Not known yet, and taken to change: api_server.hosts[0].",
    ]


def test_a_member_whose_resource_is_replaced_is_a_new_machine():
    seen = forecast(["create", "delete"])

    assert (seen.existing_machines, [machine.node_name for machine in seen.new_machines]) == ([], ["server-a"])


def test_nothing_is_guessed_if_the_machines_are_unknown_as_a_whole():
    with pytest.raises(Unforeseeable):
        Forecast({"after": {"document": {}}, "after_unknown": {"document": {"machines": True}}}, [])
