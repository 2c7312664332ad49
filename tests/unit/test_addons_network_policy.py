import pytest

from cdktf_k3s.runtime.cluster.k3s_settings import k3s_flags
from tests.unit.test_node_setup import settings


@pytest.mark.parametrize(
    ("config", "disabled"),
    [
        ({}, None),
        ({"flannel_backend": "none"}, True),
        ({"flannel_backend": "none", "disable_network_policy": False}, False),
    ],
)
def test_without_a_cni_the_network_policy_controller_is_off_unless_asked_for(config, disabled):
    spec = settings(server_nodes_config=config)
    assert k3s_flags(spec, spec.machines()[0]).get("disable-network-policy") is disabled
