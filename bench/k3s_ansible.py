"""Runs a checkout of k3s-io/k3s-ansible against lab hosts, as its README says to."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from bench.stopwatch import Timing, timed
from tests.lab.lab import OPERATOR_ADDRESS, Lab
from tests.lab.machines import OwnMachines
from tests.tools import TOOLS

_PLAYBOOK = TOOLS / "ansible/bin/ansible-playbook"
_SCRIPT_HOST = "get.k3s.io"


@dataclass(frozen=True)
class K3sAnsible:
    checkout: Path
    install_script: Path
    """k3s's install.sh, which the playbooks download."""

    def serve_install_script(self, lab: Lab, machines: OwnMachines) -> None:
        """Under its usual URL. The playbooks' air-gap mode needs no server, but has more tasks and would be slower."""
        certificate = lab.files.serve_https(_SCRIPT_HOST, lab.dir)
        shutil.copy(self.install_script, lab.files.root / "index.html")
        for host in (*machines.servers, *machines.agents):
            host.write("/etc/hosts", f"{host.read('/etc/hosts')}{OPERATOR_ADDRESS} {_SCRIPT_HOST}\n")
            host.write("/etc/ssl/certs/ca-certificates.crt", certificate.read_text())

    def play(self, name: str, lab: Lab, machines: OwnMachines, version: str) -> Timing:
        groups = {"server": machines.servers, "agent": machines.agents}
        cluster = {
            "children": {group: {"hosts": {host.address: {} for host in hosts}} for group, hosts in groups.items()},
            "vars": {
                "ansible_user": "core",
                "ansible_ssh_private_key_file": str(lab.key),
                "ansible_python_interpreter": "/usr/bin/python3",
                "k3s_version": f"v{version}",
                "token": "bench-token",
                "api_endpoint": machines.servers[0].address,
                "extra_install_envs": {"INSTALL_K3S_ARTIFACT_URL": lab.releases.url},
            },
        }
        inventory = lab.dir / "inventory.json"
        inventory.write_text(json.dumps({"k3s_cluster": cluster}))
        # Its ansible.cfg turns pipelining on too. OpenSSH finds known_hosts without looking at HOME.
        env = {"ANSIBLE_PIPELINING": "1", "ANSIBLE_SSH_COMMON_ARGS": "-o UserKnownHostsFile=/dev/null"}
        argv = [str(_PLAYBOOK), f"playbooks/{name}.yml", f"--inventory={inventory}", "--forks=20"]
        return timed(lab, argv, env, self.checkout)
