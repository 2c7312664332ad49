"""The commands that the stand-in carries out itself."""

import os

from . import flags, log
from .options import Options


def run(version: str, command: str, arguments: list[str]) -> None:
    os.environ["PATH"] = "/usr/sbin:/usr/bin"
    try:
        _dispatch(version, command, arguments)
    except (log.Fatal, OSError) as error:
        log.fatal(str(error))


def _dispatch(version: str, command: str, arguments: list[str]) -> None:
    if command in ("server", "agent"):
        from . import agent, lifecycle, reset, server

        options = Options.load(flags.SERVER if command == "server" else flags.AGENT, arguments)
        if refused := [name for name in flags.NOT_IMITATED if options.text(name) not in ("", "false")]:
            raise log.Fatal(f"the k3s stand-in does not imitate --{refused[0]}")
        log.info(f"Starting k3s v{version} (stand-in)")
        if options.enabled("cluster-reset") or options.text("cluster-reset-restore-path"):
            lifecycle.run(lambda: reset.reset(options))
        lifecycle.run(lambda: (server.start if command == "server" else agent.start)(options))
    elif command == "etcd-snapshot" and arguments:
        from .admin import etcd_snapshot

        etcd_snapshot(arguments[0], Options.load(flags.SNAPSHOT, arguments[1:], skip_unknown_keys=True))
    elif command == "token" and arguments[:1] == ["rotate"]:
        from .admin import rotate_token

        rotate_token(Options.parse(flags.ROTATE, arguments[1:]))
    else:
        raise log.Fatal(f"the k3s stand-in has no command {command!r}")
