"""--libvirt with libvirt's own test driver, which reads its domains and networks from a file."""
import pytest

from support.libvirt import domain, interface, mac, network, tap
from support.net import eventually
from support.servers import reply_with, scripted
from support.vms import GATEWAY, documents, problems, run, vdns_object
from support.wiredns import run as run_program

DNS = """<dns><txt name='t' value='a "b",c'/><txt name='t.example.org' value='outside'/>
    <srv service='ldap' protocol='tcp' domain='red.test' target='nas.red.test' port='389'/>
    <host ip='10.0.0.9'><hostname>nas</hostname><hostname>files.red.test</hostname></host></dns>"""


def states(daemon):
    return {each["name"].split(":", 2)[2]: each["state"] for each in daemon.ctl("vm", "show")}


@pytest.mark.threads
def test_domains_and_networks_become_objects_that_the_operator_refines(net, host, tmp_path):
    daemon, vm = host.daemon, host.boot("tap0")
    net.node.ip("tuntap add tap1 mode tap", "tuntap add tap2 mode tap")
    vlan = "<virtualport type='openvswitch'/><vlan><tag id='10'/>{}</vlan>"
    (tmp_path / "node.xml").write_text("<node>" + "".join([
        network("red", 0, DNS, f"<host mac='{mac(5)}' ip='10.0.0.5'/>"),
        domain("My DB", interface(5, "red", tap("tap0"))),
        domain("web", interface(6, "virbr0", tap("gone", "10.0.0.6", "fd00::6"), "bridge"),
               interface(7, "red", tap("tap1"))),
        domain("odd", interface(8, "ovs0", tap("tap2") + vlan.format(""), "bridge"),
               interface(9, "ovs0", vlan.format("<tag id='20'/>"), "bridge"),
               f"<interface type='user'><mac address='{mac(10)}'/></interface>")]) + "</node>")
    daemon.start(*daemon.flags, "--libvirt", f"test://{tmp_path}/node.xml")

    def get(name, kind="A", **options):
        return vm.get(name, kind, GATEWAY[4], **options)

    eventually(lambda: get("my-db.red.test", seconds=0.5) == ["10.0.0.5"])
    assert get("web", "AAAA") == ["fd00::6"]
    assert get("5.0.0.10.in-addr.arpa", "PTR") == ["my-db.red.test."]
    assert get("nobody.red.test") == "NXDOMAIN"
    assert get("nas") == get("files.red.test") == ["10.0.0.9"]
    assert get("9.0.0.10.in-addr.arpa", "PTR") == ["nas.red.test."]
    assert get("t", "TXT") == [r'"a \"b\"" "c"']
    assert get("_ldap._tcp.red.test", "SRV") == ["0 0 389 nas.red.test."]
    assert states(daemon) == {"red:My DB": "bound", "red:web": "running",
                              f"red:web/{mac(7).replace(':', '_')}": "bound",
                              "ovs0/vlan10:odd": "running"}
    for cause in ("its tap is not in the daemon's network", "has no network ovs0/vlan10",
                  "it is a VLAN trunk", "it is of type user"):
        eventually(lambda: cause in problems(daemon) and cause in daemon.log)
    assert "no DHCP lease, and no <ip>" in problems(daemon)
    assert (daemon.findings("libvirt"), daemon.findings("taps")) == (["ok"], ["warning", "ok"])
    loose = daemon.findings("bridge")
    daemon.namespace.ip("link add br9 type bridge", "link set tap1 master br9")
    assert loose == ["warning", *daemon.findings("bridge")]
    assert "tap2" not in str(daemon.ctl("link", "show"))

    run(daemon, "network add ovs0/vlan10 subnet 10.0.0.0/24", "vm set web hostname www",
        "vdns set red fallthrough on next 127.0.0.54", "record add sql CNAME my-db vdns red")
    assert states(daemon)["ovs0/vlan10:odd"] == "bound"
    assert get("www") == ["10.0.0.6"] and "10.0.0.5" in get("sql")
    with scripted(net.node, "127.0.0.54", lambda asked, _: [reply_with(asked, "192.0.2.1")]):
        eventually(lambda: get("elsewhere.red.test") == ["192.0.2.1"])
        # Each is asked until the kernel could have it, and then becomes ours.
        for name in ("new", "new.red.test") * 3:
            eventually(lambda: get(name) == ["192.0.2.1"])
        run(daemon, "record add new A 192.0.2.2 vdns red")
        assert get("new") == get("new.red.test") == ["192.0.2.2"]
    assert "comes from libvirt" in daemon.error("network", "del", "red")
    run(daemon, "vdns del red recursive", "vm del web")
    assert get("nas") == ["10.0.0.9"] and get("sql") == "NXDOMAIN"
    eventually(lambda: get("www") == "NXDOMAIN" and get("web") == ["10.0.0.6"])

    daemon.write("vms.yaml", documents(
        vdns_object("VirtualInterface", "primary", network="red", mac=mac(5))))
    eventually(lambda: get("primary") == ["10.0.0.5"] and get("my-db") == "NXDOMAIN")
    eventually(lambda: states(daemon)["red:primary"] == "bound")
    daemon.write("vms.yaml", documents(
        vdns_object("VirtualInterface", "primary", network="ovs0/vlan10", mac=mac(5))))
    eventually(lambda: get("my-db") == ["10.0.0.5"])
    assert states(daemon)["ovs0/vlan10:primary"] == "running"


