"""`query`."""
import itertools

import dns.message
import dns.rrset
import pytest

from support.net import NODE, eventually
from support.objects import documents, endpointslice, member, namespace, service
from support.queries import ask, rcode
from support.servers import reply_with, scripted
from support.vms import Hypervisor, add_tenant, run
from support.wiredns import SERVE, UPSTREAM

pytestmark = pytest.mark.monitoring


def test_it_foretells_what_the_kernel_does(net, served):
    names = [f"{label}.z.test" for label in ("web", "www", "out", "no", "a.web", "a.wild", "wild",
                                             "a.moved", "child", "a.child", "huge")]
    verdicts = set()
    for _, name, kind in itertools.product(range(2), [*names, "z.test", "far.example"],
                                           ["A", "TXT"]):
        if name in ("out.z.test", "far.example"):
            served.settle()
        told = served.ctl("query", name, kind)
        reason = told["kernel"]["reason"]
        with served.counting(**({reason: 1, "daemon": 1} if reason else {"kernel": 1})):
            reply = ask(net.pod, NODE[4], name, kind)
        assert told["rcode"] in (rcode(reply), None) and bool(reason) == bool(
            told["kernel"]["because"])
        verdicts.add(reason)
    assert verdicts >= {None, "unknown_name", "daemon_only"}


def test_with_no_link_attached_the_kernel_would_not_answer(daemon):
    daemon.start(*SERVE, "--attach", "veth0")
    daemon.ctl("record", "add", "a.test", "A", "192.0.2.1")
    eventually(lambda: daemon.ctl("query", "a.test")["kernel"]["answers"])
    daemon.ctl("link", "detach", "veth0")
    assert daemon.ctl("query", "a.test")["kernel"]["reason"] == "no_link"


def test_it_names_the_view_the_owners_and_the_way(served):
    def way(*words):
        return served.ctl("query", *words)["forward"]["to"]

    zone = f"{served.records}/z.test.zone"
    assert [(row["name"], row["type"], row["data"], row["owners"])
            for row in served.ctl("query", "a.moved.z.test")["records"]] == [
        ("moved.z.test.", "DNAME", ["wild.z.test."], [zone]),
        ("a.moved.z.test.", "CNAME", ["a.wild.z.test."], [zone]),
        ("a.wild.z.test.", "A", ["192.0.2.2"], [zone])]
    assert way("out.z.test") == [f"{UPSTREAM}:53"]
    assert way("a.corp.example") == ["127.0.0.54:53", "tcp://127.0.0.55:53"]
    assert "no program is attached" in served.try_ctl("query", "web.z.test", "dev", "lo").stdout

    add_tenant(served, "red", "next 192.0.2.53")
    with Hypervisor(served) as host:
        vm = host.vm("a", "red")
        told = served.ctl("query", "a", "dev", vm.dev)
        assert told["view"] == "default-domain:red" and not told["kernel"]["answers"]
        assert "default-domain:red" in told["records"][0]["owners"][0]
        assert way("web.z.test", "AAAA", "vdns", "red") == ["192.0.2.53:53"]
        run(served, "ipam set red mode tenant")
        assert "tenant mode" in served.error("query", "a", "dev", vm.dev)


def test_special_use_names_spliced_chains_and_dead_upstreams(net, daemon):
    def upstream(asked, _):
        if asked.question[0].name.to_text() != "back.example.":
            return [reply_with(asked)]
        reply = dns.message.make_response(asked)
        reply.answer = [dns.rrset.from_text("back.example.", 60, "IN", "CNAME", "web.z.test."),
                        dns.rrset.from_text("web.z.test.", 60, "IN", "A", "203.0.113.9")]
        return [reply]

    def compare(name):
        """What it foretells is what a client gets. Returns whose each record is, and the notes."""
        reply, told = ask(net.pod, NODE[4], name), daemon.ctl("query", name)
        rows = told["records"] + told["forward"]["records"]
        assert told["forward"]["rcode"] == rcode(reply)
        assert [row["data"] for row in rows] == [[each[0].to_text()] for each in reply.answer]
        return [row["owners"][0].split("/")[-1] for row in rows], " ".join(told["notes"])

    daemon.write("z.test.zone", "web A 192.0.2.1\nout CNAME back.example.\n")
    daemon.start(*SERVE, "--forward", "dead.test=127.0.0.54")
    owners, notes = compare("a.localhost")
    assert owners == ["special use"] and "localhost. is a special-use zone" in notes
    assert "onion. is a special-use zone" in compare("a.onion")[1]
    assert daemon.ctl("query", "out.z.test")["forward"]["rcode"] is None
    with scripted(net.node, UPSTREAM, upstream):
        owners, notes = compare("out.z.test")
        assert compare("plain.example") == (["cache"], "")
    assert owners == ["z.test.zone", "cache", "z.test.zone"]
    assert "local CNAME leads to back.example." in notes and "CNAME leads to web.z.test." in notes

    assert rcode(ask(net.pod, NODE[4], "dead.test")) == "SERVFAIL"
    eventually(lambda: daemon.ctl("query", "a.dead.test")["forward"]["down"] == ["127.0.0.54:53"])
    text = daemon.try_ctl("query", "a.dead.test").stdout
    assert "no upstream is up" in text
    assert "note: the upstream 127.0.0.54:53 is down: Connection refused" in text


def test_why_a_cluster_name_is_missing(daemon):
    def write(ready):
        daemon.write("objects.json", documents(
            namespace("shop"), service("web", "10.96.0.20"), service("db"), service("set"),
            endpointslice("db", member("10.244.3.3", ready=ready)),
            endpointslice("set", member("10.244.3.4", "set-0")),
            *(service("api", f"10.96.1.{number}", space=f"team-{number}") for number in range(4))))

    def because(name, kind="A"):
        return daemon.ctl("query", f"{name}.cluster.local", kind)["because"]

    write(ready=False)
    daemon.start(*SERVE)
    cases = {
        "web.default.svc": None,
        "db.default.svc": "Service db has no ready endpoint",
        "db-0.db.default.svc": "Service db has no ready endpoint",
        "set-1.set.default.svc": "Service set has no ready endpoint named set-1",
        "web.default.svc AAAA": "Service web has no IPv6 address",
        "_grpc._tcp.web.default.svc SRV": "Service web has no TCP port named grpc",
        "_http._udp.web.default.svc SRV": "Service web has no UDP port named http",
        "web.default.svc MX": "web.default.svc.cluster.local. has no MX record",
        "no.shop.svc": "namespace shop has no Service no",
        "web.shop.svc": "namespace shop has no Service web; a Service of that name is in "
                        "namespace default",
        "no.shpo.svc": "there is no namespace shpo",
        "shpo.svc": "there is no namespace shpo",
        "web": "the zone cluster.local. has no name web.cluster.local."}
    assert {case: because(*case.split()) for case in cases} == cases
    assert because("api.shop.svc").count("team-") == 3 and "others" in because("api.shop.svc")
    assert daemon.ctl("problem", "show") == []
    write(ready=True)
    eventually(lambda: because("db.default.svc") is None)
