"""Root sessions on machines whose host keys are pinned."""

from __future__ import annotations

import asyncio
import shlex
from collections.abc import Awaitable, Callable, Iterable
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

import asyncssh

from cdktf_k3s.runtime import layout
from cdktf_k3s.runtime.errors import DeployError, Refusal
from cdktf_k3s.runtime.secret_values import read_text
from cdktf_k3s.runtime.waiting import attempts
from cdktf_k3s.spec.machine import Login
from cdktf_k3s.spec.secret import Secret

T = TypeVar("T")
CONNECT_TIMEOUT = 10
_CHANNELS = 8  # sshd allows ten on a connection, and the run's lock keeps one
# In the words of sudo, and of sudo-rs.
_SUDO_REFUSALS = ("password is required", "sudoers", "not found", "authentication is required", "can't do that")
_handshakes = asyncio.Semaphore(32)


class Unreachable(DeployError):
    """The machine does not answer, or stopped answering."""


class LoginDenied(Refusal):
    pass


class CommandFailed(DeployError):
    pass


@cache
def _script(name: str) -> str:
    folder = files(__package__) / "scripts"
    variables = "".join(f"{variable}={shlex.quote(value)}\n" for variable, value in layout.SHELL_NAMES.items())
    return variables + (folder / "common.sh").read_text() + (folder / f"{name}.sh").read_text()


class Session:
    def __init__(
        self, login: Login, connection: asyncssh.SSHClientConnection, reopen: Callable[[], Awaitable[Session]]
    ) -> None:
        self.login = login
        self.reopen = reopen
        self._connection = connection
        self._channels = asyncio.Semaphore(_CHANNELS)

    async def run(self, *argv: str, stdin: bytes | Path = b"", timeout: float = 60) -> str:
        return (await self._execute(argv[0], argv, stdin, asyncssh.PIPE, timeout)).decode(errors="replace")

    async def script(self, name: str, *arguments: str, stdin: bytes | Path = b"", timeout: float = 900) -> str:
        """Runs one of scripts/."""
        argv = ("bash", "-c", _script(name), name, *arguments)
        return (await self._execute(name, argv, stdin, asyncssh.PIPE, timeout)).decode(errors="replace")

    async def download(self, path: str, destination: Path) -> None:
        await self._execute("cat", ("cat", "--", path), b"", destination, 3600)

    async def start_script(self, name: str, *arguments: str) -> asyncssh.SSHClientProcess[str]:
        try:
            return await self._connection.create_process(self._command(("bash", "-c", _script(name), name, *arguments)))
        except (OSError, asyncssh.Error) as error:
            raise self._dropped(error) from None

    def close(self) -> None:
        self._connection.close()

    def _command(self, argv: Iterable[str]) -> str:
        sudo = "" if self.login.user == "root" else "sudo -n "
        return f'{sudo}env SSH_CONNECTION="$SSH_CONNECTION" {shlex.join(argv)}'

    async def _execute(
        self, name: str, argv: Iterable[str], stdin: bytes | Path, stdout: int | Path, timeout: float
    ) -> bytes:
        source = {"stdin": stdin or asyncssh.DEVNULL} if isinstance(stdin, Path) or not stdin else {"input": stdin}
        try:
            async with self._channels, asyncio.timeout(timeout):
                start = partial(self._connection.run, self._command(argv), stdout=stdout, encoding=None, **source)
                done = await self._on_free_channel(start, timeout / 2)
        except TimeoutError:
            raise CommandFailed(f"{self.login.node_name}: {name} did not finish in {timeout:.0f} s.") from None
        except (OSError, asyncssh.Error) as error:
            raise self._dropped(error) from None
        if done.returncode is None:
            raise self._dropped(name)
        if done.returncode:
            raise self.failure(name, done.stderr.decode(errors="replace") if isinstance(done.stderr, bytes) else "")
        return done.stdout if isinstance(done.stdout, bytes) else b""

    async def _on_free_channel(self, start: Callable[[], Awaitable[T]], seconds: float) -> T:
        """sshd may allow fewer than we open, and counts one for a moment after it has closed."""
        async for _ in attempts(seconds):
            try:
                return await start()
            except asyncssh.ChannelOpenError as error:
                if self._connection.is_closed() or error.code == asyncssh.OPEN_REQUEST_SESSION_FAILED:
                    raise
        raise CommandFailed(f"{self.login.node_name}: sshd opens no further session. Set its MaxSessions to 10.")

    def failure(self, name: str, stderr: str) -> DeployError:
        login = self.login
        if "sudo" in stderr and any(sign in stderr for sign in _SUDO_REFUSALS):
            return LoginDenied(
                f"{login.node_name}: user {login.user} needs sudo without a password ({stderr.strip()}). "
                "Grant that, or set ssh.user to root."
            )
        return CommandFailed(f"{login.node_name}: {name.replace('_', ' ')} failed: {stderr.strip()}")

    def _dropped(self, cause: object) -> Unreachable:
        return Unreachable(f"{self.login.node_name}: the SSH connection dropped ({cause}). Deploy again to finish.")


def load_keys(secrets: Iterable[Secret]) -> list[asyncssh.SSHKey]:
    keys = []
    for index, secret in enumerate(secrets):
        try:
            keys.append(asyncssh.import_private_key(read_text(secret)))
        except asyncssh.KeyImportError as error:
            raise Refusal(
                f"ssh_private_keys[{index}] is not a private key that can be used ({error}). "
                "For a key with a passphrase, leave ssh_private_keys out and use ssh-agent."
            ) from None
    return keys


def no_answer(login: Login, cause: object) -> Unreachable:
    cause = str(cause) or "timed out"
    return Unreachable(f"{login.node_name}: no answer to SSH at {login.address} port {login.port} ({cause}).")


async def fetch_host_key(login: Login) -> str:
    try:
        async with _handshakes, asyncio.timeout(CONNECT_TIMEOUT):
            key = await asyncssh.get_server_host_key(login.address, login.port)
    except (OSError, asyncssh.Error) as error:
        raise no_answer(login, error) from None
    assert key is not None  # only Kerberos key exchange has none, and that is off
    return key.export_public_key().decode().strip()


async def connect(login: Login, host_key: str, keys: list[asyncssh.SSHKey]) -> Session:
    """Without `keys`, ssh-agent and the usual key files are tried."""
    identity: dict[str, Any] = {"client_keys": keys, "agent_path": None} if keys else {}
    try:
        async with _handshakes:
            connection = await asyncssh.connect(
                login.address,
                login.port,
                username=login.user,
                known_hosts=([asyncssh.import_public_key(host_key)], [], []),
                preferred_auth="publickey",
                agent_forwarding=False,
                connect_timeout=CONNECT_TIMEOUT,
                keepalive_interval=5,
                keepalive_count_max=4,
                **identity,
            )
    except (asyncssh.HostKeyNotVerifiable, asyncssh.KeyExchangeFailed):
        raise Refusal(
            f"{login.node_name}: the host key of {login.address} is not the one that was pinned at first contact. "
            f"If you rebuilt the machine, run `cdktf-k3s trust {login.node_name}`. If not, someone else is answering."
        ) from None
    except asyncssh.PermissionDenied:
        raise LoginDenied(
            f"{login.node_name}: {login.address} accepts none of our SSH keys for user {login.user}. "
            "Check ssh.user, and put the right key in ssh_private_keys or in ssh-agent."
        ) from None
    except (OSError, asyncssh.Error) as error:
        raise no_answer(login, error) from None
    return Session(login, connection, lambda: connect(login, host_key, keys))
