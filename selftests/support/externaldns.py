"""Objects that are written for ExternalDNS, and daemons that read them under the chart's roles."""
import contextlib
import http.client
import itertools
import json
import os
import pathlib
import socket

from support.chart import chart_objects
from support.cluster import collection_of
from support.former import outcome
from support.gateway import ROUTE_SOURCES
from support.net import NODE, eventually
from support.objects import service
from support.wiredns import Daemon, endpoint

NEW, OLD = "external-dns.kubernetes.io/", "external-dns.alpha.kubernetes.io/"
RELEASE = "sources"
# A CRD of DNSEndpoint's shape that checks nothing, and whose plural cannot be guessed.
LOOSE = {"apiVersion": "test.example/v1", "kind": "Entry"}
LOOSE_FLAGS = ["--crd-source-apiversion", "test.example/v1", "--crd-source-kind", "Entry"]
MEDIA_TYPE = "application/external.dns.webhook+json;version=1"
_numbers = itertools.count()


def install(cluster):
    """WIREDNS_CRDS may name a folder with ExternalDNS's own CRD, which is then used instead."""
    crds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    own = "WIREDNS_CRDS" not in os.environ
    if not own:
        file = pathlib.Path(os.environ["WIREDNS_CRDS"]) / "dnsendpoints.externaldns.k8s.io.yaml"
        cluster.call("POST", crds, file.read_bytes(), "application/yaml")
    for each in chart_objects({"externalDns": {
            "sources": ["crd", "service", "ingress", *ROUTE_SOURCES],
            "domainFilter": ["unused"], "installCrd": own,
            "webhook": {"enabled": True, "image": "unused"}}}, RELEASE, "kube-system"):
        if each["kind"] not in ("DaemonSet", "Deployment"):
            cluster.call("POST", collection_of(each), each)
    cluster.call("POST", crds, {"metadata": {"name": "entries.test.example"}, "spec": {
        "group": "test.example", "scope": "Namespaced",
        "names": {"plural": "entries", "kind": "Entry"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {
            "type": "object", "x-kubernetes-preserve-unknown-fields": True}}}]}})
    # A kind's cache is made at its first request, and until then its watches get 429.
    for path in ("externaldns.k8s.io/v1alpha1/dnsendpoints", "test.example/v1/entries"):
        eventually(lambda: cluster.request("GET", f"/apis/{path}?resourceVersion=0")[0] == 200)
    return [cluster.kubeconfig_for(cluster.folder / f"{name}.conf", {"token": cluster.token(name)})
            for name in (RELEASE, f"{RELEASE}-controller")]


def records(name, *endpoints, space="default", **metadata):
    return {"apiVersion": "externaldns.k8s.io/v1alpha1", "kind": "DNSEndpoint",
            "metadata": {"name": name, "namespace": space, **metadata},
            "spec": {"endpoints": list(endpoints)}}


def deep(name, count, space="default"):
    """Each of its names has 118 labels, and brings 116 names that no other has."""
    return records(name, *(endpoint(f"{'a.' * 115}n{number}.{name}.test", "A", "10.0.0.1")
                           for number in range(count)), space=space)


def annotated(made, prefix=NEW, **annotations):
    made["metadata"].setdefault("annotations", {}).update(
        {prefix + key.replace("_", "-"): value for key, value in annotations.items()})
    return made


def ingress(name, *hosts, tls=()):
    return {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress",
            "metadata": {"name": name, "namespace": "default"},
            "spec": {"defaultBackend": {"service": {"name": "web", "port": {"number": 80}}},
                     "rules": [{"host": host} for host in hosts], "tls": [{"hosts": list(tls)}]}}


def balancer(name, **spec):
    return service(name, f"10.96.7.{next(_numbers) % 250 + 1}", type="LoadBalancer", **spec)


class Sources:
    """Starts nodes and controllers in the node's namespace, each on a port of its own."""

    def __init__(self, cluster, kubeconfigs, net, folder, stack):
        self.cluster, self.net, self.folder, self.stack = cluster, net, folder, stack
        self.node_config, self.controller_config = kubeconfigs

    def daemon(self, *flags):
        number = next(_numbers)
        (folder := self.folder / f"daemon{number}").mkdir()
        made = self.stack.enter_context(Daemon(self.net.node, folder))
        made.port = 53 if "--attach" in flags else 5400 + number
        made.flags = ["--listen", f"{NODE[4]}:{made.port}", "--lease", f"kube-system/{RELEASE}",
                      "--order", "fixed", "--openshift-dns", "off", "--cluster-dns", "none", *flags]
        return made

    def start(self, made):
        made.start()
        eventually(lambda: "objects are loaded" in made.log, 30)
        made.settle()
        return made

    def node(self, *flags):
        return self.start(self.daemon("--kubeconfig", self.node_config, *flags))

    def controller(self, *flags):
        made = self.start(self.daemon("--kubeconfig", self.controller_config, "--controller",
                                      "--name-resolver-refresh", "off", *flags))
        eventually(lambda: "is ours" in made.log, 30)
        return made

    def balance(self, made, *points):
        """Creates it, with these addresses or host names as its load balancer's."""
        self.cluster.create(made)
        self.cluster.patch(made, {"status": {"loadBalancer": {"ingress": [
            {"hostname" if point[-1].isalpha() else "ip": point} for point in points]}}}, "/status")
        return made

    def answer(self, node, name, kind="A"):
        return outcome(self.net.pod, NODE[4], name, kind, port=node.port)

    def expect(self, node, name, wanted, kind="A"):
        eventually(lambda: self.answer(node, name, kind) == wanted, 10, 0.02)

    def events(self, made):
        return [(each["type"], each["reason"], each["message"]) for each in self.cluster.call(
            "GET", f"/api/v1/events?fieldSelector=involvedObject.name={made['metadata']['name']}"
        )["items"]]


def served(daemon, origin="externaldns"):
    return sorted(f"{each['name']} {each['ttl']} {each['type']} {each['data']}"
                  for each in daemon.ctl("record", "show")
                  if each["served"] and each["owner"].startswith(origin))


def expect_served(daemon, *lines):
    eventually(lambda: served(daemon) == sorted(lines), 10, 0.05)


def problems(daemon):
    return [f"{each['verdict']}: {each['object'] or each['source']}: {each['reason']}"
            for each in daemon.ctl("problem", "show")]


def call_webhook(namespace, method, path, body=None, port=8888, **headers):
    """Returns the status, the Content-Type and the body, as ExternalDNS would see them."""
    connection = http.client.HTTPConnection("localhost")
    connection.sock = namespace.client("127.0.0.1", port, socket.SOCK_STREAM, seconds=30)
    with contextlib.closing(connection):
        connection.request(method, path,
                           json.dumps(body) if isinstance(body, (dict, list)) else body,
                           {"Accept": MEDIA_TYPE, "Content-Type": MEDIA_TYPE, **headers})
        reply = connection.getresponse()
        media, text = reply.getheader("Content-Type"), reply.read().decode()
    return reply.status, media, json.loads(text) if media == MEDIA_TYPE else text
