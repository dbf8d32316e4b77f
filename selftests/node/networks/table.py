"""The networks that are tested. docs/contributing/development.md shows this table."""
import dataclasses

from node.networks import firewalls, links, ovs, policies, services
from node.networks.cases import CASES
from node.networks.site import PHASES


@dataclasses.dataclass(frozen=True)
class Network:
    name: str
    title: str
    real: str
    rebuilt: str
    links: type
    firewall: type = firewalls.Nftables
    services: object = services.dnat
    policies: type = policies.NetworkPolicies
    guest: str = None  # the kernel's version, if it runs under QEMU
    dns_port: int = 53
    merges_udp: bool = False
    has_dns_proxy: bool = False
    enforcement_delay: int = 0  # seconds from a policy's object to its effect


NETWORKS = {each.name: each for each in (
    Network("ptp", "ptp", "The CNI plugin", "kube-proxy's DNAT and policy, in nftables", links.Ptp),
    Network("bridge", "bridge, as under flannel", "The CNI plugin",
            "kube-proxy's DNAT and policy, in nftables", links.Bridge),
    Network("calico", "Calico-style, nftables", "Only the kernel",
            "Routed veths with proxy ARP; DNAT and policy in nftables",
            links.CalicoVeth, policies=policies.CalicoPolicies),
    Network("eks", "EKS-style, with network policy", "Only the kernel",
            "Routed veths; a stateful tc firewall on clsact; DNAT in nftables",
            links.Routed, firewalls.ClsactFirewall, policies=policies.AwsPolicies),
    Network("calico-ebpf", "Calico-style, eBPF", "Only the kernel",
            "A stateful tc firewall on tcx, with strict TCP; a socket load balancer for TCP, "
            "and DNAT in nftables for UDP",
            links.CalicoVeth, firewalls.StrictTcxFirewall, services.socket_lb_for_tcp,
            policies.CalicoV3Policies, enforcement_delay=4),
    Network("udp-gro", "UDP GRO, as on OpenShift", "The bridge plugin, and the kernel's GRO",
            "OVN-Kubernetes's link settings, with a longer flush timeout; DNAT and policy in "
            "nftables",
            links.AggregatingBridge, policies=policies.AdminPolicies, dns_port=5353,
            merges_udp=True),
    Network("cilium", "Cilium-style, with endpoint routes", "Only the kernel",
            "A stateful tc firewall on tcx; a socket load balancer; a DNS proxy, for two "
            "other pods that rules by name select",
            links.CiliumVeth, firewalls.TcxFirewall, services.socket_lb, policies.CiliumPolicies,
            has_dns_proxy=True),
    Network("ipvs", "IPVS", "The bridge plugin, and the kernel's IPVS",
            "kube-proxy's IPVS rules, by ipvsadm; policy in nftables",
            links.Bridge, services=services.ipvs, guest="6.1"),
    Network("eks-clsact", "EKS-style, before tcx", "Only the kernel",
            "As EKS-style above. wiredns shares clsact with the firewall",
            links.Routed, firewalls.ClsactFirewall, policies=policies.AwsPolicies, guest="6.1"),
    Network("netkit", "netkit, layer 3", "The kernel's netkit",
            "As Cilium-style, with the firewall on netkit's own hooks, and no DNS proxy",
            links.NetkitL3, firewalls.NetkitFirewall, services.socket_lb, policies.CiliumPolicies,
            guest="6.12"),
    Network("netkit-l2", "netkit, layer 2", "The kernel's netkit", "As for layer 3",
            links.NetkitL2, firewalls.NetkitFirewall, services.socket_lb, policies.CiliumPolicies,
            guest="6.12"),
    Network("ovn", "OVN", "OVN with its load balancer and ACLs, on the kernel's Open vSwitch",
            "What OVN-Kubernetes would set up: a switch, a router, the ports, UDP GRO",
            ovs.Ovn, ovs.Acls, ovs.load_balancer, policies.AdminPolicies, guest="6.12",
            dns_port=5353, merges_udp=True),
)}


def steps(guest=None, phases=PHASES):
    """For each network of the host or of that guest: every case without wiredns, then with it."""
    return [(name, phase, case) for name, network in NETWORKS.items() if network.guest == guest
            for phase in phases for case in CASES]
