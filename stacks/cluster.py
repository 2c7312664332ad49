"""The cluster's stack."""

from constructs import Construct

from cdktf_k3s.spec.cluster_file import ClusterFile
from cdktf_k3s.synth.cluster_stack import ClusterFileStack


class ClusterStack(ClusterFileStack):
    def __init__(self, scope: Construct, file: ClusterFile) -> None:
        super().__init__(scope, file)
        # Add resources of your own here. The constructs are self.cloud, self.k3s, self.tailscale and self.flux.
