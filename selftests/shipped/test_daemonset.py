"""The shipped chart and image on two real nodes: ptp with iptables, and bridge with nftables.

The tests share the nodes, and each goes on from where the last ended.
"""
import concurrent.futures
import json
import os
import pathlib
import re
import signal
import subprocess
import time

import pytest

from support import corefiles
from support.cluster import HOST, path_of
from support.corefiles import OUTSIDE, SPECIAL, USUAL, answers, differences
from support.former import outcome
from support.kubelet import NODE_DOMAIN, pid_with
from support.load import Mix, ask_pairs
from support.net import INTERCEPTED, Namespace, eventually
from support.node import policy
from support.objects import HEADLESS, endpointslice, service
from support.plugin import Plugin
from support.queries import ask, flags
from support.site import OUTSIDE_IP, OWN_SETUP, STUB_SERVICE, WEB, WEB_IPS, await_served, pod_object
from support.wiredns import LAYOUT, TEST_BPF, TOP, dnsendpoint, endpoint

pytestmark = [pytest.mark.shipped, pytest.mark.as_built]
DNS = INTERCEPTED[4]
LEGACY = "legacy.default.svc.cluster.local"
VALUES = {"config": {"stop-delay": 2},
          "records": {"corp.test.zone": "app A 192.0.2.80\n", "override.yaml": dnsendpoint(
              endpoint(f"overridden.{OUTSIDE}", "A", "192.0.2.81"))},
          "stub": {"enabled": True, "clusterIP": STUB_SERVICE}}
MARK_PROBES = ("table ip probes { chain in { type filter hook prerouting priority -150; "
               "ip ttl 213 ct mark set 1; }; }")


def is_hit(pod, server=DNS):
    before = pod.node.hits()
    assert outcome(pod, server, WEB) == WEB_IPS[:1]
    return pod.node.hits() > before


def test_shadow_mode_and_the_doctor_find_the_rewrite(site):
    notes = site.helm_upgrade({"mode": "shadow", "config": {"follow-corefile": "off"}})
    await_served(site.pods)
    assert len(commands := re.findall("^  kubectl (.*)", notes, re.M)) == 3
    assert all(site.kubectl(*command.split()) for command in commands)
    for pod in site.pods:
        assert ask(pod, DNS, "cluster.local", "SOA").answer
        assert [outcome(pod, DNS, name) for name in (WEB, LEGACY)] == [WEB_IPS[:1]] * 2
        report = eventually(lambda: (now := pod.node.ctl("shadow"))["same"] and now["different"] and
                            now)
        assert [(each["name"], each["ours"]) for each in report["differences"]] == [
            (LEGACY + ".", "NXDOMAIN")]
        assert pod.node.hits() == 0

    assert [(each["advice"], each["nodes"]) for each in Plugin(site).json("doctor")["findings"]
            if each["result"] not in ("ok", "note")] == [
        ("Upgrade the chart with --set config.follow-corefile=on, "
         f"or add to config.pass: {LEGACY}.", ["bridge", "ptp"])]


def test_the_plugin_merges_shadow_and_doctor(site, tmp_path):
    plugin, both = Plugin(site), ["bridge", "ptp"]
    own = [node.ctl("shadow") for node in site.nodes]
    merged = plugin.json("shadow")
    assert merged["same"] == sum(each["same"] for each in own) and merged["failed"] == []
    assert [(each["name"], each["count"], each["nodes"]) for each in merged["differences"]] == [
        (LEGACY + ".", sum(each["differences"][0]["count"] for each in own), both)]
    assert re.search(f"{LEGACY}.* all 2", plugin.run("shadow").stdout)

    (local := tmp_path / "Corefile").write_text(
        ".:53 {\n rewrite name local.default.svc.cluster.local web.default.svc.cluster.local\n"
        " kubernetes cluster.local\n}\n")
    text = plugin.run("doctor", "corefile", local).stdout
    assert len(re.findall(r"local\.default.*\[all 2]", text)) == 1
    assert all(f"runs in {node.proxy_mode} mode [{node.name}]" in text for node in site.nodes)
    merged = plugin.json("doctor", "kubeconfig", "/absent", "corefile", "-", status=1,
                         input=local.read_text())
    assert merged["failed"] == [] and "local.default" in str(merged["findings"])
    assert [each["nodes"] for each in merged["findings"] if each["result"] == "failure"] == [both]


