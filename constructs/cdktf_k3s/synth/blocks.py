"""Terraform blocks for which there is no prebuilt binding."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from cdktf import (
    TerraformDataSource,
    TerraformElement,
    TerraformLocal,
    TerraformProvider,
    TerraformResource,
    TerraformStack,
)
from constructs import Construct

from cdktf_k3s.synth.expressions import Expr, escape

Dependency = TerraformResource | TerraformDataSource


def path_in_stack(construct: Construct) -> str:
    return construct.node.path.partition("/")[2]


def identifier(path: str) -> str:
    """A construct's path as a name that Terraform takes."""
    return re.sub("^(?![A-Za-z])|[^A-Za-z0-9_-]", "_", path)


def address(block: Dependency) -> str:
    prefix = "data." if isinstance(block, TerraformDataSource) else ""
    return f"{prefix}{block.terraform_resource_type}.{block.friendly_unique_id}"


def attribute(block: Dependency, path: str) -> Expr:
    return Expr(f"{address(block)}.{path}")


def configure(
    block: TerraformElement | TerraformStack, arguments: Mapping[str, object], depends_on: Iterable[Dependency] = ()
) -> None:
    """Sets a block's arguments, escaped. One that is None is left out."""
    for name, value in arguments.items():
        if value is not None:
            block.add_override(name, escape(value))
    if addresses := [address(dependency) for dependency in depends_on]:
        block.add_override("depends_on", addresses)


class Block(TerraformResource):
    def __init__(
        self,
        scope: Construct,
        id: str,
        type: str,
        arguments: Mapping[str, object],
        depends_on: Iterable[Dependency] = (),
    ) -> None:
        super().__init__(scope, id, terraform_resource_type=type)
        configure(self, arguments, depends_on)


class DataBlock(TerraformDataSource):
    def __init__(
        self,
        scope: Construct,
        id: str,
        type: str,
        arguments: Mapping[str, object],
        depends_on: Iterable[Dependency] = (),
    ) -> None:
        super().__init__(scope, id, terraform_resource_type=type)
        configure(self, arguments, depends_on)


class ProviderBlock(TerraformProvider):
    """Always has an alias, so that it cannot clash with a provider that the user adds."""

    def __init__(
        self, scope: Construct, id: str, *, source: str, version: str, alias: str, arguments: Mapping[str, object]
    ) -> None:
        name = source.rpartition("/")[2]
        super().__init__(
            scope,
            id,
            terraform_resource_type=name,
            terraform_provider_source=source,
            terraform_generator_metadata={"provider_name": name, "provider_version_constraint": version},
        )
        self.reference = f"{name}.{alias}"
        configure(self, {"alias": alias, **arguments})


def local(scope: Construct, id: str, value: object) -> Expr:
    return Expr(f"local.{TerraformLocal(scope, id, escape(value)).friendly_unique_id}")
