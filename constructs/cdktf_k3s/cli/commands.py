"""The subcommands. Each imports what it needs when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(
    help="Look after a k3s cluster that a CDK for Terraform app deploys. Run it in the app's folder.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

StackName = Annotated[
    str | None,
    typer.Option("--stack", metavar="NAME", help="Needed if the app has several; STACK/CONSTRUCT for several in one."),
]
SkipSynth = Annotated[bool, typer.Option("--skip-synth", help="Use the stack as it was last synthesized.")]
Json = Annotated[bool, typer.Option("--json", help="Report in JSON.")]
AutoApprove = Annotated[bool, typer.Option("--auto-approve", help="Do not ask before applying Terraform's plan.")]
Node = Annotated[str, typer.Argument(metavar="NODE", help="A name that `status` shows.")]


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("cdktf-k3s"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


@app.command()
def init(folder: Annotated[Path, typer.Argument(help="Made if it does not exist.")] = Path()) -> None:
    """Write a new project."""
    from cdktf_k3s.cli import output, scaffold

    output.say(f"Wrote {', '.join(scaffold.write_project(folder))} in {folder.absolute()}.")
    if "file://" in scaffold.requirement():
        output.say("requirements.txt names a path on this machine. For CI, put a URL there that the runner can reach.")
    output.say("Next: edit the places marked EDIT in cluster.yaml, export HCLOUD_TOKEN, and run `cdktf deploy`.")


@app.command()
def validate(
    file: Annotated[Path | None, typer.Argument(help="Default: $CLUSTER_FILE, or the project's cluster.yaml.")] = None,
    json: Json = False,
) -> None:
    """Check a cluster file. Needs no network and no secret."""
    from cdktf_k3s.cli.validation import validate

    raise typer.Exit(0 if validate(file, as_json=json) else 1)


@app.command()
def plan(json: Json = False, stack: StackName = None) -> None:
    """Show what a deploy would restart, drain or remove, and why."""
    import asyncio

    from cdktf_k3s.cli import live, output
    from cdktf_k3s.cli.project import enter_stack
    from cdktf_k3s.runtime.cluster.preview import plan_with_orders, preview

    entered = enter_stack(stack)
    paths = entered.control_planes()
    with live.working("terraform", "plan", logged=not json):
        planned = plan_with_orders(entered.synthesized, paths)
    with live.working("cluster", "look at the machines", logged=not json):
        report = asyncio.run(preview(entered.synthesized, planned, paths))
    (output.as_json if json else output.show_preview)(report)
    raise typer.Exit(1 if any(cluster.refusal for cluster in report.clusters) else 0)


@app.command()
def status(json: Json = False, stack: StackName = None, skip_synth: SkipSynth = False) -> None:
    """Show nodes, etcd, add-ons and drift. Exits with 2 if unhealthy."""
    import asyncio

    from cdktf_k3s.cli import live, output
    from cdktf_k3s.cli.targets import deployed
    from cdktf_k3s.runtime.cluster.status import status

    cluster = deployed(stack, skip_synth)
    with live.working("cluster", "look at the machines", logged=not json):
        report = asyncio.run(status(cluster))
    (output.as_json if json else output.show_status)(report)
    raise typer.Exit(0 if report.healthy else 2)


@app.command()
def converge(auto_approve: AutoApprove = False, stack: StackName = None) -> None:
    """Deploy, and check every machine even if nothing changed."""
    from cdktf_k3s.cli.project import enter_stack

    entered = enter_stack(stack)
    steps = (entered.synthesized.blocks[f"{path}/converge"] for path in entered.control_planes())
    raise typer.Exit(entered.apply(*(f"-replace={step.address}" for step in steps), auto_approve=auto_approve))


@app.command()
def kubeconfig(
    standalone: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a new file with the administrator's certificate in it.")
    ] = None,
    stack: StackName = None,
    skip_synth: SkipSynth = False,
) -> None:
    """Print the path of a kubeconfig that holds no credential."""
    import asyncio

    from cdktf_k3s.cli import live
    from cdktf_k3s.cli.targets import deployed

    destination = standalone and standalone.absolute()
    cluster = deployed(stack, skip_synth)
    with live.following():
        path = asyncio.run(cluster.save_standalone_kubeconfig(destination) if destination else cluster.kubeconfig())
    print(path)


@app.command()
def ssh(
    node: Node,
    command: Annotated[list[str] | None, typer.Argument(help="Run by the node's shell, as with ssh.")] = None,
    stack: StackName = None,
    skip_synth: SkipSynth = False,
) -> None:
    """Log in to a node, with its pinned host key."""
    from cdktf_k3s.cli.programs import hand_over
    from cdktf_k3s.cli.targets import deployed
    from cdktf_k3s.runtime.cluster.shell import ssh_command

    cluster = deployed(stack, skip_synth)
    with ssh_command(cluster.fleet(), cluster.login(node)) as argv:
        raise typer.Exit(hand_over([*argv, *(command or ())]))


@app.command()
def replace(node: Node, auto_approve: AutoApprove = False, stack: StackName = None) -> None:
    """Make a new Hetzner server, which joins before NODE leaves."""
    from cdktf_k3s.cli.project import enter_stack
    from cdktf_k3s.cli.targets import deployed_in
    from cdktf_k3s.runtime.progress import notice
    from cdktf_k3s.spec.handover import REPLACE_VARIABLE

    entered = enter_stack(stack)
    machine_id = deployed_in(entered).replaceable(node)
    notice(f"Applying this plan makes a new server and lets it join. Only then is {node} drained and deleted.")
    raise typer.Exit(entered.apply(auto_approve=auto_approve, env={REPLACE_VARIABLE: machine_id}))


@app.command()
def trust(node: Node, json: Json = False, stack: StackName = None, skip_synth: SkipSynth = False) -> None:
    """Accept the new host key of a machine that you rebuilt."""
    import asyncio

    from cdktf_k3s.cli import live, output
    from cdktf_k3s.cli.targets import deployed
    from cdktf_k3s.runtime.cluster import pins

    cluster = deployed(stack, skip_synth)
    login = cluster.login(node)
    old = pins.fingerprint(key) if (key := cluster.pinned.host_keys.get(login.id)) else None
    with live.working(node, "ask for its host key"):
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

    from cdktf_k3s.cli import live, output
    from cdktf_k3s.cli.targets import deployed
    from cdktf_k3s.runtime.cluster.backup import save_backup

    here = Path.cwd()
    cluster = deployed(stack, skip_synth)
    destination = here / (file or f"{Path.cwd().name}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.k3s-backup")

    async def save() -> None:
        async with cluster.fleet() as fleet:
            await save_backup(fleet, destination)

    with live.working("cluster", "take a snapshot and fetch it", logged=not json):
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
    from cdktf_k3s.runtime.errors import Refusal
    from cdktf_k3s.runtime.progress import notice
    from cdktf_k3s.spec.handover import RESTORE_OVER_RUNNING_VARIABLE, RESTORE_VARIABLE

    file = file.absolute()
    file.open("rb").close()  # for a plain message if it cannot be read
    with tempfile.TemporaryDirectory() as scratch:
        open_backup(file, Path(scratch))  # refuses a wrong file before any server is billed
    entered = enter_stack(stack)
    if len(entered.synthesized.control_planes()) != 1:
        raise Refusal(f"To restore, {entered.name} must have exactly one K3sControlPlane: each would get this backup.")
    notice(f"Applying this plan puts the data of {file.name} in place of all that {entered.name} has.")
    env = {RESTORE_VARIABLE: str(file), RESTORE_OVER_RUNNING_VARIABLE: "1" if over_running else ""}
    raise typer.Exit(entered.apply(auto_approve=auto_approve, env=env))


@app.command()
def cost(json: Json = False, stack: StackName = None) -> None:
    """Show what the configured cluster costs at Hetzner."""
    from cdktf_k3s.cli import output
    from cdktf_k3s.cli.project import enter_stack
    from cdktf_k3s.runtime.hetzner.cost import monthly_cost

    report = monthly_cost(enter_stack(stack).hetzner_order())
    if json:
        output.as_json(report.as_json())
    else:
        output.show_cost(report)


@app.command()
def admit(
    command: Annotated[list[str], typer.Argument(help="Put -- before it.")],
    address: Annotated[str | None, typer.Option(metavar="IPV4", help="Default: this machine's public one.")] = None,
    address_service: Annotated[
        str | None, typer.Option(metavar="URL", help="Tells this machine its address. Default: icanhazip.com.")
    ] = None,
    stack: StackName = None,
) -> None:
    """Open Hetzner's firewall to this machine while a command runs."""
    from cdktf_k3s.cli.programs import hand_over
    from cdktf_k3s.cli.project import enter_stack
    from cdktf_k3s.runtime.hetzner.admission import ADDRESS_SERVICE, admitted, own_address

    if address is not None and address_service is not None:
        raise typer.BadParameter("give --address or --address-service, not both")
    here = Path.cwd()
    order = enter_stack(stack).hetzner_order()
    with admitted(order, own_address(address_service or ADDRESS_SERVICE) if address is None else address):
        status = hand_over(command, folder=here)
    raise typer.Exit(status)
