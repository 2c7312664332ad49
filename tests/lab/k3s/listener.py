"""The one HTTPS port of a server: nginx sends k3s's own paths to the supervisor, and the rest to the API server."""

from pathlib import Path

from . import lifecycle
from .credentials import Credentials
from .files import write

SUPERVISOR_SOCKET = Path("/run/k3s/supervisor.sock")

# A client's certificate ends here, so its identity goes on in the headers that the API server trusts from its proxy.
CONFIG = """
daemon off;
master_process off;
pid /run/k3s/listener.pid;
error_log stderr crit;
events {{ worker_connections 2048; }}
http {{
  access_log off;
  map $ssl_client_s_dn $user {{ ~CN=([^,]+) $1; }}
  map $ssl_client_s_dn $group {{ ~(?:^|,)O=([^,]+) $1; }}
  map $http_upgrade $upgrading {{ "" ""; default upgrade; }}
  upstream api {{ server 127.0.0.1:{inner_port}; keepalive 16; }}
  server {{
    listen {bind_address}:{port} ssl http2;
    ssl_protocols TLSv1.2 TLSv1.3;
    ssl_certificate {tls}/serving-kube-apiserver.crt;
    ssl_certificate_key {tls}/serving-kube-apiserver.key;
    ssl_client_certificate {tls}/client-ca.crt;
    ssl_verify_client optional;
    keepalive_requests 1000000;
    keepalive_time 1d;
    client_max_body_size 0;
    proxy_http_version 1.1;
    proxy_buffering off;
    proxy_read_timeout 1d;
    error_page 495 = @unauthorized;
    error_page 502 = @starting;
    location @unauthorized {{ return 401 "Unauthorized"; }}
    location @starting {{ return 503 "apiserver not ready"; }}
    location = /ping {{ return 200 "pong"; }}
    location = /cacerts {{ alias {tls}/server-ca.crt; }}
    location ~ ^/(v1-k3s|db)/ {{
      proxy_pass http://unix:{socket};
      proxy_set_header X-Client $remote_addr;
    }}
    location / {{
      proxy_pass https://api;
      proxy_ssl_protocols TLSv1.2 TLSv1.3;
      proxy_ssl_certificate {tls}/client-auth-proxy.crt;
      proxy_ssl_certificate_key {tls}/client-auth-proxy.key;
      proxy_set_header X-Remote-User $user;
      proxy_set_header X-Remote-Group $group;
      proxy_set_header Upgrade $http_upgrade;
      proxy_set_header Connection $upgrading;
    }}
  }}
}}
"""


def start(credentials: Credentials, bind_address: str, port: int, inner_port: int) -> None:
    config = CONFIG.format(
        tls=credentials.folder / "tls",
        bind_address=bind_address or "0.0.0.0",
        port=port,
        inner_port=inner_port,
        socket=SUPERVISOR_SOCKET,
    )
    lifecycle.component("listener", ["nginx", "-e", "stderr", "-c", write(Path("/run/k3s/listener.conf"), config)])
