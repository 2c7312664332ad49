"""The control plane's settings: what is accepted, what it becomes, and what each refusal says."""

import json

import pytest

from cdktf_k3s import ApiServer, Secret, ServerConfig, ServerMachine, Ssh
from cdktf_k3s.spec.control_plane import DEFAULT_K3S_VERSION, ControlPlaneSpec, duration_seconds
from cdktf_k3s.spec.k3s_flags import AGENT_FLAGS, RESERVED_FLAGS, SAME_ON_ALL_SERVERS, SECRET_FLAGS, SERVER_FLAGS
from cdktf_k3s.spec.model import Model, fields_of
from tests.settings import KUBELET, every_variable, machine, problems, smallest

TOKEN = "${TfToken[TOKEN.7]}"
TOKENS = {"server": {"env": "SERVER"}, "agent": {"env": "AGENT"}}
MARKER = "hunter2-marker"


def refusals(**more):
    return problems(ControlPlaneSpec.parse, smallest(**more))


def agents(*machines, group="work"):
    return {"agent_machine_groups": {group: {str(index): each for index, each in enumerate(machines)}}}


def test_machines_have_default_names_and_a_stable_order():
    given = every_variable()
    given["server_machines"] = dict(reversed(given["server_machines"].items()))
    given["agent_machine_groups"]["Edge"] = {"x": machine("Pi.4", "pi", extra_config={"node_external_dns": "pi.lan"})}

    machines = ControlPlaneSpec.parse(given).machines()

    assert [(each.node_name, each.role, each.id, each.user, each.cluster_init) for each in machines] == [
        ("first", "server", "192.0.2.11:22", "core", True),
        ("server-b", "server", "b.example.com:2222", "root", False),
        ("agent-edge-pi.4", "agent", "pi:22", "core", False),
        ("w1", "agent", "192.0.2.21:22", "core", False),
    ]
    assert [(each.node_ip, each.node_external_ip) for each in machines[:2]] == [
        ("10.0.0.1", "198.51.100.1"),
        (None, None),
    ]
    assert machines[0].node_label == {"tier": "db"}
    assert machines[2].extra_config == {"node-external-dns": "pi.lan"}
    assert machines[3].node_taint == {"gpu": "yes:NoSchedule"}


def test_typed_models_mean_the_same_as_dicts():
    typed = ControlPlaneSpec(
        api_server=ApiServer(virtual_ip="192.0.2.100", virtual_router_id=51),
        server_machines={
            "a": ServerMachine(name="a", ssh=Ssh(address="192.0.2.11"), config=ServerConfig(cluster_init=True))
        },
    )
    assert typed == ControlPlaneSpec.parse(smallest())


def test_scalars_convert_and_nulls_mean_the_default():
    spec = ControlPlaneSpec.parse(
        smallest(
            cleanup="false",
            backups={"retention": "3", "schedule": None},
            all_nodes_config={"kubelet_arg": {"max-pods": 250, "fail-swap-on": False, "v": None}},
        )
    )
    assert (spec.cleanup, spec.backups.retention, spec.backups.schedule) == (False, 3, "0 */12 * * *")
    assert spec.all_nodes_config.kubelet_arg == {"max-pods": "250", "fail-swap-on": "false"}


@pytest.mark.parametrize(("text", "seconds"), [("1h30m", 5400), (".5h", 1800), ("+300ms", 0.3), ("0", 0)])
def test_durations_have_their_length(text, seconds):
    assert duration_seconds(text) == seconds


def test_the_default_version_is_itself_valid():
    assert refusals(k3s_version=DEFAULT_K3S_VERSION) == []


