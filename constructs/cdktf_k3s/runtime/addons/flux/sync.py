"""The GitRepository and Kustomization that start the sync, and what became of it."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import urlsplit

from cdktf_k3s.runtime.addons.cluster import Cluster, Object, condition, dig, manifest, polling
from cdktf_k3s.runtime.addons.objects import OURS, comes_from_git, has_label
from cdktf_k3s.runtime.errors import DeployError
from cdktf_k3s.spec.flux import (
    GIT_SECRET,
    KUSTOMIZATION,
    NAMESPACE,
    REPOSITORY,
    SOPS_SECRET,
    SYNC_NAME,
    VARIABLES_SECRET,
    FluxSpec,
)

FINALIZER = "finalizers.fluxcd.io"
_REQUEST = "reconcile.fluxcd.io/requestedAt"
_DENIED = (
    "AuthenticationFailed|unable to authenticate|authentication required|authorization failed|repository not found"
)
# Failures that no retry cures.
_FINAL = re.compile(f"{_DENIED}|knownhosts:|BuildFailed|repository is empty|couldn't find remote ref|path not found")
_REMEDIES = {
    "knownhosts:": "The Git server's host key is not the pinned one. If it has new keys, give them in `known_hosts`.",
    "data key": "The repository holds SOPS files. Give the key that opens them in `sops_age_key`.",
}


@dataclass(frozen=True)
class Outcome:
    message: str
    succeeded: bool = False
    final: bool = False

    def advice(self, about_access: str) -> str:
        if not self.final or re.search(_DENIED, self.message):
            return about_access
        return next((remedy for sign, remedy in _REMEDIES.items() if sign in self.message), "")


def objects(spec: FluxSpec, request: str) -> list[Object]:
    """`request` makes Flux try again at once, and tells its answer from an older one."""
    repository: Object = {**_origin(spec), "interval": spec.interval}
    if spec.over_ssh or spec.password:
        repository["secretRef"] = {"name": GIT_SECRET}
    kustomization: Object = {
        "sourceRef": {"kind": REPOSITORY[1], "name": SYNC_NAME},
        "path": spec.path,
        "interval": spec.interval,
        "prune": spec.prune,
        "deletionPolicy": "Orphan",
        # Also without a key, so that Flux fails on an encrypted Secret. It would otherwise apply the ciphertext.
        "decryption": {"provider": "sops"},
    }
    if spec.sops_age_key:
        kustomization["decryption"]["secretRef"] = {"name": SOPS_SECRET}
    if plain := {name: value for name, value in spec.substitute.items() if isinstance(value, str)}:
        kustomization["postBuild"] = {"substitute": plain}
    if spec.secrets[VARIABLES_SECRET]:
        kustomization.setdefault("postBuild", {})["substituteFrom"] = [{"kind": "Secret", "name": VARIABLES_SECRET}]
    metadata = {"labels": {OURS: "true"}, "annotations": {_REQUEST: request}}
    # In this order, so that a new source never meets the old path.
    return [
        manifest(*KUSTOMIZATION, SYNC_NAME, NAMESPACE, metadata=metadata, spec=kustomization),
        manifest(*REPOSITORY, SYNC_NAME, NAMESPACE, metadata=metadata, spec=repository),
    ]


def _origin(spec: FluxSpec) -> Object:
    return {"url": spec.url, "ref": {"tag": spec.tag} if spec.tag else {"branch": spec.branch or "main"}}


def is_in_git(cluster: Cluster) -> bool:
    return any(comes_from_git(cluster.get(*kind, SYNC_NAME, NAMESPACE)) for kind in (REPOSITORY, KUSTOMIZATION))


def stays_on_host(cluster: Cluster, url: str) -> bool:
    """False also without a GitRepository, since nothing then says which host the credential is for."""
    live = cluster.get(*REPOSITORY, SYNC_NAME, NAMESPACE)
    return live is not None and (comes_from_git(live) or urlsplit(live["spec"]["url"]).netloc == urlsplit(url).netloc)


def drop_old_source(cluster: Cluster, spec: FluxSpec) -> None:
    """An edited GitRepository keeps its artifact until the next fetch, and Flux would prune by a new path in that."""
    old = cluster.get(*REPOSITORY, SYNC_NAME, NAMESPACE)
    if not old or comes_from_git(old) or _origin(spec).items() <= old["spec"].items():
        return
    cluster.delete(old)
    for _ in polling(30):
        if not (going := cluster.live(old)):
            return
        cluster.drop_finalizers(going, containing=FINALIZER)  # its controller may be down
    raise DeployError(
        f"Someone else's finalizer holds the old GitRepository {SYNC_NAME}. Deploy again once it is gone."
    )


def new_request(cluster: Cluster, spec: FluxSpec) -> str:
    """The last one again if it succeeded and nothing has changed, so that no deploy waits for a dead node."""
    secrets = [cluster.get("v1", "Secret", name, NAMESPACE) for name in spec.secrets]
    inputs = [objects(spec, ""), [dig(secret, "metadata", "resourceVersion") for secret in secrets]]
    digest = hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:12]
    last: str = dig(cluster.get(*REPOSITORY, SYNC_NAME, NAMESPACE), "metadata", "annotations", _REQUEST) or ""
    if last.endswith(digest) and outcome(cluster, last).succeeded:
        return last
    return f"{datetime.now(UTC).isoformat()} {digest}"


def stop(cluster: Cluster) -> None:
    """Deletes our two objects, and leaves all that they installed."""
    for kind in (KUSTOMIZATION, REPOSITORY):
        item = cluster.get(*kind, SYNC_NAME, NAMESPACE)
        if item and has_label(item, OURS) and not comes_from_git(item):
            cluster.drop_finalizers(item, containing=FINALIZER)
            cluster.delete(item)


def outcome(cluster: Cluster, request: str) -> Outcome:
    repository, kustomization = (cluster.get(*kind, SYNC_NAME, NAMESPACE) or {} for kind in (REPOSITORY, KUSTOMIZATION))
    revision = dig(repository, "status", "artifact", "revision")
    for (_, kind), item in ((REPOSITORY, repository), (KUSTOMIZATION, kustomization)):
        ready = condition(item, "Ready")
        answered = comes_from_git(item) or dig(item, "status", "lastHandledReconcileAt") == request
        if not ready or not answered:
            return Outcome(f"no controller has answered for the {kind}")
        if ready["status"] != "True":
            cause = f"{ready.get('reason')}: {ready.get('message')}"
            stalled = condition(item, "Stalled").get("status") == "True"
            current = item is repository or _has_tried(item, revision)
            return Outcome(f"the {kind} says {cause}", final=stalled or (current and bool(_FINAL.search(cause))))
    if dig(kustomization, "status", "lastAppliedRevision") != revision:
        return Outcome(f"the Kustomization has not applied {revision} yet")
    return Outcome(f"synced {revision}", succeeded=True, final=True)


def _has_tried(kustomization: Object, revision: str) -> bool:
    """It may still be failing on the revision before. A missing path fails before the attempt is on record."""
    progress = condition(kustomization, "Reconciling").get("message", "")
    return revision in (dig(kustomization, "status", "lastAttemptedRevision"), *progress.split())
