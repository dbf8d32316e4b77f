"""UPDATE of the host's zones."""
import json
import socket
import subprocess

import pytest

from support.former import former_server, outcome
from support.live import live
from support.net import INTERCEPTED, NODE, eventually
from support.queries import ask, decode, exchange, framed, lines, rcode, receive_framed
from support.transfers import is_newer, serial, transfer
from support.tsig import Key, key_file
from support.updates import DHCID, KEY, Updater, check_rfc_2136, nsupdate, race, update
from support.wiredns import HTTP, SERVE, dnsendpoint, endpoint, run

MD5, OTHER = Key("cert-manager", "hmac-md5"), Key("other")
ZONE = """@ SOA ns admin 7 2 3 4 5
@ NS ns
ns A 192.0.2.1
web A 192.0.2.2
alias CNAME web
x.deep TXT x
"""


@pytest.fixture
def send(net, daemon, tmp_path):
    """The daemon is not started yet."""
    daemon.write("file.test.zone", ZONE)
    daemon.flags = [*SERVE, "--http", HTTP, "--zone", "z.test", "--zone", "child.z.test",
                    "--tsig-key-file", key_file(tmp_path / "keys", KEY, MD5, OTHER),
                    "--block", "ads.z.test", "--allow-transfer", "z.test=ddns",
                    *(f"--allow-update={each}" for each in (
                        "z.test=ddns", "file.test=ddns", "z.test=cert-manager", "later.test=ddns"))]
    return Updater(net.pod, NODE[4], "z.test")


def get(net, name, kind="A"):
    found = outcome(net.pod, NODE[4], name, kind)
    return sorted(found) if isinstance(found, list) else found


@pytest.mark.bpf
def test_nsupdate_registers_and_removes_names(net, daemon, send, tmp_path):
    def run_nsupdate(*lines, options=("-k", key_file(tmp_path / "one", KEY))):
        return nsupdate(net.pod, INTERCEPTED[4], *lines, options=options)

    daemon.start(*daemon.flags, "--attach", "veth0")
    before = serial(net.pod, NODE[4], "z.test")
    assert run_nsupdate("prereq nxdomain db.z.test", "update add db.z.test 60 A 192.0.2.7",
                        f"update add db.z.test 60 {DHCID}") == ""
    with daemon.counting(kernel=2):
        assert lines(ask(net.pod, INTERCEPTED[4], "db.z.test").answer) == [
            "db.z.test. 60 A 192.0.2.7"]
        assert is_newer(serial(net.pod, INTERCEPTED[4], "z.test"), before)
    assert run_nsupdate("prereq nxdomain db.z.test", "update delete db.z.test",
                        options=("-v", "-y", KEY.option)) == "update failed: YXDOMAIN"
    with live(daemon, "-j", "trace") as trace:
        assert run_nsupdate("update delete db.z.test", options=()) == "update failed: REFUSED"
        eventually(lambda: trace.count_lines() >= 2)
    assert "the update is not signed" in str(trace.rows)
    assert "NOTAUTH(BADSIG)" in run_nsupdate("zone z.test", "update delete db.z.test",
                                             options=("-y", Key("ddns", seed="x").option))
    assert run_nsupdate("zone z.test", "update delete db.z.test",
                        options=("-v", "-y", KEY.option)) == ""
    with daemon.counting(kernel=1):
        assert outcome(net.pod, INTERCEPTED[4], "db.z.test") == "NXDOMAIN"

    sender = "UPDATE of z.test. from 10.244.0.2"
    for line in (f"{sender} with the key ddns.: added db.z.test. A 192.0.2.7, added db.z.test. DHC",
                 "got YXDOMAIN for a prerequisite: db.z.test. has records",
                 f"warning: {sender} got REFUSED: the update is not signed"):
        eventually(lambda: line in daemon.log)
    metrics = daemon.metrics()
    assert [metrics[f'ddns_updates_total{{rcode="{code}"}}'] for code in (
        "NOERROR", "YXDOMAIN", "REFUSED", "SERVFAIL")] == [2, 1, 1, 0]

    # One that only crosses the link reaches its own server, whatever its zone and key.
    with former_server(net.node, "198.51.100.53") as heard:
        with daemon.counting(other_address=1), net.pod.client("198.51.100.53") as client:
            exchange(client, update("z.test", "add db A 192.0.2.7", None).to_wire())
    assert heard[0][0].opcode() == 5 and get(net, "db.z.test") == "NXDOMAIN"


