"""Node scripts that need a network of their own."""

import socket

from tests.unit.test_other_systems import SCRIPTS


def test_the_kubelet_is_seen_on_the_loopback_of_either_family(lab):
    def is_seen():
        script = (SCRIPTS / "common.sh").read_text() + "kubelet_listens"
        return not lab.operator.run(["bash", "-c", script], {"DATA": ""}, check=False).returncode

    assert not is_seen()
    for address, family in (("127.0.0.1", socket.AF_INET), ("::1", socket.AF_INET6)):
        with lab.operator.entered(), socket.create_server((address, 10248), family=family):
            assert is_seen(), address
