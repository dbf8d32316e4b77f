"""The DNS resource from a file, and the node resolver."""
import pytest

from support.certificates import Authority
from support.net import INTERCEPTED, NODE, eventually
from support.objects import documents, service, write_kubeconfig
from support.openshift import ca_bundle, dns_resource, over_tls, server
from support.queries import ask, data, rcode
from support.servers import reply_with, scripted, unbound
from support.wiredns import UPSTREAM, run

SECOND = "127.0.0.54"
MARKER = "# openshift-generated-node-resolver"
REGISTRY = "image-registry.openshift-image-registry.svc"


def routes(daemon):
    return [(row["zone"], row["upstream"], row["policy"]) for row in daemon.ctl("upstream", "show")]


def test_every_field_is_applied_live(net, daemon, tmp_path):
    authority = Authority(tmp_path / "pki")
    daemon.write("dns.json", documents(dns_resource()))
    daemon.write("web.json", documents(service("web", "172.30.0.20")))
    daemon.start("--listen", NODE[4], "--attach", "veth0", "--forward", "own.test=127.0.0.9")
    before = routes(daemon)
    daemon.write("dns.json", documents(dns_resource(
        {"clusterIP": INTERCEPTED[4], "clusterDomain": "ocp.test"},
        servers=[server("corp.test", SECOND, transportConfig=over_tls()),
                 server("own.test", "127.0.0.8"),
                 server("lab.test", "127.0.0.7:5353", "::1", policy="RoundRobin")],
        upstreamResolvers={"protocolStrategy": "TCP", "upstreams": [
            {"type": "Network", "address": SECOND, "port": 53}, {"type": "SystemResolvConf"},
            {"type": "Network", "address": SECOND}]},
        cache={"positiveTTL": "1m0.4s", "negativeTTL": "9600ms"}, logLevel="Debug")))
    records = ["a.corp.test. 600 A 192.0.2.1", "a.test. 600 A 192.0.2.2"]
    with unbound(net.node, tmp_path, SECOND, records, authority.issue("dns", hosts="DNS:dns.test")):
        eventually(lambda: "openshift-config/trusted is missing" in daemon.log)
        assert rcode(ask(net.pod, NODE[4], "a.corp.test")) == "SERVFAIL"
        daemon.write("ca.json", documents(ca_bundle(authority)))
        eventually(lambda: data(ask(net.pod, NODE[4], "a.corp.test")) == ["192.0.2.1"])
        assert ask(net.pod, NODE[4], "a.test").answer[0].ttl == 60
        assert ask(net.pod, NODE[4], "none.test").authority[0].ttl == 10
    assert routes(daemon) == [
        (".", f"tcp://{SECOND}:53", "sequential"), (".", f"tcp://{UPSTREAM}:53", "sequential"),
        ("own.test.", "127.0.0.9:53", "sequential"),
        ("corp.test.", f"tls://{SECOND}:853#dns.test", "random"),
        ("lab.test.", "127.0.0.7:5353", "round-robin"), ("lab.test.", "[::1]:53", "round-robin")]
    assert "none.test. A: NXDOMAIN" in daemon.log and "a.test. A: NOERROR" not in daemon.log
    daemon.ctl("link", "attach", "veth0")
    with daemon.counting(kernel=1):
        assert data(ask(net.pod, INTERCEPTED[4], "web.default.svc.ocp.test")) == ["172.30.0.20"]

    daemon.write("dns.json", documents(dns_resource(logLevel="Loud")))
    eventually(lambda: 'DNS default: spec: logLevel: "Loud" is not one of' in daemon.log)
    assert len(routes(daemon)) == 6
    (daemon.records / "dns.json").unlink()
    eventually(lambda: routes(daemon) == before and
               data(ask(net.pod, NODE[4], "web.default.svc.cluster.local")))
    assert daemon.ctl("status")["intercept"] == []


@pytest.mark.parametrize("spec, message", [
    ({"servers": [server("a", "dns.example")]}, 'upstreams[0]: "dns.example" is not an IP address'),
    ({"servers": [server("a", "::1"), server("a", "::2")]},
     "servers[1]: zones[0]: the zone a. has"),
    ({"servers": [server("*.a", "::1")]}, "zones[0]: *.a. is a wildcard"),
    ({"servers": [server("a", *(f"::{n}" for n in range(1, 17)))]}, "at most 15"),
    ({"servers": [server("a")]}, "forwardPlugin.upstreams is missing"),
    ({"servers": {}}, "servers must be a list"),
    ({"servers": [server("a", "::1", transportConfig={"transport": "TLS"})]}, "serverName is miss"),
    ({"upstreamResolvers": {"transportConfig": over_tls()}}, "cannot be asked over TLS"),
    ({"upstreamResolvers": {"upstreams": [{"type": "Network"}]}}, "address is missing"),
    ({"upstreamResolvers": {"protocolStrategy": "UDP"}}, "protocolStrategy"),
    ({"cache": {"positiveTTL": "30"}}, 'cache.positiveTTL: "30" is not a duration')])
def test_a_bad_resource_is_refused(tmp_path, spec, message):
    (tmp_path / "dns.json").write_text(documents(dns_resource(**spec)))
    done = run("wirednsd", "--check", "--records", tmp_path)
    assert done.returncode == 1 and "dns.json:1: DNS default: spec: " in done.stderr
    assert message in done.stderr


