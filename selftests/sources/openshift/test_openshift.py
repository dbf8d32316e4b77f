"""The DNS resource and DNSNameResolver objects in a real API server."""
import concurrent.futures
import contextlib
import datetime
import json

import dns.message
import dns.rcode
import dns.rrset
import pytest

from support.certificates import Authority
from support.cluster import path_of
from support.net import INTERCEPTED, NODE, Network, eventually
from support.objects import namespace, service
from support.openshift import ca_bundle, dns_resource, install_crd, name_resolver, over_tls, server
from support.queries import ask, data, is_silent, query, rcode
from support.servers import scripted, unbound
from support.wiredns import UPSTREAM, Daemon

BINDING = "/apis/rbac.authorization.k8s.io/v1/clusterroles/wiredns-name-resolver"


@pytest.fixture(scope="module", autouse=True)
def openshift(control_plane):
    control_plane.call("POST", "/api/v1/namespaces", namespace("openshift-config"))
    for plural in ("dnses", "dnsnameresolvers"):
        install_crd(control_plane, plural)
    for manifest in ("rbac-openshift.yaml", "rbac-name-resolver.yaml"):
        control_plane.apply(manifest)


@pytest.mark.threads
def test_the_dns_resource_is_applied_live(net, cluster, daemon, tmp_path):
    authority, resource = Authority(tmp_path / "pki"), dns_resource(servers=[
        server("corp.test", "127.0.0.54", transportConfig=over_tls())])
    daemon.start("--listen", NODE[4], "--attach", "veth0",
                 "--kubeconfig", cluster.kubeconfig).await_sync()
    with unbound(net.node, tmp_path, "127.0.0.54", ["a.corp.test. 0 A 192.0.2.1"],
                 authority.issue("dns", hosts="DNS:dns.test")):
        cluster.create(resource, ca_bundle(authority))
        eventually(lambda: data(ask(net.pod, NODE[4], "a.corp.test")) == ["192.0.2.1"])
        cluster.patch(ca_bundle(authority), ca_bundle(Authority(tmp_path / "other")))
        eventually(lambda: rcode(ask(net.pod, NODE[4], "a.corp.test")) == "SERVFAIL")
    cluster.patch(resource, {"status": {"clusterIP": INTERCEPTED[4], "clusterDomain": "ocp.test"}},
                  "/status")
    eventually(lambda: data(ask(net.pod, NODE[4], "kubernetes.default.svc.ocp.test")))
    daemon.ctl("link", "attach", "veth0")
    assert rcode(ask(net.pod, INTERCEPTED[4], "none.svc.ocp.test")) == "NXDOMAIN"
    assert rcode(ask(net.pod, INTERCEPTED[4], "kubernetes.default.svc.cluster.local")) == "SERVFAIL"
    cluster.delete(resource)
    eventually(lambda: len(daemon.ctl("upstream", "show")) == 1)


@contextlib.contextmanager
def internet(net, addresses, ttl=60):
    """`addresses(name)` gives a list, or an rcode."""
    def script(asked, _):
        question, reply = asked.question[0], dns.message.make_response(asked)
        found = addresses(str(question.name))
        if isinstance(found, str):
            reply.set_rcode(dns.rcode.from_text(found))
        elif own := [one for one in found if (":" in one) == (question.rdtype == 28)]:
            reply.answer = [dns.rrset.from_text(question.name, 600, "IN", "CNAME", "cdn.test."),
                            dns.rrset.from_text("cdn.test.", ttl, "IN", question.rdtype, *own)]
        return [reply]

    with scripted(net.node, UPSTREAM, script) as heard:
        yield heard


@contextlib.contextmanager
def another(cluster, folder, *flags):
    folder.mkdir()
    with Network() as net, Daemon(net.node, folder) as daemon:
        cluster.connect(net.node)
        yield net, daemon.start("--kubeconfig", cluster.kubeconfig, *flags)


def start(cluster, daemon, *flags):
    daemon.start("--listen", NODE[4], "--attach", "veth0", "--kubeconfig", cluster.kubeconfig,
                 "--name-resolver", "on", *flags).await_sync()


