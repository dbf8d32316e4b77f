"""Debian's Keystone and Neutron, driven by the `openstack` client, and VMs on taps."""
import pytest

from support.admin import Admin
from support.net import NODE, eventually
from support.openstack import DOMAIN, KEYSTONE, OpenStack, password_login
from support.vms import ADDRESS, DNS, GATEWAY, SUBNETS, problems

pytestmark = [pytest.mark.long, pytest.mark.as_built]
UPSTREAMS = ["203.0.113.1"]


@pytest.fixture
def cloud(net, tmp_path, monkeypatch):
    (tmp_path / "cloud").mkdir()
    with OpenStack(net.node, tmp_path / "cloud") as made:
        monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(made.clouds_file))
        yield made.start()


def tap_of(port):
    return "tap" + port["id"][:11]


def add_network(cloud, project, domain, **options):
    network = cloud.create("network", project_id=project, dns_domain=domain, **options)["id"]
    cloud.create("subnet", project_id=project, network_id=network, cidr=SUBNETS[4], ip_version=4)
    return network


def add_port(cloud, project, network, address, **options):
    return cloud.create("port", project_id=project, network_id=network,
                        fixed_ips=[{"ip_address": address}], **options)


def expect_from_kernel(daemon, vm, name, wanted, kind="A"):
    def is_hit():
        before = daemon.counters()["kernel"]
        return (vm.get(name, kind, GATEWAY[4], seconds=0.5) == wanted and
                daemon.counters()["kernel"] > before)

    eventually(is_hit, 60, 0.05)


def await_error(daemon, text):
    eventually(lambda: text in (daemon.ctl("status")["vdns"]["watches"][0]["error"] or ""), 60, 0.2)


def check_names(cloud, daemon, host, blue, port, vm):
    expect_from_kernel(daemon, vm, "db.corp.test", [ADDRESS[4]])
    expect_from_kernel(daemon, vm, f"db.{DOMAIN}", [ADDRESS[4]])
    expect_from_kernel(daemon, vm, "5.0.0.10.in-addr.arpa", ["db.corp.test."], "PTR")
    # The DHCP port's address is served too, and the DHCP agent still answers ARP for it.
    add_port(cloud, blue, port["network_id"], DNS[4], device_owner="network:dhcp")
    daemon.namespace.ip(f"address add {DNS[4]} dev {vm.dev}")
    eventually(lambda: vm.get("db", seconds=0.5) == [ADDRESS[4]], 60, 0.2)

    # Another project has the same domain and subnet, on a network that it shares with the first.
    red = cloud.run("project create red")["id"]
    shared = add_network(cloud, red, "corp.test.", shared=True)
    other = host.boot(tap_of(add_port(cloud, red, shared, ADDRESS[4], dns_name="mail")),
                      bridge="br0")
    daemon.namespace.ip(f"address add {GATEWAY[4]}/24 dev br0 noprefixroute")
    add_port(cloud, blue, shared, "10.0.0.6", dns_name="guest")
    outside = cloud.create("network", **{"router:external": True})["id"]
    cloud.create("subnet", network_id=outside, cidr="192.0.2.0/24", ip_version=4)
    floating = cloud.run(f"floating ip create --dns-name www --dns-domain shop.test. {outside}",
                         "blue")
    expect_from_kernel(daemon, vm, "www.shop.test", [floating["floating_ip_address"]])
    expect_from_kernel(daemon, vm, "guest.corp.test", ["10.0.0.6"])
    expect_from_kernel(daemon, other, "mail.corp.test", [ADDRESS[4]])
    daemon.settle()
    assert vm.get("mail.corp.test") == UPSTREAMS
    for name in ("db.corp.test", "guest.corp.test", f"guest.{DOMAIN}", "www.shop.test"):
        assert other.get(name, server=GATEWAY[4]) == UPSTREAMS
    assert problems(daemon) == ""


