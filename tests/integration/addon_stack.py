"""A stack of add-ons on an ExistingCluster, applied by real Terraform."""

import base64
import copy
import json
import re
from contextlib import chdir
from dataclasses import dataclass

from cdktf import App, LocalBackend, TerraformStack

from cdktf_k3s import ExistingCluster, FluxBootstrap, TailscaleOperator
from tests.lab.addons import ENV
from tests.tools import terraform

CONSTRUCTS = {"tailscale": TailscaleOperator, "flux": FluxBootstrap}


@dataclass
class Run:
    returncode: int
    output: str

    def says(self, *texts):
        """Whatever Terraform's line breaks and prefixes."""
        prose = " ".join(re.sub(r"(?m)^\S+ \(local-exec\): ", "", self.output).split())
        return all(text in prose for text in texts)


class AddonStack:
    """Edit `sections`, `cluster` or `env` between commands. `before` may add to the stack and to the sections."""

    def __init__(self, folder, api, engine="terraform", **sections):
        self.folder, self.engine = folder, engine
        self.sections = copy.deepcopy(sections)
        self.cluster = {"kubeconfig": api.kubeconfig}
        self.env, self.before = dict(ENV), lambda stack, sections: None
        self.directory = folder / "cdktf.out/stacks/stack"
        self.logs = []

    def run(self, *arguments, check=True):
        self.synth()
        env = {"TERRAFORM_BINARY_NAME": self.engine, "HOME": str(self.folder), **self.env}
        if not (self.directory / ".terraform").exists():
            terraform(self.directory, "init", engine=self.engine, env=env)
        result = terraform(self.directory, *arguments, engine=self.engine, env=env, check=check)
        self.logs.append(result.stdout + result.stderr)
        assert "Traceback" not in self.logs[-1], self.logs[-1]
        return Run(result.returncode, self.logs[-1])

    def deploy(self):
        return self.run("apply", "-auto-approve")

    def destroy(self):
        return self.run("destroy", "-auto-approve")

    def fails(self, *texts):
        result = self.run("apply", "-auto-approve", check=False)
        assert result.returncode and result.says(*texts), result.output
        return result

    def assert_plans_nothing(self):
        result = self.run("plan")
        assert result.says("No changes."), result.output
        return result

    def state(self):
        return json.loads((self.folder / "stack.tfstate").read_text())

    def synth(self):
        app = App(outdir=str(self.folder / "cdktf.out"))
        stack = TerraformStack(app, "stack")
        LocalBackend(stack, path="../../../stack.tfstate")
        cluster = ExistingCluster(stack, "cluster", **self.cluster)
        sections = copy.deepcopy(self.sections)
        self.before(stack, sections)
        for id, settings in sections.items():
            CONSTRUCTS[id.partition("_")[0]](stack, id, control_plane=cluster, **settings)
        with chdir(self.folder):
            app.synth()


def secret_data(api, namespace, name):
    secret = api.get("secret", name, f"--namespace={namespace}")
    return secret and {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}


def uid(thing):
    return thing["metadata"]["uid"]


def is_going(thing):
    """With no controller to empty it, a deleted namespace stays Terminating."""
    return "deletionTimestamp" in thing["metadata"]
