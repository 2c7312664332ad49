"""The settings of the Tailscale operator, and the chart values that follow from them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Annotated

from pydantic import Field

from cdktf_k3s.spec.addons import URL_AFTER_SCHEME, ObjectName
from cdktf_k3s.spec.containers import Data, WithoutNulls
from cdktf_k3s.spec.durations import Duration
from cdktf_k3s.spec.errors import Problem
from cdktf_k3s.spec.handover import RELEASE_MARK
from cdktf_k3s.spec.model import Model
from cdktf_k3s.spec.rules import Matches, OneOf
from cdktf_k3s.spec.scalars import Flag, KnownAtSynth, Text
from cdktf_k3s.spec.secret import Secret
from cdktf_k3s.spec.tailscale_proxy_class import ProxyClass

OPERATOR_RELEASE = "tailscale-operator"
CLASSES_RELEASE = "tailscale-proxy-classes"
OAUTH_SECRET = "operator-oauth"
DEFAULT_CLASS = "default"
DEFAULT_VERSION = "1.102.3"
REPOSITORIES = {
    "stable": "https://pkgs.tailscale.com/helmcharts",
    "unstable": "https://pkgs.tailscale.com/unstable/helmcharts",
}

# Chart values that have a keyword of their own.
_KEYWORDS = {
    ("oauth",): "oauth_client_id and oauth_client_secret, or workload_identity",
    ("oauthSecretVolume",): "oauth_client_id and oauth_client_secret, or workload_identity",
    ("operatorConfig", "defaultTags"): "operator_tags",
    ("operatorConfig", "hostname"): "hostname",
    ("proxyConfig", "defaultTags"): "proxy_tags",
    ("proxyConfig", "defaultProxyClass"): "proxy_class",
    ("apiServerProxyConfig", "mode"): "api_server_proxy",
}
_RENAMES = "the deploy finds the operator and its Secret by the chart's own names"
_FIXED = {
    "installCRDs": "turning it off makes Helm delete the CRDs and all their objects",
    "nameOverride": _RENAMES,
    "fullnameOverride": _RENAMES,
}

_Tag = Annotated[Text, Matches("tag:[A-Za-z][-A-Za-z0-9]*", "a tag such as tag:k8s")]
_Tags = Annotated[list[_Tag], Field(min_length=1)]
# The chart writes these into YAML unquoted.
_Word = Annotated[Text, Matches("[A-Za-z0-9](?:[-A-Za-z0-9_.:/]*[A-Za-z0-9])?", "letters, digits and - _ . : /")]
_Hostname = Annotated[
    Text, Matches("[A-Za-z](?:[-A-Za-z0-9]{0,61}[A-Za-z0-9])?", "up to 63 letters, digits and '-', a letter first")
]
_Version = Annotated[Text, Matches(r"[0-9]+\.[0-9]+\.[0-9]+(?:-[-.0-9A-Za-z]+)?", "an exact version, such as 1.102.3")]
_Repository = Annotated[
    Text,
    Matches(
        f"stable|unstable|(?:https?|oci)://{URL_AFTER_SCHEME}",
        "stable, unstable, or a chart repository's URL with no credentials",
        shows_value=False,
    ),
]


class WorkloadIdentity(Model):
    """A federated identity from Tailscale's admin console. Neither value is a secret."""

    client_id: _Word
    """The identity's client ID."""
    audience: _Word
    """The audience that Tailscale expects in the operator's service account token."""


