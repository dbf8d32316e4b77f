"""The arguments of a real ExternalDNS's Deployment: each does its job, or is refused by name."""
import pytest

from support.externaldns import annotated, balancer, ingress, problems, records, served
from support.objects import service
from support.wiredns import endpoint, run

THEIRS = "is a flag of ExternalDNS that wiredns does not take"


def test_an_internal_and_an_external_ingress_for_one_host(sources):
    def add(name, address, spec=None, note=None):
        made = ingress(name, "www.test", f"{name}.test", tls=[f"tls.{name}.test"])
        made["spec"]["ingressClassName"] = spec
        made["metadata"]["annotations"] = {"kubernetes.io/ingress.class": note} if note else {}
        sources.balance(made, address)

    add("a-outer", "192.0.2.1", spec="external")
    add("b-inner", "10.0.0.1", spec="internal")
    add("c-noted", "10.0.0.1", note="older")
    add("d-none", "192.0.2.2")
    classes = ["--source=ingress", "--ingress-class=internal", "--ingress-class=older"]
    node = sources.node(*classes, "--ignore-ingress-tls-spec")
    assert served(node) == [f"{name}.test. 300 A 10.0.0.1"
                            for name in ("b-inner", "c-noted", "www")]
    assert problems(node) == []
    assert served(sources.node(*classes, "--ignore-ingress-rules-spec")) == [
        f"tls.{name}.test. 300 A 10.0.0.1" for name in ("b-inner", "c-noted")]


def test_a_deployments_arguments(cluster, sources):
    sources.balance(annotated(balancer("lb"), hostname="web1.a.test,web.a.test,web2.b.test"),
                    "10.0.0.1", "10.9.0.1", "192.0.2.1", "fd00::1")
    sources.balance(annotated(balancer("brief"), hostname="web3.a.test", ttl="5"), "10.0.0.3")
    sources.balance(annotated(balancer("cloud"), hostname="web4.a.test"), "lb.example")
    sources.balance(annotated(balancer("hidden"), hostname="web5.a.test"), "10.9.0.5")
    cluster.create(annotated(service("plain", "10.96.0.21"), internal_hostname="web6.a.test"))
    node = sources.node(*r"""
        --log-level=info --log-format=text --interval=1m0s --events --source=service
        --policy=sync --registry=noop --provider=inmemory --no-dry-run --no-publish-host-ip
        --service-type-filter=LoadBalancer --service-type-filter=NodePort --min-ttl=1m30s
        --domain-filter=b.test --regex-domain-filter=^(?:web|db)\d+\.a\.test$
        --target-net-filter=10.0.0.0/8 --target-net-filter=fd00::/8
        --exclude-target-net=10.9.0.0/16 --exclude-record-types=AAAA""".split())
    assert served(node) == ["web1.a.test. 90 A 10.0.0.1", "web3.a.test. 5 A 10.0.0.3"]
    assert sorted(line.split(" annotation ")[1] for line in problems(node)) == [
        "(web.a.test.): it does not match --regex-domain-filter",
        "(web1.a.test. AAAA): its type is in --exclude-record-types",
        "(web2.b.test.): it does not match --regex-domain-filter",
        "(web4.a.test. CNAME): its targets are outside --target-net-filter",
        "(web5.a.test. A): its targets are in --exclude-target-net"]
    assert "--domain-filter is ignored, since --regex-domain-filter takes its place" in node.log


def test_no_name_makes_a_regular_expression_slow(cluster, sources):
    cluster.create(records("r", endpoint("a" * 60 + ".test", "A", "10.0.0.1"),
                           endpoint("a" * 60 + ".tesx", "A", "10.0.0.1")))
    node = sources.node("--source=crd", r"--regex-domain-filter=^(a+)+(b|c)$|^(a+)+\.test$")
    assert served(node) == ["a" * 60 + ".test. 300 A 10.0.0.1"]


