"""--openstack against scripted services. test_openstack.py has the real ones."""
import json
import select
import socket
import ssl

import pytest

from support import scripted_neutron as neutron
from support.certificates import Authority
from support.net import NODE, eventually
from support.queries import ask, data
from support.scripted_neutron import port
from support.vms import ADDRESS, GATEWAY, problems, run
from support.wiredns import run as run_program

SECRET = "hunter2"
LOGIN = {"auth_url": neutron.URL, "username": "dns", "password": SECRET, "project_name": "service"}
FLAGS = ("--listen", NODE[4], "--openstack", "test", "--neutron-interval", 1,
         "--host-name", "compute1.example")
UPSTREAMS = ["203.0.113.1"]


@pytest.fixture
def clouds(tmp_path, monkeypatch):
    """Writes the cloud `test` where a user's own clouds.yaml is looked for."""
    def write(auth=LOGIN, **settings):
        path.write_text(json.dumps({"clouds": {"test": {
            "auth": auth, "region_name": "Two", "interface": "internal", **settings}}}))
        return path

    (path := tmp_path / "openstack/clouds.yml").parent.mkdir()
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.delenv("OS_CLIENT_CONFIG_FILE", raising=False)
    return write


def poll(daemon):
    return daemon.ctl("status")["vdns"]["watches"][0]


def test_what_is_not_supported_is_refused_by_name(daemon, clouds):
    def refusal():
        done = run_program(*daemon.command("--check", "--openstack", "test"))
        assert done.returncode and SECRET not in done.stderr + done.stdout
        return done.stderr

    for auth, settings, reason in [
            (LOGIN, {"auth_type": "v3oidcpassword"}, "auth_type v3oidcpassword is not supported"),
            (LOGIN, {"profile": "vexxhost"}, "profile is not supported"),
            (LOGIN, {"verify": "maybe"}, "verify: "),
            ({**LOGIN, "system_scope": "all"}, {}, "system_scope is not supported"),
            ({**LOGIN, "project_name": None}, {}, "auth.project_name is missing"),
            ({**LOGIN, "auth_url": f"http://dns:{SECRET}@127.0.0.1"}, {}, "auth.auth_url: "),
            ({**LOGIN, "auth_url": f"{neutron.URL}/v2.0/"}, {}, "v2.0 API is not supported")]:
        path = clouds(auth, **settings)
        assert reason in refusal()
    path.write_text(f"clouds:\n  test:\n    password: *{SECRET}\n")
    assert f"{path}:3: this is not valid YAML" in refusal()
    path.write_text("clouds: {other: {region_name: One}}")
    assert f'{path} has no cloud "test"' in refusal()


