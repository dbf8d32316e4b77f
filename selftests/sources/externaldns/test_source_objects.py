"""--source service and --source ingress: their names, and their targets."""
import itertools

import pytest

from support.cluster import path_of
from support.externaldns import (NEW, OLD, annotated, balancer, expect_served, ingress, problems,
                                 records)
from support.net import NODE, eventually
from support.objects import service
from support.wiredns import endpoint

BOTH = ["--source", "service", "--source", "ingress"]


def test_services_by_annotation(net, cluster, sources):
    node = sources.node(*BOTH, "--attach", "veth0")
    web = sources.balance(annotated(balancer("web"), hostname="a.test., b.test", ttl="1m30.9s",
                                    internal_hostname="in.test"), "192.0.2.1", "2001:db8::1")
    sources.balance(annotated(balancer("cloud"), OLD, hostname="cloud.test", ttl="60"),
                    "lb.example")
    sources.balance(annotated(annotated(balancer("both"), hostname="new.test"), OLD,
                              hostname="old.test", target="192.0.2.7,192.0.2.8"), "192.0.2.2")
    sources.balance(annotated(balancer("fixed", externalIPs=["192.0.2.9"]), hostname="fixed.test",
                              ttl="1d"), "192.0.2.3")
    sources.balance(annotated(balancer("mixed"), hostname="mixed.test"), "lb.example", "192.0.2.4")
    sources.balance(annotated(balancer("theirs"), hostname="theirs.test", controller="x"),
                    "192.0.2.5")
    cluster.create(
        annotated(balancer("waiting"), hostname="waiting.test"),
        annotated(service("plain", "10.96.0.21", "fd00:96::21"), hostname="no.test",
                  internal_hostname="plain.test", controller="dns-controller"),
        annotated(service("alias", externalName="db.example"), hostname="alias.test"))
    expect_served(
        node, *(f"{name}.test. 90 {data}" for name in "ab"
                for data in ("A 192.0.2.1", "AAAA 2001:db8::1")),
        f"in.test. 90 A {web['spec']['clusterIP']}", "cloud.test. 60 CNAME lb.example.",
        "new.test. 300 A 192.0.2.7", "new.test. 300 A 192.0.2.8", "fixed.test. 300 A 192.0.2.9",
        "mixed.test. 300 A 192.0.2.4", "plain.test. 300 A 10.96.0.21",
        "alias.test. 300 CNAME db.example.")
    assert problems(node) == [
        "invalid: Service default/fixed: the ttl annotation is neither seconds nor a duration "
        "such as 10m, so the default applies",
        "invalid: Service default/mixed: mixed.test. CNAME: a name with a CNAME can have no "
        "other record",
        "pending: Service default/waiting: the hostname annotation (waiting.test): the object has "
        "no targets, such as a load balancer's address or a target annotation"]
    node.settle()
    with node.counting(kernel=1):
        assert net.pod.run("dig", f"@{NODE[4]}", "+short", "a.test") == "192.0.2.1\n"
    cluster.patch(web, {"metadata": {"annotations": {NEW + "hostname": None}}})
    sources.expect(node, "a.test", "SERVFAIL")


@pytest.mark.parametrize("kinds", itertools.combinations(["crd", "service", "ingress"], 2),
                         ids="-".join)
def test_of_two_kinds_with_one_name_and_age_the_first_wins(cluster, sources, kinds):
    def make(kind, target):
        if kind == "crd":
            return records("twin", endpoint("twin.test", "A", target))
        return annotated(balancer("twin") if kind == "service" else ingress("twin", "twin.test"),
                         hostname="twin.test", target=target)

    def create_in_one_second():
        cluster.delete_created()
        cluster.create(*(pair := [make(kinds[1], "192.0.2.2"), make(kinds[0], "192.0.2.1")]))
        return len({cluster.call("GET", path_of(each))["metadata"]["creationTimestamp"]
                    for each in pair}) == 1

    eventually(create_in_one_second, 30)
    expect_served(sources.node("--source", "crd,service,ingress"), "twin.test. 300 A 192.0.2.1")


def test_ingresses(sources):
    def add(name, **annotations):
        sources.balance(annotated(ingress(name, f"rule.{name}.test", tls=[f"tls.{name}.test"]),
                                  hostname=f"note.{name}.test", **annotations), "192.0.2.1")

    add("all")
    add("spec", ingress_hostname_source="Defined-Hosts-Only")
    add("note", ingress_hostname_source="annotation-only", target="edge.example")
    add("none", ingress_hostname_source="other")
    sources.balance(ingress("wild", "*.wild.test", "rule.all.test"), "192.0.2.1")
    node = sources.node(*BOTH)
    expect_served(node, "note.note.test. 300 CNAME edge.example.", *(
        f"{name}.test. 300 A 192.0.2.1"
        for name in ("rule.all", "tls.all", "note.all", "rule.spec", "tls.spec", "*.wild")))
    # Sharing a host and its address is no conflict.
    assert [line.split(":")[1] for line in problems(node)] == [" Ingress default/none"]


