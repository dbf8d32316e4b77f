"""Daily changes: `record set`, commands that would not be served, `recursive`, and `next`."""
import json
import socket
import uuid

import pytest

from support.former import outcome
from support.net import NODE, eventually
from support.queries import ask, lines
from support.servers import failing, reply_with, scripted
from support.vms import (ADDRESS, DNS, add_tenant, check_sets, documents, problems, run,
                         vdns_object)
from support.wiredns import dnsendpoint, endpoint, run as run_program


def warnings(daemon, command):
    done = daemon.try_ctl("-j", *command.split())
    assert (done.returncode, done.stdout) == (0, "null\n"), command
    return done.stderr


def served(daemon, name, kind="A", server="red"):
    """The answer's data, for a client of that server."""
    found = daemon.ctl("query", name, kind, "vdns", server)
    return [data for each in found.get("records") or [] if each["type"] == kind
            for data in each["data"]]


@pytest.mark.bpf
def test_a_client_sees_only_whole_sets(net, daemon, host):
    daemon.start("--listen", NODE[4], "--attach", "veth0", "--zone", "host.test")
    add_tenant(daemon, "red", "order fixed")
    vm = host.vm("a", "red")
    for get, domain, where in (
            (lambda *words, **how: outcome(net.pod, NODE[4], *words, **how), "host.test", ""),
            (vm.get, "corp.test", "vdns red")):
        before = daemon.counters()
        check_sets(daemon, domain, where, get)
        assert all(daemon.counters()[who] > before[who] for who in ("kernel", "daemon"))
        assert {(row["ttl"], row["data"]) for row in daemon.ctl(
            "record", "show", f"www.{domain}", *where.split())} == {(77, "10.0.0.7")}

    run(daemon, "record add www AAAA fd00::7 external off vdns red",
        "record set www CNAME one vdns red", "record set x A 10.0.0.9 10.0.0.3 10.0.0.6 vdns red")
    daemon.ctl("record", "set", "x", "TXT", "a,b", "c d", "vdns", "red")
    daemon.ctl("record", "set", "x.host.test", "TXT", "a,b", "c d")
    daemon.stop()
    daemon.start()
    assert lines(vm.ask("www.corp.test", "AAAA").answer) == [
        "www.corp.test. 77 CNAME one.corp.test."]
    assert vm.get("x") == ["10.0.0.9", "10.0.0.3", "10.0.0.6"]
    assert vm.get("x", "TXT") == outcome(net.pod, NODE[4], "x.host.test", "TXT") == [
        '"a,b"', '"c d"']
    assert problems(daemon) == "" and len(list((daemon.state / "vdns").iterdir())) == 4 + 8
    run(daemon, "vdns set red external on")
    assert outcome(net.pod, NODE[4], "www.corp.test") == "NXDOMAIN"
    assert ask(net.pod, NODE[4], "x.corp.test").answer


def test_a_set_that_a_crash_cut_short(daemon):
    def store(name, data, **labels):
        made = vdns_object("VirtualDNSRecord", name, vdns="red", dnsName="www", type="A", data=data)
        made["metadata"]["labels"] = {f"vdns.wiredns.io/{key}": labels[key] for key in labels}
        (folder / f"VirtualDNSRecord {name}.json").write_text(json.dumps(made))

    def dumped():
        return [line.split()[-1] for line in run_program(
            "wirednsd", "--dump", "--state-dir", daemon.state).stdout.splitlines() if "www" in line]

    run(daemon.start(), "vdns add red domain corp.test")
    daemon.stop()
    folder = daemon.state / "vdns"
    store("old", "10.0.0.1", until="set-1")
    store("new", "10.0.0.2", after="set-1")
    assert dumped() == ["10.0.0.2"]
    store("set-1", "10.0.0.2", after="set-1")
    assert dumped() == ["10.0.0.1"]
    daemon.start()
    assert "`record set www` has not finished" in problems(daemon)
    run(daemon, "record set www A 10.0.0.2 10.0.0.3 vdns red")
    assert sorted(served(daemon, "www")) == ["10.0.0.2", "10.0.0.3"] and problems(daemon) == ""


