"""A pod that policy keeps from the cluster's DNS gets nothing from us either."""
from support.former import FORMER, outcome
from support.net import INTERCEPTED, eventually
from support.node import DNS_LABELS, DNS_POD, DNS_PORT, WEB, WEB_IP, policy, shipped
from support.wiredns import dnsendpoint, endpoint

SYSTEM = {"matchLabels": {"kubernetes.io/metadata.name": "kube-system"}}
DNS = {"matchLabels": DNS_LABELS}
UDP, TCP = ({"protocol": protocol, "port": DNS_PORT} for protocol in ("UDP", "TCP"))


def where(key, operator, *values):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": values or None}]}


def blocks(*cidrs, **rest):
    return [{"ipBlock": {"cidr": cidr, **(rest if "." in cidr else {})}} for cidr in cidrs]


EGRESS = {
    "no-rule": ([], "nothing"),
    "empty-rule": ([{}], "all"),
    "the-usual": ([{"to": [{"namespaceSelector": SYSTEM, "podSelector": DNS}],
                    "ports": [UDP, TCP]}],
                  "all"),
    "udp-only": ([{"ports": [UDP]}], "udp"),
    "tcp-by-default": ([{"ports": [{"port": DNS_PORT}]}], "nothing"),
    "the-services-port": ([{"ports": [{**UDP, "port": 53}]}], "nothing"),
    "named-port": ([{"ports": [{**UDP, "port": "dns"}, {"port": "dns-tcp"}]}], "all"),
    "other-named-port": ([{"ports": [{**UDP, "port": "dns-tcp"}]}], "nothing"),
    "range": ([{"ports": [{**UDP, "port": 5000, "endPort": DNS_PORT}, {"protocol": "TCP"}]}],
              "all"),
    "short-range": ([{"ports": [{**UDP, "port": 5000, "endPort": DNS_PORT - 1}]}], "nothing"),
    "own-namespace": ([{"to": [{"podSelector": DNS}]}], "nothing"),
    "any-namespace": ([{"to": [{"namespaceSelector": {}}]}], "all"),
    "other-namespaces": ([{"to": [{"namespaceSelector": where(
        "kubernetes.io/metadata.name", "NotIn", "kube-system")}]}], "nothing"),
    "in": ([{"to": [{"namespaceSelector": {}, "podSelector": where("k8s-app", "In", "a",
                                                                   "kube-dns")}]}], "all"),
    "exists": ([{"to": [{"namespaceSelector": {}, "podSelector": where("k8s-app", "Exists")}]}],
               "all"),
    "absent": ([{"to": [{"namespaceSelector": {},
                         "podSelector": where("k8s-app", "DoesNotExist")}]}], "nothing"),
    "halves-of-two-rules": ([{"to": [{"podSelector": {}}], "ports": [UDP]},
                             {"to": [{"namespaceSelector": SYSTEM}], "ports": [TCP]}], "nothing"),
    "everywhere": ([{"to": blocks("0.0.0.0/0", "::/0")}], "all"),
    "one-family": ([{"to": blocks("0.0.0.0/0")}], "nothing"),
    "except": ([{"to": blocks("0.0.0.0/0", "::/0", **{"except": ["10.244.9.0/24"]})}], "nothing"),
    "the-cluster-ip": ([{"to": blocks("10.96.0.10/32", "fd00:96::a/128")}], "nothing"),
}


def test_egress_rules(cluster, node):
    pods = {name: node.add_pod(name, {"case": name}) for name in EGRESS}
    cluster.create(*(policy(name, node.space, {"matchLabels": {"case": name}}, egress=rules)
                     for name, (rules, _) in EGRESS.items()))
    node.start()
    assert ({name: node.link_of(pod)["serves"] for name, pod in pods.items()} ==
            {name: serves for name, (_, serves) in EGRESS.items()})
    for name, (_, serves) in EGRESS.items():
        node.await_service(pods[name], serves)
    assert outcome(pods["no-rule"], DNS_POD[4], WEB, port=DNS_PORT) == FORMER
    assert node.link_of(pods["no-rule"])["left_because"] == (
        f"the NetworkPolicy {node.space}/no-rule does not let it reach the cluster's DNS")


def test_a_policy_for_which_there_is_no_memory_allows_nothing(cluster, node, daemon):
    def large(name):
        return policy(name, node.space, {"matchLabels": {"not": "here"}},
                      egress=[{"ports": [{"port": port} for port in range(1, 30)]}])

    pod = node.add_pod("client")
    cluster.create(first := large("a"), large("b"))
    node.start("--namespace-memory", "64K")
    assert f"{node.space}/b does not let it" in node.await_service(pod, "nothing")["left_because"]
    assert "its newest policies" in daemon.log
    cluster.delete(first)
    node.await_service(pod, "all")


