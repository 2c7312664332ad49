"""Hetzner Cloud at deploy time."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from cdktf_k3s.runtime.platform import Platform


def open_platform(document: Mapping[str, Any]) -> Platform:
    # Imported here, so that the probes in this package do not load an SSH library.
    from cdktf_k3s.runtime.hetzner.platform import HetznerPlatform

    return HetznerPlatform(document)
