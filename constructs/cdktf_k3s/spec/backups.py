"""Scheduled snapshots of etcd."""

from __future__ import annotations

from typing import Annotated

from cdktf_k3s.spec.durations import Schedule
from cdktf_k3s.spec.model import Model
from cdktf_k3s.spec.rules import Between, Matches
from cdktf_k3s.spec.scalars import Flag, Text, Whole
from cdktf_k3s.spec.secret import Secret

_Bucket = Annotated[Text, Matches("[A-Za-z0-9][-A-Za-z0-9_.]{1,61}[A-Za-z0-9]", "a bucket's name, without s3://")]
_Endpoint = Annotated[
    Text,
    Matches(
        r"(?:[A-Za-z0-9][-A-Za-z0-9_.]*|\[[0-9a-fA-F:]+\])(?::[0-9]{1,5})?",
        "a host with an optional port, such as fsn1.your-objectstorage.com: no scheme, no path",
        shows_value=False,
    ),
]


class S3(Model):
    """An S3-compatible bucket that receives every snapshot."""

    bucket: _Bucket
    """The bucket, which must exist."""
    endpoint: _Endpoint | None = None
    """The service's host, with an optional port. Default: Amazon's."""
    region: Text | None = None
    """The bucket's region. Default: us-east-1."""
    folder: Text | None = None
    """A folder in the bucket. Give each cluster its own."""
    access_key: Secret = Secret.env("AWS_ACCESS_KEY_ID")
    """The access key's id."""
    secret_key: Secret = Secret.env("AWS_SECRET_ACCESS_KEY")
    """The secret access key."""
    insecure: Flag = False
    """Uses plain HTTP."""


class Backups(Model):
    """Snapshots of etcd, which every server takes and keeps on its own disk."""

    schedule: Schedule = "0 */12 * * *"
    """When to take one, as a cron schedule."""
    retention: Annotated[Whole, Between(1, 10_000)] = 10
    """How many scheduled snapshots to keep."""
    s3: S3 | None = None
    """Also uploads them. This needs `tokens`, since a snapshot cannot be restored without the server token."""
