"""UPDATE of virtual DNS servers' zones: with a key, and by VMs for themselves."""
import pytest

from support.former import outcome
from support.net import NODE, eventually
from support.queries import lines
from support.tsig import Key, key_file
from support.updates import DHCID, KEY, Updater, check_rfc_2136, nsupdate, race, update
from support.vms import ADDRESS, DNS, Hypervisor, add_tenant, documents, problems, run, vdns_object

pytestmark = [pytest.mark.threads, pytest.mark.bpf]
REVERSE = "0.0.10.in-addr.arpa"
RED, BOTH = Key("red"), Key("both")


@pytest.fixture
def host(daemon):
    with Hypervisor(daemon) as made:
        yield made


def test_the_key_chooses_among_tenants_with_one_domain(net, daemon, host, tmp_path):
    daemon.write("r.yaml", documents(vdns_object(
        "VirtualDNSRecord", "r", vdns="blue", dnsName="x.filed", type="A", data="10.0.0.8")))
    daemon.start("--listen", NODE[4], "--tsig-key-file", key_file(tmp_path / "k", KEY, RED, BOTH),
                 *(f"--allow-update={each}" for each in (
                     "corp.test@blue=ddns", f"{REVERSE}@blue=ddns", "corp.test@red=red",
                     "corp.test@blue=both", "corp.test@red=both")))
    add_tenant(daemon, "blue")
    add_tenant(daemon, "red")
    blue, red = host.vm("vm", "blue"), host.vm("vm", "red")
    send = Updater(net.pod, NODE[4], "corp.test")
    check_rfc_2136(send)
    race([send, Updater(blue.namespace, DNS[6], "corp.test")] * 2, 2)
    assert not [row for row in daemon.ctl("record", "show", "vdns", "blue") if "race" in str(row)]

    assert send('add db 0 A 10.0.0.9; add k8s.a-*.w TXT "heritage=external-dns"') == "NOERROR"
    assert send(f"del 9 PTR; add 9 PTR db.corp.test.; add 9 {DHCID}", REVERSE) == "NOERROR"
    assert lines(blue.ask("db.corp.test").answer) == ["db.corp.test. 0 A 10.0.0.9"]
    assert blue.get(f"9.{REVERSE}", "PTR") == ["db.corp.test."] and red.get("db") == "NXDOMAIN"
    assert blue.get(f"9.{REVERSE}", "DHCID")[0].replace(" ", "") == DHCID.split()[1]
    assert "several servers' zones" in Updater(net.pod, NODE[4], "corp.test", BOTH).cause("")
    assert Updater(red.namespace, DNS[4], "corp.test", BOTH)("add db A 10.0.0.7") == "NOERROR"
    assert (blue.get("db"), red.get("db")) == (["10.0.0.9"], ["10.0.0.7"])

    for script in ("add vm A 10.0.0.6", "del vm", "del x.filed", "add filed NS ns.example.",
                   "add x.filed AAAA ::1", "add d DNAME example.", "add p PTR db"):
        assert send(f"add new A 10.0.0.1; {script}") == "REFUSED", script
    assert send("del 5 PTR; add 5 PTR db.corp.test.", REVERSE) == "REFUSED"
    assert send("nx vm") == "YXDOMAIN" and blue.get("new") == "NXDOMAIN"

    run(daemon, "vdns set blue external on", "record add hidden A 10.0.0.3 vdns blue external off")
    assert send("del hidden A; add hidden A 10.0.0.4") == "NOERROR"
    assert send("add hidden 7 A 10.0.0.4") == "NOERROR"
    # To a command, such a target is another server.
    run(daemon, "vdns add other. domain sub.corp.test")
    assert send("add sub NS default-domain:other.") == "REFUSED"
    daemon.kill()
    daemon.start()
    assert lines(blue.ask("hidden.corp.test").answer) == ["hidden.corp.test. 7 A 10.0.0.4"]
    assert outcome(net.pod, NODE[4], "hidden.corp.test") == "NXDOMAIN"
    assert outcome(net.pod, NODE[4], "db.corp.test") == ["10.0.0.9"] and problems(daemon) == ""


