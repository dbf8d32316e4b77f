"""dnsmasq, its leases, and libvirt's hook."""
import contextlib
import json
import os
import pathlib
import shutil
import signal
import socket
import subprocess
import time

import pytest

from support.former import outcome
from support.net import eventually
from support.servers import running
from support.vms import (ADDRESS, DNS, GATEWAY, MAC, add_network, add_tenant, documents, run,
                         vdns_object)
from support.wiredns import BUILD, TOP

pytestmark = pytest.mark.bpf


def interface(dev, source="network='red' bridge='br0'", more="", mac=MAC):
    """As libvirt 9.0 gives it to hooks. That of a stopped VM has no `dev`."""
    target = f"<target dev='{dev}'/>" if dev else ""
    return (f"<interface type='network'><mac address='{mac}'/><source {source}/>"
            f"{target}{more}</interface>")


@pytest.fixture
def hook(daemon, tmp_path):
    """Calls it, and returns what it has sent to a system log of the test's own."""
    def call(guest, operation, *interfaces, xml=None):
        done = subprocess.run(
            [TOP / "manifests/libvirt-hook", guest, operation, "begin", "-"], text=True,
            input=xml or f"<domain><devices>{''.join(interfaces)}</devices></domain>", timeout=60,
            capture_output=True, env={
                **os.environ, "WIREDNSCTL": BUILD / "wirednsctl", "WIREDNS_SOCKET": daemon.socket,
                "PATH": f"{tmp_path}:{os.environ['PATH']}"})
        assert (done.returncode, done.stdout) == (0, "")
        lines = []
        with contextlib.suppress(BlockingIOError):
            while True:
                lines.append(log.recv(4096).decode().partition(f"wiredns-hook: {guest}: ")[2])
        return lines

    path = daemon.socket.with_suffix(".log")
    (tmp_path / "logger").write_text(f'#!/bin/sh\nexec {shutil.which("logger")} -u {path} "$@"\n')
    (tmp_path / "logger").chmod(0o755)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as log:
        log.bind(str(path))
        yield call


@pytest.fixture
def dnsmasq(net, daemon, host, tmp_path):
    """As libvirt runs it: DHCP and DNS on the bridge's address. Yields a VM with no address."""
    files = {name: tmp_path / name for name in ("options", "pid", "leases", "log")}
    vm = host.boot(bridge="br0", is_configured=False)
    net.node.ip(f"address add {GATEWAY[4]}/24 dev br0",
                f"address add {GATEWAY[6]}/64 dev br0 nodad",
                "address add fe80::1/64 dev br0 nodad")
    daemon.start("--dhcp-options", files["options"], "--dhcp-pid-file", files["pid"],
                 "--dhcp-pid-file", tmp_path / "another", "--leases", tmp_path)
    with running(net.node, [
            "dnsmasq", "--keep-in-foreground", "--conf-file=/dev/null", "--user=root", "--no-hosts",
            "--no-resolv", "--no-ping", "--bind-interfaces", "--interface=br0",
            "--except-interface=lo", "--address=/#/203.0.113.99",
            f"--dhcp-range=set:red,{ADDRESS[4]},{ADDRESS[4]}", f"--pid-file={files['pid']}",
            f"--dhcp-range={ADDRESS[6]},{ADDRESS[6]},64",
            f"--dhcp-optsfile={files['options']}", f"--dhcp-leasefile={files['leases']}",
            f"--log-facility={files['log']}.dnsmasq"],
            lambda: outcome(net.node, GATEWAY[4], "x.test")):
        yield vm


def lease(vm, tmp_path):
    """Configures the VM, and returns the DNS servers and the domain that it was given."""
    script = tmp_path / "bound"
    script.write_text('#!/bin/sh\n[ "$1" = bound ] || exit 0\n'
                      'ip address replace "$ip/$mask" dev eth0\necho "$dns/$domain"\n')
    script.chmod(0o755)
    return vm.namespace.run("busybox", "udhcpc", "-fqn", "-T1", "-s", script).strip()


def lease_ipv6(vm):
    """A Solicit with Rapid Commit, from a client whose DUID has a time and its MAC."""
    vm.namespace.ip("address replace fe80::5/64 dev eth0 nodad")
    with vm.namespace.server("::", 546) as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"eth0")
        client.sendto(bytes.fromhex(f"01123456 0001000e 00010001 32c7a209 {MAC.replace(':', '')}"
                                    f"0003000c 00000007 {'00' * 8} 000e0000 000800020000"),
                      ("ff02::1:2", 547))


