"""One run of a host, from power-on until it stops: systemd in fresh namespaces."""

import json
import signal
import subprocess
from pathlib import Path

from tests.lab.namespace import Namespace
from tests.lab.paths import GUEST, LAB_BIN
from tests.lab.wait import wait_until
from tests.tools import CONDA

UNSHARE = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--uts", "--ipc", "--cgroup"]
SPARE_THE_KERNEL = [
    "/usr/bin/setpriv",
    "--bounding-set=-sys_time,-sys_module,-sys_rawio,-syslog,-audit_control,-audit_read,-wake_alarm,-mac_admin",
]
# reboot(2) inside a PID namespace ends its first process with SIGHUP.
REBOOTED = (-signal.SIGHUP, 128 + signal.SIGHUP)


class Boot:
    def __init__(self, hostname: str, disk: Path, layers: tuple[Path, ...], namespace: Namespace) -> None:
        self.namespace = namespace
        self._cgroup = namespace.cgroup.child("system")
        self._log = disk / "boot.log"
        init = [hostname, str(disk), ":".join(map(str, layers)), str(CONDA), str(LAB_BIN), *SPARE_THE_KERNEL]
        with self._log.open("w") as log:
            self._unshare = namespace.popen(
                [*UNSHARE, "bash", GUEST / "init.sh", *init, "/lib/systemd/systemd"],
                cgroup=self._cgroup,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                umask=0o022,
            )
        self.pid = wait_until(self._find_systemd, f"{hostname} to start", interval=0.02)

    @property
    def prefix(self) -> list[str]:
        """Put before a command, runs it inside the host."""
        spaces = ["--mount", "--uts", "--ipc", "--net", "--pid", "--cgroup", "--root", "--wd"]
        return ["nsenter", f"--target={self.pid}", *spaces, *SPARE_THE_KERNEL]

    def listens(self, port: int) -> bool:
        sockets = (line.split() for line in Path(f"/proc/{self.pid}/net/tcp").read_text().splitlines())
        return any(local.endswith(f":{port:04X}") and state == "0A" for _, local, _, state, *_ in sockets)

    def wait_for_end(self) -> bool:
        """Return whether the host asked to boot again."""
        return self._unshare.wait() in REBOOTED

    def end(self) -> None:
        """Pull the cables first, so that peers hear no goodbye from dying sockets."""
        links = json.loads(self.namespace.run(["ip", "-json", "link", "show", "type", "veth"]).stdout)
        self.namespace.ip(*(f"link del dev {link['ifname']}" for link in links if link), check=False)
        self._cgroup.remove()
        self._unshare.wait()
        self.namespace.close()

    def _find_systemd(self) -> int | None:
        """Until systemd runs, the root is still the machine's, and no command may enter."""
        if self._unshare.poll() is not None:
            raise RuntimeError(f"{self.namespace.name} did not boot:\n{self._log.read_text()}")
        children = subprocess.run(["pgrep", "-x", "-P", str(self._unshare.pid), "systemd"], capture_output=True)
        return int(children.stdout) if children.stdout else None
