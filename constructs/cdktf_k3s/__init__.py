"""CDK for Terraform constructs for a highly available k3s cluster."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cdktf_k3s.spec.backups import S3 as S3
    from cdktf_k3s.spec.backups import Backups as Backups
    from cdktf_k3s.spec.control_plane import DrainOptions as DrainOptions
    from cdktf_k3s.spec.control_plane import SshPrivateKey as SshPrivateKey
    from cdktf_k3s.spec.control_plane import Tokens as Tokens
    from cdktf_k3s.spec.errors import ConfigError as ConfigError
    from cdktf_k3s.spec.flux import FluxPatch as FluxPatch
    from cdktf_k3s.spec.flux import HostNetwork as HostNetwork
    from cdktf_k3s.spec.hetzner.network import FirewallRule as FirewallRule
    from cdktf_k3s.spec.hetzner.network import PrivateNetwork as PrivateNetwork
    from cdktf_k3s.spec.hetzner.pools import AgentPool as AgentPool
    from cdktf_k3s.spec.hetzner.pools import ServerPool as ServerPool
    from cdktf_k3s.spec.hetzner.services import ApiLoadBalancer as ApiLoadBalancer
    from cdktf_k3s.spec.hetzner.services import CloudControllerManager as CloudControllerManager
    from cdktf_k3s.spec.hetzner.services import CsiDriver as CsiDriver
    from cdktf_k3s.spec.hetzner.services import Ingress as Ingress
    from cdktf_k3s.spec.hetzner.services import LoadBalancer as LoadBalancer
    from cdktf_k3s.spec.k3s_config import AllNodesConfig as AllNodesConfig
    from cdktf_k3s.spec.k3s_config import ServerNodesConfig as ServerNodesConfig
    from cdktf_k3s.spec.own_machines import AgentConfig as AgentConfig
    from cdktf_k3s.spec.own_machines import AgentMachine as AgentMachine
    from cdktf_k3s.spec.own_machines import ApiServer as ApiServer
    from cdktf_k3s.spec.own_machines import ServerConfig as ServerConfig
    from cdktf_k3s.spec.own_machines import ServerMachine as ServerMachine
    from cdktf_k3s.spec.own_machines import Ssh as Ssh
    from cdktf_k3s.spec.secret import Secret as Secret
    from cdktf_k3s.spec.tailscale import WorkloadIdentity as WorkloadIdentity
    from cdktf_k3s.spec.tailscale_proxy_class import ProxyClass as ProxyClass
    from cdktf_k3s.synth.addons.existing_cluster import ExistingCluster as ExistingCluster
    from cdktf_k3s.synth.addons.flux import FluxBootstrap as FluxBootstrap
    from cdktf_k3s.synth.addons.tailscale import TailscaleOperator as TailscaleOperator
    from cdktf_k3s.synth.cluster_stack import ClusterFileStack as ClusterFileStack
    from cdktf_k3s.synth.control_plane import K3sControlPlane as K3sControlPlane
    from cdktf_k3s.synth.hetzner.cluster import HetznerCluster as HetznerCluster

# Imported on first use: the constructs start Node, which the runtime and the command must not.
_HOMES = {
    "ConfigError": "spec.errors",
    "Secret": "spec.secret",
    "Backups": "spec.backups",
    "S3": "spec.backups",
    "DrainOptions": "spec.control_plane",
    "SshPrivateKey": "spec.control_plane",
    "Tokens": "spec.control_plane",
    "AllNodesConfig": "spec.k3s_config",
    "ServerNodesConfig": "spec.k3s_config",
    "AgentConfig": "spec.own_machines",
    "AgentMachine": "spec.own_machines",
    "ApiServer": "spec.own_machines",
    "ServerConfig": "spec.own_machines",
    "ServerMachine": "spec.own_machines",
    "Ssh": "spec.own_machines",
    "ClusterFileStack": "synth.cluster_stack",
    "K3sControlPlane": "synth.control_plane",
    "HetznerCluster": "synth.hetzner.cluster",
    "ServerPool": "spec.hetzner.pools",
    "AgentPool": "spec.hetzner.pools",
    "PrivateNetwork": "spec.hetzner.network",
    "FirewallRule": "spec.hetzner.network",
    "Ingress": "spec.hetzner.services",
    "LoadBalancer": "spec.hetzner.services",
    "ApiLoadBalancer": "spec.hetzner.services",
    "CloudControllerManager": "spec.hetzner.services",
    "CsiDriver": "spec.hetzner.services",
    "ExistingCluster": "synth.addons.existing_cluster",
    "FluxBootstrap": "synth.addons.flux",
    "TailscaleOperator": "synth.addons.tailscale",
    "FluxPatch": "spec.flux",
    "HostNetwork": "spec.flux",
    "WorkloadIdentity": "spec.tailscale",
    "ProxyClass": "spec.tailscale_proxy_class",
}
__all__ = sorted(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
