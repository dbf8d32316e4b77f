"""The view follows the VM's link."""
import json
import os

import pytest

from support.former import FORMER, former_server, outcome
from support.net import NODE, eventually
from support.queries import data, flags, lines, rcode
from support.servers import reply_with, scripted
from support.vms import (ADDRESS, DNS, GATEWAY, MAC, add_network, add_tenant, documents, problems,
                         run, vdns_object)
from support.wiredns import dnsendpoint, endpoint

pytestmark = pytest.mark.bpf
OUTSIDE = ["203.0.113.1"]


def kernel_hits(daemon):
    return daemon.counters()["kernel"]


def state_of(daemon, name):
    return daemon.ctl("vm", "show", name)[0]["state"]


@pytest.mark.parametrize("wiring", ["bridged", "routed"])
def test_two_tenants_with_one_subnet_address_and_domain(net, daemon, host, wiring):
    daemon.start()
    vms = {}
    for number, name in enumerate(("red", "blue"), 1):
        add_tenant(daemon, name, f"next 127.0.1.{number}")
        run(daemon, f"record add db A 10.0.0.{number}0 vdns {name}",
            f"record add only-{name} A 10.0.0.9 vdns {name}")
        vms[number] = host.vm(name, name, bridge=f"br-{name}" if wiring == "bridged" else None)
    # The gateway of a bridge with no router is test_gateway.py's.
    servers = [*DNS.values(), *(GATEWAY.values() if wiring == "routed" else [])]

    with (scripted(net.node, "127.0.1.1", lambda asked, _: [reply_with(asked, "192.0.2.1")]) as red,
          scripted(net.node, "127.0.1.2",
                   lambda asked, _: [reply_with(asked, "192.0.2.2")]) as blue):
        for server in servers:
            for number, vm in vms.items():
                own, other = ("red", "blue")[::1 if number == 1 else -1]
                for tcp in (False, True):
                    before = kernel_hits(daemon)
                    assert vm.get("db.corp.test", server=server, tcp=tcp) == [f"10.0.0.{number}0"]
                    assert vm.get("5.0.0.10.in-addr.arpa", "PTR", server, tcp=tcp) == [
                        f"{own}.corp.test."]
                    assert vm.get(f"only-{other}.corp.test", server=server, tcp=tcp) == "NXDOMAIN"
                    assert kernel_hits(daemon) - before == (0 if tcp else 3)
                    assert vm.get("far.example", server=server, tcp=tcp) == [f"192.0.2.{number}"]
        assert len(red) == len(blue) == 1
        daemon.settle()
        before = kernel_hits(daemon)
        assert [vm.get("far.example") for vm in vms.values()] == [["192.0.2.1"], ["192.0.2.2"]]
        assert kernel_hits(daemon) - before == 2
    assert [row["name"] for row in daemon.ctl("cache", "show", "vdns", "red")] == ["far.example."]
    assert daemon.ctl("cache", "show") == []
    assert outcome(net.pod, NODE[4], "db.corp.test") == OUTSIDE


def test_the_source_address_chooses_nothing(daemon, host):
    daemon.start()
    add_tenant(daemon, "red")
    add_tenant(daemon, "blue")
    run(daemon, "vm add victim network blue address 10.0.0.77", "record add db A 1.1.1.1 vdns red",
        "record add db A 2.2.2.2 vdns blue")
    vm = host.vm("a", "red")
    vm.namespace.ip("address add 10.0.0.77/24 dev eth0")
    for tcp in (False, True):
        assert vm.get("db.corp.test", source="10.0.0.77", tcp=tcp) == ["1.1.1.1"]


