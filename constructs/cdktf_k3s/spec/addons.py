"""Values that several add-ons take."""

from __future__ import annotations

from typing import Annotated

from cdktf_k3s.spec.containers import Key
from cdktf_k3s.spec.model import Model
from cdktf_k3s.spec.nodes import DNS_LABEL
from cdktf_k3s.spec.rules import Matches
from cdktf_k3s.spec.scalars import Text
from cdktf_k3s.spec.secret import TextOrSecret

_PORT = "[1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]"
URL_AFTER_SCHEME = rf"(?:[-A-Za-z0-9_.]+|\[[0-9A-Fa-f:]+\])(?::(?:{_PORT}))?(?:/[^?# \t\r\n]*)?"

ObjectName = Annotated[Key, Matches(DNS_LABEL, "up to 63 of a-z, 0-9 and '-', with a letter or digit at each end")]
Line = Annotated[Text, Matches("[^\r\n]+", "one line of text, not empty")]


class SecretContents(Model):
    """What goes into one Kubernetes Secret."""

    data: dict[str, TextOrSecret] = {}


class ExistingClusterSpec(Model):
    """A cluster that was made elsewhere."""

    kubeconfig: Line
    """The kubeconfig's path. `~` is expanded, and a relative path starts at the project's folder."""
    context: Line | None = None
    """The context to use. Required if the file has several: its current context is never trusted."""
