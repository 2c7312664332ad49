"""`k3s etcd-snapshot` and `k3s token rotate`: both ask a running server."""

import json

from . import log
from .https import Client
from .options import Options
from .tokens import sign_in

OPERATIONS = {"save": "save", "prune": "prune", "delete": "delete", "ls": "list", "list": "list", "l": "list"}


def etcd_snapshot(operation: str, options: Options) -> None:
    if operation not in OPERATIONS:
        raise log.Fatal(f"No help topic for '{operation}'")
    if operation == "save" and options.positional:
        raise log.Fatal("this command does not take any arguments")
    request = {
        "operation": OPERATIONS[operation],
        "names": options.positional if operation == "delete" else [options.text("name")],
        "flags": {name: value for name, value in options.given.items() if name.startswith(("etcd-s3", "etcd-snap"))},
    }
    reply = _server(options, "etcd-server", "etcd-token").call("POST", "/db/snapshot", request, timeout=120)
    for outcome in ("saved", "deleted"):
        for name in reply.get(outcome, []):
            log.info(f"Snapshot {name} {outcome}.")
    if "items" in reply:
        items = sorted(reply["items"], key=lambda item: item["status"]["creationTime"])
        if options.text("output") == "json":
            print(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent=4))
            return
        print("Name Location Size Created")
        for spec, status in ((item["spec"], item["status"]) for item in items):
            print(spec["snapshotName"], spec["location"], status["size"], status["creationTime"])


def rotate_token(options: Options) -> None:
    _server(options, "server", "token").call("PUT", "/v1-k3s/token", {"newToken": options.text("new-token")})
    print("Token rotated, restart k3s nodes with new token")


def _server(options: Options, url_flag: str, token_flag: str) -> Client:
    token = options.text(token_flag) or (options.server_dir / "token").read_text().strip()
    return sign_in(options.text(url_flag), token, "server")
