"""What a transfer has, and who gets one."""
import contextlib
import socket
import subprocess

import pytest

from support import objects
from support.etcd import Site
from support.net import NODE, POD, Network, eventually
from support.queries import ask, decode, exchange, extended_errors, framed, lines, query, rcode
from support.transfers import read_transfer, transfer, transfer_query
from support.tsig import Key, key_file
from support.vms import problems
from support.wiredns import HTTP, Daemon, run

KEY, OTHER_KEY = Key("one"), Key("other", "hmac-sha512")
DIGEST = "1 13 2 " + "ab" * 32
LONG_TEXT = " ".join(['"' + "x" * 255 + '"'] * 240)
SHOWN = f"""\
example.test. 60 SOA ns.example.test. admin.example.test. 7 7200 1800 86400 30
example.test. 60 NS ns.example.test.
example.test. 60 NS ns.inner.example.test.
example.test. 60 MX 10 mail.example.test.
ns.example.test. 60 A 192.0.2.1
www.example.test. 60 A 192.0.2.2
www.example.test. 60 A 192.0.2.3
www.example.test. 60 AAAA 2001:db8::2
long.example.test. 60 TXT {LONG_TEXT}
*.wild.example.test. 60 CNAME www.example.test.
a.b.c.example.test. 60 TYPE65534 \\# 1 01
moved.example.test. 60 DNAME example.org.
sub.example.test. 60 NS ns.sub.example.test.
sub.example.test. 60 DS {DIGEST}
ns.sub.example.test. 60 A 192.0.2.53
shared.sub.example.test. 60 A 192.0.2.54
second.example.test. 60 NS shared.sub.example.test.
second.example.test. 60 NS ns.sub.example.test.
third.example.test. 60 NS shared.sub.example.test.
inner.example.test. 60 DS {DIGEST}
""".splitlines()
HIDDEN = """\
x.moved.example.test. 60 A 192.0.2.9
sub.example.test. 60 TXT "at the cut"
secret.sub.example.test. 60 A 192.0.2.9
ns.sub.example.test. 60 TXT "no glue"
ads.example.test. 60 A 192.0.2.9
deep.ads.example.test. 60 A 192.0.2.9
""".splitlines()
INNER = """\
inner.example.test. 60 SOA ns.inner.example.test. admin.example.test. 3 7200 1800 86400 30
inner.example.test. 60 NS ns.inner.example.test.
ns.inner.example.test. 60 A 192.0.2.4
own.inner.example.test. 60 A 192.0.2.5
""".splitlines()


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("axfr")
    with Network() as net, Daemon(net.node, folder) as daemon:
        daemon.write("example.test.zone", "\n".join(SHOWN + HIDDEN))
        daemon.write("inner.zone", "\n".join(INNER))
        daemon.write("db.yaml", objects.documents(
            objects.service("db"),
            objects.endpointslice("db", *(objects.member(f"10.1.0.{i}", f"db-{i}")
                                          for i in range(3)))))
        net.pod.ip("address add 10.244.0.3/24 dev eth0", "address add 10.244.0.200/24 dev eth0")
        daemon.start(
            "--listen", NODE[4], "--listen", NODE[6], "--http", HTTP, "--eager-endpoints", 0,
            "--tsig-key-file", key_file(folder / "keys", KEY, OTHER_KEY),
            "--allow-query", "10.244.0.0/25", "--allow-query", POD[6],
            "--block", "ads.example.test",
            "--zone", "closed.test", "--zone", "bare.test", "--zone", "x.blocked.test",
            "--block", "blocked.test", "--zone", "1.10.in-addr.arpa",
            *(f"--allow-transfer={each}" for each in (
                "example.test=one", "EXAMPLE.test.=10.244.0.3", f"example.test={POD[6]}/128",
                "inner.example.test=other", "cluster.local=one", "1.10.in-addr.arpa=one",
                "bare.test=one", "x.blocked.test=one", "absent.test=one")))
        daemon.pod = net.pod
        yield daemon