class TailscaleSpec(Model):
    """The Tailscale Kubernetes operator and its ProxyClasses."""

    oauth_client_id: Secret | None = None
    """The OAuth client's ID. By default the variable `TAILSCALE_OAUTH_CLIENT_ID`."""
    oauth_client_secret: Secret | None = None
    """The OAuth client's secret. By default the variable `TAILSCALE_OAUTH_CLIENT_SECRET`."""
    workload_identity: WorkloadIdentity | None = None
    """Logs in with the operator's service account token in place of an OAuth secret."""
    required: Flag = False
    """Fails the deploy if the credentials are missing or the operator is not ready. Otherwise these only warn."""
    timeout: Duration = "5m"
    """How long to wait for the operator to say that it is ready."""
    namespace: ObjectName = "tailscale"
    """Where the operator and its proxies run. It cannot change while the operator is installed."""
    version: _Version | None = None
    """The chart's version; by default 1.102.3. Required with the unstable repository."""
    repository: _Repository = "stable"
    """`stable`, `unstable`, or the URL of a mirror."""
    operator_tags: _Tags = ["tag:k8s-operator"]
    """The operator's own tags, which the OAuth client must have. They apply when it first joins the tailnet."""
    proxy_tags: _Tags = ["tag:k8s"]
    """The tags of the proxies that the operator makes."""
    hostname: _Hostname = "tailscale-operator"
    """The operator's name in the tailnet."""
    api_server_proxy: Annotated[Text, KnownAtSynth, OneOf(("auth", "noauth"))] | None = None
    """Serves the Kubernetes API in the tailnet: `auth` as the caller's tailnet user, `noauth` with their own token."""
    proxy_class: ProxyClass = Field(default_factory=ProxyClass)
    """The spec of the ProxyClass named `default`, which proxies use unless they name another."""
    proxy_classes: Annotated[dict[ObjectName, ProxyClass], WithoutNulls] = {}
    """More ProxyClasses, by name."""
    values: Data = {}
    """More chart values. They are stored in the state, so put no secret here."""

    def conflicts(self) -> Iterator[Problem]:
        if self.workload_identity and (self.oauth_client_id or self.oauth_client_secret):
            yield Problem(("workload_identity",), "takes the place of oauth_client_id and oauth_client_secret")
        if self.repository == "unstable" and not self.version:
            yield Problem(("version",), "is required with the unstable repository, which has no stable versions")
        if DEFAULT_CLASS in self.proxy_classes:
            yield Problem(("proxy_classes", DEFAULT_CLASS), "is the name of proxy_class; set that, or rename this")
        for path, keyword in _KEYWORDS.items():
            if _overrides(self.values, path):
                yield Problem(("values", *path), f"cannot be set here; use {keyword}")
        for key, reason in _FIXED.items():
            if key in self.values:
                yield Problem(("values", key), f"cannot be set: {reason}")

    @property
    def credentials(self) -> dict[str, Secret]:
        """The contents of the operator's Secret."""
        if self.workload_identity:
            return {}
        return {
            "client_id": self.oauth_client_id or Secret.env("TAILSCALE_OAUTH_CLIENT_ID"),
            "client_secret": self.oauth_client_secret or Secret.env("TAILSCALE_OAUTH_CLIENT_SECRET"),
        }

    @property
    def classes(self) -> dict[str, ProxyClass]:
        return {DEFAULT_CLASS: self.proxy_class, **self.proxy_classes}

    def chart_values(self, credentials_digest: object) -> dict[str, object]:
        values: dict[str, object] = {
            "operatorConfig": {
                "defaultTags": self.operator_tags,
                "hostname": self.hostname,
                # The operator reads its credentials once, so new ones must restart it.
                "podAnnotations": {f"{RELEASE_MARK}credentials": credentials_digest},
            },
            "proxyConfig": {"defaultTags": ",".join(self.proxy_tags), "defaultProxyClass": DEFAULT_CLASS},
            "apiServerProxyConfig": {
                "mode": {"auth": "true", "noauth": "noauth", None: "false"}[self.api_server_proxy]
            },
        }
        if identity := self.workload_identity:
            values["oauth"] = {"clientId": identity.client_id, "audience": identity.audience}
        return values


def _overrides(values: object, path: tuple[str, ...]) -> bool:
    """True if `values` sets the path, or replaces a mapping on the way to it."""
    if not path or not isinstance(values, Mapping):
        return True
    return path[0] in values and _overrides(values[path[0]], path[1:])