@pytest.mark.parametrize(
    ("more", "start"),
    [
        ({"clenup": True}, "clenup: unknown key; did you mean 'cleanup'?"),
        (
            agents(machine("a", "h1"), machine("A", "h2")),
            "agent_machine_groups.work.1.name: agent_machine_groups.work.0",
        ),
        (agents(machine("w", "h", node_name="server-a")), "agent_machine_groups.work.0.config.node_name: server_m"),
        (agents(machine("w", "h"), group="big_ones"), "agent_machine_groups.big_ones.0.name: gives the node name"),
        (agents(machine("w" * 60, "h")), "agent_machine_groups.work.0.name: gives the node name"),
        (agents(machine("v", "::1"), machine("w", "0::0:1")), "agent_machine_groups.work.1.ssh: "),
        (agents(machine("w", "192.0.2.300")), "agent_machine_groups.work.0.ssh.address: must be a host name"),
        (agents(machine("w", "h", cluster_init=True)), "agent_machine_groups.work.0.config.cluster_init: unknown key"),
        (agents(machine("w", "h", node_ip="192.0.2.100")), "api_server.virtual_ip: must be a free address"),
        (
            agents(machine("v", "h1", node_ip="10.0.0.1"), machine("w", "h2", node_ip="fd00::1,10.0.0.1")),
            "agent_machine_groups.work.1.config.node_ip: ",
        ),
        (
            agents(machine("w", "h", node_label={"cdktf-k3s/managed": "no"})),
            "agent_machine_groups.work.0.config.node_label.cdktf-k3s/managed: the prefix",
        ),
        ({"all_nodes_config": {"kubelet_arg": {"--v": 2}}}, "all_nodes_config.kubelet_arg.--v: must be a flag's name"),
        ({"server_nodes_config": {"cluster_cidr": "10.52.0.1/16"}}, "server_nodes_config.cluster_cidr: must start"),
        ({"tokens": {"server": {"env": "A"}, "agent": {"env": "A"}}}, "tokens.agent: must differ"),
        ({"backups": {"s3": {"bucket": "snapshots"}}}, "backups.s3: needs `tokens`"),
        ({"backups": {"schedule": "0 24 * * *"}}, "backups.schedule: must be a cron schedule"),
        ({"tokens": TOKENS, "backups": {"s3": {"bucket": "abc", "endpoint": "https://s3"}}}, "backups.s3.endpoint: "),
        ({"release_url": "file:///srv/k3s"}, "release_url: the nodes cannot read"),
        ({"release_url": "ftp://example.com"}, "release_url: must be an http"),
        ({"ssh_timeout": "0s"}, "ssh_timeout: must be longer than zero"),
        ({"manifests": {"notes.txt": ""}}, "manifests.notes.txt: must be a name"),
        ({"manifests": {"my_app.yaml": ""}}, "manifests.my_app.yaml: must be a name"),
        ({"manifests": {"traefik.yaml": ""}}, "manifests.traefik.yaml: k3s has a manifest of its own"),
        ({"manifests": {"a.1.yaml": "", "a.2.yaml": ""}}, "manifests.a.2.yaml: k3s takes it for a.1.yaml"),
        ({"files": {"..": ""}}, "files...: must be a file's name"),
        ({"files": {"a": "\udc80"}}, "files.a: must be text"),
        ({"kubelet_configs": [{**KUBELET, "x": Secret.env("X")}]}, "kubelet_configs[0].x: cannot be a secret"),
        ({"kubelet_configs": [{**KUBELET, "x": {1, 2}}]}, "kubelet_configs[0].x: must be a string"),
        (
            {"extra_config": {"cluster_domian": "x"}},
            "extra_config.cluster_domian: unknown k3s flag; did you mean 'clus",
        ),
        ({"extra_config": {"--token": "x"}}, "extra_config.--token: cannot be set here: use tokens"),
        (
            {"extra_config": {"etcd-s3-bucket": "x"}},
            "extra_config.etcd-s3-bucket: cannot be set here: use backups.s3.bu",
        ),
        ({"extra_config": {"pause-image": "a", "pause_image": "b"}}, "extra_config.pause_image: is the same flag"),
        ({"extra_config": {"debug": {"a": 1, "b": 2}}}, "extra_config.debug: must be a string"),
        (
            agents(machine("w", "h", extra_config={"etcd-expose-metrics": True})),
            "agent_machine_groups.work.0.config.extra_config.etcd-expose-metrics: is a flag of servers",
        ),
        (
            {"server_machines": {"a": machine("a", "h", cluster_init=True, extra_config={"cluster-domain": "x"})}},
            "server_machines.a.config.extra_config.cluster-domain: must be the same on all servers",
        ),
        ({"files": {TOKEN: "x"}}, f"files.{TOKEN}: a key must be known at synth"),
        ({"registries_config": {"mirrors": {TOKEN: {}}}}, "registries_config.mirrors: a key must be known at synth"),
        ({"files": {"&{TfToken[TOKEN.1]}": "String Map Token Value"}}, "files: a list or map cannot be a Terraform"),
        ({"ssh_private_keys": ["#{TfToken[TOKEN.1]}"]}, "ssh_private_keys[0]: a list or map cannot be a Terraform"),
        ({"server_machines": TOKEN}, "server_machines: a list or map cannot be a Terraform token"),
        ({"cleanup": TOKEN}, "cleanup: must be true or false, and cannot be a Terraform token"),
        ({"kubeconfig_block_type": TOKEN}, "kubeconfig_block_type: decides which resources exist"),
    ],
)
def test_a_refusal_names_the_place_and_the_cause(more, start):
    (line,) = refusals(**more)
    assert line.startswith(start)


