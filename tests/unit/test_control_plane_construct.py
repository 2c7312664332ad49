import json

import pytest
from cdktf import App, TerraformStack

from cdktf_k3s import ConfigError
from tests.snapshot.test_stacks import own_machines


def notices(folder, **settings):
    app = App(outdir=str(folder))
    own_machines(TerraformStack(app, "test"), **settings)
    app.synth()
    annotations = json.loads((folder / "manifest.json").read_text())["stacks"]["test"]["annotations"]
    return [annotation["message"] for annotation in annotations]


def test_a_variable_for_ansible_is_accepted_with_a_notice(tmp_path):
    assert notices(tmp_path / "without") == []
    assert notices(tmp_path / "with", execution_environment_enabled=False, ansible_navigator_binary="x") == [
        "No effect, since no Ansible runs: ansible_navigator_binary, execution_environment_enabled."
    ]


def test_a_misspelt_keyword_is_reported_with_the_other_problems(tmp_path):
    with pytest.raises(ConfigError) as raised:
        notices(tmp_path, clenup=False, k3s_version="latest")
    assert {problem.path for problem in raised.value.problems} == {("clenup",), ("k3s_version",)}
    assert "did you mean 'cleanup'?" in str(raised.value)


def test_credentials_are_not_on_offer_unless_the_state_may_hold_them(tmp_path):
    k3s = own_machines(TerraformStack(App(outdir=str(tmp_path)), "test"))
    with pytest.raises(ConfigError, match="kubeconfig_block_type: is ephemeral"):
        _ = k3s.kubeconfig_yaml
