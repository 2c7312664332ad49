"""What the user asks of K3sControlPlane."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sized
from typing import Annotated, Any

from pydantic import Field, ValidationInfo, field_validator
from pydantic.json_schema import SkipJsonSchema

from cdktf_k3s.spec.backups import Backups
from cdktf_k3s.spec.containers import Key
from cdktf_k3s.spec.durations import Duration, Timeout
from cdktf_k3s.spec.durations import duration_seconds as duration_seconds
from cdktf_k3s.spec.errors import Problem, dotted
from cdktf_k3s.spec.extra_config import ClusterExtraConfig
from cdktf_k3s.spec.k3s_config import AllNodesConfig, ServerNodesConfig
from cdktf_k3s.spec.k3s_flags import AGENT_FLAGS as AGENT_FLAGS
from cdktf_k3s.spec.machine import Machine
from cdktf_k3s.spec.model import Model, refuse
from cdktf_k3s.spec.node_files import Files, KubeletConfigs, Manifests, RegistriesConfig
from cdktf_k3s.spec.own_machines import MAX_AGENTS, AgentGroup, ApiServer, ServerMachines, clashes, entries, holder_of
from cdktf_k3s.spec.rules import Matches, OneOf
from cdktf_k3s.spec.scalars import Flag, KnownAtSynth, Text
from cdktf_k3s.spec.secret import Secret
from cdktf_k3s.spec.tokens import is_token

DEFAULT_K3S_VERSION = "1.36.4+k3s1"

_X_Y_Z = r"[0-9]{1,4}\.[0-9]{1,4}\.[0-9]{1,4}"
_K3sVersion = Annotated[
    Text, Matches(rf"{_X_Y_Z}(?:-rc[0-9]+)?(?:\+k3s[0-9]+)?", f"a k3s release such as {DEFAULT_K3S_VERSION}, with no v")
]
_SelinuxVersion = Annotated[Text, Matches(f"{_X_Y_Z}[-+.A-Za-z0-9]*", "a version such as 1.6.1, with no v")]
_Image = Annotated[Text, Matches("[A-Za-z0-9][-A-Za-z0-9_.:/]*", "an image's name, such as docker.io/library/haproxy")]
_ImageTag = Annotated[
    Text, Matches("[A-Za-z0-9_][-A-Za-z0-9_.]{0,127}(?:@sha256:[0-9a-f]{64})?", "an image's tag, such as 3.3.0")
]
_ReleaseUrl = Annotated[
    Text,
    Matches(
        "(?:https?://[^/@?# \t\r\n]+|file://)(?:/[^?# \t\r\n]*)?",
        "an http://, https:// or file:/// URL with no credentials and no query",
        shows_value=False,
    ),
]
_KubeconfigBlockType = Annotated[Text, KnownAtSynth, OneOf(("ephemeral", "data", "resource"))]

_OWN_MACHINES_NEED_IT = "is required, unless the machines come from Hetzner"
_OWN_MACHINES_ONLY = "is for your own machines; leave it out, since these come from Hetzner"


class Tokens(Model):
    """The shared secrets with which nodes join."""

    server: Secret
    """Joins a server, and decrypts snapshots. Keep a copy outside the cluster."""
    agent: Secret
    """Joins an agent, and can do no more than that."""

    def conflicts(self) -> Iterator[Problem]:
        # A token's value is empty where Terraform does not pass it on.
        if self.server == self.agent and self.server.reference:
            yield Problem(("agent",), "must differ from the server token, or any agent could join as a server")


class SshPrivateKey(Model):
    """A key for logging in to the machines."""

    name: Text
    """What to call the key in messages."""
    data: Secret
    """The private key."""


class DrainOptions(Model):
    """How pods leave a node that is about to restart or go."""

    deletion_fallback: Flag = False
    """Deletes the pods that eviction could not move, in spite of their disruption budgets."""
    eviction_timeout: Duration = "30m"
    """How long to wait for evictions."""
    deletion_timeout: Duration = "10m"
    """How long to wait for those deletions."""


class ControlPlaneSpec(Model):
    """A k3s cluster with embedded etcd, on Hetzner's machines or on your own."""

    on_cloud: SkipJsonSchema[Flag] = Field(default=False, exclude=True)

    server_machines: ServerMachines = Field(default={}, validate_default=True)
    """Your own servers, under keys of your choice. Three outlive the loss of one."""
    agent_machine_groups: dict[Key, AgentGroup] = {}
    """Your own agents: groups by name, each holding machines under keys of your choice."""
    api_server: ApiServer | None = Field(default=None, validate_default=True)
    """The API's addresses. On Hetzner it is optional and takes `hosts` alone."""
    ssh_private_keys: list[SshPrivateKey] = []
    """Keys for logging in. Default: ssh-agent and the usual files in ~/.ssh."""
    tokens: Tokens | None = None
    """The secrets with which nodes join. Default: made on the first server."""
    k3s_version: _K3sVersion | None = None
    """The k3s release. Default: 1.36.4+k3s1 for a new cluster, while a running one keeps its version."""
    all_nodes_config: AllNodesConfig = Field(default_factory=AllNodesConfig)
    """k3s flags for servers and agents."""
    server_nodes_config: ServerNodesConfig = Field(default_factory=ServerNodesConfig)
    """k3s flags for servers."""
    extra_config: ClusterExtraConfig = {}
    """Any other k3s flag, by its name in config.yaml. Agents get those that `k3s agent` has. Values may be secrets.
    Write a flag that is newer than this package with its dashes, as in `--new-flag`."""
    manifests: Manifests = {}
    """Manifests that k3s applies, by file name. Removing one leaves its objects in the cluster. May be secrets."""
    files: Files = {}
    """Files for every node, by name. In settings, `K3S_FILES_DIR` stands for their folder. May be secrets."""
    kubelet_configs: KubeletConfigs = []
    """The kubelet's drop-in files, in order. Each needs `apiVersion` and `kind: KubeletConfiguration`."""
    registries_config: RegistriesConfig = {}
    """The contents of k3s's registries.yaml. Any value may be a secret, and passwords and tokens must be."""
    backups: Backups = Field(default_factory=Backups)
    """Scheduled snapshots of etcd."""
    drain_options: DrainOptions = Field(default_factory=DrainOptions)
    """How nodes are drained."""
    system_upgrade_trigger: Text = ""
    """Change this text to upgrade the machines' packages and reboot them, one node at a time."""
    reset_on_destroy: Flag = False
    """On destroy, stops k3s, its containers, Keepalived and HAProxy on your own machines."""
    cleanup: Flag = True
    """Removes k3s releases that a machine no longer runs."""
    kubeconfig_block_type: _KubeconfigBlockType = "ephemeral"
    """`ephemeral` keeps the cluster's credentials out of the state. `data` and `resource` store them there."""
    air_gap: Flag = False
    """Downloads k3s and its images on the machine that deploys, and copies them to the nodes."""
    release_url: _ReleaseUrl = "https://github.com/k3s-io/k3s/releases/download"
    """Where releases are, each in a folder `v<version>`. A `file:///` URL needs `air_gap`."""
    ssh_timeout: Timeout = "3m"
    """How long to wait for a machine to accept SSH."""
    start_timeout: Timeout = "5m"
    """How long to wait for k3s to start on a node."""
    selinux_version: _SelinuxVersion = "1.6.1"
    """The k3s-selinux package for machines with rpm-ostree, such as Fedora CoreOS. It is installed once."""
    haproxy_container_image: _Image = "docker.io/library/haproxy"
    """HAProxy's image, for your own servers that have Podman. The others use their distribution's package."""
    haproxy_container_image_tag: _ImageTag = "3.3.0"
    """That image's tag."""
    ansible_navigator_binary: Text | None = None
    """Has no effect, since there is no Ansible. Settings written for terraform-ansible-k3s may hold it."""
    execution_environment_enabled: Flag = True
    """Has no effect, like `ansible_navigator_binary`."""
    execution_environment_image: Text | None = "ghcr.io/marshallford/terraform-ansible-k3s:v0.2.12"
    """Has no effect, like `ansible_navigator_binary`."""

    def machines(self) -> list[Machine]:
        """The user's own machines. Their tokens must have values by now."""
        return [entry.machine() for entry in entries(self.server_machines, self.agent_machine_groups)]

    # These are field validators, not `conflicts`, so that they report even while another field is wrong.
    # `info.data` holds the fields above the one at hand, less those that are wrong.

    @field_validator("server_machines", "agent_machine_groups", mode="before")
    @classmethod
    def _machines_come_from_one_place(cls, given: object, info: ValidationInfo) -> object:
        if given and info.data.get("on_cloud"):
            raise ValueError(_OWN_MACHINES_ONLY)
        if info.field_name == "agent_machine_groups" and isinstance(given, Mapping):
            count = sum(len(group) for group in given.values() if isinstance(group, Sized))
            if count > MAX_AGENTS:
                raise ValueError(f"has {count:,} agents; the limit is {MAX_AGENTS:,}")
        return given

    @field_validator("server_machines")
    @classmethod
    def _one_server_starts_the_cluster(cls, servers: ServerMachines, info: ValidationInfo) -> ServerMachines:
        if info.data.get("on_cloud"):
            return servers
        if not servers:
            raise ValueError("needs at least one server, unless the machines come from Hetzner")
        first = [key for key, server in servers.items() if server.config.cluster_init]
        if len(first) != 1:
            raise ValueError(f"exactly one server must set config.cluster_init; got {', '.join(first) or 'none'}")
        return servers

    @field_validator("api_server")
    @classmethod
    def _own_machines_share_an_address(cls, api: ApiServer | None, info: ValidationInfo) -> ApiServer | None:
        refuse(_api_problems(api, info.data))
        return api

    @field_validator("backups")
    @classmethod
    def _snapshots_can_be_restored(cls, backups: Backups, info: ValidationInfo) -> Backups:
        if backups.s3 and "tokens" in info.data and info.data["tokens"] is None:
            message = "needs `tokens`: a snapshot is useless without the server token, so keep one off the servers"
            refuse([Problem(("s3",), message)])
        return backups

    @field_validator("release_url")
    @classmethod
    def _nodes_can_reach_the_releases(cls, url: str, info: ValidationInfo) -> str:
        if not is_token(url) and url.startswith("file:") and info.data.get("air_gap") is False:
            raise ValueError("the nodes cannot read a file: URL of this machine; set air_gap, or use http(s)")
        return url

    def conflicts(self) -> Iterator[Problem]:
        return clashes(entries(self.server_machines, self.agent_machine_groups))


def _api_problems(api: ApiServer | None, fields: Mapping[str, Any]) -> Iterator[Problem]:
    on_cloud = fields.get("on_cloud")
    if api is None:
        if not on_cloud:
            yield Problem((), _OWN_MACHINES_NEED_IT)
        return
    for name in ("virtual_ip", "virtual_router_id"):
        if (getattr(api, name) is None) != on_cloud:
            yield Problem((name,), _OWN_MACHINES_ONLY if on_cloud else "is required")
    machines = entries(fields.get("server_machines", {}), fields.get("agent_machine_groups", {}))
    if holder := holder_of(api.virtual_ip, machines):
        yield Problem(("virtual_ip",), f"must be a free address, but {dotted(holder.path)} has {api.virtual_ip}")
