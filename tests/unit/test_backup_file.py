"""The format of a backup, which every later release has to open."""

import io
import json
import tarfile
import zipfile

import pytest

from cdktf_k3s.runtime.cluster.backup import open_backup
from cdktf_k3s.runtime.errors import Refusal

FORMAT_1 = {
    "format": 1,
    "created": "2027-01-02T00:00:00Z",
    "snapshot": "snapshot",
    "k3s_version": "1.36.4+k3s1",
    "cluster": "0123456789ab",
    "fixed_flags": {"cluster-cidr": "10.42.0.0/16"},
    "server_token": "s",
    "agent_token": "a",
}


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("etcd-snapshot-a-1", content)
    return buffer.getvalue()


def packed(about, snapshot=b"data" * 5000):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in {"backup.json": json.dumps(about).encode(), "snapshot": snapshot}.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def opened(content, tmp_path):
    (tmp_path / "file").write_bytes(content)
    return open_backup(tmp_path / "file", tmp_path / "scratch")


def test_format_1_opens_whole(tmp_path):
    backup = opened(packed(FORMAT_1), tmp_path)
    assert backup.snapshot.read_bytes() == b"data" * 5000
    assert (backup.tokens.server, backup.tokens.agent, str(backup.version)) == ("s", "a", "1.36.4+k3s1")
    assert (backup.cluster, backup.fixed_flags) == (FORMAT_1["cluster"], FORMAT_1["fixed_flags"])


@pytest.mark.parametrize("content", [zipped(b"data"), packed(FORMAT_1, zipped(b"data"))], ids=["bare", "in a backup"])
def test_a_compressed_snapshot_is_unpacked_for_k3s(content, tmp_path):
    assert opened(content, tmp_path).snapshot.read_bytes() == b"data"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (packed(FORMAT_1)[:8000], "neither a whole backup"),
        (zipped(b"data")[:40], "neither a whole backup"),
        (b"", "neither a whole backup"),
        (packed({}), "neither a whole backup"),
        (packed(FORMAT_1 | {"format": 2}), "newer cdktf-k3s"),
    ],
    ids=["cut short", "zip cut short", "empty", "another tar", "newer"],
)
def test_a_file_that_cannot_be_restored_is_refused(content, cause, tmp_path):
    with pytest.raises(Refusal, match=cause):
        opened(content, tmp_path)
