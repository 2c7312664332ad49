"""The manual's snippets run, and what it points at exists."""

import re
import subprocess
import sys

import pytest
import yaml

from tests.manual import PAGES, README, snippets
from tests.snapshot.test_stacks import PUBLIC_KEY
from tests.tools import REPOSITORY, VENV_BIN, environment


def each_snippet(language, pages=PAGES):
    found = snippets(language, pages)
    return pytest.mark.parametrize("snippet", found.values(), ids=found)


def synthesizes(app, folder, **env):
    subprocess.run([sys.executable, app], cwd=folder, env=environment(CDKTF_OUTDIR="out", **env), check=True)
    return len(list(folder.glob("out/stacks/*/cdk.tf.json"))) == 1


@each_snippet("yaml")
def test_a_cluster_file_snippet_synthesizes(snippet, tmp_path):
    sections = yaml.safe_load(snippet.replace("ssh-ed25519 AAAA... me", PUBLIC_KEY))
    starter = {} if "name" in sections else yaml.safe_load((REPOSITORY / "cluster.yaml").read_text())
    (tmp_path / "cluster.yaml").write_text(yaml.safe_dump(starter | sections))
    assert synthesizes(REPOSITORY / "main.py", tmp_path)


@each_snippet("python", [README])
def test_the_readmes_app_synthesizes(snippet, tmp_path):
    (tmp_path / "app.py").write_text(snippet)
    assert synthesizes("app.py", tmp_path)


def test_every_link_make_target_and_subcommand_exists():
    usage = subprocess.run([VENV_BIN / "cdktf-k3s", "--help"], capture_output=True, text=True, check=True).stdout
    targets = re.findall(r"(?m)^([a-z]+):", (REPOSITORY / "Makefile").read_text())
    for page in PAGES:
        text = page.read_text()
        for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
        for target in re.findall(r"(?m)(?:`|^)make ([a-z]+)", text):
            assert target in targets, f"{page.name}: make {target}"
        for subcommand in re.findall(r"(?m)(?:`|^|\$\()cdktf-k3s ([a-z]+)", text):
            assert re.search(rf"(?m)^\W+{subcommand}\b", usage), f"{page.name}: cdktf-k3s {subcommand}"
