"""A cluster of real nodes: kubelet, containerd, CNI plugins and kube-proxy. See node.sh."""
import contextlib
import json
import os
import pathlib
import re
import shutil
import subprocess

from support.cluster import COREDNS
from support.net import INTERCEPTED, Namespace, eventually
from support.wiredns import BUILD, TOP

RUNTIME = pathlib.Path(os.environ["WIREDNS_CACHE"]) / "runtime"
TOOLS_IMAGE = "localhost/tools:1"
NODE_DOMAIN = "nodes.test"  # on the nodes' own search path


def build_images(folder):
    """wiredns's own, and one with busybox and CoreDNS."""
    root = folder / "tools"
    (root / "usr/bin").mkdir(parents=True)
    shutil.copy("/bin/busybox", root / "usr/bin")
    for applet in ("sh", "nslookup", "sleep"):
        (root / "usr/bin" / applet).symlink_to("busybox")
    shutil.copy(COREDNS, root / "usr/bin/coredns")
    shutil.copy(TOP / "build/selftests/clients/musl", root / "usr/bin/getaddrinfo")
    needed = subprocess.run(["ldd", COREDNS], capture_output=True, text=True).stdout
    for library in re.findall(r"(/\S+) \(0x", needed):
        target = root / ("lib64" if "ld-linux" in library else "lib")
        target.mkdir(exist_ok=True)
        shutil.copy(library, target)
    # An image from that script starts this path, and a pod's sandbox takes no other command.
    subprocess.run(["musl-gcc", "-static", "-xc", "-", "-o", root / "usr/bin/wirednsd"], check=True,
                   text=True, input="#include <unistd.h>\nint main(void) { for (;;) pause(); }")
    for words in ([folder / "wiredns.oci.tar"],
                  ["--name", TOOLS_IMAGE, "--root", root, folder / "tools.oci.tar"]):
        subprocess.run([TOP / "scripts/image", *words], check=True)


@contextlib.contextmanager
def child_cgroups(name):
    """One below ours in each hierarchy, so that our limits still hold."""
    lines = [line.split(":", 2) for line in pathlib.Path("/proc/self/cgroup").read_text().split()]
    made = [pathlib.Path("/sys/fs/cgroup",
                         kind.removeprefix("name=") or "unified" * (len(lines) > 1),
                         path.lstrip("/"), f"wiredns-{name}-{os.urandom(4).hex()}")
            for _, kind, path in lines]
    for each, (_, kind, _) in zip(made, lines):
        each.mkdir()
        for setting in ("cpuset.cpus", "cpuset.mems") * (kind == "cpuset"):
            (each / setting).write_text((each.parent / setting).read_text())
    try:
        yield made
    finally:
        eventually(lambda: not subprocess.run(
            ["find", *filter(pathlib.Path.exists, made), "-depth", "-type", "d", "-delete"],
            stderr=subprocess.DEVNULL).returncode, 60, 0.2)


def pid_with(argument):
    """Among the sandbox's processes, which include those in the nodes' containers."""
    for cmdline in pathlib.Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if argument in cmdline.read_text().split("\0"):
                return int(cmdline.parent.name)
    return None


class PodNamespace(Namespace):
    def __init__(self, path):
        self.path, self.prefix = path, ["nsenter", f"--net={path}"]


