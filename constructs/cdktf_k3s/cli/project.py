"""Finds the user's app and its stack."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cdktf_k3s.cli import live
from cdktf_k3s.cli.location import SETTINGS_FILE, project_folder
from cdktf_k3s.cli.programs import hand_over
from cdktf_k3s.runtime import state, terraform
from cdktf_k3s.runtime.documents import expand
from cdktf_k3s.runtime.errors import DeployError, Refusal
from cdktf_k3s.runtime.synthesized import Synthesized
from cdktf_k3s.spec.handover import LAUNCHER, PROJECT_VARIABLE

if TYPE_CHECKING:
    from cdktf_k3s.spec.hetzner.order import Order


@dataclass(frozen=True)
class Stack:
    """A stack whose folder is the current one, as the runtime expects."""

    name: str
    construct: str
    """The path of the one cluster that the user means, or empty."""
    synthesized: Synthesized

    def control_planes(self) -> list[str]:
        """All that the stack has, unless the user named one."""
        paths = self.synthesized.control_planes()
        return [self.one_of(paths, "K3sControlPlane")] if self.construct else paths

    def hetzner_order(self) -> Order:
        from cdktf_k3s.spec.hetzner.order import Order

        preflights = self.synthesized.probes("hetzner.preflight:probe")
        preflight = preflights[self.one_of(list(preflights), "HetznerCluster")]
        order = self.synthesized.value_of_local(self.synthesized.document_of(preflight)["order"])
        return Order.from_terraform(expand(order, []))

    def open_state(self) -> None:
        with live.working("terraform", "read the state"), terraform.expecting_json():
            try:
                state.resources()
            except DeployError:
                terraform.init()
                state.resources()

    def apply(self, *options: str, auto_approve: bool, env: dict[str, str] | None = None) -> int:
        """Terraform shows its plan and asks."""
        with live.working("terraform", "init"):
            terraform.init()
        argv = [state.terraform_binary(), "apply", *options, *["-auto-approve"] * auto_approve]
        if os.environ.get("NO_COLOR") or not sys.stdout.isatty():
            argv.append("-no-color")
        with live.following() if sys.stdout.isatty() else nullcontext() as output:
            return hand_over(argv, env, output=output)

    def one_of(self, paths: list[str], kind: str) -> str:
        """The construct that the user means, of those of one kind that the stack has."""
        matching = [path for path in paths if self.construct in ("", path)]
        if len(matching) == 1:
            return matching[0]
        if not paths:
            raise Refusal(f"The stack {self.name} has no {kind}.")
        raise _choose([f"{self.name}/{path}" for path in paths])


def enter_stack(choice: str | None, *, skip_synth: bool = False) -> Stack:
    """Synthesizes first: the last synthesis may have been of another CLUSTER_FILE or branch, so of another cluster."""
    if not (project := project_folder()):
        raise Refusal(f"There is no {SETTINGS_FILE} here or above. Go to your project, or run `cdktf-k3s init`.")
    settings = _read_settings(project / SETTINGS_FILE)
    output = project / settings.get("output", "cdktf.out")
    if not skip_synth:
        _synthesize(project, settings, output)
    try:
        stacks = json.loads((output / "manifest.json").read_bytes())["stacks"]
    except (FileNotFoundError, ValueError):
        remedy = (
            "Leave out --skip-synth" if skip_synth else "The app must call app.synth(), and set no outdir of its own"
        )
        raise Refusal(f"Nothing has been synthesized into {output}, or only a part. {remedy}.") from None
    folders = {name: output / stack["workingDirectory"] for name, stack in stacks.items()}
    ours = [name for name, folder in folders.items() if (folder / LAUNCHER).exists()]
    if not ours:
        raise Refusal("No stack of this app uses the constructs of cdktf-k3s.")
    name, _, construct = (choice or ours[0]).partition("/")
    if name not in ours or (len(ours) > 1 and not choice):
        raise _choose(ours)
    if not (binary := shutil.which(state.terraform_binary())):
        raise Refusal("Install Terraform or OpenTofu, or give its path in TERRAFORM_BINARY_NAME.")
    if not Path(binary).is_absolute():  # it would not be found from the stack's folder
        os.environ["TERRAFORM_BINARY_NAME"] = str(Path(binary).absolute())
    os.environ[PROJECT_VARIABLE] = str(project)
    os.chdir(folders[name])
    return Stack(name, construct, Synthesized())


def _choose(choices: list[str]) -> Refusal:
    return Refusal(f"Say which one you mean: {' or '.join(f'--stack {choice}' for choice in sorted(choices))}.")


def _read_settings(path: Path) -> dict[str, Any]:
    try:
        settings = json.loads(path.read_bytes())
    except ValueError as error:
        raise Refusal(f"{path} is not JSON: {error}.") from None
    if not isinstance(settings, dict) or not isinstance(settings.get("app"), str):
        raise Refusal(f'{path} needs the command that runs your app, such as "app": "python main.py".')
    if not isinstance(settings.get("output", ""), str):
        raise Refusal(f'In {path}, "output" must be the name of a folder.')
    return settings


def _synthesize(project: Path, settings: dict[str, Any], output: Path) -> None:
    env = {**os.environ, "CDKTF_OUTDIR": str(output), "CDKTF_CONTEXT_JSON": json.dumps(settings.get("context", {}))}
    # What the app prints must not end up in our own output, which may be JSON.
    with live.working("app", "synthesize") as journal:
        done = subprocess.run(
            settings["app"],
            shell=True,
            cwd=project,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=journal or sys.stderr,
            stderr=journal,
            check=False,
        )
    if done.returncode:
        raise DeployError(
            f"The app of {SETTINGS_FILE} failed. Until that is fixed, status, kubeconfig, ssh, trust and backup "
            "can use the last synthesis, with --skip-synth."
        )
