"""Cached answers in the kernel."""
import time

import dns.edns
import dns.flags
import pytest

from support.net import NODE, POD, eventually
from support.objects import documents, service
from support.queries import ask, data, decode, flags, lines, query, rcode
from support.servers import reply_with, scripted, unbound
from support.wiredns import SERVE, UPSTREAM

pytestmark = pytest.mark.bpf
RECORDS = ["www.test. 600 A 192.0.2.1", "www.test. 600 A 192.0.2.2", "www.test. 600 MX 1 www.test.",
           "a.b.test. 600 A 192.0.2.3"]


@pytest.fixture
def cached(net, daemon, tmp_path):
    with unbound(net.node, tmp_path, UPSTREAM, RECORDS):
        daemon.start(*SERVE, "--attach", "veth0")
        yield


@pytest.fixture
def warm(net, daemon):
    def warm(*question, **options):
        reply = ask(net.pod, NODE[4], *question, **options)
        daemon.settle()
        return reply

    return warm


def shape(reply):
    return rcode(reply), flags(reply), [sorted(line.split(" ", 2)[::2] for line in lines(section))
                                        for section in reply.sections[1:]]


@pytest.mark.parametrize("name, kind, ttl", [("WWW.test", "A", 600), ("www.test", "MX", 600),
                                             ("www.test", "AAAA", 30), ("none.test", "A", 30)])
def test_the_kernel_gives_what_the_daemon_does(net, daemon, cached, warm, name, kind, ttl):
    first = warm(name, kind)
    with daemon.counting(kernel=1, daemon=1):
        replies = [ask(net.pod, NODE[6], name, kind, tcp=tcp) for tcp in (False, True)]
    for reply in replies:
        assert shape(reply) == shape(first)
        assert all(ttl - 9 < rrset.ttl < ttl + 1 for rrset in reply.answer + reply.authority)
    assert daemon.ctl("stats", "show")["daemon"]["sent_upstream"] == 1


def test_addresses_take_turns(net, daemon, cached, warm):
    warm("www.test")
    for tcp in (False, True):
        assert len({data(ask(net.pod, NODE[4], "www.test", tcp=tcp))[0] for _ in range(2)}) == 2


def test_variants_and_subnets_are_kept_apart(net, daemon, warm):
    def script(asked, _):
        variant = bool(asked.ednsflags & dns.flags.DO) + 2 * bool(asked.flags & dns.flags.CD)
        subnets = [one.address for one in asked.options]
        reply = reply_with(asked, subnets[0] if subnets else f"10.0.0.{variant}")
        reply.flags |= dns.flags.AD
        reply.use_edns(0, options=[dns.edns.ECSOption(subnet, 24, 16) for subnet in subnets])
        return [reply]

    variants = [{"want_dnssec": dnssec, "flags": bits} for bits in ("RD", "RD CD")
                for dnssec in (False, True)]
    daemon.start(*SERVE, "--attach", "veth0")
    with scripted(net.node, UPSTREAM, script) as heard:
        for subnet in ("10.1.1.0", "10.2.2.0"):
            reply = warm("a.test", options=[dns.edns.ECSOption(subnet, 24)])
            assert data(reply) == [subnet] and reply.options[0].scopelen == 16
            replies = [warm("a.test", **variant) for variant in variants]
            assert [data(reply) for reply in replies] == [[f"10.0.0.{n}"] for n in range(4)]
            assert ["AD" in flags(reply) for reply in replies] == [False, True] * 2
    assert len(heard) == 6 and daemon.counters()["kernel"] == 4


def test_a_client_with_no_recursion_gets_nothing_cached(net, daemon, tmp_path):
    daemon.start(*SERVE, "--attach", "veth0", "--allow-recursion", POD[6])
    with unbound(net.node, tmp_path, UPSTREAM, RECORDS):
        assert ask(net.pod, NODE[6], "www.test").answer
    daemon.settle()
    assert rcode(ask(net.pod, NODE[4], "www.test")) == "REFUSED"


def test_kernel_hits_keep_a_name_fresh_and_it_ends_with_the_daemon(net, daemon, warm):
    daemon.start(*SERVE, "--attach", "veth0")
    with scripted(net.node, UPSTREAM,
                  lambda asked, _: [reply_with(asked, f"10.0.0.{len(heard)}", 3)]) as heard:
        warm("idle.test")
        warm("hot.test")
        eventually(lambda: data(ask(net.pod, NODE[4], "hot.test")) == ["10.0.0.4"], pause=0.05)
    assert [str(asked.question[0].name) for asked, _ in heard[:4]] == ["idle.test."] + [
        "hot.test."] * 3
    assert daemon.counters()["daemon"] == 2

    daemon.kill()
    with net.pod.client(NODE[4]) as client, pytest.raises(ConnectionRefusedError):
        for _ in range(80):
            client.send(query("hot.test").to_wire())
            assert decode(client.recv(512)).answer[0].ttl < 3
            time.sleep(0.05)


