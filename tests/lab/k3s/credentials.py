"""What a server keeps in server/tls and server/cred."""

import base64
import csv
import io
import secrets
from pathlib import Path

from . import pki
from .files import link, write, write_json
from .options import Options
from .tokens import Token, write_token

AUTHORITIES = {
    "server-ca": "k3s-server-ca",
    "client-ca": "k3s-client-ca",
    "request-header-ca": "k3s-request-header-ca",
    "etcd/server-ca": "etcd-server-ca",
    "etcd/peer-ca": "etcd-peer-ca",
}
CLIENTS = {
    "client-admin": ("client-ca", "system:admin", "system:masters"),
    "client-supervisor": ("client-ca", "system:k3s-supervisor", "system:masters"),
    "client-kube-apiserver": ("client-ca", "system:apiserver", "system:masters"),
    # One identity for all controllers spares a service account and a token for each.
    "client-controller": ("client-ca", "system:kube-controller-manager", "system:masters"),
    "client-scheduler": ("client-ca", "system:kube-scheduler", ""),
    "client-auth-proxy": ("request-header-ca", "system:auth-proxy", ""),
    "etcd/client": ("etcd/server-ca", "etcd-client", ""),
}
SERVERS = {
    "serving-kube-apiserver": ("server-ca", "kube-apiserver"),
    "etcd/server-client": ("etcd/server-ca", "etcd-server"),
    "etcd/peer-server-client": ("etcd/peer-ca", "etcd-peer"),
}
ROLES = {"node": "k3s:agent", "server": "k3s:server"}


class Credentials:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.folder = options.server_dir
        self.passwd = self.folder / "cred/passwd"
        self.token_file = self.folder / "token"
        self.service_key = self.folder / "tls/service.key"
        self.encryption_config = self.folder / "cred/encryption-config.json"
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def certificate(self, name: str) -> Path:
        return self.folder / f"tls/{name}.crt"

    def key(self, name: str) -> Path:
        return self.folder / f"tls/{name}.key"

    def authority(self, name: str) -> pki.Authority:
        return pki.Authority(self.certificate(name))

    def shared_files(self) -> list[Path]:
        """The files that are the same on every server."""
        pairs = [path for name in AUTHORITIES for path in (self.certificate(name), self.key(name))]
        return [path for path in (*pairs, self.service_key, self.passwd, self.encryption_config) if path.exists()]

    def ensure_keys(self, hosts: list[str]) -> None:
        for name, common_name in AUTHORITIES.items():
            self.authority(name).ensure(common_name)
        for name, (ca, user, group) in CLIENTS.items():
            self.authority(ca).renew(self.certificate(name), user, group)
        for name, (ca, user) in SERVERS.items():
            self.authority(ca).renew(self.certificate(name), user, hosts=hosts)
        if not self.service_key.exists():
            write(self.service_key, pki.key_pem(pki.new_key()))
        if self.options.enabled("secrets-encryption") and not self.encryption_config.exists():
            kind = self.options.text("secrets-encryption-provider")
            key = {"name": f"{kind}key", "secret": base64.b64encode(secrets.token_bytes(32)).decode()}
            resources = [{"resources": ["secrets"], "providers": [{kind: {"keys": [key]}}, {"identity": {}}]}]
            header = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration"}
            write_json(self.encryption_config, {**header, "resources": resources})

    def server_password(self) -> str:
        """From the configuration, else from an earlier start, else new."""
        earlier = self.token_file.read_text().strip() if self.token_file.exists() else ""
        return Token.parse(self.options.secret("token") or earlier or secrets.token_hex(16)).password

    def passwords(self) -> dict[str, str]:
        rows = csv.reader(self.passwd.read_text().splitlines()) if self.passwd.exists() else ()
        return {user: password for password, user, _, _ in rows}

    def set_passwords(self, server_password: str, agent_token: str) -> dict[str, str]:
        wanted = {"node": agent_token or server_password, "server": server_password}
        if wanted != self.passwords():
            text = io.StringIO()
            csv.writer(text, lineterminator="\n").writerows([wanted[user], user, user, ROLES[user]] for user in ROLES)
            write(self.passwd, text.getvalue())
        write_token(self.token_file, self.certificate("server-ca"), "server", server_password)
        link(self.folder / "node-token", self.token_file)
        if agent_token:
            write_token(self.folder / "agent-token", self.certificate("server-ca"), "node", agent_token)
        else:
            link(self.folder / "agent-token", self.token_file)
        return wanted
