"""Running a command so that a failure shows what it said."""

import shlex
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

Argv = Sequence[str | Path]
Completed = subprocess.CompletedProcess[str]
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class CommandFailed(Exception):
    pass


def run(
    prefix: Argv,
    argv: Argv,
    *,
    env: Mapping[str, str],
    cwd: Path | None = None,
    input: str | bytes | None = None,
    check: bool = True,
    timeout: float = 120,
) -> Completed:
    """Run `argv` behind `prefix`. Output is text that `to_bytes` turns back into the exact bytes."""
    raw = subprocess.run(
        [*prefix, *argv], env=env, cwd=cwd, input=to_bytes(input or b""), capture_output=True, timeout=timeout
    )
    stdout, stderr = (stream.decode(errors="surrogateescape") for stream in (raw.stdout, raw.stderr))
    if check and raw.returncode:
        raise CommandFailed(f"{shlex.join(map(str, argv))} exited with {raw.returncode}\n{stdout}{stderr}")
    return subprocess.CompletedProcess(argv, raw.returncode, stdout, stderr)


def to_bytes(data: str | bytes) -> bytes:
    return data.encode(errors="surrogateescape") if isinstance(data, str) else data
