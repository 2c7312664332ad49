"""What cloud-init does at a server's first boot. Pods can read it, so it holds no secret."""

from __future__ import annotations

import json

MAX_BYTES = 32 * 1024

# The provider plugs the private interface in during the first boot, and cloud-init can miss that. This file sorts
# last, so it applies only to an interface that netplan does not know. Debian's images use hc-utils and ignore it.
_PRIVATE_INTERFACE = {
    "path": "/etc/systemd/network/99-cdktf-k3s-private.network",
    "content": """\
[Match]
Driver=virtio_net
Name=!eth0

[Link]
RequiredForOnline=no

[Network]
DHCP=ipv4

[DHCPv4]
UseMTU=yes
UseDNS=no
UseHostname=no
UseGateway=no
""",
}


def cloud_config(keys: object) -> dict[str, object]:
    return {
        "ssh_pwauth": False,
        "disable_root": False,
        "ssh_authorized_keys": keys,
        "write_files": [_PRIVATE_INTERFACE],
        "runcmd": ["if systemctl is-active --quiet systemd-networkd; then networkctl reload; fi"],
        # This part comes after the user's, and must add to their lists.
        "merge_how": "list(append)+dict(no_replace,recurse_list)+str()",
    }


def size_of_user_data(keys: list[str], cloud_init: str | None) -> int:
    """An upper bound. Terraform's JSON writes each of <, > and & as six characters."""
    text = json.dumps([json.dumps(cloud_config(keys)), cloud_init])
    return len(text) + 6 * sum(map(text.count, "<>&")) + 100
