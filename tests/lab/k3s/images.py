"""Container images made of a static busybox, for a lab that has no registry."""

import hashlib
import io
import json
import subprocess
import tarfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

BUSYBOX_IMAGE = "localhost/busybox:lab"
IDLE = ["/bin/sh", "-c", "trap 'exit 0' TERM INT; sleep 2147483647 & wait"]


def image_archive(
    names: Sequence[str],
    entrypoint: Sequence[str] | None = None,
    files: Mapping[str, bytes] | None = None,
    busybox: Path = Path("/bin/busybox"),
) -> bytes:
    """A tar for agent/images: one image under all these names. Without an entrypoint it idles until told to stop."""
    applets = subprocess.run([busybox, "--list"], capture_output=True, text=True, check=True).stdout.split()
    links = [f"bin/{applet}" for applet in applets if applet != "busybox"]
    layer = _tar({"bin/busybox": busybox.read_bytes(), **(files or {})}, links)
    config = {
        "architecture": "amd64",
        "os": "linux",
        "config": {"Env": ["PATH=/bin"], **({"Entrypoint": entrypoint} if entrypoint else {"Cmd": IDLE})},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": names, "Layers": ["layer.tar"]}]
    documents = {"config.json": json.dumps(config).encode(), "manifest.json": json.dumps(manifest).encode()}
    return _tar({"layer.tar": layer, **documents})


def _tar(files: Mapping[str, bytes], busybox_links: Iterable[str] = ()) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name in busybox_links:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = tarfile.SYMTYPE, "busybox"
            archive.addfile(entry)
        for name, content in files.items():
            entry = tarfile.TarInfo(name.lstrip("/"))
            entry.size, entry.mode = len(content), 0o755
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()
