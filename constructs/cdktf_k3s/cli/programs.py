"""Runs other programs."""

from __future__ import annotations

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence

from cdktf_k3s.runtime.errors import DeployError
from cdktf_k3s.runtime.state import terraform_binary


def hand_over(argv: Sequence[str], env: Mapping[str, str] | None = None) -> int:
    """Gives a program the terminal and returns its exit status. It decides how to stop: Terraform saves its state."""
    with subprocess.Popen(argv, env={**os.environ, **(env or {})}) as process:
        # Ctrl-C reaches the program by itself, and a second signal would make Terraform give up.
        on_interrupt = signal.signal(signal.SIGINT, lambda *_: None)
        on_terminate = signal.signal(signal.SIGTERM, lambda *_: process.terminate())
        try:
            status = process.wait()
        finally:
            signal.signal(signal.SIGINT, on_interrupt)
            signal.signal(signal.SIGTERM, on_terminate)
    return status if status >= 0 else 128 - status


def terraform(*arguments: str) -> str:
    """Runs Terraform in the current folder, and shows its output only if it fails."""
    argv = [terraform_binary(), *arguments]
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if done.returncode:
        raise DeployError(f"`{' '.join(argv[:2])}` failed:\n{done.stderr.strip()}")
    return done.stdout
