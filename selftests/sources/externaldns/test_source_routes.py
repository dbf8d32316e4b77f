"""Gateway API's routes as sources, under the chart's roles."""
import pytest

from support.externaldns import NEW, annotated, expect_served, problems, served
from support.gateway import (CRDS, GROUP, ROUTE_KINDS, ROUTE_SOURCES, add_gateway, add_routes,
                             gateway, listener, route, serve_versions, set_accepted, set_addresses)
from support.net import NODE, eventually
from support.objects import namespace

ALL = [f"--source={each}" for each in ROUTE_SOURCES]
HTTP = "--source=gateway-httproute"


@pytest.fixture(scope="module", autouse=True)
def crds(control_plane):
    for kind in ("Gateway", *ROUTE_KINDS):
        serve_versions(control_plane, kind, "v1")


def at(address, *names, ttl=300):
    return [f"{name}.test. {ttl} A {address}" for name in names]


def test_each_kind_takes_the_listeners_of_its_protocol(net, cluster, sources):
    add_gateway(cluster, gateway(
        "edge", listener("http", hostname="http.test"),
        listener("https", "HTTPS", 443, "https.test", kinds=["GRPCRoute"]),
        listener("tls", "TLS", 8443, "*.tls.test"), listener("tcp", "TCP", 5432),
        listener("udp", "UDP", 53)), "192.0.2.1")
    add_routes(
        cluster, route("r", "edge"), route("r", {"name": "edge", "port": 443}, kind="GRPCRoute"),
        route("r", "edge", "a.tls.test", "http.test", kind="TLSRoute"),
        annotated(route("r", {"name": "edge", "sectionName": "tcp"}, kind="TCPRoute"),
                  hostname="tcp.test"),
        route("by-tls", "edge", kind="TCPRoute"),
        annotated(route("r", "edge", kind="UDPRoute"), hostname="UDP.test."))
    node = sources.node(*ALL, "--attach", "veth0")
    assert {each["name"]: each["owner"] for each in node.ctl("record", "show")
            if each["name"].endswith(".test.")} == {
        f"{name}.test.": f"externaldns ({owner})" for name, owner in {
            "http": "HTTPRoute default/r", "https": "GRPCRoute default/r",
            "a.tls": "TLSRoute default/r", "tcp": "TCPRoute default/r",
            "*.tls": "TCPRoute default/by-tls", "udp": "UDPRoute default/r"}.items()}
    assert problems(node) == ["filtered: TLSRoute default/r: spec.hostnames (http.test): it "
                              "matches no listener's hostname"]
    with node.counting(kernel=1):
        assert net.pod.run("dig", f"@{NODE[4]}", "+short", "udp.test") == "192.0.2.1\n"
    assert not node.warnings


def test_repeated_targets_count_towards_the_limit(cluster, sources):
    add_gateway(cluster, annotated(gateway("edge", listener("any")), target="::1," * 600))
    add_routes(cluster, annotated(route("r", "edge"),
                                  hostname=",".join(f"n{i}.test" for i in range(900))))
    node = sources.node(HTTP)
    assert served(node) == [] and "500000 records" in problems(node)[0]