def test_it_has_what_a_client_could_ask_for(served):
    got = transfer(served.pod, NODE[4], "example.test", KEY)
    assert got[0] == SHOWN[0] and sorted(got) == sorted(SHOWN + INNER[1:3])
    assert sorted(transfer(served.pod, NODE[4], "inner.example.test", OTHER_KEY)) == sorted(INNER)
    eventually(lambda: "AXFR of example.test. to 10.244.0.2 with the key one.: serial 7, "
                       "22 records" in served.log)
    assert "since they are blocked, or left to the cluster's DNS: 1" in served.log


def test_hosts_that_have_no_node(served):
    got = transfer(served.pod, NODE[4], "cluster.local", KEY)
    for name, kind in (*((f"db-{i}.db", "A") for i in range(3)), ("db", "A"),
                       ("_http._tcp.db", "SRV")):
        name += ".default.svc.cluster.local."
        answer = lines(ask(served.pod, NODE[4], name, kind).answer)
        assert answer and sorted(answer) == sorted(
            each for each in got if each.startswith(f"{name} 5 {kind} "))
    assert [each.split()[-1] for each in sorted(transfer(
        served.pod, NODE[4], "1.10.in-addr.arpa", KEY)) if " PTR " in each] == [
            f"db-{i}.db.default.svc.cluster.local." for i in range(3)]


@pytest.mark.parametrize("zone, key, source, expected", [
    ("example.test", None, "10.244.0.3", None), ("example.test", OTHER_KEY, "10.244.0.3", None),
    ("example.test", None, POD[6], None), ("example.test", None, POD[4], "REFUSED"),
    ("example.test", OTHER_KEY, POD[4], "REFUSED"), ("inner.example.test", KEY, POD[4], "REFUSED"),
    ("example.test", KEY, "10.244.0.200", "REFUSED"), ("closed.test", KEY, POD[4], "REFUSED"),
    ("x.blocked.test", KEY, POD[4], "REFUSED"), ("www.example.test", KEY, POD[4], "NOTAUTH"),
    ("absent.test", KEY, POD[4], "NOTAUTH")])
@pytest.mark.parametrize("since", [None, 1])
def test_who_gets_one(served, zone, key, source, expected, since):
    got = transfer(served.pod, NODE[6 if ":" in source else 4], zone, key, since, source)
    assert got == expected if expected else len(got) == 22


def test_ixfr(served):
    for since, count in (6, 22), (7 + 2**31 + 1, 22), (8, 1), (7, 1):
        got = transfer(served.pod, NODE[4], "example.test", KEY, since)
        assert got[0] == SHOWN[0] and len(got) == count
        assert ("10.244.0.2 has the serial 8 of example.test., which is ahead"
                in problems(served)) == (since == 8)
    with served.pod.client(NODE[4], source="10.244.0.3") as client:
        def over_udp(asked):
            return decode(exchange(client, asked.to_wire()))

        assert lines(over_udp(transfer_query("example.test", since=1)).answer) == SHOWN[:1]
        assert rcode(over_udp(transfer_query("example.test"))) == "NOTIMP"
        (lacking := transfer_query("example.test", since=1)).authority.clear()
        assert rcode(over_udp(lacking)) == "FORMERR"


def test_a_connection_goes_on_after_a_transfer(served):
    queries = [transfer_query(zone, KEY) for zone in ("example.test", "closed.test", "bare.test")]
    with served.pod.client(NODE[4], 53, socket.SOCK_STREAM) as client:
        client.sendall(b"".join(framed(each.to_wire()) for each in queries))
        client.shutdown(socket.SHUT_WR)
        first, second, third = (read_transfer(client, each) for each in queries)
        assert (len(first), second, len(third), client.recv(1)) == (22, "REFUSED", 2, b"")


