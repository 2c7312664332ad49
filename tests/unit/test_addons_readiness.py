"""What counts as ready or synced, for answers of the API that no stand-in gives."""

import pytest

from cdktf_k3s.runtime.addons import tailscale
from cdktf_k3s.runtime.addons.cluster import Unreachable
from cdktf_k3s.runtime.addons.flux import sync
from cdktf_k3s.runtime.errors import DeployError

STARTED = "2026-01-01T00:00:00Z"
REVISION = {"deployment.kubernetes.io/revision": "2"}
COMPLETE = f"{STARTED} Startup complete, operator running"


class Canned:
    def __init__(self, log="", **objects):
        self.log, self.objects = log, objects

    def get(self, api_version, kind, *_):
        return self.objects.get(kind)

    def find(self, api_version, kind, *_, **__):
        return [self.objects[kind]] if kind in self.objects else []

    def request(self, *_, **__):
        if self.log is None:
            raise Unreachable("dial tcp: no route to host")
        return self.log.encode()

    def edit_metadata(self, item, **fields):
        item["metadata"] |= fields


def operator(log, *, running=True, class_ready="True", generation=2, revision=REVISION):
    state = {"running": {"startedAt": STARTED}} if running else {"waiting": {"reason": "CrashLoopBackOff"}}
    containers = [{"name": "operator", "state": state, "restartCount": 0}]
    replicas = {"annotations": revision, "labels": {"pod-template-hash": "a"}}
    return Canned(
        log,
        Deployment={
            "metadata": {"generation": generation, "annotations": REVISION},
            "status": {"observedGeneration": 2},
        },
        ReplicaSet={"metadata": replicas, "spec": {"replicas": 1}},
        Pod={"metadata": {"name": "a"}, "spec": {}, "status": {"phase": "Running", "containerStatuses": containers}},
        ProxyClass={"metadata": {}, "status": {"conditions": [{"type": "ProxyClassReady", "status": class_ready}]}},
    )


def finish(cluster, monkeypatch, timeout="0s"):
    monkeypatch.setattr(tailscale, "Cluster", lambda _: cluster)
    tailscale.finish({"cluster": {}, "spec": {"required": True, "timeout": timeout}, "classes": []})


@pytest.mark.parametrize("log", [COMPLETE, "2026-03-01T00:00:00.123456789Z the kubelet has dropped the log's start"])
def test_a6_a_running_operator_is_ready_on_a_positive_sign(log, monkeypatch, capsys):
    finish(operator(log), monkeypatch)
    assert "the operator is ready" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("cluster", "advice"),
    [
        (operator(""), "did not say so"),
        (operator(None), "(?s)did not say so.*no route to host"),
        (operator(f"{STARTED} starting"), "did not say so"),
        (operator("2026-03-01T00:00:00Z later", class_ready="False"), "did not say so"),
        (operator(COMPLETE, running=False), "CrashLoopBackOff"),
        (operator(COMPLETE, generation=3), "did not say so"),
        (operator(COMPLETE, revision={"deployment.kubernetes.io/revision": "1"}), "did not say so"),
        (operator(f"{STARTED} Machine approval required"), "approve the device tailscale-operator"),
    ],
)
def test_a6_silence_a_crash_or_an_earlier_operators_word_is_not_ready(cluster, advice, monkeypatch):
    with pytest.raises(DeployError, match=advice):
        finish(cluster, monkeypatch)


def test_a6_a_slow_operator_is_awaited_for_as_long_as_timeout_says(monkeypatch, capsys):
    def slow():
        cluster, logs = operator(""), iter([b"", COMPLETE.encode()])
        cluster.request = lambda *_, **__: next(logs)
        return cluster

    with pytest.raises(DeployError, match="did not say so within 0s"):
        finish(slow(), monkeypatch)
    finish(slow(), monkeypatch, timeout="60s")
    assert "the operator is ready" in capsys.readouterr().err


def test_a2_an_operator_that_was_ready_is_not_asked_again_until_it_restarts(monkeypatch, capsys):
    cluster = operator(COMPLETE)
    finish(cluster, monkeypatch)
    status = cluster.objects["Pod"]["status"]
    cluster.log, status["conditions"] = None, [{"type": "Ready", "status": "False"}]
    finish(cluster, monkeypatch)
    assert "was ready until its node went away" in capsys.readouterr().err

    status["containerStatuses"][0]["state"]["running"]["startedAt"] = "2026-02-01T00:00:00Z"
    with pytest.raises(DeployError, match="did not say so"):
        finish(cluster, monkeypatch)


NO_PATH = ("False", "ArtifactFailed", "kustomization path not found: stat a")


def answer(status, reason="", message="", fetching=None, **more):
    conditions = [{"type": "Ready", "status": status, "reason": reason, "message": message}]
    if fetching:
        progress = f"Fetching manifests for revision {fetching} with a timeout of 30s"
        conditions += [{"type": "Reconciling", "status": "True", "message": progress}]
    return {"status": {"conditions": conditions, "lastHandledReconcileAt": "now", **more}}


@pytest.mark.parametrize(
    ("kustomization", "succeeded", "final"),
    [
        (answer("True", lastAppliedRevision="new"), True, True),
        (answer("True", lastAppliedRevision="old"), False, False),
        (answer("True", lastAppliedRevision="new", lastHandledReconcileAt="earlier"), False, False),
        (answer("False", "ArtifactFailed", "Source artifact not found, retrying in 30s"), False, False),
        (answer(*NO_PATH, fetching="new"), False, True),
        (answer(*NO_PATH, fetching="new", lastAttemptedRevision="old"), False, True),
        (answer(*NO_PATH, fetching="old"), False, False),
        (answer("False", "BuildFailed", lastAttemptedRevision="new"), False, True),
        (answer("False", "BuildFailed", lastAttemptedRevision="old"), False, False),
    ],
)
def test_a_sync_is_judged_by_the_current_revision(kustomization, succeeded, final):
    cluster = Canned(GitRepository=answer("True", artifact={"revision": "new"}), Kustomization=kustomization)
    outcome = sync.outcome(cluster, "now")
    assert (outcome.succeeded, outcome.final) == (succeeded, final)


@pytest.mark.parametrize(
    ("reason", "message", "final"),
    [
        ("GitOperationFailed", "unable to clone 'a': authentication required", True),
        ("GitOperationFailed", "unable to list remote for 'a': authorization failed", True),
        ("GitOperationFailed", "unable to clone: repository not found: git repository: 'a'", True),
        ("GitOperationFailed", "unable to clone 'a': ssh: handshake failed: ssh: unable to authenticate", True),
        ("GitOperationFailed", "unable to clone 'a': ssh: handshake failed: knownhosts: key mismatch", True),
        ("GitOperationFailed", "unable to clone 'a': couldn't find remote ref \"refs/heads/b\"", True),
        ("GitOperationFailed", "unable to clone: remote repository is empty: git repository: 'a'", True),
        ("EmptyGitRepository", "git repository is empty", True),
        ("GitOperationFailed", "unable to clone 'a': context deadline exceeded", False),
    ],
)
def test_a_git_failure_that_no_retry_cures_ends_the_wait(reason, message, final):
    outcome = sync.outcome(Canned(GitRepository=answer("False", reason, message)), "now")
    assert (outcome.final, message in outcome.message) == (final, True)
