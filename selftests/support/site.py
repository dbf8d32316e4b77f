"""Two real nodes with CoreDNS and a few pods, as a user has them before installing wiredns."""
import contextlib
import itertools
import json
import pathlib
import subprocess

from support.cluster import HOST, PROGRAMS, Cluster, path_of
from support.corefiles import OUTSIDE, Setup
from support.former import outcome
from support.kubelet import NODE_DOMAIN, TOOLS_IMAGE, Node, build_images, pid_with
from support.load import Mix
from support.net import INTERCEPTED, eventually
from support.objects import service
from support.servers import knot
from support.wiredns import LAYOUT, TOP

WEB, WEB_IPS = "web.default.svc.cluster.local", ["10.96.0.20", "fd00:96::14"]
OUTSIDE_IP = "203.0.113.5"
STUB_SERVER, STUB_SERVICE = "192.0.2.53", "10.96.0.53"
SOA = "@ 60 SOA a. b. 1 1 1 1 60\n"
COREFILE = f""".:53 {{
    errors
    hosts {{
        203.0.113.7 pinned.example
        fallthrough
    }}
    rewrite name legacy.default.svc.cluster.local web.default.svc.cluster.local
    kubernetes cluster.local in-addr.arpa ip6.arpa {{
        pods insecure
        fallthrough in-addr.arpa ip6.arpa
    }}
    forward . /etc/resolv.conf
}}
stub.example:53 {{
    forward . {STUB_SERVER}
}}
{(TOP / "manifests/stub.Corefile").read_text()}"""
OWN_SETUP = Setup({"Corefile": COREFILE})
CONTROLLERS = ("endpointslice,serviceaccount,garbagecollector,root-ca-cert-publisher,daemonset,"
               "deployment,replicaset,job")


def pod_object(name, node, labels=None, space="default", container=(), **spec):
    return {"apiVersion": "v1", "kind": "Pod",
            "metadata": {"name": name, "namespace": space, "labels": labels},
            "spec": {"nodeName": node.name, "terminationGracePeriodSeconds": 0,
                     "automountServiceAccountToken": space != "default", "containers": [
                         {"name": "c", "image": TOOLS_IMAGE, "imagePullPolicy": "Never",
                          **dict(container)}], **spec}}


def await_served(pods):
    for pod in pods:
        eventually(lambda: pod.node.serves(pod) == "all", 30, 0.05)


def firewall_of(node):
    """Its tables, and its routing rules. kube-proxy changes what is in the tables."""
    return (sorted(node.namespace.run("nft", "list", "tables").splitlines()),
            node.namespace.run("ip", "rule"))


