"""A cluster on own machines, with ways to edit its cluster.yaml and to look at it from the machines' side."""

import copy
import json
from contextlib import contextmanager

from tests.lab.machines import machine, own_machines
from tests.lab.project import Project

ETCD_TLS = "/var/lib/rancher/k3s/server/tls/etcd"
ETCD = f"curl -sS --cacert {ETCD_TLS}/server-ca.crt --cert {ETCD_TLS}/client.crt --key {ETCD_TLS}/client.key"
SNAPSHOTS = "/var/lib/rancher/k3s/server/db/snapshots"


class OwnCluster:
    def __init__(self, lab, servers, agents=0, *, bare=False, env=None, engine="terraform", **settings):
        self.lab = lab
        k3s = own_machines(lab, servers, agents, bare).k3s | {"start_timeout": "90s", "ssh_timeout": "20s"} | settings
        self.project = Project(lab, {"name": "lab", "k3s": k3s}, env, engine)

    @property
    def k3s(self):
        return self.project.config["k3s"]

    @property
    def server_entries(self):
        return self.k3s["server_machines"]

    @property
    def agent_entries(self):
        return self.k3s["agent_machine_groups"].setdefault("work", {})

    @property
    def servers(self):
        return [self.lab.hosts[name] for name in self.server_entries]

    @property
    def hosts(self):
        return [self.lab.hosts[name] for name in (*self.server_entries, *self.agent_entries)]

    def __getitem__(self, name):
        return self.lab.hosts[name]

    def set_servers(self, *names):
        self._boot(names)
        entries = {name: machine(self[name], cluster_init=name == names[0]) for name in names}
        self.k3s["server_machines"] = entries

    def set_agents(self, *names):
        self._boot(names)
        self.k3s["agent_machine_groups"] = {"work": {name: machine(self[name]) for name in names}}

    def _boot(self, names):
        if new := [name for name in names if name not in self.lab.hosts]:
            self.lab.boot(*new)

    def deploy(self):
        return self.project.deploy()

    @contextmanager
    def draft(self):
        """Edits made inside are undone afterwards."""
        config, env = copy.deepcopy(self.project.config), dict(self.project.env)
        try:
            yield
        finally:
            self.project.config, self.project.env = config, env

    def fails(self, *texts, project=None):
        result = (project or self.project).deploy(check=False)
        assert result.returncode, result.output
        assert "Traceback" not in result.output, result.output
        for text in texts:
            assert result.says(text), result.output
        return result

    def refuses(self, *texts, project=None):
        before = self.fingerprints()
        self.fails(*texts, project=project)
        assert self.fingerprints() == before

    def fingerprints(self):
        files = "find /etc/rancher /etc/systemd/system -type f -exec sha256sum {} + 2>/dev/null | sort"
        return self.starts(), {host.name: host.run(files).stdout for host in self._running()}

    def starts(self):
        """Changes for a host whenever its k3s starts."""
        show = ["systemctl", "show", "--value", "-p", "InvocationID", "k3s", "k3s-agent"]
        return {host.name: host.run(show).stdout for host in self._running()}

    def restarted_since(self, starts):
        return {name for name, start in self.starts().items() if starts.get(name) != start}

    def _running(self):
        return [host for host in self.lab.hosts.values() if host.running]

    def _lead(self):
        return next(host for host in self.servers if host.running and host.exists("/etc/rancher/k3s/k3s.yaml"))

    def kubectl(self, *arguments, input=None):
        return self._lead().run(["k3s", "kubectl", *arguments], input=input).stdout

    def get(self, *arguments):
        return json.loads(self.kubectl("get", *arguments, "--output=json"))

    def apply(self, *objects):
        self.kubectl("apply", "-f", "-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))

    def nodes(self):
        return {node["metadata"]["name"]: node for node in self.get("nodes")["items"]}

    def ready_nodes(self):
        return {name for name, node in self.nodes().items() if is_ready(node)}

    def cordoned(self):
        return {name for name, node in self.nodes().items() if node["spec"].get("unschedulable")}

    def members(self):
        """etcd's voting members, by node name."""
        answer = self._lead().run(f"{ETCD} -d {{}} https://127.0.0.1:2382/v3/cluster/member/list").stdout
        members = json.loads(answer)["members"]
        assert not any(member.get("isLearner") for member in members)
        return {member["name"].rpartition("-")[0]: member["ID"] for member in members}

    def ca(self):
        return {host.read("/var/lib/rancher/k3s/server/tls/server-ca.crt") for host in self.servers}

    def snapshots(self):
        listings = (host.run(f"ls {SNAPSHOTS}", check=False).stdout for host in self._running())
        return {name for listing in listings for name in listing.split()}

    def versions(self):
        return {host.run(["k3s", "--version"]).stdout.split()[2] for host in self.hosts}


def is_ready(thing):
    conditions = thing["status"].get("conditions", [])
    return any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)


def steps(result):
    """The reconciler's progress lines, as (node, what it did)."""
    lines = (line.partition("(local-exec): [")[2] for line in result.output.splitlines() if "_converge_" in line)
    return [tuple(line.split("] ", 1)) for line in lines if "] " in line]


def nodes_that(result, did):
    return [name for name, step in steps(result) if did in step]
