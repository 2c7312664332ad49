"""A real etcd and kube-apiserver on loopback. Nothing acts on its objects: there is no controller and no node."""

import base64
import json
import secrets
import shutil
import socket
import subprocess
from contextlib import ExitStack, closing
from http.client import HTTPConnection

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.lab.paths import LAB_BIN
from tests.lab.wait import wait_until
from tests.tools import BIN, CONDA, environment

ETCD, KUBE_APISERVER = LAB_BIN / "etcd", CONDA / "bin" / "kube-apiserver"


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class ApiServer:
    def __init__(self, folder):
        self.folder, self.kubeconfig = folder, folder / "kubeconfig"
        self.token = secrets.token_hex(16)
        self._ports = free_ports(3)
        self._processes = []
        key = ec.generate_private_key(ec.SECP256R1())
        form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        (folder / "accounts.key").write_bytes(key.private_bytes(*form))
        (folder / "tokens.csv").write_text(f"{self.token},admin,1,system:masters\n")
        cluster = {"server": f"https://127.0.0.1:{self._ports[0]}", "certificate-authority": "tls/apiserver.crt"}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": self.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        }
        self.kubeconfig.write_text(json.dumps(config))

    def start(self):
        api, client, peer = self._ports
        etcd = f"http://127.0.0.1:{client}"
        commands = {
            ETCD: f"--data-dir=etcd --unsafe-no-fsync --listen-client-urls={etcd} --advertise-client-urls={etcd} "
            f"--listen-peer-urls=http://127.0.0.1:{peer} --heartbeat-interval=10 --election-timeout=100",
            KUBE_APISERVER: f"--etcd-servers={etcd} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 "
            f"--secure-port={api} --endpoint-reconciler-type=none --cert-dir=tls --token-auth-file=tokens.csv "
            "--service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key "
            "--service-account-issuer=https://test --service-cluster-ip-range=10.43.0.0/16 --authorization-mode=RBAC",
        }
        for program, flags in commands.items():
            with (self.folder / f"{program.name}.log").open("a") as log:
                self._processes.append(
                    subprocess.Popen([program, *flags.split()], cwd=self.folder, stdout=log, stderr=log)
                )
        wait_until(lambda: not self.kubectl("get", "--raw=/readyz", check=False).returncode, "the API server", 120, 0.3)

    def stop(self):
        while self._processes:
            process = self._processes.pop()
            process.kill()
            process.wait()

    def rebuild(self):
        """Starts an empty cluster at the same address."""
        self.stop()
        shutil.rmtree(self.folder / "etcd", ignore_errors=True)
        self.start()

    def run(self, tool, *arguments, input=None, check=True):
        env = environment(KUBECONFIG=str(self.kubeconfig), KUBECACHEDIR=str(self.folder / "cache"))
        result = subprocess.run(
            [BIN / tool, *arguments], env=env, input=input, capture_output=True, text=True, timeout=90
        )
        assert not (check and result.returncode), result.stderr
        return result

    def kubectl(self, *arguments, input=None, check=True):
        return self.run("kubectl", *arguments, input=input, check=check)

    def get(self, *arguments):
        """`kubectl get`, parsed; None if there is no such object."""
        return json.loads(self.kubectl("get", *arguments, "--output=json", "--ignore-not-found").stdout or "null")

    def apply(self, *objects, manager="test"):
        text = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        self.kubectl("apply", "--server-side", "--force-conflicts", f"--field-manager={manager}", "-f-", input=text)

    def patch(self, *arguments, **change):
        self.kubectl("patch", *arguments, "--type=merge", f"--patch={json.dumps(change)}")

    def history(self, since):
        """etcd's keys, in the order in which they changed after a resource version."""
        everything = {"key": "AA==", "range_end": "AA==", "start_revision": since + 1}
        with closing(HTTPConnection("127.0.0.1", self._ports[1], timeout=10)) as etcd:
            etcd.request("POST", "/v3/watch", json.dumps({"create_request": everything}))
            events = next(events for line in etcd.getresponse() if (events := json.loads(line)["result"].get("events")))
        return [base64.b64decode(event["kv"]["key"]).decode() for event in events]
