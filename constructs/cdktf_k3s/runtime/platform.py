"""What the reconciler asks of whoever provides the machines."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from cdktf_k3s.spec.machine import Login, Machine

if TYPE_CHECKING:
    from cdktf_k3s.runtime.ssh import Session


class Platform:
    """The user's own machines, which need nothing. A cloud overrides what it does. Every method can be repeated."""

    deletes_machines = False
    """True if a released machine's disk is lost."""
    login_advice = ""
    """Added to the error when a machine accepts none of our keys."""

    async def wake(self, machines: Sequence[Machine]) -> None:
        """Called first. Powers on what an interrupted resize left off."""

    async def to_resize(self, machines: Sequence[Machine]) -> set[str]:
        """The ids of machines whose hardware is not what was asked for. May refuse."""
        return set()

    async def prepare(self, machine: Machine, session: Session) -> None:
        """Called once a run for each machine, before k3s is touched. Must not disturb a running node."""

    async def resize(self, machine: Machine) -> None:
        """Called on a drained node. Returns or raises with the machine powered on."""

    async def release(self, machines: Sequence[Machine], former: Sequence[Login]) -> None:
        """Called last: every machine but `machines` has left the cluster, and may be deleted."""

    async def tear_down(self) -> None:
        """Called on destroy, after the add-ons are gone and before the machines are."""


def open_platform(document: Mapping[str, Any] | None) -> Platform:
    """The document's `kind` names a package of the runtime that has `open_platform(document)`."""
    if document is None:
        return Platform()
    platform: Platform = import_module(f"cdktf_k3s.runtime.{document['kind']}").open_platform(document)
    return platform
