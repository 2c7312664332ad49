"""The step behind FluxBootstrap: controllers, credentials, sync, and a report."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from cdktf_k3s.runtime.addons.cluster import Cluster, dig, polling
from cdktf_k3s.runtime.addons.diagnostics import pods_and_events
from cdktf_k3s.runtime.addons.flux import controllers, sync
from cdktf_k3s.runtime.addons.flux.masking import mask
from cdktf_k3s.runtime.addons.flux.sync import Outcome
from cdktf_k3s.runtime.addons.objects import OURS, apply_unless_in_git, has_label, name_of
from cdktf_k3s.runtime.addons.secrets import contents_of, read_or_keep, store
from cdktf_k3s.runtime.errors import DeployError, Refusal
from cdktf_k3s.runtime.progress import notice, report
from cdktf_k3s.spec.durations import duration_seconds
from cdktf_k3s.spec.flux import GIT_SECRET, NAMESPACE, FluxSpec


def install(document: Mapping[str, Any]) -> None:
    cluster, spec = Cluster(document["cluster"]), FluxSpec.from_terraform(document["spec"])
    secrets = {name: read_or_keep(cluster, NAMESPACE, name, data, document) for name, data in spec.secrets.items()}
    git = secrets[GIT_SECRET]
    if spec.url and git is None and not sync.stays_on_host(cluster, spec.url):
        raise Refusal(
            f"The Git credential in the cluster may be for another host than that of {spec.url}. "
            f"Deploy where {'ssh_private_key' if spec.over_ssh else 'password'} can be read."
        )
    stored = contents_of(cluster.get("v1", "Secret", GIT_SECRET, NAMESPACE))
    if spec.url and spec.over_ssh:
        from cdktf_k3s.runtime.addons.flux import ssh_access  # slow to import

        secrets[GIT_SECRET] = ssh_access.complete(spec.url, dig(git, "identity"), spec.known_hosts, stored)
    hidden = _hidden(cluster, secrets)

    controllers.converge(cluster, spec, document["local_api_port"], document["repair"])
    if spec.url:
        sync.drop_old_source(cluster, spec)  # before the Secrets, or the old host would get the new credential
    in_git = sync.is_in_git(cluster)
    for name, values in secrets.items():
        if values is not None:
            store(cluster, NAMESPACE, name, _with_dropped_keys(cluster, name, values) if in_git else values)
    if not spec.url:
        sync.stop(cluster)
        _conclude(cluster, spec, _await(spec, lambda: _availability(cluster, spec)), hidden)
        return

    request = sync.new_request(cluster, spec)
    for item in apply_unless_in_git(cluster, sync.objects(spec, request)):
        notice(f"Flux manages {name_of(item)} from Git, so it is left alone. Change it there.")
    key = dig(secrets[GIT_SECRET], "identity.pub")
    advice = f"Give this deploy key read access to {spec.url}; Flux keeps trying:\n{key}" if key else ""
    if key and not spec.ssh_private_key and "identity" not in stored:
        report("flux", f"made a deploy key. {advice}")
        if not spec.required:
            return
    outcome = _await(spec, lambda: sync.outcome(cluster, request))
    _conclude(cluster, spec, outcome, hidden, outcome.advice(about_access=advice))


def deploy_key(document: Mapping[str, Any]) -> dict[str, str]:
    """A probe for the stack's output, which is empty while the cluster is away."""
    try:
        secret = Cluster(document["cluster"], patience=1).get("v1", "Secret", GIT_SECRET, NAMESPACE)
    except DeployError:
        secret = None
    return {"public": contents_of(secret).get("identity.pub", "")}


def _hidden(cluster: Cluster, secrets: Mapping[str, Mapping[str, str] | None]) -> list[str]:
    """The cluster's values too: events may still quote those that this deploy replaces."""
    return [
        value
        for name, given in secrets.items()
        for values in (given or {}, contents_of(cluster.get("v1", "Secret", name, NAMESPACE)))
        for key, value in values.items()
        if name != GIT_SECRET or key in ("password", "identity")
    ]


def _with_dropped_keys(cluster: Cluster, name: str, values: dict[str, str]) -> dict[str, str]:
    """Sync objects that come from Git do not follow our settings, and a deploy key has no other copy."""
    live = cluster.get("v1", "Secret", name, NAMESPACE)
    held = contents_of(live) if has_label(live, OURS) else {}
    if dropped := sorted(held.keys() - values.keys()):
        notice(
            f"The Secret {NAMESPACE}/{name} keeps {', '.join(dropped)}: "
            "Flux manages its sync from Git, which goes on and may need that."
        )
    return held | values


def _await(spec: FluxSpec, look: Callable[[], Outcome]) -> Outcome:
    for _ in polling(duration_seconds(spec.timeout)):
        if (outcome := look()).final:
            break
    return outcome


def _availability(cluster: Cluster, spec: FluxSpec) -> Outcome:
    for name in spec.components:
        deployment = cluster.get("apps/v1", "Deployment", name, NAMESPACE)
        current = dig(deployment, "status", "observedGeneration") == dig(deployment, "metadata", "generation")
        if not (current and all(dig(deployment, "status", key) for key in ("updatedReplicas", "availableReplicas"))):
            return Outcome(f"{name} is not running")
    return Outcome("the controllers are running", succeeded=True, final=True)


def _conclude(cluster: Cluster, spec: FluxSpec, outcome: Outcome, hidden: list[str], advice: str = "") -> None:
    if outcome.succeeded:
        report("flux", outcome.message)
        return
    cause = mask(outcome.message, hidden).rstrip(":. \n")
    headline = f"Flux {'has not synced' if spec.url else 'is not ready'}: {cause}."
    details = "" if outcome.final else mask(pods_and_events(cluster, NAMESPACE), hidden)
    message = "\n".join(filter(None, [headline, advice, details]))
    if spec.required:
        raise DeployError(message)
    report("warning", f"{message}\nGoing on, because `required` is off. `flux get all` shows how it continues.")