def test_names(cluster, sources):
    def noted(name, *hostnames, **annotations):
        return annotated(route(name, "open", *hostnames), hostname=f"note.{name}.test",
                         **annotations)

    add_gateway(cluster, gateway("open", listener("any")), "192.0.2.1")
    add_gateway(cluster, gateway("named", listener("wild", hostname="*.w.test"),
                                 listener("exact", hostname="one.e.test")), "192.0.2.2")
    add_routes(
        cluster, route("met", "named", "a.b.w.test", "*.c.w.test", "w.test", "aw.test", "*.e.test"),
        route("wider", {"name": "named", "sectionName": "wild"}, "*.test"),
        noted("both", "both.test", ttl="1m", target="192.0.2.99"), noted("bare"),
        noted("spec", "spec.test", gateway_hostname_source="Defined-Hosts-Only"),
        noted("only", "only.test", gateway_hostname_source="annotation-only"),
        noted("odd", "odd.test", gateway_hostname_source="other"),
        noted("theirs", "theirs.test", controller="other"),
        annotated(route("bad", "open", "good.test"), hostname="192.0.2.7,a_b.test"),
        annotated(route("many", "open"), hostname=",".join(f"n{i}.test" for i in range(1001))))
    met = at("192.0.2.2", "a.b.w", "*.c.w", "one.e", "*.w")
    own = at("192.0.2.1", "spec", "odd", "good") + at("192.0.2.1", "both", ttl=60)
    node = sources.node(HTTP, "--fqdn-template={{.Name}}.made.test")
    assert served(node) == sorted(
        met + own + at("192.0.2.1", "note.bare", "bare.made", "note.only", "note.odd") +
        at("192.0.2.1", "note.both", ttl=60))
    assert sorted(line.replace("HTTPRoute default/", "") for line in problems(node)) == [
        "filtered: met: spec.hostnames (aw.test): it matches no listener's hostname",
        "filtered: met: spec.hostnames (w.test): it matches no listener's hostname",
        'invalid: bad: the hostname annotation: "192.0.2.7" is not a host name',
        'invalid: bad: the hostname annotation: "a_b.test" is not a host name',
        "invalid: many: it has more than 1000 names or 500000 records, so this version is refused "
        "whole",
        "invalid: odd: the gateway-hostname-source annotation is neither defined-hosts-only "
        "nor annotation-only, so it is ignored"]
    assert served(sources.node(
        HTTP, "--ignore-hostname-annotation", "--combine-fqdn-annotation",
        '--fqdn-template={{if eq .Name "spec" "met"}}{{.Name}}.made.test{{end}}')) == sorted(
        met + own + at("192.0.2.1", "spec.made"))


@pytest.mark.threads
def test_records_follow_the_route_its_gateways_and_its_namespace(cluster, sources):
    def expect(*addresses, problem=None):
        expect_served(node, *(f"shop.test. 300 {each}" for each in addresses))
        eventually(lambda: problems(node) == [f"pending: HTTPRoute routes/r: {problem}"]
                   * bool(problem))

    node = sources.node(HTTP)
    first = gateway("first", listener("web", allows={"open": "yes"}))
    second = gateway("second", listener("web", allows="All"))
    to_first, to_second = ({"name": each, "namespace": "default"} for each in ("first", "second"))
    cluster.create(space := namespace("routes"),
                   made := route("r", to_first, "shop.test", space="routes"))
    expect(problem="Gateway default/first has not accepted the route")
    set_accepted(cluster, made)
    expect(problem="Gateway default/first is missing, or is left out by its controller annotation")
    cluster.create(first)
    expect(problem="no listener of Gateway default/first allows the route")
    cluster.patch(space, {"metadata": {"labels": {"open": "yes"}}})
    expect(problem="spec.hostnames (shop.test): the object has no targets, such as a load "
                   "balancer's address or a target annotation")
    set_addresses(cluster, first, "lb.example")
    expect("CNAME lb.example.")

    add_gateway(cluster, second, "192.0.2.2", "2001:db8::2")
    cluster.patch(first, {"metadata": {"annotations": {NEW + "target": "192.0.2.1,192.0.2.2"}}})
    made["spec"]["parentRefs"].append(to_second)
    cluster.patch(made, {"spec": made["spec"]})
    set_accepted(cluster, made)
    expect("A 192.0.2.1", "A 192.0.2.2", "AAAA 2001:db8::2")
    # The status goes on listing the second.
    cluster.patch(made, {"spec": {"parentRefs": [to_first]}})
    expect("A 192.0.2.1", "A 192.0.2.2")
    cluster.patch(first, {"spec": {"listeners": [listener("web")]}})
    expect(problem="no listener of Gateway default/first allows the route")
    cluster.patch(made, {"spec": {"parentRefs": [to_second]}})
    expect("A 192.0.2.2", "AAAA 2001:db8::2")
    set_accepted(cluster, made, "False")
    expect(problem="Gateway default/second has not accepted the route")
    set_accepted(cluster, made)
    expect("A 192.0.2.2", "AAAA 2001:db8::2")
    cluster.delete(second)
    expect(problem="Gateway default/second is missing, or is left out by its controller annotation")


