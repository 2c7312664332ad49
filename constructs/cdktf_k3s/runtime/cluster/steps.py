"""The steps that a plan is made of. Each can be repeated, and leaves the machines telling how far it got."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Prepare:
    name: str

    def __str__(self) -> str:
        return "download k3s and install what it needs"


@dataclass(frozen=True)
class Found:
    name: str

    def __str__(self) -> str:
        return "start a new cluster"


@dataclass(frozen=True)
class Revive:
    """Starts a server of a cluster that is down, with the files that are wanted or with those that it has."""

    name: str
    host: str
    rewrite: bool

    def __str__(self) -> str:
        return "start k3s, since no server serves the API"


@dataclass(frozen=True)
class Snapshot:
    name: str = "cluster"

    def __str__(self) -> str:
        return "take a snapshot of etcd"


@dataclass(frozen=True)
class Join:
    name: str

    def __str__(self) -> str:
        return "join the cluster"


@dataclass(frozen=True)
class RotateTokens:
    name: str = "cluster"

    def __str__(self) -> str:
        return "rotate the tokens"


@dataclass(frozen=True)
class Restart:
    name: str
    reasons: tuple[str, ...]
    """Why k3s has to restart; none if only the machine does."""
    drain: bool = False
    upgrade_system: bool = False
    resize: bool = False

    def __str__(self) -> str:
        parts = {
            "drain": self.drain,
            f"restart k3s ({', '.join(self.reasons)})": bool(self.reasons),
            "upgrade the system and reboot": self.upgrade_system,
            "resize the machine": self.resize,
        }
        return ", then ".join(part for part, included in parts.items() if included)


@dataclass(frozen=True)
class Sync:
    name: str

    def __str__(self) -> str:
        return "update files, with no restart of k3s"


@dataclass(frozen=True)
class Label:
    name: str

    def __str__(self) -> str:
        return "update labels and taints"


@dataclass(frozen=True)
class Uncordon:
    name: str

    def __str__(self) -> str:
        return "uncordon, after an interrupted run"


@dataclass(frozen=True)
class Remove:
    """Takes away all that the cluster has under this name."""

    name: str
    host: str | None = None
    """The machine to clear, if it can be reached."""
    member: str | None = None
    node: bool = False
    drain: bool = False

    def __str__(self) -> str:
        parts = {
            "drain": self.drain,
            "remove its etcd member": bool(self.member),
            "stop k3s and clear the machine": bool(self.host),
            "delete its Node": self.node,
        }
        return ", then ".join(part for part, included in parts.items() if included)


Step = Prepare | Found | Revive | Snapshot | Join | RotateTokens | Restart | Sync | Label | Uncordon | Remove


@dataclass(frozen=True)
class Plan:
    waves: tuple[tuple[Step, ...], ...]
    """In order. The steps of a wave run at the same time; only the first wave is run before looking again."""
    notices: tuple[str, ...] = ()
