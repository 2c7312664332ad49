"""Times a command on the lab operator's machine."""

import subprocess
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from tests.lab.lab import Lab, in_parallel
from tests.lab.process import Argv
from tests.lab.project import Project
from tests.tools import VENV_BIN

_TRACE = Path(__file__).with_name("trace")
_serials = count(1)


@dataclass(frozen=True)
class Span:
    began: float
    ended: float
    peak_megabytes: float
    command: str


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    """Of the command and all that it started, on the operator's machine."""
    spans: list[Span]

    def running(self, text: str) -> float:
        """For how long at least one process ran whose command holds this text."""
        return _covered(span for span in self.spans if text in span.command)

    @property
    def split(self) -> dict[str, float]:
        ours, below_the_cli = self.running("python"), _covered(self.spans)
        return {"CLI": self.seconds - below_the_cli, "Terraform": below_the_cli - ours, "Ours": ours}


def _covered(spans: Iterable[Span]) -> float:
    total = reached = 0.0
    for span in sorted(spans, key=lambda span: span.began):
        total += max(0, span.ended - max(span.began, reached))
        reached = max(reached, span.ended)
    return total


def timed(lab: Lab, argv: Argv, env: Mapping[str, str], folder: Path) -> Timing:
    name = f"timed-{next(_serials)}"
    cgroup, log, trace = lab.cgroup.child(name), lab.dir / f"{name}.log", lab.dir / f"{name}.trace"
    trace.touch()
    env = {**env, "BENCH_TRACE": str(trace)}
    with log.open("w") as output:
        began = time.perf_counter()
        status = lab.operator.popen(argv, env, folder, cgroup=cgroup, stdout=output, stderr=subprocess.STDOUT).wait()
        seconds = time.perf_counter() - began
    if status:
        raise RuntimeError(f"{argv[0]} exited with {status}:\n{log.read_text()}{lab.journals()}")
    usage = dict(line.split() for line in (cgroup.path / "cpu.stat").read_text().splitlines())
    cgroup.remove()  # Ansible's connections would linger, and give its next run a start
    lines = (line.split(maxsplit=3) for line in trace.read_text().splitlines())
    spans = [Span(float(began), float(ended), int(peak) / 1e6, command) for began, ended, peak, command in lines]
    return Timing(seconds, int(usage["usage_usec"]) / 1e6, spans)


def in_project(project: Project, argv: Argv) -> Timing:
    project.write_config()
    tracing = {"PYTHONPATH": str(_TRACE), "TERRAFORM_BINARY_NAME": str(_TRACE / "terraform")}
    return timed(project.lab, argv, {**project.environment(), **tracing, "CONTINUOUS_INTEGRATION": "1"}, project.dir)


def deploy(project: Project, verb: str = "deploy") -> Timing:
    return in_project(project, ["cdktf", verb, "--auto-approve", "--skip-provider-lock", "--no-color"])


def command(project: Project, *arguments: str) -> Timing:
    return in_project(project, [VENV_BIN / "cdktf-k3s", *arguments])


def await_boots(lab: Lab) -> None:
    """So that the end of a boot is not on anyone's clock."""
    in_parallel(lambda host: host.run(["systemctl", "is-system-running", "--wait"], check=False), lab.hosts.values())


def commands_by_host(lab: Lab) -> dict[str, int]:
    """How many commands each host has run over SSH. Both tools run theirs through sudo, which logs them."""
    log = ["journalctl", "--identifier=sudo", "--grep=session opened", "--output=cat", "--quiet"]
    return {name: len(host.run(log, check=False).stdout.splitlines()) for name, host in lab.hosts.items()}
