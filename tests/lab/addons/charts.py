"""Helm repositories made of folders, for a web server to serve."""

import subprocess
from pathlib import Path

from tests.tools import BIN, environment


def publish_chart(root: Path, chart: Path, version: str) -> str:
    """Adds this version to the chart's own repository, and returns that repository's path below `root`."""
    path = f"charts/{chart.name}"
    package = ["package", str(chart), "--version", version, "--app-version", f"v{version}", "--destination", path]
    for command in (package, ["repo", "index", path]):
        subprocess.run([BIN / "helm", *command], cwd=root, env=environment(), check=True, stdout=subprocess.DEVNULL)
    return path
