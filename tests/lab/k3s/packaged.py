"""The few of k3s's packaged objects that the stand-in installs."""

from . import kube
from .https import Client
from .options import Options

RBAC = "rbac.authorization.k8s.io"
STORAGE_CLASSES = "/apis/storage.k8s.io/v1/storageclasses"
LOCAL_PATH = {
    "apiVersion": "storage.k8s.io/v1",
    "kind": "StorageClass",
    "metadata": {"name": "local-path", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
    "provisioner": "rancher.io/local-path",
    "volumeBindingMode": "WaitForFirstConsumer",
}


def install(options: Options, api: Client) -> None:
    name = "system:k3s-controller"
    header = {"apiVersion": f"{RBAC}/v1", "metadata": {"name": name}}
    rule = {"apiGroups": ["", "discovery.k8s.io"], "resources": ["nodes", "endpointslices"], "verbs": ["list", "watch"]}
    kube.apply(api, f"/apis/{RBAC}/v1/clusterroles", {**header, "kind": "ClusterRole", "rules": [rule]})
    binding = {
        "kind": "ClusterRoleBinding",
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": name},
        "subjects": [{"apiGroup": RBAC, "kind": "User", "name": name}],
    }
    kube.apply(api, f"/apis/{RBAC}/v1/clusterrolebindings", {**header, **binding})
    if "local-storage" in options.split("disable"):
        kube.call_if_found(api, "DELETE", f"{STORAGE_CLASSES}/local-path")
    else:
        kube.apply(api, STORAGE_CLASSES, LOCAL_PATH)
