"""The subcommands. Each imports what it needs when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from cdktf_k3s.runtime.cluster.deployed import Deployed

app = typer.Typer(
    help="Look after a k3s cluster that a CDK for Terraform app deploys. Run it in the app's folder.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

StackName = Annotated[
    str | None,
    typer.Option("--stack", metavar="NAME", help="Needed if the app has several; STACK/CONSTRUCT for several in one."),
]
SkipSynth = Annotated[bool, typer.Option("--skip-synth", help="Use the stack as it was last synthesized.")]
Json = Annotated[bool, typer.Option("--json", help="Report in JSON.")]
AutoApprove = Annotated[bool, typer.Option("--auto-approve", help="Do not ask before applying Terraform's plan.")]
Node = Annotated[str, typer.Argument(metavar="NODE", help="A name that `status` shows.")]


def _deployed(choice: str | None, skip_synth: bool) -> "Deployed":
    from cdktf_k3s.cli.project import enter_stack
    from cdktf_k3s.runtime.cluster.deployed import Deployed
    from cdktf_k3s.runtime.errors import Refusal

    stack = enter_stack(choice, skip_synth=skip_synth)
    stack.open_state()
    if not (paths := Deployed.paths()):
        raise Refusal(f"The state of {stack.name} has no K3sControlPlane. Run `cdktf deploy`, or check `backend`.")
    return Deployed(stack.one_of(paths, "K3sControlPlane"))


@app.command()
def status(json: Json = False, stack: StackName = None, skip_synth: SkipSynth = False) -> None:
    """Show nodes, etcd, add-ons and drift. Exits with 2 if unhealthy."""
    import asyncio

    from cdktf_k3s.cli import output
    from cdktf_k3s.runtime.cluster.status import status

    report = asyncio.run(status(_deployed(stack, skip_synth)))
    (output.as_json if json else output.show_status)(report)
    raise typer.Exit(0 if report.healthy else 2)


@app.command()
def trust(node: Node, json: Json = False, stack: StackName = None, skip_synth: SkipSynth = False) -> None:
    """Accept the new host key of a machine that you rebuilt."""
    import asyncio

    from cdktf_k3s.cli import output
    from cdktf_k3s.runtime.cluster import pins

    cluster = _deployed(stack, skip_synth)
    login = cluster.login(node)
    old = pins.fingerprint(key) if (key := cluster.pinned.host_keys.get(login.id)) else None
    new = pins.fingerprint(asyncio.run(pins.trust(cluster.pinned, login)))
    if json:
        output.as_json({"node": node, "old": old, "new": new})
    elif old == new:
        output.say(f"The host key of {node} has not changed: {new}")
    else:
        output.say(f"Old host key of {node}: {old or 'none'}\nNew host key of {node}: {new}")
        output.say("Compare it with the one on the machine's console. The next deploy from here pins it in the state.")


@app.command()
def backup(
    file: Annotated[Path | None, typer.Argument(help="Default: STACK-TIME.k3s-backup, in this folder.")] = None,
    json: Json = False,
    stack: StackName = None,
    skip_synth: SkipSynth = False,
) -> None:
    """Save a snapshot of etcd, with the tokens that open it."""
    import asyncio
    from datetime import UTC, datetime

    from cdktf_k3s.cli import output
    from cdktf_k3s.runtime.cluster.backup import save_backup

    here = Path.cwd()
    cluster = _deployed(stack, skip_synth)
    destination = here / (file or f"{Path.cwd().name}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.k3s-backup")

    async def save() -> None:
        async with cluster.fleet() as fleet:
            await save_backup(fleet, destination)

    asyncio.run(save())
    if json:
        output.as_json({"file": str(destination), "bytes": destination.stat().st_size})
    else:
        output.say(f"Saved {destination}. It opens every Secret of the cluster, so keep it private.")


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(help="From `backup`, or a snapshot of etcd that k3s made.")],
    over_running: Annotated[
        bool, typer.Option("--over-running", help="Also if the cluster is up. Undoes all changes since the backup.")
    ] = False,
    auto_approve: AutoApprove = False,
    stack: StackName = None,
) -> None:
    """Deploy, and bring the cluster back from a backup."""
    import tempfile

    from cdktf_k3s.cli.project import enter_stack
    from cdktf_k3s.runtime.cluster.backup import open_backup
    from cdktf_k3s.runtime.progress import notice
    from cdktf_k3s.spec.handover import RESTORE_OVER_RUNNING_VARIABLE, RESTORE_VARIABLE

    file = file.absolute()
    with tempfile.TemporaryDirectory() as scratch:
        open_backup(file, Path(scratch))  # refuses a wrong file before any server is billed
    entered = enter_stack(stack)
    notice(f"Applying this plan puts the data of {file.name} in place of all that {entered.name} has.")
    env = {RESTORE_VARIABLE: str(file), RESTORE_OVER_RUNNING_VARIABLE: "1" if over_running else ""}
    raise typer.Exit(entered.apply(auto_approve=auto_approve, env=env))