def test_which_gateways_count(cluster, sources):
    web = listener("web", allows="All")
    gateways = [gateway("inner", web, labels={"side": "in"}), gateway("outer", web),
                gateway("inner", web, space="kube-system"),
                annotated(gateway("theirs", web, labels={"side": "in"}), controller="other")]
    for number, made in enumerate(gateways, 1):
        add_gateway(cluster, made, f"192.0.2.{number}")
    add_routes(cluster, route("r", [{key: each["metadata"][key] for key in ("name", "namespace")}
                                    for each in gateways], "www.test"),
               route("mesh", {"group": "", "kind": "Service", "name": "inner"}, "mesh.test"),
               route("set", {"kind": "ListenerSet", "name": "inner"}, "set.test"))
    for flag, numbers in {"--gateway-name=inner": "13", "--gateway-namespace=default": "12",
                          "--gateway-label-filter=side=in": "1"}.items():
        assert served(sources.node(HTTP, flag)) == [
            f"www.test. 300 A 192.0.2.{each}" for each in numbers]
    assert sorted(problems(sources.node(HTTP, "--gateway-name=none")))[::4] == [
        "filtered: HTTPRoute default/r: Gateway default/inner is missing, or is left out by a "
        "--gateway flag",
        "filtered: HTTPRoute default/set: spec.parentRefs: a ListenerSet gives no names, since "
        "only Gateways are read"]


def test_the_controller_tells_a_route_of_its_conflict(cluster, sources):
    add_gateway(cluster, gateway("a", listener("web"), listener("more", port=81)), "lb.example")
    add_gateway(cluster, gateway("b", listener("web")), "192.0.2.2")
    *_, loser = add_routes(cluster, route("route-1", "a", "www.test"),
                           route("route-2", "a", "www.test"), route("route-3", "b", "www.test"))
    controller = sources.controller(HTTP, "--txt-owner-id=me")
    assert served(controller) == [
        'cname-www.test. 300 TXT "heritage=external-dns,external-dns/owner=me,'
        'external-dns/resource=httproute/default/route-1"', "www.test. 300 CNAME lb.example."]
    assert len(problems(controller)) == 1
    eventually(lambda: sources.events(loser) == [(
        "Warning", "RecordOutranked",
        "www.test. A is not served: HTTPRoute default/route-1 owns the name's CNAME")])


@pytest.mark.long
def test_crds_that_come_later_in_older_versions_and_are_then_upgraded(cluster, sources):
    def watch(name):
        return next(each for each in node.ctl("status")["externaldns"]["watches"]
                    if each["name"] == name)

    def tls(name, *hostnames, version="v1alpha2"):
        return route(name, "edge", *hostnames, kind="TLSRoute", version=version)

    cluster.call("DELETE", f"{CRDS}/tlsroutes.{GROUP}")
    eventually(lambda: cluster.request("GET", f"{CRDS}/tlsroutes.{GROUP}")[0] == 404)
    serve_versions(cluster, "Gateway", "v1beta1")
    edge = add_gateway(cluster, gateway("edge", listener("web"), listener("tls", "TLS", 443),
                                        version="v1beta1"), "192.0.2.1")
    add_routes(cluster, route("r", "edge", "web.test"))
    node = sources.node(HTTP, "--source=gateway-tlsroute", "--kube-timeout=2",
                        "--namespace-memory=default=200K")
    assert served(node) == at("192.0.2.1", "web")
    assert watch("source gateway-tlsroute")["state"] == "absent"
    assert "--source gateway-tlsroute gives no names: the cluster has no CRD for TLSR" in node.log

    serve_versions(cluster, "TLSRoute", "v1alpha2")
    crowds = [annotated(tls(name, f"{name}.test"), hostname=",".join(
        f"n{i}.{name}.test" for i in range(130))) for name in ("crowd-1", "crowd-2")]
    old, *_ = add_routes(cluster, tls("a-old", "old.test"), *crowds)
    eventually(lambda: any("crowd-2: it is not served" in line for line in problems(node)))

    assert sources.answer(node, "crowd-1.test") == ["192.0.2.1"], problems(node)

    def has_moved(name, lists):
        assert sources.answer(node, "old.test") == ["192.0.2.1"]
        return watch(name)["lists"] > lists

    for kind, name in (("TLSRoute", "source gateway-tlsroute"), ("Gateway", "targets' gateways")):
        lists = watch(name)["lists"]
        serve_versions(cluster, kind, "v1")
        eventually(lambda: has_moved(name, lists), 30, 0.01)
    for made in (edge, old, *crowds):
        made["apiVersion"] = f"{GROUP}/v1"
    set_addresses(cluster, edge, "192.0.2.2")
    sources.expect(node, "old.test", ["192.0.2.2"])
    # The refused one is read again, and that too must be in the new version.
    cluster.delete(crowds[0])
    sources.expect(node, "crowd-2.test", ["192.0.2.2"])
    assert node.log.count("has no CRD") == 1