def await_objects(daemon, count):
    eventually(lambda: count == sum(watch["objects"] for watch in daemon.ctl(
        "status")["openshift"]["watches"] if watch["name"] != "dnses"))
    daemon.settle()


def entries(cluster, made):
    status = cluster.call("GET", path_of(made)).get("status", {})
    return {entry["dnsName"]: entry for entry in status.get("resolvedNames", [])}


def addresses_in(cluster, made):
    return {name: sorted(address["ip"] for address in entry["resolvedAddresses"])
            for name, entry in entries(cluster, made).items()}


def test_all_that_is_handed_out_is_in_the_status(net, cluster, daemon):
    early, wild = name_resolver("early", "www.a.test."), name_resolver("wild", "*.a.test.")
    alias = name_resolver("alias", "out.default.svc.cluster.local.")
    own = name_resolver("own", "kubernetes.default.svc.cluster.local.")
    pod = name_resolver("pod", "10-1-2-3.default.pod.cluster.local.")
    elsewhere = name_resolver("elsewhere", "www.a.test.", "kube-public")
    cluster.create(service("out", externalName="x.b.test"))
    start(cluster, daemon, "--name-resolver-namespace", "default")
    with internet(net, lambda name: ["192.0.2.1", "2001:db8::1"]):
        for name in ("www.a.test", "out.default.svc.cluster.local", pod["spec"]["name"]):
            ask(net.pod, NODE[4], name)
        cluster.create(early, wild, alias, own, pod, elsewhere)
        await_objects(daemon, 5)
        with daemon.counting(kernel=1):
            assert data(ask(net.pod, NODE[4], "www.a.test"))[1] == "192.0.2.1"
        for name in ("API.a.test", "deep.www.a.test", "_x.a.test", "a.test"):
            ask(net.pod, NODE[4], name, "AAAA")
        for made in (alias, own, pod):
            ask(net.pod, NODE[4], made["spec"]["name"])
    eventually(lambda: [addresses_in(cluster, made) for made in (early, wild, alias, own)] == [
        {"www.a.test.": ["192.0.2.1"]},
        {"www.a.test.": ["192.0.2.1"], "api.a.test.": ["2001:db8::1"]},
        {alias["spec"]["name"]: ["192.0.2.1"]}, {own["spec"]["name"]: ["10.96.0.1"]}])
    eventually(lambda: addresses_in(cluster, pod) == {pod["spec"]["name"]: ["10.1.2.3"]})
    assert entries(cluster, elsewhere) == {}
    entry = entries(cluster, early)["www.a.test."]
    [address], [condition] = entry["resolvedAddresses"], entry["conditions"]
    age = datetime.datetime.now(datetime.UTC) - datetime.datetime.fromisoformat(
        address["lastLookupTime"])
    assert 45 < address["ttlSeconds"] <= 60 and 0 <= age.total_seconds() < 15
    assert [condition[key] for key in ("type", "status", "reason", "message")] == [
        "Degraded", "False", "NOERROR", "No Error"]


def test_two_daemons_keep_one_status(net, cluster, daemon, tmp_path):
    made, names = name_resolver("shared", "*.a.test."), [f"n{n}.a.test." for n in range(150)]
    cluster.create(made)
    start(cluster, daemon)
    before = int(cluster.call("GET", path_of(made))["metadata"]["resourceVersion"])
    with (another(cluster, tmp_path / "second", "--listen", NODE[4], "--name-resolver", "on")
          as (other_net, other), concurrent.futures.ThreadPoolExecutor() as pool,
          internet(net, lambda name: [f"10.1.0.{names.index(name)}"]),
          internet(other_net, lambda name: [f"10.2.0.{names.index(name)}"])):
        for one in (daemon, other):
            await_objects(one, 1)
        list(pool.map(lambda side: [ask(side.pod, NODE[4], name) for name in names],
                      (net, other_net)))
        eventually(lambda: addresses_in(cluster, made) == {
            name: [f"10.1.0.{n}", f"10.2.0.{n}"] for n, name in enumerate(names)}, 30, 0.1)
        assert not daemon.warnings + other.warnings
    assert int(cluster.call("GET", path_of(made))["metadata"]["resourceVersion"]) - before < 150


