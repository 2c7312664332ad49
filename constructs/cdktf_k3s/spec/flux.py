"""The settings of Flux: its controllers, and the Git repository that it follows."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from cdktf_k3s.spec.addons import URL_AFTER_SCHEME, Line
from cdktf_k3s.spec.addresses import Host, Port
from cdktf_k3s.spec.containers import Data, Key, WithoutNulls
from cdktf_k3s.spec.durations import Duration, Timeout
from cdktf_k3s.spec.errors import Problem
from cdktf_k3s.spec.model import Model, fields_of
from cdktf_k3s.spec.nodes import LabelKey
from cdktf_k3s.spec.rules import Matches, OneOf
from cdktf_k3s.spec.scalars import Flag, KnownAtSynth, Text
from cdktf_k3s.spec.secret import Secret, TextOrSecret
from cdktf_k3s.spec.tokens import is_token

NAMESPACE = "flux-system"
SYNC_NAME = "flux-system"
REPOSITORY = ("source.toolkit.fluxcd.io/v1", "GitRepository")
KUSTOMIZATION = ("kustomize.toolkit.fluxcd.io/v1", "Kustomization")
GIT_SECRET = "flux-system"
SOPS_SECRET = "sops-age"
VARIABLES_SECRET = "flux-variables"
SOURCE, KUSTOMIZE, NOTIFICATION = "source-controller", "kustomize-controller", "notification-controller"
COMPONENTS = (
    SOURCE,
    KUSTOMIZE,
    "helm-controller",
    NOTIFICATION,
    "image-reflector-controller",
    "image-automation-controller",
)
DEFAULT_VERSION = "2.8.8"

_SSH_KEYS = ("ssh_private_key", "known_hosts")
_HTTPS_KEYS = ("username", "password")
_SYNC_KEYS = ("branch", "tag", "path", "interval", "prune", "sops_age_key", "substitute", *_SSH_KEYS, *_HTTPS_KEYS)
_OPERANDS = {"add": "value", "replace": "value", "test": "value", "copy": "from", "move": "from", "remove": "path"}


def _json_patch_operation(operation: dict[str, Any]) -> dict[str, Any]:
    operand = _OPERANDS.get(str(operation.get("op")))
    if not operand or operation.keys() != {"op", "path", operand} or not str(operation["path"]).startswith("/"):
        raise ValueError("must be a JSON Patch operation, such as {op: add, path: /spec/replicas, value: 1}")
    return operation


# 2.5 brought the deletion policy that keeps workloads when the Kustomization goes.
_Version = Annotated[Text, Matches(r"v?2\.(?:[5-9]|[1-9][0-9])\.[0-9]+", "an exact Flux version from 2.5.0 on")]
_GitUrl = Annotated[
    Text,
    Matches(
        f"(?:https?://|ssh://[-A-Za-z0-9_.]+@){URL_AFTER_SCHEME}",
        "https://host/path or ssh://user@host/path, with no password in it (user@host:path is ssh://user@host/path)",
        shows_value=False,
    ),
]
_ReleaseUrl = Annotated[
    Text, Matches(f"https?://{URL_AFTER_SCHEME}", "an http(s) URL with no credentials and no query", shows_value=False)
]
_Interval = Annotated[Timeout, Matches(r"(?:[0-9]+(?:\.[0-9]+)?(?:ms|s|m|h))+", "in h, m, s or ms, such as 10m")]
_Registry = Annotated[Text, Matches("[-A-Za-z0-9_.]+(?::[0-9]+)?(?:/[-a-z0-9_.]+)*", "a prefix such as ghcr.io/fluxcd")]
_Variable = Annotated[Key, Matches("[A-Za-z_][A-Za-z0-9_]*", "letters, digits and '_', and not start with a digit")]


class FluxPatch(Model):
    """A change to Flux's own manifests. One that matches no object is an error."""

    kind: Line
    """The kind of the objects to change, such as `Deployment`."""
    name: Line | None = None
    """One object's name. Without it, every object of the kind changes."""
    operations: Annotated[list[Annotated[Data, AfterValidator(_json_patch_operation)]], Field(min_length=1)]
    """JSON Patch (RFC 6902) operations."""


class HostNetwork(Model):
    """Runs Flux on the servers' own network, so that it needs no CNI, kube-proxy or cluster DNS."""

    enabled: Flag | None = None
    """By default on when the control plane has no flannel or no kube-proxy, or when any other key here is set."""
    node_label: LabelKey = "node-role.kubernetes.io/control-plane"
    """Each node that has this label runs one set of controllers."""
    api_host: Host | None = None
    """Where the controllers reach the Kubernetes API. By default on their own node."""
    api_port: Port | None = None
    """The API's port. By default the one that the servers listen on."""
    proxy_image: Line = "docker.io/library/nginx:1.28-alpine"
    """The nginx that stands in for the source and notification controllers' Services."""

    def conflicts(self) -> Iterator[Problem]:
        if self.enabled is False:
            for key in sorted(fields_of(self).keys() - {"enabled"}):
                yield Problem((key,), "has no effect while enabled is false")