class Node:
    def __init__(self, cluster, number, cni, proxy_mode):
        self.cluster, self.name, self.cni, self.proxy_mode = cluster, cni, cni, proxy_mode
        self.folder = cluster.folder / self.name
        self.namespace = Namespace(self.name)
        self.subnets = [f"10.244.{2 * number}.0/23", f"fd00:244:0:{number}::/64"]
        gateway, address = cluster.connect(self.namespace)
        self.ips = [address, f"2001:db8:{number}::2"]
        far_end = cluster.namespace.run("ip", "-o", "route", "get", address).split()[2]
        cluster.namespace.ip(f"address add 2001:db8:{number}::1/64 dev {far_end} nodad",
                             *(f"route add {net} via {ip}" for net,
                               ip in zip(self.subnets, self.ips)))
        self.namespace.ip(f"address add {self.ips[1]}/64 dev api nodad",
                          f"route add default via {gateway}",
                          f"route add ::/0 via 2001:db8:{number}::1")
        for space in (self.namespace, cluster.namespace):
            space.run("sysctl", "net.ipv4.ip_forward=1", "net.ipv6.conf.all.forwarding=1")

    def configure(self, upstream):
        (self.folder / "cni").mkdir(parents=True)
        (self.folder / "resolv.conf").write_text(f"nameserver {upstream}\nsearch {NODE_DOMAIN}\n")
        (self.folder / "cni/10-test.conflist").write_text(json.dumps({
            "cniVersion": "0.4.0", "name": "test", "plugins": [{
                "type": self.cni, "isGateway": True, "hairpinMode": True, "ipam": {
                    "type": "host-local", "ranges": [[{"subnet": net}] for net in self.subnets],
                    "routes": [{"dst": "0.0.0.0/0"}, {"dst": "::/0"}]}}]}))
        (self.folder / "containerd.toml").write_text(
            'version = 2\ndisabled_plugins = ["io.containerd.internal.v1.opt"]\n'
            f'[plugins."io.containerd.grpc.v1.cri"]\nsandbox_image = "{TOOLS_IMAGE}"\n'
            'restrict_oom_score_adj = true\n[plugins."io.containerd.grpc.v1.cri".cni]\n'
            f'bin_dir = "{RUNTIME}/usr/lib/cni"\nconf_dir = "{self.folder}/cni"\n')
        (self.folder / "kubelet.json").write_text(json.dumps({
            "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
            "cgroupDriver": "cgroupfs", "failCgroupV1": False, "failSwapOn": False,
            "oomScoreAdj": 0,
            "cgroupsPerQOS": False, "enforceNodeAllocatable": [], "maxPods": 300,
            "localStorageCapacityIsolation": False, "kubeAPIQPS": 500, "kubeAPIBurst": 500,
            "eventRecordQPS": 1, "eventBurst": 20,
            "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
            "authorization": {"mode": "AlwaysAllow"}, "clusterDNS": [INTERCEPTED[4]],
            "clusterDomain": "cluster.local", "resolvConf": f"{self.folder}/resolv.conf",
            "volumePluginDir": f"{self.folder}/flex", "imageGCHighThresholdPercent": 100}))

    @contextlib.contextmanager
    def running(self):
        with child_cgroups(self.name) as cgroups, open(self.folder / "node.log", "w") as log:
            process = subprocess.Popen(
                [*self.namespace.prefix, "unshare", "--cgroup", "--pid", "--fork", "--kill-child",
                 "--mount-proc", "--uts", "--ipc", TOP / "selftests/shipped/node.sh", self.folder,
                 self.name, ",".join(self.ips), self.proxy_mode], stdout=log, stderr=log,
                preexec_fn=lambda: [(each / "cgroup.procs").write_text("0") for each in cgroups])
            self.root = pathlib.Path(f"/proc/{process.pid}/root")
            self.pins = self.root / "sys/fs/bpf/wiredns"
            try:
                yield self
            finally:
                process.kill()
                process.wait()
                self.namespace.delete()

    def enter(self, pod):
        """The pod's network namespace, with its veth's name on the node."""
        address = pod["status"]["podIP"]
        owner = (self.root / "var/lib/cni/networks/test" / address).read_text().split()[0]
        result = json.loads((self.root / f"var/lib/cni/results/test-{owner}-eth0").read_text())
        links = result["result"]["interfaces"]
        space = PodNamespace(self.root / "run/netns" / os.path.basename(links[-1]["sandbox"]))
        space.veth, space.address, space.node = links[-2]["name"], address, self
        space.name = pod["metadata"]["name"]
        return space

    def daemon_pid(self):
        return pid_with(f"--node={self.name}")

    def ctl(self, *words):
        """Quicker than kubectl exec. None while there is no daemon."""
        done = subprocess.run(
            [BUILD / "wirednsctl", "-j", "--socket",
             f"/proc/{self.daemon_pid()}/root/run/wiredns/wirednsd.sock", *words],
            capture_output=True, text=True)
        if done.returncode:
            print(done.stdout, done.stderr)
        return None if done.returncode else json.loads(done.stdout)

    def hits(self):
        return self.ctl("stats")["kernel"]["answered"]

    def serves(self, pod):
        return next(iter(self.ctl("link", "show", pod.veth) or []), {}).get("serves")
