"""A Helm release and a Kubernetes resource of your own, deployed together with the cluster."""

from cdktf import App, TerraformStack
from cdktf_cdktf_provider_helm.release import Release
from cdktf_cdktf_provider_kubernetes.namespace_v1 import NamespaceV1

from cdktf_k3s import HetznerCluster, K3sControlPlane

app = App()
stack = TerraformStack(app, "own-resources")
cloud = HetznerCluster(
    stack,
    "cloud",
    name="shop",
    admin_cidrs=["203.0.113.7/32"],
    ssh_public_keys=["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEXAMPLE/ONLY/PUT/YOUR/OWN/PUBLIC/KEY/HERE// example"],
    server_pools={"control": {"count": 3, "server_type": "cx23", "locations": ["fsn1", "nbg1", "hel1"]}},
)
k3s = K3sControlPlane(stack, "k3s", cluster=cloud)

# What uses one of these two providers waits for the cluster, so it needs no depends_on.
namespace = NamespaceV1(stack, "namespace", provider=k3s.kubernetes_provider, metadata={"name": "shop"})
Release(
    stack,
    "podinfo",
    provider=k3s.helm_provider,
    name="podinfo",
    namespace=namespace.metadata.name,
    repository="https://stefanprodan.github.io/podinfo",
    chart="podinfo",
    version="6.9.2",
    # Adopts the release again after a deploy during which the API could not be reached.
    upgrade_install=True,
)
app.synth()
