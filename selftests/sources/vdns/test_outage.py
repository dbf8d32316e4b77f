"""Once a restart is overdue, dnsmasq on the gateway gets a VM's outside names, and no others."""
import socket
import time

import pytest

from support.bpf import move_deadline
from support.libvirt import domain, interface, network, tap
from support.net import eventually
from support.queries import new_name, query
from support.servers import dnsmasq, reply_with, scripted
from support.vms import ADDRESS, GATEWAY, add_network, add_tenant, documents, run, vdns_object
from support.wiredns import LAYOUT

pytestmark = [pytest.mark.bpf, pytest.mark.as_built]
OUTSIDE, ANSWER = "127.0.1.2", ["192.0.2.53"]
RESTART_UNTIL_AT = 8224  # in struct shared
RESTART = 5


@pytest.fixture
def gateway(net):
    """Yields a function that tells which names dnsmasq asks its own upstream for."""
    def respond(asked, _):
        heard.append(asked.question[0].name.to_text(True).lower())
        return [reply_with(asked, ANSWER[0])]

    def heard_of(send):
        """dnsmasq keeps the order, so the host's own query marks the end."""
        heard.clear()
        send()
        with net.node.client(GATEWAY[4]) as client:
            client.send(query("end.example").to_wire())
            client.recv(512)
        return set(heard) - {"end.example"}

    heard = []
    net.node.ip(*(f"address add {each} dev lo nodad" for each in GATEWAY.values()))
    with scripted(net.node, OUTSIDE, respond), dnsmasq(
            net.node, GATEWAY[4], f"--listen-address={GATEWAY[6]}", f"--server={OUTSIDE}",
            "--cache-size=0", "--edns-packet-max=4096", f"--address=/tcp.example/{ANSWER[0]}"):
        yield heard_of


def skip_restart(daemon, end):
    """Ends the daemon, and spares the test the wait."""
    end()
    until = move_deadline(daemon.pins / LAYOUT / "wiredns_shared", RESTART_UNTIL_AT, -RESTART - 1)
    assert -60 < until - time.monotonic() <= RESTART


def route_to(vm):
    """All have one address."""
    vm.host.ip(*(f"route replace {each} dev {vm.dev}" for each in ADDRESS.values()))


def passed(gateway, vm, *names, family=4, size=0, options=b""):
    """Those of the names that get out. A name may be followed by a type."""
    def send():
        with vm.namespace.client(GATEWAY[family]) as client:
            if options:
                client.setsockopt(socket.IPPROTO_IP, socket.IP_OPTIONS, options)
            for name in names:
                asked = query(*name.split())
                if size:
                    asked.use_edns(pad=size, request_payload=4096)
                client.send(asked.to_wire())
        assert vm.get("localhit.", server=GATEWAY[family])  # so the tap has carried them

    route_to(vm)
    return gateway(send)


def connects(vm, seconds):
    return vm.get(new_name("tcp.example"), server=GATEWAY[4], tcp=True, seconds=seconds) == ANSWER


def test_only_names_for_the_hosts_upstreams_go_on(daemon, host, gateway, tmp_path):
    lab = host.boot("lab0")
    (tmp_path / "node.xml").write_text(
        f"<node>{network('lab', 0)}{domain('db', interface(5, 'lab', tap('lab0')))}</node>")
    daemon.start(*daemon.flags, "--block", "ads.example",
                 "--libvirt", f"test://{tmp_path}/node.xml")
    add_tenant(daemon, "blue", domain="blue.example")
    add_tenant(daemon, "red", "next blue")
    add_tenant(daemon, "far", "next 127.0.1.1")
    add_tenant(daemon, "near", "next @host")
    add_tenant(daemon, "thin", "fallthrough on")
    add_tenant(daemon, "behind", "next lab")
    run(daemon, "linklocal add localhit address 169.254.0.1", "record add own.example A 10.0.0.8",
        *(f"record add *.apps A 10.0.0.9 vdns {name}" for name in ("red", "thin", "lab")),
        "record add sub NS 127.0.1.1 vdns red", "record add out CNAME far.example vdns red",
        "record add db A 10.0.0.9 vdns thin")
    red, far, near, thin, behind = (host.vm(name, name)
                                    for name in ("red", "far", "near", "thin", "behind"))
    lab.expect("localhit", ["169.254.0.1"], server=GATEWAY[4])
    for _ in range(2):  # a cached name hides what is above it in the table
        assert all(map(red.get, ("example", "cached.example", "a.apps.corp.test")))

    public = {"far.example", "www.cached.example", "1.2.0.192.in-addr.arpa", "own.example"}
    private = ["b.apps.corp.test", "b.a.apps.corp.test", "B.Apps.Corp.TEST", "x.sub.corp.test",
               "out.corp.test", "x.blue.example", "blue.example SOA", "nobody", "localhit TXT",
               "ads.example", "x.ads.example"]
    skip_restart(daemon, daemon.kill)
    assert passed(gateway, red, *public, *private, "UPPER.example", "cached.example TXT") == {
        *public, "upper.example", "cached.example"}
    assert red.get("new.example", server=GATEWAY[6]) == ANSWER
    assert not passed(gateway, far, *public) and not passed(gateway, behind, *public)
    assert passed(gateway, near, "far.example", "own.example", "x.ads.example",
                  "1.2.0.192.in-addr.arpa PTR") == {"far.example"}
    assert passed(gateway, thin, "x.corp.test", "db.corp.test TXT", "b.apps.corp.test") == {
        "x.corp.test"}
    assert passed(gateway, lab, "far.example", "b.apps.lab.test", "x.ads.example") == {
        "far.example"}
    assert connects(lab, 8)
    route_to(red)
    assert not connects(red, 0.1)

    for unread in ({"size": 1300}, {"size": 2000}, {"size": 2000, "family": 6},
                   {"options": b"\1\1\1\0"}):
        assert not passed(gateway, red, "b.apps.corp.test", **unread)
        eventually(lambda: passed(gateway, lab, "far.example", **unread))

    daemon.start(*daemon.flags, "--table-memory", "128K")
    assert daemon.counters()["daemon_late"] and not passed(gateway, red, new_name("far.example"))
    daemon.write("many.yaml", documents(*(
        vdns_object("VirtualDNSRecord", f"r{number}", vdns="blue", dnsName=f"r{number}", type="TXT",
                    data="x" * 250) for number in range(300))))
    eventually(lambda: "the kernel's table is full" in daemon.log)
    skip_restart(daemon, daemon.stop)
    assert not passed(gateway, red, new_name("far.example"))


def test_default_mode_has_no_private_names(daemon, host, gateway):
    daemon.start()
    add_network(daemon, "plain", "")
    vm = host.vm("a", "plain")
    skip_restart(daemon, daemon.stop)
    assert vm.get("far.example", server=GATEWAY[4]) == ANSWER and connects(vm, 8)
