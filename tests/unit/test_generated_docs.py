"""The schema and the reference follow the models."""

import re
import runpy

import pytest
import yaml
from jsonschema import Draft202012Validator

from cdktf_k3s.spec.cluster_file import ClusterFile
from cdktf_k3s.spec.cluster_file_schema import json_schema
from tests.settings import every_variable, recorded_cases
from tests.tools import REPOSITORY, needs_reference

STARTER = (REPOSITORY / "cluster.yaml").read_text()


@pytest.fixture(scope="module")
def schema():
    return json_schema()


def test_the_generated_files_are_current():
    generated = runpy.run_path(str(REPOSITORY / "scripts" / "generate_docs.py"))["generated"]()
    stale = [path.name for path, text in generated.items() if path.read_text() != text]
    assert stale == [], "run: .venv/bin/python scripts/generate_docs.py"


def test_every_key_is_described_unless_it_lies_inside_a_proxy_class():
    reference = (REPOSITORY / "docs" / "reference.md").read_text()
    assert [row for row in reference.splitlines() if row.endswith("|  |")] == []
    assert "ProxyClass CRD" not in re.sub(r"(?s)### ProxyClass\n.*?\n## ", "", reference)


def test_the_starter_is_valid_also_with_its_suggestions_turned_on(schema):
    turned_on = re.sub(r"(?m)^( *)# ( *(?:tokens|server|agent|backups|backend|s3|url|path):)", r"\1\2", STARTER)
    assert ClusterFile.parse(turned_on).specs["k3s"].backups.s3.bucket == "my-snapshots"
    assert ClusterFile.parse(STARTER).specs.keys() == {"hetzner", "k3s", "tailscale", "flux"}
    for text in (STARTER, turned_on):
        Draft202012Validator(schema).validate(yaml.safe_load(text))


def test_the_manuals_examples_make_a_valid_file():
    examples = re.findall(r"```yaml\n(.*?)```", (REPOSITORY / "docs" / "cluster-file.md").read_text(), re.DOTALL)
    assert ClusterFile.parse("".join(examples)).backend.keys() == {"s3"}


@pytest.mark.parametrize(
    "k3s",
    [{"clenup": True}, {"on_cloud": True}, {"tokens": {"server": "a", "agent": "b"}}, {"kubeconfig_block_type": "x"}],
)
def test_the_schema_marks_mistakes(schema, k3s):
    validator = Draft202012Validator(schema)
    assert validator.is_valid({"name": "a", "x-anchors": [], "k3s": every_variable()})
    assert not validator.is_valid({"name": "a", "k3s": every_variable() | k3s})


@needs_reference
def test_the_schema_accepts_what_we_accept(schema):
    validator = Draft202012Validator(schema)
    accepted = [case for case in recorded_cases() if case["want"] == "accept"]
    assert [case["change"] for case in accepted if not validator.is_valid({"name": "a", "k3s": case["inputs"]})] == []
