"""SSH keys made for one lab."""

import subprocess
from pathlib import Path


def make_key(path: Path) -> str:
    """Write a new private key to `path` and its public half to `path`.pub, and return the public half."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", path], check=True)
    return Path(f"{path}.pub").read_text().strip()
