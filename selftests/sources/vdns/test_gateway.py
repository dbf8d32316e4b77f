"""Who answers a VM's ARP and neighbour discovery for its gateway, and link-local servers."""
import json
import re
import shlex
import time

import pytest

from support.net import eventually
from support.vms import ADDRESS, DNS, GATEWAY, add_tenant, run
from support.wiredns import TOP

pytestmark = pytest.mark.bpf
OURS, ROUTERS = "02:77:64:6e:73:35", "52:54:00:00:00:01"


def macs(vm):
    """Those that it has for the two gateways."""
    known = {each["dst"]: each.get("lladdr")
             for each in json.loads(vm.namespace.run("ip", "-j", "neighbour"))}
    return [known.get(each) for each in GATEWAY.values()]


def hurry(vm):
    """It also never gives up checking a MAC, which takes a link-local address."""
    vm.namespace.ip("address add fe80::5/64 dev eth0 nodad",
                    *(f"ntable change name {table} dev eth0 retrans 450 locktime 0 ucast_probes 999"
                      for table in ("arp_cache", "ndisc_cache")))


def solicit(vm):
    for gateway in GATEWAY.values():
        with vm.namespace.client(gateway, 9) as client:
            client.send(b"")
    return macs(vm)


def boot_router(host):
    router = host.boot(bridge="br0", is_configured=False)
    router.namespace.ip(f"link set eth0 address {ROUTERS}")
    return router


def take_gateways(router):
    router.namespace.ip(f"address add {GATEWAY[4]}/24 dev eth0",
                        f"address add {GATEWAY[6]}/64 dev eth0 nodad")


@pytest.mark.as_built
def test_the_manuals_first_example(net, daemon, host):
    daemon.start()
    vm = host.boot("tap0")
    net.node.ip("address flush dev tap0")
    example = re.search(r"```sh\n(.*?)```", (TOP / "docs/vms/virtual-dns.md").read_text(), re.S)[1]
    for line in example.splitlines():
        daemon.ctl(*shlex.split(line)[1:])
    eventually(lambda: vm.get("db", server="10.0.0.1", seconds=3) == ["10.0.0.5"])
    for tcp in (False, True):
        assert vm.get("www.blue.example", server="10.0.0.1", tcp=tcp) == [
            "db.blue.example.", "10.0.0.5"]
        assert vm.get("far.example", server="10.0.0.1", tcp=tcp) == ["203.0.113.1"]


@pytest.mark.as_built
def test_a_router_that_comes_later_gets_its_address_and_keeps_it(daemon, host):
    def check_again():
        vm.namespace.ip(*(f"neighbour replace {each} dev eth0 lladdr {mac} nud probe"
                          for each, mac in zip(GATEWAY.values(), macs(vm)) if mac == OURS))
        return solicit(vm)

    daemon.start()
    add_tenant(daemon, "red")
    vm, router = host.vm("a", "red", bridge="br0"), boot_router(host)
    run(daemon, f"vm add router network red dev {router.dev}")
    hurry(vm)
    eventually(lambda: solicit(vm) == [OURS] * 2, pause=0.05)
    for gateway in GATEWAY.values():
        assert vm.get("a.corp.test", server=gateway) == [ADDRESS[4]]

    take_gateways(router)
    eventually(lambda: check_again() == [ROUTERS] * 2, pause=0.1)

    router.namespace.ip("address flush dev eth0")
    vm.namespace.ip("neighbour flush dev eth0")
    solicit(vm)
    time.sleep(0.6)  # for the request that would be answered
    assert OURS not in macs(vm)


def test_no_gateway_is_answered_for_where_a_router_may_go_unheard(net, daemon, host):
    daemon.start()
    add_tenant(daemon, "red")
    boot_router(host)
    bridged, routed = host.vm("a", "red", bridge="br0"), host.boot()
    net.node.ip(f"address flush dev {routed.dev}")
    net.node.run("sysctl", f"net.ipv4.conf.{routed.dev}.proxy_arp=1",
                 f"net.ipv6.conf.{routed.dev}.proxy_ndp=1")
    run(daemon, f"vm add b network red dev {routed.dev}")
    for vm in (bridged, routed):
        hurry(vm)
        solicit(vm)
    time.sleep(0.6)  # for the request that would be answered
    assert OURS not in macs(bridged) + macs(routed)
    assert bridged.get("a.corp.test") == [ADDRESS[4]]


def test_link_local_servers(net, daemon, host):
    """Each tenant's link has the same address. One is a bridge's, which comes late."""
    daemon.start()
    vms = {}
    for number, (name, bridge) in enumerate({"red": "br0", "blue": None}.items(), 1):
        add_tenant(daemon, name)
        run(daemon, f"record add db A 10.0.0.{number}0 vdns {name}")
        vm = vms[f"10.0.0.{number}0"] = host.vm(name, name, bridge=bridge)
        vm.namespace.ip("address add fe80::5/64 dev eth0 nodad")
        net.node.ip(f"address add fe80::1/64 dev {bridge or vm.dev} nodad")
    run(daemon, f"network set blue dns {DNS[4]} fe80::53")
    for address, server in (("10.0.0.10", "fe80::1%eth0"), ("10.0.0.20", "fe80::1%eth0"),
                            ("10.0.0.20", "fe80::53%eth0")):
        vm = vms[address]
        eventually(lambda: vm.get("db.corp.test", server=server, seconds=0.5) == [address])
        before = daemon.counters()["kernel"]
        assert vm.get("db.corp.test", server=server) == [address]
        assert daemon.counters()["kernel"] > before
        assert vm.get("db.corp.test", server=server, tcp=True) == [address]
        assert vm.get("far.example", server=server) == ["203.0.113.1"]
