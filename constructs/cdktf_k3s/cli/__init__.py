"""The `cdktf-k3s` command."""

import sys

from cdktf_k3s.cli.commands import app
from cdktf_k3s.runtime.errors import DeployError
from cdktf_k3s.spec.errors import ConfigError


def main() -> None:
    try:
        app(prog_name="cdktf-k3s")
    except (DeployError, ConfigError) as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}." if error.filename else str(error))
