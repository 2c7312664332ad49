"""The lab: hosts, the networks between them, and an operator's machine, with no way out."""

import json
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Literal, Self

from tests.lab.cgroup import Cgroup
from tests.lab.files import FileServer
from tests.lab.host import Host
from tests.lab.image import ensure_image
from tests.lab.janitor import janitor
from tests.lab.keys import make_key
from tests.lab.lock import machine_lock
from tests.lab.namespace import Namespace
from tests.lab.network import Network
from tests.lab.paths import LAB, LAB_BIN, SCRATCH
from tests.lab.process import SYSTEM_PATH
from tests.lab.releases import ReleaseMirror
from tests.tools import BIN, TERRAFORMRC

LAN = "10.77.0.0/24"
OPERATOR_ADDRESS = "10.77.0.2"
VIRTUAL_IP = "10.77.0.250"


class Lab:
    """A context manager. Entering waits until no other lab runs on this machine."""

    def __enter__(self) -> Self:
        self._image = ensure_image()
        LAB_BIN.mkdir(exist_ok=True)
        with ExitStack() as cleanup:
            self._cleanup = cleanup
            cleanup.enter_context(janitor(cleanup.enter_context(machine_lock())))
            self.dir = SCRATCH
            self.dir.mkdir(mode=0o700)
            self.cgroup = Cgroup.of_lab()
            self.busybox = self._image.bare[-1] / "bin/busybox"
            self.key = self.dir / "key"
            self.public_key = make_key(self.key)
            self.hosts: dict[str, Host] = {}
            self.host_files: dict[str, str | bytes] = {}  # for every host made from now on
            self.switch = self.namespace("switch")
            self.operator = self.namespace("operator")
            self.lan = self.network("lan", LAN)
            self.operator_nic = self.lan.connect(self.operator, OPERATOR_ADDRESS)
            self.files = FileServer(self.operator, OPERATOR_ADDRESS, self.dir / "www")
            cleanup.callback(self.files.close)
            self.releases = ReleaseMirror(self.files)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._cleanup:
            in_parallel(Host.power_off, self.hosts.values())

    def namespace(self, name: str) -> Namespace:
        """A machine with no disk of its own and no link yet. Its commands find the project's tools."""
        home = self.dir / "homes" / name
        home.mkdir(parents=True, exist_ok=True)
        env = {
            "PATH": f"{BIN}:{SYSTEM_PATH}",
            "HOME": str(home),
            "LANG": "C.UTF-8",
            "CHECKPOINT_DISABLE": "1",
            "TF_CLI_CONFIG_FILE": str(TERRAFORMRC),
            # Its default is under HOME, where every lab would have to fill it again.
            "JSII_RUNTIME_PACKAGE_CACHE_ROOT": str(LAB / "jsii"),
        }
        namespace = Namespace(name, self.cgroup.child(f"namespace-{name}"), env)
        self._cleanup.callback(namespace.close)
        return namespace

    def network(self, name: str, cidr: str, mtu: int = 1500) -> Network:
        return Network(self.switch, name, cidr, mtu)

    def host(
        self,
        name: str,
        *,
        network: Network | Literal["lan"] | None = "lan",
        address: str | None = None,
        bare: bool = False,
        user_data: str | None = None,
        root_keys: Sequence[str] = (),
        seed: Mapping[str, str] | None = None,
        files: Mapping[str, str | bytes] | None = None,
    ) -> Host:
        """Make a host, still off. `user_data`, `root_keys` or NoCloud's `seed` files turn cloud-init on."""
        if name in self.hosts:
            raise ValueError(f"The lab already has a host named {name}")
        disk = {
            "/etc/hostname": f"{name}\n",
            "/etc/hosts": f"127.0.0.1 localhost\n127.0.1.1 {name}\n",
            "/home/core/.ssh/authorized_keys": f"{self.public_key}\n",
            **_cloud_init_files(name, user_data, root_keys, seed),
            **self.host_files,
            **(files or {}),
        }
        layers = self._image.bare if bare else self._image.full
        host = self.hosts[name] = Host(name, self.dir / "hosts" / name, self.cgroup.child(f"host-{name}"), layers, disk)
        host.on_remove.append(lambda: self.hosts.pop(name))
        if network:
            first = self.lan if isinstance(network, str) else network
            host.attach(first, address, "eth0").default_route = True
        return host

    def boot(self, *hosts: Host | str) -> list[Host]:
        """Power on hosts, or new plain hosts of these names, and wait for their sshd."""
        made = [self.host(host) if isinstance(host, str) else host for host in hosts]
        in_parallel(Host.power_on, made)
        return made

    def expire_arp_cache(self) -> None:
        """The operator then hears "no route" from a dead host in 3 s, and does not wait for a timeout."""
        self.operator.ip("neigh flush all")

    def journals(self, lines: int = 60) -> str:
        """What k3s last said on each running host."""
        running = [host for host in list(self.hosts.values()) if host.running]
        return "".join(f"\n--- {host.name}: k3s's journal\n{host.journal('k3s*', lines=lines)}" for host in running)


def in_parallel(action: Callable[[Host], object], hosts: Iterable[Host]) -> None:
    with ThreadPoolExecutor(max_workers=16) as pool:
        list(pool.map(action, list(hosts)))


def _cloud_init_files(
    name: str, user_data: str | None, root_keys: Sequence[str], seed: Mapping[str, str] | None
) -> dict[str, str]:
    if user_data is None and not root_keys and seed is None:
        return {"/etc/cloud/cloud-init.disabled": ""}
    meta_data = {"instance-id": str(uuid.uuid4()), "local-hostname": name, "public-keys": list(root_keys)}
    contents = {"meta-data": json.dumps(meta_data), "user-data": user_data or "", **(seed or {})}
    return {f"/var/lib/cloud/seed/nocloud/{file}": text for file, text in contents.items()}
