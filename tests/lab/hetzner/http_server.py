"""Serves a gateway over HTTP on loopback."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.lab.hetzner.gateway import Gateway


class HttpServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, gateway: Gateway) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.gateway = gateway


class _Handler(BaseHTTPRequestHandler):
    server: HttpServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _answer(self) -> None:
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        authorization = self.headers.get("Authorization", "")
        status, headers, reply = self.server.gateway.handle(self.command, self.path, authorization, content)
        self.send_response(status)
        if reply:
            headers |= {"Content-Type": "application/json", "Content-Length": str(len(reply))}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST = do_PUT = do_DELETE = _answer

    def log_message(self, format: str, *args: object) -> None:
        """The gateway keeps the log."""