@pytest.mark.parametrize("record, expected", [
    (["a.b.test", "A", "10.0.0.1"], ["10.0.0.1"]), (["*.b.test", "A", "10.0.0.1"], ["10.0.0.1"]),
    (["*.test", "A", "10.0.0.1"], ["10.0.0.1"]), (["a.b.test", "AAAA", "::1"], []),
    (["test", "SOA", "a b 1 1 1 1 1"], []), (["a.b.test", "TXT", "x"], ["192.0.2.3"]),
    (["x.a.b.test", "A", "10.0.0.1"], ["192.0.2.3"])], ids=str)
def test_local_data_wins_at_once(net, daemon, cached, warm, record, expected):
    warm("a.b.test")
    daemon.ctl("record", "add", *record)
    with daemon.counting(kernel=1):
        assert data(ask(net.pod, NODE[4], "a.b.test")) == expected
    daemon.ctl("record", "del", record[0])
    with daemon.counting(kernel=1):
        assert data(ask(net.pod, NODE[4], "a.b.test")) == ["192.0.2.3"]


def test_an_alias_to_an_outside_name_is_a_kernel_hit(net, daemon, cached, warm):
    name = "out.default.svc.cluster.local"
    daemon.write("out.json", documents(service("out", externalName="a.b.test")))
    eventually(lambda: daemon.ctl("record", "show", name))
    first = warm(name)
    with daemon.counting(kernel=1):
        reply = ask(net.pod, NODE[4], name)
    assert shape(reply) == shape(first) and reply.answer[0].ttl == 5 and reply.answer[1].ttl > 590
    assert data(ask(net.pod, NODE[4], name, flags="")) == ["a.b.test."]
    daemon.ctl("cache", "flush")
    with daemon.counting(daemon=1, daemon_only=1):
        assert data(ask(net.pod, NODE[4], name)) == data(first)


def test_show_and_flush(net, daemon, cached, warm):
    for name in ("www.test", "www.test", "a.b.test", "none.b.test"):
        warm(name, tcp=True)
    assert [(entry["name"], entry["state"], entry["rcode"], entry["data"][:1] != [])
            for entry in daemon.ctl("cache", "show")] == [
        ("a.b.test.", "new", "NOERROR", True), ("none.b.test.", "new", "NXDOMAIN", False),
        ("www.test.", "hot", "NOERROR", True)]
    assert "192.0.2.3" in daemon.try_ctl("cache", "show", "b.test").stdout
    assert daemon.ctl("map", "dump", "a.b.test")[0]["answers"][0]["cached"]
    assert daemon.ctl("cache", "flush", "*.b.test") == {"removed": 2}
    assert daemon.try_ctl("cache", "flush", ".b.test").stdout == "removed 0 cached answers\n"
    assert [entry["name"] for entry in daemon.ctl("cache", "show")] == ["www.test."]
    with daemon.counting(kernel=1, daemon=1, unknown_name=1):
        assert ask(net.pod, NODE[4], "www.test").answer and warm("a.b.test").answer


def test_a_flood_evicts_neither_our_records_nor_the_hot_set(net, daemon, tmp_path, warm):
    daemon.write("z.zone", "".join(f"h{n} A 10.0.0.1\n" for n in range(300)))
    (tmp_path / "flood").write_text("".join(f"r{n}.flood.test A\n" for n in range(20000)))
    with unbound(net.node, tmp_path, UPSTREAM, RECORDS):
        daemon.start(*SERVE, "--attach", "veth0", "--cache-size", "1M", "--table-memory", "192K")
        warm("www.test")
        warm("www.test")
        net.pod.run("dnsperf", "-s", NODE[4], "-d", tmp_path / "flood", "-n", 1, "-q", 50)
    status = daemon.ctl("status")
    assert 900000 < status["cache"]["bytes"] <= 1 << 20
    assert not status["kernel"]["table"]["withheld"]
    with daemon.counting(kernel=2):
        assert ask(net.pod, NODE[4], "www.test").answer and ask(net.pod, NODE[4], "h7.z").answer

    daemon.write("z.zone", "".join(f"h{n} A 10.0.0.1\n" for n in range(1200)))
    eventually(lambda: daemon.ctl("record", "show", "h1199.z") and not daemon.table()["withheld"])
    daemon.settle()
    with daemon.counting(kernel=1):
        assert ask(net.pod, NODE[4], "h1199.z").answer