def test_dig_and_named_checkzone(served):
    def dig(*words):
        return served.pod.run("dig", "-y", KEY.option, f"@{NODE[4]}", *words)

    def is_loadable(zone):
        text = dig("+noall", "+answer", "+onesoa", zone, "axfr")
        assert "SOA" in text
        return not subprocess.run(["named-checkzone", "-i", "local", zone, "/dev/stdin"],
                                  input=text, text=True).returncode

    for kind in "axfr", "ixfr=6":
        said = dig("example.test", kind)
        assert "XFR size: 23 records" in said and "verif" not in said and "WARNING" not in said
    assert "XFR size: 1 records" in dig("example.test", "ixfr=7")
    assert is_loadable("example.test") and not is_loadable("bare.test")
    advice = next(each for each in problems(served).splitlines() if "of bare.test has no" in each)
    served.ctl(*advice.split("Run: wirednsctl ")[1].replace("ADDRESS", NODE[4]).split())
    assert is_loadable("bare.test") and "bare.test" not in problems(served)


def test_looking_inside(served):
    for text in ("--allow-transfer absent.test has no effect: there is no zone absent.test.",
                 "--allow-transfer x.blocked.test has no effect: the zone is blocked"):
        assert text in problems(served) and served.log.count(text) == 1
    eventually(lambda: not served.metrics()["transfers_running"])
    before = served.metrics()
    transfer(served.pod, NODE[4], "inner.example.test", OTHER_KEY)
    transfer(served.pod, NODE[4], "inner.example.test")
    for result in "sent", "refused":
        series = f'transfers_total{{result="{result}"}}'
        eventually(lambda: served.metrics()[series] == before[series] + 1)
    assert before['zone_serial{zone="inner.example.test.@host"}'] == 3
    row, = (each for each in served.ctl("transfer", "show") if each["zone"].startswith("inner"))
    assert row | {"age_seconds": 0} == {
        "zone": "inner.example.test.", "view": "@host", "serial": 3, "secondary": POD[4],
        "notify": None, "transfer": "sent", "its_serial": 3, "age_seconds": 0, "error": None}
    eventually(lambda: "AXFR of inner.example.test. to 10.244.0.2 is refused: no --allow-transfer"
               in served.log)


@pytest.mark.parametrize("flag, status, said", [
    ("--allow-transfer=a.test", 2, "expected ZONE=KEY|CIDR"),
    ("--allow-transfer=a.test=nokey", 2, "no --tsig-key-file has the key nokey"),
    ("--allow-transfer=a.test=10.0.0.0/33", 2, "--allow-transfer a.test: "),
    ("--notify=a.test=ns.a.test", 2, "--notify a.test: "),
    ("--notify=a.test=0.0.0.0", 2, "not one host's address"),
    ("--notify=a.test=127.0.0.2", 0, "is of no use without an --allow-transfer"),
    ("--allow-transfer=b.test=::1", 0, "there is no zone b.test."),
    ("--allow-transfer=a.test@blue=::1", 0, "there is no vdns blue")])
def test_bad_flags(tmp_path, flag, status, said):
    done = run("wirednsd", "--check", "--state-dir", tmp_path, "--zone", "a.test", flag)
    assert done.returncode == status and said in done.stderr, done.stderr


def test_no_transfer_before_the_first_sync(net, daemon, tmp_path):
    """The API server takes the connection, and never replies."""
    with net.node.server("127.0.0.1", 6443, socket.SOCK_STREAM) as api:
        api.listen()
        objects.write_kubeconfig(tmp_path / "kubeconfig", {"server": "http://127.0.0.1:6443"}, {})
        daemon.start("--listen", NODE[4], "--kubeconfig", tmp_path / "kubeconfig",
                     *(f"--{flag}={zone}{value}" for zone in ("local", "10.in-addr.arpa", "a.test")
                       for flag, value in (("zone", ""), ("allow-transfer", "=" + POD[4]))))
        for zone in "local", "10.in-addr.arpa":
            reply = ask(net.pod, NODE[4], zone, "AXFR", tcp=True)
            assert (rcode(reply), extended_errors(reply), reply.answer) == (
                "SERVFAIL", [(14, "the zone has not been read yet")], [])
        assert len(transfer(net.pod, NODE[4], "a.test")) == 2


def big_zone(version, count, text="x" * 250):
    return "$TTL 60\n" + "".join(f"name{version}-{i} TXT {text}\n" for i in range(count))