def test_what_is_not_served_is_refused_or_told(daemon):
    daemon.write("file.yaml", documents(
        json.loads(dnsendpoint(endpoint("filed.host.test", "A", "10.9.9.9"))),
        vdns_object("VirtualDNSRecord", "f", vdns="blue", dnsName="f", type="A", data="10.0.0.9")))
    daemon.start("--zone", "host.test", "--block", "ads.test", "--pass", "passed.test")
    add_tenant(daemon, "red")
    for command in (
            f"vm add db network red address {ADDRESS[4]}", "record add www CNAME db vdns red",
            "vm add off network red address 10.0.0.6 running off", "vdns add blue domain b.test",
            "record add lab NS 10.0.0.53 vdns red", "record add x.sub A 10.0.0.1 vdns red",
            "record add ns.far A 10.0.0.54 vdns red", "record add far NS ns.far.corp.test vdns red",
            "record add 10.0.0.9 PTR db vdns red", "record add mail MX 1\tdb vdns red",
            "record add lab.host.test NS ns.lab.host.test",
            "record add ns.lab.host.test A 10.1.1.1",
            "record add old.host.test DNAME new.host.test", "record add overlay.test A 10.1.1.1",
            "record add x.corp.test A 10.1.1.1 vdns @host", "network add plain subnet 10.1.0.0/24",
            "linklocal add metadata address 10.0.0.254", "vdns set red ttl 5"):
        done = daemon.try_ctl(*(word.replace("\t", " ") for word in command.split(" ")))
        assert (done.returncode, done.stderr) == (0, ""), command

    for command, reason in {
        "record add db CNAME www vdns red": "db.corp.test. is the name of vm red:db",
        "record set db CNAME www vdns red": "db.corp.test. is the name of vm red:db",
        "record add www CNAME off vdns red": "Replace that record, or delete it first",
        "record set mail CNAME db vdns red": "has a record of type MX",
        "record set www CNAME a b vdns red": "only one CNAME",
        "record set www A 10.0.0.1 ::1 vdns red": "::1",
        "record set www A 10.0.0.1 ttl soon vdns red": "soon",
        "record set f A 10.0.0.1 vdns blue": "change it there",
        "record set filed.host.test A 10.0.0.1": "change it there",
        "record set x.host.test A 10.0.0.1 ::1": "::1",
        "record set x.host.test CNAME a.test b.test": "only one",
        "vm add x network red address 10.9.0.1": "is in no subnet",
        "vdns set red next blue 10.0.0.1": "neither one vdns nor a list of addresses",
    }.items():
        assert reason in daemon.error(*command.split()), command
    for command, arguments, field in (
            ("record set", {"name": "a.test", "type": "A", "data": ["10.0.0.1", {}]}, "data"),
            ("record set", {"name": "db", "type": "CNAME", "data": "www", "vdns": "red"}, "name"),
            ("vm add", {"name": "x", "network": "red", "address": "10.9.0.1"}, "address"),
            ("vdns set", {"name": "red", "negative-ttl": "soon"}, "negative-ttl")):
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(str(daemon.socket))
            request = json.dumps({"command": command, "arguments": arguments})
            client.sendall(f"{request}\n".encode())
            assert json.load(client.makefile())["field"] == field
    assert served(daemon, "www", "CNAME") == ["db.corp.test."]

    # Each command, what it says, and a question that shows it to be true.
    for command, said, *question in (
            ("vm add www network red address 10.0.0.7", "record www CNAME had that name first"),
            ("record add off CNAME db vdns red", "once the VM is running"),
            ("record set db A 10.0.0.8 vdns red", "vm red:db adds its own addresses"),
            ("record add db A 10.0.0.9 ttl 9 vdns red", "gets the lowest TTL"),
            ("record add x.lab A 10.0.0.1 vdns red", "record lab NS delegates", "x.lab"),
            ("record add sub NS blue vdns red", "record x.sub A is not served", "x.sub"),
            ("record add sub NS 10.0.0.53 vdns red", "leaves no room for other servers"),
            ("record add lame NS ns.other.test vdns red", "has no address in this vdns"),
            ("record add metadata TXT x vdns red", "linklocal metadata has", "metadata", "TXT"),
            ("linklocal add mail address 10.0.0.253", "record mail MX is not", "mail", "MX"),
            ("record add 10.7.0.1 PTR db vdns red", "until a network", "1.0.7.10.in-addr.arpa",
             "PTR"),
            ("vdns set red reverse off", "record 10.0.0.9 PTR is not served until vdns red has "
             "reverse resolution on", "9.0.0.10.in-addr.arpa", "PTR"),
            ("record add y A 10.0.0.1 external on vdns red", "vdns red is set to be external"),
            ("vm add bare network red mac 52:54:00:00:00:09", "until it has an address", "bare"),
            ("vm add p network plain address 10.1.0.5", "has an ipam in virtual mode"),
            ("vm add waits network red dev tap9", "there is no link tap9 yet"),
            ("floating-ip add 10.0.0.99 network red vm off", "until vm red:off is running"),
            ("ipam add idle mode default vdns red", "makes no use of its vdns in default mode"),
            ("vdns add cl domain cluster.local external on", "it is not visible outside"),
            ("vdns set red dynamic off", ""),
            ("vm add n network red address 10.0.0.10", "has dynamic records on", "n"),
            ("record add z.corp.test A 10.1.1.1", "not to the VMs of vdns red", "z.corp.test"),
            ("record add forgot A 10.1.1.1", "Add `vdns ", "forgot"),
            ("record add x.lab.host.test A 10.1.1.1", "lab.host.test. is delegated"),
            ("record set x.old.host.test A 10.1.1.1", "under the DNAME at old.host.test."),
            ("record add x.ads.test A 10.1.1.1", "ads.test. is blocked"),
            ("record add x.passed.test A 10.1.1.1", "--pass leaves the"),
            ("record add x.overlay.test NS ns.test", "delegates nothing"),
            ("record add 10.1.1.1 PTR x.test", "Name the PTR 1.1.1.10.in-addr.arpa.")):
        assert said in warnings(daemon, command), command
        assert not question or not served(daemon, *question), command

    for record in (("ip.host.test", "MX", "1 10.0.0.5"),
                   ("s", "SRV", "1 2 80 10.0.0.5", "vdns", "red")):
        assert 'the name "10.0.0.5.", and not' in daemon.try_ctl("record", "add", *record).stderr
    run(daemon, "vdns add a domain a.test", "vdns add b domain sub.a.test",
        "record add whole.a.test CNAME www.a.test vdns a", "record add short CNAME www vdns a")
    assert warnings(daemon, "record add sub NS b vdns a") == ""
    assert "since its domain is sub.a.test" in warnings(daemon, "record add other NS b vdns a")
    assert daemon.ctl("query", "x.sub.a.test", "vdns", "a")["notes"] == [
        "default-domain:a delegates sub.a.test. to default-domain:b"]
    said = warnings(daemon, "vdns set a domain new.test")
    assert "short" not in said and all(each in said for each in (
        "now served as whole.a.test.new.test.", "still leads to www.a.test.", "sub.new.test."))


