"""Following the Corefile, beside a real CoreDNS that runs it. test_daemonset.py has real pods."""
import contextlib
import json

import dns.edns
import pytest

from support import corefiles
from support.cluster import ADMIN_TOKEN, COREDNS, HOST, PORT, path_of
from support.corefiles import (OUTSIDE, SPECIAL, USUAL, Setup, answers, block, differences,
                               kubernetes)
from support.former import outcome
from support.net import INTERCEPTED, eventually
from support.node import DNS_LABELS, WEB, WEB_IP, Node
from support.queries import ask, exchange, query, rcode, decode
from support.servers import knot, running
from support.wiredns import BUILD, dnsendpoint, endpoint

DNS, UPSTREAM, LINK_LOCAL = INTERCEPTED[4], "192.0.2.53", "169.254.20.10"
SOA = "@ 600 SOA a. b. 1 1 1 1 600\n"
LEGACY = "legacy.default.svc.cluster.local"


def plain(*plugins, options=("pods insecure",)):
    return block(".:53", kubernetes(*options), "forward . /etc/resolv.conf", *plugins)


class Site:
    """A node, with CoreDNS in a pod of its own and kube-proxy's rule for it."""

    def __init__(self, stack, node, folder):
        self.stack, self.node, self.folder = stack, node, folder
        self.cluster, self.daemon = node.cluster, node.daemon
        node.namespace.run("sysctl", "-q", "net.ipv4.ip_forward=1")
        node.namespace.ip(f"address add {UPSTREAM} dev lo")
        stack.enter_context(knot(node.namespace, folder, UPSTREAM, {
            OUTSIDE: SOA + "* 600 A 203.0.113.5\n", "corp.example": SOA + "* 600 A 203.0.113.6\n"}))
        self.remove(node.dns_pod)
        self.cluster.patch(node.dns, {"spec": {"ipFamilyPolicy": "SingleStack",
                                               "ipFamilies": ["IPv4"],
                                               "clusterIPs": [DNS]}})
        self.server = node.add_link()
        self.cluster.connect(self.server)
        self.pods = [node.add_pod(name) for name in ("first", "second")]
        for pod in self.pods:
            self.server.ip(f"route add {pod.ips[4]} via 10.244.1.1")
            pod.ip(f"route add {self.server.ips[4]} via 10.244.1.1")
        node.namespace.run("nft", "-f", "-", input=f"""table ip proxy {{ chain in {{
            type nat hook prerouting priority -100;
            ip daddr {DNS} dnat to {self.server.ips[4]}; }}; }}""")

    def remove(self, pod):
        self.cluster.call("DELETE", path_of(pod) + "?gracePeriodSeconds=0")

    def add_server_pod(self, name, addresses, labels, **spec):
        made = {"apiVersion": "v1", "kind": "Pod",
                "metadata": {"name": name, "namespace": "kube-system", "labels": labels},
                "spec": {"nodeName": self.node.name, **spec}}
        self.cluster.create(made)
        self.node.set_status(made, podIP=addresses[0], podIPs=[{"ip": ip} for ip in addresses],
                             phase="Running", conditions=[{"type": "Ready", "status": "True"}])
        return made

    def deploy(self, setup):
        """CoreDNS gets the files where a kubelet would put them."""
        files = {**{f"etc/coredns/{name}": text for name, text in setup.files.items()},
                 **{f"etc/coredns/custom/{name}": text for name,
                    text in (setup.custom or {}).items()},
                 "etc/resolv.conf": f"nameserver {UPSTREAM}\n",
                 "run/secrets/kubernetes.io/serviceaccount/token": ADMIN_TOKEN,
                 "run/secrets/kubernetes.io/serviceaccount/ca.crt":
                     self.cluster.authority.certificate.read_text()}
        for path, text in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_text(text)
        self.maps = setup.config_maps()
        self.cluster.create(*self.maps)
        self.server_pod = self.add_server_pod(
            "coredns", [self.server.ips[4]], DNS_LABELS, volumes=setup.volumes(),
            containers=[{"name": "c", "image": "none", **setup.container()}])
        self.stack.enter_context(running(self.server, [
            "env", f"KUBERNETES_SERVICE_HOST={HOST}", f"KUBERNETES_SERVICE_PORT={PORT}", "unshare",
            "--mount", "sh", "-c", f"mount --bind {self.folder}/etc /etc && "
            f"mount --bind {self.folder}/run /run && "
            f"exec {COREDNS} -quiet -conf /etc/coredns/Corefile"],
            lambda: rcode(ask(self.server, "127.0.0.1", "none.svc.cluster.local")) == "NXDOMAIN"))

    def start(self, *flags):
        self.node.start(*flags)
        self.await_pods()

    def await_pods(self):
        for pod in self.pods:
            eventually(lambda: self.node.link_of(pod).get("serves") in ("all", "udp"))
        self.daemon.settle()

    def edit(self, text, shows):
        """Only wiredns hears of it. Returns once it goes by that."""
        self.cluster.patch(self.maps[0], {"data": {"Corefile": text}})
        eventually(lambda: shows in json.dumps(self.daemon.ctl("corefile")))
        self.daemon.settle()

    def who_answers(self, name, kind="A", server=DNS):
        before = self.daemon.counters()
        ask(self.pods[0], server, name, kind)
        after = self.daemon.counters()
        return next(who for who in ("kernel", "daemon", "pass_through") if after[who] > before[who])

    def doctor(self, *words):
        return [each for each in json.loads(self.daemon.namespace.run(
            BUILD / "wirednsctl", "-j", "--socket", self.daemon.socket, "doctor", "kubeconfig",
            self.node.kubeconfig, *words, check=False)) if each["check"] == "corefile"]


