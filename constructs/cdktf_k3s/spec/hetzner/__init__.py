"""What the user asks of HetznerCluster."""

from cdktf_k3s.spec.hetzner.cluster import HetznerSpec as HetznerSpec
