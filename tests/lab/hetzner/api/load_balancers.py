"""Load balancers. They exist in the API only: they forward no traffic."""

from tests.lab.hetzner.api.attachments import new_attachment
from tests.lab.hetzner.api.common import Effect, action, basics, change_protection, collection, named, setting
from tests.lab.hetzner.api.routing import Call, route
from tests.lab.hetzner.catalog import INCLUDED_TRAFFIC
from tests.lab.hetzner.errors import ApiError, Json, invalid, not_found, over_limit
from tests.lab.hetzner.labels import Selector
from tests.lab.hetzner.project import Project
from tests.lab.hetzner.resources import LoadBalancer, Server


def view(project: Project, balancer: LoadBalancer) -> Json:
    return basics(balancer) | {
        "public_net": {
            "enabled": balancer.public_interface,
            "ipv4": {"ip": balancer.public_ip, "dns_ptr": None},
            "ipv6": {"ip": f"{balancer.public_ipv6}1", "dns_ptr": None},
        },
        "private_net": [{"network": each.network.id, "ip": each.ip} for each in balancer.attachments],
        "location": project.catalog.location(balancer.location),
        "load_balancer_type": project.catalog.load_balancer_type(balancer.load_balancer_type),
        "protection": {"delete": balancer.protected},
        "services": list(balancer.services.values()),
        "targets": [_target_view(project, target) for target in balancer.targets],
        "algorithm": {"type": balancer.algorithm},
        "outgoing_traffic": None,
        "ingoing_traffic": None,
        "included_traffic": INCLUDED_TRAFFIC,
    }


def _target_view(project: Project, target: Json) -> Json:
    def resolved(server: Server) -> Json:
        private = target["use_private_ip"]
        address = {"id": server.id, "ip": (server.private_ip if private else server.public_ip) or ""}
        return {"type": "server", "server": address, "health_status": [], "use_private_ip": private}

    if target["type"] == "server":
        return resolved(project.get(Server, target["server"]["id"]))
    return target | {"targets": [resolved(each) for each in project.selected(target["label_selector"]["selector"])]}


collection(LoadBalancer, view)
action(LoadBalancer, "change_protection")(change_protection)


@route("POST", "/load_balancers")
def create(call: Call) -> Json:
    project, body = call.project, call.body
    in_zone = (each["name"] for each in project.catalog.locations if each["network_zone"] == body["network_zone"])
    ipv4, ipv6 = project.free_public_addresses()
    balancer = LoadBalancer(
        **named(call),
        location=project.catalog.location(body.get("location") or next(in_zone, ""))["name"],
        load_balancer_type=project.catalog.load_balancer_type(body["load_balancer_type"])["name"],
        public_ip=ipv4,
        public_ipv6=ipv6,
        algorithm=body.get("algorithm", {}).get("type", "round_robin"),
        public_interface=body.get("public_interface", True),
    )
    if body.get("network"):
        balancer.attachments.append(new_attachment(project, balancer, body))
    for service in body.get("services", []):
        _adding_service(Call(project, service), balancer)()
    for target in body.get("targets", []):
        _adding_target(Call(project, target), balancer)()
    project.add(balancer)
    return {"load_balancer": view(project, balancer), "action": project.actions.start("create_load_balancer", balancer)}


@route("DELETE", "/load_balancers/{id}")
def delete(call: Call) -> None:
    call.project.remove(call.project.get(LoadBalancer, call.id))


def _adding_service(call: Call, balancer: LoadBalancer) -> Effect:
    if call.body["protocol"] != "tcp":
        raise NotImplementedError("only tcp services are simulated")
    port = call.body["listen_port"]
    if port in balancer.services:
        raise ApiError(412, "source_port_already_used", "the source port is already in use")
    if len(balancer.services) >= call.project.catalog.load_balancer_type(balancer.load_balancer_type)["max_services"]:
        raise over_limit("load_balancer_services")
    check = {"protocol": "tcp", "port": call.body["destination_port"], "interval": 15, "timeout": 10, "retries": 3}
    return lambda: balancer.services.update({port: _merged({"proxyprotocol": False, "health_check": check}, call.body)})


def _merged(service: Json, changes: Json) -> Json:
    return service | changes | {"health_check": service["health_check"] | changes.get("health_check", {})}


def _service_port(call: Call, balancer: LoadBalancer) -> int:
    if call.body["listen_port"] not in balancer.services:
        raise not_found("service")
    return int(call.body["listen_port"])


action(LoadBalancer, "add_service")(_adding_service)


@action(LoadBalancer, "update_service")
def update_service(call: Call, balancer: LoadBalancer) -> Effect:
    port = _service_port(call, balancer)
    return lambda: balancer.services.update({port: _merged(balancer.services[port], call.body)})


@action(LoadBalancer, "delete_service")
def delete_service(call: Call, balancer: LoadBalancer) -> Effect:
    port = _service_port(call, balancer)
    return lambda: balancer.services.pop(port)


def _other_targets(balancer: LoadBalancer, target: Json) -> list[Json]:
    kind = target["type"]
    return [each for each in balancer.targets if each.get(kind) != target[kind]]


def _adding_target(call: Call, balancer: LoadBalancer) -> Effect:
    kind, private = call.body["type"], call.body.get("use_private_ip", False)
    if _other_targets(balancer, call.body) != balancer.targets:
        raise ApiError(422, "target_already_defined", "the target is already defined")
    if private and not balancer.attachments:
        raise ApiError(422, "load_balancer_not_attached_to_network", "the load balancer is in no network")
    if not private and not balancer.public_interface:
        raise ApiError(422, "load_balancer_public_interface_disabled", "the public interface is disabled")
    if kind == "label_selector":
        Selector(call.body[kind]["selector"])
    elif kind != "server":
        raise invalid("type", "the address does not belong to this account")
    elif not call.project.get(Server, call.body[kind]["id"]).attachments and private:
        raise ApiError(422, "resolve_cloud_private_targets_error", "the server is not in the load balancer's network")
    return lambda: balancer.targets.append({"type": kind, kind: call.body[kind], "use_private_ip": private})


action(LoadBalancer, "add_target")(_adding_target)


@action(LoadBalancer, "remove_target")
def remove_target(call: Call, balancer: LoadBalancer) -> Effect:
    return setting(balancer, "targets", _other_targets(balancer, call.body))


@action(LoadBalancer, "change_algorithm")
def change_algorithm(call: Call, balancer: LoadBalancer) -> Effect:
    return setting(balancer, "algorithm", call.body["type"])


@action(LoadBalancer, "change_type")
def change_type(call: Call, balancer: LoadBalancer) -> Effect:
    wanted = call.project.catalog.load_balancer_type(call.body["load_balancer_type"])
    return setting(balancer, "load_balancer_type", wanted["name"])


@action(LoadBalancer, "enable_public_interface")
def enable_public_interface(call: Call, balancer: LoadBalancer) -> Effect:
    return setting(balancer, "public_interface", True)


@action(LoadBalancer, "disable_public_interface")
def disable_public_interface(call: Call, balancer: LoadBalancer) -> Effect:
    if not balancer.attachments:
        raise ApiError(422, "load_balancer_not_attached_to_network", "the load balancer is in no network")
    if not all(target["use_private_ip"] for target in balancer.targets):
        raise ApiError(422, "targets_without_use_private_ip", "some targets use their public address")
    return setting(balancer, "public_interface", False)
