"""Virtual DNS objects in a real API server, under the chart's role."""
import contextlib
import json

import pytest
import yaml

from support.admin import Admin
from support.chart import chart_objects
from support.cluster import ADMIN_TOKEN, collection_of
from support.config_api import ConfigApi, check_scripts, race_writes
from support.former import outcome
from support.net import NODE, Namespace, eventually
from support.tsig import key_file
from support.updates import KEY, Updater
from support.vms import (ADDRESS, DNS, Hypervisor, add_tenant, check_sets, instance, problems, run,
                         vdns_object)
from support.wiredns import TOP, Daemon

GROUP = "/apis/vdns.wiredns.io/v1alpha1"
VALUES = {"vdns": {"enabled": True, "kubevirt": True}, "admin": {"enabled": True, "insecure": True}}
KINDS = yaml.safe_load((TOP / "manifests/chart/vdns-kinds.yaml").read_text())["kinds"]


@pytest.fixture(scope="module")
def kubeconfig(control_plane):
    made = [each for each in chart_objects(VALUES, "vms", "kube-system")
            if each["kind"] not in ("DaemonSet", "Deployment")]
    made.append({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
                 "metadata": {"name": "virtualmachineinstances.kubevirt.io"}, "spec": {
                     "group": "kubevirt.io", "scope": "Namespaced",
                     "names": {"plural": "virtualmachineinstances",
                               "kind": "VirtualMachineInstance"},
                     "versions": [{"name": "v1", "served": True, "storage": True, "schema": {
                         "openAPIV3Schema": {"type": "object",
                                             "x-kubernetes-preserve-unknown-fields": True}}}]}})
    for each in made:
        control_plane.call("POST", collection_of(each), each)
    for path in (*(f"{GROUP}/{kind['names']['plural']}" for kind in KINDS),
                 "/apis/kubevirt.io/v1/virtualmachineinstances", GROUP):
        eventually(lambda: control_plane.request("GET", path)[0] == 200, 20, 0.1)
    yield control_plane.kubeconfig_for(control_plane.folder / "vms.conf",
                                       {"token": control_plane.token("vms")})
    control_plane.delete(*made)
    eventually(lambda: control_plane.request("GET", GROUP)[0] == 404, 30, 0.1)


@pytest.fixture
def start(cluster, kubeconfig, net, tmp_path):
    """Starts a daemon on a host of its own, or in `namespace`."""
    def start_host(name, *flags, namespace=None):
        if not namespace:
            stack.callback((namespace := Namespace(name)).delete)
            cluster.connect(namespace)
        (tmp_path / name).mkdir()
        daemon = stack.enter_context(Daemon(namespace, tmp_path / name))
        daemon.start("--kubeconfig", kubeconfig, "--host-name", name, *flags)
        eventually(lambda: daemon.ctl("status")["vdns"]["state"] == "synced", 30, 0.05)
        return stack.enter_context(Hypervisor(daemon))

    with contextlib.ExitStack() as stack:
        yield start_host
    for kind in KINDS:
        cluster.call("DELETE", f"{GROUP}/{kind['names']['plural']}")