@pytest.fixture
def site(cluster, daemon, tmp_path):
    with contextlib.ExitStack() as stack:
        yield Site(stack, stack.enter_context(contextlib.closing(Node(cluster, daemon))), tmp_path)


@pytest.mark.threads
def test_every_kind_of_rule_gives_the_same_answers(site):
    first, second = site.pods
    site.cluster.create(*corefiles.objects())
    site.deploy(corefiles.customised(refused=first.ips[4]))
    questions = USUAL + SPECIAL + [("app.localhost", "A")]
    before = [answers(pod, DNS, questions) for pod in site.pods]
    assert {name for name, _, _ in differences(*before)} >= {
        "vault.secret.svc.cluster.local", "alias.default.svc.cluster.local", f"a.hidden.{OUTSIDE}"}

    site.daemon.write("own.yaml", dnsendpoint(endpoint(f"own.hidden.{OUTSIDE}", "A", "192.0.2.80")))
    site.start()
    assert [differences(was, answers(pod, DNS, questions))
            for pod, was in zip(site.pods, before)] == [{}, {}]
    eventually(lambda: {site.who_answers(*question) for question in USUAL} == {"kernel"})
    assert [site.who_answers(f"{name}.svc.cluster.local", kind) for name, kind in (
        ("legacy.default", "A"), ("x.legacy.default", "A"), ("dual.legacy6", "A"),
        ("dual.legacy6", "AAAA"), ("no.legacy6", "A"), ("no.legacy6", "AAAA"),
        ("web.secret2", "A"))] == [
        "pass_through", "kernel", "kernel", "pass_through", "kernel", "pass_through", "daemon"]
    assert outcome(first, DNS, f"own.hidden.{OUTSIDE}") == ["192.0.2.80"]
    assert ask(first, DNS, WEB).answer[0].ttl == 20
    assert "rewrite name legacy" in site.daemon.ctl("query", LEGACY)["kernel"]["because"]
    assert "rewrite stop name suffix" in site.daemon.ctl(
        "query", "web.old", "pod", f"{site.node.space}/first")["because"]
    assert "coredns/Corefile:2: acl secret" in site.node.link_of(second)["limited_because"]
    assert {each["result"] for each in site.doctor()} == {"note"}

    # The programs cannot read this one, and the node must not ask in the pod's stead.
    odd = query("vault.secret.svc.cluster.local", options=[
        dns.edns.GenericOption(65001 + number, b"") for number in range(12)])
    with first.client(DNS) as client:
        assert rcode(decode(exchange(client, odd.to_wire()))) == "REFUSED"

    # With the one pod gone that the rules single out, they no longer concern this node.
    site.remove(first.object)
    site.pods.remove(first)
    eventually(lambda: site.who_answers("vault.secret.svc.cluster.local") == "kernel")
    eventually(lambda: site.node.link_of(second)["serves"] == "all")
    segments = site.daemon.counters()["tcp"]
    assert differences(before[1], answers(second, DNS, questions)) == {}
    assert site.daemon.counters()["tcp"] > segments


