"""A backup is one tar file: a snapshot of etcd, and the tokens without which it cannot be opened."""

from __future__ import annotations

import json
import os
import tarfile
import tempfile
import zipfile
import zlib
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

from cdktf_k3s.runtime.cluster.actions import take_snapshot
from cdktf_k3s.runtime.cluster.fleet import Fleet
from cdktf_k3s.runtime.cluster.k3s_settings import fixed_flags
from cdktf_k3s.runtime.cluster.tokens import Tokens, tokens_in_force
from cdktf_k3s.runtime.cluster.version import Version
from cdktf_k3s.runtime.errors import DeployError, Refusal
from cdktf_k3s.runtime.progress import busy

_FORMAT = 1
_ABOUT = "backup.json"
_ZIP = b"PK\x03\x04"


@dataclass(frozen=True)
class Backup:
    """All but `snapshot` is unknown for a bare snapshot, such as one that k3s has put in S3."""

    snapshot: Path
    tokens: Tokens | None = None
    version: Version | None = None
    cluster: str | None = None
    fixed_flags: dict[str, str] | None = None


async def save_backup(fleet: Fleet, destination: Path) -> None:
    if destination.exists():
        raise Refusal(f"{destination} exists already. Choose another name.")
    await fleet.survey(fleet.roster.servers)
    api = fleet.api()
    facts = fleet.facts[api.session.login.id]
    tokens = tokens_in_force([fleet.facts[login.id] for login in fleet.serving()], None)
    with busy(api.session.login.node_name, "take a snapshot of etcd"):
        remote = await take_snapshot(api, "backup")
    name = "snapshot.zip" if PurePosixPath(remote).suffix == ".zip" else "snapshot"
    about = {
        "format": _FORMAT,
        "created": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "snapshot": name,
        "k3s_version": str(facts.version),
        "cluster": facts.cluster,
        "fixed_flags": fixed_flags(facts.last_good_config),
        "server_token": tokens.server,
        "agent_token": tokens.agent,
    }
    try:
        with tempfile.TemporaryDirectory(dir=destination.parent) as folder:
            scratch = Path(folder)
            with busy(api.session.login.node_name, "send the snapshot"):
                await api.session.download(remote, scratch / name)
            (scratch / _ABOUT).write_text(json.dumps(about, indent=2))
            (scratch / "draft").touch(0o600)
            with tarfile.open(scratch / "draft", "w") as archive:
                for member in (_ABOUT, name):
                    (scratch / member).chmod(0o600)
                    archive.add(scratch / member, member)
            os.link(scratch / "draft", destination)
    except OSError as error:
        raise DeployError(f"Cannot write {destination}: {error.strerror}.") from None


def _unzipped(snapshot: Path, scratch: Path) -> Path:
    """Given a zip's full path, k3s 1.36 looks for it below its own snapshots folder, and fails."""
    with snapshot.open("rb") as file:
        if file.read(len(_ZIP)) != _ZIP:
            return snapshot
    with zipfile.ZipFile(snapshot) as archive:
        (member,) = archive.namelist()
        return Path(archive.extract(member, scratch / "unzipped"))


def open_backup(path: Path, scratch: Path) -> Backup:
    try:
        with path.open("rb") as file:
            head = file.read(512)
        # bbolt's magic number, and a zip's.
        if head[16:20] == b"\xed\xda\x0c\xed" or head.startswith(_ZIP):
            return Backup(_unzipped(path, scratch))
        with tarfile.open(path) as archive:
            archive.extractall(scratch, filter="data")
        about = json.loads((scratch / _ABOUT).read_text())
        if about["format"] > _FORMAT:
            raise Refusal(f"{path} was written by a newer cdktf-k3s. Upgrade to restore it.")
        return Backup(
            snapshot=_unzipped(scratch / Path(about["snapshot"]).name, scratch),
            tokens=Tokens(about["server_token"], about["agent_token"]),
            version=Version.parse(about["k3s_version"]),
            cluster=about["cluster"],
            fixed_flags=about["fixed_flags"],
        )
    except (OSError, EOFError, KeyError, ValueError, tarfile.TarError, zipfile.BadZipFile, zlib.error) as error:
        raise Refusal(f"{path} is neither a whole backup nor a snapshot of etcd ({error}).") from None
