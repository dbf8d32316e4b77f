"""wirednsctl doctor, with no cluster. test_daemonset.py runs it in a real one."""
import json

import pytest

from support.corefiles import stock
from support.net import NODE, eventually
from support.queries import ask
from support.servers import dnsmasq
from support.vms import MAC, add_tenant, run
from support.wiredns import BUILD, SERVE, TEST_BPF, UPSTREAM

USUAL = """.:53 {
    errors
    health {
       lameduck 5s
    }
    kubernetes cluster.local in-addr.arpa ip6.arpa {
       pods insecure
       fallthrough in-addr.arpa ip6.arpa
       ttl 30
    }
    forward . /etc/resolv.conf {
       max_concurrent 1000
    }
    cache 30
"""
WEB = "web.default.svc.cluster.local"
ALL, AND_TCP = "all names in .", ", and all queries over TCP"
# Each rule, and what it leaves to CoreDNS; None if it changes no answer.
RULES = {
    f"rewrite name db.example.com {WEB}": "db.example.com.",
    f"rewrite continue name exact DB.dev.svc.cluster.local. {WEB}": "db.dev.svc.cluster.local.",
    "rewrite stop name suffix .old.svc.cluster.local. .new": "all names in old.svc.cluster.local.",
    "rewrite name suffix old.svc.cluster.local new": "names like *old.svc.cluster.local.",
    r"rewrite name regex (.*)\.corp\.example\.?$ {1}": "all names in corp.example.",
    "rewrite stop {\n name regex (.*)\\.a\\.test {1}.b\n }": "names like *.a.test*",
    r"rewrite name regex ^(a|b)\.test\.$ c": "a.test., b.test.",
    "rewrite name substring old new": "names like *old.*",
    "rewrite ttl prefix db 5": "names like db.*",
    "rewrite cname prefix cdn- edge-": "names like cdn-*",
    "hosts {\n 192.0.2.2 *.apps.test\n fallthrough\n }":
        "all names in apps.test., 2.2.0.192.in-addr.arpa.",
    "template IN TXT e.test {\n expr client_ip() == '10.1.1.1'\n }":
        "TXT, ANY queries for all names in e.test." + AND_TCP,
    "kubernetes first.test cluster.local in-addr.arpa":
        "outside names in first.test., all names in in-addr.arpa., all names in ip6.arpa.",
    "header {\n response set aa\n }": ALL,
    "rewrite type AAAA A": f"AAAA queries for {ALL}",
    "rewrite edns0 subnet set 24 56": "outside names in ." + AND_TCP,
    "rewrite class CH IN": None,
    "rewrite something new": ALL + AND_TCP + "; wiredns does not understand this rule",
    "hosts {\n 192.0.2.1 git.example#not.this\n fallthrough\n }":
        "git.example., 1.2.0.192.in-addr.arpa.",
    "hosts /etc/hosts h.example {\n }": "all names in h.example.",
    'template IN AAAA . {\n answer "{{ .Name }} { 60"\n }': f"AAAA, ANY queries for {ALL}",
    'template IN A me.test {\n answer "{{ .Name }} 1 A {{ .Remote }}"\n }':
        "A, ANY queries for all names in me.test." + AND_TCP,
    "template CH TXT": None,
    "acl {\n block type ANY\n }": f"ANY queries for {ALL}",
    "acl a.test {\n allow net 10.0.0.0/8\n block\n }":
        "all names in a.test." + AND_TCP + ", on nodes with a pod that the rule concerns",
    "acl {\n allow\n }": None,
    "etcd skydns.test": "outside names in skydns.test.",
    "file /db.zone 10.1.0.0/16": "outside names in 1.10.in-addr.arpa.",
    "forward corp.example 192.0.2.53": "outside names in corp.example.",
    "header {\n response set ra\n }": None,
    "loadbalance round_robin": None,
    "kubernetes cluster.local {\n pods verified\n }": "all names in pod.cluster.local.",
    "kubernetes cluster.local {\n zonal\n }": "names like *._zone.*.*.svc.cluster.local.",
    "kubernetes cluster.local {\n fallthrough\n }": "missing names in cluster.local.",
    "kubernetes cluster.local {\n noendpoints\n }":
        "all names in cluster.local.; wiredns cannot tell which Services this option concerns",
    "fanout . 192.0.2.1": ALL + AND_TCP + "; wiredns does not know this plugin",
    "}\ntls://secure.example {\n whoami": None,
    "}\nother.example:5300 {\n whoami": None,
    "}\ndns://a.example:53,\n remote.svc.cluster.local {\n forward . 192.0.2.53":
        "outside names in a.example., all names in remote.svc.cluster.local.",
    "}\nb.example {\n view v {\n expr type() in ['A', 'AAAA']\n }\n whoami":
        "A, AAAA queries for all names in b.example." + AND_TCP,
    "}\nc.example {\n view v {\n expr type() == 'AAAA'\n }\n forward . 192.0.2.1":
        "AAAA queries for all names in c.example.",
}