def test_a_change_takes_effect_and_a_broken_one_does_not(site):
    pod, daemon = site.pods[0], site.daemon
    site.deploy(Setup({"Corefile": plain()}))
    site.start()
    assert outcome(pod, DNS, "10-1-2-3.default.pod.cluster.local") == ["10.1.2.3"]
    assert site.who_answers(LEGACY) == "kernel"
    eventually(lambda: site.who_answers(f"a.{OUTSIDE}") == "kernel")

    site.edit(plain(f"rewrite name {LEGACY} {WEB}", options=["ttl 7"]), "rewrite")
    assert site.who_answers(LEGACY) == "pass_through"
    assert ask(pod, DNS, f"a.{OUTSIDE}").answer[0].ttl == 10  # CoreDNS may reload at any moment
    eventually(lambda: ask(pod, DNS, WEB).answer[0].ttl == 7)
    assert outcome(pod, DNS, "10-1-2-3.default.pod.cluster.local") == "NXDOMAIN"

    site.edit(".:53 {\n", "coredns/Corefile:2: a block is not closed")
    assert [site.who_answers(name) for name in (LEGACY, WEB)] == ["pass_through", "kernel"]
    assert "following the last good Corefile" in daemon.log
    assert "wiredns_corefile_failed 1" in daemon.probe("/metrics")[1]
    assert [each["result"] for each in site.doctor()] == ["warning"]

    site.edit(plain(options=["ttl 30s"]), "ttl 30s: the TTL is not a number")
    assert site.who_answers(LEGACY) == "pass_through"

    site.edit(plain("fanout . 192.0.2.1"), "does not know this plugin")
    assert {site.who_answers(name) for name in (WEB, LEGACY, f"a.{OUTSIDE}")} == {"pass_through"}
    assert "wiredns_corefile_leaves_domain 1" in daemon.probe("/metrics")[1]
    assert daemon.probe("/readyz")[0] == 200

    site.edit(plain("cache 8"), '"cache_ttl": 8')
    assert {site.who_answers(name) for name in (WEB, LEGACY)} == {"kernel"}
    assert ask(pod, DNS, f"b.{OUTSIDE}").answer[0].ttl == 8

    # A daemon that starts beside a broken file cannot know what CoreDNS still runs.
    site.edit("}", "this } closes no block")
    daemon.stop()
    site.start()
    assert site.who_answers(WEB) == "pass_through"


def test_flags_come_first(site):
    pod = site.pods[0]
    site.deploy(Setup({"Corefile": plain(
        f"rewrite name {LEGACY} {WEB}", "cache 10", options=["ttl 7"]) + "".join(
        block(f"{zone}:53", block("hosts", f"203.0.113.30 a.{zone}"))
        for zone in ("corp.example", "lab.example"))}))
    site.daemon.start("--kubeconfig", site.node.kubeconfig, "--node", site.node.name,
                      "--upstream", UPSTREAM, "--forward", f"corp.example={UPSTREAM}",
                      "--cluster-ttl", "5", "--pods", "insecure", "--cache-ttl", "900")
    site.await_pods()
    assert [ask(pod, DNS, name).answer[0].ttl for name in (WEB, f"a.{OUTSIDE}")] == [5, 600]
    assert [outcome(pod, DNS, name) for name in (
        "10-1-2-3.default.pod.cluster.local", "a.corp.example", "a.lab.example", LEGACY)] == [
        ["10.1.2.3"], ["203.0.113.6"], ["203.0.113.30"], WEB_IP]

    site.daemon.stop()
    site.start("--follow-corefile", "off")
    assert outcome(pod, DNS, LEGACY) == "NXDOMAIN"
    assert [each["advice"] for each in site.doctor() if each["result"] == "warning"] == [
        "Upgrade the chart with --set config.follow-corefile=on, "
        f"or add to config.pass: {LEGACY}."]