def test_pods_from_before_and_after_resolve_from_the_kernel(site):
    site.helm_upgrade(VALUES)
    pods = site.pods + site.run_pods("after")
    await_served(pods)
    for pod in pods:
        pod.node.namespace.run("nft", "-f", "-", input=MARK_PROBES)
        pod.node.namespace.run("conntrack", "-D", "-s", pod.address, check=False)
        assert all(is_hit(pod, server) for server in INTERCEPTED.values())
        for tcp in (False, True):
            assert [outcome(pod, DNS, name, tcp=tcp) for name in (
                WEB, "no." + WEB, f"{pod.name}.{OUTSIDE}", "pinned.example", "a.stub.example",
                "app.corp.test")] == [WEB_IPS[:1], "NXDOMAIN", [OUTSIDE_IP], ["203.0.113.7"],
                                      ["203.0.113.6"], ["192.0.2.80"]]
        assert pod.node.namespace.run("conntrack", "-L", "-s", pod.address, "--mark", 0) == ""
        assert outcome(pod, DNS, LEGACY) == WEB_IPS[:1]
        entries = pod.node.namespace.run("conntrack", "-L", "-s", pod.address, "--mark", 0)
        assert entries.split().count("dport=53") == 1
        pod.node.namespace.run("nft", "delete", "table", "ip", "probes")


def test_the_plugin_sums_top_and_flushes_every_cache(site):
    def tracing_nodes():
        return sum(bool(json.loads(site.cluster.namespace.run(
            "bpftool", "-j", "map", "dump", "pinned", *node.pins.glob("v*/wiredns_shared")))[0][
                "formatted"]["value"]["trace_until_ns"]) for node in site.nodes)

    plugin = Plugin(site)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        top = pool.submit(plugin.run, "top", "name", f"top.{OUTSIDE}", "count", 2)
        eventually(lambda: tracing_nodes() == 2, 30)
        for count, pod in zip((3, 4), site.pods):
            for name in ["both"] * count + [pod.node.name]:
                assert outcome(pod, DNS, f"{name}.top.{OUTSIDE}") == [OUTSIDE_IP]
    assert top.result().stdout.startswith("9 queries in 4 s on 2 nodes, ")
    assert re.findall(r"^(\d+)  +([\w/-]+).*  (.*)", top.result().stdout, re.M) == [
        ("5", "default/before-bridge", "bridge"), ("4", "default/before-ptp", "ptp"),
        ("7", "both", "all 2"), ("1", "bridge", "bridge"), ("1", "ptp", "ptp")]

    assert plugin.json("cache", "flush", f"ptp.top.{OUTSIDE}")["removed_by_node"] == {
        "bridge": 0, "ptp": 1}
    assert plugin.run("cache", "flush", f"top.{OUTSIDE}", "--parallel", 1).stdout == (
        "removed 3 cached answers on 2 nodes\n")
    assert [node.ctl("cache", "show", f"top.{OUTSIDE}") for node in site.nodes] == [[], []]


