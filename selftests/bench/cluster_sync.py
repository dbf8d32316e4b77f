"""What a cluster's first sync costs, and how soon a change is answered, with a real API server."""
import argparse
import concurrent.futures
import contextlib
import ipaddress
import os
import pathlib
import random
import socket
import statistics
import struct
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from typing import Any

from support.cluster import Cluster, collection_of, path_of
from support.net import NODE, Network, eventually
from support.objects import CONTROLLER, HEADLESS, MANAGED_BY, endpointslice, namespace, service
from support.queries import ask, data, query
from support.report import print_report
from support.wiredns import HTTP, Daemon

Object = dict[str, Any]
NAMESPACES = 100
WRITERS = 8
SO_TIMESTAMPNS, ETH_P_IP = 35, 0x0800


def address(base: str, number: int) -> str:
    return str(ipaddress.ip_address(base) + number)


def pod_endpoint(space: str, number: int) -> Object:
    """With all that the controller writes."""
    return {"addresses": [address("10.128.0.1", number)], "nodeName": f"node-{number % 5000}",
            "conditions": {"ready": True, "serving": True, "terminating": False}, "zone": "zone-a",
            "targetRef": {"kind": "Pod", "namespace": space, "name": f"pod-{number}",
                          "uid": str(uuid.UUID(int=number))}}


