"""Label syntax and the label selector language."""

import re
from collections.abc import Mapping

from tests.lab.hetzner.errors import invalid

_WORD = r"[a-zA-Z0-9](?:[\w.-]{0,61}[a-zA-Z0-9])?"
_DNS_LABEL = r"[a-zA-Z0-9](?:[a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?"
HOSTNAME = rf"{_DNS_LABEL}(?:\.{_DNS_LABEL})*"
_KEY = rf"(?:(?=[^/]{{1,253}}/){HOSTNAME}/)?{_WORD}"
_TERM = re.compile(
    rf"(?P<absent>!)?(?P<key>{_KEY})"
    rf"(?:\s*(?P<compare>==?|!=)\s*(?P<value>{_WORD}|)|\s+(?P<among>in|notin)\s*\((?P<values>[^()]*)\))?",
    re.ASCII,
)


def checked(labels: Mapping[str, str] | None) -> dict[str, str]:
    for key, value in (labels or {}).items():
        if not re.fullmatch(_KEY, key, re.ASCII) or key.startswith("hetzner.cloud/"):
            raise invalid("labels", f"label key '{key}' is not valid")
        if value and not re.fullmatch(_WORD, value, re.ASCII):
            raise invalid("labels", f"label value '{value}' is not valid")
    return dict(labels or {})


class Selector:
    def __init__(self, text: str) -> None:
        self._terms = []
        for part in re.split(r",(?![^()]*\))", text) if text else []:
            term = _TERM.fullmatch(part.strip())
            if term is None or (term["absent"] and (term["compare"] or term["among"])):
                raise invalid("label_selector", f"cannot parse '{part}'")
            self._terms.append(term)

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(_holds(term, labels.get(term["key"])) for term in self._terms)


def _holds(term: re.Match[str], value: str | None) -> bool:
    if term["compare"]:
        return bool(value == term["value"]) != bool(term["compare"] == "!=")
    if term["among"]:
        return (value in [each.strip() for each in term["values"].split(",")]) == (term["among"] == "in")
    return (value is None) == bool(term["absent"])
