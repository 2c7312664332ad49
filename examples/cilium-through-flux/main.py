"""A cluster with no flannel and no kube-proxy, in which Flux installs Cilium.

Push the contents of fleet/ to the repository first. The nodes stay NotReady until Cilium runs.
"""

from cdktf import App, TerraformStack

from cdktf_k3s import FluxBootstrap, K3sControlPlane

VIRTUAL_IP = "10.0.0.100"
POD_RANGE = "10.42.0.0/16"

app = App()
stack = TerraformStack(app, "cilium-through-flux")
k3s = K3sControlPlane(
    stack,
    "k3s",
    api_server={"virtual_ip": VIRTUAL_IP, "virtual_router_id": 51},
    server_machines={
        name: {"name": name, "ssh": {"address": address}, "config": {"cluster_init": name == "a"}}
        for name, address in {"a": "10.0.0.11", "b": "10.0.0.12", "c": "10.0.0.13"}.items()
    },
    server_nodes_config={
        "cluster_cidr": POD_RANGE,
        "flannel_backend": "none",
        "disable_kube_proxy": True,
        "disable_network_policy": True,
    },
)

# With these settings Flux runs on the servers' own network, without being told to.
FluxBootstrap(
    stack,
    "flux",
    control_plane=k3s,
    url="ssh://git@git.example.com/me/fleet",
    path="clusters/prod",
    substitute={"api_host": VIRTUAL_IP, "pod_range": POD_RANGE},
)
app.synth()
