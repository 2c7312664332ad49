"""The command, as far as it needs no machines."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from importlib.metadata import version

import pytest
import yaml

from tests.installation import install, wheel
from tests.integration.hetzner_stack import SMALLEST, pool
from tests.lab.hetzner import Simulator
from tests.lab.keys import make_key
from tests.tools import REPOSITORY, VENV_BIN, environment, needs_hcloud_provider

COMMAND = VENV_BIN / "cdktf-k3s"
ADMIT = ("admit", "--address", "198.51.100.7", "--")


def cli(folder, *arguments, status=0, **env):
    done = subprocess.run(
        [COMMAND, *arguments], cwd=folder, env=environment(**env), input="", capture_output=True, text=True
    )
    assert done.returncode == status and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done


def refusal(folder, *arguments, **env):
    return cli(folder, *arguments, status=1, **env).stderr


def set_app(project, app):
    (project / "cdktf.json").write_text(json.dumps({"app": app}))


@pytest.fixture(scope="module")
def sim():
    with Simulator() as simulator:
        yield simulator


@pytest.fixture(scope="module")
def synthesized(tmp_path_factory):
    """What `init` writes, synthesized once. Its app then does nothing, which saves each test a second."""
    project = tmp_path_factory.mktemp("starter")
    cli(project, "init")
    app = json.loads((project / "cdktf.json").read_text())["app"]
    subprocess.run(app, shell=True, cwd=project, env=environment(), check=True)
    set_app(project, "echo noise")
    return project


@pytest.fixture
def starter(synthesized, tmp_path):
    return shutil.copytree(synthesized, tmp_path / "starter")


def test_init_writes_the_checkouts_own_starter_and_schema(synthesized):
    for name in ("cluster.yaml", "cluster.schema.json"):
        assert (synthesized / name).read_text() == (REPOSITORY / name).read_text()


def test_the_workflow_runs_on_pull_requests_and_main_and_only_subcommands_that_exist(synthesized):
    workflow = yaml.load((synthesized / ".github/workflows/cluster.yml").read_text(), yaml.BaseLoader)
    (job,) = workflow["jobs"].values()
    used = {name for step in job["steps"] for name in re.findall(r"cdktf-k3s (\w+)", step.get("run", ""))}

    assert workflow["on"].items() >= {"pull_request": "", "push": {"branches": ["main"]}}.items()
    assert {"admit", "plan"} <= used <= set(re.findall(r"(?m)^  (\w+)  ", cli(synthesized, "--help").stdout))


def test_init_overwrites_nothing_and_keeps_secrets_out_of_git(tmp_path):
    (tmp_path / "main.py").write_text("mine")
    assert "already has main.py" in refusal(tmp_path, "init")
    assert [path.name for path in tmp_path.iterdir()] == ["main.py"]

    (tmp_path / "main.py").rename(tmp_path / ".gitignore")
    cli(tmp_path, "init")

    private = ["mine", "prod.tfstate", "prod.tfstate.backup", "prod-1.k3s-backup", "admin.kubeconfig", "cdktf.out/x"]
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)
    ignored = subprocess.run(["git", "check-ignore", *private, "main.py"], cwd=tmp_path, capture_output=True, text=True)
    assert ignored.stdout.split() == private


def test_with_the_virtualenv_in_the_project_the_app_names_nothing_of_this_machine(tmp_path):
    subprocess.run([install(wheel(tmp_path), tmp_path / ".venv"), "init"], cwd=tmp_path, check=True)

    assert ":-./.venv/bin/python}" in json.loads((tmp_path / "cdktf.json").read_text())["app"]
    assert (tmp_path / "requirements.txt").read_text().startswith(f"cdktf-k3s @ {tmp_path.as_uri()}/cdktf_k3s-")


@pytest.mark.parametrize("arguments", [["--help"], ["validate"]])
def test_help_and_validate_load_neither_node_nor_the_ssh_library(synthesized, arguments):
    imports = cli(synthesized, *arguments, PYTHONPROFILEIMPORTTIME="1").stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in imports}

    assert "typer" in loaded
    assert loaded.isdisjoint({"jsii", "cdktf", "asyncssh", "hcloud", "kubernetes"})


def test_validate_finds_the_projects_file_from_a_subfolder(synthesized):
    report = json.loads(cli(synthesized / ".github", "validate", "--json").stdout)

    assert (report["file"], report["valid"], report["name"], report["backend"]) == (
        *("../cluster.yaml", True),
        *("prod", "local"),
    )


def test_validate_gives_the_line_also_for_sections_that_contradict_each_other(tmp_path):
    hetzner = {key: value for key, value in SMALLEST.items() if key != "name"}
    text = f"name: a\nhetzner: {json.dumps(hetzner)}\nk3s:\n  server_nodes_config:\n    flannel_backend: host-gw\n"
    (tmp_path / "other.yaml").write_text(text)

    assert refusal(tmp_path, "validate", "other.yaml").startswith("other.yaml:5: k3s.server_nodes_config.flannel_")
    report = json.loads(cli(tmp_path, "validate", "--json", status=1, CLUSTER_FILE="other.yaml").stdout)
    assert [problem["line"] for problem in report["problems"]] == [5]


def test_mistakes_outside_a_working_project_get_a_message(tmp_path):
    assert "cdktf synth" in refusal(tmp_path, "validate")
    assert "nope.yaml: No such file" in refusal(tmp_path, "validate", "nope.yaml")
    assert "cdktf-k3s init" in refusal(tmp_path, "converge")
    for settings, message in {
        "{": "is not JSON",
        "[]": "needs the command",
        '{"app": "false"}': "The app of cdktf.json failed",
        '{"app": "true", "output": 5}': "must be the name of a folder",
        '{"app": "true"}': "Nothing has been synthesized",
    }.items():
        (tmp_path / "cdktf.json").write_text(settings)
        assert message in refusal(tmp_path, "converge")
    (tmp_path / "cdktf.out").mkdir()
    (tmp_path / "cdktf.out/manifest.json").touch()
    assert "or only a part. Leave out --skip-synth" in refusal(tmp_path, "status", "--skip-synth")
    assert "nope.yaml: No such file" in refusal(tmp_path, "validate", CLUSTER_FILE="nope.yaml")
    assert refusal(tmp_path, "restore", "nope") == f"{tmp_path}/nope: No such file or directory.\n"


def test_version_is_the_packages(tmp_path):
    assert cli(tmp_path, "--version").stdout == f"{version('cdktf-k3s')}\n"


def test_a_missing_terraform_is_named(synthesized):
    assert "Install Terraform" in refusal(synthesized, "converge", TERRAFORM_BINARY_NAME="no-such-terraform")


@pytest.mark.parametrize("subcommand", ["plan", "status"])
def test_terraform_is_found_by_a_relative_path_and_another_program_is_noticed(starter, subcommand):
    (starter / "mine").symlink_to(shutil.which("echo"))

    assert "does not answer as Terraform does" in refusal(starter, subcommand, TERRAFORM_BINARY_NAME="./mine")


def test_restore_refuses_a_wrong_file_before_it_deploys(synthesized):
    assert "neither a whole backup" in refusal(synthesized, "restore", "main.py", "--auto-approve")
    assert not list(synthesized.glob("cdktf.out/stacks/*/.terraform"))


def test_of_several_stacks_none_is_guessed(starter, sim):
    manifest = json.loads((starter / "cdktf.out/manifest.json").read_text())
    manifest["stacks"] |= {name: {"workingDirectory": f"stacks/{name}"} for name in ("staging", "dns")}
    (starter / "cdktf.out/manifest.json").write_text(json.dumps(manifest))
    shutil.copytree(starter / "cdktf.out/stacks/prod", starter / "cdktf.out/stacks/staging")

    for choice in ([], ["--stack", "dns"]):
        assert "--stack prod or --stack staging." in refusal(starter, "converge", *choice)
    assert "--stack staging/k3s." in refusal(starter, "converge", "--stack", "staging/other")
    cli(starter, "cost", "--stack", "staging/cloud", **sim.env)


def test_cost_counts_the_configured_servers_at_the_apis_prices(synthesized, sim):
    report = json.loads(cli(synthesized, "cost", "--json", **sim.env).stdout)

    control, work = (float(report["pools"][name]) for name in ("control", "work"))
    assert work > 0 and control == pytest.approx(work * 3 / 2)
    assert f"{control + work:.2f} {report['currency']} a month" in cli(synthesized, "cost", **sim.env).stdout
    assert "HCLOUD_TOKEN is not set" in refusal(synthesized, "cost", HCLOUD_ENDPOINT=sim.endpoint)


def test_h14_admit_runs_the_command_here_and_passes_on_its_status(synthesized, sim):
    here = synthesized / ".github"

    assert cli(here, *ADMIT, "sh", "-c", "pwd; exit 3", status=3, **sim.env).stdout == f"{here}\n"
    assert "no-such-program: No such file" in refusal(here, *ADMIT, "no-such-program", **sim.env)
    assert sim.leftovers() == []


@pytest.mark.parametrize(("number", "send"), [(signal.SIGTERM, os.kill), (signal.SIGINT, os.killpg)])
def test_h14_a_cancelled_command_gets_to_finish_and_then_the_firewall_closes(synthesized, sim, number, send):
    tidy = "trap 'sleep 0.4; echo tidied; exit 5' TERM INT; echo started; while :; do sleep 0.05; done"
    with subprocess.Popen(
        [COMMAND, *ADMIT, "sh", "-c", tidy],
        cwd=synthesized,
        env=environment(**sim.env),
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == "started\n"
        (firewall,) = sim.client().firewalls.get_all()
        send(process.pid, number)
        assert process.stdout.read() == "tidied\n"

    assert {source for rule in firewall.rules for source in rule.source_ips} == {"198.51.100.7/32"}
    assert process.returncode == 5
    assert sim.leftovers() == []


@needs_hcloud_provider
def test_in_an_app_of_ones_own_plan_shows_the_steps_of_servers_yet_to_be_made_and_cost_reads_variables(tmp_path, sim):
    # Helm would fetch the two charts from Hetzner, even for a plan.
    settings = SMALLEST | {"ccm": {"enabled": False}, "csi": {"enabled": False}}
    settings["ssh_public_keys"] = [make_key(tmp_path / ".ssh/id_ed25519")]
    (tmp_path / "app.py").write_text(f"""
