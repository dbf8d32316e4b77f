"""The package under real systemd, on a host with a VM, and dnsmasq on that VM's gateway."""
import collections
import concurrent.futures
import contextlib
import itertools
import shutil
import socket
import threading
import types

import pytest

from support.etcd import Site
from support.former import outcome
from support.net import NODE, Network, eventually
from support.queries import new_name
from support.servers import dnsmasq, failing, reply_with, scripted
from support.systemd import booted
from support.vms import ADDRESS, DNS, GATEWAY, SUBNETS, Vm
from support.wiredns import TOP, UPSTREAM

pytestmark = [pytest.mark.shipped, pytest.mark.as_built]
NEXT, OUTSIDE = "127.0.1.1", "127.0.1.2"
CONFIG = f"records: [/etc/wiredns/records]\nlisten: [{NODE[4]}]\nupstream: {UPSTREAM}\n"


@contextlib.contextmanager
def serving(folder, package):
    with contextlib.ExitStack() as stack:
        net = stack.enter_context(Network())
        vm = stack.enter_context(contextlib.closing(Vm(net.node, "tap0", "br0")))
        net.node.ip(f"address add {GATEWAY[4]}/24 dev br0")
        for address in (UPSTREAM, NEXT):
            stack.enter_context(scripted(net.node, address, lambda asked, _: [reply_with(asked)]))
        leaked = stack.enter_context(scripted(net.node, OUTSIDE, failing("NXDOMAIN")))
        stack.enter_context(dnsmasq(net.node, GATEWAY[4], f"--server={OUTSIDE}"))
        system = stack.enter_context(booted(net.node, folder / "root"))
        shutil.copy(package, system.root / "wiredns.deb")
        assert system.sh("dpkg --install wiredns.deb >&2; systemctl is-active wirednsd || true"
                         ) == "inactive"
        system.write("/etc/wiredns/wirednsd.conf", CONFIG)
        system.sh("systemctl start wirednsd")
        eventually(lambda: "info: ready" in system.log, 30)
        for command in (f"vdns add red domain corp.test next {NEXT}",
                        "ipam add red mode virtual vdns red",
                        f"network add red ipam red subnet {SUBNETS[4]} gateway {GATEWAY[4]} "
                        f"dns {DNS[4]}", f"vm add a network red address {ADDRESS[4]} dev tap0",
                        "record add '*.apps' A 203.0.113.1 vdns red"):
            system.ctl(command)
        yield types.SimpleNamespace(net=net, vm=vm, system=system, leaked=leaked)


@pytest.fixture(scope="module")
def booted_host(tmp_path_factory, package):
    with serving(tmp_path_factory.mktemp("systemd"), package) as made:
        yield made


@pytest.fixture
def host(booted_host):
    yield booted_host
    booted_host.system.write("/etc/wiredns/wirednsd.conf", CONFIG)
    booted_host.system.sh("rm -f /etc/systemd/system/wirednsd.service.d/test.conf; "
                          "systemctl daemon-reload; systemctl restart wirednsd")


class Misses:
    """A hundred a second, of each kind in turn. None is repeated, and none waits for another."""

    def __init__(self, host):
        self.kinds = {
            "next server": (host.vm.namespace, GATEWAY[4], "partner.test", False),
            "wildcard": (host.vm.namespace, GATEWAY[4], "apps.corp.test", False),
            "DNS address": (host.vm.namespace, DNS[4], "partner.test", False),
            "VM's TCP": (host.vm.namespace, GATEWAY[4], "partner.test", True),
            "socket": (host.net.pod, NODE[4], "example.test", False),
            "socket's TCP": (host.net.pod, NODE[4], "example.test", True)}
        self.asked, self.done = [], threading.Event()
        self.thread = threading.Thread(target=self._run)

    def _run(self):
        with concurrent.futures.ThreadPoolExecutor(500) as pool:
            for kind, (space, server, zone, tcp) in itertools.cycle(self.kinds.items()):
                self.asked.append(
                    (kind, pool.submit(outcome, space, server, new_name(zone), tcp=tcp)))
                if self.done.wait(0.01):
                    return

    def __enter__(self):
        self.thread.start()
        self.settle()
        return self

    def __exit__(self, *_):
        self.done.set()
        self.thread.join()

    def settle(self):
        """Until some more have been asked, and have had their reply or their time."""
        count = len(self.asked) + 3 * len(self.kinds)
        eventually(lambda: len(self.asked) >= count)
        concurrent.futures.wait(future for _, future in self.asked[:count])

    def faults(self):
        return collections.Counter((kind, str(future.result())) for kind, future in self.asked
                                   if future.result() != ["203.0.113.1"])


