"""Packet fixtures through BPF_PROG_TEST_RUN. Each reply is known to the byte."""
import collections
import dataclasses
import random
import socket
import struct

import dns.name
import pytest

from support.bpf import Program
from support.frames import Frame
from support.net import INTERCEPTED, NODE, Network
from support.queries import data, decode, exchange, query
from support.wiredns import LAYOUT, SERVE, Daemon

pytestmark = pytest.mark.bpf
LONGEST = ".".join(["a" * 63] * 3 + ["b" * 54, "z.test"])
ZONE = f"""
$ORIGIN z.test.
$TTL 60
@ SOA ns admin.example. 7 1 2 3 30
@ NS ns
ns A 192.0.2.53
web A 192.0.2.1
web AAAA 2001:db8::1
web TXT "hi"
www CNAME web
dangling CNAME gone
outside CNAME example.com.
_s._tcp SRV 1 2 3 web
*.wild A 192.0.2.2
child NS ns.child
ns.child A 192.0.2.3
moved DNAME web
{LONGEST}. A 192.0.2.4
""" + "".join(f"many A 192.0.2.{n}\n" for n in range(5)) + "".join(
    f"size{size} TXT {' '.join(['x' * 200] * ((size - 45) // 201))} {'y' * ((size - 45) % 201)}\n"
    for size in (501, 502, 512, 513, 900))
DOT1Q, DOT1AD = 0x8100, 0x88a8


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Network() as net, Daemon(net.node, tmp_path_factory.mktemp("packets")) as daemon:
        daemon.write("z.test.zone", ZONE + f"huge TXT {'z' * 1300}\nfull TXT {'z' * 1175}\n")
        daemon.start(*SERVE, "--listen", f"{NODE[4]}:5353", "--attach", "veth0",
                     "--allow-query", "10.0.0.0/8", "--allow-query", "fd00::/8",
                     "--allow-query", "198.51.100.0/24")
        daemon.net = net
        yield daemon


@pytest.fixture(params=["xdp", "tc"])
def program(request, served):
    with Program(served, request.param) as opened:
        yield opened


def stream_to_daemon(served, family):
    """Not over the link: a real segment there could interrupt a test run, and use its scratch."""
    return served.net.node.client(NODE[family], kind=socket.SOCK_STREAM)


def name(text):
    return dns.name.from_text(text).to_wire()


def pointer(offset):
    return struct.pack("!H", 0xc000 | offset)


def record(owner, kind, rdata, ttl=60):
    return owner + struct.pack("!HHIH", kind, 1, ttl, len(rdata)) + rdata


def soa(apex_at):
    rdata = b"\2ns" + pointer(apex_at) + name("admin.example") + struct.pack("!5I", 7, 1, 2, 3, 30)
    return record(pointer(apex_at), 6, rdata, ttl=30)


def opt(flags=0, size=1232, version=0, options=b""):
    return b"\0" + struct.pack("!HHBBHH", 41, size, 0, version, flags, len(options)) + options


def message(flags, qname, kind, answer=(), authority=(), additional=(), qclass=1):
    header = struct.pack("!6H", 0xbeef, flags, 1, len(answer), len(authority), len(additional))
    question = (name(qname) if isinstance(qname, str) else qname) + struct.pack("!HH", kind, qclass)
    return header + question + b"".join([*answer, *authority, *additional])


QUESTION = pointer(12)
WEB_A = record(QUESTION, 1, bytes([192, 0, 2, 1]))
WEB_QUERY = message(0x0100, "web.z.test", 1)
WEB_REPLY = message(0x8580, "web.z.test", 1, [WEB_A])
V6 = socket.inet_pton(socket.AF_INET6, "2001:db8::1")


def simple(qname, kind, *sections, flags=0x8580):
    return message(0x0100, qname, kind), message(flags, qname, kind, *sections)


def with_opt(asked, replied=opt(), query_flags=0x0100, flags=0x8580):
    return (message(query_flags, "web.z.test", 1, additional=[asked]),
            message(flags, "web.z.test", 1, [WEB_A], additional=[replied]))