from cdktf import App, TerraformStack, TerraformVariable
from cdktf_k3s import HetznerCluster, K3sControlPlane

app = App()
TerraformStack(app, "unrelated")
stack = TerraformStack(app, "mine")
size = TerraformVariable(stack, "size", type="string").string_value
pools = {{"control": {pool(3)} | {{"server_type": size}}}}
K3sControlPlane(stack, "kube", cluster=HetznerCluster(stack, "hetzner", **{settings} | {{"server_pools": pools}}))
app.synth()
""")
    (tmp_path / "cdktf.json").write_text(json.dumps({"app": f"'{sys.executable}' app.py", "output": "build"}))
    env = {**sim.env, "TF_VAR_size": "cx33", "HOME": str(tmp_path)}
    sim.requests.clear()

    assert "The state of mine has no kube" in refusal(tmp_path, "status", **env)
    (tmp_path / "cdktf.json").write_text(json.dumps({"app": "true", "output": "build"}))
    planned = cli(tmp_path, "plan", **env).stdout

    assert sum(line.split()[0] == "create" for line in planned.splitlines() if "hcloud_server." in line) == 3
    assert re.findall(r"(?m)^(\d) +prod-control-\(new (\d)\) +(start|join)", planned) == [
        *(("2", "1", "start"), ("3", "2", "join"), ("4", "3", "join"))
    ], planned
    assert {request.method for request in sim.requests} == {"GET"}
    assert "cx33" in cli(tmp_path, "cost", **env).stdout
    assert "TF_VAR_" in refusal(tmp_path, "cost", **sim.env)


@pytest.mark.parametrize("engine", ["terraform", "tofu"])
def test_plan_shows_the_steps_for_unknown_addresses_and_secrets_but_not_for_an_unknown_version(tmp_path, engine):
    (tmp_path / "app.py").write_text("""
