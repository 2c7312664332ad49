"""The JSON Schema of cluster.yaml, made from the models and their docstrings."""

from __future__ import annotations

import ast
import inspect
from itertools import pairwise
from typing import Any

from pydantic import create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from cdktf_k3s.spec.cluster_file import ANCHORS_PREFIX, SECTIONS, Outline, section_model
from cdktf_k3s.spec.model import Model, fields_of
from cdktf_k3s.spec.secret import Secret


def _descriptions(model: type[Model]) -> dict[str, str]:
    """Pydantic can read these too, but then every synth would pay for parsing the source."""
    found = {}
    for base in reversed(model.__mro__):
        if issubclass(base, Model) and base.__module__ != __name__:
            (definition,) = ast.parse(inspect.getsource(base)).body
            for pair in pairwise(ast.iter_child_nodes(definition)):
                match pair:
                    case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                        found[name] = " ".join(text.split())
    return found


def _or_null(schema: JsonSchemaValue) -> JsonSchemaValue:
    notes = {key: schema[key] for key in ("description", "default") if key in schema}
    forms = schema.get("anyOf") or [{key: value for key, value in schema.items() if key not in notes}]
    return notes | {"anyOf": [form for form in forms if form != {"type": "null"}] + [{"type": "null"}]}


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def encode_default(self, dft: Any) -> Any:
        if isinstance(dft, Secret):
            return dft.written()
        if isinstance(dft, Model):
            return {key: self.encode_default(value) for key, value in fields_of(dft).items()}
        return super().encode_default(dft)

    def dict_schema(self, schema: core_schema.DictSchema) -> JsonSchemaValue:
        return {key: value for key, value in super().dict_schema(schema).items() if key != "propertyNames"}

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        result = super().model_schema(schema)
        descriptions = _descriptions(schema["cls"])
        for name, field in schema["cls"].model_fields.items():
            if (key := field.alias or name) in result["properties"]:
                described = result["properties"][key] | {"description": descriptions.get(name, "")}
                result["properties"][key] = described if field.is_required() else _or_null(described)
        return result


def json_schema() -> dict[str, Any]:
    sections: dict[str, Any] = {section: (section_model(section), None) for section in SECTIONS}
    whole = create_model("ClusterFile", __base__=Outline, __doc__=Outline.__doc__, **sections)
    schema = whole.model_json_schema(schema_generator=_Generator)
    hetzner = schema["$defs"][section_model("hetzner").__name__]
    del hetzner["properties"]["name"]
    hetzner["required"].remove("name")
    return {"$schema": _Generator.schema_dialect, **schema, "patternProperties": {f"^{ANCHORS_PREFIX}": {}}}
