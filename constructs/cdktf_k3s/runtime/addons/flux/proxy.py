"""The nginx on each server's loopback that does the job of Flux's Services."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

from cdktf_k3s.runtime.addons.cluster import Object, manifest
from cdktf_k3s.spec.flux import NAMESPACE

NAME = "flux-proxy"
LOOPBACK = "127.0.0.1"
_TEMP_PATHS = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


@dataclass(frozen=True)
class Route:
    name: str
    port: int
    backends: list[str]


def endpoint(address: str, port: int) -> str:
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


def nginx_config(routes: list[Route]) -> str:
    lines = ["daemon off;", "pid /tmp/nginx.pid;", "error_log stderr crit;", "events {}", "http {"]
    lines += [f"  {name}_temp_path /tmp/{name};" for name in _TEMP_PATHS]
    lines += ["  access_log off;", "  proxy_buffering off;", "  proxy_connect_timeout 1s;"]
    for route in routes:
        # Only the leader opens its port. nginx finds it by trying each in turn, so it must never write one off.
        lines += [
            f"  upstream {route.name} {{",
            *(f"    server {backend} max_fails=0;" for backend in route.backends),
            "  }",
        ]
        lines += ["  server {", f"    listen {endpoint(LOOPBACK, route.port)};"]
        lines += [f"    location / {{ proxy_pass http://{route.name}; }}", "  }"]
    return "\n".join([*lines, "}", ""])


def proxy(routes: list[Route], image: str, placement: Object) -> list[Object]:
    config = nginx_config(routes)
    labels = {"app": NAME, "app.kubernetes.io/part-of": "flux", "app.kubernetes.io/instance": NAMESPACE}
    listening = {"tcpSocket": {"host": LOOPBACK, "port": routes[0].port}}
    container = {
        "name": "nginx",
        "image": image,
        "command": ["nginx", "-e", "stderr", "-c", "/config/nginx.conf"],
        "ports": [{"containerPort": route.port, "protocol": "TCP"} for route in routes],
        "livenessProbe": listening,
        "readinessProbe": {**listening, "periodSeconds": 2},
        "resources": {"requests": {"cpu": "10m", "memory": "16Mi"}, "limits": {"memory": "128Mi"}},
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": 65534,
            "runAsGroup": 65534,
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "volumeMounts": [{"name": "config", "mountPath": "/config"}, {"name": "tmp", "mountPath": "/tmp"}],
    }
    template = {
        "metadata": {
            "labels": labels,
            "annotations": {"cdktf-k3s/config": hashlib.sha256(config.encode()).hexdigest()},
        },
        "spec": {
            **placement,
            "automountServiceAccountToken": False,
            "terminationGracePeriodSeconds": 5,
            "containers": [container],
            "volumes": [{"name": "config", "configMap": {"name": NAME}}, {"name": "tmp", "emptyDir": {}}],
        },
    }
    spec = {
        "selector": {"matchLabels": {"app": NAME}},
        # One at a time would stop at a dead server.
        "updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": "100%"}},
        "template": template,
    }
    return [
        manifest("v1", "ConfigMap", NAME, NAMESPACE, metadata={"labels": {**labels}}, data={"nginx.conf": config}),
        manifest("apps/v1", "DaemonSet", NAME, NAMESPACE, metadata={"labels": {**labels}}, spec=spec),
    ]
