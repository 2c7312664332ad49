"""Acting on the files in a folder as they come and change."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from . import log

RETRY_SECONDS = 3


@dataclass
class WatchedFolder:
    folder: Path
    suffixes: tuple[str, ...]
    handle: Callable[[Path], None]
    _done: dict[Path, tuple[int, int]] = field(default_factory=dict)

    def scan(self) -> bool:
        """Handles what is new, and tells whether all went well."""
        succeeded = True
        for path in sorted(self.folder.rglob("*")):
            try:
                if path.name.endswith(self.suffixes) and not path.name.startswith("."):
                    version = (path.stat().st_ino, path.stat().st_mtime_ns)
                    if self._done.get(path) != version:
                        self.handle(path)
                        self._done[path] = version
            except OSError as error:
                log.warning(f"Failed to process {path}: {error}")
                succeeded = False
        return succeeded

    def watch(self) -> None:
        while True:
            time.sleep(0.5 if self.scan() else RETRY_SECONDS)
