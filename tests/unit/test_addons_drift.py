"""What a plan makes of the cluster's answers about the add-ons."""

from unittest.mock import Mock

from cdktf_k3s.runtime.addons.cluster import Cluster, Unreachable
from cdktf_k3s.runtime.addons.drift import Drift

REMEMBERED = {"repair": "earlier"}


def test_drift_in_one_addon_repairs_that_one_alone():
    drift = Drift(Cluster({}))
    assert drift.repair_token(REMEMBERED, lambda _: False) != "earlier"
    assert drift.repair_token(REMEMBERED, lambda _: True) == "earlier"


def test_a_silent_cluster_is_awaited_once_for_all_addons():
    drift, intact = Drift(Cluster({})), Mock(side_effect=Unreachable("no route to host"))
    assert [drift.repair_token(REMEMBERED, intact) for _ in range(3)] == ["earlier"] * 3
    assert intact.call_count == 1
