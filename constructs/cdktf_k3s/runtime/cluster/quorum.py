"""Whether a change is safe, judged by etcd's state after it. Health that is unknown counts as bad."""

from __future__ import annotations

from dataclasses import dataclass, field

from cdktf_k3s.runtime.errors import Refusal


def majority(voters: int) -> int:
    return voters // 2 + 1


@dataclass
class Quorum:
    """etcd's members by node name, as they will be once the steps planned so far have run."""

    voters: set[str]
    healthy: set[str]
    learners: set[str] = field(default_factory=set)

    @property
    def has_no_spare(self) -> bool:
        return len(self.voters) <= 2

    def can_add(self) -> bool:
        """The newcomer is assumed to fail. A lone server has no other way to grow."""
        return len(self.voters) == 1 or len(self.healthy) >= majority(len(self.voters) + 1)

    def can_remove(self, name: str) -> bool:
        return len(self.healthy - {name}) >= majority(len(self.voters) - 1)

    def can_restart(self, name: str) -> bool:
        """One or two servers cannot help losing the quorum for a moment."""
        if name not in self.healthy or (self.has_no_spare and self.healthy == self.voters):
            return True
        return len(self.healthy) - 1 >= majority(len(self.voters))

    def add(self, name: str) -> None:
        self._refuse_learners(f"add {name}")
        if not self.can_add():
            raise self._refusal(f"add {name}")
        self._promote(name)

    def remove(self, name: str) -> None:
        if name in self.learners:
            self.learners.remove(name)
            return
        self._refuse_learners(f"remove {name}")
        self._refuse_the_last(name)
        if not self.can_remove(name):
            raise self._refusal(f"remove {name}")
        self.voters.remove(name)
        self.healthy.discard(name)

    def restart(self, name: str) -> None:
        if not self.can_restart(name):
            raise self._refusal(f"restart {name}")
        self._promote(name)

    def _promote(self, name: str) -> None:
        self.learners.discard(name)
        self.voters.add(name)
        self.healthy.add(name)

    def _refuse_the_last(self, name: str) -> None:
        if self.voters == {name}:
            raise Refusal(
                f"Cannot remove {name}: it is the last server, and holds the cluster's data. "
                "Give its replacement another name, so that the new server can join first."
            )

    def _refuse_learners(self, action: str) -> None:
        if self.learners:
            raise Refusal(
                f"Cannot {action}: {', '.join(sorted(self.learners))} has not finished joining etcd. "
                "Bring it back, or take it out of the configuration, and deploy again."
            )

    def _refusal(self, action: str) -> Refusal:
        return Refusal(
            f"Cannot {action}: etcd could lose its quorum. {len(self.healthy)} of its {len(self.voters)} members are "
            f"known to be healthy, and {', '.join(sorted(self.voters - self.healthy))} is not. "
            "Bring that server back, or take it out of the configuration, and deploy again."
        )
