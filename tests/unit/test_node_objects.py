import json

from cdktf_k3s.runtime.cluster import node_objects


def node(labels=None, taints=(), applied=None, **spec):
    annotations = {"cdktf-k3s/applied": json.dumps(applied)} if applied else {}
    metadata = {"labels": {node_objects.MANAGED: "true", **(labels or {})}, "annotations": annotations}
    return {"metadata": metadata, "spec": {"taints": list(taints), **spec}}


def test_a_node_that_is_as_we_left_it_needs_no_patch():
    taint = {"key": "k", "effect": "NoExecute", "timeAdded": "2027-01-01T00:00:00Z"}
    applied = {"labels": {"a": ""}, "taints": {"k": ":NoExecute"}}
    assert node_objects.relabel(node({"a": ""}, [taint], applied), applied["labels"], applied["taints"]) is None


def test_a_taint_whose_effect_changes_loses_the_old_effect_and_others_stay():
    taints = [{"key": "k", "value": "v", "effect": "NoSchedule"}, {"key": "k", "effect": "NoExecute"}]
    patch = node_objects.relabel(
        node(taints=taints, applied={"taints": {"k": "v:NoSchedule"}}), {}, {"k": "v:PreferNoSchedule"}
    )
    assert [taint["effect"] for taint in patch["spec"]["taints"]] == ["NoExecute", "PreferNoSchedule"]


def test_a_users_own_cordon_is_neither_claimed_nor_lifted():
    assert node_objects.cordon(node(unschedulable=True)) is None
    assert node_objects.uncordon(node(unschedulable=True)) is None


def test_only_claimed_volumes_on_a_nodes_own_disk_count_as_local():
    def volume(claim, **source):
        match = {"key": "kubernetes.io/hostname", "operator": "In", "values": ["n1"]}
        affinity = {"required": {"nodeSelectorTerms": [{"matchExpressions": [match]}]}}
        reference = {"claimRef": {"namespace": "db", "name": claim}} if claim else {}
        return {"spec": {"nodeAffinity": affinity, **reference, **source}}

    volumes = [volume("a", local={}), volume("b", hostPath={}), volume("c", csi={}), volume(None, local={})]
    assert node_objects.local_volumes(volumes) == {"n1": ["db/a", "db/b"]}
