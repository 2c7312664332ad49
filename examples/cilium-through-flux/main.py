"""A cluster on Hetzner with no flannel and no kube-proxy, in which Flux installs Cilium.

Push the contents of fleet/ to the repository first. The nodes stay NotReady until you have added the deploy key that
the deploy prints, and Cilium runs.
"""

from cdktf import App, TerraformStack

from cdktf_k3s import FluxBootstrap, HetznerCluster, K3sControlPlane

POD_RANGE = "10.42.0.0/16"

app = App()
stack = TerraformStack(app, "cilium-through-flux")
cloud = HetznerCluster(
    stack,
    "cloud",
    name="prod",
    admin_cidrs=["203.0.113.7/32"],
    ssh_public_keys=["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl me"],
    server_pools={"control": {"count": 3, "server_type": "cx23", "locations": ["fsn1", "nbg1", "hel1"]}},
)
k3s = K3sControlPlane(
    stack,
    "k3s",
    cluster=cloud,
    k3s_version="1.36.4+k3s1",
    server_nodes_config={"cluster_cidr": POD_RANGE, "flannel_backend": "none", "disable_kube_proxy": True},
)

# With these settings Flux runs on the servers' own network, without being told to.
FluxBootstrap(
    stack,
    "flux",
    control_plane=k3s,
    url="ssh://git@git.example.com/me/fleet",
    path="clusters/prod",
    substitute={"pod_range": POD_RANGE},
)
app.synth()
