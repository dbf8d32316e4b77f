"""What wirednsctl prints: plain words for people, and the promised fields for scripts."""
import collections
import json
import re
import runpy

import pytest

from support.corefiles import Setup, block, kubernetes
from support.former import outcome
from support.live import live
from support.net import INTERCEPTED, NODE, eventually
from support.node import DNS_LABELS, WEB, policy
from support.vms import MAC, add_tenant, documents, run as run_all, vdns_object
from support.wiredns import SERVE, TOP, UPSTREAM, run

MANUAL = (TOP / "docs/reference/wirednsctl.md").read_text()
WORDS = collections.defaultdict(dict)
for paths, group in reversed(
        json.loads((TOP / "userspace/lib/control/words.json").read_text()).items()):
    for each in paths.split():
        WORDS[each].update(group)
# The keys whose values are one of a fixed set.
STATE_KEYS = ("state", "verdict", "serves", "notify", "transfer", "how", "by", "passed",
              "dns_operator")
STATES = {path: words for path, words in WORDS.items() if path.rpartition(".")[2] in STATE_KEYS
          and path not in ("transfer", "status.state")}
TREES = ("status", "stats", "query", "bypass", "shadow", "corefile")


def section(heading):
    return re.search(f"^## {heading}\n(.*?)(?=^## |\\Z)", MANUAL, re.M | re.S)[1]


def in_manual(heading):
    """Each table row's word for people, with each of JSON's beside it."""
    return {(shown, word) for shown, words in re.findall(r"^\| (.*?) \| (`.*?) \|",
                                                         section(heading), re.M)
            for word in re.findall("`(.*?)`", words)}


def kind_of(path):
    return path.rpartition(".")[2].replace("dns_operator", "state")


def states_in_the_source():
    """Each text that the daemon may store under such a key: directly, or from a function, an array
    or a member that the expression names."""
    source = "".join(path.read_text() for path in (TOP / "userspace").rglob("*.[ch]"))
    for key, value in re.findall(rf'json_set_text\(\w+, "({"|".join(STATE_KEYS)})",(.*?)\);',
                                 source, re.S):
        if value.endswith("state"):
            value += " ".join(re.findall(r"(?:\.|->)state = [^;]*;", source))
        parts = [value]
        for name in re.findall(r"(\w+)\(", value):
            parts += re.findall(rf"^[\w ]*char \*{name}\([^;]*?\n{{.*?^}}", source, re.S | re.M)
        for name in re.findall(r"(\w+)\[", value):
            parts += re.findall(rf"const {name}\[\w*\] = {{.*?}};", source, re.S)
        for word in re.findall(r'"([^"]*)"', " ".join(parts)):
            if "%" not in word:  # a message's format
                yield kind_of(key), word


def test_every_state_has_words_and_is_in_the_manual():
    found = set(states_in_the_source())
    assert found > {("state", "bound"), ("state", "last-good"), ("verdict", "outranked"),
                    ("how", "untouched"), ("serves", "own names"), ("by", "passed on"),
                    ("state", "yielding")}
    known = {(kind_of(path), word) for path, words in STATES.items() for word in words}
    assert found - known == set()
    listed = in_manual("States") | in_manual("Counters")
    assert {(shown, word) for words in STATES.values() for word, shown in words.items()
            if shown not in (None, word)} - listed == set()


def test_every_counter_and_reason_has_words_and_is_in_the_manual(daemon):
    stats = daemon.start(*SERVE).stats()
    counters = {"stats.kernel": stats["kernel"], "stats.daemon": stats["daemon"],
                "stats.kernel.passed": stats["kernel"]["passed"]}
    for path, counts in counters.items():
        assert set(WORDS[path]) == set(counts)
        assert len(set(WORDS[path].values())) == len(counts)
    assert {(shown, key) for path in counters
            for key, shown in WORDS[path].items()} == in_manual("Counters")


def test_the_plugin_has_the_same_words():
    plugin = runpy.run_path(str(TOP / "userspace/cmd/kubectl-wiredns"))
    assert plugin["VIEWS"].items() <= WORDS["top.names.view"].items()
    headings = WORDS["top.clients"] | WORDS["shadow.differences"]
    assert plugin["HEADINGS"].items() <= headings.items()


def test_what_people_see(net, daemon):
    def shown(command):
        return [re.split("  +", line.strip())
                for line in daemon.try_ctl(*command.split()).stdout.splitlines()]

    net.node.ip("tuntap add tap0 mode tap")
    daemon.write("z.test.zone", "*.wild A 192.0.2.1\n")
    daemon.start(*SERVE, "--attach", "veth0", "--cluster-dns", UPSTREAM, "--cache-size", "3M")
    add_tenant(daemon, "red", "next @host")
    run_all(daemon, "vm add here network red dev tap0", "vm add bound network red")
    assert [(row[0], row[4]) for row in shown("vm show")] == [
        ("NAME", "STATE"), ("red:bound", "not served here"), ("red:here", "served here")]
    assert shown("vm show red:here")[1][0] == "red:here"
    assert {"red", "this host's names"} < set(shown("vdns show")[1])
    assert shown("record show corp.test vdns red")[1][-1] == "vdns, generated (VirtualDNS red)"
    assert [row[:2] for row in shown("upstream show")[1:]] == [
        ["cluster and other zones", f"{UPSTREAM}:53"]]

    with live(daemon, "trace") as trace:
        outcome(net.pod, INTERCEPTED[4], "a.wild.z.test")
    assert "[daemon, not in the kernel's table" in trace.lines[0]
    assert ["not in the kernel's table", "1"] in shown("stats")
    assert ["view", "this host"] in shown("query a.test vdns @host")

    status = shown("status")
    assert ["size limit", "3.0 MiB"] in status and ["VM interfaces served here", "1"] in status
    assert ["bypass"] not in status and shown("bypass") == [["all traffic bypasses wiredns", "no"]]
    daemon.ctl("bypass", "on")
    assert ["because of `bypass on`", "yes"] in shown("status")


