"""An SSH server on loopback. It lets anyone in, and answers every command with "ran"."""

import asyncio
import threading
from contextlib import contextmanager

import asyncssh


class _Open(asyncssh.SSHServer):
    def begin_auth(self, username):
        return False


def _answer(process):
    process.stdout.write("ran")
    process.exit(0)


@contextmanager
def ssh_server(host_keys):
    """Yields the port."""

    async def listen():
        return await asyncssh.create_server(_Open, "127.0.0.1", 0, server_host_keys=host_keys, process_factory=_answer)

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(listen())
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield server.get_port()
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        server.close()
        loop.close()
