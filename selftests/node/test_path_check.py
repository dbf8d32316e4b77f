"""The network decides who is served. networks/ runs the same against each kind of network."""
import json
import re
import time

import dns.message
import dns.rcode
import pytest

from support.former import FORMER, former_server, outcome
from support.net import INTERCEPTED, eventually, firewall
from support.node import DNS_POD, DNS_PORT, WEB, WEB_IP, policy
from support.servers import scripted
from support.wiredns import BUILD

SHORT_LEASE = ("--path-lease", 3)
DENIED = "the network does not let it reach the cluster's DNS"
DNS_PORTS = f"th dport {{ 53, {DNS_PORT} }}"


def deny(pod, what=""):
    return f"iifname {pod.veth} {what} {DNS_PORTS} counter drop"


def counted(space):
    """By the firewall's first counter."""
    return int(re.search(r"packets (\d+)", space.run("nft", "list", "ruleset"))[1])


def states(daemon):
    found = re.findall(r'^wiredns_pods\{state="(\w+)"\} (\d+)', daemon.probe("/metrics")[1], re.M)
    return {state: int(count) for state, count in found if count != "0"}


def doctor_on_pods(daemon):
    findings = json.loads(daemon.namespace.run(BUILD / "wirednsctl", "-j", "--socket",
                                               daemon.socket, "doctor", check=False))
    return [(each["result"], each["finding"]) for each in findings if each["check"] == "pods"]


def hiding(folder):
    return ["unshare", "--mount", "sh", "-c", f'mount -t tmpfs none {folder} && exec "$@"', "sh"]


def test_a_denied_pod_is_reported_everywhere_and_once(net, node, daemon):
    pod = node.add_pod("client")
    firewall(net.node, deny(pod))
    node.start()
    assert node.link_of(pod)["left_because"] == DENIED
    assert outcome(pod, INTERCEPTED[4], WEB, seconds=0.3) is None
    assert states(daemon) == {"nothing": 1}
    assert daemon.probe("/readyz") == (200, "ok\nno pod is served: see `wirednsctl link`\n")
    assert daemon.ctl("status")["node"]["causes"] == [
        {"state": "nothing", "because": DENIED, "pod": f"{node.space}/client", "pods": 1}]
    assert DENIED in daemon.try_ctl("status").stdout
    assert doctor_on_pods(daemon) == [("failure", "none of this node's 1 pods is served"),
                                      ("warning", f"{node.space}/client is not served: {DENIED}")]
    assert daemon.ctl("query", WEB, "dev", pod.veth)["kernel"]["because"] == DENIED

    firewall(net.node)
    node.await_service(pod, "all")
    eventually(lambda: "is now served" in daemon.log)
    assert daemon.log.count(f"the pod {node.space}/client is not served: {DENIED}") == 1
    assert states(daemon) == {"all": 1}
    assert doctor_on_pods(daemon) == [("ok", "1 of 1 pods are served")]
    daemon.ctl("bypass", "on")
    assert states(daemon) == {"exempt": 1}


@pytest.mark.threads
def test_each_path_has_its_own_verdict(net, node, daemon):
    pods = {name: node.add_pod(name) for name in ("no-ipv6", "no-backends", "no-tcp")}
    firewall(net.node, deny(pods["no-ipv6"], "meta nfproto ipv6"),
             deny(pods["no-backends"], f"th dport {DNS_PORT}"),
             deny(pods["no-tcp"], "meta l4proto tcp"))
    node.start()
    for name, pod in pods.items():
        for family in (4, 6):
            for server, port in ((INTERCEPTED[family], 53), (DNS_POD[family], DNS_PORT)):
                for tcp in (False, True):
                    is_denied = {"no-ipv6": family == 6, "no-backends": port == DNS_PORT,
                                 "no-tcp": tcp}[name]
                    assert outcome(pod, server, WEB, port=port, tcp=tcp,
                                   seconds=0.1 if is_denied else 8) == (
                        None if is_denied else WEB_IP), (name, server, tcp)
    assert [(link["serves"], link["limited_because"])
            for link in map(node.link_of, pods.values())] == [
        ("all", f"over UDP and IPv6, {DENIED}"),
        ("all", f"over UDP and IPv4 to a DNS pod's address, {DENIED}"),
        ("udp", f"over TCP and IPv4, {DENIED}")]


