"""The stand-in reads its settings in k3s's order."""

import pytest

from tests.lab.k3s import flags
from tests.lab.k3s.log import Fatal
from tests.lab.k3s.options import Options


def test_later_sources_win_and_plus_appends(tmp_path, monkeypatch):
    config, drop_ins = tmp_path / "config.yaml", tmp_path / "config.yaml.d"
    drop_ins.mkdir()
    config.write_text("{node-name: file, node-label: [a=1], node-taint: [old], cluster-init: true}")
    (drop_ins / "10.yaml").write_text("{node-label+: [b=2], node-taint: [new]}")
    (drop_ins / "20.txt").write_text("{node-name: ignored}")
    monkeypatch.setenv("K3S_NODE_NAME", "environment")
    monkeypatch.setenv("K3S_URL", "https://127.0.0.1:6443")

    options = Options.load(flags.SERVER, ["-c", str(config), "--node-label", "c=3", "--cluster-init=false"])

    assert options.text("node-name") == "file"
    assert options.text("server") == "https://127.0.0.1:6443"
    assert options.each("node-label") == ["a=1", "b=2", "c=3"]
    assert options.each("node-taint") == ["new"]
    assert not options.enabled("cluster-init")


def test_a_token_file_wins_over_the_flag(tmp_path):
    (tmp_path / "token").write_text("from-file\n")
    options = Options.parse(flags.AGENT, [f"--token-file={tmp_path}/token", "--token=from-flag"])
    assert options.secret("token") == "from-file"


def test_a_flag_cannot_be_spelt_one_way_in_the_file_and_another_in_the_arguments(tmp_path):
    (tmp_path / "config.yaml").write_text("etcd-snapshot-retention: 10")
    config = f"--config={tmp_path}/config.yaml"
    assert Options.load(flags.SNAPSHOT, [config, "--etcd-snapshot-retention=3"]).text("etcd-snapshot-retention") == "3"
    with pytest.raises(Fatal, match="two forms of the same flag"):
        Options.load(flags.SNAPSHOT, [config, "--snapshot-retention=3"])


def test_component_arguments_replace_defaults():
    options = Options.parse(flags.AGENT, ["--kubelet-arg=max-pods=5"])
    assert options.command_line("kubelet-arg", {"max-pods": 110, "v": 0}) == ["--v=0", "--max-pods=5"]


@pytest.mark.parametrize("argument", ["--cluster-init", "--selinux=maybe", "--node-name"])
def test_bad_arguments_are_fatal(argument):
    with pytest.raises(Fatal, match=argument[1:].partition("=")[0]):
        Options.parse(flags.AGENT, [argument])
