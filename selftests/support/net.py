"""Network namespaces, and a node and a pod joined by a veth."""
import contextlib
import ctypes
import itertools
import json
import os
import socket
import subprocess
import sys
import time

NODE = {4: "10.244.0.1", 6: "fd00:244::1"}
POD = {4: "10.244.0.2", 6: "fd00:244::2"}
INTERCEPTED = {4: "10.96.0.10", 6: "fd00:96::a"}
NODE_MAC = "02:00:00:00:00:01"
POD_MAC = "02:00:00:00:00:02"

CLONE_NEWNET = 0x40000000
_libc = ctypes.CDLL(None, use_errno=True)
_numbers = itertools.count()


def _run_traced(probe, seen):
    """Notes in `seen` the probe's plain variables, and what the functions that it calls return."""
    def on_call(frame, *_):
        nonlocal top
        top = top or frame
        frame.f_trace_lines = False
        return on_return if top in (frame, frame.f_back) else None

    def on_return(frame, event, value):
        if event == "return" and frame is top:
            seen.extend((name, each) for name, each in frame.f_locals.items()
                        if isinstance(each, (int, float, str, list, tuple, dict, set)))
        elif event == "return":
            seen.append((f"{frame.f_code.co_name}()", value))

    top, before = None, sys.gettrace()
    sys.settrace(on_call)
    try:
        return probe()
    finally:
        sys.settrace(before)


def eventually(probe, seconds=10, pause=0.01):
    """Returns the probe's first true result. A failure tells what the last try saw."""
    started = time.monotonic()
    while True:
        seen = []
        # Tracing is slow, so it waits until a failure is likely.
        is_late = time.monotonic() > started + seconds / 2
        if result := _run_traced(probe, seen) if is_late else probe():
            return result
        if time.monotonic() >= started + seconds:
            raise AssertionError(f"still {result!r} after {seconds} s" + "".join(
                f"\n  {name} = {repr(value)[-2000:]}" for name, value in seen[-10:]))
        time.sleep(pause)


def family_of(address):
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def firewall(space, *rules, hook="input"):
    """Replaces the rules that it last set on this hook."""
    table = f"table inet {hook}-rules"
    space.run("nft", "-f", "-", input="\n".join([
        table, f"delete {table}", table + " { chain rules {", f"type filter hook {hook} priority 0",
        *rules, "}", "}\n"]))


def _enter(file):
    if _libc.setns(file.fileno(), CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "setns")


class Namespace:
    def __init__(self, role):
        self.name = f"{role}{os.getpid()}-{next(_numbers)}"
        subprocess.run(["ip", "netns", "add", self.name], check=True)
        self.path = f"/run/netns/{self.name}"
        self.prefix = ["nsenter", f"--net={self.path}"]
        with self.entered(), open("/proc/sys/net/ipv6/conf/default/accept_dad", "w") as setting:
            setting.write("0")
        self.ip("link set lo up")

    def delete(self):
        subprocess.run(["ip", "netns", "delete", self.name], check=True)

    @contextlib.contextmanager
    def entered(self):
        with open("/proc/thread-self/ns/net") as home, open(self.path) as there:
            _enter(there)
            try:
                yield
            finally:
                _enter(home)

    def run(self, *command, check=True, **options):
        done = subprocess.run(self.prefix + [str(word) for word in command], text=True,
                              capture_output=True, timeout=60, **options)
        assert not check or done.returncode == 0, done.stderr
        return done.stdout

    def ip(self, *commands):
        self.run("ip", "-batch", "-", input="\n".join(commands))

    def link(self, name):
        return json.loads(self.run("ip", "-j", "link", "show", name))[0]

    def open_socket(self, *arguments):
        with self.entered():
            return socket.socket(*arguments)

    def client(self, server, port=53, kind=socket.SOCK_DGRAM, source=None, seconds=8):
        server, _, link = server.partition("%")
        client = self.open_socket(family_of(server), kind)
        if link:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, link.encode())
        client.settimeout(seconds)
        if source:
            client.bind((source, 0))
        client.connect((server, port))
        return client

    def server(self, address, port=53, kind=socket.SOCK_DGRAM):
        server = self.open_socket(family_of(address), kind)
        server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        server.settimeout(8)
        server.bind((address, port))
        return server


class Network:
    """The node has veth0, and the pod its peer eth0."""

    def __init__(self):
        self.node, self.pod = Namespace("node"), Namespace("pod")
        self.add_veth()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.pod.delete()
        self.node.delete()

    def add_veth(self, options=""):
        self.node.ip(f"link add veth0 {options} type veth peer name eth0 netns {self.pod.name}")
        self.configure("veth0")

    def configure(self, node_link):
        """Neighbours are static, so that tests wait for nothing and count only their frames."""
        for space, link, mac, own, other, other_mac in (
                (self.node, node_link, NODE_MAC, NODE, POD, POD_MAC),
                (self.pod, "eth0", POD_MAC, POD, NODE, NODE_MAC)):
            space.ip(f"link set {link} address {mac} addrgenmode none",
                     f"address add {own[4]}/24 dev {link}",
                     f"address add {own[6]}/64 dev {link} nodad",
                     f"link set {link} up",
                     f"neighbour add {other[4]} lladdr {other_mac} dev {link}",
                     f"neighbour add {other[6]} lladdr {other_mac} dev {link}")
        self.pod.ip(f"route add default via {NODE[4]}", f"route add ::/0 via {NODE[6]}")

    def allow_native_xdp(self):
        self.pod.run("ethtool", "-K", "eth0", "gro", "on")
