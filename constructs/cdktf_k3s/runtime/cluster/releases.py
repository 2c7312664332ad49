"""Puts a k3s release, and the packages around it, on a machine. A running k3s is not touched."""

from __future__ import annotations

import asyncio
import shutil
import urllib.request
from pathlib import Path
from urllib.parse import quote

from cdktf_k3s.runtime import layout
from cdktf_k3s.runtime.cluster.facts import Facts
from cdktf_k3s.runtime.cluster.version import Version
from cdktf_k3s.runtime.errors import DeployError
from cdktf_k3s.runtime.ssh import Session
from cdktf_k3s.spec.control_plane import ControlPlaneSpec
from cdktf_k3s.spec.machine import Machine

# From bash's $HOSTTYPE to k3s's name for the architecture, and for its binary.
ARCHITECTURES = {"x86_64": ("amd64", "k3s"), "aarch64": ("arm64", "k3s-arm64")}
_SELINUX_RELEASES = "https://github.com/k3s-io/k3s-selinux/releases/download"
_AN_HOUR = 3600


def binary_of(version: Version) -> str:
    return f"{layout.RELEASES}/{version}/k3s"


def _images_of(version: Version) -> str:
    return f"{layout.RELEASES}/{version}/images.tar.zst"


class Releases:
    def __init__(self, spec: ControlPlaneSpec, scratch: Path) -> None:
        self._spec, self._scratch = spec, scratch
        self._downloads: dict[str, asyncio.Task[Path]] = {}

    def is_prepared(self, machine: Machine, facts: Facts, version: Version) -> bool:
        needed = {binary_of(version), *([_images_of(version)] if self._spec.air_gap else [])}
        return needed <= set(facts.release_files) and not self._missing_packages(machine, facts)

    async def prepare(self, session: Session, machine: Machine, facts: Facts, version: Version) -> None:
        is_new_coreos = facts.has("rpm-ostree") and not facts.identity
        if is_new_coreos:
            await session.script("stop_zincati")
        if packages := self._missing_packages(machine, facts):
            await session.script("install_packages", *packages, timeout=_AN_HOUR)
        if is_new_coreos:
            await self._install_selinux_policy(session)
        architecture, binary = ARCHITECTURES[facts["architecture"]]
        release = f"{self._spec.release_url.rstrip('/')}/v{quote(str(version))}"
        sums = f"{release}/sha256sum-{architecture}.txt"
        wanted = {binary_of(version): binary}
        if self._spec.air_gap:
            wanted[_images_of(version)] = f"k3s-airgap-images-{architecture}.tar.zst"
        for destination, name in wanted.items():
            if destination not in facts.release_files:
                await self._fetch(session, destination, sums, f"{release}/{name}")

    def _missing_packages(self, machine: Machine, facts: Facts) -> list[str]:
        programs = ["curl"]
        if machine.role == "server" and not self._spec.on_cloud:
            programs += ["openssl", "keepalived", *([] if facts.has("podman") else ["haproxy"])]
        missing = [program for program in programs if not facts.has(program)]
        return [*missing, "ca-certificates"] if "curl" in missing else missing

    async def _install_selinux_policy(self, session: Session) -> None:
        series, _, build = self._spec.selinux_version.rpartition(".")
        release = f"{_SELINUX_RELEASES}/v{series}.stable.{build}"
        name = f"k3s-selinux-{series}-{build}.coreos.noarch.rpm"
        destination = f"{layout.RECORDS}/{name}"
        await self._fetch(session, destination, f"{release}/sha256sum-coreos-noarch.txt", f"{release}/{name}")
        await session.script("install_selinux_policy", destination, timeout=_AN_HOUR)

    async def _fetch(self, session: Session, destination: str, sums_url: str, url: str) -> None:
        if not self._spec.air_gap:
            await session.script("fetch", destination, url, sums_url, timeout=_AN_HOUR)
            return
        sums = (await self._download(sums_url)).read_text(errors="replace")
        await session.script("fetch", destination, url, "", sums, stdin=await self._download(url), timeout=_AN_HOUR)

    async def _download(self, url: str) -> Path:
        if url not in self._downloads:
            path = self._scratch / str(len(self._downloads))
            self._downloads[url] = asyncio.create_task(asyncio.to_thread(_save, url, path))
        return await self._downloads[url]


def _save(url: str, path: Path) -> Path:
    try:
        with urllib.request.urlopen(url, timeout=60) as source, path.open("wb") as target:
            shutil.copyfileobj(source, target)
    except OSError as error:
        raise DeployError(f"Cannot download {url}: {error}. Check k3s_version and release_url.") from None
    return path