def test_a_gateway_that_is_another_machine(daemon, host):
    daemon.start()
    add_tenant(daemon, "red")
    vm, router = host.vm("a", "red", bridge="br0"), host.boot(bridge="br0", is_configured=False)
    router.namespace.ip("link set eth0 address 52:54:00:00:00:01",
                        f"address add {GATEWAY[4]}/24 dev eth0")
    for tcp in (False, True):
        assert vm.get("a.corp.test", server=GATEWAY[4], tcp=tcp) == [ADDRESS[4]]
    assert vm.get("a.corp.test", server=DNS[6]) == vm.get("a.corp.test") == [ADDRESS[4]]
    neighbours = {each["dst"]: each.get("lladdr")
                  for each in json.loads(vm.namespace.run("ip", "-j", "neighbour"))}
    assert neighbours == {GATEWAY[4]: "52:54:00:00:00:01",
                          **dict.fromkeys(DNS.values(), "02:77:64:6e:73:35")}
    assert daemon.counters()["neighbour"] >= 2


@pytest.mark.parametrize("wiring", ["bridged", "routed"])
def test_a_tenant_sees_the_hosts_names_only_if_told_to(net, daemon, host, wiring):
    daemon.write("own.json", dnsendpoint(endpoint("web.host.test", "A", "10.9.9.9")))
    daemon.start("--listen", NODE[4], "--zone", "host.test")
    add_tenant(daemon, "red")
    vm = host.vm("a", "red", bridge="br0" if wiring == "bridged" else None)
    if wiring == "bridged":
        net.node.ip(f"address add {GATEWAY[4]}/24 dev br0")
    assert vm.get("web.host.test") == OUTSIDE
    for tcp in (False, True):
        assert vm.get("web.host.test", server=NODE[4], tcp=tcp) in ("REFUSED", OUTSIDE)
    run(daemon, "vdns set red next @host")
    assert vm.get("web.host.test") == ["10.9.9.9"]
    assert vm.get("no.host.test") == "NXDOMAIN" and vm.get("far.example") == OUTSIDE


def test_the_four_modes(net, daemon, host):
    daemon.start()
    run(daemon, "vdns add v domain corp.test", "ipam add i mode none",
        "linklocal add metadata address 169.254.169.254")
    add_network(daemon, "n", "i")
    vm = host.vm("a", "n")
    names = ["a.corp.test", "far.example", "metadata", "metadata.corp.test", "metadata.other.test"]
    metadata = ["169.254.169.254"]

    def answers():
        over_udp = [vm.get(name, server=GATEWAY[4]) for name in names]
        assert [vm.get(name, server=GATEWAY[4], tcp=True) for name in names] == over_udp
        return over_udp

    with former_server(net.node, GATEWAY[4]):
        assert answers() == ["SERVFAIL"] * 5
        run(daemon, "ipam set i mode default")
        assert answers() == [OUTSIDE, OUTSIDE, metadata, OUTSIDE, OUTSIDE]
        run(daemon, "ipam set i domain corp.test")
        assert answers() == [OUTSIDE, OUTSIDE, metadata, metadata, OUTSIDE]
        run(daemon, "ipam set i mode tenant server 10.0.0.53")
        assert answers() == [FORMER] * 5
        assert net.node.run("tc", "filter", "show", "dev", vm.dev, "ingress") == ""
        assert not [row for row in daemon.ctl("link", "show") if row["hook"]]
        run(daemon, "ipam set i mode virtual vdns v")
        assert answers() == [[ADDRESS[4]], OUTSIDE, metadata, metadata, OUTSIDE]
    assert vm.get("254.169.254.169.in-addr.arpa", "PTR") == ["metadata."]
    assert lines(vm.ask("metadata").answer) == ["metadata. 0 A 169.254.169.254"]


