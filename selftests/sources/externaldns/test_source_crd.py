"""--source crd, with the examples, rules and limits of ExternalDNS's documentation."""
import os
import re
import subprocess

from support.cluster import collection_of, path_of
from support.externaldns import LOOSE, LOOSE_FLAGS, expect_served, problems, records, served
from support.net import NODE, eventually
from support.objects import namespace, service
from support.servers import unbound
from support.wiredns import HTTP, UPSTREAM, endpoint

CRD = ["--source", "crd"]


def dig(net, name, kind):
    return [" ".join(line.split()) for line in net.pod.run(
        "dig", f"@{NODE[4]}", "+noall", "+answer", name, kind).splitlines()]


def once(sources, *flags):
    node = sources.daemon()
    done = subprocess.run(
        sources.net.node.prefix + node.command("--kubeconfig", sources.node_config, *flags),
        capture_output=True, text=True, timeout=60)
    assert not node.state.exists()
    return done


def test_each_documented_type_is_answered_by_the_kernel(net, cluster, sources):
    node = sources.node(*CRD, "--attach", "veth0", "--domain-filter=example.com",
                        "--domain-filter=in-addr.arpa", "--default-ttl=77")
    wanted = [("example.com", "A", 60, ["10.0.0.1"]),
              ("test-a.example.com", "CNAME", 300, ["example.com"]),
              ("zone.example.com", "NS", 300, ["ns1.example.com", "ns2.example.com"]),
              ("sub.example.com", "DNAME", 300, ["example.net"]),
              ("v6.example.com.", "AAAA", 0, ["2001:db8::1"]),
              ("example.com", "MX", 5, ["10 mail.example.com", "20 mx.example.com."]),
              ("_sip._udp.example.com", "SRV", 5, ["0 5 5060 sip.example.com."]),
              ("sip.example.com", "NAPTR", 5, ['10 20 "s" "SIP+D2U" "" _sip._udp.example.com.']),
              ("1.0.0.10.in-addr.arpa", "PTR", 5, ["example.com"]),
              ("_acme-challenge.example.com", "TXT", 5, ["any text."])]
    cluster.create(*(records(f"r{i}", endpoint(name, kind, *targets, ttl=ttl))
                     for i, (name, kind, ttl, targets) in enumerate(wanted)),
                   records("more", endpoint("*.w.example.com", "A", "10.0.0.2"),
                           endpoint("renamed.example.com", "DNAME", "w.example.com.")))
    sources.expect(node, "x.w.example.com", ["10.0.0.2"])
    node.settle()
    for name, kind, ttl, targets in wanted:
        forms = {"A": "{}", "AAAA": "{}", "TXT": '"{}."'}
        with node.counting(kernel=1):
            assert dig(net, name, kind) == [
                f"{name.rstrip('.')}. {ttl or 77} IN {kind} " +
                forms.get(kind, "{}.").format(target.rstrip(".")) for target in targets]
    assert dig(net, "x.renamed.example.com", "A") == [
        "renamed.example.com. 77 IN DNAME w.example.com.",
        "x.renamed.example.com. 77 IN CNAME x.w.example.com.", "x.w.example.com. 77 IN A 10.0.0.2"]
    assert node.ctl("record", "show", "test-a.example.com")[0]["owner"] == (
        "externaldns (DNSEndpoint default/r1)")
    assert problems(node) == [] and not node.warnings


def test_the_documented_commands_print_the_plan(cluster, sources):
    cluster.create(records("examplednsrecord",
                           endpoint("foo.bar.com", "A", "192.168.99.216", ttl=180),
                           annotations={"external-dns": "public"}),
                   records("other", endpoint("zone.example.com", "NS", "ns1.example.com"),
                           endpoint("example.com", "TXT", "a"),
                           endpoint("example.com", "A", "10.0.0.1")))
    command = ("--source crd --crd-source-apiversion externaldns.k8s.io/v1alpha1 --crd-source-kind "
               "DNSEndpoint --provider inmemory --policy sync --once --dry-run").split()
    foo = "CREATE: foo.bar.com 180 IN A 192.168.99.216"
    assert once(sources, *command, "--annotation-filter=external-dns=public",
                "--txt-owner-id=default").stdout.splitlines() == [
        'CREATE: a-foo.bar.com 180 IN TXT "heritage=external-dns,external-dns/owner=default,'
        'external-dns/resource=crd/default/examplednsrecord"', foo]
    assert once(sources, *command, "--domain-filter=example.com", "--managed-record-types=A",
                "--managed-record-types=CNAME",
                "--managed-record-types=NS").stdout.splitlines() == [
        "CREATE: example.com 300 IN A 10.0.0.1",
        "CREATE: zone.example.com 300 IN NS ns1.example.com."]
    refused = once(sources, *command, "--kubeconfig", cluster.kubeconfig)
    assert refused.returncode == 1 and "source crd: HTTP status 403" in refused.stderr


