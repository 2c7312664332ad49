"""The `hetzner` section of a cluster.yaml for the lab, with stand-ins for Hetzner's two charts."""

from pathlib import Path
from typing import Any

from cdktf_k3s.spec.hetzner.services import CloudControllerManager, CsiDriver
from tests.lab.addons.charts import publish_chart
from tests.lab.hetzner.in_lab import HetznerLab

_CHARTS = Path(__file__).parent / "charts"


def hetzner_section(cloud: HetznerLab, servers: int = 3, agents: int = 0) -> dict[str, Any]:
    files = cloud.lab.files

    def chart(name: str, version: str) -> dict[str, str]:
        return {"repository": f"{files.url}/{publish_chart(files.root, _CHARTS / name, version)}"}

    return {
        "admin_cidrs": cloud.admin_cidrs,
        "ssh_public_keys": [cloud.lab.public_key],
        "server_pools": {"control": {"count": servers, "server_type": "cx23", "locations": ["fsn1", "nbg1", "hel1"]}},
        "agent_pools": {"work": {"count": agents, "server_type": "cx23", "locations": ["fsn1"]}} if agents else {},
        "protect": False,
        "ccm": chart("hcloud-cloud-controller-manager", CloudControllerManager().version),
        "csi": chart("hcloud-csi", CsiDriver().version),
    }