@pytest.mark.threads
def test_a_reply_is_held_until_the_status_has_it(net, cluster, daemon):
    made = name_resolver("held", "*.a.test.")
    cluster.create(made)
    start(cluster, daemon, "--name-resolver-hold", 2000)
    await_objects(daemon, 1)
    role = cluster.call("GET", BINDING)
    with internet(net, lambda name: ["192.0.2.1"]), net.pod.client(NODE[4]) as client:
        for name in ("x.a.test.", "y.a.test."):
            ask(net.pod, NODE[4], name)
            assert name in entries(cluster, made)
        cluster.call("PATCH", BINDING, {"rules": role["rules"][:1]}, "application/merge-patch+json")
        try:
            eventually(lambda: cluster.request("PUT", path_of(made) + "/status", made,
                                               token=cluster.token())[0] == 403)
            for _ in range(2):
                client.send(query("z.a.test").to_wire())
                assert is_silent(client)
            assert client.recv(512) and client.recv(512)
            assert "cannot write its status: HTTP status 403" in daemon.log
        finally:
            cluster.call("PATCH", BINDING, json.dumps({"rules": role["rules"]}),
                         "application/merge-patch+json")
    eventually(lambda: "z.a.test." in entries(cluster, made), 30)


def test_failures_degrade_a_name_and_then_remove_it(net, cluster, daemon):
    made, answers = name_resolver("failing", "www.a.test."), [["192.0.2.1"]]
    cluster.create(made)
    start(cluster, daemon, "--cache-size", 0, "--name-resolver-failures", 3,
          "--name-resolver-min-ttl", 2)
    await_objects(daemon, 1)

    def after(answer, expected):
        def state():
            entry = entries(cluster, made).get("www.a.test.")
            return entry and (entry.get("resolutionFailures"), entry["conditions"][0]["reason"],
                              entry["resolvedAddresses"][0]["ttlSeconds"])

        answers[0] = answer
        ask(net.pod, NODE[4], "www.a.test")
        eventually(lambda: state() == expected)

    with internet(net, lambda name: answers[0], ttl=0):
        after(["192.0.2.1"], (None, "NOERROR", 2))
        after("NXDOMAIN", (1, "NXDOMAIN", 2))
        after(["192.0.2.1"], (None, "NOERROR", 2))
        after("REFUSED", (1, "REFUSED", 2))
    daemon.ctl("cache", "flush")  # the refusal
    after(None, (2, "SERVFAIL", 2))
    eventually(lambda: ask(net.pod, NODE[4], "www.a.test") and not entries(cluster, made),
               pause=0.4)


def test_one_controller_at_a_time_refreshes_and_prunes(cluster, tmp_path):
    made, current = name_resolver("moving", "*.a.test."), ["192.0.2.1"]
    flags = ["--controller", "--lease-duration", 4]

    def holds(daemon):
        return daemon.ctl("status")["openshift"]["holds_lease"]

    with contextlib.ExitStack() as stack:
        first_net, first = stack.enter_context(another(cluster, tmp_path / "first", *flags))
        eventually(lambda: holds(first))
        second_net, second = stack.enter_context(another(cluster, tmp_path / "second", *flags))
        heard = [stack.enter_context(internet(net, lambda name: current, ttl=2))
                 for net in (first_net, second_net)]
        cluster.create(made)
        eventually(lambda: addresses_in(cluster, made) == {"*.a.test.": ["192.0.2.1"]})
        assert heard[0] and not heard[1] and not holds(second)

        current[0] = "192.0.2.2"
        first.kill()
        eventually(lambda: addresses_in(cluster, made) == {"*.a.test.": ["192.0.2.2"]}, 30, 0.1)
        assert holds(second) and len(heard[1]) < 40

    with another(cluster, tmp_path / "idle", *flags, "--name-resolver-refresh", "off") as (_, idle):
        assert [watch["name"] for watch in idle.ctl("status")["openshift"]["watches"]] == ["dnses"]
