"""An S3 bucket, addressed by path and signed with AWS Signature Version 4."""

import hashlib
import hmac
import ssl
import time
from pathlib import Path
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

from .https import Client, trusting
from .options import Options


class Bucket:
    def __init__(self, options: Options) -> None:
        self._options = options
        if not self._setting("bucket"):
            raise OSError("s3 bucket name was not set")
        if "/" in self._setting("endpoint"):
            raise OSError("Endpoint url cannot have fully qualified paths.")
        self._prefix = f"{self._setting('folder').strip('/')}/".lstrip("/")
        self._client = Client(f"//{self._setting('endpoint')}", self._tls())

    def location(self, name: str) -> str:
        return f"s3://{self._setting('bucket')}/{self._prefix}{name}"

    def sizes(self) -> dict[str, int]:
        listing = self._request("GET", "", query=urlencode({"list-type": 2, "prefix": self._prefix}, quote_via=quote))
        return {
            entry.findtext("{*}Key", "").removeprefix(self._prefix): int(entry.findtext("{*}Size", "0"))
            for entry in ElementTree.fromstring(listing).iterfind("{*}Contents")
        }

    def get(self, name: str) -> bytes:
        return self._request("GET", self._prefix + name)

    def put(self, name: str, content: bytes) -> None:
        self._request("PUT", self._prefix + name, content)

    def delete(self, name: str) -> None:
        self._request("DELETE", self._prefix + name)

    def _setting(self, name: str) -> str:
        return self._options.text(f"etcd-s3-{name}")

    def _tls(self) -> ssl.SSLContext | None:
        if self._options.enabled("etcd-s3-insecure"):
            return None
        if self._options.enabled("etcd-s3-skip-ssl-verify"):
            return trusting(None)
        ca = self._setting("endpoint-ca")
        return trusting(Path(ca).read_text()) if ca else ssl.create_default_context()

    def _request(self, method: str, key: str, body: bytes = b"", query: str = "") -> bytes:
        path = quote(f"/{self._setting('bucket')}/{key}")
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        digest = hashlib.sha256(body).hexdigest()
        headers = {"host": self._setting("endpoint"), "x-amz-content-sha256": digest, "x-amz-date": now}
        if self._setting("session-token"):
            headers["x-amz-security-token"] = self._setting("session-token")
        signed = ";".join(headers)
        request = [method, path, query, *(f"{name}:{value}" for name, value in headers.items()), "", signed, digest]
        scope = f"{now[:8]}/{self._setting('region')}/s3/aws4_request"
        statement = ["AWS4-HMAC-SHA256", now, scope, hashlib.sha256("\n".join(request).encode()).hexdigest()]
        signature = f"AWS4{self._setting('secret-key')}".encode()
        for part in (*scope.split("/"), "\n".join(statement)):
            signature = hmac.digest(signature, part.encode(), "sha256")
        headers["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={self._setting('access-key')}/{scope}, "
            f"SignedHeaders={signed}, Signature={signature.hex()}"
        )
        with self._client.open(method, f"{path}?{query}".rstrip("?"), body, headers, timeout=30) as response:
            return response.read()
