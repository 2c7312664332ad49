"""The Kubernetes API, with objects as plain dicts."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator, Mapping
from functools import cached_property
from http import HTTPStatus
from typing import TYPE_CHECKING, Any

from cdktf_k3s.runtime.errors import DeployError

if TYPE_CHECKING:
    from kubernetes.client import ApiClient

Object = dict[str, Any]
FIELD_MANAGER = "cdktf-k3s"
_TIMEOUTS = (5, 30)


class Unreachable(DeployError):
    pass


class Rejected(DeployError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def polling(seconds: float) -> Iterator[None]:
    """Yields at once, and then every so often until the time is up."""
    deadline, pause = time.monotonic() + seconds, 0.1
    yield
    while time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(pause * 1.5, 1)
        yield


def dig(value: Any, *path: str) -> Any:
    """The value at a path of keys, or None."""
    for key in path:
        value = value.get(key) if value else None
    return value


def condition(item: Object | None, name: str) -> Object:
    return next((found for found in dig(item, "status", "conditions") or [] if found["type"] == name), {})


def manifest(api_version: str, kind: str, name: str, namespace: str | None = None, **fields: Any) -> Object:
    metadata = {"name": name, **({"namespace": namespace} if namespace else {}), **fields.pop("metadata", {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


class Cluster:
    """Rides out an API that is away for up to `patience` seconds. A kind that is not served has no objects."""

    def __init__(self, connection: Mapping[str, str], patience: float = 45) -> None:
        self._connection = connection
        self._patience = patience
        self._kinds: dict[tuple[str, str], Object] = {}

    @cached_property
    def _client(self) -> ApiClient:
        # Slow to import, and a stack without add-ons never asks anything.
        from kubernetes.client import ApiClient, Configuration
        from kubernetes.config import ConfigException, load_kube_config

        path, context = self._connection["kubeconfig"], self._connection.get("context")
        configuration = Configuration(retries=False)
        try:
            load_kube_config(path, context, configuration, persist_config=False)  # type: ignore[no-untyped-call]
        except ConfigException as error:
            raise DeployError(f"Cannot use the kubeconfig {path}: {error}") from None
        return ApiClient(configuration)

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        content_type: str = "application/json",
        *,
        retry: bool = True,
        **query: object,
    ) -> bytes:
        from kubernetes.client.exceptions import ApiException
        from urllib3.exceptions import HTTPError

        client = self._client
        headers = {"Content-Type": content_type}
        request = client.param_serialize(
            method, path, None, list(query.items()), headers, auth_settings=["BearerToken"]
        )
        for _ in polling(self._patience if retry else 0):
            try:
                response = client.call_api(*request[:3], body, _request_timeout=_TIMEOUTS)
                content: bytes = response.read()  # type: ignore[no-untyped-call]
            except (HTTPError, ApiException) as error:
                cause = " ".join(str(error).split())
                continue
            if response.status < HTTPStatus.BAD_REQUEST:
                return content
            is_status = response.headers.get("Content-Type") == "application/json"
            cause = json.loads(content).get("message", "") if is_status else response.reason
            if response.status < HTTPStatus.INTERNAL_SERVER_ERROR and response.status != HTTPStatus.TOO_MANY_REQUESTS:
                raise Rejected(response.status, f"Kubernetes refused {method} {path}: {cause}")
        raise Unreachable(f"The Kubernetes API at {client.configuration.host} failed {method} {path}: {cause}")

    def _json(self, method: str, path: str | None, *arguments: Any, **query: Any) -> Any:
        """None if there is no such thing."""
        try:
            return json.loads(self.request(method, path, *arguments, **query)) if path else None
        except Rejected as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            return None

    def kinds(self, api_version: str) -> list[Object]:
        """The discovery documents of the kinds in one API version."""
        found = [
            kind for kind in dig(self._json("GET", _root(api_version)), "resources") or [] if "/" not in kind["name"]
        ]
        self._kinds |= {(api_version, kind["kind"]): kind for kind in found}
        return found

    def api_versions(self) -> list[str]:
        return ["v1", *(group["preferredVersion"]["groupVersion"] for group in self._json("GET", "/apis")["groups"])]

    def serves(self, api_version: str, kind: str) -> bool:
        if (api_version, kind) not in self._kinds:
            self.kinds(api_version)
        return (api_version, kind) in self._kinds

    def _path(self, api_version: str, kind: str, namespace: str | None, name: str | None = None) -> str | None:
        if not self.serves(api_version, kind):
            return None
        resource = self._kinds[api_version, kind]
        scope = f"/namespaces/{namespace}" if namespace and resource["namespaced"] else ""
        return f"{_root(api_version)}{scope}/{resource['name']}{f'/{name}' if name else ''}"

    def _path_of(self, item: Object) -> str | None:
        return self._path(item["apiVersion"], item["kind"], item["metadata"].get("namespace"), item["metadata"]["name"])

    def get(self, api_version: str, kind: str, name: str, namespace: str | None = None) -> Object | None:
        return self.live(manifest(api_version, kind, name, namespace))

    def live(self, item: Object) -> Object | None:
        """The cluster's object of the same kind and name."""
        found: Object | None = self._json("GET", self._path_of(item))
        return found

    def find(self, api_version: str, kind: str, namespace: str | None = None, labels: str = "") -> list[Object]:
        items = dig(self._json("GET", self._path(api_version, kind, namespace), labelSelector=labels), "items") or []
        return [{"apiVersion": api_version, "kind": kind, **item} for item in items]

    def apply(self, item: Object) -> None:
        if not (path := self._path_of(item)):
            raise DeployError(f"The cluster does not serve {item['kind']} in {item['apiVersion']}.")
        content_type = "application/apply-patch+yaml"
        self.request("PATCH", path, item, content_type, fieldManager=FIELD_MANAGER, force=True)

    def delete(self, item: Object) -> None:
        self._json("DELETE", self._path_of(item), propagationPolicy="Background")

    def drop_finalizers(self, item: Object, containing: str) -> None:
        """Only those of a controller that is gone: the ones whose names contain the given text."""
        finalizers = item["metadata"].get("finalizers", [])
        kept = [finalizer for finalizer in finalizers if containing not in finalizer]
        if kept != finalizers:
            self.edit_metadata(item, finalizers=kept)

    def edit_metadata(self, item: Object, **fields: object) -> None:
        content_type = "application/merge-patch+json"
        self._json("PATCH", self._path_of(item), {"metadata": fields}, content_type, fieldManager=FIELD_MANAGER)


def _root(api_version: str) -> str:
    return "/api/v1" if api_version == "v1" else f"/apis/{api_version}"
