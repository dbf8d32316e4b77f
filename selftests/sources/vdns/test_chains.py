"""Next servers, delegations, and what outside clients see."""
import contextlib

import pytest

from support.former import outcome
from support.net import NODE, POD
from support.queries import ask, flags, lines, rcode
from support.servers import knot, running
from support.vms import ADDRESS, add_tenant, documents, problems, run, vdns_object
from support.wiredns import dnsendpoint, endpoint

pytestmark = pytest.mark.bpf
SOA = "@ 60 SOA ns h 1 1 1 1 60\n@ 60 NS ns\n"
EXTERNAL = "10.244.0.9"


def test_a_chain_of_next_servers(net, daemon, host, upstream, tmp_path):
    daemon.start()
    run(daemon, "vdns add third domain three.test next 127.0.1.1",
        "vdns add second domain two.test next third", "vdns add aside domain aside.test",
        "record add x A 10.3.3.3 vdns third", "record add x A 10.2.2.2 vdns second",
        "record add x A 10.4.4.4 vdns aside", "record add back CNAME a.corp.test vdns third")
    add_tenant(daemon, "first", "next second")
    run(daemon, "record add alias CNAME x.three.test vdns first")
    daemon.ctl("record", "add", "@", "MX", "10 mail", "vdns", "first")
    vm = host.vm("a", "first")
    with knot(net.node, tmp_path, "127.0.1.1", {"test": SOA + "x.far 60 A 192.0.2.1\n"}):
        for tcp in (False, True):
            assert [vm.get(name, tcp=tcp) for name in (
                "x.two.test", "x.three.test", "y.three.test", "x.far.test", "x.aside.test",
                "alias.corp.test")] == [["10.2.2.2"], ["10.3.3.3"], "NXDOMAIN", ["192.0.2.1"],
                                        "NXDOMAIN", ["x.three.test.", "10.3.3.3"]]
        assert vm.get("corp.test", "MX") == ["10 mail.corp.test."] and not upstream
        run(daemon, "record del x vdns third", "record add x A 10.3.3.4 vdns third")
        assert vm.get("alias.corp.test") == ["x.three.test.", "10.3.3.4"]
        run(daemon, "vdns set third next none")
        assert vm.get("x.far.test") == ["203.0.113.1"]


def test_delegations_are_followed_for_the_vm(net, daemon, host, tmp_path):
    daemon.start()
    add_tenant(daemon, "top")
    run(daemon, "vdns add sub domain sub.corp.test", "record add x A 10.2.2.2 vdns sub",
        "record add sub NS sub vdns top", "record add lab NS 127.0.1.1 vdns top",
        "record add ns A 127.0.1.2 vdns top", "record add named NS ns.corp.test vdns top")
    vm = host.vm("a", "top")
    with (knot(net.node, tmp_path, "127.0.1.1", {"lab.corp.test": SOA + "x 60 A 192.0.2.1\n"}),
          knot(net.node, tmp_path, "127.0.1.2", {"named.corp.test": SOA + "x 60 A 192.0.2.2\n"})):
        for tcp in (False, True):
            assert [vm.get(f"{name}.corp.test", tcp=tcp) for name in (
                "x.sub", "y.sub", "x.lab", "y.lab", "x.named")] == [
                ["10.2.2.2"], "NXDOMAIN", ["192.0.2.1"], "NXDOMAIN", ["192.0.2.2"]]
        run(daemon, "record del lab NS vdns top", "record del sub NS sub vdns top")
        assert vm.get("x.lab.corp.test") == vm.get("x.sub.corp.test") == "NXDOMAIN"


