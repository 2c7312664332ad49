"""ProxyClasses against Tailscale's own CRD, under server-side apply on a real API server."""

import json
import random
import subprocess

import pytest
import yaml

from cdktf_k3s import ConfigError, ProxyClass
from cdktf_k3s.spec.tailscale_proxy_class import plain
from cdktf_k3s.synth.addons.tailscale import CLASSES_CHART
from tests.lab.addons import PROXY_CLASS_CRD as CRD
from tests.tools import BIN, needs_reference

pytestmark = needs_reference


@pytest.fixture(scope="module")
def schema():
    return yaml.safe_load(CRD.read_text())["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]


def generate(schema, chance, nulls):
    """A value that the schema allows, but for a null in place of an optional part with the chance `nulls`."""

    def optional(part):
        return None if chance.random() < nulls else generate(part, chance, nulls)

    if "properties" in schema:
        required = schema.get("required", [])
        return {
            key: generate(part, chance, nulls) if key in required or "default" in part else optional(part)
            for key, part in schema["properties"].items()
        }
    if "additionalProperties" in schema:
        return {"cpu": optional(schema["additionalProperties"])}
    if "items" in schema:
        return [generate(schema["items"], chance, nulls), *([None] if chance.random() < nulls else [])]
    if "anyOf" in schema:
        return chance.choice([2, "100m"])
    return {"string": chance.choice(schema.get("enum", ["text"])), "integer": 30000, "boolean": True}[schema["type"]]


def mappings_in(value, schema):
    if "properties" in schema:
        yield value
        for key, part in schema["properties"].items():
            yield from mappings_in(value[key], part)
    elif "items" in schema:
        yield from mappings_in(value[0], schema["items"])


def test_a8_every_field_of_the_crd_is_known_and_a_misspelt_one_is_refused_at_any_depth(schema):
    full = generate(schema, random.Random(0), nulls=0)
    ProxyClass.parse(full)
    for mapping in mappings_in(full, schema):
        mapping["misspelt"] = None
        with pytest.raises(ConfigError, match="misspelt: unknown key"):
            ProxyClass.parse(full)
        del mapping["misspelt"]


def test_a8_specs_with_nulls_at_any_depth_pass_server_side_apply(schema, empty_api):
    empty_api.kubectl("apply", "--server-side", "-f", str(CRD))
    empty_api.kubectl("wait", "--for=condition=Established", "-f", str(CRD))
    chance = random.Random(8)
    given = {f"class-{number}": generate(schema, chance, nulls=number % 6 / 10) for number in range(60)}
    sent = {name: plain(ProxyClass.parse(spec)) for name, spec in given.items()}
    assert "null" in json.dumps(given) and "null" not in json.dumps(sent)

    values = json.dumps({"classes": sent})
    rendered = subprocess.run(
        [BIN / "helm", "template", CLASSES_CHART, "-f-"], input=values, capture_output=True, text=True, check=True
    )
    empty_api.kubectl("apply", "--server-side", "--validate=strict", "-f-", input=rendered.stdout)
    assert {item["metadata"]["name"]: item["spec"] for item in empty_api.get("proxyclasses")["items"]} == sent