ANSWERS = {
    "A": (WEB_QUERY, WEB_REPLY),
    "AAAA": simple("web.z.test", 28, [record(QUESTION, 28, V6)]),
    "TXT, of odd length": simple("web.z.test", 16, [record(QUESTION, 16, b"\2hi")]),
    "ANY gets one set": simple("web.z.test", 255, [WEB_A]),
    "mixed case": simple("WeB.Z.tEsT", 1, [WEB_A]),
    "255-byte name": simple(LONGEST.upper(), 1, [record(QUESTION, 1, bytes([192, 0, 2, 4]))]),
    "CNAME chain": simple("www.z.test", 1, [record(QUESTION, 5, b"\3web" + pointer(16)),
                                            record(pointer(40), 1, bytes([192, 0, 2, 1]))]),
    "CNAME itself": simple("www.z.test", 5, [record(QUESTION, 5, b"\3web" + pointer(16))]),
    "CNAME to NODATA": simple("www.z.test", 15, [record(QUESTION, 5, b"\3web" + pointer(16))],
                              [soa(16)]),
    "CNAME to NXDOMAIN": simple("dangling.z.test", 1,
                                [record(QUESTION, 5, b"\4gone" + pointer(21))], [soa(21)],
                                flags=0x8583),
    "SRV with addresses": simple(
        "_s._tcp.z.test", 33, [record(QUESTION, 33, b"\0\1\0\2\0\3" + name("web.z.test"))], [],
        [record(pointer(50), 1, bytes([192, 0, 2, 1])), record(pointer(50), 28, V6)]),
    "referral": simple("child.z.test", 1, [], [record(QUESTION, 2, b"\2ns" + QUESTION)],
                       [record(pointer(42), 1, bytes([192, 0, 2, 3]))], flags=0x8180),
    "NODATA": simple("web.z.test", 65, [], [soa(16)]),
    "empty non-terminal": simple("_tcp.z.test", 1, [], [soa(17)]),
    "NXDOMAIN": simple("no.z.test", 1, [], [soa(15)], flags=0x8583),
    "NXDOMAIN for ANY": simple("no.z.test", 255, [], [soa(15)], flags=0x8583),
    "NXDOMAIN below a leaf": simple("a.b.web.z.test", 65280, [], [soa(20)], flags=0x8583),
    "NXDOMAIN 123 labels down": simple("a." * 123 + "z.test", 1, [], [soa(258)], flags=0x8583),
    "bytes next to the letters": simple(b"\x04@[\xc1`" + name("z.test"), 1, [], [soa(17)],
                                        flags=0x8583),
    "no RD": (message(0, "web.z.test", 1), message(0x8480, "web.z.test", 1, [WEB_A])),
    "EDNS": with_opt(opt(size=4096)),
    "cookie": with_opt(opt(options=b"\0\x0a\0\x08" + bytes(8))),
    "padding longer than the reply": with_opt(opt(options=b"\0\x0c\x01\xa0" + bytes(416))),
    "client subnet": with_opt(opt(options=b"\0\x08\0\x05\0\1\x08\0\x0a")),
    "DO and CD are copied": with_opt(opt(0xffff), opt(0x8000), 0x0110, 0x8590),
    "AD, Z, AA and TC are not": with_opt(opt(), query_flags=0x076f),
}


@pytest.mark.parametrize("family", [4, 6])
@pytest.mark.parametrize("case", ANSWERS)
def test_answer(served, program, family, case):
    asked, expected = ANSWERS[case]
    frame = Frame.of_family(family, asked)
    with served.counting(kernel=1):
        assert program.run(bytes(frame)) == ("replied", bytes(frame.reply(expected)))
    decode(expected)
    with stream_to_daemon(served, family) as client:
        assert exchange(client, asked) == expected


@pytest.mark.parametrize("family", [4, 6])
@pytest.mark.parametrize("fields", [
    {"vlans": ((DOT1Q, 0x2005),)},
    {"vlans": ((DOT1AD, 5), (DOT1Q, 6))},
    {"padding": 40},
    {"udp_checksum": "unfinished"},
    {"fragment": 0x4000},
    {"destination": INTERCEPTED},
], ids=lambda fields: next(iter(fields)))
def test_framing(served, program, family, fields):
    fields = {key: value[family] if isinstance(value, dict) else value
              for key, value in fields.items()}
    with served.counting(kernel=1):
        assert program.reply_to(Frame.of_family(family, WEB_QUERY, **fields)) == WEB_REPLY