def test_commands_refuse_loops_and_dangling_references(daemon):
    daemon.start()
    add_tenant(daemon, "s0")
    run(daemon, *(f"vdns add s{i} domain d{i}.test next s{i - 1}" for i in range(1, 9)),
        "vdns add sub domain sub.d8.test", "record add sub NS sub vdns s8",
        "vm add a network s0 address 10.0.0.5", "vdns add other domain other.test next s8")
    before = [daemon.ctl(word, "show") for word in ("vdns", "ipam", "network", "vm", "record")]
    for command, reason in {
        "vdns set s0 next s0": "loop of 1", "vdns set s0 next s1": "loop of 2",
        "vdns set s0 next s8": "loop of 9", "vdns set s0 next nobody": "no vdns of that name",
        "record add far NS other vdns s8": "delegating far.d8.test. to other makes",
        "record add far NS nobody vdns s8": "there is no vdns nobody",
        "record add x A 10.0.0.1 vdns nobody": "there is no vdns nobody",
        "record add x.other.test. A 10.0.0.1 vdns s0": "domain, corp.test.",
        "record add x A ::1 vdns s0": "::1", "record add sub CNAME x vdns s8": "can have no other",
        "ipam add i mode virtual vdns nobody": "there is no vdns nobody",
        "ipam add i mode virtual": "virtual mode needs a vdns",
        "network add n ipam nobody subnet 10.1.0.0/24": "there is no ipam nobody",
        "network add n subnet 10.1.0.0/24 gateway 10.2.0.1":
            "gateway: 10.2.0.1 is in no subnet of network n, which has 10.1.0.0/24",
        "network set s0 subnet 10.7.0.0/24 gateway none": "would break vm s0:a",
        "vm add b network nobody": "there is no network",
        "vm add b network s0 address 10.9.0.5": "10.9.0.5 is in no subnet",
        "vm add b network s0 hostname *": "cannot be a host name",
        "vm add a network s0": "exists already", "vm del b": "there is no such vm: b",
        "vdns add x domain a..b": "domain: ", "vdns add a:b:c domain x.test": "at most 2 colon",
        "vdns del s3": "vdns s4 still refers to vdns s3",
        "vdns del sub": "record sub NS of vdns s8 still refers to vdns sub",
        "ipam del s0": "network s0 still refers to ipam s0",
        "network del s0": "vm s0:a still refers to network s0",
    }.items():
        assert reason in daemon.error(*command.split()), command
    assert before == [daemon.ctl(word, "show")
                      for word in ("vdns", "ipam", "network", "vm", "record")]
    assert problems(daemon) == ""


def test_a_loop_in_files_fails_only_the_names_that_need_it(daemon, host):
    daemon.write("loop.yaml", documents(
        *(vdns_object("VirtualDNS", f"s{i}", domain=f"d{i}.test", next=f"s{(i + 1) % 3}",
                      created=i + 1) for i in range(3)),
        vdns_object("VirtualDNSRecord", "x", vdns="s2", dnsName="x", type="A", data="10.2.2.2"),
        vdns_object("VirtualDNSRecord", "y", vdns="s0", dnsName="y", type="NS", data="gone")))
    daemon.start()
    add_tenant(daemon, "red", "next s0")
    vm = host.vm("a", "red")
    assert [vm.get(name) for name in ("x.d2.test", "far.example", "z.y.d0.test")] == [
        ["10.2.2.2"], "SERVFAIL", "SERVFAIL"]
    found = problems(daemon)
    assert "VirtualDNS default-domain:s2" in found and "it makes a loop of 3" in found
    assert "data: there is no vdns gone" in found
    assert "change it there" in daemon.error("vdns", "set", "s2", "next", "none")


