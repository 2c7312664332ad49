"""A server's etcd snapshots, named `<base>-<node>-<seconds>`, on its disk and in S3."""

import base64
import io
import re
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path

from . import lifecycle, log, schedule
from .files import write
from .https import Client, Json
from .options import Options
from .s3 import Bucket

TAKEN_AT = re.compile(r"-(\d+)(\.zip)?$")


@dataclass
class Folder:
    path: Path

    def location(self, name: str) -> str:
        return f"file://{self.path / name}"

    def sizes(self) -> dict[str, int]:
        return {file.name: file.stat().st_size for file in self.path.glob("[!.]*")}

    def put(self, name: str, content: bytes) -> None:
        write(self.path / name, content)

    def delete(self, name: str) -> None:
        (self.path / name).unlink()


@dataclass
class Snapshots:
    options: Options
    node: str
    etcd: Client

    def schedule(self) -> None:
        if self.options.enabled("etcd-disable-snapshots"):
            return
        wait = schedule.waiter(self.options.text("etcd-snapshot-schedule-cron"))

        def repeat() -> None:
            while True:
                wait()
                try:
                    self.save(self.options.text("etcd-snapshot-name"))
                    self.prune(self.options.text("etcd-snapshot-name"))
                except OSError as error:
                    log.warning(f"Failed to take scheduled snapshot: {error}")

        lifecycle.background(repeat)

    def handle(self, request: Json) -> Json:
        """Serves `k3s etcd-snapshot`, whose flags override the server's. S3 settings are the command's alone."""
        own = {name: value for name, value in self.options.given.items() if not name.startswith("etcd-s3")}
        snapshots = Snapshots(Options(self.options.flags, own | request["flags"]), self.node, self.etcd)
        match request["operation"]:
            case "save":
                return {"saved": snapshots.save(*request["names"])}
            case "prune":
                return {"deleted": snapshots.prune(*request["names"])}
            case "delete":
                return {"deleted": snapshots.delete(request["names"])}
        return {"items": snapshots.describe()}

    def save(self, base: str) -> list[str]:
        name = f"{base}-{self.node}-{int(time.time())}"
        chunks = self.etcd.stream("POST", "/v3/maintenance/snapshot", timeout=30)
        content = b"".join(base64.b64decode(chunk["result"]["blob"]) for chunk in chunks)
        if self.options.enabled("etcd-snapshot-compress"):
            packed = io.BytesIO()
            with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                archive.writestr(name, content)
            name, content = f"{name}.zip", packed.getvalue()
        stores = self._stores()
        for store in stores:
            store.put(name, content)
        return [name] * len(stores)

    def prune(self, base: str) -> list[str]:
        deleted = []
        for store in self._stores():
            kept = int(
                self.options.text("etcd-s3-retention" if isinstance(store, Bucket) else "etcd-snapshot-retention")
            )
            names = sorted((name for name in store.sizes() if name.startswith(base)), key=_taken_at)
            for name in names[:-kept]:
                store.delete(name)
                deleted.append(name)
        return deleted

    def delete(self, names: list[str]) -> list[str]:
        found = [(store, name) for store in self._stores() for name in store.sizes() if name in names]
        for store, name in found:
            store.delete(name)
        return [name for _, name in found]

    def describe(self) -> list[Json]:
        return [
            {
                "spec": {"snapshotName": name, "nodeName": self.node, "location": store.location(name)},
                "status": {"size": str(size), "creationTime": log.timestamp(_taken_at(name)), "readyToUse": True},
            }
            for store in self._stores()
            for name, size in store.sizes().items()
        ]

    def _stores(self) -> list[Folder | Bucket]:
        folder = Folder(Path(self.options.text("etcd-snapshot-dir") or self.options.server_dir / "db/snapshots"))
        return [folder, Bucket(self.options)] if self.options.enabled("etcd-s3") else [folder]


def _taken_at(name: str) -> int:
    return int(match[1]) if (match := TAKEN_AT.search(name)) else 0
