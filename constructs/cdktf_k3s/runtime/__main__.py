"""The entry point that Terraform and kubectl call, through the launcher in the stack's folder."""

from __future__ import annotations

import asyncio
import gc
import inspect
import json
import sys
from importlib import import_module

from cdktf_k3s.runtime.documents import receive
from cdktf_k3s.runtime.errors import DeployError
from cdktf_k3s.spec.errors import ConfigError


def main(command: str, *arguments: str) -> None:
    module, _, name = command.partition(":")
    # What imports make is never garbage, and searching it takes a fifth of a short call's time.
    gc.disable()
    function = getattr(import_module(f"cdktf_k3s.runtime.{module}"), name)
    gc.freeze()
    gc.enable()
    try:
        result = function(*arguments) if arguments else function(receive())
        if inspect.iscoroutine(result):
            result = asyncio.run(result)
    except (DeployError, ConfigError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Interrupted. Deploy again to finish.")
    if result is not None:
        json.dump(result, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
