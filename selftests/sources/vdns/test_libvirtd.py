"""--libvirt with a real libvirtd, its dnsmasqs, Open vSwitch, and guests under QEMU."""
import contextlib
import signal
import socket
import struct

import pytest

from support.libvirt import Console, Libvirt, interface, mac, network
from support.net import Namespace, eventually
from support.vms import documents, problems, run, vdns_object

ROUTED = "<forward mode='open'/>"
RED, BLUE, SWITCH = "10.1.0.1", "10.2.0.1", "10.9.0.2"


@pytest.fixture
def libvirt(net, host):
    with contextlib.closing(Libvirt(net.node)) as made:
        host.daemon.flags = [*host.daemon.flags, "--libvirt", made.uri]
        yield made


def add_network(libvirt, *arguments, **options):
    libvirt.virsh("net-create", network(*arguments, **options))


def watch(daemon):
    return daemon.ctl("status")["vdns"]["watches"][0]


def vms(daemon):
    return {each["name"].split(":", 2)[2]: each for each in daemon.ctl("vm", "show")}


def bound(daemon):
    return {name for name, vm in vms(daemon).items() if vm["state"] == "bound"}


def await_state(daemon, state):
    eventually(lambda: daemon.ctl("status")["vdns"]["state"] == state, 30, 0.05)


def lease_ipv6(client):
    """Asks DHCPv6 for an address and the name `printer`, with Rapid Commit."""
    def option(code, data=b""):
        return struct.pack("!HH", code, len(data)) + data

    with client.open_socket(socket.AF_INET6, socket.SOCK_DGRAM) as asker:
        asker.bind(("::", 546))
        asker.settimeout(0.5)
        with contextlib.suppress(OSError):
            asker.sendto(b"\1abc" + option(1, b"\0\4" + bytes(16)) + option(3, bytes(12)) +
                         option(14) + option(39, b"\1\7printer"),
                         ("ff02::1:2", 547, 0, client.link("eth0")["ifindex"]))
            return asker.recv(1500)[0] == 7


@pytest.mark.long
@pytest.mark.threads
def test_libvirtd_is_absent_restarts_and_hangs(net, host, libvirt):
    daemon = host.daemon.start()
    eventually(lambda: "No such file" in problems(daemon))
    assert watch(daemon)["state"] == "retrying"
    eventually(lambda: "No such file" in str(daemon.warnings))
    libvirt.start()
    add_network(libvirt, "red", 1, "<dns><host ip='10.1.0.9'><hostname>nas</hostname></host></dns>")
    eventually(lambda: daemon.ctl("network", "show"))
    assert not problems(daemon) and watch(daemon)["state"] == "watching"

    # No domain, but a client of the network's DHCP.
    with contextlib.ExitStack() as stack:
        stack.callback((client := Namespace("client")).delete)
        net.node.ip(f"link add veth9 up master virbr1 type veth peer eth0 netns {client.name}")
        client.ip("link set eth0 address 02:00:00:00:00:09 up")
        eventually(lambda: lease_ipv6(client), 30)
    vm = host.boot()
    run(daemon, "network add inside ipam red subnet 10.0.0.0/24 dns 10.0.0.2",
        f"vm add asker network inside dev {vm.dev}")
    eventually(lambda: str(vm.get("printer", "AAAA")).startswith("['fd00:1::"))
    vm.expect("nobody", "NXDOMAIN")
    # A name that a client chose is in no command's way.
    for command in ("vdns set red ttl 60", "record add printer CNAME nas vdns red"):
        done = daemon.try_ctl(*command.split())
        assert (done.returncode, done.stderr) == (0, "")
    assert vm.get("printer") == ["nas.red.test.", "10.1.0.9"]
    run(daemon, "vdns del red recursive")
    eventually(lambda: str(vm.get("printer", "AAAA")).startswith("['fd00:1::"))

    # What a domain that is not localOnly lacks goes through dnsmasq, as it did before.
    add_network(libvirt, "corp", 2, ROUTED, local_only="no")
    eventually(lambda: daemon.ctl("ipam", "show", "corp"))
    run(daemon, "network set inside ipam corp")
    vm.expect("wiki.corp.test", ["203.0.113.1"])
    run(daemon, "network set inside ipam red")

    def assert_last_state_serves():
        await_state(daemon, "syncing")
        vm.expect("nobody", "SERVFAIL")
        assert vm.get("nas") == ["10.1.0.9"]

    libvirt.stop()
    assert_last_state_serves()
    daemon.stop()
    daemon.start()
    assert_last_state_serves()
    libvirt.start()
    vm.expect("nobody", "NXDOMAIN")

    libvirt.signal(signal.SIGSTOP)
    assert_last_state_serves()
    assert "has not answered" in watch(daemon)["error"] and "has not answered" in problems(daemon)
    libvirt.signal(signal.SIGCONT)
    vm.expect("nobody", "NXDOMAIN")
    assert not problems(daemon)
    libvirt.signal(signal.SIGSTOP)
    eventually(lambda: watch(daemon)["silent_seconds"] >= 1, pause=0.1)
    daemon.stop()


def on_vlan(number, tag):
    return interface(number, "ovs0", "<virtualport type='openvswitch'/>"
                     f"<vlan><tag id='{tag}'/></vlan>", "bridge")


def expect(guest, name, server, wanted, kind="A"):
    eventually(lambda: guest.get(name, server, kind) == wanted, 40, 0.05)


