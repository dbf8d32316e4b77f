"""Contrail under OpenStack: the login, Nova's names, and what its Neutron plugin stores."""
import json

import pytest

from support import contrail
from support.keystone import keystone
from support.net import eventually
from support.vms import ADDRESS, problems

pytestmark = pytest.mark.bpf
NOVA = "/v2.1/servers/detail"
FLAGS = ["--contrail", contrail.URL, "--contrail-interval", 1]


def test_names_come_from_nova_and_outlast_it(net, daemon, host, tmp_path):
    server = {"id": contrail.VM, "name": "web", "status": "SHUTOFF"}
    vm = host.boot(contrail.TAP, bridge="br0")
    with (contrail.config_api(net.node, contrail.cloud(), "a") as api,
          keystone(net.node, tmp_path, [server]) as cloud):
        cloud.faults[NOVA] = 503
        daemon.start(*FLAGS, "--openstack", "test", wrapper=cloud.wrapper)
        vm.expect("host1", ["1.2.3.4"])
        vm.expect(contrail.VM, [ADDRESS[4]])
        cloud.faults.clear()
        vm.expect(contrail.VM, "NXDOMAIN")
        assert vm.get("web") == "NXDOMAIN"

        cloud.issued = api.token = "renewed"
        cloud.servers = [{**server, "name": "My web (2)", "status": "ACTIVE"}]
        vm.expect("my-web-2", [ADDRESS[4]])
        assert vm.get("my-web-2.shop.corp.test") == ["192.0.2.7"]
        assert [each["name"] for each in daemon.ctl("status")["vdns"]["watches"]] == ["contrail"]
        assert problems(daemon) == ""

        cloud.faults[NOVA] = 404
        eventually(lambda: "VMs keep their last names" in problems(daemon), pause=0.1)
        assert vm.get("my-web-2") == [ADDRESS[4]]
        daemon.stop()
        daemon.start(wrapper=cloud.wrapper)
        eventually(lambda: "VMs keep their last names" in problems(daemon), pause=0.1)
        vm.expect("my-web-2", [ADDRESS[4]])


def test_with_no_nova_it_says_that_vms_have_no_names(net, daemon, host, tmp_path):
    vm = host.boot(contrail.TAP, bridge="br0")
    with (contrail.config_api(net.node, contrail.cloud(), "a"),
          keystone(net.node, tmp_path) as cloud):
        daemon.start(*FLAGS, "--openstack", "test", wrapper=cloud.wrapper)
        vm.expect(contrail.VM, [ADDRESS[4]])
        eventually(lambda: "VMs are named by their UUIDs" in problems(daemon))


def test_addresses_name_servers_and_the_negative_ttl(daemon, host, tmp_path):
    def subnet(base, **more):
        return {"subnet": {"ip_prefix": base, "ip_prefix_len": 24}, "addr_from_start": True, **more}

    def option(servers):
        return {"dhcp_option": [{"dhcp_option_name": "6", "dhcp_option_value": servers}]}

    cloud = contrail.cloud("web")
    inner, public = cloud["virtual-network"]
    interface = contrail.refs(cloud["virtual-machine-interface"][0])
    inner["network_ipam_refs"][0]["attr"]["ipam_subnets"] += [
        subnet("10.1.0.0", dns_server_address="198.51.100.1",
               dhcp_option_list=option("198.51.100.1 198.51.100.2")),
        subnet("10.2.0.0", dns_nameservers=["10.2.0.53"]),
        subnet("10.3.0.0", dhcp_option_list=option("0.0.0.0"))]
    cloud["instance-ip"] += [
        contrail.named(flag, instance_ip_address=f"10.0.0.{number}", **{flag: True},
                       virtual_machine_interface_refs=interface)
        for number, flag in enumerate(("service_instance_ip", "service_health_check_ip"), 7)]
    cloud["instance-ip"].append(contrail.named(
        "vip", instance_ip_address="192.0.2.9", virtual_network_refs=contrail.refs(public)))
    cloud["floating-ip"] = [contrail.named(
        "vip:member", parent_type="instance-ip", parent_uuid="id-vip",
        floating_ip_address="192.0.2.9", virtual_machine_interface_refs=interface)]
    for kind, objects in cloud.items():
        daemon.write(f"{kind}.json", json.dumps(contrail.listing(kind, objects)))
    vm = host.boot(contrail.TAP, bridge="br0")
    daemon.start("--dhcp-options", options := tmp_path / "options")

    vm.expect("web", [ADDRESS[4]])
    assert vm.get("web.shop.corp.test") == ["192.0.2.9"] and problems(daemon) == ""
    soa, = vm.ask("missing.corp.test").authority
    assert (soa.ttl, soa[0].minimum) == (2000, 86400)
    assert daemon.ctl("network", "show", "inner")[0]["dns"] == ["10.0.0.2", "10.2.0.2", "10.3.0.2"]
    assert [line.partition("dns-server")[2] for line in options.read_text().splitlines()
            if "inner" in line and "dns-server" in line] == [
        ",10.0.0.2", ",198.51.100.1,198.51.100.2", ",10.2.0.53", ""]