def test_probes_are_in_no_counter_and_back_off_from_a_denied_pod(net, node, daemon):
    denied, allowed = node.add_pod("denied"), node.add_pod("allowed")
    node.start()
    with daemon.counting():
        firewall(net.node, deny(denied, "meta nfproto ipv4 udp dport 53"))
        node.cluster.create(policy("announces-it", node.space, ingress=[]))
        eventually(lambda: node.link_of(denied)["limited_because"])
        first, since = counted(net.node), time.monotonic()
        eventually(lambda: counted(net.node) >= first + 2, 20, 0.1)
        # Each is one try: after 1 s, and after its wait and 2 s more.
        assert counted(net.node) == first + 2 and time.monotonic() - since > 2
    assert node.link_of(allowed)["limited_because"] is None


def test_a_pod_under_no_policy_is_not_probed_again_soon(net, node):
    pod = node.add_pod("client")
    firewall(net.node, f"iifname {pod.veth} udp dport 53 meta nfproto ipv4 counter")
    node.start()
    node.barrier()
    first = counted(net.node)
    time.sleep(3)
    assert counted(net.node) == first > 0


@pytest.mark.threads
def test_in_an_outage_verdicts_stand_and_stale_answers_are_given(net, node, daemon):
    pod, denied = node.add_pod("client"), node.add_pod("denied")
    firewall(net.node, deny(denied))
    node.start(*SHORT_LEASE, "--cache-ttl", 1)
    assert outcome(pod, INTERCEPTED[4], "old.example") == FORMER
    firewall(net.node, f"{DNS_PORTS} drop")
    eventually(lambda: (now := daemon.ctl("status")["cluster"])["dns_out_of_reach"] and
               not now["misses_pass"])
    node.await_service(pod, "all")
    assert outcome(pod, INTERCEPTED[4], "old.example") == FORMER
    assert daemon.ctl("stats")["daemon"]["served_stale"] == 1

    new = node.add_pod("new")
    eventually(lambda: "answers nobody" in (node.link_of(new).get("left_because") or ""))
    daemon.kill()
    daemon.start()
    node.await_service(pod, "all")
    assert "answers no pod either" in daemon.log
    assert "answers neither this node nor its pods" in doctor_on_pods(daemon)[-1][1]
    assert outcome(pod, INTERCEPTED[4], WEB) == WEB_IP
    assert [outcome(each, INTERCEPTED[4], WEB, seconds=0.5) for each in (denied, new)] == [None] * 2
    firewall(net.node)
    node.await_service(new, "all")


def test_with_no_dns_pod_a_denied_pod_stays_denied(net, cluster, node, daemon):
    pod, denied = node.add_pod("client"), node.add_pod("denied")
    firewall(net.node, deny(denied))
    node.start()
    node.set_status(node.dns_pod, conditions=[{"type": "Ready", "status": "False"}])
    eventually(lambda: "has no endpoint" in daemon.log)
    for change in (lambda: cluster.create(policy("any", node.space, ingress=[])), daemon.stop):
        change()
        if not daemon.process:
            daemon.start()
        node.barrier()
        assert outcome(pod, INTERCEPTED[4], WEB) == WEB_IP
        assert outcome(denied, INTERCEPTED[4], WEB, seconds=0.5) is None
    assert "has no endpoint" in doctor_on_pods(daemon)[-1][1]


def test_losing_half_of_the_dns_pods_closes_no_path(net, node, daemon):
    """Half of the tries are dropped, in some 500 rounds."""
    for number in range(12):
        node.add_pod(f"client-{number}")
    node.start(*SHORT_LEASE)
    firewall(net.node, f'iifname "pod*" {DNS_PORTS} numgen random mod 2 0 counter drop')
    eventually(lambda: counted(net.node) > 500, 60, 0.2)
    assert "the pod " not in daemon.log


