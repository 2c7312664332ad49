"""The package as a user installs it, in a virtualenv outside the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from tests.tools import REPOSITORY


def _run(*argv: str | Path, cwd: Path | None = None) -> None:
    subprocess.run(argv, cwd=cwd, check=True)


def wheel(folder: Path) -> str:
    _run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=REPOSITORY)
    (built,) = folder.glob("*.whl")
    return str(built)


def git_url(folder: Path) -> str:
    """Of a new repository, so that it holds uncommitted changes too."""
    shutil.copytree(REPOSITORY / "constructs", folder / "constructs", symlinks=True)
    for file in REPOSITORY.iterdir():
        if file.name in ("pyproject.toml", "LICENSE", "README.md", "cluster.yaml", ".gitignore"):
            shutil.copy(file, folder)
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for arguments in (("init", "--quiet"), ("add", "."), ("commit", "--quiet", "--message=Test")):
        _run(*git, *arguments, cwd=folder)
    return f"git+{folder.as_uri()}"


def install(source: str, folder: Path) -> Path:
    """Returns the command. Only the dependencies are borrowed from this virtualenv, which spares the network."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    offline = ("--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed", "--no-compile")
    _run(folder / "bin/python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *offline, source)
    _run(folder / "bin/python", "-c", f"import cdktf_k3s; assert cdktf_k3s.__file__.startswith({str(folder)!r})")
    return folder / "bin/cdktf-k3s"