def test_a_server_goes_with_its_records(daemon):
    run(daemon.start(), "vdns add tmp domain tmp.test", "record add www A 10.0.0.1 vdns tmp")
    assert daemon.error("vdns", "del", "tmp") == (
        "Server tmp still has 1 record (www A). Delete it first, or add `recursive`.")
    run(daemon, "record set x A 10.0.0.2 10.0.0.3 vdns tmp", "ipam add i mode virtual vdns tmp")
    for words, said in (("TXT hello vdsn tmp", "is vdsn meant to be the keyword vdns?"),
                        ("TXT hello TTL 5", "the keyword ttl?"),
                        ("MX 10 mail vdns tmp", "quote it: MX '10 mail'")):
        assert said in daemon.error("record", "set", "t.tmp.test", *words.split())
    assert "still has 3 records" in daemon.error("vdns", "del", "tmp")
    assert "ipam i still refers to vdns" in daemon.error(
        "vdns", "del", "tmp", "recursive")
    assert len(daemon.ctl("record", "s", "x", "vdns", "tmp")) == 2
    run(daemon, "ipam del i", "vdns del tmp recursive")
    assert not daemon.ctl("vdns", "show") and not list((daemon.state / "vdns").iterdir())


@pytest.mark.bpf
def test_next_addresses_are_asked_in_turn(net, daemon, host, upstream):
    closed, silent, broken, good = (f"127.0.1.{number}" for number in range(1, 5))
    daemon.start()
    add_tenant(daemon, "red", f"next {closed} {silent} {broken} {good}:54")
    vm = host.vm("a", "red")
    assert daemon.ctl("vdns", "show")[0]["next"] == f"{closed},{silent},{broken},{good}:54"
    with (scripted(net.node, silent, lambda *_: []) as unanswered,
          scripted(net.node, broken, failing("SERVFAIL")) as failed,
          scripted(net.node, good, lambda asked, _: [reply_with(asked, "192.0.2.4")], 54)):
        assert vm.get("far.example") == ["192.0.2.4"]
        eventually(lambda: unanswered and failed)
    assert not upstream
    for dead in closed, silent:
        assert f"pending: {dead}:53: " in problems(daemon)
        eventually(lambda: f"the next server {dead}:53 of a virtual DNS" in daemon.log)
    assert "warning" in daemon.findings("next")
    assert f"next server {closed}:53 is down" in daemon.try_ctl(
        "query", "other.example", "vdns", "red").stdout
    with scripted(net.node, closed, lambda asked, _: [reply_with(asked, "192.0.2.1")]):
        eventually(lambda: vm.get(f"{uuid.uuid4()}.example") == ["192.0.2.1"])
    assert f"{closed}:53" not in problems(daemon)
    assert "no server's address" in warnings(daemon, "vdns set red next 0.0.0.0")
    assert "wiredns itself answers" in warnings(daemon, f"vdns set red next {DNS[4]}")
    assert "not served on lo: it is not an Ethernet" in warnings(daemon, "vm set a dev lo")
    assert "most 8 addresses" in daemon.error("vdns", "set", "red", "next", *[good] * 9)


