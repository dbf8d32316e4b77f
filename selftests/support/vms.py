"""Namespaces as VMs, each with a tap on its host. Every tenant has the same subnets."""
import contextlib
import itertools
import json
import threading

from support.former import outcome
from support.net import Namespace, eventually
from support.queries import ask
from support.tap import Wire, open_tap

SUBNETS = {4: "10.0.0.0/24", 6: "fd00:10::/64"}
GATEWAY = {4: "10.0.0.1", 6: "fd00:10::1"}
DNS = {4: "10.0.0.2", 6: "fd00:10::2"}
ADDRESS = {4: "10.0.0.5", 6: "fd00:10::5"}
MAC = "52:54:00:00:00:05"
_numbers = itertools.count()
# Each `record set` of a round, and the answer that it gives.
SETS = {"A 10.0.0.1 10.0.0.2 10.0.0.3": ["10.0.0.1", "10.0.0.2", "10.0.0.3"],
        "A 10.0.0.3 10.0.0.4": ["10.0.0.3", "10.0.0.4"], "CNAME one.{}": ["one.{}.", "10.0.1.1"],
        "CNAME two.{}": ["two.{}.", "10.0.2.2"], "A 10.0.0.7": ["10.0.0.7"]}


def vdns_object(kind, called, **spec):
    return {"apiVersion": "vdns.wiredns.io/v1alpha1", "kind": kind, "metadata": {"name": called},
            "spec": spec}


def documents(*objects):
    return "\n---\n".join(map(json.dumps, objects))


def run(daemon, *commands):
    for command in commands:
        daemon.ctl(*command.split())


def add_network(daemon, name, ipam):
    run(daemon, f"network add {name} {ipam and 'ipam ' + ipam} subnet {SUBNETS[4]} {SUBNETS[6]} "
                f"gateway {GATEWAY[4]} {GATEWAY[6]} dns {DNS[4]} {DNS[6]}")


def add_tenant(daemon, name, options="", domain="corp.test"):
    """A server, an IPAM and a network, all of that name."""
    run(daemon, f"vdns add {name} domain {domain} {options}",
        f"ipam add {name} mode virtual vdns {name}")
    add_network(daemon, name, name)


class Vm:
    """Its host routes for it, and has its gateway; or, given a bridge, has neither address."""

    def __init__(self, host, dev, bridge=None, is_configured=True):
        self.host, self.dev, self.namespace = host, dev, Namespace("vm")
        self.wire = Wire(open_tap(host, dev, True), open_tap(self.namespace, "eth0", True))
        if bridge and bridge not in host.run("ip", "-o", "link"):
            host.ip(f"link add {bridge} up type bridge")
        host.ip(f"link set {dev} up {f'master {bridge}' if bridge else ''}")
        self.namespace.ip(f"link set eth0 address {MAC} addrgenmode none", "link set eth0 up")
        if not bridge:
            host.ip(*(f"address add {each} dev {dev} nodad" for each in GATEWAY.values()),
                    *(f"route replace {each} dev {dev}" for each in ADDRESS.values()))
        if is_configured:
            self.namespace.ip(f"address add {ADDRESS[4]}/24 dev eth0",
                              f"address add {ADDRESS[6]}/64 dev eth0 nodad",
                              f"route add default via {GATEWAY[4]}")

    def close(self):
        if self.wire:
            self.wire.close()
            self.namespace.delete()
            self.wire = None

    def ask(self, name, kind="A", server=DNS[4], **options):
        return ask(self.namespace, server, name, kind, **options)

    def get(self, name, kind="A", server=DNS[4], **options):
        return outcome(self.namespace, server, name, kind, **options)

    def expect(self, name, wanted, kind="A", server=DNS[4]):
        eventually(lambda: self.get(name, kind, server, seconds=0.5) == wanted, 10, 0.02)


class Hypervisor(contextlib.ExitStack):
    def __init__(self, daemon):
        super().__init__()
        self.daemon = daemon

    def boot(self, dev=None, **options):
        return self.enter_context(contextlib.closing(
            Vm(self.daemon.namespace, dev or f"tap{next(_numbers)}", **options)))

    def vm(self, name, network, **options):
        """Boots one, and tells the daemon of it."""
        vm = self.boot(**options)
        run(self.daemon,
            f"vm add {name} network {network} address {ADDRESS[4]} {ADDRESS[6]} dev {vm.dev}")
        return vm


@contextlib.contextmanager
def asking(get, name):
    """Asks throughout the block, over UDP and TCP. Yields the set of all outcomes."""
    seen, done = set(), threading.Event()

    def ask_on():
        for tcp in itertools.cycle((False, True)):
            found = get(name, tcp=tcp)
            seen.add(frozenset(found) if isinstance(found, list) else found)
            if done.is_set() and tcp:
                return

    thread = threading.Thread(target=ask_on)
    thread.start()
    try:
        yield seen
    finally:
        done.set()
        thread.join()


def check_sets(daemon, domain, where, get):
    """While `daemon` replaces a set again and again, `get` must see only whole ones."""
    name = f"www.{domain}"
    answers = {data.format(domain): frozenset(each.format(domain) for each in answer)
               for data, answer in SETS.items()}
    run(daemon, f"record add one.{domain} A 10.0.1.1 {where}",
        f"record add two.{domain} A 10.0.2.2 {where}",
        f"record set {name} A 10.0.0.7 ttl 77 {where}")
    eventually(lambda: get(name) == ["10.0.0.7"])
    with asking(get, name) as seen:
        for data, answer in answers.items():
            run(daemon, f"record set {name} {data} {where}")
            eventually(lambda: frozenset(get(name)) == answer)
    assert seen and seen <= set(answers.values())


def problems(daemon):
    return "\n".join(f"{each['verdict']}: {each['object']}: {each['reason']}"
                     for each in daemon.ctl("problem", "show"))


def instance(name, networks, interfaces, phase="Running", **spec):
    """KubeVirt's. `networks` has each interface's Multus network, or None for the pod's."""
    return {"apiVersion": "kubevirt.io/v1", "kind": "VirtualMachineInstance",
            "metadata": {"name": name, "namespace": "default"},
            "spec": {"networks": [{"name": key, **({"multus": {"networkName": value}} if value
                                                   else {"pod": {}})}
                                  for key, value in networks.items()], **spec},
            "status": {"phase": phase, "nodeName": "one", "interfaces": [
                {"name": key, "ipAddresses": value} for key, value in interfaces.items()]}}