@pytest.mark.guest
@pytest.mark.as_built
def test_real_guests(net, host, libvirt, upstream):
    daemon = host.daemon
    libvirt.start()
    libvirt.start_switch("ovs0")
    # With addresses reserved, dnsmasq does not wait for a ping before it offers one.
    add_network(libvirt, "red", 1, ROUTED, "".join(
        f"<host mac='{mac(n)}' ip='10.1.0.{n}'/>" for n in (11, 21, 31)))
    libvirt.virsh("create --paused",
                  libvirt.domain("db", interface(11, "red") + on_vlan(12, 10), boots=True))
    db = host.enter_context(Console(libvirt, "db"))

    # db was started before the daemon, and web after it.
    daemon.start()
    libvirt.virsh("define", libvirt.domain("web", interface(21, "red") + on_vlan(22, 20), True))
    libvirt.virsh("start --paused web")
    web = host.enter_context(Console(libvirt, "web"))
    assert db.configure("eth0", "postgres") == ["10.1.0.11"]
    assert web.configure("eth0", "db") == ["10.1.0.21"]
    expect(web, "postgres.red.test", RED, ["10.1.0.11"])
    expect(db, "web.red.test", RED, ["10.1.0.21"])
    expect(db, "21.0.1.10.in-addr.arpa", RED, ["web.red.test"], "PTR")
    eventually(lambda: "db" in libvirt.virsh("net-dhcp-leases red").split())
    before = daemon.counters()["kernel"]
    expect(web, "db.red.test", RED, ["10.1.0.11"])
    assert daemon.counters()["kernel"] > before
    expect(db, "nobody.red.test", RED, "NXDOMAIN")
    expect(db, "intranet.example.org", RED, ["192.0.2.80"])  # from the host's /etc/hosts
    expect(db, "www.example.org", RED, ["203.0.113.1"])
    router = net.node.run("ip", "-6", "-o", "address", "show", "virbr1", "scope", "link").split()[3]
    expect(db, "web.red.test", router.replace("/64", "%eth0"), ["10.1.0.21"])

    # Two VLANs of one bridge, whose networks come only now.
    eventually(lambda: "has no network ovs0/vlan10" in problems(daemon))
    for tag, guest in ((10, db), (20, web)):
        run(daemon, f"vdns add v{tag} domain corp.test",
            f"ipam add v{tag} mode virtual vdns v{tag}",
            f"network add ovs0/vlan{tag} ipam v{tag} subnet 10.9.0.0/24 dns {SWITCH}",
            f"record add only{tag} A 192.0.2.{tag} vdns v{tag}")
        guest.run("ifconfig eth1 10.9.0.5 netmask 255.255.255.0 up")
        expect(guest, f"only{tag}.corp.test", SWITCH, [f"192.0.2.{tag}"])
    expect(db, "only20.corp.test", SWITCH, "NXDOMAIN")
    expect(web, "only10.corp.test", SWITCH, "NXDOMAIN")

    # A NIC is plugged into a new, isolated network, and unplugged. Then another is moved there.
    add_network(libvirt, "blue", 2, hosts=f"<host mac='{mac(21)}' ip='10.2.0.21'/>")
    libvirt.virsh("attach-device db --live", interface(13, "blue"))
    leased = db.configure("eth2")
    expect(db, "db.blue.test", BLUE, leased)
    eventually(lambda: db.get("isolated.example.org", BLUE) in ("SERVFAIL", "REFUSED"), 40)
    assert "isolated" not in str([asked.question for asked, _ in upstream])
    libvirt.virsh("update-device web --live", interface(21, "blue"))
    expect(db, "web.red.test", RED, "NXDOMAIN")
    assert web.configure("eth0") == ["10.2.0.21"]
    expect(web, "db.blue.test", BLUE, leased)
    eventually(lambda: web.get("db.red.test", BLUE) in ("SERVFAIL", "REFUSED"), 40)
    libvirt.virsh("detach-device db --live", interface(13, "blue"))
    expect(web, "db.blue.test", BLUE, "NXDOMAIN")

    # While the daemon is down, one domain stops and another starts.
    daemon.stop()
    libvirt.virsh("destroy web")
    libvirt.virsh("create --paused", libvirt.domain("late", interface(31, "red")))
    daemon.start()
    expect(db, "late.red.test", RED, ["10.1.0.31"])
    eventually(lambda: bound(daemon) == {"red:db", "ovs0/vlan10:db", "red:late"})
    libvirt.virsh("destroy late")
    expect(db, "late.red.test", RED, "NXDOMAIN")

    # Redefined with another address; then declared by a file, and started on a new tap.
    libvirt.virsh("define", libvirt.domain("web", interface(31, "red")))
    libvirt.virsh("start --paused web")
    expect(db, "web.red.test", RED, ["10.1.0.31"])
    daemon.write("vms.yaml", documents(
        vdns_object("VirtualInterface", "web", network="red", hostname="www")))
    expect(db, "www.red.test", RED, ["10.1.0.31"])
    libvirt.virsh("destroy web")
    expect(db, "www.red.test", RED, "NXDOMAIN")
    libvirt.virsh("start --paused web")
    expect(db, "www.red.test", RED, ["10.1.0.31"])
    eventually(lambda: "red:web" in bound(daemon))
    await_state(daemon, "synced")

    # The links stay served through a restart with no libvirtd.
    daemon.stop()
    libvirt.stop()
    daemon.start()
    assert bound(daemon) == {"red:db", "ovs0/vlan10:db", "red:web"}
    expect(db, "www.red.test", RED, ["10.1.0.31"])
    expect(db, "nobody.red.test", RED, "SERVFAIL")