@pytest.fixture
def doctor(net, daemon, tmp_path):
    def run(*words, corefile=None, pins=daemon.pins):
        if corefile is not None:
            (tmp_path / "Corefile").write_bytes(corefile.encode())
            words += ("corefile", tmp_path / "Corefile")
        output = net.node.run("sh", "-c", '"$@"; echo $?', "-", BUILD / "wirednsctl", "-j",
                              "--socket",
                              daemon.socket, "--pin-dir", pins, "doctor", *words).splitlines()
        findings = json.loads(output[0])
        assert int(output[1]) == any(each["result"] == "failure" for each in findings)
        return findings
    return run


def about(findings, check):
    return [each for each in findings if each["check"] == check and each["result"] != "ok"]


def left(findings):
    return [each["finding"].partition("left to CoreDNS: ")[2] for each in about(findings,
                                                                                "corefile")]


def test_it_says_what_each_rule_leaves_to_coredns(doctor):
    text, expected = USUAL, []
    for rule, names in RULES.items():
        lines = range(text.count("\n") + 1, text.count("\n") + rule.count("\n") + 2)
        expected += [(lines, names)] if names else []
        text += rule + "\n"
    refusal, *found = about(doctor(corefile="\ufeff" + (text + "}").replace("\n", "\r\n")),
                            "corefile")
    assert "only once" in refusal["finding"]
    assert left(found) == [names for _, names in expected]
    for finding, (lines, _) in zip(found, expected):
        assert int(finding["finding"].split(":")[1]) in lines and finding["result"] == "note"


@pytest.mark.parametrize("text, names", [
    (f"rewrite name a.test {WEB}\n", ["a.test."]),
    ("hosts {\n 192.0.2.1 a.test\n}\n", [f"{ALL}, a.test., 1.2.0.192.in-addr.arpa."]),
    ("local {\n forward . 192.0.2.1\n}\n",
     ["outside names in local.", "all names in cluster.local.; no kubernetes plugin in the "
      "Corefile serves all of cluster.local.: check that the chart's config.cluster-domain is "
      "the cluster's domain"]),
    (f"(more) {{\n rewrite name a.test b\n}}\n{USUAL} import more\n}}", ["a.test."]),
    ("import more\nrewrite name a.test b\n", ["", "a.test."]),
    (USUAL + "rewrite name a.test b\n}\n}\n# end\n", ["a.test."]),
    (USUAL + "rewrite name a.test b\nerrors {\n}\n", ["a.test."]),
    (f". {{\n kubernetes\n rewrite name a.{WEB} b\n}}\ncluster.local:5353 {{\n kubernetes\n}}",
     [f"a.{WEB}."]),
    (".:53\nkubernetes\nrewrite name a.test b\n", ["a.test."]),
    ("cluster.local in-addr.arpa ip6.arpa {\n kubernetes\n}\n. {\n fanout\n}",
     [ALL + AND_TCP + "; wiredns does not know this plugin"])])
def test_fragments_snippets_and_blocks_on_standard_input(net, text, names):
    output = net.node.run(BUILD / "wirednsctl", "-j", "--socket", "/run/none", "doctor", "corefile",
                          "-", input=text, check=False)
    assert left(json.loads(output)) == names


def test_a_corefile_past_the_limits_is_left_whole(doctor):
    zones = " ".join(f"z{number}.test" for number in range(4000))
    found = left(doctor(corefile=USUAL + f"}}\n{zones} {{\n" + "file x\n" * 4000 + "}"))
    assert len(found) < 10 and "too many" in found[-1]


def test_no_stock_corefile_gets_a_warning(doctor):
    for name, setup in stock().items():
        findings = about(doctor(corefile=setup.files["Corefile"]), "corefile")
        assert {each["result"] for each in findings} <= {"note"}, name
        assert "cluster.local" not in "".join(left(findings)), name


def test_standalone_every_plugin_that_answers_stops_applying(doctor):
    def warnings(text):
        return [each["finding"].split()[1] for each in about(doctor(
            "mode", "standalone", corefile=text), "corefile") if each["result"] == "warning"]

    assert warnings(USUAL + "log\n}") == []
    plugins = ["etcd", "secondary", "auto", "file", "route53", "k8s_external", "hosts", "unknown"]
    assert warnings(USUAL + "".join(f"{name} a.test\n" for name in plugins) + "}") == plugins
    assert warnings(USUAL.replace("/etc/resolv.conf", "192.0.2.53") + "}") == ["forward"]


