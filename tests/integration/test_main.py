"""main.py, run as cdktf runs it."""

import json
import subprocess
import sys

import pytest
import yaml
from cdktf import App, TerraformOutput, TerraformStack, TerraformVariable

from cdktf_k3s.spec.cluster_file import ClusterFile
from stacks.cluster import ClusterStack
from tests.settings import smallest
from tests.tools import REPOSITORY, environment, terraform

OWN_MACHINES = yaml.safe_dump({"name": "home", "k3s": smallest()})


def run_main(folder, **variables):
    env = environment(CDKTF_OUTDIR=str(folder / "cdktf.out"), **variables)
    return subprocess.run([sys.executable, REPOSITORY / "main.py"], cwd=folder, env=env, capture_output=True, text=True)


def synthesized(folder, name):
    return json.loads((folder / "cdktf.out" / "stacks" / name / "cdk.tf.json").read_text())


def test_the_starter_builds_all_four_constructs(tmp_path):
    result = run_main(tmp_path, CLUSTER_FILE=str(REPOSITORY / "cluster.yaml"))

    assert (result.returncode, result.stderr) == (0, "")
    stack = synthesized(tmp_path, "prod")
    paths = [block["//"]["metadata"]["path"] for blocks in stack["resource"].values() for block in blocks.values()]
    assert {path.split("/")[1] for path in paths} >= {"cloud", "k3s", "tailscale", "flux"}
    assert stack["terraform"]["backend"] == {"local": {"path": "../../../prod.tfstate"}}


@pytest.mark.parametrize(
    ("text", "start"),
    [
        (None, "cluster.yaml: No such file"),
        ("name: a\nk3s: {}\nk3s: {}\n", "cluster.yaml:3: repeats the key 'k3s'"),
    ],
)
def test_a_mistake_ends_with_one_line_and_no_traceback(tmp_path, text, start):
    if text:
        (tmp_path / "cluster.yaml").write_text(text)
    result = run_main(tmp_path)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert line.startswith(start)


def test_what_a_construct_refuses_gets_its_line_too(tmp_path):
    starter = (REPOSITORY / "cluster.yaml").read_text()
    text = starter.replace("\nk3s:\n", "\nk3s:\n  server_nodes_config: {cluster_cidr: 10.0.0.0/16}\n")
    line = text[: text.index("server_nodes_config")].count("\n") + 1
    with pytest.raises(ValueError, match=f"^cluster.yaml:{line}: k3s.server_nodes_config.cluster_cidr: "):
        ClusterStack(App(outdir=str(tmp_path)), ClusterFile.parse(text))


@pytest.mark.parametrize(
    ("backend", "block"),
    [
        ("{local: {path: states/a.tfstate}}", {"local": {"path": "../../../states/a.tfstate"}}),
        ("{local: {path: /srv/a.tfstate}}", {"local": {"path": "/srv/a.tfstate"}}),
        ("{pg: }", {"pg": {}}),
        (
            "{s3: {key: a, encrypt: false, endpoints: {s3: b}}}",
            {"s3": {"key": "a", "encrypt": False, "endpoints": {"s3": "b"}}},
        ),
    ],
)
def test_the_backend_is_the_only_one(tmp_path, backend, block):
    app = App(outdir=str(tmp_path / "cdktf.out"))
    stack = ClusterStack(app, ClusterFile.parse(f"{OWN_MACHINES}backend: {backend}"))
    app.synth()
    assert synthesized(tmp_path, "home")["terraform"]["backend"] == block
    assert (stack.cloud, stack.tailscale, stack.flux) == (None, None, None)


def test_another_stack_can_read_from_the_clusters_state(tmp_path):
    app = App(outdir=str(tmp_path / "cdktf.out"))
    variable = TerraformVariable(ClusterStack(app, ClusterFile.parse(OWN_MACHINES)), "shared", default="a")
    TerraformOutput(TerraformStack(app, "other"), "read", value=variable.string_value)
    app.synth()
    (name,) = (name for name in synthesized(tmp_path, "home")["output"] if name.startswith("cross-stack"))
    state = {"version": 4, "outputs": {name: {"value": "from the state", "type": "string"}}}
    (tmp_path / "home.tfstate").write_text(json.dumps(state))
    folder = tmp_path / "cdktf.out" / "stacks" / "other"
    terraform(folder, "init")
    assert "from the state" in terraform(folder, "plan").stdout