def fields(value, path, is_row=False):
    """Each key, with the path of its object and whether that is in a list."""
    if isinstance(value, list):
        for item in value:
            yield from fields(item, path, True)
    elif isinstance(value, dict):
        for key, member in value.items():
            yield path, key, is_row
            yield from fields(member, f"{path}.{key}")


def promised_fields():
    for command, inner, keys in re.findall(r"^- `([a-z -]+)`(?:, in `(.*?)`)?: (.*(?:\n  .*)*)",
                                           section("JSON"), re.M):
        for key in re.findall(r"`(\w+)`", keys):
            yield ".".join(filter(None, [command.split()[0], inner])), key


def start_with_everything(net, node, folder):
    """So that each list has a row, and each optional field a value."""
    daemon = node.daemon
    setup = Setup({"Corefile": block(".:53", kubernetes(), f"rewrite name old.test {WEB}")})
    server = {"apiVersion": "v1", "kind": "Pod",
              "metadata": {"name": "coredns", "namespace": "kube-system", "labels": DNS_LABELS},
              "spec": {"nodeName": "other", "volumes": setup.volumes(),
                       "containers": [{"name": "c", "image": "none", **setup.container()}]}}
    node.cluster.create(*setup.config_maps(), server,
                        policy("closed", node.space, {"matchLabels": {"closed": "yes"}}, egress=[]))
    net.node.ip("tuntap add tap0 mode tap")
    (folder / "leases").write_text("")
    (folder / "zone").write_text("@ SOA a. b. 1 1 1 1 60\nweb A 192.0.2.1\nbad A x\n")
    daemon.write("skipped.txt", "")
    daemon.write("objects.yaml", documents(
        vdns_object("VirtualNetwork", "filed", subnets=["10.1.0.0/24"], tenant="t",
                    nameServers=["10.1.0.0/24", "10.1.0.3/32"]),
        vdns_object("VirtualInterface", "filed", network="t:filed", mac=MAC, leased=["10.1.0.5"])))
    pod, _ = node.add_pod("web"), node.add_pod("closed", {"closed": "yes"})
    node.start("--mode", "shadow", "--listen", NODE[4], "--leases", folder / "leases",
               "--zone-file", f"y.test={folder}/zone", "--zone", "z.test", "--source", "service",
               "--allow-transfer", "z.test=127.0.0.1", "--dnstap", folder / "dnstap")
    add_tenant(daemon, "red", "ttl 60 next @host fallthrough on")
    run_all(daemon, "vdns set red external on",
            "ipam set red server 192.0.2.53 domain red.test", "network set red dhcp-tag a",
            f"vm add a network red address 10.0.0.5 dev tap0 mac {MAC} hostname b host {node.name}",
            "floating-ip add 10.0.0.7 network red vm a", "linklocal add a address 169.254.0.7")
    eventually(lambda: daemon.ctl("corefile")["rules"], 30)
    eventually(lambda: "NetworkPolicy" in str(daemon.ctl("status")["node"]["causes"]), 30)
    eventually(lambda: outcome(pod, INTERCEPTED[4], WEB) and daemon.ctl("shadow")["differences"],
               30)
    eventually(lambda: outcome(net.node, NODE[4], "far.example") and daemon.ctl("cache"), 30)


@pytest.mark.long
@pytest.mark.as_built
def test_the_json_has_the_promised_fields_and_no_others(net, node, daemon, tmp_path):
    start_with_everything(net, node, tmp_path)
    with live(daemon, "-j", "trace") as trace, live(daemon, "-j", "top") as top:
        assert outcome(net.node, NODE[4], "no.z.test") == "NXDOMAIN"
    usages = json.loads(run("wirednsctl", "-j", "help").stdout)
    commands = [" ".join(words) for each in usages
                if (words := each["usage"].split()[1:3])[-1] in ("show", "dump")]
    commands += ["status", "version", "doctor", "query far.example", f"query {WEB}",
                 f"query web pod {node.space}/web", "cache flush"]
    outputs = [("trace", trace.rows), ("top", top.rows)]
    for words in map(str.split, commands):
        outputs.append((words[0], json.loads(net.node.run(
            daemon.build / "wirednsctl", "--socket", daemon.socket, "-j", *words, check=False))))
    daemon.stop()
    daemon.launch("--etcd", "http://127.0.0.1:1")
    eventually(lambda: daemon.try_ctl("status").returncode == 0, 30)
    outputs.append(("status", daemon.ctl("status")))

    given = {(re.sub(r"\..*\.watches$", ".watches", path), key, is_row)
             for name, output in outputs for path, key, is_row in fields(output, name)}
    # Counters have their own test, and test_etcd.py has the result of `etcd import`.
    assert {(path, key) for path, key, _ in given if not path.startswith("stats.")} == {
        (path, key) for path, key in promised_fields() if path != "etcd"}
    in_trees = {(path, key) for path, key, is_row in given
                if path.split(".")[0] in TREES and not is_row}
    tables = {path for path, _, is_row in given if is_row}
    assert {(path, key) for path, key in in_trees if key not in WORDS[path]
            and f"{path}.{key}" not in tables and key not in ("watches", "notes")} == set()
