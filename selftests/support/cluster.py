"""A real etcd, API server and controller manager, in a network namespace of their own."""
import base64
import contextlib
import http.client
import itertools
import json
import os
import pathlib
import re
import shutil
import signal
import socket
import ssl
import subprocess

from support.certificates import Authority, openssl
from support.net import Namespace, eventually
from support.objects import HEADLESS, endpointslice, inline, namespace, service, write_kubeconfig
from support.queries import ask, rcode
from support.servers import running
from support.wiredns import TOP

PROGRAMS = pathlib.Path(os.environ["WIREDNS_CACHE"]) / "cluster/bin"
COREDNS = os.environ.get("WIREDNS_COREDNS", PROGRAMS / "coredns")
HOST, PORT = "192.0.2.1", 6443
SERVER = f"https://{HOST}:{PORT}"
COREDNS = pathlib.Path(os.environ.get("WIREDNS_COREDNS", PROGRAMS / "coredns"))
COREDNS_PORT = 5353
ADMIN_TOKEN = "admin-of-a-test"
_numbers = itertools.count()


def collection_of(made):
    version, space = made["apiVersion"], made["metadata"].get("namespace")
    kind = made["kind"].lower()
    plural = {"endpoints": "endpoints"}.get(
        kind, re.sub("(?<!a)y$", "ie", re.sub("s$", "se", kind)) + "s")
    return (f"/api{'s' if '/' in version else ''}/{version}"
            f"{f'/namespaces/{space}' if space else ''}/{plural}")


def path_of(made):
    return f"{collection_of(made)}/{made['metadata']['name']}"