def test_ipv4_needs_no_checksum_and_may_use_another_port(program):
    assert program.reply_to(Frame(WEB_QUERY, udp_checksum=0, destination_port=5353)) == WEB_REPLY


def test_a_checksum_of_zero_is_sent_as_all_ones(program):
    asked = Frame(WEB_QUERY)
    port = next(port for port in range(1, 65536) if bytes(
        dataclasses.replace(asked, source_port=port).reply(WEB_REPLY))[40:42] == b"\xff\xff")
    assert program.reply_to(dataclasses.replace(asked, source_port=port)) == WEB_REPLY


def test_a_client_without_recursion_is_not_told_of_it(program):
    expected = message(0x8500, "web.z.test", 1, [WEB_A])
    assert program.reply_to(Frame(WEB_QUERY, source="198.51.100.9")) == expected


def asking(*arguments, **options):
    return Frame(message(0x0100, *arguments, **options))


def with_counts(*counts):
    return Frame(WEB_QUERY[:4] + struct.pack("!4H", *counts) + WEB_QUERY[12:])


NOT_OURS = [
    ("other_port", Frame(WEB_QUERY, destination_port=54)),
    ("fragment", Frame(WEB_QUERY, fragment=0x2000)),
    ("fragment", Frame(WEB_QUERY, fragment=1)),
    ("ip_options", Frame(WEB_QUERY, ip_options=b"\1\1\1\0")),
    ("bad_frame", Frame(WEB_QUERY, udp_length=30)),
    ("bad_frame", bytes(Frame(WEB_QUERY))[:-1]),
    ("bad_frame", bytes(Frame(WEB_QUERY))[:40]),
    ("too_long", Frame(WEB_QUERY + bytes(1300))),
    ("other_address", Frame(WEB_QUERY, destination="10.244.0.9")),
    ("other_address", Frame.of_family(6, WEB_QUERY, destination="fd00:244::9")),
    ("other_address", Frame.of_family(6, WEB_QUERY, destination="af4:1::")),
    ("other_address", Frame(WEB_QUERY, destination=INTERCEPTED[4], destination_port=5353)),
    ("bad_source", Frame(WEB_QUERY, source_port=0)),
    ("bad_source", Frame(WEB_QUERY, source="127.0.0.1")),
    ("bad_source", Frame(WEB_QUERY, source="224.0.0.1")),
    ("bad_source", Frame(WEB_QUERY, source=NODE[4])),
    ("bad_source", Frame.of_family(6, WEB_QUERY, source="ff02::1")),
    ("bad_source", Frame.of_family(6, WEB_QUERY, source="::1")),
    ("bad_source", Frame(WEB_QUERY, destination_mac="ff:ff:ff:ff:ff:ff")),
    ("bad_checksum", Frame(WEB_QUERY, udp_checksum=1)),
    ("bad_checksum", Frame(WEB_QUERY, ip_checksum=1)),
    ("bad_checksum", Frame.of_family(6, WEB_QUERY, udp_checksum=0)),
    ("client_denied", Frame(WEB_QUERY, source="203.0.113.9")),
    ("client_denied", Frame.of_family(6, WEB_QUERY, source="2001:db8::9")),
    ("client_denied", Frame(WEB_QUERY, source="203.0.113.9", destination=INTERCEPTED[4])),
    ("not_query", Frame(WEB_REPLY)),
    ("not_query", Frame(WEB_REPLY, destination=INTERCEPTED[4])),
    ("not_query", Frame(WEB_QUERY[:11])),
]