@pytest.mark.threads
def test_hosts_agree_through_a_migration(net, cluster, start):
    def expect_everywhere(wanted):
        for vm in watchers:
            vm.expect("web.corp.test", wanted)
        eventually(lambda: outcome(net.pod, NODE[4], "web.corp.test") == wanted)

    def place():
        spec, = (each["spec"] for each in cluster.call("GET", f"{GROUP}/virtualinterfaces")["items"]
                 if each["spec"]["name"] == "web")
        return spec["host"], spec["running"]

    one, two = start("one"), start("two")
    start("outside", "--external-listen", NODE[4], namespace=net.node)
    add_tenant(one.daemon, "red", "external on")
    eventually(lambda: two.daemon.ctl("network", "show"))
    watchers = [each.vm(f"watcher{i}", "red", bridge="br1") for i, each in enumerate((one, two))]
    stranger, before = two.boot("vnet0", bridge="br2"), one.vm("web", "red", dev="vnet0")
    expect_everywhere([ADDRESS[4]])
    assert before.get("watcher1") == [ADDRESS[4]] and stranger.get("web", seconds=0.2) is None
    assert not list((one.daemon.state / "vdns").glob("*"))

    # As libvirt does it: the VM starts on the second host, and then stops on the first.
    after = two.boot("vnet1")
    run(two.daemon, "vm set web dev vnet1")
    assert after.get("watcher0") == [ADDRESS[4]]
    eventually(lambda: one.daemon.ctl("vm", "show", "web")[0]["host"] == "two")
    before.close()
    assert "not on vnet0 of this host" in one.daemon.error("vm", "del", "web", "dev", "vnet0")
    assert [vm.get("web") for vm in watchers] == [[ADDRESS[4]]] * 2 and place() == ("two", True)
    expect_everywhere([ADDRESS[4]])

    after.close()
    expect_everywhere("NXDOMAIN")
    assert place() == ("two", False)
    run(one.daemon, "vm del web")
    assert len(cluster.call("GET", f"{GROUP}/virtualinterfaces")["items"]) == 2

    check_sets(one.daemon, "corp.test", "vdns red", watchers[1].get)
    assert len(cluster.call("GET", f"{GROUP}/virtualdnsrecords")["items"]) == 3
    listed = vdns_object("VirtualDNS", "tmp", domain="tmp.test", next="10.0.0.1,10.0.0.2")
    cluster.call("POST", collection_of(listed) + "?fieldValidation=Strict", listed)
    assert eventually(lambda: one.daemon.ctl("vdns", "show", "tmp"))[0]["next"] == (
        "10.0.0.1,10.0.0.2")
    run(one.daemon, "record set x A 10.0.0.1 10.0.0.2 vdns tmp", "vdns del tmp recursive")
    assert len(cluster.call("GET", f"{GROUP}/virtualdnsrecords")["items"]) == 3


def test_the_controller_edits_for_the_nodes(net, cluster, start, daemon, tmp_path):
    def servers():
        return [each["spec"]["domain"]
                for each in cluster.call("GET", f"{GROUP}/virtualdnses")["items"]]

    admin = Admin(net.node, tmp_path)
    deployment, = (each for each in chart_objects(VALUES, "vms", "kube-system")
                   if each["kind"] == "Deployment")
    flags = [flag.replace("/etc/wiredns/admin/token", str(admin.token_file))
             for flag in deployment["spec"]["template"]["spec"]["containers"][0]["args"]]
    node = start("one").daemon
    daemon.start(*flags, "--kubeconfig", cluster.kubeconfig_for(
        tmp_path / "controller.conf", {"token": cluster.token("vms-controller")}))
    eventually(lambda: daemon.probe("/readyz")[0] == 200, 30)

    made = admin.request("POST", "/virtual-DNSs", {"virtual-DNS": {
        "fq_name": ["default-domain", "blue"], "parent_type": "domain",
        "virtual_DNS_data": {"domain_name": "blue.test", "record_order": "fixed"}}},
        {"Host": "vms-admin.kube-system.svc:8082"})
    assert made.status == 200 and servers() == ["blue.test"], made.text
    path = f"/virtual-DNS/{made.json['virtual-DNS']['uuid']}"
    assert admin.request("GET", path).status == 200
    eventually(lambda: node.ctl("vdns", "show"))
    run(node, "vdns set blue domain navy.test")
    eventually(lambda: "navy.test" in admin.request("GET", path).text)
    assert admin.request("DELETE", path).status == 200 and servers() == []
    assert admin.request("GET", path).status == 404


def test_the_api_edits_the_crds(cluster, start, tmp_path):
    apis = [ConfigApi(None, tmp_path), ConfigApi(None, tmp_path)]
    daemons = [start(name, *api.flags).daemon for name, api in zip(("one", "two"), apis)]
    for api, daemon in zip(apis, daemons):
        api.namespace = daemon.namespace
    check_scripts(apis[0], daemons[0])
    apis[1].add_virtual_dns("default-domain:race", "race.test")
    for _ in range(5):
        race_writes(apis, "default-domain:race")
    stored, = cluster.call("GET", f"{GROUP}/virtualdnses")["items"]
    assert stored["spec"]["domain"] == "race.test" and stored["metadata"]["generation"] == 6


