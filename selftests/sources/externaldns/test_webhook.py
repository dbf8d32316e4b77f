"""ExternalDNS's webhook protocol, on a host with no cluster."""
import functools

import pytest

from support.externaldns import MEDIA_TYPE, call_webhook, problems, served
from support.former import outcome
from support.net import NODE, eventually
from support.wiredns import endpoint, run

pytestmark = pytest.mark.threads
WWW = {**endpoint("www.a.test", "A", "10.0.0.1", "10.0.0.2", ttl=60), "setIdentifier": "blue",
       "labels": {"owner": "me"}, "providerSpecific": [{"name": "weight", "value": "1"}]}
OWNER = endpoint("a-www.a.test", "TXT", '"heritage=external-dns,external-dns/owner=me"')


@pytest.fixture
def call(net, daemon):
    daemon.start("--listen", NODE[4], "--attach", "veth0", "--webhook", "127.0.0.1:8888",
                 "--zone=a.test", "--order=fixed", "--domain-filter=a.test,.b.test,local",
                 "--exclude-domains=no.a.test")
    return functools.partial(call_webhook, net.node)


def test_the_protocol(net, daemon, call):
    assert call("GET", "/") == (200, MEDIA_TYPE, {"include": ["a.test", ".b.test", "local"],
                                                  "exclude": ["no.a.test"]})
    assert call("GET", "/records") == (200, MEDIA_TYPE, [])
    assert call("POST", "/adjustendpoints", [WWW]) == (200, MEDIA_TYPE, [WWW])
    assert call("POST", "/adjustendpoints", "null") == (200, MEDIA_TYPE, [])
    assert call("POST", "/records", {"create": [WWW, OWNER], "delete": None}) == (204, None, "")
    with daemon.counting(kernel=1):
        assert outcome(net.pod, NODE[4], "www.a.test") == WWW["targets"]
    assert call("GET", "/records") == (200, MEDIA_TYPE, [WWW, OWNER])

    moved, green = {**WWW, "targets": ["10.0.0.3"]}, {**WWW, "setIdentifier": "green"}
    assert call("POST", "/records",
                {"UpdateOld": [WWW], "UpdateNew": [moved], "Create": [green]})[0] == 204
    assert outcome(net.pod, NODE[4], "www.a.test") == ["10.0.0.3", "10.0.0.1", "10.0.0.2"]
    daemon.kill()
    daemon.start()
    assert call("POST", "/records", {"delete": [{**green, "dnsName": "WWW.a.test."}]})[0] == 204
    assert call("GET", "/records")[2] == [moved, OWNER]
    assert served(daemon, "webhook") == [f"a-www.a.test. 300 TXT {OWNER['targets'][0]}",
                                         "www.a.test. 60 A 10.0.0.3"]
    assert call("POST", "/records", {})[0] == 204 and problems(daemon) == []


def test_what_is_ignored_or_displaced_is_said(daemon, call):
    assert call("POST", "/records", {"Create": [WWW], "update": [WWW], "endpoints": []})[0] == 204
    eventually(lambda: 'the keys ["update","endpoints"] of a change are ignored' in daemon.log)
    done = daemon.try_ctl("record", "add", "www.a.test", "A", "10.0.0.9")
    assert done.returncode == 0 and "www.a.test. A from webhook is not served" in done.stderr
    assert not daemon.try_ctl("record", "add", "www.a.test", "TXT", "x").stderr
    daemon.ctl("record", "del", "www.a.test")
    assert len(served(daemon, "webhook")) == 2
    for flag in ("--check", "--dump"):
        assert "webhook.json are left out" in run("wirednsd", flag, "--state-dir",
                                                  daemon.state).stderr


