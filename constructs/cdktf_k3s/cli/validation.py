"""Checks a cluster file without building the stack, which would start Node."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any

from cdktf_k3s.cli.location import project_folder
from cdktf_k3s.runtime.errors import Refusal
from cdktf_k3s.spec.cluster_file import DEFAULT_FILE, FILE_VARIABLE, ClusterFile, ClusterFileError
from cdktf_k3s.spec.errors import dotted
from cdktf_k3s.spec.yaml_document import MAX_BYTES


def validate(file: Path | None, *, as_json: bool) -> bool:
    named = os.environ.get(FILE_VARIABLE)
    path = file or (project_folder() or Path()) / (named or DEFAULT_FILE)
    label = str(file or os.path.relpath(path))
    if not (file or named or path.exists()):
        raise Refusal(f"There is no {label}. An app without a cluster file is checked by `cdktf synth`.")
    with path.open("rb") as stream:
        source = stream.read(MAX_BYTES + 1)
    try:
        parsed = ClusterFile.parse(source, label)
        _check_together(parsed)
    except ClusterFileError as error:
        problems = [{"line": line, "path": dotted(each.path), "message": each.message} for line, each in error.located]
        if as_json:
            print(json.dumps({"file": label, "valid": False, "problems": problems}, indent=2))
        else:
            print(error, file=sys.stderr)
        return False
    (backend,) = parsed.backend
    about = {"name": parsed.name, "sections": list(parsed.specs), "backend": backend}
    report = {"file": label, "valid": True, "problems": [], **about}
    print(json.dumps(report, indent=2) if as_json else f"{label} is valid.")
    return True


def _check_together(parsed: ClusterFile) -> None:
    specs: dict[str, Any] = parsed.specs
    if "hetzner" in specs and "k3s" in specs:
        from cdktf_k3s.spec.hetzner.k3s_settings import on_hetzner

        with parsed.locating("k3s"):
            on_hetzner(specs["k3s"], specs["hetzner"])