@pytest.mark.threads
def test_the_rules_and_who_may_change_what(net, daemon, send):
    daemon.write("e.yaml", dnsendpoint(endpoint("e.z.test", "AAAA", "2001:db8::1")))
    daemon.start()
    check_rfc_2136(send)
    race([send] * 4, 3)
    assert send("add pair TXT x") == send("add pair CNAME ns") == send("del pair") == "NOERROR"
    eventually(lambda: "nothing has changed; pair.z.test. CNAME is ignored, since the name has "
                       "other records" in daemon.log)

    unknown = Updater(net.pod, NODE[4], "z.test", OTHER)
    assert unknown.cause("") == "REFUSED: no --allow-update gives the zone to that key"
    for zone, code in (("child.z.test", "REFUSED"), ("sub.z.test", "NOTAUTH"), (".", "NOTAUTH"),
                       ("later.test", "NOTAUTH")):
        assert send("", zone) == code
    assert "--allow-update later.test has no effect" in str(daemon.ctl("problem", "show"))
    assert send.cause("add a.child A 10.0.0.1").startswith("NOTZONE: a.child.z.test. is in the")
    assert "REFUSED: x.ads.z.test. is blocked" in send.cause("add x.ads A 10.0.0.1")
    assert send.cause(r"add a\032b TXT x").startswith("REFUSED: cannot store the")
    assert "cannot point at itself" in send.cause("add self CNAME self")
    assert "e.yaml" in send.cause("add e A 10.0.0.1")

    before = serial(net.pod, NODE[4], "file.test")
    for script in ("add web A 10.0.0.1", "add web AAAA ::1", "add web CNAME ns", "del web",
                   "del web A 192.0.2.2", "add alias TXT x", "add alias CNAME ns", "add @ NS web",
                   "add web NS ns", "add deep NS ns", "add deep DNAME example.",
                   "add @ SOA ns admin 99 2 3 4 5"):
        assert send(f"add new A 10.0.0.1; {script}", "file.test") == "REFUSED", script
    assert send.cause("del web", "file.test") == (
        f"REFUSED: web.file.test. A comes from {daemon.records}/file.test.zone; change it there")
    assert send("yx web A 192.0.2.2; del web A; add web 5 A 192.0.2.2", "file.test") == "NOERROR"
    assert not list(daemon.state.glob("objects/*"))
    assert serial(net.pod, NODE[4], "file.test") == before
    assert send("add web TXT x; add @ MX 1 web; add ns.sub A 10.0.0.1", "file.test") == "NOERROR"
    assert send("add sub NS ns.sub", "file.test") == "NOERROR"
    assert is_newer(serial(net.pod, NODE[4], "file.test"), before)
    assert get(net, "web.file.test") == ["192.0.2.2"]

    # The default NS yields, and commands and updates change the same records.
    assert send("add @ NS ns.file.test.") == "NOERROR"
    assert get(net, "z.test", "NS") == ["ns.file.test."]
    daemon.ctl("record", "add", "both.z.test", "A", "10.0.0.1")
    assert send("yx both A 10.0.0.1; add both A 10.0.0.2") == "NOERROR"
    daemon.ctl("record", "del", "both.z.test", "A", "10.0.0.2")
    assert get(net, "both.z.test") == ["10.0.0.1"]

    commands = [subprocess.Popen([daemon.build / "wirednsctl", "--socket", daemon.socket, "record",
                                  "add", "both.z.test", "A", f"10.0.1.{n}"]) for n in range(8)]
    sent = 0
    while any(command.poll() is None for command in commands) and sent < 250:
        assert send(f"add both A 10.0.2.{sent}") == "NOERROR"
        sent += 1
    assert [command.wait() for command in commands] == [0] * 8
    assert len(outcome(net.pod, NODE[4], "both.z.test", tcp=True)) == 1 + 8 + sent


def test_what_externaldns_and_cert_manager_send(net, daemon, send):
    def owned(host, address):
        return [f"{host} 0 A {address}", f'a-{host} 0 TXT "heritage=external-dns"']

    daemon.start()
    empty = transfer(net.pod, NODE[4], "z.test", KEY)[1:]
    records = [each for n in range(24) for each in owned(f"h{n}", f"10.0.0.{n}")]
    records += [*owned("*.w", "10.0.1.1"), 'k8s.a-*.w 0 TXT "with a prefix"']
    assert send(";".join(f"add {each}" for each in records), tcp=True) == "NOERROR"
    assert send("del h0 A 10.0.0.0; add h0 0 CNAME lb.example.", tcp=True) == "NOERROR"
    records[0] = "h0 0 CNAME lb.example."
    daemon.kill()
    daemon.start()
    assert sorted(transfer(net.pod, NODE[4], "z.test", KEY)[1:]) == sorted(
        empty + [each.replace(" ", ".z.test. ", 1) for each in records])
    assert send(";".join(f"del {each}" for each in records), tcp=True) == "NOERROR"
    assert transfer(net.pod, NODE[4], "z.test", KEY)[1:] == empty

    solver, name = Updater(net.pod, NODE[6], "z.test", MD5), "_acme-challenge.z.test"
    assert [solver(f"add {name}. TXT {token}") for token in ("one", "two")] == ["NOERROR"] * 2
    assert get(net, name, "TXT") == ['"one"', '"two"']
    assert solver(f"del {name}. TXT one") == "NOERROR" and get(net, name, "TXT") == ['"two"']
    assert solver(f"del {name}. TXT two") == "NOERROR" and get(net, name, "TXT") == "NXDOMAIN"

    # At a stop each is answered, and is stored if it says so.
    with net.pod.client(NODE[4]) as client:
        for n in range(30):
            client.send(update("z.test", f"add last TXT {n}").to_wire())
        codes = [client.recv(512)[3] & 15]
        daemon.stop()
        codes += [client.recv(512)[3] & 15 for _ in range(29)]
    daemon.start()
    assert set(codes) <= {0, 2} and len(get(net, "last.z.test", "TXT")) == codes.count(0)


