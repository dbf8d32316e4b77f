"""With --node: finding the DNS Service and the pods, labels, readiness, and leaving."""
import json

import pytest

from support.former import FORMER, outcome
from support.live import live
from support.net import INTERCEPTED, NODE, POD, eventually, firewall
from support.node import DNS_LABELS, DNS_POD, DNS_PORT, WEB, WEB_IP, policy, shipped
from support.objects import dns_service, namespace

from support.wiredns import LAYOUT
BYPASS = "wiredns.io/bypass"


def label(cluster, made, key, value):
    cluster.patch(made, {"metadata": {"labels": {key: value}}})


@pytest.mark.threads
def test_it_takes_over_the_service_and_its_endpoints_for_pods_alone(net, node, daemon):
    earlier = node.add_pod("earlier")
    node.start("--attach", "veth0", "--attach", "pod*")
    later, dns_pod = node.add_pod("later"), node.add_pod("dns-here", DNS_LABELS, "kube-system")
    node.set_status(dns_pod.object, conditions=[{"type": "Ready", "status": "False"}])
    stranger = node.add_link()
    assert node.await_service(later, "all")["pod"] == f"{node.space}/later"
    assert "cluster's DNS" in node.await_service(dns_pod, "nothing")["left_because"]
    assert not node.await_service(stranger, "nothing")["attached"]
    eventually(lambda: len(daemon.ctl("status")["cluster"]["dns"]) == 2)
    node.barrier()

    with daemon.counting(kernel=9):
        for pod in (earlier, later):
            for family in (4, 6):
                assert outcome(pod, INTERCEPTED[family], WEB) == WEB_IP
                assert outcome(pod, DNS_POD[family], WEB, port=DNS_PORT) == WEB_IP
        assert outcome(net.pod, INTERCEPTED[4], WEB) == WEB_IP
    assert outcome(later, DNS_POD[4], WEB, port=DNS_PORT, tcp=True) == WEB_IP
    assert outcome(net.pod, DNS_POD[4], WEB, port=DNS_PORT) == FORMER
    assert outcome(later, INTERCEPTED[4], "stub.example") == FORMER
    assert daemon.counters()["ring"] and daemon.ctl("cache", "show")[0]["name"] == "stub.example."

    later.ip(f"address add {POD[4]}/32 dev eth0")
    net.node.ip(f"route add {POD[4]}/32 dev {later.veth}")
    with daemon.counting(left_alone=1):
        assert outcome(later, INTERCEPTED[4], WEB, source=POD[4]) == FORMER
    assert "this node's pods" in daemon.try_ctl("status").stdout
    assert f"{node.space}/later" in daemon.try_ctl("link").stdout
    with live(daemon, "-j", "top", "name", WEB) as top:
        assert outcome(earlier, INTERCEPTED[4], WEB) == WEB_IP
    assert [row["who"] for page in top.rows for row in page["clients"]] == [f"{node.space}/earlier"]


def test_the_query_log_names_the_pod(net, node, daemon):
    def ask_and_read(*flags):
        node.start("--listen", NODE[4], "--log-queries", "all", *flags)
        node.await_service(pod, "all")
        assert outcome(pod, INTERCEPTED[4], "logged.example") == FORMER
        for each, source in ((pod, None), (net.node, "10.244.7.7"), (net.pod, None)):
            assert outcome(each, NODE[4], "logged.example", tcp=True, source=source) == FORMER
        daemon.stop()
        return [line for line in daemon.log.splitlines() if "logged.example" in line]

    pod = node.add_pod("client")
    # As behind a bridge or a Service, no link says whose this address is.
    net.node.ip("address add 10.244.7.7/32 dev lo")
    node.add_object("far", ["10.244.7.7"])
    message = f"query from {pod.ips[4]}: logged.example. A: NOERROR, 1 answers"
    first, *rest = map(json.loads, ask_and_read("--log-format", "json"))
    assert 0 < first.pop("duration_us") < 8e6 and first.pop("time")
    assert first.pop("upstream") in (f"{DNS_POD[4]}:{DNS_PORT}", f"[{DNS_POD[6]}]:{DNS_PORT}")
    assert first == {
        "level": "info", "message": message, "client": pod.ips[4], "namespace": node.space,
        "pod": "client", "vm": None, "transport": "udp", "name": "logged.example.", "type": "A",
        "rcode": "NOERROR", "answers": 1, "by": "upstream"}
    assert [(row["pod"], row["transport"], row["by"]) for row in rest] == [
        (name, "tcp", "cache") for name in ("client", "far", None)]
    assert ask_and_read()[0] == f"info: {message}, pod {node.space}/client"


