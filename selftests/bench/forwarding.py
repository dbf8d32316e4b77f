"""A replayed pod workload, and pure misses beside CoreDNS, with Knot as the upstream."""
import argparse
import itertools
import pathlib
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import Any

from support.cluster import PROGRAMS
from support.net import NODE, Network
from support.objects import documents, service
from support.queries import ask, data
from support.report import print_report
from support.servers import knot, running
from support.wiredns import UPSTREAM, Daemon

COREDNS_PORT = 5353
SERVICES = 1000
TTLS = [30, 60, 300, 300, 3600]
SEARCH = ["team-0.svc.cluster.local", "svc.cluster.local", "cluster.local"]
MISSES_PER_SECOND_MAX = 200_000


def outside_zone(names: int) -> str:
    return ("@ 300 SOA ns h 1 1 1 1 300\n@ 300 NS ns.invalid.\n*.any 300 A 192.0.2.1\n" +
            "".join(f"www.site-{n} {TTLS[n % len(TTLS)]} A 192.0.2.{n % 250}\n"
                    for n in range(names)))


def pod_workload(names: int, queries: int) -> Iterator[str]:
    """What glibc sends with ndots:5. Half of the look-ups are for Services, half for outside."""
    chance = random.Random(1)
    ranks = chance.choices(range(names), [1 / (rank + 1) for rank in range(names)], k=queries // 4)
    for rank in ranks:
        number = chance.randrange(SERVICES)
        for name, tries in ((f"s{number}.team-{number % 20}", SEARCH[:2]),
                            (f"www.site-{rank}.test", [*SEARCH, ""])):
            yield from (f"{name}.{suffix} {kind}\n" for suffix in tries for kind in ("A", "AAAA"))


def dnsperf(net: Any, queries: pathlib.Path, *flags: object) -> dict[str, float]:
    report = subprocess.run([*net.pod.prefix, "dnsperf", "-s", NODE[4], "-d", queries,
                             *map(str, flags)], capture_output=True, text=True, check=True).stdout

    def figure(label: str) -> float:
        found = re.search(label + r"\s+([0-9.]+)", report)
        return float(found[1]) if found else 0

    return {"sent": figure("Queries sent:"), "per_second": figure("Queries per second:"),
            "good": figure("NOERROR") + figure("NXDOMAIN")}


def measure_pods(net: Any, daemon: Any, folder: pathlib.Path, options: Any) -> dict[str, float]:
    """The warm-up and the measured part are one stream, so the latter is no mere repeat."""
    warming, measured = options.rate * options.warm_up, options.rate * options.seconds
    stream = pod_workload(options.names, warming + measured)
    for count in (warming, measured):
        print(f"pods: {count} queries at {options.rate} a second", file=sys.stderr)
        (folder / "pods").write_text("".join(itertools.islice(stream, count)))
        before = daemon.counters()["kernel"], daemon.ctl("stats", "show")["daemon"]["sent_upstream"]
        run = dnsperf(net, folder / "pods", "-n", 1, "-Q", options.rate)
    if run["good"] != measured:
        sys.exit("not every query of the workload was answered")
    sent = daemon.ctl("stats", "show")["daemon"]["sent_upstream"] - before[1]
    return {"kernel_hits_percent": 100 * (daemon.counters()["kernel"] - before[0]) / measured,
            "upstream_percent": 100 * sent / measured}


def coredns(net: Any, folder: pathlib.Path) -> Any:
    (folder / "Corefile").write_text(f".:{COREDNS_PORT} {{\n cache 30\n forward . {UPSTREAM}\n}}\n")
    return running(net.node, [PROGRAMS / "coredns", "-quiet", "-conf", folder / "Corefile"],
                   lambda: data(ask(net.node, NODE[4], "a.any.test", port=COREDNS_PORT)))


def measure_misses(net: Any, folder: pathlib.Path, rounds: int) -> dict[str, float]:
    """Pairs of one-second runs, in which the two take turns at going first."""
    ports = {"wiredns": 53, "coredns": COREDNS_PORT}
    rates: dict[str, list[float]] = {name: [] for name in ports}
    for number in range(rounds):
        (folder / "misses").write_text("".join(
            f"n{n}-{number}.any.test A\n" for n in range(MISSES_PER_SECOND_MAX)))
        for name in list(ports)[::-1 if number % 2 else 1]:
            time.sleep(0.2)
            run = dnsperf(net, folder / "misses", "-n", 1, "-l", 1, "-p", ports[name])
            if run["good"] < 0.999 * run["sent"]:
                sys.exit(f"{name} lost or failed queries")
            rates[name].append(run["per_second"])
        print(f"misses, round {number + 1} of {rounds}: " + ", ".join(
            f"{name} {done[-1]:,.0f}" for name, done in rates.items()), file=sys.stderr)
    low, middle, high = statistics.quantiles(
        (ours / theirs for ours, theirs in zip(*rates.values())), method="inclusive")
    return {**{f"{name}_per_second": statistics.median(done) for name, done in rates.items()},
            "ratio": middle, "ratio_low": low, "ratio_high": high}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench forwarding", description=__doc__)
    parser.add_argument("--names", type=int, default=1000, help="outside ones, Zipf-distributed")
    parser.add_argument("--rate", type=int, default=10000, help="the pods' queries a second")
    parser.add_argument("--warm-up", type=int, default=40, help="seconds")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--rounds", type=int, default=15, help="pairs of runs of pure misses")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.rounds < 2 or min(options.names, options.rate, options.warm_up, options.seconds) < 1:
        parser.error("--rounds must be at least 2, and the rest at least 1")

    with tempfile.TemporaryDirectory() as name, Network() as net:
        folder = pathlib.Path(name)
        with (knot(net.node, folder, UPSTREAM, {"test": outside_zone(options.names)}),
              Daemon(net.node, folder) as daemon):
            daemon.write("services.json", documents(*(
                service(f"s{n}", f"10.96.{n >> 8}.{n & 255}", space=f"team-{n % 20}")
                for n in range(SERVICES))))
            daemon.start("--listen", NODE[4], "--attach", "veth0")
            results = {"pods": measure_pods(net, daemon, folder, options)}
            with coredns(net, folder):
                results["misses"] = measure_misses(net, folder, options.rounds)
            status = pathlib.Path(f"/proc/{daemon.process.pid}/status").read_text()
            results["misses"]["peak_mb"] = int(status.split("VmHWM:")[1].split()[0]) / 1024
    print_report(results, options.json)


if __name__ == "__main__":
    main()