def test_a_bad_endpoint_is_dropped_alone(cluster, sources):
    faults = [(endpoint("a.test", "A", "2001:db8::1"), "targets[0]"),
              (endpoint("a.test", "AAAA", "::1", "10.0.0.1"), "targets[1]"),
              (endpoint("a.test", "MX", "mail.test"), "targets[0]"),
              (endpoint("a.test", "SRV", "0 0 host.test."), "targets[0]"),
              (endpoint("a.test", "SRV", "0 0 1 host.test"), "must end in a dot"),
              (endpoint("a.test", "NAPTR", '1 1 "" "" "" host.test'), "must end in a dot"),
              (endpoint("a.test", "NS", "ns.test."), "no target may end in a dot"),
              (endpoint("a.test", "PTR", "host.test"), "must end in .in-addr.arpa"),
              (endpoint("1.0.0.10.in-addr.arpa", "PTR"), "targets is empty"),
              (endpoint("1.0.0.10.in-addr.arpa", "PTR", "10.0.0.1"), "is an address"),
              (endpoint("self.test", "CNAME", "Self.test."), "cannot point at itself"),
              (endpoint("a.test", "A", "10.0.0.1", ttl=2 ** 31), "recordTTL"),
              (endpoint("a.test", "A", "10.0.0.1", ttl=-1), "recordTTL"),
              (endpoint("a b.test", "A", "10.0.0.1"), "dnsName"),
              ({"dnsName": "a.test", "targets": ["10.0.0.1"]}, "recordType is missing"),
              ("text", "must be a mapping")]
    alias = {**endpoint("alias.test", "A", "lb.example.net"),
             "providerSpecific": [{"name": "alias", "value": "true"}]}
    cluster.create({**records("mixed", *(fault for fault, _ in faults), alias,
                              endpoint("good.test", "A", "10.0.0.1")), **LOOSE})
    node = sources.node(*CRD, *LOOSE_FLAGS, "--kubeconfig", cluster.admin)
    assert served(node) == ["alias.test. 300 CNAME lb.example.net.", "good.test. 300 A 10.0.0.1"]
    listed = problems(node)
    assert len(listed) == len(faults)
    for index, (line, (_, cause)) in enumerate(zip(listed, faults)):
        assert line.startswith(f"invalid: Entry default/mixed: spec.endpoints[{index}]")
        assert cause in line and line.split(": ", 2)[2] in node.log


def at_the_limits(endpoints=1000, targets=1000, length=4096, properties=100):
    longest = ".".join(["a" * 63] * 3 + ["b" * 56, "test"])
    return [endpoint("many.test", "A", *(f"10.1.{i >> 8}.{i & 255}" for i in range(targets))),
            {**endpoint(longest, "TXT", "é" * length, ttl=2 ** 31 - 1),
             "providerSpecific": [{"name": "n", "value": "v"}] * properties},
            *(endpoint(f"n{i}.test", "A", "10.0.0.1") for i in range(endpoints - 2))]


def test_an_object_at_the_limits_is_served_and_one_past_them_is_refused_whole(cluster, sources):
    strict = records("full", *at_the_limits())
    loose = {**strict, **LOOSE}
    cluster.create(strict, loose)
    full = served(sources.node(*CRD))
    node = sources.node(*CRD, *LOOSE_FLAGS, "--kubeconfig", cluster.admin)
    assert len(full) == 1999 and served(node) == full
    for past, cause in (({"endpoints": 1001}, "spec.endpoints has 1001 entries"),
                        ({"targets": 1001}, "spec.endpoints[0]: targets has 1001 entries"),
                        ({"length": 4097}, "spec.endpoints[1]: a target is longer than 4096"),
                        ({"properties": 101}, "spec.endpoints[1]: providerSpecific has 101")):
        change = {"spec": {"endpoints": at_the_limits(**past)}}
        if "WIREDNS_CRDS" not in os.environ:
            assert cluster.request("PATCH", path_of(strict), change,
                                   "application/merge-patch+json")[0] == 422
        cluster.patch(loose, change)
        eventually(lambda: any(cause in line and "refused whole" in line
                               for line in problems(node)))
    assert served(node) == full
    cluster.delete(loose)
    expect_served(node)
    assert problems(node) == []


