"""What Kubernetes accepts for a node: its name, labels, taints and its components' arguments."""

from __future__ import annotations

from typing import Annotated

from pydantic import AfterValidator

from cdktf_k3s.spec.containers import Key, WithoutNulls
from cdktf_k3s.spec.rules import Matches
from cdktf_k3s.spec.scalars import Text

DNS_LABEL = "[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?"
DNS_NAME = rf"{DNS_LABEL}(?:\.{DNS_LABEL})*"
_WORD = "[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_WORD_IN_PROSE = "up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"
_LONGEST_PREFIX = 253


def _usable_prefix(key: str) -> str:
    prefix = key.rpartition("/")[0]
    if prefix == "cdktf-k3s":
        raise ValueError("the prefix cdktf-k3s/ is reserved; choose another")
    if len(prefix) > _LONGEST_PREFIX:
        raise ValueError(f"the part before the slash may have {_LONGEST_PREFIX} characters")
    return key


NodeName = Annotated[
    Text, Matches(DNS_LABEL, "an RFC 1123 label: up to 63 of a-z, 0-9 and '-', with a letter or digit at each end")
]
LabelKey = Annotated[
    Key,
    Matches(f"(?:{DNS_NAME}/)?{_WORD}", f"a Kubernetes key: {_WORD_IN_PROSE}, after an optional domain and '/'"),
    AfterValidator(_usable_prefix),
]
LabelValue = Annotated[Text, Matches(f"(?:{_WORD})?", f"empty, or {_WORD_IN_PROSE}")]
Taint = Annotated[
    Text,
    Matches(
        f"(?:{_WORD})?:(?:NoSchedule|PreferNoSchedule|NoExecute)",
        "'value:Effect' or ':Effect', where the effect is NoSchedule, PreferNoSchedule or NoExecute",
    ),
]
ArgumentName = Annotated[
    Key, Matches("[A-Za-z0-9][-A-Za-z0-9_.]*", "a flag's name alone, such as max-pods: no leading dashes, no '='")
]

NodeLabels = Annotated[dict[LabelKey, LabelValue], WithoutNulls]
NodeTaints = Annotated[dict[LabelKey, Taint], WithoutNulls]
Arguments = Annotated[dict[ArgumentName, Text], WithoutNulls]
