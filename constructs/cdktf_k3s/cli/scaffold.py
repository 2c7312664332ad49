"""Writes a new project."""

from __future__ import annotations

import json
import shlex
import sys
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path

from cdktf_k3s.runtime.errors import Refusal
from cdktf_k3s.spec.cluster_file_schema import json_schema

_TEMPLATES = {
    "cluster.yaml": "cluster.yaml",
    "main.py": "main.py.in",
    ".github/workflows/cluster.yml": "workflow.yml",
}


def write_project(folder: Path) -> list[str]:
    """Returns the names of the files. Overwrites none; an existing .gitignore gets the lines that it lacks."""
    templates = files(__package__) / "templates"
    contents = {name: (templates / template).read_text() for name, template in _TEMPLATES.items()} | {
        "cdktf.json": json.dumps(_settings(folder), indent=2) + "\n",
        "cluster.schema.json": json.dumps(json_schema(), indent=1) + "\n",
        "requirements.txt": requirement() + "\n",
    }
    if existing := [name for name in contents if (folder / name).exists() or (folder / name).is_symlink()]:
        raise Refusal(f"{folder} already has {', '.join(existing)}. Nothing was written; name another folder.")
    for name, text in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    with (folder / ".gitignore").open("ab+") as ignored:
        ignored.seek(0)
        present = ignored.read()
        lines = [line for line in (templates / "gitignore").read_bytes().split() if line not in present.split()]
        ignored.write(b"\n" * (present[-1:] not in b"\n") + b"".join(line + b"\n" for line in lines))
    return sorted([*contents, ".gitignore"])


def requirement() -> str:
    """For pip, to install what is installed here."""
    installed = distribution("cdktf-k3s")
    if not (recorded := installed.read_text("direct_url.json")):
        return f"cdktf-k3s=={installed.version}"
    origin = json.loads(recorded)
    vcs = origin.get("vcs_info")
    url = f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}" if vcs else origin["url"]
    return f"cdktf-k3s @ {url}" + (f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else "")


def _settings(folder: Path) -> dict[str, object]:
    # This very Python has the package, whether or not its virtualenv is active. Other machines name theirs.
    in_virtualenv = sys.prefix != sys.base_prefix
    python = Path(sys.prefix).resolve() / "bin/python" if in_virtualenv else Path(sys.executable)
    project = folder.resolve()
    default = shlex.quote(f"./{python.relative_to(project)}" if python.is_relative_to(project) else str(python))
    return {
        "language": "python",
        "app": f'python=${{CDKTF_K3S_PYTHON:-{default}}}; "$python" main.py',
        "projectId": "cdktf-k3s",
        "sendCrashReports": False,
        "terraformProviders": [],
        "terraformModules": [],
    }
