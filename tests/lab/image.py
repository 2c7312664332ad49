"""The hosts' root file system: Debian in overlay layers, each rebuilt when its recipe changes."""

import fcntl
import hashlib
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from tests.lab.paths import GUEST, IMAGE

INSTALLED = (
    "apt-utils busybox-static ca-certificates cloud-init containerd containernetworking-plugins curl dbus git "
    "iproute2 iptables nftables nginx-light openssh-server openssl procps python3 python3-apt python3-cryptography "
    "python3-yaml runc sudo systemd systemd-sysv util-linux zstd"
)
INSTALLABLE = "haproxy jq keepalived tree"
MMDEBSTRAP = [
    "mmdebstrap",
    "--mode=root",
    "--variant=minbase",
    "--dpkgopt=force-unsafe-io",
    *(f"--dpkgopt=path-exclude=/usr/share/{folder}/*" for folder in ("doc", "locale", "man")),
    f"--include={INSTALLED}",
    '--customize-hook=mkdir -p "$1/srv/apt/partial" && APT_CONFIG="$MMDEBSTRAP_APT_CONFIG" apt-get install --yes '
    f'--download-only -o Dir::Cache::archives="$1/srv/apt" {INSTALLABLE}',
    "bookworm",
]
IN_OVERLAY = """
mount -t overlay overlay -o "lowerdir=$1,upperdir=$2,workdir=$3/work" "$3/root"
mount -t proc -o ro proc "$3/root/proc"
exec env -i PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive "$(command -v chroot)" "$3/root" bash -euc "$4"
"""


@dataclass(frozen=True)
class Image:
    """Layers, topmost first. `bare` lacks Keepalived and HAProxy."""

    bare: tuple[Path, ...]
    full: tuple[Path, ...]


@cache
def ensure_image() -> Image:
    IMAGE.mkdir(parents=True, exist_ok=True)
    with (IMAGE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        debian = _layer("debian", repr(MMDEBSTRAP), _bootstrap)
        bare = _stack("settings", (debian,))
        return Image(bare=bare, full=_stack("balancer", bare))


def _stack(name: str, below: tuple[Path, ...]) -> tuple[Path, ...]:
    script = (GUEST / f"{name}.sh").read_text()
    return _layer(name, below[0].name + script, partial(_customize, script, below)), *below


def _layer(name: str, recipe: str, build: Callable[[Path], None]) -> Path:
    layer = IMAGE / f"{name}-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"
    if not layer.exists():
        print(f"Building the lab image's {name} layer", file=sys.stderr)
        for outdated in IMAGE.glob(f"{name}-*"):
            shutil.rmtree(outdated)
        unfinished = layer.with_suffix(".part")
        unfinished.mkdir()
        unfinished.chmod(0o755)
        build(unfinished)
        unfinished.rename(layer)
    return layer


def _bootstrap(target: Path) -> None:
    if not shutil.which("mmdebstrap"):
        raise RuntimeError("The lab's image needs mmdebstrap: apt-get install mmdebstrap debian-archive-keyring")
    subprocess.run(["unshare", "--mount", *MMDEBSTRAP, str(target)], check=True)


def _customize(script: str, below: tuple[Path, ...], target: Path) -> None:
    with tempfile.TemporaryDirectory(dir=IMAGE) as scratch:
        for folder in ("root", "work"):
            Path(scratch, folder).mkdir()
        arguments = [":".join(map(str, below)), str(target), scratch, script]
        isolated = ["unshare", "--mount", "--net", "--pid", "--fork"]
        subprocess.run([*isolated, "sh", "-ec", IN_OVERLAY, "sh", *arguments], check=True)


if __name__ == "__main__":
    ensure_image()
