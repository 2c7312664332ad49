"""Writing files."""

import json
from pathlib import Path


def write(path: Path, content: str | bytes, mode: int = 0o600) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.part")
    unfinished.touch(mode)
    unfinished.chmod(mode)
    unfinished.write_bytes(content.encode() if isinstance(content, str) else content)
    return unfinished.replace(path)


def write_json(path: Path, content: object) -> Path:
    return write(path, json.dumps(content, default=str))


def link(path: Path, target: Path) -> None:
    path.unlink(missing_ok=True)
    path.symlink_to(target)