def test_it_follows_the_service_to_openshifts(cluster, node, daemon):
    pod = node.add_pod("client")
    node.start()
    cluster.delete(node.dns)
    cluster.request("POST", "/api/v1/namespaces", namespace("openshift-dns"))  # and it stays
    cluster.create(*dns_service(DNS_POD[4], port=DNS_PORT, name="dns-default",
                                space="openshift-dns"))
    eventually(lambda: daemon.ctl("status")["intercept"] == [f"{INTERCEPTED[4]}:{DNS_PORT}"])
    eventually(lambda: outcome(pod, DNS_POD[6], WEB, port=DNS_PORT) == FORMER)
    for server in (INTERCEPTED[4], DNS_POD[4]):
        eventually(lambda: outcome(pod, server, WEB, port=DNS_PORT, seconds=0.2) == WEB_IP)


def test_a_pod_with_a_public_address_may_recurse(net, node):
    pod = node.add_link()
    pod.ip("address add 198.51.100.7/32 dev eth0")
    net.node.ip(f"route add 198.51.100.7 via {pod.ips[4]} dev {pod.veth}")
    node.add_object("public", ["198.51.100.7"])
    node.start()
    with node.daemon.counting(unknown_name=1, ring=1, daemon=1):
        assert outcome(pod, INTERCEPTED[4], "outside.example", source="198.51.100.7") == FORMER


def test_endpoints_and_outside_names_need_not_be_intercepted(node, daemon):
    pod = node.add_pod("client")
    node.start("--match-endpoints", "off", "--outside-names", "pass")
    node.await_service(pod, "own names")
    with daemon.counting(other_port=1, pass_through=1):
        assert outcome(pod, DNS_POD[4], WEB, port=DNS_PORT) == FORMER
        assert outcome(pod, INTERCEPTED[4], "outside.example") == FORMER


def test_a_node_with_no_way_to_the_dns_pods_passes_outside_names_on(net, node, daemon):
    pod = node.add_pod("client")
    firewall(net.node, f"udp dport {DNS_PORT} drop", hook="output")
    node.start()
    node.await_service(pod, "own names")
    with daemon.counting(pass_through=1):
        assert outcome(pod, INTERCEPTED[4], "outside.example") == FORMER
    assert daemon.ctl("status")["cluster"]["dns_out_of_reach"]
    firewall(net.node, hook="output")
    node.await_service(pod, "all")


@pytest.mark.threads
def test_labels_opt_out_and_fall_back(cluster, node, daemon):
    pod = node.add_pod("client")
    node.start()
    for made in (pod.object, namespace(node.space)):
        label(cluster, made, BYPASS, "true")
        assert BYPASS in node.await_service(pod, "nothing")["left_because"]
        label(cluster, made, BYPASS, "false")
        node.await_service(pod, "all")

    for made, key, field in ((node.object, BYPASS, "by_node_label"),
                             (namespace("kube-system"), BYPASS + "-cluster", "by_cluster_label")):
        label(cluster, made, key, "true")
        try:
            eventually(lambda: outcome(pod, INTERCEPTED[4], WEB) == FORMER)
            daemon.kill()
            assert daemon.ctl("bypass")[field]
            daemon.start()
            daemon.ctl("bypass", "off")
            assert outcome(pod, INTERCEPTED[4], WEB) == FORMER and daemon.ctl("bypass")[field]
        finally:
            label(cluster, made, key, None)
        eventually(lambda: outcome(pod, INTERCEPTED[4], WEB) == WEB_IP)


def test_a_reused_index_and_address_inherit_nothing(net, cluster, node):
    def running(container):
        return [{"name": "c", "image": "none", "imageID": "", "ready": True, "restartCount": 0,
                 "containerID": f"test://{container}", "state": {"running": {}}}]

    first = node.add_pod("first")
    node.set_status(first.object, containerStatuses=running(1))
    node.start()
    index = node.await_service(first, "all")["ifindex"]

    # The API still shows the address as the first pod's.
    net.node.ip(f"link delete {first.veth}")
    second = node.add_link(first.number, f"index {index}")
    node.barrier()
    assert node.await_service(second, "nothing")["pod"] is None

    # It was the first pod's new sandbox after all.
    node.set_status(first.object, containerStatuses=running(2))
    assert node.await_service(second, "all")["pod"].endswith("/first")

    # Two pods show one address, and then only the newer, which has opted out.
    node.add_object("newer", second.ips.values(), {BYPASS: "true"})
    assert node.await_service(second, "nothing")["pod"] is None
    node.set_status(first.object, phase="Succeeded")
    eventually(lambda: node.link_of(second)["pod"] == f"{node.space}/newer")
    node.await_service(second, "nothing")