def check_admin_tokens(cloud, admin):
    reply = admin.request("GET", "/session", token=cloud.token())
    assert reply.status == 200 and "admin" in reply.json["caller"]
    assert admin.request("GET", "/session", token=cloud.token("blue")).status in (401, 403)
    assert admin.request("GET", "/session", token="gAAAAAB-made-up").status == 401


def test_a_vms_names_follow_neutron(net, cloud, daemon, host, tmp_path):
    def logins():
        return sum(line.startswith("wiredns/") and "POST" in line and line.endswith("201")
                   for line in cloud.log("keystone").splitlines())

    blue, admin = cloud.add_member("blue"), Admin(net.node, tmp_path)
    flags = ["--listen", NODE[4], *admin.flags, "--neutron-interval", 1, "--openstack"]
    cloud.run("user create --password dns dns")
    cloud.run("role add --user dns --project admin admin")
    cloud.add_cloud("dns", password_login("dns", "admin"))
    daemon.start(*flags, "dns")
    cloud.run("network create --dns-domain corp.test. web", "blue")
    subnet = cloud.run(f"subnet create --network web --subnet-range {SUBNETS[4]} web", "blue")
    port = cloud.run(f"port create --network web --fixed-ip ip-address={ADDRESS[4]} "
                     "--device-owner compute:nova --dns-name db db", "blue")
    vm = host.boot(tap_of(port))
    check_names(cloud, daemon, host, blue, port, vm)
    check_admin_tokens(cloud, admin)
    eventually(lambda: daemon.findings("openstack") == ["ok"], 60, 0.2)
    peer = add_port(cloud, blue, port["network_id"], "10.0.0.7", dns_name="cache")["id"]
    expect_from_kernel(daemon, vm, "cache.corp.test", ["10.0.0.7"])
    # A token lasts 30 seconds here.
    eventually(lambda: logins() > 1, 60, 0.2)
    cloud.run(f"port set --dns-name sql {port['id']}", "blue")
    expect_from_kernel(daemon, vm, "sql.corp.test", [ADDRESS[4]])
    expect_from_kernel(daemon, vm, "db.corp.test", UPSTREAMS)

    # A member sees only its own project: here, one that has no ports.
    cloud.run("role add --user dns --project admin member")
    cloud.run("role remove --user dns --project admin admin")
    cloud.run(f"port delete {peer}", "blue")
    await_error(daemon, "user dns sees only project admin")
    assert daemon.findings("openstack") == ["failure"]
    assert vm.get("sql.corp.test") == [ADDRESS[4]] and vm.get("cache.corp.test") == ["10.0.0.7"]

    daemon.stop()
    cloud.add_cloud("dns", password_login("nobody", "admin"))
    daemon.start()
    await_error(daemon, 'Keystone refuses the login: check cloud "dns"')
    expect_from_kernel(daemon, vm, "cache.corp.test", ["10.0.0.7"])
    credential = cloud.run("application credential create dns")
    cloud.add_cloud("dns", {"auth_type": "v3applicationcredential", "auth": {
        "auth_url": f"{KEYSTONE}/v3", "application_credential_id": credential["id"],
        "application_credential_secret": credential["secret"]}})
    expect_from_kernel(daemon, vm, "cache.corp.test", UPSTREAMS)
    assert credential["secret"] not in daemon.log

    daemon.stop()
    cloud.add_cloud("dns", {"auth_type": "v3applicationcredential", "auth": {
        "auth_url": KEYSTONE, "application_credential_name": "dns", "username": "admin",
        "application_credential_secret": credential["secret"]}})
    daemon.start()
    cloud.run(f"subnet set --dns-nameserver 192.0.2.53 {subnet['id']}", "blue")
    eventually(lambda: "its VMs ask 192.0.2.53 first" in problems(daemon), 60, 0.2)
    cloud.run(f"port delete {port['id']}", "blue")
    eventually(lambda: daemon.ctl("status")["vdns"]["links"] == 1, 60, 0.2)
    eventually(lambda: vm.get("sql.corp.test", seconds=0.5) is None)