class Cluster:
    def __init__(self, folder, *server_flags, has_kubelets=False):
        """With `has_kubelets` pods get tokens, and wiredns has no account until it is installed."""
        folder.mkdir()
        self.has_kubelets = has_kubelets
        self.folder, self.server_flags = folder, server_flags
        self.namespace = Namespace("control")
        self.processes, self.created = {}, []
        self.authority = Authority(folder / "pki")
        self.tls = ssl.create_default_context(cafile=self.authority.certificate)

    def __enter__(self):
        self.namespace.ip(f"address add {HOST}/32 dev lo")
        self.authority.issue("server", hosts=f"IP:{HOST},IP:10.96.0.1,DNS:kubernetes.default.svc")
        openssl("ecparam", "-name", "prime256v1", "-genkey", "-noout",
                "-out", self.folder / "accounts.key")
        (self.folder / "tokens.csv").write_text(f"{ADMIN_TOKEN},admin,admin,system:masters\n")
        self.start_etcd()
        self.start_api_server()
        self.admin = self.kubeconfig_for(self.folder / "admin.conf", {"token": ADMIN_TOKEN})
        if not self.has_kubelets:
            self.apply("rbac.yaml")
            self.kubeconfig = self.kubeconfig_for(self.folder / "wiredns.conf",
                                                  {"token": self.token()})
        return self

    def __exit__(self, *_):
        for program in list(self.processes):
            self.kill(program)
        self.namespace.delete()

    def spawn(self, program, *flags):
        with open(self.folder / f"{program}.log", "a") as log:
            self.processes[program] = subprocess.Popen(
                [*self.namespace.prefix, PROGRAMS / program, *flags], cwd=self.folder,
                stdout=log, stderr=log)

    def kill(self, program):
        self.processes[program].kill()
        self.processes.pop(program).wait()

    def start_etcd(self):
        self.spawn("etcd", "--data-dir=etcd", "--listen-client-urls=http://127.0.0.1:2379",
                   "--advertise-client-urls=http://127.0.0.1:2379")

    @contextlib.contextmanager
    def losing_changes(self):
        """What the block changes is lost: etcd is restored from a backup that was made before."""
        self.processes["etcd"].send_signal(signal.SIGSTOP)
        shutil.copytree(self.folder / "etcd", self.folder / "backup")
        self.processes["etcd"].send_signal(signal.SIGCONT)
        yield
        if "kube-apiserver" in self.processes:
            self.kill("kube-apiserver")
        self.kill("etcd")
        shutil.rmtree(self.folder / "etcd")
        (self.folder / "backup").rename(self.folder / "etcd")
        self.start_etcd()
        self.start_api_server()

    def revision(self):
        return int(self.call("GET", "/api/v1/namespaces?limit=1")["metadata"]["resourceVersion"])

    def start_api_server(self):
        self.spawn("kube-apiserver", "--etcd-servers=http://127.0.0.1:2379",
                   f"--advertise-address={HOST}", "--tls-cert-file=pki/server.crt",
                   "--tls-private-key-file=pki/server.key", "--client-ca-file=pki/ca.crt",
                   "--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
                   "--service-account-issuer=https://kubernetes.default.svc",
                   "--service-account-key-file=accounts.key",
                   "--service-account-signing-key-file=accounts.key",
                   f"--disable-admission-plugins={'' if self.has_kubelets else 'ServiceAccount'}",
                   "--service-cluster-ip-range=10.96.0.0/16,fd00:96::/112", *self.server_flags)

        def is_ready():
            for program, process in self.processes.items():
                assert process.poll() is None, (self.folder / f"{program}.log").read_text()[-2000:]
            with contextlib.suppress(OSError):
                return (self.request("GET", "/readyz")[0] == 200 and
                        self.request("GET", "/api/v1/namespaces/default/services/kubernetes")[0]
                        == 200)

        eventually(is_ready, 90, pause=0.2)

    def start_controllers(self, controllers="endpointslice,endpointslicemirroring,namespace"):
        self.spawn("kube-controller-manager", f"--kubeconfig={self.admin}", "--leader-elect=false",
                   "--secure-port=0", f"--flex-volume-plugin-dir={self.folder}/flex",
                   "--root-ca-file=pki/ca.crt", f"--controllers={controllers}")

    def connect(self, node):
        """Gives the node a link called `api`, and a route to the API server. Returns both ends."""
        number = next(_numbers)
        near, far = (f"198.18.{number >> 6}.{(number & 63) * 4 + end}" for end in (1, 2))
        self.namespace.ip(f"link add node{number} type veth peer name api netns {node.name}",
                          f"address add {near}/30 dev node{number}", f"link set node{number} up")
        node.ip(f"address add {far}/30 dev api", "link set api up", f"route add {HOST} via {near}")
        return near, far

    def open_connection(self):
        connection = http.client.HTTPConnection(HOST, PORT)
        plain = self.namespace.client(HOST, PORT, socket.SOCK_STREAM)
        plain.settimeout(60)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.sock = self.tls.wrap_socket(plain, server_hostname=HOST)
        return connection

    def send(self, connection, method, path, body=None, media="application/json",
             token=ADMIN_TOKEN):
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body,
                           {"Authorization": f"Bearer {token}", "Content-Type": media})

    def request(self, *arguments, **options):
        with contextlib.closing(self.open_connection()) as connection:
            self.send(connection, *arguments, **options)
            reply = connection.getresponse()
            return reply.status, reply.read()

    def call(self, *arguments):
        status, body = self.request(*arguments)
        assert status < 300, body
        return json.loads(body)

    def apply(self, manifest):
        for text in (TOP / "manifests" / manifest).read_text().split("---\n"):
            field = dict(re.findall(r"^(apiVersion|kind|  namespace): (\S+)", text, re.M))
            head = {**field, "metadata": {"namespace": field.get("  namespace")}}
            self.call("POST", collection_of(head), text, "application/yaml")

    def create(self, *objects):
        for made in objects:
            self.call("POST", collection_of(made), made)
            self.created.append(made)

    def patch(self, made, change, subresource=""):
        self.call("PATCH", path_of(made) + subresource, change, "application/merge-patch+json")

    def delete(self, *objects):
        for made in objects:
            self.call("DELETE", path_of(made))

    def delete_created(self):
        while self.created:
            self.request("DELETE", path_of(self.created.pop()) + "?gracePeriodSeconds=0")

    def await_delivery(self, daemon, domain="cluster.local"):
        """Each watch keeps its order, so a new object in each shows that all before it is in."""
        name = f"marker-{next(_numbers)}"
        self.create(namespace(name), service(name, space=name),
                    endpointslice(name, "10.255.0.1", space=name, labels={HEADLESS: ""}),
                    endpointslice(name, "fd00:255::1", space=name))
        eventually(lambda: {"A", "AAAA"} <= {record["type"] for record in daemon.ctl(
            "record", "show", f"{name}.{name}.svc.{domain}")}, 60)
        daemon.settle()

    def token(self, account="wiredns", **spec):
        return self.call("POST", f"/api/v1/namespaces/kube-system/serviceaccounts/{account}/token",
                         {"spec": spec})["status"]["token"]

    def kubeconfig_for(self, path, user, **cluster):
        return write_kubeconfig(path, {"server": SERVER, "certificate-authority-data":
                                       inline(self.authority.certificate), **cluster}, user)

    def ask_etcd(self, action, body):
        return json.loads(self.namespace.run(
            "curl", "-sSf", "--noproxy", "*", "-d", json.dumps(body),
            f"http://127.0.0.1:2379/v3/kv/{action}"))

    def compact(self):
        """Makes etcd forget all but a new revision, which no watch can have seen."""
        put = self.ask_etcd("put", {"key": base64.b64encode(b"/compacted").decode()})
        self.ask_etcd("compaction", {"revision": put["header"]["revision"], "physical": True})

    def coredns(self, node, folder, domain="cluster.local", pods="insecure", ttl=5,
                upstream=None):
        """As kubeadm sets it up, less the cache, on every address of the node."""
        admin = self.kubeconfig_for(folder / "coredns.conf", {"token": ADMIN_TOKEN})
        (folder / "Corefile").write_text(
            f".:{COREDNS_PORT} {{\n kubernetes {domain} in-addr.arpa ip6.arpa {{\n"
            f"  kubeconfig {admin} test\n  pods {pods}\n  ttl {ttl}\n"
            f"  fallthrough in-addr.arpa ip6.arpa\n }}\n"
            f"{f' forward . {upstream}' if upstream else ''}\n}}\n")
        return running(node, [COREDNS, "-quiet", "-conf", folder / "Corefile"],
                       lambda: rcode(ask(node, "127.0.0.1", f"missing.svc.{domain}",
                                         port=COREDNS_PORT)) == "NXDOMAIN")
