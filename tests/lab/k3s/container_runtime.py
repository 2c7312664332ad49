"""containerd, and the images it starts with. Its shims, and so the containers, outlive k3s."""

import os
import socket
from concurrent.futures import Future
from pathlib import Path

from . import lifecycle
from .files import write
from .folders import WatchedFolder
from .images import BUSYBOX_IMAGE, image_archive
from .main import CONTAINERD_SOCKET
from .options import Options, read_yaml

# Lab hosts have no cgroup controllers, and may not lower an OOM score.
CONFIG = """
version = 2
root = "{agent}/containerd"
state = "/run/k3s/containerd"
disabled_plugins = [{unused}]
grpc.address = "{socket}"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{sandbox}"
disable_apparmor = true
disable_cgroup = true
restrict_oom_score_adj = true
cni = {{ bin_dir = "/usr/lib/cni", conf_dir = "{agent}/etc/cni/net.d" }}
"""
UNUSED = ", ".join(f'"io.containerd.snapshotter.v1.{name}"' for name in ("aufs", "btrfs", "devmapper", "zfs"))


def start_container_runtime(options: Options) -> Future[None]:
    """The result comes when containerd answers and holds the images."""
    if (registries := Path(options.text("private-registry"))).exists():
        read_yaml(registries)
    folder = options.agent_dir
    for needed in ("containerd", "etc/cni/net.d"):
        (folder / needed).mkdir(parents=True, exist_ok=True)
    config = CONFIG.format(agent=folder, socket=CONTAINERD_SOCKET, sandbox=BUSYBOX_IMAGE, unused=UNUSED)
    output = os.open(folder / "containerd/containerd.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    command = ["containerd", "--config", write(folder / "etc/containerd/config.toml", config)]
    lifecycle.component("containerd", command, output)

    def load_images() -> None:
        lifecycle.retry(_dial, "for containerd")
        lifecycle.retry(lambda: _import(image_archive([BUSYBOX_IMAGE])), "to import the sandbox image")
        archives = WatchedFolder(folder / "images", (".tar", ".tar.gz", ".tar.zst"), _import_file)
        archives.scan()
        lifecycle.background(archives.watch)

    return lifecycle.background(load_images)


def _dial() -> None:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(CONTAINERD_SOCKET)


def _import_file(path: Path) -> None:
    _import(lifecycle.tool("zstd", "--decompress", "--force", "--stdout", stdin=path.read_bytes()))


def _import(archive: bytes) -> None:
    lifecycle.tool("ctr", "--address", CONTAINERD_SOCKET, "--namespace=k8s.io", "images", "import", "-", stdin=archive)