def test_a_vm_registers_its_own_name(net, daemon, host):
    def ask(script, zone=None):
        """It waits for its turn, which a VM has ten times a second."""
        return eventually(lambda: "SERVFAIL" not in (cause := send.cause(script, zone)) and cause)

    daemon.start("--listen", NODE[4])
    add_tenant(daemon, "blue", "external on")
    vm, other = host.vm("vm", "blue"), host.boot(bridge="br0")
    run(daemon, f"vm add other network blue address 10.0.0.6 dev {other.dev}",
        "record add www TXT x vdns blue")
    assert nsupdate(vm.namespace, DNS[4], "update delete me.corp.test A",
                    f"update add me.corp.test 60 A {ADDRESS[4]}") == ""
    hits = daemon.counters()["kernel"]
    assert vm.get("me.corp.test") == [ADDRESS[4]] and daemon.counters()["kernel"] == hits + 1
    assert outcome(net.pod, NODE[4], "me.corp.test") == "NXDOMAIN"

    send, mine = Updater(vm.namespace, DNS[4], "corp.test", None), f"A {ADDRESS[4]}"
    assert ask(f"add me AAAA {ADDRESS[6]}; add me {DHCID}; del vm A; add vm {mine}") == "NOERROR"
    for script, cause in (("add new A 10.0.0.6", "its own addresses"), ("add me TXT x", "only A, "),
                          (f"add * {mine}", "a host name"), (f"add a.b {mine}", "a host name"),
                          (f"add wiredns-ns {mine}", "a host name"), (f"add www {mine}", "taken"),
                          (f"add other {mine}", "comes from"), ("del www", "comes from elsewhere"),
                          (";".join(f"add n{n} {mine}" for n in range(14)), "only 16 records"),
                          ("nx me TXT" + ";nx me TXT" * 99, "at most 1024")):
        assert (said := ask(script)).startswith("REFUSED") and cause in said
    assert ask("del 6 PTR", REVERSE).startswith("REFUSED") and ask("", "test").startswith("NOTAUTH")
    # The link says who it is, though this one uses the first VM's address.
    forger = Updater(other.namespace, DNS[4], "corp.test", None)
    assert [forger(each) for each in (f"add new {mine}", "del me", "add me A 10.0.0.6")] == [
        "REFUSED"] * 3
    assert Updater(net.pod, NODE[4], "corp.test", None)(f"add new {mine}") == "NOTIMP"

    # It yields to the operator, and lasts only as its VM and its address do.
    for change, back, meanwhile in (
            ("record add me A 10.0.0.9 vdns blue", "record del me A 10.0.0.9 vdns blue",
             ["10.0.0.9"]),
            ("vm set vm running off", "vm set vm running on", "NXDOMAIN"),
            ("vm set vm address 10.0.0.7", f"vm set vm address {ADDRESS[4]}", "NOERROR"),
            ("vdns set blue dynamic off", "vdns set blue dynamic on", "NXDOMAIN")):
        run(daemon, change)
        assert other.get("me.corp.test") == meanwhile
        if "dynamic" in change:
            assert ask(f"add new {mine}").endswith("the vdns has dynamic off")
        run(daemon, back)
        assert other.get("me.corp.test") == [ADDRESS[4]]
    run(daemon, "vm del vm")
    assert not [path for path in daemon.state.glob("vdns/*") if "me.corp" in path.read_text()]
    assert forger("add me A 10.0.0.6") == "NOERROR" and other.get("me") == ["10.0.0.6"]

    with other.namespace.client(DNS[4]) as client:
        for _ in range(100):
            client.send(update("corp.test", "", None).to_wire())
        assert {client.recv(512)[3] & 15 for _ in range(100)} == {0, 2}


def test_a_later_update_removes_what_a_vanished_vm_has_registered(daemon, host):
    def describe(*names):
        daemon.write("vms.yaml", documents(*(vdns_object(
            "VirtualInterface", name, network="blue", addresses=[addresses[name]],
            dev=vms[name].dev) for name in names)))

    def register(vm, name):
        send = Updater(vms[vm].namespace, DNS[4], "corp.test", None)
        assert send(f"add {name} A {addresses[vm]}; add {name} {DHCID}") == "NOERROR"

    def stored(name):
        return sum(f"{name}.corp.test" in path.read_text() for path in daemon.state.glob("vdns/*"))

    addresses = {"gone": "10.0.0.5", "stopped": "10.0.0.6", "stays": "10.0.0.7"}
    vms = {name: host.boot(bridge="br0") for name in addresses}
    add_tenant(daemon.start("--listen", NODE[4]), "blue")
    run(daemon, f"vm add stopped network blue address 10.0.0.6 dev {vms['stopped'].dev}")
    describe("gone", "stays")
    for name, vm in vms.items():
        vm.expect(f"{name}.corp.test", [addresses[name]])
        register(name, f"of-{name}")

    describe("stays")
    run(daemon, "vm set stopped running off")
    vms["stays"].expect("of-gone.corp.test", "NXDOMAIN")
    assert stored("of-gone") == 2
    register("stays", "later")
    assert [stored(name) for name in ("of-gone", "of-stopped", "of-stays")] == [0, 2, 2]