def test_a_vms_records_follow_it(daemon, host):
    def records():
        return [asker.get("b.corp.test"), asker.get("b.corp.test", "AAAA"),
                asker.get("6.0.0.10.in-addr.arpa", "PTR"),
                asker.get("6" + ".0" * 23 + ".0.1.0.0.0.0.d.f.ip6.arpa", "PTR")]

    daemon.start()
    add_tenant(daemon, "red", "ttl 77 negative-ttl 9")
    asker = host.vm("a", "red")
    name = ["b.corp.test."]
    assert records() == ["NXDOMAIN"] * 4
    assert asker.ask("b.corp.test").authority[0].ttl == 9
    run(daemon, "vm add b network red address 10.0.0.6 fd00:10::6")
    before = kernel_hits(daemon)
    assert records() == [["10.0.0.6"], ["fd00:10::6"], name, name]
    assert kernel_hits(daemon) - before == 4
    reply = asker.ask("B")
    assert lines(reply.answer) == ["B. 77 A 10.0.0.6"] and flags(reply) == "QR AA RD RA"
    assert asker.get("c") == "NXDOMAIN"

    run(daemon, "vm set b address 10.0.0.7")
    assert records() == [["10.0.0.7"], "NOERROR", "NXDOMAIN", "NXDOMAIN"]
    run(daemon, "vm set b address 10.0.0.6", "vdns set red reverse off")
    assert records()[0] == ["10.0.0.6"] and records()[2] != name
    run(daemon, "vdns set red reverse on dynamic off", "record add 10.0.0.8 PTR s vdns red")
    assert records() == ["NXDOMAIN"] * 4
    assert asker.get("8.0.0.10.in-addr.arpa", "PTR") == ["s.corp.test."]
    run(daemon, "vdns set red dynamic on", "vm set b running off")
    assert records() == ["NXDOMAIN"] * 4
    run(daemon, "vm set b running on hostname c")
    assert asker.get("c") == ["10.0.0.6"] and asker.get("b") == "NXDOMAIN"
    run(daemon, "vm del b")
    assert asker.get("c") == "NXDOMAIN"


def test_a_vm_named_localhost_does_not_get_the_single_label(daemon, host):
    daemon.start()
    add_tenant(daemon, "red")
    vm = host.vm("a", "red")
    run(daemon, "vm add localhost network red address 10.0.0.6 fd00:10::6")
    for tcp in (False, True):
        assert vm.get("localhost.corp.test", tcp=tcp) == ["10.0.0.6"]
        assert vm.get("localhost", tcp=tcp) == vm.get("LocalHost", tcp=tcp) == ["127.0.0.1"]
        assert vm.get("localhost", "AAAA", tcp=tcp) == ["::1"]


def test_floating_ips(daemon, host):
    names = {"dashed-ip": "192-0-2-7", "dashed-ip-tenant-name": "192-0-2-7.shop",
             "vm-name": "web", "vm-name-tenant-name": "web.shop"}

    def resolved():
        return [name for name in names.values() if asker.get(f"{name}.pub.test") == ["192.0.2.7"]]

    daemon.start()
    run(daemon, "vdns add pub domain pub.test", "ipam add pub mode virtual vdns pub",
        "network add public ipam pub subnet 192.0.2.0/24 tenant admin",
        "network add inner subnet 10.1.0.0/24 tenant shop",
        "vm add web network inner address 10.1.0.5", "floating-ip add 192.0.2.7 network public")
    add_network(daemon, "watching", "pub")
    asker = host.vm("a", "watching")
    assert resolved() == []
    run(daemon, "floating-ip set 192.0.2.7 vm web")
    assert resolved() == ["192-0-2-7.shop"]
    for form, name in names.items():
        run(daemon, f"vdns set pub floating-name {form}")
        assert resolved() == [name]
        assert asker.get("7.2.0.192.in-addr.arpa", "PTR") == [f"{name}.pub.test."]
    for change, is_there in (("vm set web running off", False), ("vm set web running on", True),
                             ("floating-ip set 192.0.2.7 vm none", False),
                             ("floating-ip set 192.0.2.7 vm web", True), ("vm del web", False)):
        run(daemon, change)
        assert bool(resolved()) == is_there, change


