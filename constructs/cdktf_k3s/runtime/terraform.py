"""Asks Terraform about the stack whose folder is the current one."""

from __future__ import annotations

import base64
import json
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from cdktf_k3s.runtime.errors import DeployError
from cdktf_k3s.runtime.state import terraform_binary

_ASKED = "cdktf_k3s_preview"


def _run(*arguments: str, stdin: str = "") -> str:
    binary = terraform_binary()
    done = subprocess.run([binary, *arguments], input=stdin, capture_output=True, text=True, check=False)
    if done.returncode:
        raise DeployError(f"`{binary} {arguments[0]}` failed:\n{done.stderr.strip()}")
    return done.stdout


@contextmanager
def expecting_json() -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError:
        raise DeployError(
            f"`{terraform_binary()}` does not answer as Terraform does. Check TERRAFORM_BINARY_NAME."
        ) from None


@cache
def init() -> None:
    _run("init", "-input=false", "-no-color")


def plan(asking: Mapping[str, str]) -> dict[str, Any]:
    """In Terraform's JSON format. It takes no lock, so it never stands in a deploy's way.

    `asking` adds outputs, by name and expression. Only so does a plan show the known parts of a local.
    """
    init()
    # To a deploy that meets this file, the outputs are null, so that it stores none of them.
    blocks = [
        {"variable": {_ASKED: {"type": "bool", "default": False}}},
        *(
            {"output": {name: {"value": f"${{var.{_ASKED} ? {code} : null}}", "sensitive": True}}}
            for name, code in asking.items()
        ),
    ]
    questions = Path(f"{_ASKED}.tf.json")
    with tempfile.TemporaryDirectory() as private, expecting_json():
        try:
            questions.write_text(json.dumps(blocks))
            _run("plan", "-input=false", "-no-color", "-lock=false", f"-var={_ASKED}=true", f"-out={private}/plan")
        finally:
            questions.unlink(missing_ok=True)
        return dict(json.loads(_run("show", "-json", f"{private}/plan")))


def evaluate(expression: str) -> Any:
    """With the variables as they are set now, and the resources as the state has them."""
    init()
    # In base64, because the console quotes text in a way of its own.
    shown = _run("console", "-no-color", stdin=f"nonsensitive(sensitive(base64encode(jsonencode({expression}))))\n")
    answer = shown.strip().rpartition("\n")[2]
    if not answer.startswith('"'):
        raise DeployError(
            f"Terraform does not know {expression} yet. Set the variables that it uses (TF_VAR_...), "
            "or deploy the resources that it comes from."
        )
    return json.loads(base64.b64decode(answer.strip('"')))
