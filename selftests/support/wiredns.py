"""Runs wirednsd and wirednsctl, from the build that WIREDNS_BUILD names."""
import contextlib
import http.client
import json
import os
import pathlib
import re
import signal
import socket
import subprocess

from support.net import INTERCEPTED, NODE, eventually

TOP = pathlib.Path(__file__).resolve().parents[2]
BUILD = TOP / os.environ.get("WIREDNS_BUILD", "build")
SANITIZED = ("sanitize", "tsan")  # folders in the plain build
TEST_BPF = TOP / "build/bpf/selftests/bpf"
LAYOUT = "v3"  # the folder of the pinned maps and programs
UPSTREAM = "127.0.0.53"
HTTP = "127.0.0.1:8080"

SERVE = ["--listen", NODE[4], "--listen", NODE[6],
         "--intercept", INTERCEPTED[4], "--intercept", INTERCEPTED[6]]
UNCACHED = ["--cache-size", 0, "--cache-negative-ttl", 900]


def assert_no_report(text):
    assert "Sanitizer" not in text and "runtime error" not in text, text


def run(program, *arguments, build=BUILD):
    done = subprocess.run([build / program, *map(str, arguments)], capture_output=True,
                          text=True, timeout=120)
    assert_no_report(done.stderr)
    return done


def parse_metrics(text):
    return {key: float(value) for key, value in re.findall(r"^wiredns_(.*) (\S+)$", text, re.M)}


def endpoint(name, kind, *targets, ttl=None):
    made = {"dnsName": name, "recordType": kind, "targets": list(targets)}
    return made if ttl is None else {**made, "recordTTL": ttl}


def dnsendpoint(*endpoints, name="test"):
    return json.dumps({"apiVersion": "externaldns.k8s.io/v1alpha1", "kind": "DNSEndpoint",
                       "metadata": {"name": name}, "spec": {"endpoints": list(endpoints)}})


class Daemon:
    def __init__(self, namespace, folder):
        self.namespace = namespace
        self.build = BUILD
        self.records = folder / "records"
        self.records.mkdir()
        self.state = folder / "state"
        self.log_file = folder / "log"
        self.socket = pathlib.Path(f"/run/{namespace.name}-{folder.name[:40]}.sock")
        self.pins = pathlib.Path(f"/sys/fs/bpf/{self.socket.stem}")
        self.process = None
        self.flags = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            if self.process:
                self.stop()
        finally:
            run("wirednsctl", "--socket", self.socket, "unload")

    def command(self, *flags):
        upstream = [] if {"--upstream", "--config"} & set(flags) else ["--upstream", UPSTREAM]
        return [str(word) for word in (
            self.build / "wirednsd", "--records", self.records, "--state-dir", self.state,
            "--socket", self.socket, "--pin-dir", self.pins, *upstream, *flags)]

    def launch(self, *flags, wrapper=()):
        """With no flags, it starts as it did the last time."""
        self.flags = flags or self.flags
        with open(self.log_file, "w") as log:
            self.process = subprocess.Popen(
                self.namespace.prefix + list(wrapper) + self.command(*self.flags), stderr=log)

    def start(self, *flags, wrapper=()):
        self.launch(*flags, wrapper=wrapper)
        eventually(lambda: re.search('info: ready|"message":"ready', self.log) or
                   self.process.poll() is not None, 60)
        assert self.process.poll() is None, self.log
        return self

    def stop(self):
        process, self.process = self.process, None
        process.send_signal(signal.SIGCONT)
        process.terminate()
        assert process.wait(30) == 0, self.log

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process = None
        assert_no_report(self.log)

    @property
    def log(self):
        return self.log_file.read_text()

    @property
    def warnings(self):
        """But for those about the upstream, which most tests do not run."""
        return [line for line in self.log.splitlines()
                if "warning" in line and f"the upstream {UPSTREAM}:53 is down" not in line]

    def write(self, name, text):
        (self.records / ".next").write_text(text)
        (self.records / ".next").rename(self.records / name)

    def try_ctl(self, *words):
        return run("wirednsctl", "--socket", self.socket, *words, build=self.build)

    def ctl(self, *words):
        """JSON is only relayed, so the plain client will do, and it starts much sooner."""
        done = run("wirednsctl", "--socket", self.socket, "-j", *words,
                   build=self.build.parent if self.build.name in SANITIZED else self.build)
        assert done.returncode == 0, done.stdout
        return json.loads(done.stdout)

    def error(self, *words):
        done = self.try_ctl("-j", *words)
        assert done.returncode == 1, done.stdout
        return json.loads(done.stdout)["error"]

    def findings(self, check):
        """The results of one of doctor's checks."""
        output = self.namespace.run(self.build / "wirednsctl", "-j", "--socket", self.socket,
                                    "doctor", check=False)
        return [each["result"] for each in json.loads(output) if each["check"] == check]

    def settle(self):
        """A change returns only once the kernel has caught up with all before it."""
        self.ctl("record", "add", "barrier.invalid", "TXT", "-")

    def probe(self, path, method="GET", **headers):
        """The status and the text of a page on `--http HTTP`."""
        connection = http.client.HTTPConnection(HTTP)
        connection.sock = self.namespace.client("127.0.0.1", 8080, socket.SOCK_STREAM)
        with contextlib.closing(connection):
            connection.request(method, path, headers=headers)
            reply = connection.getresponse()
            return reply.status, reply.read().decode()

    def metrics(self):
        """Of a daemon with `--http HTTP`, by series and without "wiredns_"."""
        return parse_metrics(self.probe("/metrics")[1])

    def api(self):
        return self.ctl("status")["cluster"]["api"]

    def watch(self, name):
        return next(watch for watch in self.api()["watches"] if watch["name"] == name)

    def await_sync(self):
        eventually(lambda: "info: synced" in self.log, 30)
        self.settle()

    def table(self):
        return self.ctl("status")["kernel"]["table"]

    def stats(self):
        return self.ctl("stats", "show")

    def counters(self):
        """Without wirednsctl, whose start would take most of many tests' time."""
        with socket.socket(socket.AF_UNIX) as client, client.makefile() as replies:
            client.settimeout(30)
            client.connect(str(self.socket))
            client.sendall(b'{"command": "stats show"}\n')
            stats = json.loads(replies.readline())["result"]
        passed = stats["kernel"]["passed"]
        del passed["not_udp"]  # the links' own chatter
        return {"kernel": stats["kernel"]["answered"], "daemon": stats["daemon"]["answered"],
                "ring": stats["kernel"]["to_ring"], **passed}

    @contextlib.contextmanager
    def counting(self, **expected):
        """Within the block exactly these counters move, by exactly this much.

        TCP's segments are left out, since a path check's may come at any time. On a link whose TCP
        is not intercepted they count as `left_alone`, so that one may move by more.
        """
        before = self.counters()
        yield
        moved = {name: count - before[name] for name, count in self.counters().items()}
        moved["ring"] -= moved.pop("tcp")
        moved["left_alone"] = min(moved["left_alone"], expected.get("left_alone", 0))
        assert ({name: count for name, count in moved.items() if count} ==
                {name: count for name, count in expected.items() if count})