def test_a_failing_disk_leaves_all_or_nothing(net, daemon, send):
    def both():
        return [get(net, f"{name}.z.test") for name in "ab"]

    daemon.start()
    journal = daemon.state / "objects-journal.json"
    (obstacle := daemon.state / ".new-state").mkdir()
    assert send.cause("add a A 10.0.0.1; add b A 10.0.0.2").startswith("SERVFAIL: cannot write")
    assert both() == ["NXDOMAIN"] * 2
    obstacle.rmdir()

    # Once the journal is written, the update holds, though no name has its file.
    (obstacle := daemon.state / "objects/.new-state").mkdir()
    assert send("add a A 10.0.0.1; add b A 10.0.0.2") == "NOERROR"
    assert json.loads(journal.read_text())["format"] == 1
    assert send("del a") == "SERVFAIL" and both() == [["10.0.0.1"], ["10.0.0.2"]]
    daemon.kill()
    assert "10.0.0.2" in run("wirednsd", "--dump", "--state-dir", daemon.state).stdout
    obstacle.rmdir()
    daemon.start()
    assert both() == [["10.0.0.1"], ["10.0.0.2"]] and not journal.exists()
    assert len(list(daemon.state.glob("objects/*.json"))) == 2

    journal.write_text('{"format": 2, "names": {}}')
    assert "is not a journal of format 1" in send.cause("del a")


def test_limits(net, daemon, send):
    daemon.start()
    assert "more than 1000 names" in send.cause(";".join(f"nx n{n}" for n in range(1001)))
    assert "more than 1000 records" in send.cause(";".join(f"add a TXT {n}" for n in range(1001)))

    # Whoever has no key cannot push a key's lines out of the log.
    with net.pod.client(NODE[4]) as client:
        wire = update("z.test", "", None).to_wire()
        for _ in range(600):
            exchange(client, wire)
    assert [send(f"add n{n}.ads A 10.0.0.1") for n in range(5)] == ["REFUSED"] * 5
    eventually(lambda: daemon.log.count("ads.z.test. is blocked") == 5)

    # A pipe in a file's place holds the storage up.
    subprocess.run(["mkfifo", pipe := daemon.state / "objects/.new-state"], check=True)
    with net.pod.client(NODE[4], kind=socket.SOCK_STREAM) as first, \
            net.pod.client(NODE[4]) as client:
        try:
            first.sendall(framed(update("z.test", "add a A 10.0.0.1").to_wire()))
            wire = update("z.test", "yx a").to_wire()
            for batch in range(11):
                eventually(lambda: daemon.metrics()["ddns_pending_updates"] == 1 + 93 * batch)
                for _ in range(93):
                    client.send(wire)
            eventually(lambda: daemon.metrics()["ddns_pending_updates"] == 1024)
            assert send.cause("") == "SERVFAIL: too many updates are waiting"
            assert get(net, "web.file.test") == ["192.0.2.2"]
        finally:
            pipe.read_bytes()
        assert receive_framed(first)[3] & 15 == 2
    eventually(lambda: daemon.metrics()["ddns_pending_updates"] == 0)


def test_it_is_off_unless_a_zone_allows_it(net, daemon, tmp_path):
    daemon.start("--listen", NODE[4], "--zone", "z.test")
    with net.pod.client(NODE[4]) as client:
        assert rcode(decode(exchange(client, update("z.test", "", None).to_wire()))) == "NOTIMP"
    done = run("wirednsd", "--check", "--allow-update", f"z.test={KEY.base64}",
               "--tsig-key-file", key_file(tmp_path / "keys", KEY, OTHER))
    assert "the keys are ddns., other." in done.stderr
    assert done.returncode and "must name a key" in done.stderr and KEY.base64 not in done.stderr
