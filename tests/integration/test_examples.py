"""Each example is an app that synthesizes, and that Terraform finds valid with the real providers."""

import json
import os
import shutil
import subprocess

import pytest

from tests.tools import (
    CONDA,
    IN_CI,
    PLUGINS,
    REPOSITORY,
    VENV_BIN,
    environment,
    needs_hcloud_provider,
    terraform,
)

EXAMPLES = sorted(path.parent.name for path in (REPOSITORY / "examples").glob("*/main.py"))
# conda-forge files it under an address that it no longer has.
OPENSTACK = CONDA / "plugins/registry.terraform.io/hashicorp/openstack"
needs_openstack_provider = pytest.mark.skipif(
    not OPENSTACK.is_dir() and not IN_CI, reason="OpenStack's provider is installed on Linux only"
)


def copy_of(example, folder):
    return shutil.copytree(REPOSITORY / "examples" / example, folder / example)


def run(command, project, **env):
    env = environment(**env)
    env["PATH"] = f"{VENV_BIN}:{env['PATH']}"
    return subprocess.run(command, shell=True, cwd=project, env=env, capture_output=True, text=True)


def with_its_needs(example):
    source = (REPOSITORY / "examples" / example / "main.py").read_text()
    needs = {"HetznerCluster": needs_hcloud_provider, "openstack": needs_openstack_provider}
    return pytest.param(example, marks=[mark for word, mark in needs.items() if word in source])


@pytest.mark.parametrize("example", [with_its_needs(example) for example in EXAMPLES])
def test_an_example_synthesizes_and_validates(example, tmp_path):
    project, mirror = copy_of(example, tmp_path), tmp_path / "mirror"
    mirror.mkdir()
    if OPENSTACK.is_dir():
        address = mirror / "registry.terraform.io/terraform-provider-openstack/openstack"
        shutil.copytree(OPENSTACK, address, copy_function=os.symlink)

    app = json.loads((project / "cdktf.json").read_text())["app"]
    done = run(app, project)

    assert done.returncode == 0, done.stderr
    (stack,) = project.glob("cdktf.out/stacks/*")
    terraform(stack, "init", "-backend=false", f"-plugin-dir={PLUGINS}", f"-plugin-dir={mirror}")
    assert json.loads(terraform(stack, "validate", "-json").stdout)["valid"]


def test_the_snapshot_example_passes_in_another_folder_and_notices_an_edit(tmp_path):
    project = copy_of("snapshot-test", tmp_path)
    assert "2 passed" in run("pytest", project, CI="").stdout
    moved = project.rename(tmp_path / "moved")
    assert "2 passed" in run("pytest", moved, CI="true").stdout

    (moved / "main.py").write_text((moved / "main.py").read_text().replace("192.0.2.13", "192.0.2.14") + "\n")

    assert "1 failed, 1 passed" in run("pytest", moved, CI="true").stdout
