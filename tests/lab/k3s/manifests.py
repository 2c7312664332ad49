"""Deploys server/manifests. An object dropped from a file is deleted; a deleted file leaves its objects."""

import json
import re
from pathlib import Path

from . import lifecycle
from .files import write_json
from .folders import WatchedFolder
from .main import KUBERNETES_BIN
from .options import Options

OBJECT_NAME = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?")
EACH_OBJECT = r'{{define "o"}}{{.apiVersion}} {{.kind}} {{.metadata.name}} {{or .metadata.namespace ""}}{{"\n"}}{{end}}'
TEMPLATE = EACH_OBJECT + '{{if .items}}{{range .items}}{{template "o" .}}{{end}}{{else}}{{template "o" .}}{{end}}'


def deploy(options: Options, kubeconfig: Path) -> None:
    def kubectl(*arguments: object, stdin: bytes = b"") -> bytes:
        cache = "--cache-dir=/run/k3s/kubectl"
        return lifecycle.tool(f"{KUBERNETES_BIN}/kubectl", "--kubeconfig", kubeconfig, cache, *arguments, stdin=stdin)

    def apply(path: Path) -> None:
        name = path.name.partition(".")[0]
        if Path(f"{path}.skip").exists():
            return
        if not OBJECT_NAME.fullmatch(name):
            raise OSError(f'Addon.k3s.cattle.io "{name}" is invalid: metadata.name must be an RFC 1123 subdomain')
        applied = []
        if name not in options.split("disable") and path.read_bytes().strip():
            how = ["--server-side", "--force-conflicts", "--validate=false", f"--field-manager=deploy@{name}"]
            applied = kubectl("apply", *how, f"--output=go-template={TEMPLATE}", "-f", path).decode().splitlines()
        record = options.server_dir / f"addons/{name}.json"
        for dropped in set(json.loads(record.read_text()) if record.exists() else []) - set(applied):
            version, kind, object_name, namespace = dropped.split(" ")
            stub = {"apiVersion": version, "kind": kind, "metadata": {"name": object_name, "namespace": namespace}}
            kubectl("delete", "--ignore-not-found", "--wait=false", "-f", "-", stdin=json.dumps(stub).encode())
        write_json(record, applied)

    folder = options.server_dir / "manifests"
    folder.mkdir(mode=0o700, exist_ok=True)
    lifecycle.background(WatchedFolder(folder, (".yaml", ".yml", ".json"), apply).watch)
