"""Holds a synthesized stack against its stored copy. UPDATE_SNAPSHOTS=1 rewrites the copies."""

import json
import os
from pathlib import Path

from cdktf import App, LocalBackend, TerraformStack

STORED = Path(__file__).parent / "stored"


def synthesize(folder, build):
    """Returns the stack's folder and its JSON. `build` receives the stack."""
    folder.mkdir(exist_ok=True)
    app = App(outdir=str(folder / "cdktf.out"))
    stack = TerraformStack(app, "stack")
    LocalBackend(stack, path="stack.tfstate")
    build(stack)
    app.synth()
    directory = folder / "cdktf.out/stacks/stack"
    return directory, json.loads((directory / "cdk.tf.json").read_text(), object_hook=_without_metadata)


def _without_metadata(block):
    return {key: value for key, value in block.items() if key != "//"}


def assert_matches_snapshot(name, document):
    path, text = STORED / f"{name}.json", json.dumps(document, indent=1, sort_keys=True) + "\n"
    if os.environ.get("UPDATE_SNAPSHOTS") == "1":
        STORED.mkdir(exist_ok=True)
        path.write_text(text)
    assert text == path.read_text(), "If this change is meant, run the tests with UPDATE_SNAPSHOTS=1"
