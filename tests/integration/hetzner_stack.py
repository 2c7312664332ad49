"""A stack of one HetznerCluster, applied by real Terraform and Hetzner's real provider to the simulator.

There are no machines behind the API, and so no control plane. A test plays its part through `platform()`.
"""

import asyncio
import copy
import json
import os
import re
import shlex
from unittest.mock import patch

from cdktf import App, LocalBackend, TerraformOutput, TerraformStack
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from cdktf_k3s import HetznerCluster
from cdktf_k3s.runtime.platform import open_platform
from cdktf_k3s.spec.control_plane import ControlPlaneSpec
from cdktf_k3s.spec.machine import Machine
from cdktf_k3s.synth.blocks import attribute, local
from cdktf_k3s.synth.runtime_calls import storable
from tests.tools import terraform


def public_key(number):
    key = Ed25519PrivateKey.from_private_bytes(bytes([number]) * 32).public_key()
    return f"{key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()} user{number}"


def pool(count=1, server_type="cx23", locations=("fsn1",), **more):
    return {"count": count, "server_type": server_type, "locations": list(locations), **more}


SMALLEST = {
    "name": "prod",
    "admin_cidrs": ["203.0.113.7/32"],
    "ssh_public_keys": [public_key(1)],
    "server_pools": {"control": pool()},
    "protect": False,
}


def prose(result):
    """What Terraform printed, without its line breaks."""
    return re.sub(r"\s+", " ", result.stdout + result.stderr)


class HetznerStack:
    """Edit `settings`, `id` or `env` between commands. `before` may add to the stack, and returns more settings."""

    def __init__(self, folder, sim, engine="terraform", **settings):
        self.folder, self.sim, self.engine = folder, sim, engine
        self.settings = copy.deepcopy(SMALLEST | settings)
        self.id, self.env, self.before = "cloud", dict(sim.env), lambda stack: {}
        self.directory = folder / "cdktf.out/stacks/stack"
        self.state_file = folder / "stack.tfstate"
        self.k3s = None
        """Settings that the cluster takes as its control plane's, though none is made."""
        folder.mkdir(exist_ok=True)

    def run(self, *arguments, check=True):
        self._synth()
        if not (self.directory / ".terraform").exists():
            self.terraform("init")
        return self.terraform(*arguments, check=check)

    def deploy(self, *options, check=True):
        return self.run("apply", "-auto-approve", *options, check=check)

    def destroy(self, check=True):
        return self.run("destroy", "-auto-approve", check=check)

    def plans_nothing(self):
        return "No changes." in self.run("plan").stdout

    def refusal(self):
        """Deploys, expecting that to fail before anything at Hetzner changes."""
        self.sim.requests.clear()
        result = self.deploy(check=False)
        assert result.returncode, result.stdout
        assert {request.method for request in self.sim.requests} <= {"GET"}
        return prose(result)

    def follow_advice(self, refusal, verb):
        """Runs the Terraform command that a refusal gives."""
        (command,) = re.findall(rf"{self.engine} (-chdir=\S+ {verb}(?: '?hcloud_\S+)+)", refusal)
        self.terraform(*shlex.split(command))

    def output(self, name):
        return json.loads(self.state_file.read_text())["outputs"][name]["value"]

    def machines(self):
        return [Machine.from_terraform(machine) for machine in self.output("machines")]

    def platform(self, method, *arguments):
        with patch.dict(os.environ, self.env):
            return asyncio.run(getattr(open_platform(self.output("platform")), method)(*arguments))

    def terraform(self, *arguments, check=True):
        env = {"TERRAFORM_BINARY_NAME": self.engine, **self.env}
        return terraform(self.directory, *arguments, engine=self.engine, env=env, check=check)

    def _synth(self):
        app = App(outdir=str(self.folder / "cdktf.out"))
        stack = TerraformStack(app, "stack")
        LocalBackend(stack, path=str(self.state_file))
        cloud = HetznerCluster(stack, self.id, **self.settings | self.before(stack))
        if self.k3s is not None:
            cloud.adopt(ControlPlaneSpec.parse({"on_cloud": True, **self.k3s}))
        TerraformOutput(stack, "machines", value=cloud.machines.template)
        TerraformOutput(stack, "platform", value=local(stack, "given", storable(stack, cloud.platform)).template)
        labels = cloud._project.volume_labels(attribute(cloud.subnet, "network_id"))
        TerraformOutput(stack, "volume_labels", value=local(stack, "labels", labels).template)
        app.synth()
