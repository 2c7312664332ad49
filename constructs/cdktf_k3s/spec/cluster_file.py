"""cluster.yaml: one section for each construct, checked together, with every problem at its line."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Annotated, Any

from cdktf_k3s.spec.backend import Backend
from cdktf_k3s.spec.errors import ConfigError, Location, Problem
from cdktf_k3s.spec.model import Model, leaves
from cdktf_k3s.spec.nodes import DNS_LABEL
from cdktf_k3s.spec.rules import Matches
from cdktf_k3s.spec.scalars import Text
from cdktf_k3s.spec.yaml_document import Document, Doubt, Unreadable

FILE_VARIABLE = "CLUSTER_FILE"
DEFAULT_FILE = "cluster.yaml"
ANCHORS_PREFIX = "x-"

SECTIONS = {
    "hetzner": ("hetzner", "HetznerSpec"),
    "k3s": ("control_plane", "ControlPlaneSpec"),
    "tailscale": ("tailscale", "TailscaleSpec"),
    "flux": ("flux", "FluxSpec"),
}
_SET_FOR_THE_USER = {"hetzner": ("name", "is taken from the top of the file"), "k3s": ("on_cloud", "unknown key")}
_WHOLE_WITH_A_POINT = re.compile(r"[1-9][0-9]*\.0+")

_Name = Annotated[Text, Matches(DNS_LABEL, "up to 63 of a-z, 0-9 and '-', with a letter or digit at each end")]


def section_model(section: str) -> type[Model]:
    """Imported on first use, so that a section that is left out costs no time."""
    module, name = SECTIONS[section]
    model: type[Model] = getattr(import_module(f"cdktf_k3s.spec.{module}"), name)
    return model


class Outline(Model):
    """One cluster. A section that is left out is not built, and an empty one is built with its defaults."""

    name: _Name
    """The name of the stack, of its state file, and of the cluster at Hetzner."""
    hetzner: dict[str, Any] = {}
    """Servers and their network at Hetzner Cloud. Leave it out to use your own machines."""
    k3s: dict[str, Any] = {}
    """The cluster."""
    tailscale: dict[str, Any] = {}
    """Tailscale's operator."""
    flux: dict[str, Any] = {}
    """Flux, and the Git repository that it follows."""
    backend: Backend = {"local": {}}
    """A Terraform backend and its settings, as in `s3: {bucket: ...}`. Default: `<name>.tfstate` in the project."""


class ClusterFileError(ConfigError):
    """A ConfigError that prints as `cluster.yaml:12: k3s.cleanup: ...`, in the order of the file."""

    def __init__(self, label: str, located: Iterable[tuple[int, Problem]]) -> None:
        self.label = label
        self.located = sorted(dict.fromkeys(located), key=lambda pair: pair[0])
        super().__init__(problem for _, problem in self.located)

    def __str__(self) -> str:
        return "\n".join(f"{self.label}:{line}: {problem}" for line, problem in self.located)


@dataclass(frozen=True)
class ClusterFile:
    """A file in which nothing was found wrong."""

    label: str
    name: str
    backend: dict[str, dict[str, Any]]
    keywords: dict[str, dict[str, Any]]
    """For each section that is present, what was written in it."""
    specs: dict[str, Model]
    document: Document

    @staticmethod
    def parse(source: bytes | str, label: str = DEFAULT_FILE) -> ClusterFile:
        try:
            document = Document(source)
        except Unreadable as error:
            raise ClusterFileError(label, [(error.line, Problem((), error.message))]) from None
        if not isinstance(document.data, dict):
            raise ClusterFileError(label, [(1, Problem((), "must be a mapping, with keys such as name and k3s"))])

        given = {key: value for key, value in document.data.items() if not key.startswith(ANCHORS_PREFIX)}
        written = {section: given[section] for section in SECTIONS if section in given}
        keywords = {section: value or {} for section, value in written.items() if isinstance(value, dict | None)}
        problems = list(_about_sections(written, keywords))
        name, backend, specs = "unnamed", {}, {}
        with _collected(problems, ()):
            name = Outline.parse({"name": given.get("name")}).name
        with _collected(problems, ()):
            backend = Outline.parse(given).backend
        implied: dict[str, dict[str, object]] = {"hetzner": {"name": name}, "k3s": {"on_cloud": "hetzner" in written}}
        for section, fields in keywords.items():
            with _collected(problems, (section,)):
                specs[section] = section_model(section).parse(fields | implied.get(section, {}))

        doubts = [doubt for doubt in document.doubts if doubt.path[0] in given]
        if problems := _with_doubts(problems, doubts, specs):
            raise _located(label, document, problems)
        return ClusterFile(label, name, backend, keywords, specs, document)

    @contextmanager
    def locating(self, section: str) -> Iterator[None]:
        """Gives lines to the problems that a section's construct finds."""
        problems: list[Problem] = []
        with _collected(problems, (section,)):
            yield
        if problems:
            raise _located(self.label, self.document, problems)


def _located(label: str, document: Document, problems: list[Problem]) -> ClusterFileError:
    return ClusterFileError(label, ((document.line_of(problem.path), problem) for problem in problems))


@contextmanager
def _collected(problems: list[Problem], prefix: Location) -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        for problem in error.problems:
            path = (*prefix, *problem.path)
            problems.append(Problem(("name",) if path == ("hetzner", "name") else path, problem.message))


def _about_sections(written: dict[str, object], keywords: dict[str, dict[str, Any]]) -> Iterator[Problem]:
    if not written:
        yield Problem((), "builds nothing; add a k3s section")
    for section, (key, remedy) in _SET_FOR_THE_USER.items():
        if key in keywords.get(section, {}):
            yield Problem((section, key), f"{remedy}; remove it")
    for addon in ("tailscale", "flux"):
        if addon in written and "k3s" not in written:
            yield Problem((addon,), "needs a cluster to run on; add a k3s section")


def _with_doubts(problems: list[Problem], doubts: list[Doubt], specs: dict[str, Model]) -> list[Problem]:
    """A doubt shows its text, which may be a secret. So it yields to any complaint that takes care not to show it."""
    if not doubts:
        return problems
    complaints = {problem.path: problem.message for problem in problems}
    numbers = {path for path, value in leaves(specs) if isinstance(value, int)}
    causes: dict[Location, Problem] = {}
    for doubt in doubts:
        path = doubt.path
        if any(repr(doubt.text) not in complaints.get(path[:end], repr(doubt.text)) for end in range(1, len(path) + 1)):
            continue
        settled = path in numbers or (path[0] in SECTIONS and path[0] not in specs and path not in complaints)
        if not (settled and _WHOLE_WITH_A_POINT.fullmatch(doubt.text)):
            causes[path] = doubt.problem
    return [*causes.values(), *problems]
