"""Every server of the comparison, all running at once behind one veth, and one in use at a time."""
import contextlib
import dataclasses
import pathlib
import shutil
import subprocess
from collections.abc import Callable, Iterator
from typing import Any, ContextManager

from bench import workloads
from bench.clients import Target
from support.cluster import PROGRAMS
from support.former import outcome
from support.net import NODE, eventually
from support.servers import knot
from support.wiredns import TEST_BPF, UPSTREAM, Daemon

FLOOR = "/sys/fs/bpf/floor"
PEERS = {"knot": (5301, ["knotd", "-c", "knot.conf"]),
         "nsd": (5302, ["nsd", "-d", "-c", "nsd.conf"]),
         "unbound": (5303, ["unbound", "-d", "-c", "unbound.conf"]),
         "coredns": (5304, [str(PROGRAMS / "coredns"), "-quiet", "-conf", "Corefile"])}
NAMES = ["floor-tc", "wiredns-tc", "floor-xdp", "wiredns-xdp", "wiredns-user", *PEERS]


@dataclasses.dataclass
class Contender:
    target: Target
    in_use: Callable[[], ContextManager[None]] = contextlib.nullcontext
    pid: int | None = None
    forwards: bool = True
    daemon: Any = None  # if its hits are to be the kernel's


@contextlib.contextmanager
def receiving_from(net: Any, hook: str) -> Iterator[None]:
    """A veth drops native XDP's replies unless its peer has GRO on."""
    net.pod.run("ethtool", "-K", "eth0", "gro", "on" if hook == "xdp" else "off")
    yield
    net.pod.run("ethtool", "-K", "eth0", "gro", "off")


def floor(net: Any, hook: str) -> Contender:
    @contextlib.contextmanager
    def in_use() -> Iterator[None]:
        with receiving_from(net, hook):
            if hook == "tc":
                net.node.run("tc", "-batch", "-", input="qdisc add dev veth0 clsact\nfilter add "
                             f"dev veth0 ingress bpf da pinned {FLOOR}/floor_tc")
            else:
                net.node.ip(f"link set veth0 xdpdrv pinned {FLOOR}/floor_xdp")
            yield
            net.node.run(*("tc qdisc del dev veth0 clsact" if hook == "tc"
                           else "ip link set veth0 xdpdrv off").split())

    return Contender(Target(net.pod.prefix, NODE[4], reflects=True), in_use, forwards=False)


def in_kernel(net: Any, daemon: Any, hook: str) -> Contender:
    @contextlib.contextmanager
    def in_use() -> Iterator[None]:
        with receiving_from(net, hook):
            daemon.ctl("link", "attach", "veth0", "hook", "native" if hook == "xdp" else hook)
            yield
            daemon.ctl("link", "detach", "veth0")

    return Contender(Target(net.pod.prefix, NODE[4]), in_use, daemon.process.pid, daemon=daemon)


def start_wiredns(stack: contextlib.ExitStack, net: Any, folder: pathlib.Path, port: int) -> Any:
    (folder / str(port)).mkdir()
    daemon = stack.enter_context(Daemon(net.node, folder / str(port)))
    shutil.copy(folder / "cluster.local.zone", daemon.records)
    return daemon.start("--listen", f"{NODE[4]}:{port}", "--cache-negative-ttl", 900)


def start_peer(stack: contextlib.ExitStack, net: Any, folder: pathlib.Path, name: str) -> Contender:
    port, command = PEERS[name]
    process = subprocess.Popen([*net.node.prefix, *command], cwd=folder)
    stack.callback(process.wait)
    stack.callback(process.terminate)
    first = workloads.service(0)
    eventually(lambda: outcome(net.pod, NODE[4], first.name, port=port) == [first.address], 120)
    return Contender(Target(net.pod.prefix, NODE[4], port), pid=process.pid,
                     forwards=name not in ("knot", "nsd"))


def start(stack: contextlib.ExitStack, net: Any, folder: pathlib.Path, names: int,
          wanted: list[str]) -> dict[str, Contender]:
    records = workloads.cluster_records(names)
    shutil.copytree(pathlib.Path(__file__).with_name("peers"), folder, dirs_exist_ok=True)
    (folder / "cluster.local.zone").write_text("".join(f"{line}\n" for line in records))
    (folder / "unbound.data").write_text("".join(f"local-data: '{line}'\n" for line in records))
    stack.enter_context(knot(net.node, folder, UPSTREAM, {"test": workloads.outside_zone()}))
    subprocess.run(["bpftool", "prog", "loadall", TEST_BPF / "floor.bpf.o", FLOOR], check=True)
    attached, alone = (start_wiredns(stack, net, folder, port) for port in (53, 5300))
    made = {"wiredns-user": Contender(Target(net.pod.prefix, NODE[4], 5300), pid=alone.process.pid)}
    for hook in ("tc", "xdp"):
        made[f"floor-{hook}"] = floor(net, hook)
        made[f"wiredns-{hook}"] = in_kernel(net, attached, hook)
    return {name: made.get(name) or start_peer(stack, net, folder, name)
            for name in NAMES if name in wanted}
