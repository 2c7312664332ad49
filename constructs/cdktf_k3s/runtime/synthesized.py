"""Reads cdk.tf.json, for the stack whose folder is the current one."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cdktf_k3s.runtime import terraform

_ESCAPED: dict[object, object] = {"${null}": None, "${{}}": {}}


@dataclass(frozen=True)
class Block:
    path: str
    """Of its construct, in the stack."""
    address: str
    arguments: dict[str, Any]

    @property
    def parent(self) -> str:
        return self.path.rpartition("/")[0]


class Synthesized:
    def __init__(self) -> None:
        self._config = json.loads(Path("cdk.tf.json").read_bytes())
        self.blocks = {block.path: block for block in self._blocks()}

    def probes(self, command: str) -> dict[str, Block]:
        """The probes that run this command, by the path of the construct that has them."""
        return {each.parent: each for each in self.blocks.values() if command in each.arguments.get("program", ())}

    def control_planes(self) -> list[str]:
        return list(self.probes("cluster.probe:probe"))

    def document_of(self, probe: Block) -> dict[str, Any]:
        """As it is written, with its expressions."""
        return dict(self._config["locals"][_local_name(probe.arguments["query"]["document"])])

    @staticmethod
    def envelope_of(step: Block) -> str:
        """The expression for all that the step receives: its `document`, and the secrets that are `passed` to it."""
        (provisioner,) = step.arguments["provisioner"]
        return str(re.findall(r"\{document = .*?\}", provisioner["local-exec"]["environment"])[0])

    def value_of_local(self, expression: str) -> Any:
        """Of the last local in the expression. Terraform is asked only if need be, since that locks the state."""
        name = _local_name(expression)
        try:
            return _literal(self._config["locals"][name])
        except _Computed:
            return terraform.evaluate(f"local.{name}")

    def _blocks(self) -> Iterator[Block]:
        for section, prefix in (("resource", ""), ("data", "data.")):
            for kind, named in self._config.get(section, {}).items():
                for name, arguments in named.items():
                    path = arguments.get("//", {}).get("metadata", {}).get("path", f"/{kind}.{name}")
                    yield Block(path.partition("/")[2], f"{prefix}{kind}.{name}", arguments)


def _local_name(expression: str) -> str:
    return str(re.findall(r"\blocal\.([\w-]+)", expression)[-1])


class _Computed(Exception):
    pass


def _literal(value: Any) -> Any:
    if isinstance(value, dict):
        return {_literal(key): _literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_literal(item) for item in value]
    if isinstance(value, str) and value not in _ESCAPED and ("${" in value or "%{" in value):
        raise _Computed
    return _ESCAPED.get(value, value)