def test_record_type_overrules_create_ptr(cluster, sources):
    def pointers(node):
        return [line.split()[-1] for line in served(node) if " PTR " in line]

    def asking(made, value):
        return {**made, "providerSpecific": [{"name": "record-type", "value": value}]}

    for number, (name, notes) in enumerate({"yes": {"record_type": "PTR"}, "plain": {},
                                            "no": {"record_type": ""}}.items(), 1):
        sources.balance(annotated(balancer(name), hostname=f"{name}.test", **notes),
                        f"10.0.0.{number}")
    cluster.create(records("r", asking(endpoint("in.test", "A", "10.0.0.4"), "ptr"),
                           endpoint("next.test", "A", "10.0.0.5"),
                           asking(endpoint("out.test", "A", "10.0.0.6"), ""),
                           asking(endpoint("far.test", "A", "192.0.2.1"), "ptr")))
    flags = ["--source=service,crd", "--domain-filter=test,10.in-addr.arpa"]
    node = sources.node(*flags, "--create-ptr", "--no-create-ptr")
    assert pointers(node) == ["yes.test.", "in.test."]
    assert problems(node) == [
        "filtered: DNSEndpoint default/r: record-type (1.2.0.192.in-addr.arpa. PTR): it is outside "
        "--domain-filter"]
    assert sorted(pointers(sources.node(*flags, "--create-ptr"))) == [
        f"{name}.test." for name in ("far", "in", "next", "plain", "yes")]
    assert pointers(sources.node(*flags, "--create-ptr", "--exclude-record-types=PTR")) == []


@pytest.mark.parametrize("flag, complaint", [
    ("--aws-zone-type=public", f"--aws-zone-type {THEIRS}: it is for a DNS provider"),
    ("--no-aws-evaluate-target-health", f"--no-aws-evaluate-target-health {THEIRS}"),
    ("--txt-cache-interval=1h", "reads no registry. Remove it"),
    ("--metrics-address=:7979", "Use --http"), ("--zone-id-filter=Z1", "Use --domain-filter"),
    ("--rfc2136-zone=a.test", "Use --domain-filter"),
    ("--regex-domain-exclusion=x", "--exclude-domains, which takes no regular expression"),
    ("--gateway-listener-sets", f"--gateway-listener-sets {THEIRS}. If you need it, run"),
    ("--source=istio-gateway", "other sources, run it with --webhook"),
    ("--registry=dynamodb", "keeps track of owners itself: remove the flag"),
    ("--policy=upsert-only", "Remove the flag if"), ("--provider=aws", "Remove the flag, and"),
    ("--no-source", "--no-source is not a flag"), ("--no-events=1", "takes no value"),
    ("--interval=soon", '--interval: "soon"'), ("--min-ttl=-1s", '--min-ttl: "-1s"'),
    ("--service-type-filter=Headless", "not one of: ClusterIP, NodePort"),
    ("--regex-domain-filter=(a", "missing closing parenthesis"),
    (r"--regex-domain-filter=(a)\1", "back-reference"),
    ("--target-net-filter=10.0.0.0/33", "the prefix length"),
    ("--gateway-label-filter=a=(", 'at "("'), ("--gateway-namespace=A_B", "--gateway-namespace: ")])
def test_a_refusal_names_the_flag_and_says_what_to_do(flag, complaint):
    done = run("wirednsd", "--check", flag)
    assert done.returncode == 2 and complaint in done.stderr


def test_one_run_names_every_refused_flag():
    done = run("wirednsd", "--check", "--provider=aws", "--aws-zone-type", "public", "--events",
               "--policy", "upsert-only", "--cloudflare-proxied", "--source=service")
    assert (done.returncode, [line.split()[1] for line in done.stderr.splitlines()]) == (
        2, ["--provider:", "--aws-zone-type", "--policy:", "--cloudflare-proxied"])


def test_a_key_of_the_config_file_is_refused_alike(tmp_path):
    (tmp_path / "c.yaml").write_text("cloudflare-proxied: true\naws-zone-type: public\n")
    done = run("wirednsd", "--check", "--config", tmp_path / "c.yaml")
    assert done.returncode == 1 and f'c.yaml:1: "cloudflare-proxied" {THEIRS}' in done.stderr
    assert f'c.yaml:2: "aws-zone-type" {THEIRS}' in done.stderr
