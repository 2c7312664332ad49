"""Container images for the lab: stand-in Flux controllers, the hosts' own nginx, and Tailscale's operator."""

import re
import subprocess
from pathlib import Path

from tests.lab.image import ensure_image
from tests.lab.k3s.images import image_archive
from tests.lab.paths import LAB_BIN

REGISTRY = "localhost/stand-in"
NGINX = "localhost/nginx:lab"
OPERATOR = {"repository": "localhost/k8s-operator", "tag": "lab", "pullPolicy": "Never"}


def controllers(manifests: str, *, with_curl: bool) -> bytes:
    names = [f"{REGISTRY}/{name}" for name in re.findall(r"image: ghcr\.io/fluxcd/(\S+)", manifests)]
    files = {"/controller": Path(__file__).with_name("flux-controller.sh").read_bytes()}
    return image_archive(names, ["/controller"], files | (_program("/usr/bin/curl") if with_curl else {}), _busybox())


def nginx() -> bytes:
    files = _program("/usr/sbin/nginx")
    files["/bin/nginx"] = files.pop("/usr/sbin/nginx")
    return image_archive([NGINX], None, files, _busybox())


def operator() -> bytes:
    files = {"/operator": (LAB_BIN / "k8s-operator").read_bytes()}
    return image_archive(["{repository}:{tag}".format(**OPERATOR)], ["/operator"], files, _busybox())


def _busybox() -> Path:
    return ensure_image().bare[-1] / "bin/busybox"


def _program(path: str) -> dict[str, bytes]:
    """A program of the hosts' Debian, and its libraries."""

    def run(*argv: str) -> bytes:
        return subprocess.run(["chroot", ensure_image().bare[-1], *argv], capture_output=True, check=True).stdout

    libraries = re.findall(r"(/\S+) \(0x", run("/lib64/ld-linux-x86-64.so.2", "--list", path).decode())
    return {file: run("/bin/cat", file) for file in (path, *libraries)}
