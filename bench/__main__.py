"""Times the commands that need no machines, and prints a table of medians."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from bench import inputs

REPOSITORY = Path(__file__).resolve().parents[1]
TOOLS = REPOSITORY / ".tools" / "bin"
ROUNDS = 5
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
    seconds: list[float] = field(default_factory=list)

    def run(self, scratch: Path) -> None:
        env = os.environ | {
            "PATH": os.pathsep.join([str(TOOLS), os.environ["PATH"]]),
            "CDKTF_OUTDIR": str(scratch / "out"),
            "CLUSTER_FILE": str(self.cluster_file or ""),
            "CHECKPOINT_DISABLE": "1",
        }
        began = time.perf_counter()
        subprocess.run(self.argv, cwd=REPOSITORY, env=env, stdout=subprocess.DEVNULL, check=True)
        self.seconds.append(time.perf_counter() - began)


def cases(scratch: Path) -> list[Case]:
    clusters = {
        "5 Hetzner nodes": inputs.on_hetzner(5),
        "100 Hetzner nodes": inputs.on_hetzner(100),
        "1,000 own machines": inputs.on_own_machines(1000),
    }
    files = {name: scratch / f"{number}.yaml" for number, name in enumerate(clusters)}
    for name, path in files.items():
        path.write_text(yaml.safe_dump(clusters[name]))
    python, command = sys.executable, str(Path(sys.executable).with_name("cdktf-k3s"))
    synth = [str(TOOLS / "cdktf"), "synth", "--output", str(scratch / "out")]
    return [
        Case("A bare app on the prebuilt null, helm and kubernetes bindings", [python, "-c", BARE_APP]),
        *(Case(f"`python main.py`, {name}", [python, "main.py"], path) for name, path in files.items()),
        Case("`cdktf synth`, 5 Hetzner nodes", synth, files["5 Hetzner nodes"]),
        Case("`python -c 'import cdktf'`", [python, "-c", "import cdktf"]),
        Case("`cdktf-k3s --help`", [command, "--help"]),
        *(Case(f"`cdktf-k3s validate`, {name}", [command, "validate"], path) for name, path in files.items()),
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        timed = cases(scratch)
        # In turns, so that a busy moment costs every case alike. The first round fills the caches.
        for _ in range(1 + ROUNDS):
            for case in timed:
                case.run(scratch)
    print("| Command | Seconds |\n|---|---|")
    for case in timed:
        print(f"| {case.name} | {statistics.median(case.seconds[1:]):.2f} |")


if __name__ == "__main__":
    main()