def test_bad_requests(call):
    for method, path, body in (
            ("POST", "/", "{}"), ("PUT", "/records", "{}"), ("DELETE", "/records", None),
            ("GET", "/adjustendpoints", None), ("POST", "/records", ""), ("POST", "/records", "{"),
            ("POST", "/records", "{} x"), ("POST", "/records", []),
            ("POST", "/records", {"create": [1]}),
            ("POST", "/records", {"create": [{"targets": "a"}]}), ("POST", "/adjustendpoints", {}),
            ("POST", "/adjustendpoints", "[" * 100),
            ("POST", "/adjustendpoints", "[" + "0," * 3000001)):
        assert call(method, path, body)[0] == 400, (method, path)
    assert call("POST", "/records", "{}".ljust(32 << 20))[0] == 204
    assert call("POST", "/records", "{}".ljust((32 << 20) + 1))[0] == 413
    assert call("GET", "/other")[0] == 404
    assert call("POST", "/records", {"create": [WWW]}, Origin="https://a.example")[0] == 403
    for host in ("rebound.example:8888", "localhost.example", "127.0.0.1.example"):
        assert call("GET", "/records", Host=host)[0] == 403
        assert call("POST", "/records", {"create": [WWW]}, Host=host)[0] == 403
    for host in ("localhost:8888", "LocalHost.", "127.0.0.1:8888", "[::1]:8888"):
        assert call("GET", "/", Host=host)[0] == 200
    assert call("GET", "/records")[2] == []


def test_no_endpoint_fails_a_change(daemon, call):
    for bad, cause in ((endpoint("x.a.test", "A", "no address"), "targets[0]"),
                       (endpoint("x.cluster.local", "A", "10.0.0.1"), "in the cluster domain"),
                       (endpoint("x.a.test", "NOTYPE", "a"), "NOTYPE"), ({}, "dnsName is missing"),
                       (endpoint("x.a.test", "TXT", "a" * 4097), "longer than 4096")):
        assert call("POST", "/records", {"create": [bad, WWW]})[0] == 204
        assert call("GET", "/records")[2] == [bad, WWW] and len(served(daemon, "webhook")) == 2
        assert cause in str(problems(daemon))
        assert call("POST", "/records", {"delete": [bad, WWW]})[0] == 204
        assert served(daemon, "webhook") == problems(daemon) == []


def test_damaged_storage_fails_a_change_and_loses_nothing(daemon, call):
    call("POST", "/records", {"create": [WWW]})
    before = served(daemon, "webhook")
    (daemon.state / "webhook.json").rename(daemon.state / "kept")
    (daemon.state / "webhook.json").write_text('{"format": 1, "endp')
    assert call("GET", "/records")[0] == call("POST", "/records", {"create": [OWNER]})[0] == 500
    assert served(daemon, "webhook") == before
    daemon.stop()
    assert "webhook.json is damaged" in problems(daemon.start())[0]
    (daemon.state / "kept").rename(daemon.state / "webhook.json")
    assert call("GET", "/records")[2] == [WWW]
    eventually(lambda: served(daemon, "webhook") == before and not problems(daemon))


def test_what_can_never_be_served_is_left_out_of_the_plan(daemon, call):
    aliases = [{**endpoint("c.a.test", "CNAME", f"{name}.example"), "setIdentifier": name}
               for name in "ab"]
    assert call("POST", "/adjustendpoints",
                [endpoint("x.a.test", "A", "bad"), WWW, *aliases])[2] == [WWW, *aliases]
    eventually(lambda: len(problems(daemon)) == 1)
    # The registry's record for a domain's own name is outside that domain.
    outside = [endpoint("a-a.test", "TXT", "owner")]
    assert call("POST", "/records", {"create": outside})[0] == 204
    assert call("GET", "/records")[2] == outside and served(daemon, "webhook") == []


@pytest.mark.parametrize("flags, complaint", [
    ("--webhook 0.0.0.0:8888", "only on a loopback"),
    ("--webhook :8888 --kubeconfig a", "needs --controller"),
    ("--source crd", "needs a cluster"), ("--source node", "not one of: crd, service, ingress"),
    ("--once", "need a --source"), ("--policy upsert-only", "only policy is sync"),
    ("--provider aws", "only provider is inmemory"), ("--label-filter a=(", 'at "("'),
    ("--fqdn-template {{.Name|toUpper}}", '"toUpper" is not supported'),
    ("--grant-domain a.test", "is not DOMAIN=NAMESPACE"), ("--domain-filter *.test", "wildcard"),
    ("--txt-prefix a --txt-suffix b", "exclude each other"), ("--merge-targets maybe", "maybe")])
def test_bad_flags_are_refused_by_name(flags, complaint):
    done = run("wirednsd", *flags.split())
    assert done.returncode == 2 and complaint in done.stderr
