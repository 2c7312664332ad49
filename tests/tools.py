"""The tools that `make` installs into the checkout, and how tests run them offline.

pytest loads this module before anything else (see pyproject.toml), so that jsii starts the checkout's Node.
"""

import os
import subprocess
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[1]
VENV_BIN = REPOSITORY / ".venv" / "bin"
TOOLS = REPOSITORY / ".tools"
BIN = TOOLS / "bin"
CONDA = TOOLS / "conda"
PLUGINS = TOOLS / "plugins"
TERRAFORMRC = TOOLS / "terraformrc"
HCLOUD_PROVIDER = PLUGINS / "registry.terraform.io" / "hetznercloud" / "hcloud"

IN_CI = os.environ.get("CI") == "true"
REFERENCE = Path(os.environ.get("CDKTF_K3S_REFERENCE") or REPOSITORY / "no-reference").resolve()

# A developer's own settings and credentials must never reach a test.
AMBIENT = ("TF_", "KUBE", "HELM_", "HCLOUD_", "TAILSCALE_", "SSH_AUTH_SOCK", "CLUSTER_FILE", "TERRAFORM_BINARY_NAME")

needs_reference = pytest.mark.skipif(not REFERENCE.is_dir(), reason="CDKTF_K3S_REFERENCE names no folder")
# Under CI these tests run regardless, and fail without the provider.
needs_hcloud_provider = pytest.mark.skipif(
    not HCLOUD_PROVIDER.is_dir() and not IN_CI, reason="Hetzner's provider is not built: run `make tools`"
)

if (BIN / "node").exists():
    os.environ["JSII_NODE"] = str(BIN / "node")


def environment(**overrides: str) -> dict[str, str]:
    """An environment in which Terraform, OpenTofu and cdktf use the checkout's tools and no network."""
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith(AMBIENT)},
        "PATH": os.pathsep.join([str(BIN), os.environ["PATH"]]),
        "TF_CLI_CONFIG_FILE": str(TERRAFORMRC),
        "TF_CLI_ARGS": "-no-color",
        "TF_INPUT": "0",
        "CHECKPOINT_DISABLE": "1",
        **overrides,
    }


def terraform(
    directory: Path,
    *arguments: str,
    engine: str = "terraform",
    env: dict[str, str] | None = None,
    input: str | None = None,
    check: bool = True,
    timeout: float = 600,
) -> subprocess.CompletedProcess[str]:
    """Run `engine` ("terraform" or "tofu") in `directory`, with `env` added to `environment()`."""
    result = subprocess.run(
        [BIN / engine, *arguments],
        cwd=directory,
        env=environment(**env or {}),
        input=input or "",
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    if check and result.returncode:
        raise AssertionError(f"{engine} {' '.join(arguments)} failed:\n{result.stdout}{result.stderr}")
    return result
