"""The `cdktf-k3s` command."""

import signal
import sys

from cdktf_k3s.cli.commands import app
from cdktf_k3s.runtime.errors import DeployError
from cdktf_k3s.spec.errors import ConfigError


def main() -> None:
    # As an exception, so that what is open gets closed: a firewall, an agent.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="cdktf-k3s")
    except (DeployError, ConfigError) as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}." if error.filename else str(error))
