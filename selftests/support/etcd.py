"""A real etcd and the hosts that use it, each in a namespace of its own on one bridge."""
import base64
import contextlib
import http.client
import json
import shutil
import socket
import subprocess

from support.certificates import Authority
from support.cluster import PROGRAMS
from support.former import outcome
from support.net import Namespace, eventually, firewall
from support.wiredns import Daemon

GATEWAY_PORT = 2381  # on each member's loopback, for the test itself


def encode(text):
    return base64.b64encode(text.encode()).decode()


class Member:
    def __init__(self, site, number):
        self.site, self.name, self.address = site, f"member{number}", f"192.0.2.{number}"
        self.namespace = site.join("etcd", self.address)
        self.url = f"{'https' if site.authority else 'http'}://{self.address}:2379"
        self.peer_url = f"http://{self.address}:2380"
        self.data = site.folder / self.name
        self.process = None

    def start(self, *flags):
        peers = ",".join(f"{each.name}={each.peer_url}" for each in self.site.members)
        election_ms = 1000 if len(self.site.members) > 1 else 100
        with open(self.site.folder / f"{self.name}.log", "a") as log:
            self.process = subprocess.Popen(
                [*self.namespace.prefix, PROGRAMS / "etcd", f"--name={self.name}",
                 f"--data-dir={self.data}", f"--initial-cluster={peers}",
                 f"--election-timeout={election_ms}", f"--heartbeat-interval={election_ms // 10}",
                 f"--listen-peer-urls={self.peer_url}",
                 f"--initial-advertise-peer-urls={self.peer_url}",
                 f"--listen-client-urls={self.url},http://127.0.0.1:{GATEWAY_PORT}",
                 f"--advertise-client-urls={self.url}", *self.site.member_flags, *flags],
                stdout=log, stderr=log)

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process = None

    def try_call(self, path, **body):
        connection = http.client.HTTPConnection("127.0.0.1")
        with contextlib.closing(connection), contextlib.suppress(OSError):
            connection.sock = self.namespace.client("127.0.0.1", GATEWAY_PORT, socket.SOCK_STREAM)
            connection.request("POST", f"/v3/{path}", json.dumps(body))
            reply = connection.getresponse()
            return json.load(reply) if reply.status == 200 else None

    def call(self, path, **body):
        reply = self.try_call(path, **body)
        assert reply
        return reply

    def put(self, key, value):
        return self.call("kv/put", key=encode(key), value=encode(value))

    def delete(self, key):
        self.call("kv/deleterange", key=encode(key))

    def keys(self, prefix="/wiredns/"):
        found = self.call("kv/range", key=encode(prefix), range_end=encode(prefix[:-1] + "0"))
        return {base64.b64decode(each["key"]).decode()[len(prefix):]:
                base64.b64decode(each["value"]).decode() for each in found.get("kvs", [])}

    def revision(self):
        return int(self.call("kv/range", key=encode("any"))["header"]["revision"])

    def is_leader(self):
        status = self.try_call("maintenance/status") if self.process else None
        return status and status.get("leader") == status["header"]["member_id"]


class Host(Daemon):
    def answer(self, name, kind="A", **options):
        found = outcome(self.namespace, "127.0.0.1", name, kind, **options)
        return sorted(found) if isinstance(found, list) else found

    def served_in(self, vdns):
        """But for SOAs, whose serial is the time at which each host saw the last change."""
        done = self.try_ctl("-j", "record", "show", "vdns", vdns)
        return {(row["name"], row["type"], row["data"]) for row in json.loads(done.stdout)
                if row["type"] != "SOA"} if done.returncode == 0 else set()

    def etcd(self):
        status = self.ctl("status")["etcd"]
        return {**status["watches"][0], **status}

    def await_etcd(self):
        eventually(lambda: self.etcd()["state"] == "synced", 30)
        return self


class Site(contextlib.ExitStack):
    def __init__(self, folder, size, has_tls=False, member_flags=()):
        super().__init__()
        self.folder, self.size, self.member_flags = folder, size, list(member_flags)
        self.authority = Authority(folder / "pki") if has_tls else None
        self.hosts = []

    def __enter__(self):
        self.switch = Namespace("switch")
        self.callback(self.switch.delete)
        self.switch.ip("link add bridge0 up type bridge")
        self.members = [Member(self, number + 1) for number in range(self.size)]
        self.callback(lambda: [each.kill() for each in self.members if each.process])
        if self.authority:
            certificate, key = self.authority.issue(
                "server", hosts=",".join(f"IP:{each.address}" for each in self.members))
            self.member_flags += [f"--cert-file={certificate}", f"--key-file={key}",
                                  f"--trusted-ca-file={self.authority.certificate}"]
        for member in self.members:
            member.start()
        return self

    def join(self, role, address):
        space, port = Namespace(role), f"port{address.split('.')[-1]}"
        self.callback(space.delete)
        self.switch.ip(f"link add {port} up master bridge0 type veth peer name eth0 netns "
                       f"{space.name}")
        space.ip(f"address add {address}/24 dev eth0", "link set eth0 up")
        return space

    def leader(self):
        return eventually(lambda: next(filter(Member.is_leader, self.members), None), 30, 0.05)

    def add_host(self):
        number = len(self.hosts)
        folder = self.folder / f"host{number}"
        folder.mkdir()
        host = self.enter_context(Host(self.join("host", f"192.0.2.{number + 101}"), folder))
        host.name = folder.name
        host.own_flags = ["--listen", "127.0.0.1", "--zone", "corp.test", "--host-name", host.name]
        self.hosts.append(host)
        return host

    def flags(self, host, first=0, user=None):
        """With TLS, its certificate has the name of the user."""
        members = self.members[first:] + self.members[:first]
        flags = [*host.own_flags, "--etcd", ",".join(each.url for each in members)]
        if self.authority:
            certificate, key = self.authority.issue(user or host.name)
            flags += ["--etcd-ca", self.authority.certificate, "--etcd-cert", certificate,
                      "--etcd-key", key]
        return flags

    @contextlib.contextmanager
    def losing_changes(self):
        """Of a lone member: it is restored from a snapshot that was made before the block."""
        member, = self.members
        member.kill()
        shutil.copytree(member.data, self.folder / "snapshot")
        member.start()
        self.leader()
        yield
        member.kill()
        shutil.rmtree(member.data)
        (self.folder / "snapshot").rename(member.data)
        member.start()
        self.leader()


@contextlib.contextmanager
def dropping(space, match):
    """Packets vanish both ways, so no connection is seen to end."""
    firewall(space, f"{match.replace('END', 's')} drop")
    firewall(space, f"{match.replace('END', 'd')} drop", hook="output")
    try:
        yield
    finally:
        firewall(space)
        firewall(space, hook="output")
