"""Passes bytes both ways between two sockets."""

import select
import socket
from collections.abc import Callable


def relay(client: socket.socket, upstream: socket.socket, is_wanted: Callable[[], bool] = lambda: True) -> None:
    """Until either end hangs up, or it is no longer wanted."""
    other = {client: upstream, upstream: client}
    for end in other:
        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    while is_wanted():
        for end in select.select(other, [], [], 1)[0]:
            if not (data := end.recv(65536)):
                return
            other[end].sendall(data)
