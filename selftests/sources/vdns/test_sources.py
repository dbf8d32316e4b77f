"""The ways in, but for the API: files, Contrail, and what wirednsctl stored."""
import json

import pytest

from support import contrail
from support.former import outcome
from support.net import NODE, eventually
from support.queries import lines
from support.vms import (ADDRESS, add_network, add_tenant, documents, instance, problems, run,
                         vdns_object)
from support.wiredns import TOP, run as run_program

pytestmark = [pytest.mark.threads, pytest.mark.bpf]


def field(daemon, word, key):
    return {row["name"]: row.get(key) for row in daemon.ctl(word, "show")}


def test_the_example(daemon, host):
    daemon.write("vdns.yaml", (TOP / "manifests/examples/vdns/shop.yaml").read_text())
    assert run_program("wirednsd", "--check", "--records", daemon.records).returncode == 0
    daemon.start()
    vm = host.vm("a", "front")
    assert lines(vm.ask("www.shop.test").answer) == [
        "www.shop.test. 60 CNAME web1.shop.test.", "web1.shop.test. 60 A 10.0.0.5"]
    assert vm.get("web1.sales.shop.test") == ["198.51.100.7"] and problems(daemon) == ""


def test_a_bad_object_is_named_and_keeps_its_last_good_version(daemon, host):
    def write(**spec):
        daemon.write("vm.yaml", documents(vdns_object("VirtualInterface", "b", **spec)))

    daemon.start()
    add_tenant(daemon, "red")
    vm = host.vm("a", "red")
    write(network="red", addresses=["10.0.0.6"])
    vm.expect("b", ["10.0.0.6"])
    for spec, reason in [({"addresses": ["10.0.0.256"]}, "addresses: "),
                         ({"adresses": []}, 'spec has no field "adresses"'),
                         ({"mac": "1:2"}, 'mac: "1:2" is not a MAC'),
                         ({"addresses": ["10.0.0.7"] * 65}, "addresses: it has more than 64"),
                         ({"hostname": "a\nb"}, "hostname: it has a control character"),
                         ({"network": None}, "network is missing")]:
        write(**{"network": "red", **spec})
        eventually(lambda: reason in problems(daemon))
        assert "vm.yaml" in problems(daemon) and vm.get("b") == ["10.0.0.6"]
    assert run_program("wirednsd", "--check", "--records", daemon.records).returncode == 1
    (daemon.records / "vm.yaml").unlink()
    vm.expect("b", "NXDOMAIN")


def test_scopes_and_default_ipams(daemon):
    daemon.start()
    run(daemon, "vdns add one:v domain one.test", "vdns add two:v domain two.test",
        "ipam add one:p:i mode virtual vdns v", "ipam add two:p:i mode virtual vdns v",
        "ipam add shop:default-network-ipam mode none",
        "network add one:p:n ipam i subnet 10.0.0.0/24",
        "network add a subnet 10.0.0.0/24 tenant shop", "network add lab:b subnet 10.0.0.0/24")
    assert field(daemon, "ipam", "vdns")["two:p:i"] == "two:v"
    assert field(daemon, "network", "ipam") == {
        "one:p:n": "one:p:i", "default-domain:shop:a": "default-domain:shop:default-network-ipam",
        "default-domain:lab:b": "default-domain:default-project:default-network-ipam"}
    assert "more than one vdns" in daemon.error("record", "show", "vdns", "v")
    assert "give more of its name" in daemon.error("ipam", "del", "i")


def test_an_option_gives_each_project_and_domain_its_defaults(daemon, host):
    daemon.start("--vdns-defaults", "cloud.test")
    add_network(daemon, "shop:a", "")
    add_network(daemon, "other:lab:b", "")
    assert field(daemon, "network", "ipam") == {
        "default-domain:shop:a": "default-domain:shop:default-network-ipam",
        "other:lab:b": "other:lab:default-network-ipam"}
    first, second = host.vm("x", "a"), host.vm("y", "b", bridge="br0")
    assert first.get("x.cloud.test") == second.get("y.other.cloud.test") == [ADDRESS[4]]
    assert first.get("y.other.cloud.test") == "NXDOMAIN"
    run(daemon, "vdns set other:default-virtual-DNS domain lab.test")
    assert second.get("y.lab.test") == [ADDRESS[4]]


