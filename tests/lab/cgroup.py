"""Every process of the lab lives under one cgroup, so that none can be left behind."""

from dataclasses import dataclass
from pathlib import Path

from tests.lab.wait import wait_until


@dataclass(frozen=True)
class Cgroup:
    path: Path

    @classmethod
    def of_lab(cls) -> "Cgroup":
        """The unified hierarchy is /sys/fs/cgroup on most machines, and a folder below it on hybrid ones."""
        for mount in Path("/proc/mounts").read_text().splitlines():
            _, point, kind, *_ = mount.split()
            if kind == "cgroup2":
                return cls(Path(point, "cdktf-k3s-lab"))
        raise RuntimeError("The lab needs a mounted cgroup2 file system")

    def child(self, name: str) -> "Cgroup":
        (self.path / name).mkdir(parents=True, exist_ok=True)
        return Cgroup(self.path / name)

    @property
    def prefix(self) -> list[str]:
        """Put before a command, starts it in this cgroup."""
        return ["/bin/sh", "-ec", 'echo $$ >"$0"; exec "$@"', str(self.path / "cgroup.procs")]

    def kill(self) -> None:
        (self.path / "cgroup.kill").write_text("1")

    def remove(self) -> None:
        if not self.path.exists():
            return
        self.kill()
        events = self.path / "cgroup.events"
        wait_until(lambda: "populated 0" in events.read_text(), f"{self.path} to empty", interval=0.02)
        for folder in sorted(self.path.glob("**/"), reverse=True):
            folder.rmdir()