@pytest.mark.threads
def test_tenants_get_only_their_own_names(net, daemon, host, clouds, tmp_path):
    authority, tls = Authority(tmp_path / "ca"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*authority.issue("api", hosts="IP:127.0.0.1"))
    path = clouds({"auth-url": f"https://127.0.0.1:{neutron.PORT}/v3/", "username": "dns",
                   "tenant_name": "service", "domain_name": "Ops", "user_domain_id": "ldap"},
                  cacert=str(authority.certificate), interface=None, endpoint_type="internalURL",
                  region_name=None, regions=["Two", "One"])
    path.with_name("secure.yaml").write_text("clouds: {test: {auth: {password: 0123}}}")
    lists = neutron.cloud()
    del lists["floatingips"]  # as with no routers
    neutron.add_network(lists, "physical", **{"provider:physical_network": "physnet1"})
    neutron.add_network(lists, "appliance", dns_domain="a." * 100)
    lists["ports"] += [
        port(3, "web", address="10.0.0.7"), port(4, "web", "red", address="10.0.0.8"),
        port(5, "www", address="10.0.0.9", dns_domain="bank.test."),
        port(6, "far", network="physical", status="ACTIVE", **{"binding:host_id": "compute1"}),
        port(7, "firewall", network="appliance", address=GATEWAY[4]),
        port(8, "", "red", address="10.0.0.3", device_owner="network:dhcp"),
        port(9, "bare", fixed_ips=[]), port(10, "old", address="10.0.0.10", dns_assignment=None)]
    vm = host.boot(neutron.TAP)
    with neutron.serving(net.node, lists, tls) as api:
        daemon.start(*FLAGS)
        vm.expect("db.blue.test", [ADDRESS[4]], server=GATEWAY[4])
    daemon.settle()
    assert api.logins[0]["auth"] == {
        "identity": {"methods": ["password"], "password": {"user": {
            "name": "dns", "domain": {"id": "ldap"}, "password": "0123"}}},
        "scope": {"project": {"name": "service", "domain": {"name": "Ops"}}}}

    def get(name):
        return sorted(vm.get(name, server=GATEWAY[4]))

    assert get("web") == get("web.cloud.test") == ["10.0.0.6", "10.0.0.7"]
    assert get("www.bank.test") == ["10.0.0.9"] and get("host-10-0-0-10") == ["10.0.0.10"]
    networks = {each["name"].split(":", 1)[1]: each.get("gateways") or []
                for each in daemon.ctl("network", "show")}
    assert networks == {"blue:web": ["10.0.0.1", "10.0.0.2"], "red:web": ["10.0.0.1", "10.0.0.2"],
                        "blue:physical": [], "blue:appliance": []}
    for reason in ("subnet physical, from openstack: it has no DHCP port", "subnet appliance",
                   "there is no link tap00000006-00", "it has no fixed address"):
        assert reason in problems(daemon)
    assert "invalid" not in problems(daemon)

    # A visible server shows its own domain, and nothing else that a tenant chose.
    run(daemon, "vdns set openstack:blue external on",
        "vdns set openstack:blue.web external on ttl 77",
        "record add db A 10.0.0.99 vdns openstack:blue.web")
    assert get("db") == ["10.0.0.99"] and "db.blue.test. is not served" in problems(daemon)
    assert data(ask(net.pod, NODE[4], "www.blue.test")) == ["10.0.0.9"]
    for name in ("www.bank.test", "web.cloud.test", "5.0.0.10.in-addr.arpa"):
        assert data(ask(net.pod, NODE[4], name)) == UPSTREAMS
    # In a server that the operator gives to both, the older port's project has the name.
    run(daemon, "vdns add both domain both.test", "ipam set openstack:blue:web vdns both",
        "ipam set openstack:red:web vdns both")
    assert get("web.both.test") == ["10.0.0.6", "10.0.0.7"]
    assert get("www.bank.test") == UPSTREAMS
    assert "web.both.test. is not served for openstack:red:web:" in problems(daemon)
    assert "comes from openstack" in daemon.error("vm", "set", lists["ports"][0]["id"],
                                                  "hostname", "other")
    run(daemon, "ipam del openstack:blue:web", "vdns del openstack:blue.web recursive")
    assert get("db.cloud.test") == get("db") == [ADDRESS[4]]


@pytest.mark.long
def test_a_partial_poll_removes_nothing(net, daemon, host, clouds):
    clouds()
    vm = host.boot(neutron.TAP)
    with (neutron.serving(net.node, neutron.cloud()) as api,
          net.node.server(neutron.ELSEWHERE, neutron.PORT, socket.SOCK_STREAM) as elsewhere):
        elsewhere.listen()
        daemon.start(*FLAGS)
        vm.expect("web.blue.test", ["10.0.0.6"], server=GATEWAY[4])
        endless = {"ports": [], "ports_links": [{"rel": "next"}]}
        for fault, reason in [(lambda body: (503, body), "/v2.0/ports: HTTP status 503"),
                              (lambda body: (404, body), "status 404"),
                              (lambda body: (200, body[:-9]), "is not JSON"),
                              (lambda _: (200, {}), "not a list"),
                              (lambda _: (200, endless), "has no end"),
                              (lambda body: (401, body), "status 401")]:
            api.fault = fault
            eventually(lambda: reason in (poll(daemon)["error"] or ""), pause=0.1)
            assert vm.get("web.blue.test", server=GATEWAY[4]) == ["10.0.0.6"]
        assert len(api.logins) > 1
        del api.lists["ports"][2]
        api.fault = None
        vm.expect("web.blue.test", UPSTREAMS, server=GATEWAY[4])
        assert not select.select([elsewhere], [], [], 0)[0]
    assert SECRET not in daemon.log and neutron.TOKEN not in daemon.log


@pytest.mark.long
@pytest.mark.as_built
def test_ten_thousand_ports(net, daemon, host, clouds):
    clouds()
    lists = neutron.cloud()
    for number in range(1000):
        neutron.add_network(lists, f"n{number}", f"p{number // 4}", dns_domain="blue.test.")
        lists["ports"] += [port(10 * number + 10 + each, f"vm{number}-{each}", f"p{number // 4}",
                                f"n{number}", f"10.0.0.{each + 10}") for each in range(10)]
    vm = host.boot("tap00002719-00")
    with neutron.serving(net.node, lists) as api:
        api.page_size = 1000
        daemon.start(*FLAGS[:4])
        eventually(lambda: daemon.ctl("status")["vdns"]["virtualinterfaces"] == 10002, 120, 0.2)
    vm.expect("vm999-0", ["10.0.0.10"], server=GATEWAY[4])
    vm.expect("vm996-1.blue.test", ["10.0.0.11"], server=GATEWAY[4])
    assert vm.get("vm995-1.blue.test", server=GATEWAY[4]) == UPSTREAMS
    assert problems(daemon) == ""
