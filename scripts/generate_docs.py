"""Writes cluster.schema.json and docs/reference.md from the models. Run it after changing one of them."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cdktf_k3s.spec.cluster_file_schema import json_schema

REPOSITORY = Path(__file__).resolve().parent.parent
INTRODUCTION = """\
# Reference

<!-- Written by scripts/generate_docs.py. Edit the docstrings in constructs/cdktf_k3s/spec instead. -->

Every key of [cluster.yaml](cluster-file.md). A section's keys are also the keywords of its construct, where a nested
value is a plain dict or the class named here.

- Null means the default. Numbers and booleans convert to and from strings, as in Terraform.
- In Python a string or number may be a Terraform token, unless it decides which resources exist.
- A *secret* is `{env: NAME}` or `{file: path}`; in Python, `Secret.env(...)`, `Secret.file(...)` or a token.
"""
CONSTRUCTS = {
    "HetznerSpec": "HetznerCluster",
    "ControlPlaneSpec": "K3sControlPlane",
    "TailscaleSpec": "TailscaleOperator",
    "FluxSpec": "FluxBootstrap",
}
Schema = dict[str, Any]
SCHEMA = json_schema()


def kind(schema: Schema, linked: list[str]) -> str:
    """A type in words. The models that it names are added to `linked`."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        if not any(field["description"] for field in SCHEMA["$defs"][name]["properties"].values()):
            return "map (as in the ProxyClass CRD)"
        linked.append(name)
        title = CONSTRUCTS.get(name, name)
        return f"[{title}](#{title.lower()})"
    if "enum" in schema:
        return ", ".join(f"`{choice}`" for choice in schema["enum"])
    if "anyOf" in schema:
        forms = [kind(form, linked) for form in schema["anyOf"] if form.get("type") != "null"]
        # A scalar lists its own type first, and then those that convert to it.
        return " or ".join(forms[:1] + [form for form in forms[1:] if form not in ("string", "number", "boolean")])
    if schema.get("properties", {}).keys() == {"env", "file"}:
        return "secret"
    if schema.get("type") == "array":
        return f"list of {kind(schema['items'], linked)}"
    if schema.get("type") == "object":
        values = schema.get("additionalProperties")
        return f"map of {kind(values, linked)}" if isinstance(values, dict) and values else "map"
    return str(schema.get("type", "anything"))


def default(model: Schema, key: str) -> str:
    if key in model.get("required", ()):
        return "required"
    value = model["properties"][key].get("default")
    return "" if value in (None, {}, []) else f"`{json.dumps(value)}`"


def tables(model: Schema, unwritten: dict[str, Schema]) -> Iterator[str]:
    """The model's table, and then those of the models that it leads to."""
    title = CONSTRUCTS.get(model["title"], model["title"])
    level = "##" if title in (*CONSTRUCTS.values(), "ClusterFile") else "###"
    yield f"\n{level} {title}\n\n" + (f"{model['description']}\n\n" if "description" in model else "")
    yield "| Key | Type | Default | Meaning |\n|---|---|---|---|\n"
    linked: list[str] = []
    for key, field in model["properties"].items():
        cells = (f"`{key}`", kind(field, linked), default(model, key), field["description"])
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"
    for name in linked:
        if name in unwritten:
            yield from tables(unwritten.pop(name), unwritten)


def generated() -> dict[Path, str]:
    return {
        REPOSITORY / "cluster.schema.json": json.dumps(SCHEMA, indent=1) + "\n",
        REPOSITORY / "docs" / "reference.md": INTRODUCTION + "".join(tables(SCHEMA, dict(SCHEMA["$defs"]))),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