def test_restarts_and_an_upgrade_lose_no_query(host):
    pids = {host.system.show("MainPID")}
    with Misses(host) as misses:
        for step in ["systemctl restart wirednsd"] * 5 + ["dpkg --install wiredns.deb"]:
            host.system.sh(step)
            misses.settle()
            pids.add(host.system.show("MainPID"))
    assert len(pids) == 7 and not misses.faults() and not host.leaked
    assert host.system.show("NFileDescriptorStore") == "2"


def test_the_watchdog_replaces_a_frozen_daemon_and_its_socket_keeps_the_query(host):
    system = host.system
    system.write("/etc/systemd/system/wirednsd.service.d/test.conf",
                 "[Service]\nWatchdogSec=3\nWatchdogSignal=SIGKILL\n")
    system.sh("systemctl daemon-reload; systemctl restart wirednsd")
    fed = system.show("WatchdogTimestampMonotonic")
    eventually(lambda: system.show("WatchdogTimestampMonotonic") != fed, pause=0.2)
    frozen = system.show("MainPID")
    system.sh("systemctl kill --signal=STOP wirednsd")
    eventually(lambda: "running" not in system.try_sh(f"cat /proc/{frozen}/status").stdout)
    assert outcome(host.net.pod, NODE[4], new_name("example.test"), seconds=60) == ["203.0.113.1"]
    assert system.show("MainPID") != frozen


def test_the_store_follows_the_listen_setting(host):
    system, pod = host.system, host.net.pod
    for listen, stored in ((f"'0.0.0.0:5353', '[{NODE[6]}]:53'", 4), (f"'{NODE[4]}:5353'", 2)):
        system.write("/etc/wiredns/wirednsd.conf", CONFIG.replace(NODE[4], listen))
        system.sh("systemctl restart wirednsd")
        assert system.show("NFileDescriptorStore") == str(stored)
        for tcp in (False, True):
            assert outcome(pod, NODE[4], "a.test", port=5353, tcp=tcp) == ["203.0.113.1"]
        eventually(lambda: f"{NODE[4]}:53 " not in host.net.node.run("ss", "-lntu"))
    system.sh("systemctl stop wirednsd")
    eventually(lambda: ":5353" not in host.net.node.run("ss", "-lntu"))


def test_reload(host):
    system, pid = host.system, host.system.show("MainPID")
    system.write("/etc/wiredns/wirednsd.conf", CONFIG + "allow-recursion: 192.0.2.0/24\n")
    system.sh("systemctl reload wirednsd")
    assert outcome(host.net.pod, NODE[4], "a.test") == "REFUSED"
    system.write("/etc/wiredns/wirednsd.conf", CONFIG + "zone: b.test\n")
    assert system.try_sh("systemctl reload wirednsd").returncode
    eventually(lambda: "applied allow-recursion; restart the daemon to apply zone" in system.log)
    assert outcome(host.net.pod, NODE[4], "a.test") == ["203.0.113.1"]
    assert system.show("MainPID") == pid and system.show("ActiveState") == "active"


