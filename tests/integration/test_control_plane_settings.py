"""Settings given to the construct: literals are checked by its constructor, and tokens by Terraform."""

import inspect

import pytest
from cdktf import App, TerraformStack, TerraformVariable, Token

from cdktf_k3s import ConfigError, K3sControlPlane
from cdktf_k3s.spec.control_plane import ControlPlaneSpec
from tests.settings import machine, problems, recorded_cases, smallest
from tests.tools import needs_reference, terraform


@pytest.fixture
def stack(tmp_path):
    return TerraformStack(App(outdir=str(tmp_path)), "test")


def test_every_setting_is_a_keyword():
    keywords = inspect.signature(K3sControlPlane.__init__).parameters.keys() - {
        "self",
        "scope",
        "id",
        "cluster",
        "unknown",
    }
    assert keywords == ControlPlaneSpec.model_fields.keys() - {"on_cloud"}


@needs_reference
def test_the_recorded_cases_get_their_verdicts_and_errors_name_the_variable(stack):
    cases = recorded_cases()
    assert len(cases) == 184
    wrong = []
    for index, case in enumerate(cases):
        lines = problems(lambda given, id=f"k3s{index}": K3sControlPlane(stack, id, **given), case["inputs"])
        named = any(line.startswith(case["variable"]) for line in lines)
        if not (named if case["want"] == "reject" else lines == []):
            wrong.append((case["change"], lines))
    assert wrong == []


def test_a_token_for_a_whole_collection_is_refused_plainly(stack):
    variable = TerraformVariable(stack, "anything")
    with pytest.raises(ConfigError) as caught:
        K3sControlPlane(
            stack,
            "k3s",
            api_server={"virtual_ip": "192.0.2.100", "virtual_router_id": 1, "hosts": variable.list_value},
            server_machines=variable.value,
            files=Token.as_string_map(variable.value),
            registries_config=Token.as_any_map(variable.value),
        )
    assert [problem.path[0] for problem in caught.value.problems if "token as a whole" in problem.message] == [
        "server_machines",
        "api_server",
        "files",
        "registries_config",
    ]


def test_terraform_fails_the_plan_on_a_bad_variable_and_names_the_setting(stack, tmp_path):
    good = {"router": "51", "name": "first", "version_": "1.36.4+k3s1", "wait": "5m", "pods": "10.52.0.0/16"}
    bad = {"router": "256", "name": "First", "version_": "v1.36.4", "wait": "1d", "pods": "10.52.0.1/16"}
    variables = {name: TerraformVariable(stack, name) for name in good}
    settings = smallest(
        api_server={"virtual_ip": "127.0.0.2", "virtual_router_id": variables["router"].number_value},
        server_machines={"a": machine("a", "127.0.0.1", cluster_init=True, node_name=variables["name"].string_value)},
        k3s_version=variables["version_"].string_value,
        drain_options={"eviction_timeout": variables["wait"].string_value},
        server_nodes_config={"cluster_cidr": variables["pods"].string_value},
    )
    settings["server_machines"]["a"]["ssh"]["port"] = 1
    K3sControlPlane(stack, "k3s", **settings)
    App.of(stack).synth()
    folder = tmp_path / "stacks" / "test"
    terraform(folder, "init")

    def plan(values):
        return terraform(folder, "plan", *(f"-var={name}={value}" for name, value in values.items()), check=False)

    accepted, refused = plan(good), plan(bad)

    assert accepted.returncode == 0, accepted.stderr
    assert refused.returncode == 1
    assert refused.stderr.count("Resource precondition failed") == len(bad)
    for path in (
        "api_server.virtual_router_id",
        "server_machines.a.config.node_name",
        "k3s_version",
        "drain_options.eviction_timeout",
        "server_nodes_config.cluster_cidr",
    ):
        assert f"{path}: must" in " ".join(refused.stderr.split())
