"""`k3s server --cluster-reset`: makes this server the only member, from its own data or from a snapshot."""

import subprocess
import zipfile
from pathlib import Path

from . import bootstrap, lifecycle, log
from .credentials import Credentials
from .etcd import Member
from .files import write
from .https import Client
from .machine import Machine
from .main import ETCD_BIN
from .options import Options
from .s3 import Bucket

SCRATCH_CLIENT_URL = "http://127.0.0.1:2399"
SCRATCH_PEER_URL = "http://127.0.0.1:2400"
RESTART = "restart without --cluster-reset flag now. Backup and delete ${datadir}/server/db on each peer etcd server"


def reset(options: Options) -> None:
    credentials = Credentials(options)
    member = Member(options, Machine.describe(options))
    snapshot = options.text("cluster-reset-restore-path")
    if not options.enabled("cluster-reset"):
        raise log.Fatal("invalid flag use; --cluster-reset required with --cluster-reset-restore-path")
    if options.text("server"):
        raise log.Fatal(
            "cannot perform cluster-reset while server URL is set - remove server from configuration before resetting"
        )
    # k3s does not count token-file here.
    if snapshot and not options.text("token") and not credentials.token_file.exists():
        raise log.Fatal(f"{credentials.token_file} does not exist, please pass --token to complete the restoration")
    if member.reset_flag.exists():
        raise log.Fatal(
            "Managed etcd cluster membership was previously reset, please remove the cluster-reset flag and start k3s "
            f"normally. If you need to perform another cluster reset, first delete {member.reset_flag}"
        )

    name = member.new_name()
    if snapshot:
        _restore(member, name, _fetch(options, snapshot))
    write(member.name_file, name)
    member.tombstone.unlink(missing_ok=True)
    _become_sole_member(member, credentials, options)
    member.reset_flag.touch()
    log.info(f"Managed etcd cluster membership has been reset, {RESTART} and rejoin the nodes")
    lifecycle.stopping.set()


def _fetch(options: Options, name: str) -> Path:
    path = Path(name)
    folder = options.server_dir / "db/snapshots"
    if options.enabled("etcd-s3"):
        path = write(folder / path.name, Bucket(options).get(name))
    if not path.is_file():
        raise log.Fatal(f"etcd: snapshot path does not exist: {path}")
    if path.suffix != ".zip":
        return path
    with zipfile.ZipFile(path) as archive:
        return write(folder / path.stem, archive.read(archive.namelist()[0]))


def _restore(member: Member, name: str, snapshot: Path) -> None:
    member.set_data_aside()
    identity = [f"--name={name}", f"--initial-advertise-peer-urls={member.peer_url}"]
    cluster = [f"--initial-cluster={name}={member.peer_url}", f"--data-dir={member.folder}"]
    lifecycle.tool(f"{ETCD_BIN}/etcdutl", "snapshot", "restore", snapshot, *identity, *cluster)


def _become_sole_member(member: Member, credentials: Credentials, options: Options) -> None:
    """Runs etcd without TLS, because the cluster's CAs may be nowhere but inside it."""
    process = lifecycle.spawn(
        [
            f"{ETCD_BIN}/etcd",
            "--force-new-cluster",
            "--log-level=error",
            f"--name={member.name}",
            f"--data-dir={member.folder}",
            f"--listen-client-urls={SCRATCH_CLIENT_URL}",
            f"--advertise-client-urls={SCRATCH_CLIENT_URL}",
            f"--listen-peer-urls={SCRATCH_PEER_URL}",
        ],
        subprocess.DEVNULL,
    )
    etcd, password = Client(SCRATCH_CLIENT_URL), credentials.server_password()

    def adopt() -> None:
        if process.poll() is not None:
            raise log.Fatal(f"etcd exited: exit status {process.returncode}")
        if not (stored := bootstrap.load(etcd, password)):
            raise log.Fatal("no bootstrap data found")
        (itself,) = etcd.call("POST", "/v3/cluster/member/list", {})["members"]
        etcd.call("POST", "/v3/cluster/member/update", {"ID": itself["ID"], "peerURLs": [member.peer_url]})
        bootstrap.to_disk(credentials, stored, overwrite_newer=True)
        credentials.set_passwords(password, options.secret("agent-token"))
        bootstrap.store(etcd, password, bootstrap.from_disk(credentials))

    lifecycle.retry(adopt, "for etcd")
    process.terminate()
    process.wait()