def test_standalone_does_not_take_its_own_start_for_a_deny(net, node, daemon):
    pod = node.add_pod("client")
    net.node.run("nft", "-f", "-", input=(
        "table inet service { chain in { type nat hook prerouting priority 0; "
        f"meta l4proto {{ tcp, udp }} {DNS_PORTS} redirect to :5300; }}; }}"))
    daemon.start("--kubeconfig", node.kubeconfig, "--node", node.name, "--mode", "standalone",
                 "--listen", "0.0.0.0:5300", "--listen", "[::]:5300")
    eventually(lambda: node.link_of(pod)["serves"] == "all")
    assert "is not served" not in daemon.log


def test_a_policy_that_cuts_everyone_off_is_no_outage(net, cluster, node):
    pod = node.add_pod("client")
    node.start()
    firewall(net.node, f"{DNS_PORTS} drop")
    cluster.create(policy("announces-it", node.space, ingress=[]))
    eventually(lambda: node.link_of(pod)["left_because"] == DENIED)


def test_misses_pass_while_the_dns_pods_admit_only_pods(net, node, daemon):
    pod = node.add_pod("client")
    node.start(*SHORT_LEASE)
    assert outcome(pod, INTERCEPTED[4], "cached.example") == FORMER
    daemon.settle()
    firewall(net.node, f"iifname lo {DNS_PORTS} drop")
    assert "does not answer this node" in node.await_service(pod, "own names")["limited_because"]
    with daemon.counting(kernel=2, pass_through=1):
        assert [outcome(pod, INTERCEPTED[4], name)
                for name in (WEB, "cached.example", "new.example")] == [WEB_IP, FORMER, FORMER]

    # With the node cut off, another pod shows that a denied one's silence is no outage.
    other = node.add_pod("other")
    node.await_service(other, "own names")
    firewall(net.node, f"iifname lo {DNS_PORTS} drop", deny(pod))
    eventually(lambda: node.link_of(pod)["left_because"] == DENIED, 30)

    firewall(net.node)
    node.await_service(other, "all")
    with daemon.counting(unknown_name=1, ring=1, daemon=1):
        assert outcome(other, INTERCEPTED[4], "newer.example") == FORMER
    assert daemon.log.count("does not answer this node") == 1


def test_a_server_that_refuses_a_pod_has_the_last_word(net, cluster, node):
    def refuse(asked, _):
        reply = dns.message.make_response(asked)
        reply.set_rcode(dns.rcode.REFUSED)
        return [reply]

    pod = node.add_pod("client")
    net.node.ip("address add 10.244.9.53 dev lo")
    net.node.run("nft", "-f", "-", input=(
        "table inet proxy { chain in { type nat hook prerouting priority 0; "
        f"iifname {pod.veth} meta nfproto ipv4 udp dport 53 dnat ip to 10.244.9.53; }}; }}"))
    with scripted(net.node, "10.244.9.53", refuse):
        node.start()
        assert "refuses its queries" in node.link_of(pod)["limited_because"]
        assert outcome(pod, INTERCEPTED[4], WEB) == "REFUSED"


@pytest.mark.parametrize("exempt, serves", [("meta mark & 0xfff == 0x539", "all"),
                                            ("meta skuid 1337", "nothing")],
                         ids=["ambient", "sidecar"])
def test_a_meshs_dns_capture(node, exempt, serves):
    """Its proxy's own queries come to us, so its answer to a probe would prove nothing."""
    pod = node.add_link()
    node.add_object("meshed", [pod.ips[4]])
    pod.run("nft", "-f", "-", input=(
        f"table ip mesh {{ chain out {{ type nat hook output priority 0; {exempt} accept; "
        f"meta l4proto {{ tcp, udp }} {DNS_PORTS} redirect to :15053; }}; }}"))
    with former_server(pod, "127.0.0.1", 15053):
        node.start()
    link = node.link_of(pod)
    assert link["serves"] == serves
    assert ("a proxy in the pod" in (link["left_because"] or "")) == (serves == "nothing")


