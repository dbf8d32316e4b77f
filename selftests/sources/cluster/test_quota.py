"""What Services and slices cost their namespace, and how refused ones are read again.

The API server is scripted, to make many objects quickly and to tell what it was asked.
"""
import random
import re

import pytest

from bench.usage import private_mb
from support.externaldns import problems
from support.net import NODE, eventually
from support.objects import HEADLESS, endpointslice, service
from support.scripted_api import ScriptedApi
from support.wiredns import TOP


@pytest.fixture
def api(net, tmp_path):
    with ScriptedApi(net.node, tmp_path) as made:
        yield made


def start(api, daemon, *flags):
    daemon.start("--listen", NODE[4], "--kubeconfig", api.kubeconfig, *flags).await_sync()
    daemon.settle()


def refused(daemon, space="default"):
    return sum(f" {space}/" in each for each in problems(daemon) if each.startswith("forbidden"))


def slice_of(owner, address, **options):
    return endpointslice(owner, address, labels={HEADLESS: ""}, **options)


@pytest.mark.long
@pytest.mark.as_built
def test_ten_thousand_dual_stack_services_fit_with_their_endpoints(api, daemon):
    for n, host in enumerate(random.Random(1).sample(range(1 << 20), 10000)):
        name, high, low = f"service-number-{n}", host >> 16, host & 0xffff
        api.put(service(name, f"10.{96 + high}.{low >> 8}.{low & 255}",
                        f"fd00:96::{high:x}:{low:x}"),
                slice_of(name, f"10.128.{n % 250}.{n // 250}"),
                slice_of(name, f"fd00:244:{n % 1000:x}::{low:x}"))
    start(api, daemon, "--attach", "veth0", "--endpoints", "all")
    assert refused(daemon) == 0 and daemon.watch("endpointslices")["objects"] == 20000
    assert private_mb(daemon.process.pid) < 256


def test_the_manual_says_how_much_fits(api, daemon):
    """A 64th of each number fits in a 64th of the default, and not in a tenth less than that."""
    pick = random.Random(1).randrange

    def ipv4(first):
        return f"10.{first + pick(16)}.{pick(256)}.{pick(256)}"

    def ipv6(prefix, bits):
        return ":".join(re.findall("....", f"{prefix << 64 | pick(1 << bits):032x}"))

    def dual_stack(name, space, bits=20):
        return service(name, ipv4(96), ipv6(0xfd00 << 48, bits), space=space)

    def pod_ipv6():
        return ipv6(0xfd01 << 48 | pick(1 << 20), 8)

    def headless(name, space, address):
        return [service(name, space=space),
                endpointslice(name, *(address() for _ in range(100)), space=space)]

    # How many of the row's objects each call makes, and the call.
    rows = {
        "IPv4 Services": (1, lambda name, space: [service(name, ipv4(96), space=space)]),
        "Dual-stack Services": (1, lambda *names: [dual_stack(*names)]),
        "Dual-stack Services, from a /64": (1, lambda *names: [dual_stack(*names, 64)]),
        "Dual-stack Services with one pod each, under `--endpoints all`": (1, lambda name, space: [
            dual_stack(name, space), slice_of(name, ipv4(128), space=space),
            slice_of(name, ipv6(0xfd02 << 48 | pick(1000 // 64), 16), space=space)]),
        "IPv4 endpoints that get names": (100, lambda *names: headless(*names, lambda: ipv4(128))),
        "IPv6 endpoints that get names, each in a /64 of its own": (
            100, lambda *names: headless(*names, pod_ipv6))}
    manual = (TOP / "docs/clusters/services.md").read_text()
    spaces = [f"space-{n}" for n in range(len(rows))]
    for space, (row, (each, make)) in zip(spaces, rows.items()):
        stated = int(re.search(rf"\| {re.escape(row)} \| ([\d,]+) \|", manual)[1].replace(",", ""))
        for n in range(stated // 64 // each):
            api.put(*make(f"service-number-{n:05}", space))
    for size, is_full in (("4096K", False), ("3686K", True)):
        start(api, daemon, "--endpoints", "all", "--namespace-memory", size)
        listed = " ".join(each for each in problems(daemon) if each.startswith("forbidden"))
        assert [f" {space}/" in listed for space in spaces] == [is_full] * len(spaces)
        daemon.stop()


def test_an_ipv6_prefix_counts_once_and_only_while_it_is_used(api, daemon):
    def move(pattern):
        api.send("endpointslices", *(api.event("MODIFIED", slice_of(
            "db", pattern.format(n + 1), name=f"db-{n}")) for n in range(8)))

    api.put(service("db"), *(slice_of("db", f"fd00::{n + 1}", name=f"db-{n}") for n in range(8)))
    start(api, daemon, "--namespace-memory", "80K")
    assert refused(daemon) == 0
    move("fd0{}::1")
    eventually(lambda: refused(daemon) == 3)
    move("fd10::{}")
    eventually(lambda: refused(daemon) == 0)


def oldest(space, ports):
    return service("a", "10.96.0.1", space=space,
                   ports=[{"name": f"p{n}", "port": n + 1} for n in range(ports)])


def test_a_namespace_is_read_again_in_few_requests_and_holds_up_no_other(api, daemon):
    def script(handler, request):
        if "/namespaces/" in handler.path:
            reads.append((handler.path.split("/")[4], request.time))
            if reads[-1][0] == "stuck":
                handler.refuse(429, Retry_After=60)
                return True

    def grow_and_shrink(space):
        api.send("services", api.event("MODIFIED", oldest(space, 100)))
        eventually(lambda: refused(daemon, space) >= 10)
        api.send("services", api.event("MODIFIED", oldest(space, 1)))

    reads, api.script = [], script
    for space in ("stuck", "busy"):
        api.put(oldest(space, 1),
                *(service(f"s{n}", f"10.96.1.{n}", space=space) for n in range(25)))
    start(api, daemon, "--namespace-memory", "128K")
    assert refused(daemon, "stuck") == refused(daemon, "busy") == 0
    grow_and_shrink("stuck")
    eventually(lambda: reads)
    for _ in range(3):
        grow_and_shrink("busy")
        eventually(lambda: refused(daemon, "busy") == 0)
    spaces, times = zip(*reads)
    assert spaces == ("stuck", "busy", "busy", "busy")
    assert times[2] - times[1] >= 0.19 and times[3] - times[2] >= 0.39