def test_the_examples_and_kubevirt(cluster, start):
    host = start("one", "--kubevirt", "--namespace-memory", "64K")
    for each in yaml.safe_load_all((TOP / "manifests/examples/vdns/shop.yaml").read_text()):
        cluster.call("POST", collection_of(each) + "?fieldValidation=Strict", each)
    eventually(lambda: host.daemon.ctl("linklocal", "show") and host.daemon.ctl("network", "show"))
    vm = host.vm("a", "front")
    vm.expect("www.shop.test", ["web1.shop.test.", "10.0.0.5"])
    vm.expect("web1.sales.shop.test", ["198.51.100.7"])

    guest = instance("db", {"first": None, "second": "sales/front"},
                     {"first": ["10.0.0.66"], "second": ["10.0.0.8", "10.9.0.8"]})
    cluster.create(guest)
    vm.expect("db", ["10.0.0.8"])
    crowd = [instance(f"vm{number}", {"only": "sales/front"},
                      {"only": [f"10.0.0.{100 + 30 * number + own}" for own in range(30)]})
             for number in range(2)]
    cluster.create(*crowd)
    eventually(lambda: "its newest VMs get no names" in host.daemon.log)
    vm.expect("vm1", "NXDOMAIN")
    cluster.delete(crowd[0])
    eventually(lambda: len(vm.get("vm1")) == 30)
    cluster.patch(guest, {"status": {"phase": "Failed"}})
    vm.expect("db", "NXDOMAIN")

    cluster.call("DELETE", f"{GROUP}/virtualdnses/shop")
    vm.expect("www.shop.test", "SERVFAIL")
    assert "NetworkIPAM default-domain:sales:shop" in problems(host.daemon)
    bad = vdns_object("VirtualDNS", "bad", domain="a.test", order="sorted")
    assert cluster.request("POST", collection_of(bad), bad)[0] == 422


def test_every_field_that_a_command_sets_is_in_the_schemas(cluster, start):
    daemon = start("one").daemon
    run(daemon, "vdns add v domain v.test ttl 1 negative-ttl 2 next 192.0.2.1 order fixed",
        "vdns set v external on fallthrough on",
        "record add x A 10.0.0.1 ttl 5 external off vdns v",
        "ipam add i mode virtual vdns v server 10.0.0.53 domain d.test",
        "network add n ipam i subnet 10.0.0.0/24 gateway 10.0.0.1 dns 10.0.0.2 dhcp-tag t tenant p",
        "vm add a network n address 10.0.0.5 dev x mac 52:54:00:00:00:01 hostname h",
        "floating-ip add 10.0.0.9 network n vm a", "linklocal add m address 169.254.0.1")
    unset = {kind["names"]["kind"]: set(kind["fields"]) - set(cluster.call(
        "GET", f"{GROUP}/{kind['names']['plural']}")["items"][0]["spec"]) for kind in KINDS}
    assert {kind: fields for kind, fields in unset.items() if fields} == {
        "VirtualDNSRecord": {"vm"},
        "VirtualNetwork": {"nameServers"},
        "NetworkIPAM": {"tenant"}, "VirtualInterface": {"leased"}}
    with contextlib.closing(cluster.open_connection()) as connection:
        connection.request("GET", f"{GROUP}/virtualdnses", headers={
            "Authorization": f"Bearer {ADMIN_TOKEN}",
            "Accept": "application/json;as=Table;v=v1;g=meta.k8s.io"})
        assert json.load(connection.getresponse())["rows"][0]["cells"][1:5] == [
            "v.test", "fixed", "192.0.2.1", True]


def test_updates_are_stored_as_objects(cluster, start, tmp_path):
    def stored():
        return sorted((each["spec"]["dnsName"], each["spec"].get("vm", "").split(":")[-1])
                      for each in cluster.call("GET", f"{GROUP}/virtualdnsrecords")["items"])

    host = start("one", "--tsig-key-file", key_file(tmp_path / "keys", KEY),
                 "--allow-update", "corp.test=ddns")
    add_tenant(host.daemon, "blue")
    vm = host.vm("web", "blue")
    signed, own = (Updater(vm.namespace, DNS[4], "corp.test", key) for key in (KEY, None))
    assert signed("nx a; add a A 10.0.0.8; add b A 10.0.0.9") == "NOERROR"
    assert own(f"add me A {ADDRESS[4]}") == "NOERROR" and vm.get("b") == ["10.0.0.9"]
    assert stored() == [("a.corp.test.", ""), ("b.corp.test.", ""), ("me.corp.test.", "web")]
    assert signed("yx a; del a; del b; del me") == "NOERROR" and stored() == []