class Site:
    def __init__(self, stack, folder):
        self.cluster = cluster = stack.enter_context(Cluster(
            folder, "--allow-privileged", "--kubelet-preferred-address-types=InternalIP",
            has_kubelets=True))
        cluster.start_controllers(CONTROLLERS)
        cluster.spawn("kube-scheduler", f"--kubeconfig={cluster.admin}", "--leader-elect=false",
                      "--secure-port=0")
        build_images(folder)
        cluster.namespace.ip(f"address add {STUB_SERVER} dev lo")
        for address, zone, text in ((HOST, OUTSIDE,
                                     f"* 60 A {OUTSIDE_IP}\n* 60 AAAA 2001:db8::5\n"),
                                    (STUB_SERVER, "stub.example", "* 60 A 203.0.113.6\n")):
            stack.enter_context(knot(cluster.namespace, folder, address,
                                     {zone: SOA + text, NODE_DOMAIN: SOA}))
        self.nodes = [Node(cluster, 1, "ptp", "iptables"), Node(cluster, 2, "bridge", "nftables")]
        for node in self.nodes:
            node.configure(upstream=HOST)
            stack.enter_context(node.running())
        for node in self.nodes:
            self.await_node(node)
        self.start_coredns()
        self.pods = self.run_pods("before")
        for pod in self.pods:
            for server in INTERCEPTED.values():
                eventually(lambda: outcome(pod, server, WEB, seconds=0.3) == WEB_IPS[:1], 60, 0.1)
        self.rules = [firewall_of(node) for node in self.nodes]

    def get(self, path):
        status, body = self.cluster.request("GET", path)
        return json.loads(body) if status == 200 else {}

    def await_node(self, node):
        path = f"/api/v1/nodes/{node.name}"
        eventually(lambda: {"type": "Ready", "status": "True"}.items() <= self.get(path).get(
            "status", {}).get("conditions", [{}])[-1].items(), 90, 0.2)
        # No controller here takes the taint off that a node is born with.
        self.cluster.call("PATCH", path, {"spec": {"taints": None}}, "application/merge-patch+json")

    def start_coredns(self):
        self.kubectl("create", "clusterrolebinding", "coredns", "--clusterrole=cluster-admin",
                     "--serviceaccount=kube-system:default")
        for space in ("default", "kube-system"):
            eventually(lambda: self.get(f"/api/v1/namespaces/{space}/serviceaccounts/default"), 60)
        labels = {"k8s-app": "kube-dns"}
        self.dns = service("kube-dns", *INTERCEPTED.values(), space="kube-system", selector=labels,
                           ports=[{"name": name, "port": 53, "protocol": protocol,
                                   "targetPort": name}
                                  for name, protocol in (("dns", "UDP"), ("dns-tcp", "TCP"))])
        self.cluster.create(self.dns, service("web", *WEB_IPS))
        self.coredns, self.config_maps, self.deployments = [], [], itertools.count()
        self.run_coredns(OWN_SETUP, self.nodes)

    def run_coredns(self, setup, nodes):
        """In place of the pods that ran it, with a pod on each of these nodes."""
        self.cluster.delete(*self.coredns, *self.config_maps)
        eventually(lambda: not any(self.get(path_of(each)) for each in self.coredns))
        # Until it has ended, it may answer by kube-proxy's former rules.
        eventually(lambda: not pid_with("/etc/coredns/Corefile"), 60, 0.05)
        number = next(self.deployments)
        self.config_maps = setup.config_maps()
        self.coredns = [pod_object(
            f"coredns-{number}-{node.name}", node, self.dns["spec"]["selector"], "kube-system",
            dnsPolicy="Default", volumes=setup.volumes(), container=setup.container())
            for node in nodes]
        self.cluster.create(*self.config_maps, *self.coredns)

    def await_pod(self, made):
        return eventually(lambda: (now := self.get(path_of(made)))["status"].get("podIP") and
                          now["status"]["phase"] == "Running" and now, 90, 0.1)

    def run_pods(self, name, labels=None, **spec):
        """One on each node. Returns their network namespaces."""
        made = [pod_object(f"{name}-{node.name}", node, labels, **spec) for node in self.nodes]
        self.cluster.create(*made)
        return [node.enter(self.await_pod(each)) for node, each in zip(self.nodes, made)]

    def tool(self, program, *words, **options):
        return self.cluster.namespace.run(
            "env", f"KUBECONFIG={self.cluster.admin}", f"HOME={self.cluster.folder}",
            PROGRAMS / program, *words, **options)

    def kubectl(self, *words, **options):
        return self.tool("kubectl", *words, **options)

    def helm_apply(self, values, *options):
        return self.tool("helm", "upgrade", "--install", "wiredns", TOP / "manifests/chart",
                         "--namespace", "kube-system", "--values", "-", *options,
                         input=json.dumps(values))

    def helm_upgrade(self, values):
        printed = self.helm_apply(values)
        self.await_rollout()
        return printed

    def await_rollout(self):
        def is_done():
            daemonset = self.get("/apis/apps/v1/namespaces/kube-system/daemonsets/wiredns")
            status = daemonset["status"]
            return status.get("observedGeneration") == daemonset["metadata"]["generation"] and (
                status.get("updatedNumberScheduled") == status.get("numberAvailable") ==
                status["currentNumberScheduled"] ==
                status["desiredNumberScheduled"])

        eventually(is_done, 90, 0.3)

    def await_no_daemon(self):
        eventually(lambda: not any(node.daemon_pid() for node in self.nodes), 60, 0.2)

    def mix(self):
        return Mix(self.pods, INTERCEPTED[4], WEB, OUTSIDE)

    @contextlib.contextmanager
    def leaving_no_trace(self):
        def ids(*words):
            listed = json.loads(self.cluster.namespace.run("bpftool", "-j", "prog", "show", *words))
            return {each["id"] for each in (listed if isinstance(listed, list) else [listed])}

        ours = set().union(*(ids("pinned", node.pins / LAYOUT / f"wiredns_{hook}")
                             for node in self.nodes for hook in ("tc", "xdp")))
        assert len(ours) == 4
        yield
        eventually(lambda: not ours & ids())
        for node, rules in zip(self.nodes, self.rules):
            assert not list(node.pins.parent.glob("wiredns*")) and firewall_of(node) == rules

    def describe(self):
        print(self.kubectl("get", "pods", "-A", "-o", "wide"))
        print(self.kubectl("get", "events", "-n", "kube-system", "--sort-by=.lastTimestamp"))
        print(self.kubectl("logs", "-n", "kube-system", "-l", "app.kubernetes.io/name=wiredns",
                           "--prefix", "--tail=30", check=False))


@contextlib.contextmanager
def running_site():
    """Not under /run or /var, which each node covers with its own."""
    folder = pathlib.Path(subprocess.check_output(["mktemp", "-d"], text=True).strip())
    subprocess.run(["mount", "-t", "tmpfs", "site", folder], check=True)
    try:
        with contextlib.ExitStack() as stack:
            try:
                yield Site(stack, folder / "site")
            except AssertionError:
                for log in folder.glob("site/*/*.log"):
                    print(log, log.read_text()[-2000:], sep="\n")
                raise
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)
        folder.rmdir()