FOR_THE_DAEMON = [
    ("opcode", Frame(message(0x2800, "web.z.test", 6))),
    ("malformed", with_counts(0, 0, 0, 0)),
    ("malformed", with_counts(2, 0, 0, 0)),
    ("malformed", with_counts(1, 1, 0, 0)),
    ("malformed", with_counts(1, 0, 0, 1)),
    ("malformed", Frame(WEB_QUERY[:-1])),
    ("malformed", Frame(WEB_QUERY + b"\0")),
    ("malformed", asking(b"\3web" + pointer(12), 1)),
    ("malformed", asking(b"\1a" * 124 + name("z.test"), 1)),
    ("malformed", asking("web.z.test", 1, additional=[opt(), opt()])),
    ("malformed", asking("web.z.test", 1, additional=[WEB_A])),
    ("query_class", asking("web.z.test", 1, qclass=3)),
    ("query_type", asking("z.test", 252)),
    ("edns", asking("web.z.test", 1, additional=[opt(version=1)])),
    ("edns", asking("web.z.test", 1, additional=[opt(options=b"\0\x0a\0\x08abc")])),
    ("unknown_name", asking("example.com", 1)),
    ("unknown_name", asking("test", 1)),
    ("daemon_only", asking("outside.z.test", 1)),
    ("daemon_only", asking("huge.z.test", 16, additional=[opt(size=4096)])),
    ("too_big", asking("size900.z.test", 16)),
]
NOT_ASKED_YET = [("unknown_name", asking(f"x.{parent}.z.test", 1))
                 for parent in ("wild", "child", "moved")]


@pytest.mark.parametrize("reason, frame", NOT_OURS + FOR_THE_DAEMON + NOT_ASKED_YET,
                         ids=lambda value: value if isinstance(value, str) else "")
def test_passed_untouched(served, program, reason, frame):
    with served.counting(**{reason: 1}):
        assert program.run(bytes(frame)) == ("passed", bytes(frame))


@pytest.mark.parametrize("frame", [
    Frame(WEB_QUERY, protocol=6),
    Frame.of_family(6, WEB_QUERY, protocol=44),
    Frame(WEB_QUERY, vlans=((DOT1Q, 1),) * 3),
    bytes(12) + b"\x08\x06" + bytes(46),
], ids=["TCP", "IPv6 fragment", "three tags", "ARP"])
def test_other_protocols_pass(served, program, frame):
    before = served.ctl("stats", "show")["kernel"]["passed"]["not_udp"]
    with served.counting():
        assert program.run(bytes(frame)) == ("passed", bytes(frame))
    assert served.ctl("stats", "show")["kernel"]["passed"]["not_udp"] > before


def test_a_link_with_no_entry_is_not_served(served, program):
    with served.counting(no_link=1):
        assert program.run(bytes(Frame(WEB_QUERY)), ifindex=1)[0] == "passed"


@pytest.mark.parametrize("reason, frame", FOR_THE_DAEMON,
                         ids=lambda value: value if isinstance(value, str) else "")
def test_intercepted_misses_get_the_daemons_reply(served, program, reason, frame):
    with served.net.pod.client(NODE[4]) as client:
        expected = exchange(client, frame.payload)
    with served.net.pod.client(INTERCEPTED[4]) as client:
        frame = dataclasses.replace(frame, destination=INTERCEPTED[4],
                                    source_port=client.getsockname()[1])
        with served.counting(ring=1, daemon=1, **{reason: 1}):
            assert program.run(bytes(frame))[0] == "consumed"
            assert client.recv(4096) == expected


@pytest.mark.parametrize("qname, edns, size", [
    ("size512", 0, 512), ("size501", 1, 512), ("size900", 911, 911), ("full", 4096, 1232)])
def test_a_reply_may_fill_the_clients_size(program, qname, edns, size):
    asked = query(f"{qname}.z.test", "TXT", edns).to_wire()
    assert len(program.reply_to(Frame(asked))) == size


@pytest.mark.parametrize("qname, edns", [("size513", 0), ("size502", 512), ("size900", 910)])
def test_a_longer_one_is_left_to_the_daemon(served, program, qname, edns):
    with served.counting(too_big=1):
        assert program.reply_to(Frame(query(f"{qname}.z.test", "TXT", edns).to_wire())) is None


def test_negative_answers_do_not_grow_the_table(served, program):
    before = served.table()
    with served.counting(kernel=2000):
        for n in range(2000):
            assert program.reply_to(asking(f"never{n}.z.test", n % 40 + 1))[3] & 0xf == 3
    assert served.table() == before