def test_our_crd_refuses_what_the_documentation_does(cluster, sources):
    def status(made):
        whole = records("trial", made)
        return cluster.request("POST", collection_of(whole) + "?dryRun=All", whole)[0]

    longest = ".".join(["a" * 63] * 3 + ["b" * 61])
    assert {status(each) for each in (
        endpoint(longest, "A"), endpoint(longest + ".", "A"),
        endpoint("a-*.a.test", "TXT", "a"))} == {201}
    if "WIREDNS_CRDS" not in os.environ:
        assert {status(each) for each in (
            {"dnsName": "a.test"}, {"recordType": "A"}, endpoint(longest + "b", "A"),
            endpoint("a..test", "A"), endpoint("a.test", "SOA"), endpoint("a.test", "A", ""),
            endpoint("a.test", "CNMAE"), endpoint("a.test", "AXFR"),
            endpoint("a.test", "A", ttl=-1), endpoint("a.test", "A", ttl=2 ** 31),
            endpoint("a.test", "SRV", "0 0 1 a.test"), endpoint("a.test", "NAPTR", "a"),
            endpoint("a.test", "PTR", "a"), endpoint("1.in-addr.arpa.", "PTR", "a"))} == {422}


def test_our_crd_takes_the_other_types_that_we_serve(cluster, sources):
    wanted = [("CAA", '0 issue "ca.example"'), ("HTTPS", "1 ."), ("SVCB", "0 svc.example."),
              ("SSHFP", "1 1 " + "ab" * 20), ("TLSA", "3 1 1 " + "ab" * 32),
              ("URI", '1 1 "https://a.example/"'), ("TYPE65280", r"\# 2 abcd")]
    cluster.create(records("rare", *(endpoint("a.test", *each) for each in wanted),
                           endpoint("b.test", "HTTPS", "1 svc.example alpn=h2")))
    node = sources.node(*CRD)
    assert problems(node) == []
    for kind, target in wanted:
        assert sources.answer(node, "a.test", kind) == [target]
    assert sources.answer(node, "b.test", "HTTPS") == ['1 svc.example. alpn="h2"']


def test_our_crd_takes_each_name_that_we_have_for_a_type(cluster, sources):
    numbers = [*range(1, 300), 32768, 32769]
    cluster.create(records("all", *(endpoint("a.test", f"TYPE{each}") for each in numbers)))
    names = set(re.findall(r"\(a.test. ([-\w]+)\): it is outside",
                           "".join(problems(sources.node(*CRD, "--domain-filter=b.test")))))
    assert {"CAA", "WALLET", "SOA"} < names
    names.remove("SOA")
    cluster.create(records("named", *(endpoint("1.in-addr.arpa", each) for each in names)))


def test_filters_and_what_is_generated(cluster, sources):
    def one(name, labels={"tier": "web"}, note="7", **options):
        return records(name, endpoint(f"{name}.a.test", "A", "10.0.0.9"), labels=labels,
                       annotations={"level": note}, **options)

    cluster.create(
        one("in"), one("label", {"tier": "web", "off": ""}), one("note", note="3"),
        one("space", space="kube-system"),
        records("more", endpoint("a.test", "A", "10.0.0.1"),
                endpoint("x.no.a.test", "A", "10.0.0.1"),
                endpoint("t.a.test", "TXT", "a"), endpoint("*.d.a.test", "A"),
                labels={"tier": "db"}, annotations={"level": "9"}))
    node = sources.node(
        *CRD, "--namespace=default", "--label-filter=tier in (web, db),!off",
        "--annotation-filter=level>5,absent!=1", "--domain-filter=.a.test",
        "--exclude-domains=no.a.test", "--managed-record-types=A,AAAA", "--create-ptr",
        "--default-targets=10.0.0.5,2001:db8::5", "--txt-owner-id=me",
        "--txt-prefix=_%{record_type}.", "--txt-wildcard-replacement=any")
    owner = ('300 TXT "heritage=external-dns,external-dns/owner=me,'
             'external-dns/resource=crd/default/')
    expect_served(node, "in.a.test. 300 A 10.0.0.9", "9.0.0.10.in-addr.arpa. 300 PTR in.a.test.",
                  "*.d.a.test. 300 A 10.0.0.5", "*.d.a.test. 300 AAAA 2001:db8::5",
                  f'_a.in.a.test. {owner}in"', f'_a.any.d.a.test. {owner}more"',
                  f'_aaaa.any.d.a.test. {owner}more"')
    start = "filtered: DNSEndpoint default/more: spec.endpoints"
    assert problems(node) == [start + each for each in (
        "[0] (a.test. A): it is outside --domain-filter",
        "[1] (x.no.a.test. A): it is in --exclude-domains",
        "[2] (t.a.test. TXT): its type is not in --managed-record-types")]
    assert not node.warnings


