"""Settings of the caller's shell that would send the providers to another cluster."""

import os

from cdktf_k3s.runtime.errors import Refusal

# The Helm and Kubernetes providers lay these over the kubeconfig that we give them.
_OVERRIDES = (
    "KUBE_CLIENT_CERT_DATA",
    "KUBE_CLIENT_KEY_DATA",
    "KUBE_CLUSTER_CA_CERT_DATA",
    "KUBE_CONFIG_PATHS",
    "KUBE_CTX",
    "KUBE_CTX_AUTH_INFO",
    "KUBE_CTX_CLUSTER",
    "KUBE_HOST",
    "KUBE_INSECURE",
    "KUBE_PASSWORD",
    "KUBE_TLS_SERVER_NAME",
    "KUBE_TOKEN",
    "KUBE_USER",
)


def refuse_overrides() -> None:
    if found := [name for name in _OVERRIDES if os.environ.get(name)]:
        raise Refusal(
            f"{', '.join(found)} would override this cluster's kubeconfig in the Helm and Kubernetes providers. "
            f"Run `unset {' '.join(found)}` and try again."
        )