def test_a_dhcp_client_gets_each_modes_options(daemon, dnsmasq, tmp_path):
    run(daemon, "vdns add red domain corp.test", "ipam add red mode default")
    add_network(daemon, "red", "red")
    run(daemon, f"vm add a network red dev {dnsmasq.dev}")
    for change, options in {
            "ipam set red mode default": f"{DNS[4]}/",
            "ipam set red mode virtual vdns red": f"{DNS[4]}/corp.test",
            "network set red dns none": f"{GATEWAY[4]}/corp.test",
            "ipam set red mode tenant server 10.0.0.53 fd00::53 8.8.4.4": "10.0.0.53 8.8.4.4/",
            "ipam set red mode none": "/"}.items():
        run(daemon, change)
        eventually(lambda: lease(dnsmasq, tmp_path) == options)
    assert "bad" not in (tmp_path / "log.dnsmasq").read_text()


def test_a_vm_from_the_hook_gets_its_address_from_a_lease(net, daemon, dnsmasq, hook, tmp_path):
    vm = dnsmasq
    add_tenant(daemon, "red")
    assert hook("web", "started", interface(vm.dev)) == []
    assert daemon.ctl("vm", "show")[0]["addresses"] == []
    lease(vm, tmp_path)
    vm.expect("web.corp.test", [ADDRESS[4]])
    for tcp in (False, True):
        assert vm.get("web", server=GATEWAY[4], tcp=tcp) == [ADDRESS[4]]
    eventually(lambda: lease_ipv6(vm) or vm.get("web.corp.test", "AAAA", "fe80::1%eth0") == [
        ADDRESS[6]], pause=0.3)
    assert outcome(net.node, GATEWAY[4], "web.corp.test") == ["203.0.113.99"]
    assert hook("web", "stopped", interface(None, "network='red'")) == []
    assert daemon.ctl("vm", "show") == []
    assert vm.get("web.corp.test", server=GATEWAY[4]) == ["203.0.113.99"]


def test_the_hook_binds_a_vm_that_a_file_declares(daemon, host, hook):
    daemon.write("web.yaml", documents(vdns_object(
        "VirtualInterface", "web", network="red", mac=MAC, addresses=[ADDRESS[4]])))
    daemon.start()
    add_tenant(daemon, "red")
    for _ in range(2):
        vm = host.boot()
        assert hook("web", "started", interface(vm.dev)) == []
        vm.expect("web", [ADDRESS[4]])
        vm.close()
        assert hook("web", "stopped", interface(None, "network='red'")) == []


def test_libvirts_folder_of_leases(daemon, tmp_path):
    def replace(name, text):
        (folder / "new").write_text(text)
        (folder / "new").rename(folder / name)

    def write(name, *leases, seconds=3600):
        replace(name, json.dumps(
            [{"ip-address": address, "expiry-time": int(time.time()) + seconds, **rest}
             for address, rest in leases], indent=2))

    def expect(*addresses):
        eventually(lambda: daemon.ctl("vm", "show")[0]["addresses"] == list(addresses))

    def files():
        return {pathlib.Path(row.pop("path")).name: tuple(row.values())
                for row in daemon.ctl("status")["vdns"]["leases"]}

    (folder := tmp_path / "dnsmasq").mkdir()
    for name in ("red.conf", "red.hostsfile", "virbr0.macs"):
        (folder / name).write_text(f"0 {MAC} 10.0.0.66\n[")
    daemon.start("--leases", folder)
    add_tenant(daemon, "red")
    run(daemon, f"vm add b network red mac {MAC}")
    assert "cannot find *.status" in files()["dnsmasq"][2]

    own, cloned = ("00:04" + f":{byte}" * 16 for byte in ("ab", "cd"))
    write("virbr0.status", ("fd00:10::7", {"iaid": "7", "client-id": own}),
          ("fd00:10::8", {"iaid": "7", "client-id": cloned}),
          ("10.0.0.7", {"mac-address": MAC, "client-id": f"ff:00:00:00:07:{own}"}),
          *((address, {"mac-address": mac, "client-id": f"ff:00:00:00:07:{cloned}"})
            for address, mac in (("10.0.0.8", MAC), ("10.0.0.9", "52:54:00:00:00:09"))))
    expect("fd00:10::7", "10.0.0.7", "10.0.0.8")
    assert files() == {"virbr0.status": (5, 1, None)}

    replace("virbr0.status", "[{")
    write("virbr1.status", ("fd00:10::9", {"mac-address": MAC, "client-id": cloned}))
    expect("fd00:10::7", "10.0.0.7", "10.0.0.8", "fd00:10::9")
    eventually(lambda: files()["virbr0.status"][2] and daemon.warnings)
    assert ["virbr0.status" in line for line in daemon.warnings] == [True]
    (folder / "virbr0.status").unlink()
    write("virbr1.status", ("fd00:10::9", {"mac-address": MAC}), seconds=-1)
    expect()