def test_dump_shows_each_view(tmp_path):
    (tmp_path / "all.yaml").write_text(documents(
        json.loads(dnsendpoint(endpoint("www.host.test", "A", "10.9.9.9"))),
        vdns_object("VirtualDNS", "red", domain="red.test", next=["10.0.0.2", "10.0.0.1"]),
        vdns_object("VirtualDNS", "blue", domain="blue.red.test", next="red", external=True),
        vdns_object("VirtualDNSRecord", "a", vdns="red", dnsName="blue", type="NS", data="blue"),
        vdns_object("VirtualDNSRecord", "b", vdns="blue", dnsName="b", type="A", data="10.0.0.5")))
    done = run_program("wirednsd", "--dump", "--records", tmp_path, "--state-dir", tmp_path / "no",
                       "--external-listen", NODE[4])
    assert [" ".join(line.split()) for line in done.stdout.splitlines()] == [
        "www.host.test. 300 IN A 10.9.9.9",
        "", "; view @outside", "b.blue.red.test. 300 IN A 10.0.0.5",
        "", "; view default-domain:blue", "; names outside blue.red.test. go to default-domain:red",
        "b.blue.red.test. 300 IN A 10.0.0.5",
        "", "; view default-domain:red", "; blue.red.test. is delegated to default-domain:blue",
        "; names outside red.test. go to 10.0.0.2:53, 10.0.0.1:53",
        "blue.red.test. 300 IN NS wiredns-ns.blue.red.test."], done.stderr
