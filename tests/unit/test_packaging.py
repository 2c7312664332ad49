import json
import subprocess
import sys
import tomllib
import zipfile

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.tools import REPOSITORY

PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
LOCK = json.loads((REPOSITORY / "Pipfile.lock").read_text())


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=REPOSITORY, check=True
    )

    root = REPOSITORY / "constructs"
    sources = {str(path.relative_to(root)) for path in root.rglob("*") if path.is_file() and path.suffix != ".pyc"}
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == sources
        (licence,) = (name for name in archive.namelist() if name.endswith("/LICENSE"))
        assert archive.read(licence).decode().startswith(PROJECT["license"])
    assert "cdktf_k3s/py.typed" in sources


@pytest.mark.parametrize(
    ("section", "requirements"),
    [("default", PROJECT["dependencies"]), ("develop", PROJECT["optional-dependencies"]["dev"])],
)
def test_the_lock_satisfies_pyproject(section, requirements):
    for requirement in map(Requirement, requirements):
        locked = LOCK[section].get(canonicalize_name(requirement.name))
        assert locked and locked["version"].removeprefix("==") in requirement.specifier, f"{requirement}: run make lock"


def test_the_locks_leave_the_choice_of_registry_to_the_user():
    assert LOCK["_meta"]["sources"] == []
    assert "://" not in json.dumps(LOCK)
    npm_lock = json.loads((REPOSITORY / "scripts/npm/package-lock.json").read_text())
    assert [name for name, package in npm_lock["packages"].items() if "resolved" in package] == []