def test_outside_clients_see_only_the_visible(net, daemon, upstream):
    def seen(name, kind="A"):
        found = outcome(net.pod, EXTERNAL, name, kind)
        assert outcome(net.pod, EXTERNAL, name, kind, tcp=True) == found
        return found

    net.node.ip(f"address add {EXTERNAL}/24 dev veth0")
    daemon.write("own.json", dnsendpoint(endpoint("web.host.test", "A", "10.9.9.9")))
    daemon.start("--listen", NODE[4], "--external-listen", EXTERNAL, "--attach", "veth0")
    add_tenant(daemon, "late")
    add_tenant(daemon, "red", "external on")
    add_tenant(daemon, "private", domain="private.test")
    add_tenant(daemon, "green", "external on", domain="green.test")
    run(daemon, *(f"vm add {name} network {name} address {ADDRESS[4]}"
                  for name in ("late", "red", "private", "green")),
        "vdns set late external on", "vm add shy network red address 10.0.0.6 external off",
        "record add hidden A 10.0.0.7 vdns red external off", "record add open A 10.0.0.8 vdns red",
        "record add out CNAME private.private.test vdns red", "vdns set red next private",
        "linklocal add metadata address 169.254.169.254")
    for _ in range(2):
        assert [seen(f"{name}.corp.test") for name in (
            "red", "open", "late", "shy", "hidden", "metadata", "out")] == [
            [ADDRESS[4]], ["10.0.0.8"], *["NXDOMAIN"] * 4, ["private.private.test."]]
        assert seen("green.green.test") == [ADDRESS[4]]
        assert seen("5.0.0.10.in-addr.arpa", "PTR") == ["red.corp.test."]
        assert seen("6.0.0.10.in-addr.arpa", "PTR") == "NXDOMAIN"
        assert {seen(name) for name in ("private.private.test", "web.host.test", "far.example",
                                        "metadata", "red")} == {"REFUSED"}
        with daemon.counting(kernel=1):
            assert flags(ask(net.pod, EXTERNAL, "red.corp.test")) == "QR AA RD"
        assert not upstream
        found = problems(daemon)
        assert "not visible outside: vdns red already serves corp.test" in found
        assert "names are not visible outside: vdns red already serves those of 10.0.0.0" in found
        daemon.stop()
        daemon.start().settle()
    run(daemon, "vdns set red external off")
    assert [seen("red.corp.test"), seen("late.corp.test")] == ["NXDOMAIN", [ADDRESS[4]]]
    assert outcome(net.pod, NODE[4], "late.corp.test") == ["203.0.113.1"]


def test_unbound_follows_a_delegation_into_a_visible_zone(net, daemon, tmp_path):
    daemon.start("--listen", NODE[4], "--attach", "veth0", "--allow-recursion", "127.0.0.0/8")
    add_tenant(daemon, "red", "external on")
    run(daemon, f"vm add a network red address {ADDRESS[4]}", "record add www CNAME a vdns red",
        "record add lab NS 10.244.0.4 vdns red")
    net.pod.ip("address add 10.244.0.3/24 dev eth0", "address add 10.244.0.4/24 dev eth0")
    parent = SOA + f"ns 60 A 10.244.0.3\ncorp 60 NS host\nhost 60 A {NODE[4]}\n"
    (config := tmp_path / "unbound.conf").write_text(
        f"server:\n  interface: 127.0.0.1\n  username: ''\n  chroot: ''\n  pidfile: ''\n"
        f"  directory: {tmp_path}\n  use-syslog: no\n  module-config: iterator\n  do-ip6: no\n"
        f"  outgoing-interface: {POD[4]}\n  local-zone: test. nodefault\n  use-caps-for-id: yes\n"
        f"  local-zone: ready. static\n"
        f"stub-zone:\n  name: test\n  stub-addr: 10.244.0.3\n")
    with contextlib.ExitStack() as stack:
        stack.enter_context(knot(net.pod, tmp_path, "10.244.0.3", {"test": parent}))
        stack.enter_context(knot(net.pod, tmp_path, "10.244.0.4",
                                 {"lab.corp.test": SOA + "ns 60 A 10.244.0.4\nx 60 A 192.0.2.1\n"}))
        stack.enter_context(running(
            net.pod, ["unbound", "-d", "-c", config],
            lambda: rcode(ask(net.pod, "127.0.0.1", "x.ready")) == "NXDOMAIN"))
        assert lines(ask(net.pod, "127.0.0.1", "www.corp.test").answer) == [
            "www.corp.test. 300 CNAME a.corp.test.", f"a.corp.test. 300 A {ADDRESS[4]}"]
        assert outcome(net.pod, "127.0.0.1", "b.corp.test") == "NXDOMAIN"
        assert outcome(net.pod, "127.0.0.1", "x.lab.corp.test") == ["192.0.2.1"]
    assert daemon.counters()["kernel"] >= 2
