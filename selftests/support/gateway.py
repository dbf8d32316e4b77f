"""Gateway API's CRDs and objects. The tests write the statuses that a Gateway's controller would.

The CRDs have the real ones' fields and defaults, as far as DNS needs them. If the folder in
WIREDNS_CRDS has Gateway API's own files, their schemas are used instead.
"""
import os
import pathlib

import yaml

from support.net import eventually

GROUP = "gateway.networking.k8s.io"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
ROUTE_KINDS = ["HTTPRoute", "GRPCRoute", "TLSRoute", "TCPRoute", "UDPRoute"]
ROUTE_SOURCES = [f"gateway-{kind.lower()}" for kind in ROUTE_KINDS]
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
ANY = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def mapping(*required, **properties):
    return {"type": "object", "required": list(required), "properties": properties}


def list_of(item, most):
    return {"type": "array", "items": item, "maxItems": most}


def defaulted(schema, value):
    return {**schema, "default": value}


HOSTNAME = {**TEXT, "pattern": r"^(\*\.)?[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"}
REFERENCE = mapping("name", group=defaulted(TEXT, GROUP), kind=defaulted(TEXT, "Gateway"),
                    namespace=TEXT, name=TEXT, sectionName=TEXT, port=NUMBER)
ALLOWED_ROUTES = defaulted(mapping(
    kinds=list_of(mapping("kind", group=defaulted(TEXT, GROUP), kind=TEXT), 8),
    namespaces=defaulted(mapping(selector=ANY, **{"from": defaulted(TEXT, "Same")}),
                         {"from": "Same"})), {"namespaces": {"from": "Same"}})
LISTENER = mapping("name", "port", "protocol", name=TEXT, port=NUMBER, protocol=TEXT,
                   hostname=HOSTNAME, tls=ANY, allowedRoutes=ALLOWED_ROUTES)
PARENT = mapping("parentRef", "controllerName", parentRef=REFERENCE, controllerName=TEXT,
                 conditions=list_of(ANY, 8))


def plural_of(kind):
    return kind.lower() + "s"


def schema_of(kind):
    file = pathlib.Path(os.environ.get("WIREDNS_CRDS", "/"), f"{GROUP}_{plural_of(kind)}.yaml")
    if file.exists():
        return yaml.safe_load(file.read_text())["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    if kind == "Gateway":
        return mapping(
            "spec", spec=mapping("gatewayClassName", "listeners", gatewayClassName=TEXT,
                                 listeners=list_of(LISTENER, 64)),
            status=mapping(addresses=list_of(
                mapping("value", type=defaulted(TEXT, "IPAddress"), value=TEXT), 16)))
    names = {} if kind in ("TCPRoute", "UDPRoute") else {"hostnames": list_of(HOSTNAME, 16)}
    return mapping(
        "spec", spec=mapping(parentRefs=list_of(REFERENCE, 32), rules=list_of(ANY, 16), **names),
        status=mapping("parents", parents=list_of(PARENT, 32)))


def serve_versions(cluster, kind, *versions):
    """Installs or changes the CRD. It serves these versions, and no longer any other."""
    name = f"{plural_of(kind)}.{GROUP}"
    known = ["v1", "v1beta1", "v1alpha3", "v1alpha2"]
    schema = {"openAPIV3Schema": schema_of(kind)}
    crd = {
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": name, "annotations": {"api-approved.kubernetes.io": "unapproved"}},
        "spec": {"group": GROUP, "scope": "Namespaced",
                 "names": {"kind": kind, "plural": plural_of(kind)},
                 "versions": [{"name": each, "served": each in versions, "storage": each == "v1",
                               "subresources": {"status": {}}, "schema": schema}
                              for each in known]}}
    cluster.call("PATCH", f"{CRDS}/{name}?fieldManager=test", crd, "application/apply-patch+yaml")
    eventually(lambda: {each for each in known if cluster.request(
        "GET", f"/apis/{GROUP}/{each}/{plural_of(kind)}")[0] == 200} == set(versions))


def listener(name, protocol="HTTP", port=80, hostname=None, allows=None, kinds=()):
    """`allows` is All, or the labels that a namespace must have."""
    namespaces = ({"from": "Selector", "selector": {"matchLabels": allows}}
                  if isinstance(allows, dict) else {"from": allows})
    tls = {"HTTPS": {"certificateRefs": [{"name": "cert"}]}, "TLS": {"mode": "Passthrough"}}
    return {"name": name, "protocol": protocol, "port": port, "hostname": hostname,
            "tls": tls.get(protocol),
            "allowedRoutes": {"namespaces": namespaces, "kinds": [{"kind": k} for k in kinds]}}


def gateway(name, *listeners, space="default", version="v1", **metadata):
    return {"apiVersion": f"{GROUP}/{version}", "kind": "Gateway",
            "metadata": {"name": name, "namespace": space, **metadata},
            "spec": {"gatewayClassName": "any", "listeners": list(listeners)}}


def route(name, parents, *hostnames, kind="HTTPRoute", space="default", version="v1"):
    """`parents` is a Gateway's name, a parentRef, or a list of those."""
    parents = parents if isinstance(parents, list) else [parents]
    return {"apiVersion": f"{GROUP}/{version}", "kind": kind,
            "metadata": {"name": name, "namespace": space},
            "spec": {"parentRefs": [each if isinstance(each, dict) else {"name": each}
                                    for each in parents],
                     "hostnames": list(hostnames) or None,
                     "rules": [{"backendRefs": [{"name": "web", "port": 80}]}]}}


def set_addresses(cluster, made, *addresses):
    cluster.patch(made, {"status": {"addresses": [
        {"type": "Hostname" if each[-1].isalpha() else "IPAddress", "value": each}
        for each in addresses]}}, "/status")


def set_accepted(cluster, made, status="True"):
    conditions = [{"type": kind, "status": value, "reason": kind, "message": "",
                   "lastTransitionTime": "2026-01-01T00:00:00Z"}
                  for kind, value in (("ResolvedRefs", "True"), ("Accepted", status))]
    cluster.patch(made, {"status": {"parents": [
        {"parentRef": each, "controllerName": "example.com/gateway", "conditions": conditions}
        for each in made["spec"]["parentRefs"]]}}, "/status")


def add_gateway(cluster, made, *addresses):
    cluster.create(made)
    set_addresses(cluster, made, *addresses)
    return made


def add_routes(cluster, *routes):
    """Each is accepted by all its parents."""
    for made in routes:
        cluster.create(made)
        set_accepted(cluster, made)
    return routes
