"""What the add-ons would fetch from the internet: a stand-in Tailscale chart, and Flux's real manifests."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

from cdktf_k3s.spec import flux, tailscale
from tests.lab.addons import images
from tests.lab.addons.charts import publish_chart
from tests.lab.lab import Lab
from tests.tools import BIN, REFERENCE, environment

ENV = {"TAILSCALE_OAUTH_CLIENT_ID": "lab-client-id", "TAILSCALE_OAUTH_CLIENT_SECRET": "lab-client-secret"}
GIT_URL = "https://git.invalid/fleet"
PROXY_CLASS_CRD = REFERENCE / "data" / "proxyclass-crd.yaml"
IMAGES = "/var/lib/rancher/k3s/agent/images"


@cache
def flux_manifests() -> str:
    """With the extra components, as in a release's install.yaml."""
    extra = f"--components-extra={','.join(flux.COMPONENTS[4:])},source-watcher"
    command = [str(BIN / "flux"), "install", "--export", extra]
    return subprocess.run(command, env=environment(), capture_output=True, text=True, check=True).stdout


def _tailscale_chart(root: Path) -> Path:
    """The stand-in, with Tailscale's own CRD if that is at hand. The integration tests also take the real chart."""
    if real := os.environ.get("CDKTF_K3S_TAILSCALE_CHART"):
        return Path(real)
    chart = root / "tailscale-operator"
    shutil.copytree(Path(__file__).with_name(chart.name), chart)
    if PROXY_CLASS_CRD.is_file():
        shutil.copy(PROXY_CLASS_CRD, chart / "templates" / "crd.yaml")
    return chart


def publish_files(root: Path, url: str) -> dict[str, dict[str, Any]]:
    """Fills a folder that is served at `url`, and returns the add-ons' sections of cluster.yaml."""
    charts = publish_chart(root, _tailscale_chart(root), tailscale.DEFAULT_VERSION)
    release = root / "flux" / f"v{flux.DEFAULT_VERSION}"
    release.mkdir(parents=True, exist_ok=True)
    (release / "install.yaml").write_text(flux_manifests())
    return {
        "tailscale": {"repository": f"{url}/{charts}", "timeout": "60s"},
        # No stand-in syncs, so there is nothing to wait for.
        "flux": {"url": GIT_URL, "release_url": f"{url}/flux", "timeout": "0s"},
    }


def publish(lab: Lab, *, host_network: bool = False) -> dict[str, dict[str, Any]]:
    """The same in the lab, with images. Call it before the hosts are made."""
    sections = publish_files(lab.files.root, lab.files.url)
    lab.host_files[f"{IMAGES}/flux.tar"] = images.controllers(flux_manifests(), with_curl=host_network)
    # The real images name their own user.
    user = {"op": "add", "path": "/spec/template/spec/containers/0/securityContext/runAsUser", "value": 65534}
    sections["flux"] |= {"registry": images.REGISTRY, "patches": [{"kind": "Deployment", "operations": [user]}]}
    if host_network:
        lab.host_files[f"{IMAGES}/nginx.tar"] = images.nginx()
        sections["flux"]["host_network"] = {"proxy_image": images.NGINX}
    return sections
