"""Needs no network, secret or Terraform. The first run writes snapshot.json; delete that to accept a change."""

import json
import os
from pathlib import Path

import pytest
from cdktf import Testing

from cdktf_k3s import ConfigError
from main import Homelab

SNAPSHOT = Path(__file__).with_name("snapshot.json")


def test_the_stack_is_as_it_was_reviewed():
    synthesized = Testing.synth(Homelab(Testing.app()))

    if not SNAPSHOT.exists() and not os.environ.get("CI"):
        SNAPSHOT.write_text(synthesized)
    assert json.loads(synthesized) == json.loads(SNAPSHOT.read_text())


def test_a_mistake_is_found_before_terraform_runs():
    with pytest.raises(ConfigError, match="k3s_version"):
        Homelab(Testing.app(), k3s_version="latest")
