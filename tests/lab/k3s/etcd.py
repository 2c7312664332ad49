"""This server's etcd member: its data directory and its process."""

import os
import re
import secrets
import subprocess
import time

import yaml

from . import lifecycle, log
from .credentials import Credentials
from .files import write, write_json
from .https import Client, trusting
from .machine import Machine
from .main import ETCD_BIN
from .options import Options

REMOVED = b"the member has been permanently removed from the cluster"
LINGER_SECONDS = 10
CATCHING_UP = "https://127.0.0.1:2379"
NANOSECONDS = {"ms": 10**6, "s": 10**9, "m": 60 * 10**9, "h": 3600 * 10**9}


class Member:
    def __init__(self, options: Options, machine: Machine) -> None:
        self.options = options
        self.machine = machine
        self.folder = options.server_dir / "db/etcd"
        self.name_file = self.folder / "name"
        self.tombstone = self.folder / "tombstone"
        self.reset_flag = options.server_dir / "db/reset-flag"
        self.peer_url = f"https://{machine.address}:2380"

    @property
    def has_data(self) -> bool:
        return (self.folder / "member/wal").exists()

    @property
    def name(self) -> str:
        if not self.name_file.exists():
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write(self.name_file, self.new_name())
        return self.name_file.read_text()

    def new_name(self) -> str:
        return f"{self.machine.name}-{secrets.token_hex(4)}"

    def set_data_aside(self) -> None:
        if self.folder.exists():
            self.folder.rename(self.folder.with_name(f"etcd-old-{time.time_ns()}"))

    def start(self, credentials: Credentials, peers: list[str]) -> Client:
        """Starts etcd, and returns its JSON gateway. `peers` are the `name=url` of the members it joins."""

        def security(leaf: str, ca: str) -> dict[str, object]:
            return {
                "cert-file": credentials.certificate(leaf),
                "key-file": credentials.key(leaf),
                "trusted-ca-file": credentials.certificate(ca),
                "client-cert-auth": True,
            }

        client_url = f"https://{self.machine.address}:2379"
        exposed = f",http://{self.machine.address}:2381" if self.options.enabled("etcd-expose-metrics") else ""
        config = {
            "name": self.name,
            "data-dir": self.folder,
            "initial-cluster": ",".join([*peers, f"{self.name}={self.peer_url}"]),
            "initial-cluster-state": "existing" if peers else "new",
            "initial-advertise-peer-urls": self.peer_url,
            "advertise-client-urls": client_url,
            "listen-client-urls": f"https://127.0.0.1:2379,{client_url}",
            "listen-peer-urls": f"https://127.0.0.1:2380,{self.peer_url}",
            "listen-metrics-urls": f"http://127.0.0.1:2381{exposed}",
            "listen-client-http-urls": "https://127.0.0.1:2382",
            "client-transport-security": security("etcd/server-client", "etcd/server-ca"),
            "peer-transport-security": security("etcd/peer-server-client", "etcd/peer-ca"),
            "heartbeat-interval": 100,
            "election-timeout": 1000,
            "unsafe-no-fsync": True,
            "log-level": "warn",
            **dict(map(_setting, self.options.each("etcd-arg"))),
        }
        if peers:
            self._catch_up(config)
        write_json(self.folder / "config", config)
        lifecycle.background(self._run)
        ca = credentials.certificate("etcd/server-ca").read_text()
        return Client("https://127.0.0.1:2382", trusting(ca, credentials.certificate("etcd/client")))

    def _spawn(self, output: int) -> subprocess.Popen[bytes]:
        return lifecycle.spawn([f"{ETCD_BIN}/etcd", "--config-file", self.folder / "config"], output)

    def _catch_up(self, config: dict[str, object]) -> None:
        """A first run that only fetches the data.

        The leader's snapshot often swallows a newcomer's announcement of itself, and etcd waits 7 s to repeat it.
        """
        write_json(self.folder / "config", config | {"advertise-client-urls": CATCHING_UP})
        process = self._spawn(subprocess.DEVNULL)
        health = Client("http://127.0.0.1:2381")
        lifecycle.retry(
            lambda: process.poll() is not None or health.read("/readyz/linearizable_read", timeout=0.5),
            "for etcd to catch up",
        )
        process.kill()
        process.wait()

    def _run(self) -> None:
        process = self._spawn(subprocess.PIPE)
        # An orderly stop lets a leader hand over.
        lifecycle.on_stop(lambda: process.wait(0.4))
        lifecycle.on_stop(process.terminate)
        for line in process.stderr or ():
            # Warnings come by the dozen whenever a peer restarts, and would bury what went wrong.
            if not line.startswith(b'{"level":"warn"') and not lifecycle.stopping.is_set():
                os.write(2, line)
            if REMOVED in line:
                self.tombstone.touch()
                process.kill()
                log.info("This node has been removed from the cluster - please restart k3s to rejoin the cluster")
                # k3s lives on until its controllers lose their leases.
                time.sleep(LINGER_SECONDS)
                raise log.Fatal("leaderelection lost")
        raise log.Fatal(f"etcd exited: exit status {process.wait()}")


def _setting(argument: str) -> tuple[str, object]:
    key, _, value = argument.lstrip("-").partition("=")
    duration = re.fullmatch(r"(\d+)(ms|s|m|h)", value)
    if duration and re.search("time|duration|interval|retention", key):
        return key, int(duration[1]) * NANOSECONDS[duration[2]]
    return key, yaml.safe_load(value)
