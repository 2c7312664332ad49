"""Holds the control plane's settings against variables.tf of terraform-ansible-k3s, as real Terraform reads it."""

import json
import random
import re
import shutil
from base64 import b64decode

import pytest

from cdktf_k3s.spec.control_plane import ControlPlaneSpec
from cdktf_k3s.spec.model import Model
from tests.settings import KUBELET, every_variable, machine, misspell, problems, recorded_cases, smallest
from tests.tools import REFERENCE, needs_reference, terraform

pytestmark = needs_reference

TOKENS = {"server": "s", "agent": "a"}
OUR_OWN = {"on_cloud", "extra_config", "backups", "air_gap", "release_url", "ssh_timeout", "start_timeout"}
ODD_VALUES = [
    *(None, True, False, 0, 1, -1, 255, 256, 1.5, 7.0, 1e30, "", " ", "0", "1", "7", "7.0", "1e2", "0x10", "1_0", " 7"),
    *("true", "True", "TRUE", "yes", "text", "5m", "1.2.3", "\u0663", "Inf", "NaN"),
    *([], ["a"], [None], [[]], [{}], {}, {"a": "b"}, {"a": None}, {"a": {}}, {"a": []}),
]


@pytest.fixture
def module(tmp_path):
    shutil.copy(REFERENCE / "reference" / "variables.tf", tmp_path)
    return tmp_path


def with_literal_secrets(value):
    if isinstance(value, dict):
        is_secret = value.keys() == {"env"} and isinstance(value["env"], str)
        return value["env"] if is_secret else {key: with_literal_secrets(item) for key, item in value.items()}
    return [with_literal_secrets(item) for item in value] if isinstance(value, list) else value


def terraform_accepts(module, cases):
    """One verdict for each case. Each has a file of its own, since a failure skips the rest of its file."""
    for index, case in enumerate(cases):
        variables = with_literal_secrets(case) | ({} if case.get("tokens") is not None else {"tokens": TOKENS})
        text = json.dumps({"run": {"case": {"command": "apply", "variables": variables}}})
        (module / f"{index}.tftest.json").write_text(text.replace("${", "$${").replace("%{", "%%{"))
    events = map(json.loads, terraform(module, "test", "-json", check=False).stdout.splitlines())
    files = [event["test_file"] for event in events if event["type"] == "test_file"]
    statuses = {file["path"]: file["status"] for file in files if file["progress"] == "complete"}
    return [statuses[f"{index}.tftest.json"] == "pass" for index in range(len(cases))]


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def generated_case(generator):
    """Valid settings with one value dropped, replaced or misspelt."""
    everything = every_variable()
    variable = generator.choice([*everything, *["server_machines", "api_server", "drain_options"] * 3])
    changed = {variable: everything[variable]}
    holder, key = generator.choice(list(places(changed)))
    roll = generator.random()
    if roll < 0.1:
        del holder[key]
    elif roll < 0.5 and isinstance(holder[key], str):
        holder[key] = misspell(holder[key], generator)
    else:
        holder[key] = generator.choice(ODD_VALUES)
    return variable, {name: value for name, value in smallest().items() if name != variable} | changed


def test_this_way_of_asking_terraform_gives_the_recorded_verdicts(module):
    cases = recorded_cases()
    verdicts = terraform_accepts(module, [case["inputs"] for case in cases])
    assert verdicts == [case["terraform"] == "accept" for case in cases]


def test_whatever_terraform_rejects_we_reject(module):
    generator = random.Random(1)
    cases = [generated_case(generator) for _ in range(800)]
    verdicts = terraform_accepts(module, [given for _, given in cases])
    rejected = [case for case, accepted in zip(cases, verdicts, strict=True) if not accepted]
    assert 200 < len(rejected) < 600
    missed = [
        (variable, given.get(variable))
        for variable, given in rejected
        if not any(line.startswith(variable) for line in problems(ControlPlaneSpec.parse, given))
    ]
    assert missed == []


def test_kubelet_configs_of_different_shapes_are_the_one_place_where_we_accept_more(module):
    """`list(any)` makes Terraform look for one type for all items. The kubelet reads each file by itself."""
    generator = random.Random(2)
    values = [1, "a", True, [], ["a"], ["a", 1], [{"a": 1}], {}, {"a": 1}, {"b": "x"}, {"a": [1]}, None]

    def config():
        return KUBELET | {key: generator.choice(values) for key in generator.choice(["", "x", "x", "x", "xy", "y"])}

    cases = [smallest(kubelet_configs=[config() for _ in range(generator.randint(2, 3))]) for _ in range(200)]
    verdicts = terraform_accepts(module, cases)
    assert 20 < sum(verdicts) < 180
    # As text, since 1 == True.
    kept = [json.dumps(ControlPlaneSpec.parse(case).kubelet_configs) for case in cases]
    assert kept == [json.dumps(case["kubelet_configs"]) for case in cases]


def shared_part(value):
    if isinstance(value, Model):
        return {name: shared_part(item) for name, item in vars(value).items() if name not in OUR_OWN}
    return {key: shared_part(item) for key, item in value.items()} if isinstance(value, dict) else value


def test_names_shapes_and_defaults_are_those_of_variables_tf(module):
    given = smallest(agent_machine_groups={"work": {"w": machine("w", "192.0.2.21")}})
    names = re.findall(r'^variable "(\w+)"', (module / "variables.tf").read_text(), re.MULTILINE)
    (module / "terraform.tfvars.json").write_text(json.dumps(given | {"tokens": TOKENS}))
    everything = ", ".join(f"{name} = var.{name}" for name in names)
    printed = terraform(module, "console", input=f"nonsensitive(base64encode(jsonencode({{{everything}}})))").stdout
    theirs = json.loads(b64decode(json.loads(printed)))
    assert shared_part(ControlPlaneSpec.parse(given)) == theirs | {"tokens": None, "k3s_version": None}
    assert every_variable().keys() == set(names)
