"""Puts the operator's machine at a distance from the hosts."""

import socket
import statistics
import time

from tests.lab.host import Host
from tests.lab.lab import Lab
from tests.lab.wait import wait_until


def delay_operator(lab: Lab, round_trip_ms: int) -> None:
    """Through vde's wirefilter, since not every kernel has netem. It ends with the lab."""
    switch, hub = lab.switch, lab.dir / "hub"
    switch.ip(
        "link add name far type bridge",
        "tuntap add dev far-end mode tap",
        "tuntap add dev near-end mode tap",
        f"link set {lab.operator_nic.port} master far",
        "link set far-end master far up",
        f"link set near-end master {lab.lan.name} up",
        "link set far up",
    )
    # Both would stop at the end of their input.
    fed = ["sh", "-c", 'sleep infinity | "$@" >/dev/null', "sh"]
    switch.popen([*fed, "vde_switch", "--hub", "--tap", "far-end", "--sock", hub])
    wait_until((hub / "ctl").exists, "the hub")
    switch.popen([*fed, "wirefilter", "-v", f"{hub}:tap://near-end", "-d", str(round_trip_ms // 2)])


def round_trip_ms(lab: Lab, host: Host) -> float:
    def connect() -> float:
        began = time.perf_counter()
        with lab.operator.entered(), socket.create_connection((host.address, 22), timeout=10):
            return (time.perf_counter() - began) * 1000

    return statistics.median(connect() for _ in range(5))
