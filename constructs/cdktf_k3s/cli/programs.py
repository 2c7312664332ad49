"""Runs a program in the foreground."""

from __future__ import annotations

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO


def hand_over(
    argv: Sequence[str],
    env: Mapping[str, str] | None = None,
    folder: Path | None = None,
    output: IO[bytes] | None = None,
) -> int:
    """Gives a program the terminal and returns its exit status. It decides how to stop: Terraform saves its state."""
    with subprocess.Popen(argv, env={**os.environ, **(env or {})}, cwd=folder, stdout=output, stderr=output) as process:
        # Ctrl-C reaches the program by itself, and a second signal would make Terraform give up.
        on_interrupt = signal.signal(signal.SIGINT, lambda *_: None)
        on_terminate = signal.signal(signal.SIGTERM, lambda *_: process.terminate())
        try:
            status = process.wait()
        finally:
            signal.signal(signal.SIGINT, on_interrupt)
            signal.signal(signal.SIGTERM, on_terminate)
    return status if status >= 0 else 128 - status
