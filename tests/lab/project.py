"""Drives the product from outside, as a user does: a checkout, a cluster.yaml and commands."""

import copy
import json
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Literal

import yaml

from tests.lab.job import Job, Result
from tests.lab.lab import Lab
from tests.lab.process import Argv, Completed
from tests.tools import REPOSITORY, VENV_BIN

Engine = Literal["terraform", "tofu", "cdktf"]
LINKED = (".tools", ".venv", "constructs", "stacks")
COPIED = ("cdktf.json", "main.py")
_serials = count(1)


@dataclass(frozen=True)
class Plan(Result):
    empty: bool


class Project:
    """`config`, `env` and `engine` may be changed between commands.

    The engine "cdktf" is the real CLI. The other two are quicker: they run the app, then Terraform or OpenTofu.
    As for a user who activated nothing, the virtualenv is not on PATH.
    """

    def __init__(
        self,
        lab: Lab,
        config: dict[str, Any],
        env: Mapping[str, str] | None = None,
        engine: Engine = "terraform",
        echo: bool = False,
    ) -> None:
        self.lab = lab
        self.config = config
        self.env = dict(env or {})
        self.engine = engine
        self.echo = echo
        self.dir = lab.dir / f"project-{next(_serials)}"
        self.dir.mkdir()
        for name in LINKED:
            (self.dir / name).symlink_to(REPOSITORY / name)
        for name in COPIED:
            shutil.copy(REPOSITORY / name, self.dir)

    @property
    def stack_dir(self) -> Path:
        (stack,) = json.loads((self.dir / "cdktf.out/manifest.json").read_text())["stacks"].values()
        return self.dir / "cdktf.out" / str(stack["workingDirectory"])

    @property
    def state_file(self) -> Path:
        backend = json.loads((self.stack_dir / "cdk.tf.json").read_text())["terraform"]["backend"]
        return (self.stack_dir / str(backend["local"]["path"])).resolve()

    @property
    def kubeconfig(self) -> Path:
        (path,) = (str(value) for name, value in self.outputs().items() if name.endswith("kubeconfig"))
        return self.stack_dir / path

    @property
    def client_env(self) -> dict[str, str]:
        # Over HTTP/2 the stand-in's nginx holds back a quiet watch's headers, which hangs `kubectl wait`.
        return {**self.environment(), "KUBECONFIG": str(self.kubeconfig), "DISABLE_HTTP2": "1"}

    def synth(self, check: bool = True) -> Result:
        return self._synth(self._new_log()).wait(check)

    def deploy(self, *options: str, check: bool = True) -> Result:
        """`options` go to the engine. A saved plan is applied with `terraform("apply", file)`."""
        return self.start_deploy(*options).wait(check)

    def start_deploy(self, *options: str) -> Job:
        return self._start(["deploy", "--auto-approve", *options], ["apply", "-auto-approve", *options])

    def destroy(self, *options: str, check: bool = True) -> Result:
        return self._start(["destroy", "--auto-approve", *options], ["destroy", "-auto-approve", *options]).wait(check)

    def plan(self, save: Path | None = None, check: bool = True) -> Plan:
        if save and self.engine == "cdktf":
            raise ValueError("The cdktf CLI cannot save a plan: use another engine")
        result = self._start(["diff"], ["plan", *([f"-out={save}"] if save else [])]).wait(check)
        return Plan(result.returncode, result.output, empty=not result.returncode and result.says("No changes. Your"))

    def terraform(self, *arguments: str | Path, check: bool = True) -> Result:
        """Run Terraform or OpenTofu on the stack as it was last synthesized."""
        return self._terraform(arguments, self._new_log()).wait(check)

    def cli(self, *arguments: str | Path, check: bool = True) -> Result:
        return self.start_cli(*arguments).wait(check)

    def start_cli(self, *arguments: str | Path) -> Job:
        self.write_config()
        return self._job([VENV_BIN / "cdktf-k3s", *arguments], self._new_log())

    def run(self, argv: Argv, input: str | None = None, check: bool = True, timeout: float = 120) -> Completed:
        """Run kubectl, helm or flux on the operator's machine, with the stack's kubeconfig."""
        return self.lab.operator.run(argv, self.client_env, self.dir, input=input, check=check, timeout=timeout)

    def kubectl(self, *arguments: str, input: str | None = None, check: bool = True) -> Completed:
        return self.run(["kubectl", *arguments], input, check)

    def get(self, *arguments: str) -> Any:
        """`kubectl get`, parsed."""
        return json.loads(self.kubectl("get", *arguments, "--output=json").stdout)

    def state(self) -> Any:
        return json.loads(self.state_file.read_text())

    def outputs(self) -> dict[str, Any]:
        return {name: output["value"] for name, output in self.state()["outputs"].items()}

    def second_checkout(self) -> "Project":
        """A teammate's checkout and home folder. It shares the state, as a remote backend would, and the secrets."""
        other = Project(self.lab, copy.deepcopy(self.config), self.env, self.engine, self.echo)
        home = other.dir.with_suffix(".home")
        home.mkdir()
        other.env["HOME"] = str(home)
        shared = other.dir / self.state_file.relative_to(self.dir.resolve())
        shared.parent.mkdir(parents=True, exist_ok=True)
        shared.hardlink_to(self.state_file)
        return other

    def _start(self, cdktf: Argv, terraform: Argv) -> Job:
        """Return the job of the last step, or of the step that failed."""
        log = self._new_log()
        if self.engine == "cdktf":
            self.write_config()
            # Otherwise the CLI redraws a spinner into the log.
            return self._job(["cdktf", *cdktf, "--skip-provider-lock", "--no-color"], log, CONTINUOUS_INTEGRATION="1")
        if (job := self._synth(log)).wait(check=False).returncode:
            return job
        # `init` hashes every provider, which adds up to minutes over the whole suite.
        needs = json.dumps([self.engine, json.loads((self.stack_dir / "cdk.tf.json").read_text())["terraform"]])
        initialized_for = self.stack_dir / ".terraform/initialized-for"
        if not initialized_for.exists() or initialized_for.read_text() != needs:
            if (job := self._terraform(["init"], log)).wait(check=False).returncode:
                return job
            initialized_for.write_text(needs)
        return self._terraform(terraform, log)

    def _synth(self, log: Path) -> Job:
        self.write_config()
        settings = json.loads((self.dir / "cdktf.json").read_text())
        context = json.dumps(settings.get("context", {}))
        return self._job(["sh", "-c", settings["app"]], log, CDKTF_OUTDIR="cdktf.out", CDKTF_CONTEXT_JSON=context)

    def _terraform(self, arguments: Argv, log: Path) -> Job:
        binary = "tofu" if self.engine == "tofu" else "terraform"
        env = {**self.environment(), "TF_CLI_ARGS": "-no-color", "TF_INPUT": "0", "TF_IN_AUTOMATION": "1"}
        return Job(self.lab, [binary, *arguments], env, self.stack_dir, log, self.echo)

    def _job(self, argv: Argv, log: Path, **env: str) -> Job:
        return Job(self.lab, argv, {**self.environment(), **env}, self.dir, log, self.echo)

    def environment(self) -> dict[str, str]:
        return {"CLUSTER_FILE": str(self.dir / "cluster.yaml"), **self.env}

    def write_config(self) -> None:
        (self.dir / "cluster.yaml").write_text(yaml.safe_dump(self.config, sort_keys=False))

    def _new_log(self) -> Path:
        return self.lab.dir / f"command-{next(_serials)}.log"