from cdktf import App, DataResource, TerraformStack
from cdktf_k3s import K3sControlPlane

app = App()
stack = TerraformStack(app, "mine")
later = DataResource(stack, "later", input={"text": "${uuid()}"}).get_string_attribute("output.text")
for id, version in (("open", None), ("unforeseeable", later)):
    K3sControlPlane(
        stack,
        id,
        k3s_version=version,
        api_server={"virtual_ip": later, "virtual_router_id": 51, "hosts": [later]},
        tokens={"server": later, "agent": f"{later}a"},
        ssh_private_keys=[{"name": "made", "data": later}],
        server_machines={"a": {"name": "a", "ssh": {"address": later}, "config": {"cluster_init": True}}},
        agent_machine_groups={"g": {"b": {"name": "b", "ssh": {"address": later}, "config": {"node_ip": later}}}},
    )
app.synth()
""")
    set_app(tmp_path, f"'{sys.executable}' app.py")

    known, unknown = json.loads(cli(tmp_path, "plan", "--json", TERRAFORM_BINARY_NAME=engine).stdout)["clusters"]

    assert [(step["wave"], step["node"], step["kind"]) for step in known["steps"]] == [
        *((1, "server-a", "Prepare"), (1, "agent-g-b", "Prepare")),
        *((2, "server-a", "Found"), (3, "agent-g-b", "Join")),
    ], known
    assert known["new_nodes"] == ["server-a", "agent-g-b"]
    assert not unknown["known"] and "depend on k3s_version" in unknown["notices"][0]
    assert [path.name for path in tmp_path.glob("cdktf.out/stacks/mine/*.tf.json")] == ["cdk.tf.json"]