def test_the_hook_takes_every_interface_and_any_name(daemon, host, hook):
    def interfaces(*devs):
        return [interface(dev, *rest, mac=f"52:54:00:00:00:0{number}")
                for number, (dev, rest) in enumerate(zip(devs, [
                    ("network='red'", "<ip address='10.0.0.5' prefix='24'/>"),
                    ("network='red'", "<filterref><parameter name='IP' value='10.0.0.6'/>"
                                      "</filterref>"),
                    ("bridge='br1'",), ("network='unknown'",)]))]

    daemon.start()
    add_tenant(daemon, "red")
    add_network(daemon, "br1", "red")
    vm, name = host.boot(), "-j my:vm $(x)"
    for operation in ("started", "reconnect"):
        [said] = hook(name, operation, *interfaces(vm.dev, "second", "third", "fourth"))
        assert "52:54:00:00:00:03 is not served" in said and "there is no network" in said
        assert {row["dev"]: row["addresses"] for row in daemon.ctl("vm", "show")} == {
            vm.dev: ["10.0.0.5"], "second": ["10.0.0.6"], "third": []}
        assert vm.get("j-my-vm-x") == [ADDRESS[4]]
    assert hook(name, "stopped", *interfaces(*[None] * 4)) == []
    assert daemon.ctl("vm", "show") == []


@pytest.mark.as_built
def test_the_hook_follows_vlans_and_redefined_vms(daemon, hook):
    def start(source, more=""):
        said = hook("a", "started", interface("vnet0", source, more))
        return said or [(row["name"].split(":")[2], *row["addresses"])
                        for row in daemon.ctl("vm", "show") if row.get("mac")]

    def vlan(tag, trunk="no"):
        return f"<vlan trunk='{trunk}'><tag id='{tag}'/></vlan>"

    daemon.start()
    for name in ("red", "ovs0", "ovs0/vlan10", "red/vlan20", "other"):
        add_network(daemon, name, "")
    run(daemon, "vm add a network other")
    assert start("network='red'", "<ip address='10.0.0.5'/>") == [("red", "10.0.0.5")]
    assert start("network='red'") == [("red",)]
    assert start("bridge='ovs0'", vlan(10)) == [("ovs0/vlan10",)]
    assert "there is no network" in start("bridge='ovs0'", vlan(11))[0]
    assert "it is a trunk" in start("bridge='ovs0'", vlan(10, "yes"))[0]
    assert len(daemon.ctl("vm", "show")) == 1
    assert start("network='red' portgroup='p' bridge='ovs0'", vlan(20)) == [("red/vlan20",)]

    stopped = interface(None, "network='red' portgroup='p'")
    run(daemon, "vm set a network red/vlan20 host another")
    assert hook("a", "stopped", stopped) == [] and len(daemon.ctl("vm", "show")) == 2
    run(daemon, "vm set a network red/vlan20 host none")
    assert hook("a", "stopped", stopped) == [] and len(daemon.ctl("vm", "show")) == 1


@pytest.mark.as_built
def test_the_hook_never_fails_a_vm(daemon, hook):
    assert hook("a", "migrate", interface("x")) == []
    assert "is not served" in hook("a", "started", interface("x"))[0]
    assert "cannot remove" in hook("a", "stopped", interface(None))[0]
    daemon.start()
    assert "cannot read its XML" in hook("a", "started", xml="<")[0]
    with contextlib.ExitStack() as stack:
        daemon.process.send_signal(signal.SIGSTOP)
        stack.callback(daemon.process.send_signal, signal.SIGCONT)
        assert hook("a", "started", *[interface("x")] * 20) == ["wirednsd does not answer"]