def test_each_order_is_the_kernels(daemon, host):
    def orders(count):
        before = kernel_hits(daemon)
        found = [tuple(data(vm.ask("pool.corp.test"))) for _ in range(count)]
        assert kernel_hits(daemon) - before == count
        return found

    def ask_from(cpu, name, server, tcp):
        """A tap's program runs where the wire's thread does. Another client asks in between."""
        os.sched_setaffinity(vm.wire.thread.native_id, {cpu})
        vm.get("pool.corp.test", source="10.0.0.77")
        return tuple(vm.get(f"{name}.corp.test", server=server, tcp=tcp))

    made = tuple(f"10.0.0.{last}" for last in (30, 10, 40, 20))
    turns = {made[i:] + made[:i] for i in range(4)}
    daemon.start("--order", "random")
    add_tenant(daemon, "red", "order fixed")
    vm = host.vm("a", "red")
    run(daemon, *(f"record add pool A {address} vdns red" for address in made[:3]),
        f"vm add pool network red address {made[3]}", f"record add pool A {made[0]} vdns red")
    assert set(orders(5)) == {made}
    daemon.stop()
    daemon.start().settle()
    assert set(orders(5)) == {made} and tuple(vm.get("pool.corp.test", tcp=True)) == made
    run(daemon, "vdns set red order round-robin")
    vm.namespace.ip("address add 10.0.0.77/24 dev eth0")
    for server in DNS.values():
        seen = [ask_from(cpu, name, server, tcp) for cpu in sorted(os.sched_getaffinity(0))[:2] * 2
                for name, tcp in (("pool", False), ("POOL", False), ("Pool", True))]
        assert set(seen) == turns
        assert all(after == before[1:] + before[:1] for before, after in zip(seen, seen[1:]))
    run(daemon, "vdns set red order random")
    shuffled = set(orders(80))
    assert len(shuffled) > 12 and {tuple(sorted(each)) for each in shuffled} == {
        tuple(sorted(made))}


@pytest.mark.parametrize("when", ["running", "stopped", "rebooted"])
def test_a_reused_tap_name_inherits_nothing(net, daemon, host, when):
    daemon.start()
    add_tenant(daemon, "red")
    first, neighbour = host.vm("a", "red", dev="vnet0"), host.vm("b", "red", bridge="br0")
    assert neighbour.get("a.corp.test") == first.get("a.corp.test") == [ADDRESS[4]]
    same = net.node.link("vnet0")
    if when != "running":
        daemon.stop()
    first.close()
    stranger = host.boot("vnet0")
    if when == "rebooted":
        # After a reboot even the index and the MAC can be the same.
        net.node.ip(f"link set vnet0 address {same['address']}")
        stored = json.loads((daemon.state / "bindings.json").read_text())
        for key, binding in stored["bindings"].items():
            if " vnet0 " in key:
                binding.update(boot="another", ifindex=net.node.link("vnet0")["ifindex"])
        (daemon.state / "bindings.json").write_text(json.dumps(stored))
    if when != "running":
        daemon.start()

    with former_server(net.node, GATEWAY[4]):
        for _ in range(2):
            eventually(lambda: state_of(daemon, "a") == "link gone")
            daemon.settle()
            assert stranger.get("b.corp.test", server=GATEWAY[4]) == FORMER
            assert neighbour.get("a.corp.test") == "NXDOMAIN"
            daemon.stop()
            daemon.start()
        run(daemon, "vm set a dev vnet0")
        assert stranger.get("a.corp.test", server=GATEWAY[4]) == [ADDRESS[4]]


def test_a_vm_may_be_added_before_its_link(daemon, host):
    daemon.start()
    add_tenant(daemon, "red")
    run(daemon, f"vm add a network red address {ADDRESS[4]} dev late0 mac {MAC}")
    assert state_of(daemon, "a") == "waiting"
    vm = host.boot("late0")
    eventually(lambda: [row for row in daemon.ctl("link", "show") if row["hook"] == "tc"])
    vm.expect("a.corp.test", [ADDRESS[4]])
    taken = "late0 is already the link of vm red:a"
    assert taken in daemon.error(*"vm add b network red dev late0".split())
    daemon.write("b.yaml", documents(
        vdns_object("VirtualInterface", "b", network="red", dev="late0")))
    eventually(lambda: taken in problems(daemon))
    assert [(row["vm"], row["view"]) for row in daemon.ctl("link", "show")] == [
        ("default-domain:default-project:red:a", "default-domain:red")]


def test_hits_outlive_the_daemon(daemon, host):
    daemon.start()
    add_tenant(daemon, "red")
    vm = host.vm("a", "red", bridge="br0")
    daemon.kill()
    assert vm.get("a.corp.test") == [ADDRESS[4]] and rcode(vm.ask("b.corp.test")) == "NXDOMAIN"