def test_the_sandbox_allows_what_a_host_needs(host):
    system = host.system
    system.write("/tmp/leases", "0 52:54:00:00:00:07 10.0.0.7 * *\n")
    system.sh("mkdir /etc/dnsmasq.test; chown nobody /tmp/leases; chmod 600 /tmp/leases; "
              "dnsmasq --conf-file=/dev/null --port=0 --user=nobody --pid-file=/run/dnsmasq.pid "
              "--dhcp-alternate-port --dhcp-range=10.0.0.10,10.0.0.20 --dhcp-leasefile=/dev/null "
              "--dhcp-optsfile=/etc/dnsmasq.test/options --log-facility=/tmp/dnsmasq.log")
    system.write("/etc/wiredns/wirednsd.conf", CONFIG + """
dhcp-options: /etc/dnsmasq.test/options
dhcp-pid-file: /run/dnsmasq.pid
leases: /tmp/leases
dnstap: /var/log/wiredns.dnstap
http: 127.0.0.1:8080
attach: veth0:generic
""")
    system.sh("systemctl restart wirednsd")
    system.ctl("vm add b network red mac 52:54:00:00:00:07")
    eventually(lambda: "read /etc/dnsmasq.test/options" in system.sh("cat /tmp/dnsmasq.log"))
    eventually(lambda: host.vm.get("b", tcp=True) == ["10.0.0.7"])
    eventually(lambda: b"\x01b\0" in (system.root / "var/log/wiredns.dnstap").read_bytes())
    assert "generic" in system.ctl("link show veth0")
    with host.net.node.client("127.0.0.1", 8080, socket.SOCK_STREAM) as client:
        client.sendall(b"GET /readyz HTTP/1.0\r\n\r\n")
        assert b" 200 " in client.recv(100)
    exposure = system.sh("systemd-analyze security wirednsd | tail -1").split(": ")[1].split()[0]
    assert float(exposure) < 5


def test_the_sandbox_allows_etcd(host, tmp_path):
    system = host.system
    with Site(tmp_path, 1) as site:
        site.switch.ip("link add host up master bridge0 type veth peer name etcd0 netns "
                       f"{host.net.node.name}")
        host.net.node.ip("address add 192.0.2.100/24 dev etcd0", "link set etcd0 up")
        member = site.leader()
        system.write("/etc/wiredns/wirednsd.conf", f"{CONFIG}etcd: {member.url}\n")
        system.sh("systemctl restart wirednsd")
        eventually(lambda: not system.try_sh("wirednsctl record add b.test A 10.0.0.9").returncode,
                   30, 0.1)
        assert "10.0.0.9" in str(member.keys())


def test_it_starts_before_libvirtd_and_again_for_an_address_that_libvirtd_brings(host):
    system = host.system
    system.write("/run/systemd/system/libvirtd.service", "[Service]\nType=oneshot\nExecStart=sh -c "
                 "'systemctl is-active wirednsd >>/states; ip address replace 10.9.0.1 dev lo'\n")
    system.write("/run/systemd/system/both.target", "[Unit]\nAfter=libvirtd.service\n"
                 "Wants=libvirtd.service wirednsd.service\n")
    system.sh("systemctl daemon-reload; systemctl stop wirednsd; systemctl start both.target")
    assert system.sh("cat /states") == "active"
    system.sh("systemctl stop both.target wirednsd; ip address del 10.9.0.1/32 dev lo")
    system.write("/etc/wiredns/wirednsd.conf", CONFIG.replace(NODE[4], "10.9.0.1"))
    system.sh("systemctl start both.target")
    eventually(lambda: outcome(host.net.node, "10.9.0.1", "a.test") == ["203.0.113.1"], 30, 0.1)


def test_the_manuals_stricter_sandbox(host):
    system = host.system
    manual = (TOP / "docs/operating/running.md").read_text()
    system.write("/etc/systemd/system/wirednsd.service.d/test.conf",
                 manual.split("```ini\n")[1].split("```")[0])
    system.sh("systemctl daemon-reload; systemctl restart wirednsd")
    system.ctl("unload")
    system.sh("systemctl restart wirednsd")
    system.ctl("record add strict A 10.0.0.8 vdns red")
    assert host.vm.get("strict", tcp=True) == ["10.0.0.8"]
    system.sh("test -d /sys/fs/bpf/wiredns")
