"""Tailscale's operator and Flux on a cluster that something else made."""

from cdktf import App, TerraformStack

from cdktf_k3s import ExistingCluster, FluxBootstrap, TailscaleOperator

app = App()
stack = TerraformStack(app, "existing-cluster")
cluster = ExistingCluster(stack, "cluster", kubeconfig="~/.kube/config", context="staging")

# Reads TAILSCALE_OAUTH_CLIENT_ID and TAILSCALE_OAUTH_CLIENT_SECRET when it is deployed.
TailscaleOperator(stack, "tailscale", control_plane=cluster, required=True)
FluxBootstrap(stack, "flux", control_plane=cluster, url="https://git.example.com/me/fleet", path="clusters/staging")
app.synth()
