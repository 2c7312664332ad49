"""One file to which Terraform, the app and the runtime all append, and which the command follows.

It is no pipe, so that a deploy neither waits for the terminal nor dies with the command.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path

from cdktf_k3s.runtime.progress import EVENT_MARK

Event = dict[str, str]
_EVENT = re.compile(rf'{EVENT_MARK}(\{{"kind": .*\}})\n')
_UNFINISHED_EVENT = re.compile(rf'{EVENT_MARK}\{{"kind": [^\n]*\Z')


class Journal:
    def __init__(self, path: Path) -> None:
        self.writer = path.open("ab", buffering=0)
        self._reader = path.open(errors="replace")
        self._held = ""

    def news(self) -> Iterator[str | Event]:
        """What was written since the last call, in order."""
        text, self._held = self._held + self._reader.read(), ""
        if unfinished := _UNFINISHED_EVENT.search(text):
            text, self._held = text[: unfinished.start()], unfinished[0]
        for index, part in enumerate(_EVENT.split(text)):
            if part:
                yield json.loads(part) if index % 2 else part

    def close(self) -> None:
        self.writer.close()
        self._reader.close()