@pytest.mark.parametrize(
    "more",
    [
        agents(machine("w", "h", node_label={"node-role.kubernetes.io/worker": ""})),
        agents({"name": "w", "ssh": {"address": "192.0.2.11", "port": 2201}}),
        agents(machine("Any Name", "h", node_name="w"), group="big_ones"),
        agents(machine(TOKEN, TOKEN, node_ip=TOKEN), machine(TOKEN, TOKEN, node_ip=TOKEN)),
        {"server_nodes_config": {"cluster_cidr": TOKEN, "service_cidr": "10.42.0.0/16"}},
        {"release_url": "file:///srv/k3s", "air_gap": True},
        {"kubelet_configs": [{**KUBELET, "maxPods": 200}, {**KUBELET, "evictionPressureTransitionPeriod": "1m"}]},
    ],
)
def test_unusual_but_sound_settings_are_accepted(more):
    assert refusals(**more) == []


def test_the_kubelets_numbers_and_booleans_may_be_quoted_and_its_text_stays_text():
    text = {**KUBELET, "containerLogMaxSize": "1000", "kubeReserved": {"cpu": "1"}}
    quoted = {"maxPods": "200", "podPidsLimit": "-1", "memoryThrottlingFactor": "0.9", "failSwapOn": "false"}

    (config,) = ControlPlaneSpec.parse(smallest(kubelet_configs=[text | quoted])).kubelet_configs

    assert config == text | {"maxPods": 200, "podPidsLimit": -1, "memoryThrottlingFactor": 0.9, "failSwapOn": False}


def test_every_problem_is_reported_at_once():
    given = {"api_server": {}, "k3s_version": "v1", "backups": {"s3": {"bucket": "abc"}}, "release_url": "file:///a"}
    assert [line.partition(":")[0] for line in problems(ControlPlaneSpec.parse, given)] == [
        "server_machines",
        "api_server.virtual_ip",
        "api_server.virtual_router_id",
        "k3s_version",
        "backups.s3",
        "release_url",
    ]


def test_on_a_cloud_there_are_no_own_machines_and_no_virtual_ip():
    assert ControlPlaneSpec(on_cloud=True).machines() == []
    assert ControlPlaneSpec(on_cloud=True, api_server={"hosts": ["k8s.example.com"]}).api_server.virtual_ip is None
    assert [
        line.partition(": is for your own")[0] for line in refusals(on_cloud=True, **agents(machine("w", "h")))
    ] == [
        "server_machines",
        "agent_machine_groups",
        "api_server.virtual_ip",
        "api_server.virtual_router_id",
    ]
    assert "on_cloud" not in refusals(on_clod=True)[0]


def test_free_form_data_holds_secrets_and_keeps_nulls():
    auth = {"username": "me", "password": {"env": "PASSWORD"}, "token": TOKEN, "auth": None}
    spec = ControlPlaneSpec.parse(
        smallest(
            registries_config={"mirrors": {"*": None}, "configs": {"r": {"auth": auth}}},
            extra_config={
                "vpn_auth": {"file": "vpn"},
                "node-external-dns": ["a", TOKEN],
                "debug": None,
                "--new_one": 1,
            },
        )
    )
    passed = Secret("value", TOKEN)
    assert spec.registries_config == {
        "mirrors": {"*": None},
        "configs": {
            "r": {"auth": {"username": "me", "password": Secret.env("PASSWORD"), "token": passed, "auth": None}}
        },
    }
    assert spec.extra_config == {
        "vpn-auth": Secret.file("vpn"),
        "node-external-dns": ["a", passed],
        "debug": None,
        "new-one": 1,
    }