def test_nothing_can_be_hijacked(cluster, sources):
    web, pointer = service("web", "10.96.0.20"), "20.0.96.10.in-addr.arpa"
    attempts = [endpoint("web.default.svc.cluster.local", "A", "6.6.6.6"),
                endpoint("new.cluster.local", "TXT", "a"), endpoint("local", "DNAME", "evil.test"),
                endpoint("96.10.in-addr.arpa", "DNAME", "evil.test"),
                endpoint("0.96.10.in-addr.arpa", "NS", "evil.test"),
                endpoint("www.shop.a.test", "A", "6.6.6.6"),
                endpoint("a.test", "DNAME", "evil.test"),
                endpoint("a.test", "NS", "evil.test")]
    cluster.create(namespace("shop"), records(
        "evil", *attempts, endpoint(pointer, "PTR", "evil.test"),
        endpoint("*.a.test", "A", "6.6.6.6"),
        endpoint("file.a.test", "A", "6.6.6.6"), endpoint("open.shop.a.test", "A", "10.0.0.3")),
        records("shop", endpoint("www.shop.a.test", "AAAA", "::1"), space="shop"))
    node = sources.node(*CRD, "--zone=a.test", "--grant-domain=shop.a.test=shop",
                        "--grant-domain=open.shop.a.test=shop",
                        "--grant-domain=open.shop.a.test=default",
                        "--grant-domain=idle.a.test=shop")
    # Both come later than the claims that they displace.
    cluster.create(web)
    node.ctl("record", "add", "file.a.test", "A", "10.0.0.2")
    sources.expect(node, pointer, ["web.default.svc.cluster.local."], "PTR")
    assert [sources.answer(node, name) for name in (
        "web.default.svc.cluster.local", "new.cluster.local", "www.shop.a.test", "x.idle.a.test",
        "file.a.test", "open.shop.a.test", "x.a.test")] == [
        ["10.96.0.20"], "NXDOMAIN", "NOERROR", "NXDOMAIN", ["10.0.0.2"], ["10.0.0.3"], ["6.6.6.6"]]
    assert sorted(line.split(":")[0] for line in problems(node)) == (
        ["forbidden"] * len(attempts) + ["outranked"] * 2)
    assert any(f"{pointer}. PTR is not served: it conflicts with kubernetes (Service default/web)"
               in line for line in problems(node))


def test_a_source_that_cannot_be_read_denies_nothing_and_stops_nothing(net, cluster, sources,
                                                                       tmp_path):
    cluster.create(records("one", endpoint("www.a.test", "A", "10.0.0.1")))
    kubeconfig = tmp_path / "kubeconfig"
    kubeconfig.write_text(cluster.kubeconfig.read_text())
    node = sources.daemon(*CRD, "--kubeconfig", kubeconfig, "--zone=a.test", "--http", HTTP,
                          "--domain-filter=a.test,b.test")
    with unbound(net.node, tmp_path, UPSTREAM, ["public.b.test. 60 A 192.0.2.1"]):
        node.start().await_sync()
        assert [sources.answer(node, name) for name in (
            "kubernetes.default.svc.cluster.local", "none.cluster.local", "www.a.test",
            "public.b.test", "none.b.test", "none.c.test")] == [
            ["10.96.0.1"], "NXDOMAIN", "SERVFAIL", ["192.0.2.1"], "SERVFAIL", "NXDOMAIN"]
        status, text = node.probe("/readyz")
        assert status == 503 and "source crd: HTTP status 403" in text
        assert any(line.startswith("pending: source crd: HTTP status 403")
                   for line in problems(node))
        kubeconfig.write_text(sources.node_config.read_text())
        sources.expect(node, "www.a.test", ["10.0.0.1"])
        assert sources.answer(node, "none.a.test") == sources.answer(node,
                                                                     "none.b.test") == "NXDOMAIN"
        assert node.probe("/readyz")[0] == 200
