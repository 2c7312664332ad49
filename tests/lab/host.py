"""A machine of the lab: a disk, network cards and a power switch."""

import shutil
import threading
from collections.abc import Callable, Mapping
from pathlib import Path

from tests.lab import process
from tests.lab.boot import Boot
from tests.lab.cgroup import Cgroup
from tests.lab.keys import make_key
from tests.lab.namespace import Namespace
from tests.lab.network import Network, Nic
from tests.lab.paths import GUEST
from tests.lab.process import SYSTEM_PATH, Argv, Completed, to_bytes
from tests.lab.wait import wait_until

ENV = {"PATH": SYSTEM_PATH, "HOME": "/root", "LANG": "C.UTF-8", "DEBIAN_FRONTEND": "noninteractive"}


class Host:
    """`files` are on every blank disk. Each boot has a fresh network namespace."""

    def __init__(
        self, name: str, folder: Path, cgroup: Cgroup, layers: tuple[Path, ...], files: Mapping[str, str | bytes]
    ) -> None:
        self.name = name
        self.files = dict(files)
        self.nics: list[Nic] = []
        self.on_remove: list[Callable[[], object]] = []
        self._folder = folder
        self._disk = folder / "disk"
        self._cgroup = cgroup
        self._layers = layers
        self._boot: Boot | None = None
        self._power = threading.RLock()
        self.host_key = make_key(folder / "host_key")
        self._format()

    def __repr__(self) -> str:
        return f"Host({self.name})"

    @property
    def address(self) -> str:
        return self.nics[0].address

    @property
    def running(self) -> bool:
        with self._power:
            return self._boot is not None

    @property
    def namespace(self) -> Namespace:
        return self._current().namespace

    def power_on(self, wait: bool = True) -> None:
        with self._power:
            if not self._boot:
                namespace = Namespace(self.name, self._cgroup.child("outside"), ENV)
                for nic in self.nics:
                    nic.plug(namespace)
                self._boot = Boot(self.name, self._disk, self._layers, namespace)
                threading.Thread(target=self._watch, args=[self._boot], daemon=True).start()
        if wait:
            self.wait_for_ssh()

    def power_off(self) -> None:
        """Cut the power: nothing gets to stop in good order."""
        with self._power:
            boot, self._boot = self._boot, None
            if boot:
                for nic in self.nics:
                    nic.unplug()
                boot.end()

    def shutdown(self) -> None:
        self.run(["systemctl", "poweroff"], check=False)
        wait_until(lambda: not self.running, f"{self.name} to shut down", timeout=120)

    def reboot(self) -> None:
        before = self._current()
        self.run(["systemctl", "reboot"], check=False)
        wait_until(lambda: self._current() is not before, f"{self.name} to reboot", timeout=120)
        self.wait_for_ssh()

    def wait_for_ssh(self) -> None:
        wait_until(lambda: self._current().listens(22), f"sshd on {self.name}", timeout=120, interval=0.05)

    def wipe(self, keep_host_key: bool = False) -> None:
        """Come back blank at the same addresses; a host that was off stays off."""
        was_running = self.running
        self.power_off()
        shutil.rmtree(self._disk)
        if not keep_host_key:
            self.host_key = make_key(self._folder / "host_key")
        self._format()
        if was_running:
            self.power_on()

    def remove(self) -> None:
        self.power_off()
        shutil.rmtree(self._folder)
        for hook in self.on_remove:
            hook()

    def attach(
        self,
        network: Network,
        address: str | None = None,
        name: str = "eth1",
        mtu: int | None = None,
        mac: str | None = None,
    ) -> Nic:
        nic = network.nic(address, name, mtu, mac)
        with self._power:
            self.nics.append(nic)
            if self._boot:
                nic.plug(self._boot.namespace)
        return nic

    def detach(self, nic: Nic) -> None:
        with self._power:
            self.nics.remove(nic)
            nic.unplug()

    def cut(self) -> None:
        for nic in self.nics:
            nic.cut()

    def restore(self) -> None:
        for nic in self.nics:
            nic.restore()

    def run(
        self, command: Argv | str, input: str | bytes | None = None, check: bool = True, timeout: float = 120
    ) -> Completed:
        """Run an argument list or a shell script as root, without SSH or the network."""
        argv = ["bash", "-ec", command] if isinstance(command, str) else command
        return process.run(self._current().prefix, argv, env=ENV, input=input, check=check, timeout=timeout)

    def read(self, path: str) -> str:
        return self.run(["cat", path]).stdout

    def read_bytes(self, path: str) -> bytes:
        return to_bytes(self.read(path))

    def exists(self, path: str) -> bool:
        return self.run(["test", "-e", path], check=False).returncode == 0

    def write(self, path: str, data: str | bytes, mode: int = 0o644) -> None:
        """On a host that is off, the file is there at the next boot."""
        if self.running:
            self.run(["install", "-D", f"--mode={mode:o}", "/proc/self/fd/0", path], input=data)
            return
        pending = self._disk / "pending" / path.lstrip("/")
        pending.parent.mkdir(parents=True, exist_ok=True)
        pending.write_bytes(to_bytes(data))
        pending.chmod(mode)

    def journal(self, *units: str, lines: int = 200) -> str:
        selection = [f"--unit={unit}" for unit in units]
        return self.run(["journalctl", "--quiet", "--no-pager", f"--lines={lines}", *selection], check=False).stdout

    def publish_package(self, name: str, version: str) -> None:
        """Add a package to this host's apt repository. It installs /usr/share/`name`/version."""
        self.run(["bash", "-es", name, version], input=(GUEST / "publish-package.sh").read_text())

    def _current(self) -> Boot:
        with self._power:
            if not self._boot:
                raise RuntimeError(f"{self.name} is off")
            return self._boot

    def _format(self) -> None:
        self.write("/etc/ssh/ssh_host_ed25519_key", (self._folder / "host_key").read_bytes(), 0o600)
        self.write("/etc/ssh/ssh_host_ed25519_key.pub", self.host_key + "\n")
        for path, data in self.files.items():
            self.write(path, data)

    def _watch(self, boot: Boot) -> None:
        again = boot.wait_for_end()
        with self._power:
            if self._boot is boot:
                self.power_off()
                if again:
                    self.power_on(wait=False)