@pytest.mark.parametrize(
    "more",
    [
        {"tokens": MARKER},
        {"tokens": [MARKER]},
        {"token": MARKER},
        {"tokens": {**TOKENS, "server": MARKER}},
        {"tokens": {**TOKENS, "server": {"env": MARKER}}},
        {"tokens": {**TOKENS, "server": {"$value": MARKER}}},
        {"tokens": {**TOKENS, "sever": MARKER}},
        {"ssh_private_keys": MARKER},
        {"ssh_private_keys": [MARKER]},
        {"ssh_private_keys": [{"name": "me", "data": MARKER}]},
        {"files": {"key": [MARKER]}},
        {"files": {"../key": MARKER}},
        {"release_url": f"https://me:{MARKER}@example.com"},
        {"tokens": TOKENS, "backups": {"s3": {"bucket": "abc", "secret_key": MARKER}}},
        {"tokens": TOKENS, "backups": {"s3": {"bucket": "abc", "endpoint": f"me:{MARKER}@example.com"}}},
        *({"extra_config": {flag: MARKER}} for flag in ("token", "vpn-auth", "etcd-s3-session-token", "tokn")),
        *(
            {"registries_config": {"configs": {"r": {"auth": {key: MARKER}}}}}
            for key in ("password", "token", "auth", "identity_token")
        ),
        {"registries_config": {"mirrors": {"docker.io": {"endpoint": [f"https://me:{MARKER}@example.com"]}}}},
    ],
)
def test_a_literal_secret_is_refused_and_never_shown(more):
    with pytest.raises(ValueError, match=f"^{list(more)[-1]}") as caught:
        ControlPlaneSpec.parse(smallest(**more))
    assert MARKER not in f"{caught.value} {caught.value!r}"
    assert caught.value.__suppress_context__


def test_the_settings_survive_the_trip_through_terraform():
    def written(value):
        return fields_of(value) if isinstance(value, Model) else value.written()

    spec = ControlPlaneSpec.parse(
        every_variable()
        | {
            "files": {"passed": TOKEN, "read": {"file": "~/key"}},
            "extra_config": {"--newer-flag": True, "vpn-auth": TOKEN},
            "backups": {"s3": {"bucket": "snapshots"}},
        }
    )
    assert ControlPlaneSpec.parse(fields_of(spec)) == spec

    arrived = ControlPlaneSpec.from_terraform(json.loads(json.dumps(spec, default=written).replace(TOKEN, "value")))

    assert arrived.files["passed"] == arrived.extra_config["vpn-auth"] == Secret("value", "value")
    assert json.dumps(arrived, default=written) == json.dumps(spec, default=written).replace(TOKEN, "value")


def test_a_thousand_machines_are_within_the_limits():
    many = agents(*(machine(f"w{index}", f"10.1.{index // 250}.{index % 250}") for index in range(999)))
    assert len(ControlPlaneSpec.parse(smallest(**many)).machines()) == 1000


def test_past_a_limit_there_is_one_refusal_and_no_item_is_looked_at():
    circle = {}
    circle["again"] = [circle, circle]
    wrong = dict.fromkeys(map(str, range(3000)), "not a machine")
    for more, limit in [
        ({"agent_machine_groups": {"a": wrong, "b": wrong}}, "5,000"),
        ({"server_machines": wrong}, "25"),
        ({"manifests": wrong}, "1,000"),
        ({"files": dict.fromkeys("abcde", "x" * 2**24)}, "64 MiB"),
        ({"registries_config": circle}, "32 levels"),
    ]:
        (line,) = refusals(**more)
        assert limit in line


def test_the_tables_of_flags_name_only_real_flags():
    assert RESERVED_FLAGS.keys() | SECRET_FLAGS | SAME_ON_ALL_SERVERS <= SERVER_FLAGS
    assert {flag for flag in AGENT_FLAGS if flag.startswith(("etcd", "cluster"))} == set()
