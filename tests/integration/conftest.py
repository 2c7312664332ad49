import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.integration.api_server import ETCD, KUBE_APISERVER, ApiServer
from tests.lab import addons
from tests.tools import IN_CI


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    """Shared: a test that needs an empty cluster takes `empty_api`."""
    if not (ETCD.exists() and KUBE_APISERVER.exists()) and not IN_CI:
        pytest.skip("etcd and kube-apiserver are installed on Linux only, by `make test`")
    server = ApiServer(tmp_path_factory.mktemp("api"))
    try:
        server.start()
        yield server
    finally:
        server.stop()


@pytest.fixture
def empty_api(api):
    api.rebuild()
    return api


@pytest.fixture(scope="session")
def addon_sections(tmp_path_factory):
    """The add-ons' settings for a stand-in chart and Flux's manifests, which are served on loopback."""

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    root = tmp_path_factory.mktemp("www")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=root)) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield addons.publish_files(root, f"http://127.0.0.1:{server.server_port}")
        server.shutdown()