def test_the_three_sources_of_names_in_their_order(cluster, sources):
    older = {"zalando.org/dnsname": "mate.test", "domainName": "m1.test, m2.test"}
    first, second, third = balancer("first"), balancer("second"), balancer("third")
    first["metadata"]["annotations"] = {**older, NEW + "hostname": "own.test"}
    second["metadata"].update(annotations={**older, NEW + "ttl": "9"}, labels={"dns": "route53"})
    for number, made in enumerate((first, second, third, ingress("fourth")), 1):
        sources.balance(made, f"192.0.2.{number}")
    cluster.create(service("inner", "10.96.0.21"))
    template = "--fqdn-template={{.Name}}.my-org.com"
    rest = ["own.test. 300 A 192.0.2.1", "third.my-org.com. 300 A 192.0.2.3",
            "fourth.my-org.com. 300 A 192.0.2.4"]
    expect_served(sources.node(*BOTH, template, "--compatibility=mate"),
                  *rest, "mate.test. 300 A 192.0.2.2")
    expect_served(sources.node(*BOTH, template, "--compatibility=molecule"),
                  *rest, "m1.test. 300 A 192.0.2.2", "m2.test. 300 A 192.0.2.2")
    expect_served(
        sources.node("--source=service", "--combine-fqdn-annotation", "--publish-internal-services",
                     '--fqdn-template={{if eq .Name "first" "inner"}}'
                     '{{.Name}}.{{.Namespace}}.t,{{end}}',
                     "--fqdn-template={{with .Labels.dns}}{{. | toLower}}.t.{{end}}"),
        rest[0], "first.default.t. 300 A 192.0.2.1", "inner.default.t. 300 A 10.96.0.21",
        "route53.t. 9 A 192.0.2.2")


def add_node(cluster, name, internal, external=None, **spec):
    made = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "spec": spec,
            "status": {"addresses": [{"type": "InternalIP", "address": internal}] + (
                [{"type": "ExternalIP", "address": external}] if external else [])}}
    cluster.create(made)
    return made


def add_pod(cluster, name, number, is_ready=True, **spec):
    made = {"apiVersion": "v1", "kind": "Pod",
            "metadata": {"name": name, "namespace": "default", "labels": {"app": "db"}},
            "spec": {"nodeName": f"n{number}", "containers": [{"name": "c", "image": "none"}],
                     **spec}}
    cluster.create(made)
    cluster.patch(made, {"status": {
        "phase": "Running", "podIP": f"10.244.1.{number}", "hostIP": f"10.0.0.{number}",
        "conditions": [{"type": "Ready", "status": str(is_ready)}]}}, "/status")
    return made


@pytest.mark.threads
def test_targets_that_are_pods_or_nodes(cluster, sources):
    def watched():
        return {each["name"] for each in node.ctl("status")["externaldns"]["watches"]
                if each["name"].startswith("targets")}

    def add(name, *address, notes={}, **spec):
        made = annotated(service(name, *address, selector={"app": "db"}, **spec),
                         hostname=f"{name}.test", **notes)
        cluster.create(made)
        return made

    def expect(**wanted):
        for name, addresses in wanted.items():
            sources.expect(node, f"{name.replace('_', '.')}.test", addresses.split())

    node = sources.node("--source=service")
    assert watched() == set()
    nodes = [add_node(cluster, "n1", "10.0.0.1", "192.0.2.1"), add_node(cluster, "n2", "10.0.0.2"),
             add_node(cluster, "n3", "10.0.0.3", "192.0.2.3", unschedulable=True)]
    pods = [add_pod(cluster, "db-0", 1, is_ready=False, hostname="zero"),
            add_pod(cluster, "db-1", 2)]
    ports = [{"port": 80, "nodePort": 30080}]
    services = [
        add("ready"), add("all", publishNotReadyAddresses=True),
        add("hosts", notes={"endpoints_type": "HostIP"}),
        add("outer", notes={"endpoints_type": "NodeExternalIP"}, publishNotReadyAddresses=True),
        add("port", "10.96.0.31", type="NodePort", ports=ports),
        add("private", "10.96.0.32", type="NodePort", notes={"access": "private"}),
        add("local", "10.96.0.33", type="NodePort", externalTrafficPolicy="Local")]
    expect(ready="10.244.1.2", all="10.244.1.1 10.244.1.2", zero_all="10.244.1.1", hosts="10.0.0.2",
           outer="192.0.2.1", port="192.0.2.1", private="10.0.0.1 10.0.0.2", local="10.0.0.2")
    eager = sources.node("--source=service", "--always-publish-not-ready-addresses")
    assert sources.answer(eager, "ready.test") == ["10.244.1.1", "10.244.1.2"]
    assert sources.answer(node, "_port._tcp.port.test", "SRV") == ["0 50 30080 port.test."]
    assert watched() == {"targets' nodes", "targets' pods in default",
                         "targets' endpointslices in default"}

    cluster.patch(pods[0], {"metadata": {"annotations": {NEW + "target": "192.0.2.99"}}})
    cluster.call("DELETE", path_of(pods[1]) + "?gracePeriodSeconds=0")
    cluster.patch(nodes[2], {"spec": {"unschedulable": False}})
    expect(all="192.0.2.99", port="192.0.2.1 192.0.2.3", local="192.0.2.1")
    cluster.delete(*services)
    expect_served(node)
    eventually(lambda: watched() == set())