def test_policies_add_up_and_are_followed(cluster, node):
    pod = node.add_pod("client")
    cluster.create(policy("no-ingress", node.space, ingress=[]),
                   policy("other", "kube-public", egress=[]))
    node.start()
    node.await_service(pod, "all")
    cluster.create(policy("deny", node.space, egress=[]))
    node.await_service(pod, "nothing")
    cluster.create(policy("dns", node.space, egress=[{"to": [{
        "namespaceSelector": SYSTEM, "podSelector": where("closed", "DoesNotExist")}]}]))
    node.await_service(pod, "all")

    # A query may land on any DNS pod.
    closed = node.add_object("closed", ["10.244.9.8"], {**DNS_LABELS, "closed": "yes"},
                             "kube-system", "other")
    node.await_service(pod, "nothing")
    node.set_status(closed, phase="Failed")
    node.await_service(pod, "all")

    cluster.create(policy("guard", "kube-system", DNS, ingress=[{"from": [{
        "namespaceSelector": {}, "podSelector": {"matchLabels": {"dns": "yes"}}}]}]))
    assert "kube-system/guard" in node.await_service(pod, "nothing")["left_because"]
    cluster.patch(pod.object, {"metadata": {"labels": {"dns": "yes"}}})
    node.await_service(pod, "all")


def install(cluster, group, version, kind, plural, scope):
    cluster.create({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}",
                     "annotations": {"api-approved.kubernetes.io": "unapproved, a stand-in"}},
        "spec": {"group": group, "scope": scope, "names": {"plural": plural, "kind": kind},
                 "versions": [{"name": version, "served": True, "storage": True, "schema": {
                     "openAPIV3Schema": {"type": "object",
                                         "x-kubernetes-preserve-unknown-fields": True}}}]}})
    eventually(lambda: cluster.request("GET", f"/apis/{group}/{version}/{plural}")[0] == 200)

    def make(name, space, **spec):
        made = {"apiVersion": f"{group}/{version}", "kind": kind,
                "metadata": {"name": name, "namespace": space}, "spec": spec}
        cluster.create(made)
        return made
    return make


def test_other_kinds_with_no_path_check(cluster, node, daemon):
    here, elsewhere = node.add_pod("here"), node.add_pod("elsewhere", space="default")
    node.start("--path-check", "off")
    assert "--path-check is off" in daemon.log
    cilium = install(cluster, "cilium.io", "v2", "CiliumNetworkPolicy", "ciliumnetworkpolicies",
                     "Namespaced")
    cilium("inbound", "default", ingress=[{}])
    cilium("outbound", node.space, egress=[{"toFQDNs": [{"matchName": "a.example"}]}])
    assert node.await_service(here, "nothing")["left_because"] == (
        "the CiliumNetworkPolicy outbound selects it, and wiredns cannot evaluate that kind of "
        "policy")
    node.await_service(elsewhere, "all")

    calico = install(cluster, "crd.projectcalico.org", "v1", "GlobalNetworkPolicy",
                     "globalnetworkpolicies", "Cluster")
    calico("hosts", None, types=["Egress"], selector="has(host-endpoint)")
    node.barrier()
    node.await_service(elsewhere, "all")
    calico("deny", None, types=["Egress"])
    node.await_service(elsewhere, "nothing")

    daemon.stop()
    node.start("--path-check", "off", "--foreign-policies", "ignore")
    node.await_service(elsewhere, "all")
    node.await_service(here, "own names")


def test_a_kind_that_is_served_after_its_group_is_soon_watched(cluster, node, daemon):
    pod = node.add_pod("here")
    install(cluster, "crd.antrea.io", "v1beta1", "Tier", "tiers", "Cluster")
    node.start("--path-check", "off")
    eventually(lambda: "absent" in [each["state"]
                                    for each in daemon.ctl("status")["node"]["watches"]])
    install(cluster, "crd.antrea.io", "v1beta1", "ClusterNetworkPolicy", "clusternetworkpolicies",
            "Cluster")("deny", None, egress=[{"action": "Drop"}])
    node.await_service(pod, "nothing")