def start_reading(net, stack, source=None):
    """A client that has asked, and whose socket holds little."""
    client = stack.enter_context(net.pod.open_socket())
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(30)
    client.bind((source or POD[4], 0))
    client.connect((NODE[4], 53))
    client.sendall(framed((asked := transfer_query("big.test")).to_wire()))
    return client, asked


def start_big(net, daemon, count, *flags):
    net.node.run("sysctl", "net.ipv4.tcp_wmem=4096 16384 16384")
    daemon.write("big.test.zone", big_zone(0, count))
    daemon.start("--listen", NODE[4], "--allow-transfer", "big.test=10.244.0.0/24", "--http", HTTP,
                 *flags)


def test_one_version_while_the_zone_changes(net, daemon):
    """Each edit takes the store many steps, and transfers are asked for all through it."""
    def find_version():
        with net.pod.client(NODE[4], 53, socket.SOCK_STREAM) as client:
            client.sendall(framed(query("big.test", "AXFR", edns=False).to_wire()))
            client.shutdown(socket.SHUT_WR)
            wire = b"".join(iter(lambda: client.recv(1 << 20), b""))
        counts = [wire.count(b"name%d-" % each) for each in range(3)]
        assert sorted(counts) == [0, 0, 20000]
        assert by_serial.setdefault(wire[-20:-16], counts) == counts
        return counts.index(20000)

    by_serial = {}
    daemon.write("big.test.zone", big_zone(0, 20000, "x"))
    daemon.start("--listen", NODE[4], "--allow-transfer", f"big.test={POD[4]}")
    for version in range(3):
        daemon.write("big.test.zone", big_zone(version, 20000, "x"))
        eventually(lambda: find_version() == version, 30, 0)
    assert len(by_serial) == 3


def test_clients_that_do_not_read(net, daemon):
    start_big(net, daemon, 1500, "--tcp-idle-timeout", 600)
    net.pod.ip("address add 10.244.0.3/24 dev eth0")
    with contextlib.ExitStack() as stack:
        clients = [start_reading(net, stack) for _ in range(32)]
        eventually(lambda: daemon.metrics()["transfers_running"] == 32)
        assert extended_errors(ask(net.pod, NODE[4], "big.test", "AXFR", tcp=True)) == [
            (14, "too many transfers are under way")]
        daemon.ctl("record", "add", "new.big.test", "A", "192.0.2.1")
        assert len(read_transfer(*start_reading(net, stack, "10.244.0.3"))) == 1503
        assert len(read_transfer(*clients[0])) == 1502
        clients[1][0].close()
        eventually(lambda: "has failed: the connection has ended" in daemon.log)
        daemon.stop()
    assert "has failed: the daemon is stopping" in daemon.log


@pytest.mark.long
def test_a_client_is_cut_off_only_once_it_stops_reading(net, daemon):
    start_big(net, daemon, 4000, "--tcp-idle-timeout", 1)
    with contextlib.ExitStack() as stack:
        (slow, _), _ = start_reading(net, stack), start_reading(net, stack)
        eventually(lambda: slow.recv(2048) and "the client has stopped reading" in daemon.log, 30,
                   0.05)
        assert daemon.metrics()["transfers_running"] == 1


@pytest.mark.long
@pytest.mark.as_built
def test_no_transfer_before_etcd_is_read(tmp_path):
    """A zone that only a file declares denies names meanwhile, but etcd may have some of them."""
    with Site(tmp_path, 1) as site:
        member, host = site.leader(), site.add_host()
        member.put("settled", "")
        member.kill()
        host.write("big.test.zone", big_zone(0, 1))
        host.start(*site.flags(host), "--allow-transfer", "big.test=127.0.0.1")
        assert transfer(host.namespace, "127.0.0.1", "big.test") == "SERVFAIL"
        before = host.ctl("transfer", "show")[0]["serial"]
        member.start()
        eventually(lambda: transfer(host.namespace, "127.0.0.1", "big.test") != "SERVFAIL", 30, 0.1)
        assert host.ctl("transfer", "show")[0]["serial"] > before