@pytest.mark.parametrize("text, complaint", [
    (USUAL, "15: a block is not closed"), ("}", "1: this } closes no block"),
    ('{ "', "has no zone or plugin before it"),
    ("a { " * 99, "more than 16 deep"), ("# nothing\n", "the file is empty"),
    (USUAL.replace("ttl 30", "ttl 30s") + "}", "9: ttl 30s: the TTL is not a number"),
    (USUAL + "forward a.test dns.a.test\n}", "refuses a host name"),
    ("(a) {\n import a\n}\nimport a", "the imports form a loop"),
    ("(0) {\n a b c\n}\n" + "".join(f"({n + 1}) {{\n" + f"import {n}\n" * 9 + "}\n"
                                    for n in range(9)) + "import 9", "more than 8 MiB")])
def test_a_broken_corefile(doctor, text, complaint):
    assert complaint in about(doctor(corefile=text), "corefile")[0]["finding"]


def test_the_host(net, daemon, doctor, tmp_path):
    assert [each["check"] for each in doctor() if each["result"] == "ok"] == [
        "kernel", "bpffs", "cni", "programs"]
    daemon.start("--attach", "veth0")  # for no cluster, so the veth is only some container's
    assert not {"cni", "rbac", "problems"} & {each["check"] for each in doctor()}

    net.node.ip("link add nodelocaldns type veth peer name cilium_host",
                "link add kube-ipvs0 type bridge",
                f"link set veth0 xdpgeneric object {TEST_BPF}/foreign.bpf.o section xdp")
    net.node.run("tc", "qdisc", "add", "dev", "veth0", "clsact")
    net.node.run("tc", "filter", "add", "dev", "veth0", "ingress", "bpf", "da", "object-file",
                 TEST_BPF / "foreign.bpf.o", "section", "tc")
    findings = doctor(pins=tmp_path)
    for check, words in (("bpffs", "not on a BPF filesystem"), ("cni", "Cilium"),
                         ("nodelocal", "NodeLocal DNSCache"), ("rbac", "no kubeconfig")):
        [finding] = about(findings, check)
        assert words in finding["finding"] and finding["advice"]
    assert "kube-proxy runs in ipvs mode" in [each["finding"] for each in findings]
    assert [each["finding"] for each in about(findings, "programs")] == [
        f'the {kind} program "foreign_{kind.lower()}" is on veth0' for kind in ("XDP", "tc")]


def test_the_daemons_problems_and_upstreams(net, daemon, doctor):
    def said(check):
        return [each["finding"] for each in about(doctor(), check)]

    daemon.start(*SERVE, "--attach", "eht0", "--forward", "loop.test=127.0.0.2",
                 "--upstream", UPSTREAM)
    [problem] = said("problems")
    assert problem.startswith("the daemon has 1 problem: ") and "eht0" in problem
    with dnsmasq(net.node, "127.0.0.2", f"--server={NODE[4]}"):
        eventually(lambda: [ask(net.node, NODE[4], name) for name in ("a.loop.test", "a.test")] and
                   said("upstreams") == [f"the upstream {UPSTREAM}:53 is down", "the upstream "
                                         "127.0.0.2:53 sends queries back to wiredns"], 60, 0.2)


def test_a_host_of_vms(net, daemon, doctor, tmp_path):
    net.node.ip("tuntap add tap0 mode tap", "tuntap add tap1 mode tap")
    (tmp_path / "leases").write_text("0 7 fd00:10::5 * 00:04:01\n")
    (tmp_path / "conf").write_text("strict-order\n")
    daemon.start(*(f"--leases={tmp_path}/{name}" for name in ("leases", "absent", "conf")))
    add_tenant(daemon, "red")
    run(daemon, f"vm add a network red mac {MAC} dev tap0", "vm add b network red dev tap2")
    findings = doctor()
    assert {each["check"] for each in findings} - {"upstreams", "problems"} == {
        "kernel", "bpffs", "libvirt", "leases", "taps", "programs"}
    found = about(findings, "leases") + about(findings, "taps")
    for finding, words in zip(found, [
            "absent: No such file", "conf: line 1 is not a lease",
            "no MAC address for 1 of its 1", f"no DHCP lease is known for its MAC address {MAC}",
            "tap1 is not the link of any known VM", "b: there is no link tap2"], strict=True):
        assert words in finding["finding"] and finding["advice"]
    assert "1 VM link is served" in [each["finding"] for each in findings]