def test_replies_that_do_not_arrive(net, node):
    pod = node.add_pod("client")
    firewall(pod, "udp sport { 53, 5353 } @th,80,16 & 0x40 == 0x40 drop")
    node.start()
    assert node.await_service(pod, "nothing")["left_because"] == "wiredns's replies do not reach it"


def test_without_the_namespaces_the_api_decides_and_that_is_said(net, cluster, node, daemon):
    free, shut_in = node.add_pod("free"), node.add_pod("shut-in", {"shut": "in"})
    cluster.create(policy("none", node.space, {"matchLabels": {"shut": "in"}}, egress=[]))
    node.start(wrapper=hiding("/run/netns"))
    node.await_service(free, "all")
    node.await_service(shut_in, "nothing")
    assert daemon.log.count("network namespaces cannot be entered") == 1
    assert doctor_on_pods(daemon)[-1] == (
        "warning", "the network namespaces of 1 pods cannot be entered, so wiredns cannot check "
        "that they may reach the cluster's DNS")


def test_with_no_tun_device_only_udp_is_said_to_be_served(node, daemon):
    pod = node.add_pod("client")
    node.start(wrapper=hiding("/dev/net"))
    assert "/dev/net/tun" in node.await_service(pod, "udp")["limited_because"]


def test_every_pod_is_listed(node, daemon):
    node.add_pod("served")
    node.add_object("on-macvlan", ["192.0.2.77"])
    node.start()
    node.add_pending("pending")
    node.add_pending("on-the-host", hostNetwork=True)
    assert {row["pod"].split("/")[1]: (bool(row["name"]), row["left_because"])
            for row in daemon.ctl("link") if row["pod"]} == {
        "served": (True, None),
        "on-macvlan": (False, "no veth or netkit link is known to lead to its address"),
        "pending": (False, "the API shows no address for it yet"),
        "on-the-host": (False, "it uses the node's own network")}
    assert states(daemon) == {"all": 1, "nothing": 1, "pending": 1, "exempt": 1}


@pytest.mark.threads
def test_a_new_link_is_served_only_if_every_pod_that_it_may_be_would(net, cluster, node):
    stranger = node.add_link()
    node.start()
    made = node.add_pending("new")
    link = node.add_link()
    assert node.await_service(link, "all")["pod"] is None
    assert not node.link_of(stranger)["attached"]
    node.set_status(made, podIP=link.ips[4], podIPs=[{"ip": ip} for ip in link.ips.values()])
    eventually(lambda: (now := node.link_of(link))["serves"] != "all" or now["pod"])
    assert node.link_of(link)["serves"] == "all"

    node.add_pending("newer")
    node.add_pending("opts-out", {"wiredns.io/bypass": "true"})
    either = node.add_link()
    node.barrier()
    assert not node.await_service(either, "nothing")["attached"]


def gateway_entries(pod):
    return [each for each in json.loads(pod.run("ip", "-j", "neighbour", "show", "nud", "all"))
            if each["dst"] == "10.244.1.1"]


def fix_gateway(node, pod):
    """It fails if there is an entry, as a CNI's NLM_F_EXCL does."""
    pod.ip(f"neighbour add 10.244.1.1 lladdr {node.namespace.link(pod.veth)['address']} dev eth0")


@pytest.mark.parametrize("ending", ["entry", "api"])
def test_no_probe_comes_before_a_cnis_own_neighbour_entry(node, ending):
    """IPv6 has its entry from the start, so its verdict shows that IPv4 has had its turn."""
    older = node.add_link()
    fix_gateway(node, older)
    node.add_object("older", older.ips.values())
    node.start()
    made = node.add_pending("new")
    link = node.add_link()
    eventually(lambda: (now := node.link_of(link)).get("serves") == "all" or
               "over UDP and IPv4" in str(now.get("left_because")))
    if ending == "api":
        time.sleep(2.5)  # longer than a CNI that is not known is waited for
    assert gateway_entries(link) == []
    if ending == "entry":
        fix_gateway(node, link)
    else:
        node.set_status(made, podIP=link.ips[4], podIPs=[{"ip": ip} for ip in link.ips.values()])
    eventually(lambda: outcome(link, INTERCEPTED[4], WEB) == WEB_IP)
