"""Real Terraform agrees with Python about every rule, and reads escaped text as it was written."""

import json
import random
from pathlib import Path
from typing import Annotated, get_args

import pytest
from cdktf import App, LocalBackend, TerraformOutput, TerraformStack, TerraformVariable
from pydantic import TypeAdapter, ValidationError

from cdktf_k3s.spec.addresses import Cidr, Ipv4Cidr
from cdktf_k3s.spec.control_plane import ControlPlaneSpec
from cdktf_k3s.spec.model import Model
from cdktf_k3s.spec.rules import Between, Rule
from cdktf_k3s.spec.scalars import Text, Whole
from cdktf_k3s.synth.blocks import local
from cdktf_k3s.synth.expressions import escape
from tests.settings import misspell
from tests.tools import terraform

SAMPLES = [
    *("192.0.2.1", "2001:db8::1", "::", "1:2:3:4:5:6:7:8", "10.0.0.1,2001:db8::1", "*.example.com", "k8s.example.com"),
    *("10.42.0.0/16", "0.0.0.0/0", "2001:db8::/56", "::/0", "10.42.0.0/16,fd00::/112", "203.0.113.7/32", "10.0.0.1/8"),
    *("1h30m", ".5h", "1.h", "0", "0s", "+5m", "-0", "1\u00b5s", "1\u03bcs", "2562047h", "2562048h", "300ms"),
    *("0 */12 * * *", "5,35 1-5 1 JAN-mar sun", "@daily", "@every 6h", "1.36.4+k3s1", "1.6.1", "example.com/tier"),
    *("db:NoSchedule", ":NoExecute", "https://example.com/k3s", "file:///srv", "/srv", "map.yaml", "a" * 63, ""),
    *("vxlan", "none", "secretbox", "pod", "data", "1", "255", "256", "65535", "7.0", "1e2", "1.5"),
]


def rule_chains(annotation):
    """The rules of each value that the type holds, at any depth."""
    if isinstance(annotation, type) and issubclass(annotation, Model):
        for field in annotation.model_fields.values():
            yield from rule_chains(field.rebuild_annotation())
    if rules := tuple(part for part in get_args(annotation) if isinstance(part, Rule)):
        yield rules
    for part in get_args(annotation):
        yield from rule_chains(part)


def python_accepts(adapter, value):
    try:
        adapter.validate_python(value)
    except ValidationError:
        return False
    return True


def outputs(folder, engine="terraform"):
    terraform(folder, "init", engine=engine)
    terraform(folder, "apply", "-auto-approve", engine=engine)
    printed = terraform(folder, "output", "-json", engine=engine).stdout
    return {name: output["value"] for name, output in json.loads(printed).items()}


@pytest.mark.parametrize("engine", ["terraform", "tofu"])
def test_each_rule_gives_one_verdict_in_python_and_in_terraform(tmp_path, engine):
    generator = random.Random(2)
    chains = list(dict.fromkeys(chain for kind in (ControlPlaneSpec, Cidr, Ipv4Cidr) for chain in rule_chains(kind)))
    assert len(chains) > 20
    ours, values, blocks = {}, {}, {}
    for index, chain in enumerate(chains):
        adapter = TypeAdapter(Annotated[Whole if isinstance(chain[0], Between) else Text, *chain])
        valid = [sample for sample in SAMPLES if python_accepts(adapter, sample)]
        tried = [*SAMPLES, 0, 7, 1.5, *(misspell(generator.choice(valid), generator) for _ in range(150))]
        name = f"chain_{index}"
        values[name], ours[name] = tried, [python_accepts(adapter, value) for value in tried]
        assert set(ours[name]) == {True, False}
        conditions = ", ".join(rule.condition("value") for rule in chain)
        blocks[name] = {"value": f"${{[for value in local.{name} : alltrue([{conditions}])]}}"}
    (tmp_path / "main.tf.json").write_text(json.dumps({"locals": escape(values), "output": blocks}))

    theirs = outputs(tmp_path, engine)

    disagreements = [
        (chain[-1].remedy, value, verdict)
        for chain, name in zip(chains, values, strict=True)
        for value, verdict, other in zip(values[name], ours[name], theirs[name], strict=True)
        if verdict != other
    ]
    assert disagreements == []


def test_text_stays_text_and_tokens_stay_live(tmp_path):
    app = App(outdir=str(tmp_path))
    stack = TerraformStack(app, "text")
    LocalBackend(stack, path="state")
    token = TerraformVariable(stack, "word", default="live").string_value
    number = f"{TerraformVariable(stack, 'number', default=42).number_value}"
    pieces = ["$", "$", "%", "{", "}", "${", "%{", "$${", "%%{", "~", '"', "'", "\\", "\\n", "\n", "\r\n", "\t", " "]
    pieces += [
        "${HOME}",
        "%{ if x }",
        "$(id)",
        "#{",
        "&{",
        "<<EOT",
        "\u00fc",
        "\U0001f600",
        "\0",
        "a",
        "1.",
        token,
        number,
    ]
    generator = random.Random(3)
    texts = ["".join(generator.choices(pieces, k=generator.randint(0, 6))) for _ in range(3000)]
    keys = {text: index for index, text in enumerate(texts) if token not in text and number not in text}
    shapes = {"null": None, "empty": {}, "none": [], "nested": [{"a": None, "b": {}}], "number": 1.5, "no": False}
    TerraformOutput(stack, "all", value=local(stack, "given", [texts, keys, shapes]).template)
    app.synth()

    arrived = outputs(Path(tmp_path, "stacks", "text"))["all"]

    wanted = [text.replace(token, "live").replace(number, "42") for text in texts]
    assert [(text, got) for text, got in zip(wanted, arrived[0], strict=True) if str(got) != text] == []
    assert arrived[1:] == [keys, shapes]