def test_rules_by_name_apply_to_their_subjects_alone(cluster, node, daemon):
    def proxied(*patterns):
        return {"toPorts": [{"rules": {"dns": [{"matchPattern": each} for each in patterns]}}]}

    def case(name):
        return {"matchLabels": {"case": name}}

    expected = {"cilium": "own names", "narrow": "nothing", "inward": "nothing",
                "calico": "own names", "admin": "own names", "aws": "own names", "other": "all"}
    pods = {name: node.add_pod(name, {"case": name}) for name in expected}
    cilium, calico, admin, aws = (install(cluster, *kind) for kind in (
        ("cilium.io", "v2", "CiliumClusterwideNetworkPolicy", "ciliumclusterwidenetworkpolicies",
         "Cluster"),
        ("projectcalico.org", "v3", "GlobalNetworkPolicy", "globalnetworkpolicies", "Cluster"),
        ("policy.networking.k8s.io", "v1alpha1", "AdminNetworkPolicy", "adminnetworkpolicies",
         "Cluster"),
        ("networking.k8s.aws", "v1alpha1", "ApplicationNetworkPolicy",
         "applicationnetworkpolicies", "Namespaced")))
    cilium("allow-dns", None, endpointSelector={}, egress=[{"toPorts": [{"ports": [UDP]}]}])
    cilium("watch", None, endpointSelector={"matchLabels": {"k8s:case": "cilium"}},
           egress=[proxied("*"), {"toFQDNs": [{"matchName": "a.example"}]}])
    cilium("narrow", None, endpointSelector=case("narrow"), egress=[proxied("*.example")])
    cilium("inward", None, endpointSelector=case("inward"),
           egress=[proxied("*"), {"toFQDNs": [{"matchPattern": "*.db.svc.cluster.local"}]}])
    calico("domains", None, selector="case in {'calico', 'x'}",
           egress=[{"destination": {"domains": ["a.example"]}}])
    admin("domains", None,
          subject={"pods": {"namespaceSelector": {}, "podSelector": case("admin")}},
          egress=[{"to": [{"domainNames": ["a.example"]}]}])
    aws("domains", node.space, podSelector=case("aws"),
        egress=[{"to": [{"domainNames": ["a.example"]}]}])
    # With other kinds installed NetworkPolicy is not final, and this network enforces nothing.
    cluster.create(policy("lifted", node.space, egress=[]))
    node.start()
    links = {name: node.await_service(pods[name], serves) for name, serves in expected.items()}
    assert links["narrow"]["left_because"] == (
        "the CiliumClusterwideNetworkPolicy narrow limits which names it may look up")
    assert links["calico"]["limited_because"] == (
        "the GlobalNetworkPolicy domains has rules by DNS name, so the CNI must see the answers")


def test_a_role_from_before_a_kind_was_known_still_starts(cluster, node):
    install(cluster, "networking.k8s.aws", "v1alpha1", "ClusterNetworkPolicy",
            "clusternetworkpolicies", "Cluster")
    role = {**shipped("ClusterRole"), "metadata": {"name": node.name}}
    cluster.patch(role, {"rules": [
        {**rule, "apiGroups": [each for each in rule["apiGroups"] if each != "networking.k8s.aws"]}
        for rule in role["rules"]]})
    pod = node.add_pod("client")
    node.start()
    assert "may not list /apis/networking.k8s.aws/" in node.await_service(pod, "own names")[
        "limited_because"]
    cluster.patch(role, {"rules": role["rules"]})
    eventually(lambda: node.link_of(pod)["serves"] == "all", 30)


def test_outside_names_pass_where_a_policy_must_see_them(cluster, node, daemon):
    daemon.write("own.yaml", dnsendpoint(endpoint("*.apps.example", "A", "192.0.2.7"),
                                         endpoint("example", "A", "192.0.2.8")))
    pod, other = node.add_pod("here"), node.add_pod("elsewhere", space="default")
    firewall = install(cluster, "k8s.ovn.org", "v1", "EgressFirewall", "egressfirewalls",
                       "Namespaced")
    firewall("default", node.space, egress=[{"type": "Allow", "to": {"dnsName": "a.example"}}])
    firewall("default", "default", egress=[{"type": "Deny", "to": {"cidrSelector": "0.0.0.0/0"}}])
    node.start()
    node.await_service(pod, "own names")
    eventually(lambda: outcome(other, INTERCEPTED[4], "cached.example") == FORMER)
    daemon.settle()
    with daemon.counting(kernel=1, pass_through=2):
        for client, name in ((other, "cached"), (pod, "cached"), (pod, "new")):
            assert outcome(client, INTERCEPTED[4], f"{name}.example") == FORMER
    with daemon.counting(kernel=2, unknown_name=1, ring=1, daemon=1):
        assert [outcome(pod, INTERCEPTED[4], name) for name in (WEB, "no.cluster.local",
                                                                "a.apps.example")] == [
            WEB_IP, "NXDOMAIN", ["192.0.2.7"]]
