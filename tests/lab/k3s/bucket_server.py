"""A stand-in for S3 that k3s can back up to: one bucket, over plain HTTP. It checks the access key, not signatures."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit
from xml.sax.saxutils import escape


class BucketServer(ThreadingHTTPServer):
    """Make it inside `with lab.operator.entered()`. It serves until `shutdown()`."""

    def __init__(self, address: str, bucket: str, access_key: str) -> None:
        super().__init__((address, 0), _Handler)
        self.endpoint = f"{address}:{self.server_port}"
        self.bucket = bucket
        self.access_key = access_key
        self.objects: dict[str, bytes] = {}
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    server: BucketServer

    def answer(self) -> None:
        status, body = self._serve(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        self.send_response_only(status)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_PUT = do_DELETE = answer

    def _serve(self, content: bytes) -> tuple[int, bytes]:
        url, objects = urlsplit(self.path), self.server.objects
        bucket, _, key = unquote(url.path)[1:].partition("/")
        if f"Credential={self.server.access_key}/" not in self.headers.get("Authorization", ""):
            return 403, b"InvalidAccessKeyId"
        if bucket != self.server.bucket:
            return 404, b"NoSuchBucket"
        if self.command == "PUT":
            objects[key] = content
            return 200, b""
        if self.command == "DELETE":
            objects.pop(key, None)
            return 204, b""
        if key:
            return (200, objects[key]) if key in objects else (404, b"NoSuchKey")
        (prefix,) = parse_qs(url.query).get("prefix", [""])
        entries = "".join(
            f"<Contents><Key>{escape(name)}</Key><Size>{len(data)}</Size></Contents>"
            for name, data in list(objects.items())
            if name.startswith(prefix)
        )
        return 200, f"<ListBucketResult>{entries}</ListBucketResult>".encode()
