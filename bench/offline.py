"""What needs no machines: synthesis, the command's start, and the decision."""

import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import yaml

from bench import inputs
from bench.figures import Table
from cdktf_k3s.runtime.cluster.decide import decide
from tests.tools import BIN, REPOSITORY, VENV_BIN, environment

BARE_APP = """
import cdktf, cdktf_cdktf_provider_helm, cdktf_cdktf_provider_kubernetes, cdktf_cdktf_provider_null
app = cdktf.App()
cdktf.TerraformStack(app, "bare")
app.synth()
"""


@dataclass
class Case:
    name: str
    argv: list[str]
    cluster_file: Path | None = None

    def start(self, scratch: Path) -> subprocess.Popen[bytes]:
        shutil.rmtree(scratch / "new", ignore_errors=True)
        env = environment(CDKTF_OUTDIR=str(scratch / "out"), CLUSTER_FILE=str(self.cluster_file or ""))
        return subprocess.Popen(self.argv, cwd=REPOSITORY, env=env, stdout=subprocess.DEVNULL)

    def seconds(self, scratch: Path) -> float:
        began = time.perf_counter()
        if self.start(scratch).wait():
            raise RuntimeError(f"{self.name} failed")
        return time.perf_counter() - began

    def megabytes(self, scratch: Path) -> dict[str, float]:
        """The most that all its processes held at once. In RSS, a page that two of them share counts twice."""
        process, peaks = self.start(scratch), Counter[str]()
        while process.poll() is None:
            peaks |= _kilobytes(process.pid)
            time.sleep(0.002)
        return {f"MB, {kind.upper()}": peaks[kind] * 1024 / 1e6 for kind in ("Pss", "Rss")}


def _kilobytes(pid: int) -> Counter[str]:
    sizes = Counter[str]()
    with suppress(FileNotFoundError, ProcessLookupError):
        for kind, size in re.findall(r"(?m)^([PR]ss): +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text()):
            sizes[kind] = int(size)
        for task in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in task.read_text().split():
                sizes += _kilobytes(int(child))
    return sizes


def _cases(scratch: Path) -> list[Case]:
    clusters = {
        "5 Hetzner nodes": inputs.on_hetzner(5),
        "100 Hetzner nodes": inputs.on_hetzner(100),
        "1,000 own machines": inputs.on_own_machines(1000),
    }
    files = {name: scratch / f"{number}.yaml" for number, name in enumerate(clusters)}
    for name, path in files.items():
        path.write_text(yaml.safe_dump(clusters[name]))
    python, command = sys.executable, str(VENV_BIN / "cdktf-k3s")
    synth = [str(BIN / "cdktf"), "synth", "--output", str(scratch / "out")]
    return [
        Case("A bare app on the prebuilt null, helm and kubernetes bindings", [python, "-c", BARE_APP]),
        *(Case(f"`python main.py`, {name}", [python, "main.py"], path) for name, path in files.items()),
        *(Case(f"`cdktf synth`, {name}", synth, path) for name, path in files.items()),
        Case("`python -c 'import cdktf'`", [python, "-c", "import cdktf"]),
        Case("`cdktf-k3s --help`", [command, "--help"]),
        Case("`cdktf-k3s init`", [command, "init", str(scratch / "new")]),
        *(Case(f"`cdktf-k3s validate`, {name}", [command, "validate"], path) for name, path in files.items()),
    ]


def _commands(rounds: int) -> Table:
    table = Table("Command")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        cases = _cases(scratch)
        for case in cases:
            case.seconds(scratch)  # fills the caches
        # In turns, so that a busy moment costs every case alike.
        for _ in range(rounds):
            for case in cases:
                table.add(case.name, {"Seconds": case.seconds(scratch)})
        for case in cases:
            table.add(case.name, case.megabytes(scratch))
    return table


def _decisions(rounds: int) -> Table:
    table = Table("Deciding for 1,000 nodes")
    for name, situation in inputs.situations(1000).items():
        for _ in range(rounds):
            began = time.perf_counter()
            decide(situation)
            table.add(name, {"Milliseconds": (time.perf_counter() - began) * 1000})
    return table


def measure(rounds: int) -> list[Table]:
    """With more rounds than the rest: these are short, and so vary more."""
    return [_commands(3 * rounds), _decisions(3 * rounds)]
