"""Compares a stack's JSON with the file kept for it. UPDATE_SNAPSHOTS=1 rewrites the files."""

import json
import os
from pathlib import Path

from cdktf import App, TerraformStack, Testing

from tests.tools import terraform

FOLDER = Path(__file__).with_name("expected")


def new_stack(outdir):
    return TerraformStack(App(outdir=str(outdir)), "test")


def synthesized(stack):
    """Without the backend, whose default path is absolute."""
    config = json.loads(Testing.synth(stack))
    config["terraform"].pop("backend", None)
    return config


def assert_matches(name, config):
    text, path = json.dumps(config, indent=2, ensure_ascii=False) + "\n", FOLDER / f"{name}.json"
    if os.environ.get("UPDATE_SNAPSHOTS") == "1":
        FOLDER.mkdir(exist_ok=True)
        path.write_text(text)
    assert text == path.read_text(), "If this change is meant, run the tests with UPDATE_SNAPSHOTS=1"


def assert_valid(name, folder):
    """The file that is kept passes `terraform validate`."""
    (folder / "main.tf.json").write_bytes((FOLDER / f"{name}.json").read_bytes())
    terraform(folder, "init", "-backend=false")
    terraform(folder, "validate")


def addresses(config):
    blocks = (("", config.get("resource", {})), ("data.", config.get("data", {})))
    return sorted(f"{prefix}{kind}.{name}" for prefix, kinds in blocks for kind in kinds for name in kinds[kind])