def test_the_plugin_names_each_node_that_gives_no_result(site):
    plugin, frozen = Plugin(site), site.nodes[1].daemon_pid()
    assert "no wiredns pod in the namespace" in plugin.run("status", "-n", "x", status=1).stderr

    absent = [{"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}}
              for name in ("bare", "stuck")]
    absent.append(pod_object("stuck", site.nodes[0], space="kube-system", nodeName="stuck", labels={
        "app.kubernetes.io/name": "wiredns", "app.kubernetes.io/component": "node"}))
    site.cluster.create(*absent)
    os.kill(frozen, signal.SIGSTOP)
    try:
        merged = plugin.json("status", "-n", "kube-system", "--timeout", 4, status=1)
    finally:
        os.kill(frozen, signal.SIGCONT)
    assert list(merged["status"]) == ["ptp"] and merged["failed"] == [
        {"nodes": ["bare"], "error": "it has no wiredns pod"},
        {"nodes": ["bridge"], "error": "no reply within 4 s"},
        {"nodes": ["stuck"], "error": "its daemon is not running: Pending"}]
    assert plugin.run("cache", "flush", "none.test", "-l", "kubernetes.io/hostname!=bridge",
                      status=1).stderr == ("error: bare: it has no wiredns pod\n"
                                           "error: stuck: its daemon is not running: Pending\n")
    site.cluster.delete(*absent)
    assert "before-ptp" in plugin.run("--node", "ptp", "link", "show").stdout
    await_served(site.pods)


def test_the_plugin_traces_one_pod(site, tmp_path):
    plugin, pod = Plugin(site), site.pods[1]
    neighbour = pod.node.enter(site.get("/api/v1/namespaces/default/pods/after-bridge"))
    with (plugin.tracing(pod.name) as text, plugin.tracing(pod.name, "pcap", "-") as pcap,
          plugin.tracing("--node", "bridge", "client", pod.address, "pcap", tmp_path / "pcap")):
        for each in (neighbour, *site.pods):
            assert outcome(each, DNS, WEB) == WEB_IPS[:1]
    assert [(each.returncode, each.summary) for each in (text, pcap)] == [
        (0, b"1 query, 0 dropped\n")] * 2
    assert f"(default/{pod.name}) udp {WEB}. A: NOERROR" in text.output.decode()
    assert subprocess.run(["tshark", "-nr", "-", "-Tfields", "-eip.src", "-edns.a"],
                          input=pcap.output, stdout=subprocess.PIPE).stdout.decode().split() == [
        pod.address, DNS, WEB_IPS[0]]
    assert len((tmp_path / "pcap").read_bytes()) == len(pcap.output)
    with plugin.tracing(pod.name) as killed:
        killed.kill()
    eventually(lambda: not pid_with("--until-eof"))


def test_a_new_pods_first_look_up_is_ours(site):
    """The name is an outside one that our records override.

    The pause keeps a loaded machine from deciding this. The API may take a second to show the pod.
    """
    command = ["busybox", "sh", "-c", f"busybox sleep 0.4; getaddrinfo overridden.{OUTSIDE}."]
    made = [pod_object(f"eager-{number}-{node.name}", node, restartPolicy="Never",
                       container={"command": command})
            for number in range(2) for node in site.nodes]
    for pod in made:
        site.cluster.create(pod)
        eventually(lambda: site.get(path_of(pod))["status"]["phase"] == "Succeeded", 90, 0.1)
        assert "192.0.2.81" in site.kubectl("logs", pod["metadata"]["name"])
    site.cluster.delete(*made)
    assert [node.ctl("status")["node"]["pods_unchecked"] for node in site.nodes] == [0, 0]


def test_the_plugin_explains_a_pods_look_up(site):
    plugin, pod = Plugin(site), site.pods[1]
    site.cluster.create(idle := service("db", selector={"app": "db"}))
    eventually(lambda: "ready" in pod.node.ctl("query", WEB.replace("web", "db"))["because"])
    text = plugin.run("query", pod.name, "db").stdout
    site.cluster.delete(idle)
    assert re.search("^reason +Service db has no ready endpoint", text, re.M)
    told = plugin.json("query", f"pod/{pod.name}", "kube-dns.kube-system")
    assert [(step["tried"], step["result"]) for step in told["search"]] == [
        ("kube-dns.kube-system.default.svc.cluster.local.", "NXDOMAIN"),
        ("kube-dns.kube-system.svc.cluster.local.", "NOERROR")]
    assert told["records"][0]["data"] == [DNS] and told["kernel"]["answers"]
    elsewhere = site.coredns[0]["metadata"]["name"]
    told = plugin.json("query", "-n", "kube-system", elsewhere, "web")
    assert f"the pod asks {HOST}" in told["notes"][0]
    assert "not found" in plugin.json("query", elsewhere, "web", status=1)["error"]

    def tried(name):
        return [step["tried"] for step in
                pod.node.ctl("query", name, "pod", f"default/{pod.name}")["search"]]

    assert tried("no") == [*(f"no.{each}cluster.local." for each in ("default.svc.", "svc.", "")),
                           f"no.{NODE_DOMAIN}.", "no."]
    assert tried("no.") == ["no."] and tried("a.b.c.d.e.no")[:2] == [
        "a.b.c.d.e.no.", "a.b.c.d.e.no.default.svc.cluster.local."]


def test_each_dns_policy(site):
    own = {"nameservers": [INTERCEPTED[6]], "searches": ["default.svc.cluster.local"]}
    more = {"nameservers": [INTERCEPTED[6]], "searches": ["cluster.local", f"more.{NODE_DOMAIN}."],
            "options": [{"name": "ndots", "value": "2"}, {"name": "edns0"}]}
    cluster_names = {"web": WEB_IPS[0], "app.corp.test": "192.0.2.80", f"a.{OUTSIDE}": OUTSIDE_IP}
    cases = {"first": ({"dnsPolicy": "ClusterFirst", "dnsConfig": more}, cluster_names, True),
             "none": ({"dnsPolicy": "None", "dnsConfig": own}, cluster_names, True),
             "default": ({"dnsPolicy": "Default"}, {f"a.{OUTSIDE}": OUTSIDE_IP}, False),
             "host": ({"dnsPolicy": "ClusterFirstWithHostNet", "hostNetwork": True}, cluster_names,
                      False),
             "node": ({"hostNetwork": True}, {f"a.{OUTSIDE}": OUTSIDE_IP}, False),
             "out": ({"labels": {"wiredns.io/bypass": "true"}}, cluster_names, False)}
    made = [(pod_object(f"{case}-{node.name}", node, **spec), node, names, is_ours)
            for case, (spec, names, is_ours) in cases.items() for node in site.nodes]
    site.cluster.create(*(each[0] for each in made))
    for pod, node, names, is_ours in made:
        running = site.await_pod(pod)
        await_served([node.enter(running)] if is_ours else [])
        before = node.hits()
        output = site.kubectl("exec", pod["metadata"]["name"], "--", "busybox", "sh", "-c",
                              "busybox cat /etc/resolv.conf; " + "; ".join(
                                  f"getaddrinfo {name}" for name in names))
        assert all(address in output for address in names.values()), output
        assert (node.hits() > before) == is_ours
        told = node.ctl("query", "web", "pod", f"default/{pod['metadata']['name']}")["pod"]
        assert told["search"] == [
            each.rstrip(".") for each in re.search("^search (.*)", output, re.M)[1].split()]
        assert told["ndots"] == int((re.findall(r"ndots:(\d+)", output) or [1])[0])
        assert [DNS] * (told["dns_policy"] == "ClusterFirst") + told["nameservers"] == re.findall(
            "^nameserver (.*)", output, re.M)
    site.cluster.delete(*(each[0] for each in made))


def compare_with_coredns(site, setup, pods):
    def count_hits():
        before = first.node.hits()
        for question in USUAL:
            corefiles.answer(first, DNS, *question)
        return first.node.hits() - before

    def bypass(state):
        for pod in pods:
            pod.node.ctl("bypass", state)

    questions, first = USUAL + SPECIAL, pods[0]
    bypass("on")
    site.run_coredns(setup, [first.node])
    address = site.await_pod(site.coredns[0])["status"]["podIP"]
    for pod in pods:
        eventually(lambda: pod.node.ctl("status")["cluster"]["dns"][:1] and any(
            address in each for each in pod.node.ctl("status")["cluster"]["dns"]), 30, 0.05)
        for tcp in (False, True):
            eventually(lambda: outcome(pod, DNS, WEB, tcp=tcp, seconds=0.1) == WEB_IPS[:1], 60,
                       0.05)
    before = [answers(pod, DNS, questions) for pod in pods]
    bypass("off")
    for pod, was in zip(pods, before):
        eventually(lambda: pod.node.serves(pod) in ("all", "udp") and is_hit(pod), 30, 0.05)
        assert differences(was, answers(pod, DNS, questions)) == {}
        assert pod.node.ctl("corefile")["file"] == f"{setup.config_map}/Corefile"
    eventually(lambda: count_hits() == len(USUAL))


def test_corefiles_give_the_same_answers_with_and_without_us(site):
    """The other stock Corefiles have no plugin, import or port that these lack."""
    made = corefiles.objects()
    site.cluster.create(*made)
    try:
        for name in ("kubeadm", "aks", "k3s", "openshift"):
            compare_with_coredns(site, corefiles.stock()[name], site.pods[:1])
            await_served(site.pods[:1])
        compare_with_coredns(site, corefiles.customised(site.pods[0].address), site.pods)
        assert [outcome(pod, DNS, "vault.secret.svc.cluster.local") for pod in site.pods] == [
            "REFUSED", ["10.96.0.21"]]
    finally:
        for node in site.nodes:
            node.ctl("bypass", "off")
        site.cluster.delete(*made)
        site.run_coredns(OWN_SETUP, site.nodes)
    for pod in site.pods:
        eventually(lambda: len(pod.node.ctl("status")["cluster"]["dns"]) == 4, 60, 0.1)
        eventually(lambda: outcome(pod, DNS, LEGACY, seconds=0.1) == WEB_IPS[:1], 60, 0.05)
    await_served(site.pods)


def test_100000_pairs_all_get_answers(site):
    for pod in site.pods:
        names = [WEB if number % 100 else f"{number}.{pod.name}.{OUTSIDE}"
                 for number in range(100000)]
        before = pod.node.hits()
        assert ask_pairs(pod, DNS, names) == 200000
        assert pod.node.hits() - before == 198000


def test_mtus_and_a_foreign_program(site):
    site.cluster.create(service("many"), endpointslice(
        "many", *(f"10.1.0.{number}" for number in range(1, 201)), labels={HEADLESS: ""}))
    many = WEB.replace("web", "many")
    for pod in site.pods:
        node = pod.node.namespace
        node.run("tc", "qdisc", "add", "dev", pod.veth, "clsact")
        node.run("tc", "filter", "add", "dev", pod.veth, "ingress", "bpf", "da", "object-file",
                 TEST_BPF / "foreign.bpf.o", "section", "tc")
        eventually(lambda: outcome(pod, DNS, many) != "NXDOMAIN")
        for mtu in (1280, 9001, 1500):
            node.ip(f"link set {pod.veth} mtu {mtu}")
            pod.ip(f"link set eth0 mtu {mtu}")
            eventually(lambda: pod.node.ctl("link", "show", pod.veth)[0]["mtu"] == mtu)
            for server in INTERCEPTED.values():
                cut = ask(pod, server, many)
                assert is_hit(pod, server) and "TC" in flags(cut) and 1216 < cut.size <= 1232
                assert len(ask(pod, server, many, tcp=True).answer) == 200

        def seen():
            program = json.loads(node.run("tc", "-j", "filter", "show", "dev", pod.veth, "ingress"))
            [number] = json.loads(node.run("bpftool", "-j", "prog", "show", "id", program[-1][
                "options"]["prog"]["id"]))["map_ids"]
            return json.loads(node.run("bpftool", "map", "dump", "id", number))[0]["value"]

        before = seen()
        for _ in range(20):
            assert outcome(pod, HOST, f"a.{OUTSIDE}") == [OUTSIDE_IP]
        assert seen() >= before + 20


def test_a_reused_address_or_index_inherits_nothing(site):
    site.cluster.create(policy("shut-in", "default", {"matchLabels": {"shut": "in"}}, egress=[]))
    gone = site.run_pods("gone")
    await_served(gone)
    indexes = [pod.node.namespace.link(pod.veth)["ifindex"] for pod in gone]
    for pod in gone:
        site.cluster.delete(pod_object(pod.name, pod.node))
    for pod, index in zip(gone, indexes):
        leases = pod.node.root / "var/lib/cni/networks/test"
        eventually(lambda: not (leases / pod.address).exists() and pod.veth not in
                   pod.node.namespace.run("ip", "link"), 30, 0.1)
        network, last = pod.address.rsplit(".", 1)
        (leases / "last_reserved_ip.0").write_text(f"{network}.{int(last) - 1}")
        stranger = Namespace("stranger")
        pod.node.namespace.ip(f"link add {pod.veth} index {index} up type veth peer name eth0 "
                              f"netns {stranger.name}")
        stranger.ip(f"address add {pod.address} dev eth0")
        eventually(lambda: pod.node.serves(pod) == "nothing")
        assert not (pod.node.pins / f"links/{index}").exists()
        pod.node.namespace.ip(f"link delete {pod.veth}")
        stranger.delete()
    for heir, pod in zip(site.run_pods("heir", {"shut": "in"}), gone):
        link = eventually(lambda: [each for each in heir.node.ctl("link", "show", heir.veth)
                                   if each["pod"]])[0]
        assert heir.address == pod.address and "shut-in" in link["left_because"]
        assert not is_hit(heir)


@pytest.mark.parametrize("end", [signal.SIGSTOP, signal.SIGKILL], ids=lambda end: end.name)
def test_without_the_daemon_no_hit_is_lost_and_misses_recover(site, end):
    daemons = [node.daemon_pid() for node in site.nodes]
    with site.mix() as load:
        for pid in daemons:
            os.kill(pid, end)
        ended = time.monotonic()
        eventually(lambda: any(load.sent[number][1] > ended + 1.5
                               for number in list(load.answered)))
    if end == signal.SIGSTOP:
        for pid in daemons:
            os.kill(pid, signal.SIGCONT)
    # The deadline is the kernel's, so a slow machine cannot move it.
    assert load.lost("hit") == [] and max(load.lost("miss"), default=ended) < ended + 1
    await_served(site.pods)
    site.await_rollout()


def test_an_upgrade_across_layouts_and_a_rollback_lose_nothing(site):
    for pod in site.pods:
        assert outcome(pod, DNS, f"warm.{OUTSIDE}") == [OUTSIDE_IP]
    (site.nodes[0].pins / LAYOUT).rename(site.nodes[0].pins / "v1000")
    daemons = {node.daemon_pid() for node in site.nodes}
    with site.mix() as load, Mix(site.pods, DNS, "app.corp.test", OUTSIDE) as own:
        site.helm_upgrade({**VALUES, "podAnnotations": {"release": "next"}})
        site.tool("helm", "rollback", "wiredns", "--namespace", "kube-system")
        site.await_rollout()
    assert load.lost("hit") == load.lost("miss") == own.lost("hit") == own.lost("miss") == []
    for pod in site.pods:
        before = pod.node.hits()
        assert outcome(pod, DNS, f"warm.{OUTSIDE}") == [OUTSIDE_IP] and pod.node.hits() > before
        assert sorted(os.listdir(pod.node.pins)) == ["links", LAYOUT]
        assert pod.node.daemon_pid() not in daemons


def test_a_block_needs_no_rollout_and_a_bypass_no_daemon(site):
    """The kernel goes on blocking with no daemon, so the blocked name shows who answers."""
    def expect(*outcomes, name=f"ads.{OUTSIDE}"):
        eventually(lambda: [outcome(pod, DNS, name, seconds=0.3) for pod in site.pods] ==
                   list(outcomes), 60, 0.05)

    def restarts():
        return [status["restartCount"] for pod in site.get(
            "/api/v1/namespaces/kube-system/pods?labelSelector=app.kubernetes.io/name=wiredns")[
                "items"] for status in pod["status"].get("containerStatuses", [])]

    expect([OUTSIDE_IP], [OUTSIDE_IP])
    daemons = [node.daemon_pid() for node in site.nodes]
    site.helm_apply({"block": [f"ads.{OUTSIDE}"]}, "--reuse-values")
    # A change to a pod makes its kubelet refresh the volumes now, and not within a minute.
    site.kubectl("annotate", "pods", "-n", "kube-system", "--all", "refresh=now")
    expect("NXDOMAIN", "NXDOMAIN")
    assert [node.daemon_pid() for node in site.nodes] == daemons

    site.helm_apply({"config": {"records": "/missing"}, "maxUnavailable": 2}, "--reuse-values")
    eventually(lambda: len(counts := restarts()) == 2 and all(counts), 60, 0.2)
    site.kubectl("label", "node", site.nodes[0].name, "wiredns.io/bypass=true")
    expect("NXDOMAIN", "NXDOMAIN")
    site.kubectl("apply", "-f", TOP / "manifests/bypass.yaml")
    expect([OUTSIDE_IP], "NXDOMAIN")
    site.kubectl("label", "node", site.nodes[0].name, "wiredns.io/bypass-")
    expect("NXDOMAIN", "NXDOMAIN")
    site.kubectl("delete", "-f", TOP / "manifests/bypass.yaml")
    site.helm_apply({"bypass": "all"}, "--reuse-values")
    expect([OUTSIDE_IP], [OUTSIDE_IP])

    site.cluster.create(*({
        "apiVersion": "v1", "kind": "ConfigMap",
        "metadata": {"name": part, "namespace": "kube-system"},
        "data": {f"{part}.block": "\n".join(f"{part}{n}.{OUTSIDE}" for n in range(50000))}}
        for part in "ab"))
    site.helm_upgrade({**VALUES, "maxUnavailable": 2, "recordsConfigMaps": ["a", "b"]})
    await_served(site.pods)
    expect("NXDOMAIN", "NXDOMAIN", name=f"b49999.{OUTSIDE}")
    expect([OUTSIDE_IP], [OUTSIDE_IP])
    assert [node.ctl("status")["blocked_domains"] for node in site.nodes] == [100000] * 2


def assert_unprivileged(pid):
    """As the kernel has it. A process that is not root cannot shrink its own bounding set."""
    status = dict(re.findall(r"(\w+):\t(\w+)", pathlib.Path(f"/proc/{pid}/status").read_text()))
    wanted = {"Uid": "65534", "CapPrm": "0" * 16, "CapBnd": "0" * 16, "NoNewPrivs": "1",
              "Seccomp": "2"}
    assert {key: status[key] for key in wanted} == wanted
    assert os.statvfs(f"/proc/{pid}/root").f_flag & os.ST_RDONLY


def test_the_controller_runs_with_no_privilege(site):
    site.kubectl("apply", "-f", "-", input=site.tool(
        "helm", "template", "wiredns", TOP / "manifests/chart", "-n", "kube-system", "--set",
        "controller.enabled=true,controller.replicas=1,nameResolver.enabled=true",
        "--show-only", "templates/controller.yaml", "--show-only",
        "templates/controller-rbac.yaml"))
    lease = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/wiredns"
    eventually(lambda: site.get(lease), 60, 0.2)
    site.kubectl("rollout", "status", "-n", "kube-system", "deployment/wiredns")
    assert_unprivileged(pid_with("--controller"))
    site.kubectl("delete", "-n", "kube-system", "deployment", "wiredns")


def test_helm_uninstall_loses_nothing_and_leaves_nothing(site):
    with site.leaving_no_trace(), site.mix() as load:
        site.tool("helm", "uninstall", "wiredns", "--namespace", "kube-system")
        site.await_no_daemon()
    assert load.lost("hit") == load.lost("miss") == []


def test_the_plain_yaml_and_the_cleanup_job(site):
    missed = site.nodes[0]
    with site.mix() as load:
        site.kubectl("apply", "-f", TOP / "manifests/wiredns.yaml")
        site.await_rollout()
        await_served(site.pods)
        os.kill(frozen := missed.daemon_pid(), signal.SIGSTOP)
        eventually(lambda: outcome(site.pods[0], DNS, f"frozen.{OUTSIDE}", seconds=0.1))
    assert load.lost("hit") == []
    with site.leaving_no_trace(), site.mix() as load:
        site.kubectl("delete", "-f", TOP / "manifests/wiredns.yaml")
        eventually(lambda: not site.nodes[1].daemon_pid(), 60, 0.1)
        os.kill(frozen, signal.SIGKILL)
        site.await_no_daemon()
        assert missed.pins.exists() and not site.nodes[1].pins.exists()
        job = (TOP / "manifests/cleanup.yaml").read_text()
        site.kubectl("create", "-f", "-", input=job.replace("NODE", missed.name))
        eventually(lambda: not missed.pins.exists(), 60, 0.1)
    assert load.lost("hit") == load.lost("miss") == []


def test_standalone_replaces_coredns(site):
    # On a loaded machine, kube-proxy may go on sending to a deleted pod for over six seconds.
    values = {"mode": "standalone", "config": {"stop-delay": 10}}
    site.helm_upgrade(values)
    site.kubectl("patch", "service", "-n", "kube-system", "kube-dns", "--patch-file",
                 TOP / "manifests/standalone-patch.yaml")
    site.cluster.delete(*site.coredns)
    eventually(lambda: not any(site.get(path_of(each)) for each in site.coredns))
    for pod in site.pods:
        eventually(lambda: outcome(pod.node.namespace, DNS, "pinned.example", seconds=0.3) ==
                   "REFUSED",
                   30, 0.1)
        for client in (pod, pod.node.namespace):
            for server in INTERCEPTED.values():
                eventually(lambda: outcome(client, server, WEB, tcp=True, seconds=0.3) ==
                           WEB_IPS[:1])
        assert is_hit(pod)
    with site.mix() as load:
        site.helm_upgrade({**values, "podAnnotations": {"release": "next"}})
    assert load.lost("hit") == load.lost("miss") == []


@pytest.mark.parametrize("kind, count", [(0, 20), (1, 110)], ids=["ptp", "bridge"])
def test_many_pods_attach(site, kind, count):
    """Up to the kubelet's default limit, each with its real sandbox and link.

    Their image is absent, which spares the containers.
    """
    node, prefix = site.nodes[kind], f"crowd-{kind}-"
    site.cluster.create(*(pod_object(f"{prefix}{number}", node,
                                     container={"image": "localhost/absent:1"})
                          for number in range(count)))

    def crowd():
        return [link for link in node.ctl("link", "show")
                if f"/{prefix}" in (link["pod"] or "") and link["serves"] == "all"]

    eventually(lambda: len(crowd()) == count, 300, 1)
    pods = [each for each in site.get("/api/v1/namespaces/default/pods")["items"]
            if each["metadata"]["name"].startswith(prefix)]
    before = node.hits()
    assert [outcome(node.enter(each), DNS, WEB) for each in pods] == [WEB_IPS[:1]] * count
    assert node.hits() == before + count