def test_addresses_rotate(program):
    def order():
        program.reply_to(asking("web.z.test", 28))  # other queries must not disturb it
        return data(decode(program.reply_to(asking("many.z.test", 1))))

    orders = [order() for _ in range(10)]
    assert sorted(orders[0]) == [f"192.0.2.{n}" for n in range(5)]
    assert all(after == before[1:] + before[:1] for before, after in zip(orders, orders[1:]))


@pytest.mark.parametrize("kind, pattern", [("A", "192.0.2.%d"), ("AAAA", "2001:db8::%d")])
def test_addresses_shuffle_evenly(net, daemon, kind, pattern):
    addresses = [pattern % n for n in (1, 2, 3)]
    daemon.write("z.test.zone", "a CNAME b\n" + "".join(f"b {kind} {a}\n" for a in addresses))
    daemon.start(*SERVE, "--attach", "veth0", "--order", "random")
    asked = query("a.z.test", kind).to_wire()
    for transport, counter in ((socket.SOCK_DGRAM, "kernel"), (socket.SOCK_STREAM, "daemon")):
        with net.pod.client(NODE[4], kind=transport) as client, daemon.counting(**{counter: 3000}):
            seen = collections.Counter(exchange(client, asked) for _ in range(3000))
        assert len(seen) == 6 and min(seen.values()) > 350  # seven deviations below the mean
        assert all(sorted(data(decode(reply))[1:]) == addresses for reply in seen)


def test_each_length_of_name_and_of_record(net, daemon):
    """Both are read by the word, and ones give the largest sums."""
    def ones(size):
        return " ".join("\\255" * min(200, size - at) for at in range(0, size, 200))

    def labels(size):
        return ".".join("n" * min(50, size - at - 1) for at in range(0, size, 51))

    names = {f"{labels(size)}.z.test": 1 + size * 37 % 900
             for size in range(2, 240) if size % 51 != 1} | {"e.z.test": 1175, "od.z.test": 1174}
    daemon.write("z.test.zone", "@ SOA a. b. 1 1 1 1 1\n" + "".join(
        f"{each}. TXT {ones(size)}\n" for each, size in names.items()))
    daemon.start(*SERVE, "--attach", "veth0")
    with (Program(daemon, "xdp") as xdp, Program(daemon, "tc") as tc,
          net.node.client(NODE[4], kind=socket.SOCK_STREAM) as client):
        for number, each in enumerate(names):
            at = number % len(each)
            padding = struct.pack("!HH", 12, number % 17) + b"\xff" * (number % 17)
            for qname in (each, each[:at] + each[at].upper() + each[at + 1:], f"a.b.{each}"):
                asked = message(0x0100, qname, 16, additional=[opt(options=padding)])
                assert xdp.reply_to(Frame(asked)) == tc.reply_to(Frame(asked)) == exchange(
                    client, asked), qname


def test_only_frames_for_our_ports_meet_a_tc_program_that_writes(served):
    """The kernel starts such a program with a test for a cloned frame, which it then copies."""
    def has_that_test(name):
        first = served.namespace.run("bpftool", "prog", "dump", "xlated", "pinned",
                                     served.pins / LAYOUT / name).split("\n   1: ")[0]
        return "   0: (71) r6 = *(u8 *)(r1 +" in first

    assert has_that_test("wiredns_serve") and not has_that_test("wiredns_tc")


def test_a_mutated_query_is_passed_or_gets_the_daemons_answer(served, program):
    rng = random.Random(1)
    seeds = [asked for asked, _ in ANSWERS.values()]
    answered = 0
    with stream_to_daemon(served, 4) as client:
        for _ in range(5000):
            asked = bytearray(rng.choice(seeds))
            for _ in range(rng.randint(1, 2)):
                asked[rng.randrange(len(asked))] = rng.choice([0, 1, 0xc0, rng.randrange(256)])
            reply = program.reply_to(Frame(bytes(asked)))
            if reply:
                answered += 1
                assert reply == exchange(client, bytes(asked))
    assert 500 < answered < 4500
