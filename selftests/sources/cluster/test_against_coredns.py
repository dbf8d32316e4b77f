"""Random Services in a real API server: wiredns answers as CoreDNS does, or as the manual says."""
import collections
import contextlib
import functools
import os
import re
import socket

import dns.flags
import pytest

from support.cluster import COREDNS_PORT
from support.net import NODE
from support.objects import dns_service, endpointslice, fqdn_slice, member, service
from support.queries import decode, exchange, lines, query, rcode
from support.random_cluster import RandomCluster
from support.servers import knot
from support.wiredns import SERVE, TOP, UNCACHED, UPSTREAM

COREDNS = "10.244.0.53"
TYPES = ["A", "AAAA", "SRV", "PTR", "CNAME", "TXT", "SOA", "NS", "MX"]
APEX = "@ 60 SOA ns h 1 1 1 1 60\n@ 60 NS ns.invalid.\n"
ZONES = {"outside.test": APEX + "www 60 A 192.0.2.80\nwww 60 TXT text\nb 60 A 192.0.2.81\n",
         "arpa": APEX}
SETUPS = [("headless", "cluster.local", "insecure", 5, 0),
          ("all", "k8s.example.test", "disabled", 400, 20000),
          ("all", "cluster.local", "insecure", 30, 0)]

Reply = collections.namedtuple("Reply", "rcode authoritative answer authority additional")


def essence(reply):
    def records(section):
        return frozenset(re.sub(r" \d{10} ", " SERIAL ", line.lower()) for line in lines(section))

    authority = records(reply.authority)
    is_forwarded = any(line.startswith("arpa.") for line in authority)
    return Reply(rcode(reply), bool(reply.flags & dns.flags.AA) and not is_forwarded,
                 records(reply.answer), authority, records(reply.additional))


@contextlib.contextmanager
def asker(namespace, address, port=53):
    @functools.cache
    def ask(name, kind):
        wire = query(name, kind).to_wire()
        reply = decode(exchange(client, wire))
        if reply.size > 1000 or reply.flags & dns.flags.TC:
            with namespace.client(address, port, socket.SOCK_STREAM) as stream:
                reply = decode(exchange(stream, wire))
        return essence(reply)

    with namespace.client(address, port) as client:
        yield ask


def target_of(line):
    return line.split()[-1].rstrip(".")


class Manual:
    """What docs/clusters/services.md makes of CoreDNS's answers. Each rule names its case there."""

    def __init__(self, model, endpoints, theirs, ours):
        self.domain, self.endpoints, self.theirs, self.ours = model.domain, endpoints, theirs, ours
        self.specs = {"{name}.{namespace}.svc.".format(**made["metadata"]) + model.domain:
                      made["spec"] for made in model.objects if made["kind"] == "Service"}
        self.names = list(model.names())
        self.missing = theirs(f"none.{self.domain}", "A")
        self.empty = self.missing._replace(rcode="NOERROR")

    def has_endpoint_names(self, name):
        spec = self.specs.get(name, {})
        return spec.get("clusterIP") == "None" or ("clusterIP" in spec and self.endpoints == "all")

    def known_pointers(self, name, kind="PTR"):
        return frozenset(line for line in self.theirs(name, kind).answer
                         if target_of(line) in self.specs or
                         self.has_endpoint_names(target_of(line).partition(".")[2]))

    def reverse(self, name, kind):
        theirs, forwarded = self.theirs(name, kind), self.theirs("9.9.9.10.in-addr.arpa", "PTR")
        if known := self.known_pointers(name, kind):
            return "PTR of an endpoint", theirs._replace(answer=known)
        absent = theirs if self.endpoints == "headless" else forwarded
        if self.known_pointers(name):
            return "Another type of an existing name", absent._replace(rcode="NOERROR")
        if any(other.endswith("." + name) and self.known_pointers(other) for other in self.names):
            return "A name with only names below it", absent._replace(rcode="NOERROR")
        if self.endpoints == "headless":
            return None, theirs
        return "PTR of an endpoint" if kind == "PTR" else "SOA of a missing name", forwarded

    def alias(self, name, kind):
        theirs, alias = self.theirs(name, kind), self.theirs(name, "CNAME").answer
        if any(line.split()[2] == kind.lower() for line in theirs.answer):
            return None, theirs
        rest = self.ours(target_of(*alias), kind)
        return "ExternalName", rest._replace(answer=rest.answer | alias, authoritative=True)

    def has_names_below(self, name):
        if name == f"dns.{self.domain}":
            return True
        return name.startswith("_") and any(
            self.theirs(f"{port}.{name}", "SRV").answer for port in ("_http", "_dns", "_grpc"))

    def expect(self, name, kind):
        name, parent = name.lower(), name.lower().partition(".")[2]
        theirs = self.theirs(name, kind)
        if name.endswith(".arpa"):
            return self.reverse(name, kind)
        if "externalName" in self.specs.get(name, {}) and self.theirs(name, "CNAME").answer:
            return self.alias(name, kind)
        if ("clusterIP" in self.specs.get(parent, {}) and not self.has_endpoint_names(parent) and
                not name.startswith("_")):
            return None, theirs
        if name.startswith(("x.a.", "http.tcp.", "x.10-1-0-1.")) or any(
                name.endswith("." + owner) for owner, spec in self.specs.items()
                if "externalName" in spec):
            return "Labels that mean nothing", self.missing
        if self.has_names_below(name):
            return "A name with only names below it", self.empty
        if name in (f"dns-version.{self.domain}", f"ns.dns.{self.domain}"):
            return "Another type of an existing name", theirs if theirs.answer else self.empty
        exists = self.theirs(name, "A").rcode == "NOERROR"
        if kind in ("SOA", "TXT") and not theirs.answer:
            return (("Another type of an existing name", self.empty) if exists else
                    ("SOA of a missing name", self.missing))
        is_port = name.startswith("_")
        if exists and (kind in ("A", "AAAA") if is_port else
                       kind == "SRV" and name not in self.specs):
            return "Another type of an existing name", self.empty
        if kind == "SRV":
            return "Additional records", theirs._replace(additional=frozenset().union(*(
                self.theirs(target_of(line), family).answer
                for line in theirs.answer for family in ("A", "AAAA"))))
        return None, theirs


