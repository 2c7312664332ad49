"""Log lines in k3s's format."""

import json
import os
import time
from typing import NoReturn


class Fatal(Exception):
    """Ends k3s with this message."""


def info(message: str) -> None:
    _write("info", message)


def warning(message: str) -> None:
    _write("warning", message)


def fatal(message: str) -> NoReturn:
    _write("fatal", message)
    os._exit(1)


def timestamp(seconds: float | None = None) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def _write(level: str, message: str) -> None:
    os.write(2, f'time="{timestamp()}" level={level} msg={json.dumps(message)}\n'.encode())