class FluxSpec(Model):
    """Flux's controllers, and the GitRepository and Kustomization that start the sync."""

    url: _GitUrl | None = None
    """The repository: `ssh://git@host/path` or `https://host/path`. Without it, only the controllers are installed."""
    branch: Line | None = None
    """The branch to follow; by default `main`."""
    tag: Line | None = None
    """A tag to follow in place of a branch."""
    path: Line = "./"
    """The folder in the repository that holds this cluster's manifests."""
    interval: _Interval = "1m"
    """How often Flux fetches the repository and corrects drift."""
    prune: Flag = True
    """Deletes objects that were removed from Git. Removing Flux itself never deletes any."""
    ssh_private_key: Secret | None = None
    """The key for an SSH URL, with no passphrase. Without it a deploy key is made, and its public half printed."""
    known_hosts: Text | None = None
    """The Git server's host keys, as `ssh-keyscan` prints them. By default they are pinned at first contact."""
    username: TextOrSecret = "git"
    """The user for an HTTPS URL."""
    password: Secret | None = None
    """The password or access token for an HTTPS URL. A public repository needs none."""
    sops_age_key: Secret | None = None
    """The age key that decrypts SOPS files in the repository."""
    substitute: Annotated[dict[_Variable, TextOrSecret], WithoutNulls] = {}
    """Values for `${name}` in the repository's manifests. Secrets and Terraform tokens go into a Kubernetes Secret."""
    required: Flag = False
    """Fails the deploy if the sync has not succeeded within `timeout`. Otherwise that only warns."""
    timeout: Duration = "2m"
    """How long to wait for the sync, or without `url` for the controllers."""
    version: _Version | None = None
    """The Flux release; by default 2.8.8."""
    release_url: _ReleaseUrl = "https://github.com/fluxcd/flux2/releases/download"
    """Where releases are, each with an `install.yaml` in a folder `v<version>`."""
    manifests_file: Annotated[Line, KnownAtSynth] | None = None
    """The output of `flux install --export`, in place of a download. A relative path starts at the project's folder."""
    components: list[Annotated[Text, KnownAtSynth, OneOf(COMPONENTS)]] = list(COMPONENTS[:4])
    """The controllers to run. `image-reflector-controller` and `image-automation-controller` can be added."""
    registry: _Registry | None = None
    """Where the controllers' images are, in place of `ghcr.io/fluxcd`."""
    patches: list[FluxPatch] = []
    """Changes to Flux's own manifests, made after all others."""
    host_network: HostNetwork = Field(default_factory=HostNetwork)
    """For clusters without a CNI."""

    def conflicts(self) -> Iterator[Problem]:
        for keys, reason in self._without_effect():
            yield from (Problem((key,), reason) for key in keys if key in fields_of(self))
        for needed in (SOURCE, KUSTOMIZE) if self.url else (SOURCE,):
            if needed not in self.components:
                yield Problem(("components",), f"must include {needed}")

    def _without_effect(self) -> Iterator[tuple[tuple[str, ...], str]]:
        if self.manifests_file:
            yield ("version", "release_url"), "has no effect with manifests_file, which holds the release"
        if not self.url:
            yield _SYNC_KEYS, "needs url"
            return
        if self.branch:
            yield ("tag",), "takes the place of branch; give one of the two"
        if not self.password:
            yield ("username",), "needs password"
        if not is_token(self.url):
            if not self.over_ssh:
                yield _SSH_KEYS, "needs an ssh:// url"
            if not self.url.startswith("https://"):
                yield ("password",), "needs an https:// url"

    @property
    def over_ssh(self) -> bool:
        return bool(self.url and self.url.startswith("ssh://"))

    @property
    def secrets(self) -> dict[str, dict[str, str | Secret]]:
        """What the user gave for each Kubernetes Secret. An empty one is not needed."""
        git: dict[str, str | Secret] = {}
        if self.ssh_private_key:
            git["identity"] = self.ssh_private_key
        if self.password:
            git |= {"username": self.username, "password": self.password}
        return {
            GIT_SECRET: git,
            SOPS_SECRET: {"age.agekey": self.sops_age_key} if self.sops_age_key else {},
            VARIABLES_SECRET: {name: value for name, value in self.substitute.items() if isinstance(value, Secret)},
        }