@pytest.mark.parametrize("seed", [
    pytest.param(seed, marks=[pytest.mark.as_built] * (seed % 2))
    for seed in range(int(os.environ.get("WIREDNS_SEEDS", len(SETUPS))))])
def test_every_difference_is_in_the_manual(net, cluster, daemon, tmp_path, seed):
    endpoints, domain, pods, ttl, eager = SETUPS[seed % len(SETUPS)]
    model = RandomCluster(seed, domain)
    early, late = model.objects[:len(model.objects) // 2], model.objects[len(model.objects) // 2:]
    net.node.ip(f"address add {COREDNS}/32 dev lo")
    cluster.create(*dns_service(COREDNS, port=COREDNS_PORT), *early)
    daemon.start(*SERVE, "--attach", "veth0", "--kubeconfig", cluster.kubeconfig,
                 "--endpoints", endpoints, "--cluster-domain", domain, "--pods", pods,
                 "--cluster-ttl", ttl, "--eager-endpoints", eager, *UNCACHED)
    daemon.await_sync()
    cluster.create(*late)
    cluster.await_delivery(daemon, domain)

    used, wrong = collections.Counter(), []
    with (knot(net.node, tmp_path, UPSTREAM, ZONES),
          cluster.coredns(net.node, tmp_path, domain, pods, ttl, UPSTREAM),
          asker(net.node, COREDNS, COREDNS_PORT) as theirs, asker(net.pod, NODE[4]) as ours):
        manual = Manual(model, endpoints, theirs, ours)
        for name in model.names():
            for kind in TYPES:
                row, expected = manual.expect(name, kind)
                used[row if expected != theirs(name.lower(), kind) else "same"] += 1
                if ours(name, kind) != expected:
                    wrong.append((name, kind, row, ours(name, kind), expected))
    assert not wrong, (len(wrong), wrong[:3])
    assert used.pop("same") > sum(used.values()) > 0
    for row in used:
        assert f"- **{row}.**" in (TOP / "docs/clusters/services.md").read_text()
    assert daemon.counters()["kernel"] > daemon.counters()["daemon"]


def test_fqdn_slices(net, cluster, daemon, tmp_path):
    suffix, www = ".default.svc.cluster.local", "www.outside.test"
    net.node.ip(f"address add {COREDNS}/32 dev lo")
    cluster.create(*dns_service(COREDNS, port=COREDNS_PORT), service("web", "10.96.0.20"),
                   *map(service, ("one", "inner", "two", "mixed")),
                   fqdn_slice("one", member(www, "host"), member("b.outside.test", ready=False)),
                   fqdn_slice("inner", "web" + suffix), fqdn_slice("two", www, "b.outside.test"),
                   fqdn_slice("mixed", www), endpointslice("mixed", "10.1.0.1"))
    daemon.start(*SERVE, "--attach", "veth0", "--kubeconfig", cluster.kubeconfig, *UNCACHED)
    daemon.await_sync()
    with (knot(net.node, tmp_path, UPSTREAM, ZONES),
          cluster.coredns(net.node, tmp_path, upstream=UPSTREAM),
          asker(net.node, COREDNS, COREDNS_PORT) as theirs, asker(net.pod, NODE[4]) as ours):
        for name in ("one", "host.one", "inner", "web-default-svc-cluster-local.inner"):
            assert len(theirs(name + suffix, "A").answer) == 2
            assert ours(name + suffix, "A").answer == theirs(name + suffix, "A").answer
        for name, kind in (("b-outside-test.one", "A"), ("_http._tcp.one", "SRV")):
            assert ours(name + suffix, kind) == theirs(name + suffix, kind)
        # These are left to CoreDNS, and the daemon relays one alias with its address.
        for name in ("two" + suffix, "mixed" + suffix):
            before = daemon.counters()["pass_through"]
            relayed, whole = (sorted(map(target_of, each(name, "A").answer))
                              for each in (ours, theirs))
            assert set(relayed) < set(whole)
            assert relayed in (["192.0.2.80", www], ["192.0.2.81", "b.outside.test"])
            assert daemon.counters()["pass_through"] == before + 1