def test_a_misspelt_kind_is_pointed_out(tmp_path):
    (tmp_path / "dns.json").write_text(
        documents({**dns_resource(servers=[server("a", "::1")]), "kind": "DNSes"}))
    assert "is it meant to be DNS?" in run("wirednsd", "--check", "--records", tmp_path).stderr


@pytest.mark.parametrize("flags", [["--upstream", SECOND],
                                   ["--upstream", "cluster", "--cluster-dns", SECOND]])
def test_the_clusters_dns_forwards_by_itself(net, daemon, flags):
    daemon.write("dns.json", documents(dns_resource(
        {"clusterIP": SECOND}, servers=[server("corp.test", "127.0.0.9")],
        upstreamResolvers={"upstreams": [{"type": "Network", "address": "127.0.0.9"}]})))
    daemon.start("--listen", NODE[4], *flags)
    with scripted(net.node, SECOND, lambda asked, _: [reply_with(asked)]):
        assert ask(net.pod, NODE[4], "a.corp.test").answer and ask(net.pod, NODE[4], "a.b").answer


def test_the_tenth_address_of_the_service_network(net, daemon):
    daemon.start("--service-cidr", "10.96.0.0/12", "--service-cidr", "fd00:96::/112", "--zone", "z",
                 "--attach", "veth0")
    assert {rcode(ask(net.pod, address, "a.z")) for address in INTERCEPTED.values()} == {"NXDOMAIN"}


def test_a_bind_mounted_hosts_file(daemon, tmp_path):
    def registry(*addresses):
        return documents(service("image-registry", *addresses, space="openshift-image-registry"))

    def line(address):
        return f"{address} {REGISTRY} {REGISTRY}.cluster.local {MARKER}\n".encode()

    real, inside = tmp_path / "hosts", tmp_path / "mounted"
    head, tail = b"127.0.0.1\tlocalhost\r\n\xff\0\n", f"10.0.0.1 {REGISTRY} # mine".encode()
    real.write_bytes(head + line("172.30.0.1") + tail)
    inside.touch()
    daemon.write("registry.json", registry("172.30.0.5", "fd02::5"))
    daemon.start("--hosts-file", inside, wrapper=[
        "unshare", "--mount", "sh", "-c", f'mount --bind {real} {inside} && exec "$@"', "sh"])
    eventually(lambda: real.read_bytes() == head + line("172.30.0.5") + line("fd02::5") + tail)
    daemon.write("registry.json", documents(service("other", "172.30.0.9")))
    eventually(lambda: real.read_bytes() == head + tail)
    daemon.write("registry.json", registry("172.30.0.6"))
    eventually(lambda: real.read_bytes() == head + tail + b"\n" + line("172.30.0.6"))


def test_the_hosts_file_is_shared_with_the_node_resolver(daemon, tmp_path):
    def line(address, name=REGISTRY, marker=MARKER):
        return f"{address} {name} {name}.cluster.local {marker}\n"

    def registry(*addresses):
        daemon.write("registry.json", documents(
            service("image-registry", *addresses, space="openshift-image-registry")))

    def node_resolver(*lines):
        """A round of OpenShift's script, which has one family only. Returns whether it wrote."""
        before = hosts.read_text()
        kept = [each for each in before.splitlines(True) if MARKER not in each]
        return (after := "".join([*kept, *lines])) != before and bool(hosts.write_text(after))

    def expect(*lines):
        eventually(lambda: hosts.read_text() == "".join([head, *lines]))

    (hosts := tmp_path / "hosts").write_text(head := "127.0.0.1 localhost\n")
    own, other = "# wiredns-generated", line("172.30.0.9", "other.default.svc")
    registry("172.30.0.5", "fd02::5")
    daemon.start("--hosts-file", hosts)
    expect(line("172.30.0.5"), line("fd02::5"))
    assert node_resolver(line("172.30.0.5"), other)
    registry("172.30.0.5", "fd02::6")
    expect(line("fd02::6", marker=own), line("172.30.0.5"), other)
    assert not node_resolver(line("172.30.0.5"), other)

    # A new daemon knows too, and does not leave a wrong line for a resolver that may have gone.
    daemon.stop()
    registry("172.30.0.7", "fd02::6")
    daemon.start("--hosts-file", hosts)
    expect(line("172.30.0.7", marker=own), line("fd02::6", marker=own), other)
    assert node_resolver(line("172.30.0.7"), other)
    registry("172.30.0.7", "fd02::7")
    expect(line("fd02::7", marker=own), line("172.30.0.7"), other)
    assert not node_resolver(line("172.30.0.7"), other)


def test_hosts_lines_stay_until_the_first_sync_and_a_failure_is_shown(net, daemon, tmp_path):
    (tmp_path / "hosts").write_text(text := f"172.30.0.1 a.b.svc a.b.svc.cluster.local {MARKER}\n")
    kubeconfig = write_kubeconfig(tmp_path / "config", {"server": "https://127.0.0.1:1"}, {})
    daemon.start("--hosts-file", tmp_path / "hosts", "--hosts-service", "a.b.svc",
                 "--kubeconfig", kubeconfig).settle()
    daemon.stop()
    assert (tmp_path / "hosts").read_text() == text
    daemon.start("--hosts-file", tmp_path)
    assert "Is a directory" in eventually(
        lambda: daemon.ctl("status")["openshift"]["hosts_file_error"])
