"""dnsperf against wiredns and against a program that only reflects packets, on one veth."""
import argparse
import contextlib
import dataclasses
import json
import os
import pathlib
import random
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

SERVER = "10.244.0.1"
WORK = pathlib.Path("/run/bench")
FLOOR = "/sys/fs/bpf/floor"
IN_POD = "ip netns exec pod"
HOOKS = ["tc", "native"]


@dataclasses.dataclass
class Run:
    sent: int
    answered: int
    per_second: float
    latency_us: float


def shell(command: str) -> str:
    return subprocess.run(command.split(), stdout=subprocess.PIPE, text=True, check=True).stdout


def prepare(names: int) -> None:
    WORK.mkdir()
    hosts = [f"service-{n}.namespace-{n % 100}.svc.cluster.local" for n in range(names)]
    (WORK / "cluster.local.zone").write_text("".join(
        f"{host}. A 10.{n >> 16}.{n >> 8 & 255}.{n & 255}\n" for n, host in enumerate(hosts)))
    random.Random(1).shuffle(hosts)
    (WORK / "queries").write_text("".join(f"{host} A\n" for host in hosts))
    for command in ("ip netns add pod", "ip link add veth0 type veth peer name eth0 netns pod",
                    f"ip address add {SERVER}/24 dev veth0", "ip link set veth0 up",
                    f"{IN_POD} ip address add 10.244.0.2/24 dev eth0",
                    f"{IN_POD} ip link set eth0 up",
                    f"bpftool prog loadall build/bpf/selftests/bpf/floor.bpf.o {FLOOR}"):
        shell(command)


def dnsperf(seconds: float) -> Run:
    report = shell(f"{IN_POD} dnsperf -s {SERVER} -d {WORK}/queries -l {seconds}")

    def figure(label: str) -> float:
        found = re.search(label + r"\s+([0-9.]+)", report)
        return float(found[1]) if found else 0

    return Run(int(figure("Queries sent:")), int(figure("NOERROR")), figure("Queries per second:"),
               figure(r"Average Latency \(s\):") * 1e6)


@contextlib.contextmanager
def floor(hook: str) -> Iterator[None]:
    if hook == "tc":
        shell("tc qdisc add dev veth0 clsact")
        shell(f"tc filter add dev veth0 ingress bpf da pinned {FLOOR}/floor_tc")
    else:
        shell(f"ip link set veth0 xdpdrv pinned {FLOOR}/floor_xdp")
    yield
    shell("tc qdisc del dev veth0 clsact" if hook == "tc" else "ip link set veth0 xdpdrv off")


@contextlib.contextmanager
def wiredns(hook: str) -> Iterator[None]:
    shell(f"build/wirednsctl link attach veth0 hook {hook}")
    yield
    shell("build/wirednsctl link detach veth0")


def kernel_hits() -> int:
    return int(json.loads(shell("build/wirednsctl -j stats show"))["kernel"]["answered"])


def measure(hook: str, rounds: int, seconds: float) -> dict[str, float]:
    """Many short pairs, in which the two take turns at going first: machines drift."""
    runs: dict[str, list[Run]] = {"floor": [], "wiredns": []}
    shell(f"{IN_POD} ethtool -K eth0 gro {'on' if hook == 'native' else 'off'}")
    hits_before = kernel_hits()
    for number in range(rounds):
        for server in (floor, wiredns)[::-1 if number % 2 else 1]:
            with server(hook):
                runs[server.__name__].append(dnsperf(seconds))
        print(f"{hook}, round {number + 1} of {rounds}: " + ", ".join(
            f"{name} {done[-1].per_second:,.0f}" for name, done in runs.items()), file=sys.stderr)

    ratios = [ours.per_second / theirs.per_second
              for ours, theirs in zip(runs["wiredns"], runs["floor"])]
    low, middle, high = statistics.quantiles(ratios, method="inclusive")
    result = {"ratio": middle, "ratio_low": low, "ratio_high": high,
              "kernel_hits": kernel_hits() - hits_before,
              "sent": sum(run.sent for run in runs["wiredns"]),
              "answered": sum(run.answered for run in runs["wiredns"])}
    for name, done in runs.items():
        result[f"{name}_per_second"] = statistics.median(run.per_second for run in done)
        result[f"{name}_latency_us"] = statistics.median(run.latency_us for run in done)
    return result


@contextlib.contextmanager
def daemon() -> Iterator[None]:
    process = subprocess.Popen(
        f"build/wirednsd --records {WORK} --listen {SERVER} --upstream 127.0.0.9 "
        f"--state-dir {WORK}/state --log-level warning".split())
    while not os.path.exists("/run/wiredns/wirednsd.sock") and process.poll() is None:
        time.sleep(0.05)
    try:
        yield
    finally:
        process.terminate()
        process.wait()


def print_table(results: dict[str, dict[str, float]]) -> None:
    print(f"\n{'hook':8}{'floor q/s':>11}{'wiredns q/s':>13}{'ratio (quartiles)':>20}"
          f"{'latency, us':>15}{'kernel hits':>24}")
    for hook, r in results.items():
        ratio = f"{r['ratio']:.2f} ({r['ratio_low']:.2f}-{r['ratio_high']:.2f})"
        latency = f"{r['floor_latency_us']:.0f} / {r['wiredns_latency_us']:.0f}"
        hits = f"{r['kernel_hits']} of {r['sent']}"
        print(f"{hook:8}{r['floor_per_second']:11,.0f}{r['wiredns_per_second']:13,.0f}"
              f"{ratio:>20}{latency:>15}{hits:>24}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--names", type=int, default=10000)
    parser.add_argument("--rounds", type=int, default=60, help="pairs of runs for each hook")
    parser.add_argument("--seconds", type=float, default=0.5, help="the length of one run")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.rounds < 2:
        parser.error("--rounds must be at least 2")

    prepare(options.names)
    with daemon():
        results = {hook: measure(hook, options.rounds, options.seconds) for hook in HOOKS}
    if options.json:
        print(json.dumps(results))
    else:
        print_table(results)
    for hook, result in results.items():
        if not 0 < result["sent"] == result["answered"] == result["kernel_hits"]:
            sys.exit(f"{hook}: not every query was a kernel hit")


if __name__ == "__main__":
    main()