def make_objects(services: int, headless: int, endpoints: int) -> Iterator[Object]:
    for number in range(services):
        name, space = f"service-{number}", f"namespace-{number % NAMESPACES}"
        if number >= headless:
            yield service(name, address("10.96.1.0", number), space=space)
            continue
        yield service(name, space=space)
        own = range(number * endpoints // headless, (number + 1) * endpoints // headless)
        for at in range(0, len(own), 100):
            yield endpointslice(name, *(pod_endpoint(space, n) for n in own[at:at + 100]),
                                space=space, name=f"{name}-{at}",
                                labels={HEADLESS: "", MANAGED_BY: CONTROLLER})


def fill(cluster: Any, objects: list[Object]) -> None:
    def write(share: list[Object]) -> None:
        with contextlib.closing(cluster.open_connection()) as connection:
            for made in share:
                cluster.send(connection, "POST", collection_of(made), made)
                reply = connection.getresponse()
                if (body := reply.read()) and reply.status != 201:
                    raise RuntimeError(body)

    write([namespace(f"namespace-{number}") for number in range(NAMESPACES)])
    with concurrent.futures.ThreadPoolExecutor(WRITERS) as pool:
        for at in range(0, len(objects), 2000):
            print(f"creating object {at} of {len(objects)}", file=sys.stderr)
            list(pool.map(write, (objects[at + n:at + 2000:WRITERS] for n in range(WRITERS))))


def usage(daemon: Any) -> dict[str, float]:
    folder = pathlib.Path(f"/proc/{daemon.process.pid}")
    ticks = (folder / "stat").read_text().split()[13:15]
    status = dict(line.split(":") for line in (folder / "status").read_text().splitlines())
    return {"cpu_seconds": sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"),
            "resident_mb": int(status["VmRSS"].split()[0]) / 1024,
            "peak_mb": int(status["VmHWM"].split()[0]) / 1024}


def measure_sync(daemon: Any, cluster: Any) -> dict[str, float]:
    started = time.monotonic()
    daemon.start("--listen", NODE[4], "--attach", "veth0", "--kubeconfig", cluster.kubeconfig,
                 "--http", HTTP)
    eventually(lambda: daemon.probe("/readyz")[0] == 200, 300, 0.05)
    return {"seconds": time.monotonic() - started, **usage(daemon)}


def first_data_arrival(tap: socket.socket) -> float:
    """When the first TCP segment with any payload came in, by the kernel's stamp."""
    while True:
        packet, control, _, _ = tap.recvmsg(128, 64)
        if int.from_bytes(packet[2:4]) > 20 + (packet[32] >> 4) * 4:
            seconds, nanoseconds = struct.unpack("ll", control[0][2])
            return float(seconds + nanoseconds / 1e9)


def time_change(net: Any, cluster: Any, change: tuple[Any, ...], name: str, new: str) -> float:
    """From the watch event's first byte on the node's link to the first right answer, in ms."""
    wire, wanted = query(name).to_wire(), socket.inet_aton(new)
    with (net.node.open_socket(socket.AF_PACKET, socket.SOCK_DGRAM) as tap,
          net.pod.client(NODE[4]) as client,
          contextlib.closing(cluster.open_connection()) as connection):
        tap.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        tap.bind(("api", ETH_P_IP))
        cluster.send(connection, *change)
        deadline = time.time() + 10
        while client.send(wire) and wanted not in client.recv(1500):
            if time.time() > deadline:
                sys.exit(f"{name} never got {new}")
            time.sleep(0.0001)
        answered = time.time()
        connection.getresponse().read()
        return (answered - first_data_arrival(tap)) * 1000


def measure_changes(net: Any, cluster: Any, slices: list[Object], count: int) -> dict[str, float]:
    """In turn, a new Service, and a new endpoint in place of an old one."""
    delays, pick = [], random.Random(1).choice
    for number in range(count):
        made = pick(slices)
        space = made["metadata"]["namespace"]
        change: tuple[Any, ...]
        if number % 2:
            new, name = address("10.96.200.0", number), f"new-{number}"
            change = ("POST", collection_of(service(name, space=space)),
                      service(name, new, space=space))
        else:
            made["endpoints"][0] = pod_endpoint(space, 4_000_000 + number)
            new = made["endpoints"][0]["addresses"][0]
            name = f"{new.replace('.', '-')}.{made['metadata']['name'].rpartition('-')[0]}"
            change = ("PUT", path_of(made), made)
        delays.append(time_change(net, cluster, change, f"{name}.{space}.svc.cluster.local", new))
    percentiles = statistics.quantiles(delays, n=100, method="inclusive")
    return {"median_ms": percentiles[49], "p99_ms": percentiles[98], "longest_ms": max(delays)}


def check_sample(net: Any, daemon: Any, slices: list[Object]) -> None:
    with daemon.counting(kernel=len(sample := slices[::len(slices) // 50 + 1])):
        for made in sample:
            last = made["endpoints"][-1]["addresses"][0]
            reply = ask(net.pod, NODE[4], ipaddress.ip_address(last).reverse_pointer, "PTR")
            if not data(reply)[0].startswith(last.replace(".", "-")):
                sys.exit(f"the PTR of {last} is wrong")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench cluster", description=__doc__)
    parser.add_argument("--services", type=int, default=10000)
    parser.add_argument("--headless", type=int, default=5000, help="of those")
    parser.add_argument("--endpoints", type=int, default=150000, help="shared evenly among those")
    parser.add_argument("--syncs", type=int, default=5)
    parser.add_argument("--changes", type=int, default=2000)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if not (0 < options.headless <= min(options.services, options.endpoints) and
            options.syncs > 0 and options.changes > 1):
        parser.error("each headless Service needs an endpoint, and there must be something to time")

    objects = list(make_objects(options.services, options.headless, options.endpoints))
    slices = [made for made in objects if made["kind"] == "EndpointSlice"]
    with (tempfile.TemporaryDirectory() as folder, Network() as net,
          Cluster(pathlib.Path("/run/cluster")) as cluster,
          Daemon(net.node, pathlib.Path(folder)) as daemon):
        cluster.connect(net.node)
        fill(cluster, objects)
        syncs = []
        for _ in range(options.syncs):
            if daemon.process:
                daemon.stop()
            syncs.append(measure_sync(daemon, cluster))
            print(f"synced with {syncs[-1]['cpu_seconds']:.2f} s of CPU", file=sys.stderr)
        check_sample(net, daemon, slices)
        results = {"sync": {key: statistics.median(run[key] for run in syncs) for key in syncs[0]},
                   "change": measure_changes(net, cluster, slices, options.changes)}
    print_report(results, options.json)


if __name__ == "__main__":
    main()
