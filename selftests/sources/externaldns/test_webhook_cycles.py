"""Whatever one object makes ExternalDNS send, the other names change, and then it has no work."""
import contextlib
import dataclasses
import types

import pytest

from support.cluster import collection_of
from support.externaldns import call_webhook, problems, records, served
from support.net import eventually
from support.wiredns import endpoint

FLAGS = ["--domain-filter=test", "--grant-domain=a-granted.test=other"]
OWNER = '"heritage=external-dns,external-dns/owner=me,external-dns/resource=crd/apps/r"'
LONG = ".".join(["x" * 57, "y" * 62, "y" * 62, "y" * 62, "test"])


def key(each):
    return each["dnsName"], each["recordType"], each.get("setIdentifier")


@dataclasses.dataclass
class ExternalDns:
    """Sends what versions 0.14.1 and 0.22.0 do, with their TXT registry."""
    space: object
    old: bool = False
    prefix: str = ""
    deletes: bool = True

    def call(self, method, path, body=None):
        status, _, reply = call_webhook(self.space, method, path, body)
        assert status < 300, reply
        return reply

    def with_registry(self, endpoints):
        def record(each, name):
            return {**each, **endpoint(self.prefix + name, "TXT", OWNER),
                    "labels": {"ownedRecord": each["dnsName"]}}

        return [*endpoints, *(record(each, name) for each in endpoints for name in (
            *[each["dnsName"]] * self.old, f"{each['recordType'].lower()}-{each['dnsName']}"))]

    def cycle(self, wanted):
        """Returns whether it had anything to do."""
        given = {key(each): each for each in self.call("GET", "/records")}
        present = {at: each for at, each in given.items() if "owner" in each["labels"]}
        labels = {"owner": "me", "resource": "crd/apps/r"}
        wanted = {key(each): each for each in self.call(
            "POST", "/adjustendpoints", [{**each, "labels": labels} for each in wanted])}
        # It writes a record again if the registry's for it are missing.
        stale = [at for at, each in wanted.items() if at in present and (
            each != present[at] or not {*map(key, self.with_registry([each]))} <= {*given})]
        changes = {"create": [each for at, each in wanted.items() if at not in present],
                   "updateOld": [present[at] for at in stale],
                   "updateNew": [wanted[at] for at in stale],
                   "delete": [each for at, each in present.items()
                              if at not in wanted and self.deletes]}
        if any(changes.values()):
            self.call("POST", "/records", {
                name[0].upper() + name[1:] if self.old else name: self.with_registry(endpoints)
                for name, endpoints in changes.items() if endpoints or self.old})
        return any(changes.values())


def address(name, **more):
    return {**endpoint(name, "A", "10.0.0.1"), **more}


def alias(name, target="lb.example", **more):
    return {**endpoint(name, "CNAME", target), **more}


def weighted(identifier, weight):
    return alias("w.test", f"{identifier}.example", setIdentifier=identifier,
                 providerSpecific=[{"name": "webhook/weight", "value": str(weight)}])


def trigger(wanted, lines, problem, before=(), **client):
    return types.SimpleNamespace(**locals())


TRIGGERS = {
    "a dotted prefix and a wildcard": trigger(
        [address("*.w.test")], ["*.w.test. 300 A 10.0.0.1"], "k8s.a-*.w.test", prefix="k8s."),
    "0.14's TXT at a CNAME": trigger(
        [alias("c.test")], ["c.test. 300 CNAME lb.example."], "c.test. TXT", old=True),
    "upsert-only, from an address to a name": trigger(
        [alias("u.test")], ["u.test. 300 CNAME lb.example."], "u.test. A", [address("u.test")],
        deletes=False),
    "upsert-only, from a name to an address": trigger(
        [address("u.test")], ["u.test. 300 A 10.0.0.1"], "u.test. CNAME", [alias("u.test")],
        deletes=False),
    "two set identifiers": trigger(
        [alias("i.test", setIdentifier="a"), address("i.test", setIdentifier="b")],
        ["i.test. 300 A 10.0.0.1"], "i.test. CNAME"),
    "a TXT at another host's CNAME": trigger(
        [address("h.test"), alias("a-h.test")],
        ["a-h.test. 300 CNAME lb.example.", "h.test. 300 A 10.0.0.1"], "a-h.test. TXT",
        [address("h.test")]),
    "a TXT in another's grant": trigger(
        [address("granted.test")], ["granted.test. 300 A 10.0.0.1"], "granted to other"),
    "a TXT name that is too long": trigger(
        [address(LONG)], [f"{LONG}. 300 A 10.0.0.1"], "t-a-xxx", prefix="t-"),
    "weighted CNAMEs": trigger(
        [weighted("a", 10), weighted("b", 90)], ["w.test. 300 CNAME b.example."], "only one",
        [weighted("a", 90), weighted("b", 10)]),
    "CNAMEs of one weight": trigger(
        [weighted("b", 50), weighted("a", 50)], ["w.test. 300 CNAME a.example."], "only one",
        [weighted("b", 50)]),
    "SRV targets with no final dot": trigger(
        [endpoint("_a._tcp.s.test", "SRV", "0 50 30080 s.test", "0 50 30081 s.test.")],
        ["_a._tcp.s.test. 300 SRV 0 50 30080 s.test.",
         "_a._tcp.s.test. 300 SRV 0 50 30081 s.test."], None, old=True),
}


@contextlib.contextmanager
def on_a_host(request):
    daemon = request.getfixturevalue("daemon").start("--webhook=127.0.0.1", *FLAGS)
    yield daemon, [daemon], "webhook"


@contextlib.contextmanager
def in_a_cluster(request):
    sources, flags = request.getfixturevalue("sources"), ["--source=crd", *FLAGS]
    controller = sources.controller(*flags, "--webhook=127.0.0.1")
    try:
        yield controller, [sources.node(*flags), sources.node(*flags)], "externaldns"
    finally:
        sources.cluster.call("DELETE", collection_of(records("", space="kube-system")))


@pytest.mark.parametrize("place", [
    on_a_host, pytest.param(in_a_cluster, marks=[pytest.mark.control_plane, pytest.mark.long])])
def test_each_trigger_leaves_the_other_names_changing(request, net, place):
    def expect(*lines):
        for node in nodes:
            eventually(lambda: [line for line in served(node, origin) if " TXT " not in line] ==
                       sorted(lines), pause=0.02)

    with place(request) as (provider, nodes, origin):
        for title, case in TRIGGERS.items():
            client = ExternalDns(net.node, **case.client)
            client.cycle([*case.before, address("other.test")])
            for last in (2, 3):
                wanted = [*case.wanted, endpoint("other.test", "A", f"10.0.0.{last}")]
                assert client.cycle(wanted), title
                expect(*case.lines, f"other.test. 300 A 10.0.0.{last}")
                assert not client.cycle(wanted) and not client.cycle(wanted[::-1]), title
            eventually(lambda: case.problem in str(problems(provider)) if case.problem else
                       not problems(provider))

            dataclasses.replace(client, deletes=True).cycle([])
            assert client.call("GET", "/records") == [], title
            eventually(lambda: not problems(provider))
