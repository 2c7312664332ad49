"""The systemd units, and the configuration of HAProxy and Keepalived."""

from __future__ import annotations

from collections.abc import Mapping

from cdktf_k3s.runtime import layout
from cdktf_k3s.spec.handover import API_PORT, API_PORT_BEHIND_HAPROXY
from cdktf_k3s.spec.machine import Role


def host_port(address: str, port: int) -> str:
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


def k3s_unit(role: Role, binary: str) -> str:
    return f"""\
[Unit]
Description=k3s {role}
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
Type=notify
# Left to itself, a server that was removed from etcd would join again.
ExecCondition=/usr/bin/test ! -e {layout.LEAVING} -a ! -e {layout.TOMBSTONE}
EnvironmentFile=-/etc/default/k3s
ExecStartPre=-/sbin/modprobe -a br_netfilter overlay
ExecStart={binary} {role}
Restart=always
RestartSec=2
TimeoutStartSec=infinity
TimeoutStopSec=30
# Containers outlive a restart of k3s.
KillMode=process
Delegate=yes
TasksMax=infinity
LimitNPROC=infinity
LimitNOFILE=1048576

[Install]
WantedBy=multi-user.target
"""


def haproxy_unit(container_image: str | None) -> str:
    if container_image:
        folder = layout.HAPROXY_FOLDER
        service = f"""\
ExecStart=/usr/bin/podman run --rm --replace --name k3s-haproxy --network host --user 0 \\
  --volume {folder}:{folder}:ro,z {container_image} haproxy -W -db -f {layout.HAPROXY_CONFIG}
ExecReload=/usr/bin/podman kill --signal USR2 k3s-haproxy
ExecStop=/usr/bin/podman kill --signal TERM k3s-haproxy"""
    else:
        service = f"""\
Type=notify
ExecStart=/usr/sbin/haproxy -Ws -f {layout.HAPROXY_CONFIG}
ExecReload=/bin/kill -USR2 $MAINPID
KillMode=mixed"""
    return f"""\
[Unit]
Description=Balances the Kubernetes API over the k3s servers
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
{service}
SuccessExitStatus=143
Restart=always
RestartSec=1

[Install]
WantedBy=multi-user.target
"""


def haproxy_config(servers: Mapping[str, str], ipv6: bool) -> str:
    backends = "".join(
        f"  server {name} {host_port(address, API_PORT_BEHIND_HAPROXY)}\n" for name, address in sorted(servers.items())
    )
    return f"""\
global
  user haproxy
  maxconn 8000
  hard-stop-after 30m

defaults
  mode tcp
  balance leastconn
  option redispatch 1
  retries 3
  timeout connect 1s
  timeout check 1s
  timeout client 4h
  timeout server 4h

frontend api
  bind {f":::{API_PORT} v4v6" if ipv6 else f":{API_PORT}"}
  # A server that is not ready is better than none, and no fault of the check can then take the API down.
  use_backend alive if {{ nbsrv(ready) eq 0 }}
  default_backend ready

backend ready
  option httpchk GET /readyz
  default-server check check-ssl verify none crt {layout.HAPROXY_CERTIFICATE} inter 1s fastinter 250ms fall 2 rise 2
{backends}
backend alive
  default-server check check-ssl verify none inter 3s fall 2 rise 1
{backends}"""


def keepalived_unit() -> str:
    return f"""\
[Unit]
Description=Keeps the Kubernetes API's virtual IP on a server that runs HAProxy
BindsTo={layout.HAPROXY_UNIT}
After={layout.HAPROXY_UNIT}
StartLimitIntervalSec=0

[Service]
ExecStart=/usr/sbin/keepalived --dont-fork --log-console --vrrp --use-file {layout.KEEPALIVED_CONFIG} \\
  --pid /run/k3s-keepalived.pid --vrrp_pid /run/k3s-keepalived-vrrp.pid
ExecReload=/bin/kill -HUP $MAINPID
Restart=always
RestartSec=1

[Install]
WantedBy={layout.HAPROXY_UNIT}
"""


def keepalived_config(virtual_ip: str, router_id: int, interface: str, virtual_ip_interface: str) -> str:
    return f"""\
global_defs {{
  vrrp_version 3
  vrrp_garp_master_refresh 30
}}

vrrp_instance k3s_api {{
  state BACKUP
  nopreempt
  priority 100
  advert_int 0.5
  interface {interface}
  virtual_router_id {router_id}
  virtual_ipaddress {{
    {virtual_ip} dev {virtual_ip_interface}
  }}
}}
"""