def test_a_pod_cannot_take_anothers_place_by_showing_its_address(cluster, node):
    cluster.create(policy("none", node.space, {"matchLabels": {"shut": "in"}}, egress=[]))
    shut_in, free = node.add_pod("shut-in", {"shut": "in"}), node.add_pod("free")
    shut_in.ip(f"address add {free.ips[4]}/32 dev eth0")
    node.start()
    node.await_service(free, "all")
    assert node.await_service(shut_in, "nothing")["pod"] is None


def test_it_touches_nothing_until_it_knows_the_policies(cluster, node, daemon):
    daemon.write("z.test.zone", "own A 192.0.2.1\n")
    pod = node.add_pod("client")
    node.start()
    node.await_service(pod, "all")
    daemon.stop()
    role = {**shipped("ClusterRole"), "metadata": {"name": node.name}}
    cluster.patch(role, {"rules": role["rules"][:4]})
    daemon.launch()
    eventually(lambda: "networkpolicies: " in daemon.log)
    eventually(lambda: "policies are not known yet: networkpolicies" in daemon.probe("/readyz")[1])
    assert daemon.metrics()['source_never_read{source="networkpolicies"}'] == 1
    assert [outcome(pod, INTERCEPTED[4], name) for name in ("own.z.test", "no.cluster.local")] == [
        ["192.0.2.1"], FORMER]
    assert "not known yet" in daemon.error("link", "detach", pod.veth)
    daemon.ctl("bypass", "on")
    assert outcome(pod, INTERCEPTED[4], "own.z.test") == FORMER
    daemon.ctl("bypass", "off")

    cluster.patch(role, {"rules": role["rules"]})
    eventually(lambda: daemon.probe("/readyz")[0] == 200, 30, 0.1)
    node.await_service(pod, "all")
    eventually(lambda: not any(value for key, value in daemon.metrics().items()
                               if key.startswith("source_never_read")))


def test_ready_means_that_the_kernel_answers(net, cluster, node, daemon):
    pod = node.add_pod("client")
    node.start()
    with daemon.counting():
        assert daemon.probe("/readyz") == (200, "ok\n")
    assert not any(count for key, count in daemon.metrics().items()
                   if key.startswith(('requests_total{type="SOA"', 'responses_total{by="kernel"')))
    net.node.run("bpftool", "map", "delete", "pinned", daemon.pins / LAYOUT / "wiredns_table",
                 "key", 0, 0, 0, 0)
    status, text = daemon.probe("/readyz")
    assert status == 503 and f"from {node.space}/client to 10.96.0.10:53 gets no answer" in text
    daemon.settle()
    assert daemon.probe("/readyz")[0] == 200
    cluster.delete(node.dns)
    eventually(lambda: "DNS Service was not found" in daemon.probe("/readyz")[1])
    eventually(lambda: outcome(pod, INTERCEPTED[4], WEB) == FORMER)


@pytest.mark.parametrize("change, why", [
    (None, None), ("DaemonSet", "wiredns's DaemonSet is deleted"),
    ("ClusterRoleBinding", "wiredns may no longer read its DaemonSet"),
    ("label", "wiredns's DaemonSet no longer selects this node")])
@pytest.mark.threads
def test_stopping_unloads_unless_a_successor_is_to_come(cluster, node, daemon, change, why):
    label(cluster, node.object, "kubernetes.io/os", "linux")
    daemonset = shipped("DaemonSet")
    cluster.create(daemonset)
    pod = node.add_pod("client")
    node.start("--daemonset", "kube-system/wiredns")
    if change == "label":
        label(cluster, node.object, "kubernetes.io/os", None)
    elif change:
        cluster.delete(daemonset if change == "DaemonSet"
                       else {**shipped(change), "metadata": {"name": node.name}})
    node.barrier()
    daemon.stop()
    assert daemon.pins.exists() == (not why) and (why or "stopping") in daemon.log
    assert outcome(pod, INTERCEPTED[4], WEB) == (FORMER if why else WEB_IP)
