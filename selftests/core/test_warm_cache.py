"""The cache across a restart."""
import struct
import time

import pytest

from support.net import INTERCEPTED
from support.queries import ask, data, query, rcode
from support.servers import knot, reply_with
from support.wiredns import LAYOUT, SERVE, UPSTREAM

pytestmark = [pytest.mark.threads, pytest.mark.bpf]
ZONE = ("@ 60 SOA a. b. 1 1 1 1 60\nweb 300 A 192.0.2.1\nalias 300 CNAME web\n"
        "mail 300 MX 10 web\n")


def start(daemon, *flags):
    daemon.start(*SERVE, "--attach", "veth0", *flags)


@pytest.fixture
def warmed(net, daemon, tmp_path):
    """Stopped, with its upstream gone."""
    with knot(net.node, tmp_path, UPSTREAM, {"out.test": ZONE}):
        start(daemon)
        for name, kind in (("web", "A"), ("alias", "A"), ("mail", "MX"), ("no", "A")):
            ask(net.pod, INTERCEPTED[4], f"{name}.out.test", kind)
        ask(net.pod, INTERCEPTED[4], "web.out.test", want_dnssec=True)
    before = daemon.ctl("cache", "show")
    daemon.stop()
    return before


def timeless(entries):
    return sorted(str({**entry, "ttl": 0}) for entry in entries)


def test_it_stays_warm_in_the_kernel_even_across_layouts(net, daemon, warmed):
    (daemon.pins / LAYOUT).rename(daemon.pins / "v1000")
    daemon.start()
    assert timeless(daemon.ctl("cache", "show")) == timeless(warmed) and len(warmed) == 5
    with daemon.counting(kernel=2):
        reply = ask(net.pod, INTERCEPTED[4], "alias.out.test")
        assert data(reply) == ["web.out.test.", "192.0.2.1"] and 240 < reply.answer[0].ttl < 300
        assert rcode(ask(net.pod, INTERCEPTED[4], "no.out.test")) == "NXDOMAIN"

    daemon.ctl("cache", "flush")
    daemon.kill()
    daemon.start()
    assert daemon.ctl("cache", "show") == []


def test_other_upstreams_start_cold(daemon, warmed):
    start(daemon, "--upstream", "127.0.0.54")
    assert daemon.ctl("cache", "show") == [] and not daemon.warnings


def test_a_lower_cap_applies(daemon, warmed):
    start(daemon, "--cache-ttl", 20, "--cache-negative-ttl", 20)
    assert [entry["ttl"] <= 20 for entry in daemon.ctl("cache", "show")] == [True] * 5


@pytest.mark.parametrize("damage, left, complaint", [
    (lambda whole: whole[:-3], 4, "is damaged at byte"),
    (lambda whole: whole.replace(b"cache 1", b"cache 2"), 0, "is not a saved cache of format 1")])
def test_a_damaged_file_costs_only_what_it_held(daemon, warmed, damage, left, complaint):
    (daemon.state / "cache").write_bytes(damage((daemon.state / "cache").read_bytes()))
    daemon.start()
    assert len(daemon.ctl("cache", "show")) == left and complaint in daemon.log


def test_format_1(daemon):
    def entry(name, seconds_left):
        wire = reply_with(query(name), ttl=300).to_wire()
        return struct.pack("!IIIQH", 0, 4, 300, int((time.time() + seconds_left) * 1000),
                           len(wire)) + wire

    daemon.state.mkdir()
    (daemon.state / "cache").write_bytes(
        b'wiredns cache 1\n[".","127.0.0.53:53"]\n' + entry("a.test", 100) + entry("b.test", -1) +
        entry("c.test", -4000))
    start(daemon)
    assert [(each["name"], each["state"], each["data"])
            for each in daemon.ctl("cache", "show")] == [
        ("a.test.", "hot", ["203.0.113.1"]), ("b.test.", "stale", ["203.0.113.1"])]