def test_a_libvirt_host_is_checked_and_tidied(net, daemon, tmp_path):
    def start(*elements):
        (tmp_path / "node.xml").write_text(f"<node>{''.join(elements)}</node>")
        daemon.start(*flags)
        eventually(lambda: daemon.ctl("status")["vdns"]["state"] == "synced")

    flags = ["--libvirt", f"test://{tmp_path}/node.xml"]
    net.node.ip("tuntap add tap1 mode tap")
    start(network("old", 0), domain("db", interface(5, "old", tap("tap1"))))
    assert (daemon.findings("leases"), daemon.findings("taps")) == (["warning"], ["ok"])
    assert "in network old" in daemon.error("vm", "set", "db", "network", "new", "hostname", "a")
    net.node.ip("link del tap1")
    eventually(lambda: states(daemon) == {"old:db": "waiting"})
    run(daemon, "record add x A 10.0.0.9 vdns old", "record set y TXT a b vdns old")
    daemon.stop()
    assert "namespace" not in daemon.log
    done = run_program("wirednsd", "--dump", *flags, "--state-dir", daemon.state)
    assert not done.returncode and "x.old.test." in done.stdout, done.stderr
    # With no copy of libvirt's objects, a reference to one cannot be judged.
    (tmp_path / "a.yaml").write_text(documents(vdns_object("NetworkIPAM", "a", mode="virtual",
                                                           vdns="old")))
    done = run_program("wirednsd", "--dump", *flags, "--records", tmp_path / "a.yaml",
                       "--state-dir", tmp_path / "none")
    assert not done.returncode and "there is no vdns old" in done.stderr, done.stderr
    assert f"no folder {tmp_path}/none" in done.stderr and not (tmp_path / "none").exists()

    start()
    assert "there is no vdns default-domain:old (record x A)" in problems(daemon)
    assert "leftover records" in daemon.error("record", "del", "x", "TXT", "vdns", "old")
    run(daemon, "record del x A 10.0.0.9 vdns old")
    assert problems(daemon).count("(record y TXT)") == len(problems(daemon).splitlines()) == 2
    assert "add `recursive`" in daemon.error("vdns", "del", "old")
    run(daemon, "vdns del old recursive")
    assert not problems(daemon)


def test_a_vm_of_a_file_is_given_a_new_tap(host):
    daemon = host.daemon
    daemon.write("all.yaml", documents(
        vdns_object("VirtualDNS", "red", domain="red.test"),
        vdns_object("NetworkIPAM", "red", mode="virtual", vdns="red"),
        vdns_object("VirtualNetwork", "red", ipam="red", subnets=["10.0.0.0/24"], dns=["10.0.0.2"]),
        vdns_object("VirtualInterface", "db", network="red", addresses=["10.0.0.5"], dev="tap0")))
    first = host.boot("tap0")
    daemon.start()
    first.expect("db", ["10.0.0.5"])
    first.close()
    eventually(lambda: states(daemon) == {"red:db": "link gone"})
    assert "there is no link tap1" in daemon.error("vm", "set", "db", "dev", "tap1")
    second = host.boot("tap1")
    assert "change it there" in daemon.error("vm", "set", "db", "dev", "tap1", "hostname", "a")
    run(daemon, "vm set db dev tap1")
    second.expect("db", ["10.0.0.5"])
    daemon.stop()
    daemon.start()
    assert states(daemon) == {"red:db": "bound"}
    second.close()
    host.boot("tap1")
    eventually(lambda: states(daemon) == {"red:db": "link gone"})


def test_another_hosts_libvirt_is_refused():
    done = run_program("wirednsd", "--check", "--libvirt", "qemu+ssh://other.invalid/system")
    assert done.returncode and "is not a URI of this host's libvirt" in done.stderr
