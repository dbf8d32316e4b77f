"""OpenShift's objects, and CRDs that hold them to the rules that its own do."""
import os
import pathlib

from support.net import eventually

NAME_PATTERN = r"^(\*\.)?([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?\.){2,}$"
TEXT, NUMBER = {"type": "string"}, {"type": "integer", "format": "int32"}
TIME = {"type": "string", "format": "date-time"}
NAME = {**TEXT, "pattern": NAME_PATTERN, "maxLength": 254}


def record(optional=None, **required):
    return {"type": "object", "required": list(required),
            "properties": {**required, **(optional or {})}}


def keyed(key, item):
    return {"type": "array", "items": item, "x-kubernetes-list-type": "map",
            "x-kubernetes-list-map-keys": [key]}


RESOLVED_NAME = record(
    {"resolutionFailures": NUMBER, "conditions": keyed("type", record(
        type=TEXT, status={**TEXT, "enum": ["True", "False", "Unknown"]}, message=TEXT,
        reason={**TEXT, "pattern": "^[A-Za-z]+$"}, lastTransitionTime=TIME))},
    dnsName=NAME,
    resolvedAddresses=keyed("ip", record(ip=TEXT, ttlSeconds=NUMBER, lastLookupTime=TIME)))
STATUS = record({"resolvedNames": keyed("dnsName", RESOLVED_NAME)})
ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
KINDS = {
    "dnsnameresolvers": ("DNSNameResolver", "network.openshift.io", "v1alpha1", "Namespaced",
                         record({"status": STATUS}, spec=record(name=NAME))),
    "dnses": ("DNS", "operator.openshift.io", "v1", "Cluster",
              ANYTHING),
    "networks": ("Network", "config.openshift.io", "v1", "Cluster", ANYTHING)}


def install_crd(cluster, plural):
    """WIREDNS_CRDS may name a folder with OpenShift's own files, which are then used instead."""
    kind, group, version, scope, schema = KINDS[plural]
    path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    if cluster.request("GET", f"{path}/{plural}.{group}")[0] == 200:
        return
    if "WIREDNS_CRDS" in os.environ and plural != "networks":
        [file] = pathlib.Path(os.environ["WIREDNS_CRDS"]).glob(f"*{plural}.crd.yaml")
        cluster.call("POST", path, file.read_bytes(), "application/yaml")
    else:
        cluster.call("POST", path, {
            "metadata": {"name": f"{plural}.{group}"},
            "spec": {"group": group, "scope": scope, "names": {"plural": plural, "kind": kind},
                     "versions": [{"name": version, "served": True, "storage": True,
                                   "subresources": {"status": {}},
                                   "schema": {"openAPIV3Schema": schema}}]}})
    eventually(lambda: cluster.request("GET", f"/apis/{group}/{version}/{plural}")[0] == 200)


def dns_resource(status=None, **spec):
    return {"apiVersion": "operator.openshift.io/v1", "kind": "DNS",
            "metadata": {"name": "default"}, "spec": spec, "status": status or {}}


def server(zone, *upstreams, **plugin):
    return {"name": zone.replace(".", "-"), "zones": [zone],
            "forwardPlugin": {"upstreams": list(upstreams), **plugin}}


def over_tls(name="dns.test", bundle="trusted"):
    return {"transport": "TLS", "tls": {"serverName": name, "caBundle": {"name": bundle}}}


def ca_bundle(authority):
    return {"apiVersion": "v1", "kind": "ConfigMap",
            "metadata": {"name": "trusted", "namespace": "openshift-config"},
            "data": {"ca-bundle.crt": authority.certificate.read_text()}}


def name_resolver(name, subject, space="default"):
    return {"apiVersion": "network.openshift.io/v1alpha1", "kind": "DNSNameResolver",
            "metadata": {"name": name, "namespace": space}, "spec": {"name": subject}}