def test_a_damaged_stored_object_is_reported_and_not_touched(daemon):
    daemon.start()
    add_tenant(daemon, "red")
    run(daemon, "vm add a network red address 10.0.0.5", "vm add b network red address 10.0.0.6")
    daemon.kill()
    damaged, = (path for path in (daemon.state / "vdns").iterdir() if "0.0.6" in path.read_text())
    damaged.write_text("{")
    daemon.start()
    assert list(field(daemon, "vm", "state")) == ["default-domain:default-project:red:a"]
    assert damaged.name in problems(daemon) and damaged.read_text() == "{"


def test_kubevirt_instances(daemon, host):
    def write(phase):
        daemon.write("vmi.json", json.dumps(instance(
            "vmi", {"first": None, "second": "back", "third": "elsewhere/none"},
            {"first": ["10.0.0.8", "fe80::1", "10.1.0.66", "junk"], "second": ["10.1.0.8"],
             "third": ["10.0.0.66"], None: ["10.0.0.67"]}, phase, hostname="db")))

    daemon.start()
    add_tenant(daemon, "pod")
    run(daemon, "network add back ipam pod subnet 10.1.0.0/24 tenant default")
    vm = host.vm("a", "pod")
    write("Running")
    eventually(lambda: sorted(vm.get("db")) == ["10.0.0.8", "10.1.0.8"])
    assert vm.get("db", "AAAA") == "NOERROR"
    write("Succeeded")
    vm.expect("db", "NXDOMAIN")


def check_cloud(net, vm):
    vm.expect("web.corp.test", [ADDRESS[4]])
    assert lines(vm.ask("www.corp.test").answer) == [
        "www.corp.test. 1000 CNAME web.corp.test.", "web.corp.test. 2000 A 10.0.0.5"]
    assert [vm.get(*asked) for asked in (
        ("host1", "A"), ("six", "AAAA"), ("corp.test", "MX"), ("9.0.0.10.in-addr.arpa", "PTR"),
        ("web.shop.corp.test", "A"), ("metadata", "A"))] == [
        ["1.2.3.4"], ["fd00::6"], ["10 mail.corp.test."], ["host1.corp.test."], ["192.0.2.7"],
        ["169.254.169.254"]]
    assert outcome(net.pod, NODE[4], "web.corp.test") == [ADDRESS[4]]


@pytest.mark.parametrize("shape", ["lists", "single objects"])
def test_contrails_saved_replies(net, daemon, host, shape):
    for kind, objects in contrail.cloud("web").items():
        replies = [contrail.listing(kind, objects)] if shape == "lists" else [
            {kind: each} for each in objects]
        for number, reply in enumerate(replies):
            daemon.write(f"{kind}-{number}.json", json.dumps(reply))
    vm = host.boot(contrail.TAP, bridge="br0")
    daemon.start()
    check_cloud(net, vm)
    assert problems(daemon) == ""


def test_contrails_api_is_polled(net, daemon, host, tmp_path):
    def poll():
        return daemon.ctl("status")["vdns"]["watches"][0]

    (token := tmp_path / "token").write_text("first\n")
    vm = host.boot(contrail.TAP, bridge="br0")
    with contrail.config_api(net.node, contrail.cloud("web"), "first") as api:
        daemon.start("--listen", NODE[4], "--contrail", contrail.URL, "--contrail-interval", 1,
                     "--contrail-token-file", token)
        check_cloud(net, vm)
        api.token = "second"
        del api.objects["virtual-DNS-record"][0]
        for fault, reason in [(None, "status 401"), (lambda body: (503, body), "status 503"),
                              (lambda body: (200, body[:-9]), "is not JSON"),
                              (lambda _: (200, b"{}"), "not a list")]:
            api.fault = fault
            if fault:
                token.write_text("second")
            eventually(lambda: reason in (poll()["error"] or ""), pause=0.1)
            check_cloud(net, vm)
        api.fault = None
        vm.expect("host1", "NXDOMAIN")
    daemon.stop()
    daemon.start().settle()
    # A copy may be out of date, so what it lacks is not denied.
    assert vm.get("web") == [ADDRESS[4]] and vm.get("host1") == "SERVFAIL"