def test_a_config_map_that_may_not_be_read_is_named(site):
    site.deploy(Setup({"Corefile": plain()}, config_map="unusual"))
    site.start()
    assert site.who_answers(WEB) == "kernel"
    assert "may not list and watch the ConfigMap kube-system/unusual" in site.daemon.log
    assert "a Corefile is not followed" in site.daemon.probe("/readyz")[1]
    assert [each["advice"] for each in site.doctor()] == [
        "Add the Corefile's ConfigMap to the chart's corefileConfigMaps"]


def test_node_local_dns_cache_keeps_its_stub_zones_and_its_address(site):
    """CoreDNS stands in for it, with the Corefile that it writes from its template."""
    template = "".join(block(
        f"{zone}:53", "errors", "cache 30", "bind __PILLAR__LOCAL__DNS__", *forward)
        for zone, *forward in (
            *((zone, block("forward . __PILLAR__CLUSTER__DNS__", "force_tcp"))
              for zone in ("cluster.local", "in-addr.arpa", "ip6.arpa")),
            ("stub.example", block("hosts", "203.0.113.40 a.stub.example")),
            (".", "forward . __PILLAR__UPSTREAM__SERVERS__")))
    site.deploy(Setup({"Corefile": plain(block("hosts", f"203.0.113.41 pinned.{OUTSIDE}",
                                               "fallthrough"))}))
    text = template
    for name, value in (("LOCAL__DNS", LINK_LOCAL), ("CLUSTER__DNS", site.server.ips[4]),
                        ("UPSTREAM__SERVERS", UPSTREAM)):
        text = text.replace(f"__PILLAR__{name}__", value)
    (site.folder / "local").write_text(text)
    node = site.node.namespace
    node.ip(f"address add {LINK_LOCAL} dev lo")
    site.stack.enter_context(running(node, [COREDNS, "-quiet", "-conf", site.folder / "local"],
                                     lambda: outcome(node, LINK_LOCAL, WEB) == WEB_IP))
    site.cluster.create({"apiVersion": "v1", "kind": "ConfigMap", "data": {"Corefile": template},
                         "metadata": {"name": "node-local-dns", "namespace": "kube-system"}})
    cache = site.add_server_pod(
        "node-local-dns", ["198.18.255.1"], {"k8s-app": "node-local-dns"}, hostNetwork=True,
        volumes=[{"name": "config", "configMap": {"name": "node-local-dns", "items": [
            {"key": "Corefile", "path": "Corefile.base"}]}},
            {"name": "former", "configMap": {"name": "kube-dns", "optional": True}}],
        containers=[{"name": "c", "image": "none",
                     "args": ["-localip", LINK_LOCAL, "-conf", "/etc/Corefile"],
                     "volumeMounts": [{"name": "config", "mountPath": "/etc/coredns"},
                                      {"name": "former", "mountPath": "/etc/kube-dns"}]}])
    pod, questions = site.pods[0], [
        (name, "A") for name in (WEB, LEGACY, "a.stub.example", f"pinned.{OUTSIDE}",
                                 f"a.{OUTSIDE}")]
    before = [answers(pod, server, questions) for server in (LINK_LOCAL, DNS)]
    assert {name for name, _, _ in differences(*before)} == {"a.stub.example", f"pinned.{OUTSIDE}"}

    site.start()
    assert [answers(pod, server, questions) for server in (LINK_LOCAL, DNS)] == before
    assert [site.who_answers(*question, LINK_LOCAL) for question in questions] == [
        "kernel", "kernel", "pass_through", "pass_through", "kernel"]
    assert any("stub.example" in each["finding"] for each in site.doctor())

    former = {"apiVersion": "v1", "kind": "ConfigMap",
              "metadata": {"name": "kube-dns", "namespace": "kube-system"},
              "data": {"stubDomains": json.dumps({f"old.{OUTSIDE}": [UPSTREAM]})}}
    site.cluster.create(former)
    eventually(lambda: site.who_answers(f"a.old.{OUTSIDE}", "A", LINK_LOCAL) == "pass_through")
    site.cluster.patch(former, {"data": {"upstreamNameservers": json.dumps([UPSTREAM])}})
    eventually(lambda: site.who_answers(f"a.{OUTSIDE}", "A", LINK_LOCAL) == "pass_through")

    site.remove(cache)
    eventually(lambda: site.daemon.ctl("corefile")["node_local"] is None)
    assert site.who_answers(WEB, "A", LINK_LOCAL) == "kernel"
