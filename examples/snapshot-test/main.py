"""A stack as a class, so that test_stack.py can build it too."""

from cdktf import App, LocalBackend, TerraformStack
from constructs import Construct

from cdktf_k3s import K3sControlPlane

ADDRESSES = {"a": "192.0.2.11", "b": "192.0.2.12", "c": "192.0.2.13"}


class Homelab(TerraformStack):
    def __init__(self, scope: Construct, *, k3s_version: str = "1.36.4+k3s1") -> None:
        super().__init__(scope, "homelab")
        # From cdktf.out/stacks/homelab. The default path is absolute, and would differ in each checkout's snapshot.
        LocalBackend(self, path="../../../homelab.tfstate")
        K3sControlPlane(
            self,
            "k3s",
            k3s_version=k3s_version,
            api_server={"virtual_ip": "192.0.2.10", "virtual_router_id": 51},
            server_machines={
                name: {"name": name, "ssh": {"address": address}, "config": {"cluster_init": name == "a"}}
                for name, address in ADDRESSES.items()
            },
        )


if __name__ == "__main__":
    app = App()
    Homelab(app)
    app.synth()
