"""What goes to the server behind an intercepted address, and when."""
import contextlib
import json
import signal
import subprocess

import pytest

from support.former import FORMER, former_server, outcome
from support.net import INTERCEPTED, NODE, POD, eventually
from support.objects import documents, service
from support.servers import reply_with, scripted
from support.wiredns import BUILD, HTTP, SERVE, UPSTREAM

pytestmark = pytest.mark.bpf
WEB, OWN = "web.default.svc.cluster.local", "own.z.test"
CLUSTER_IP, OWN_IP, CACHED = ["10.96.0.20"], ["192.0.2.1"], ["203.0.113.1"]


@pytest.fixture
def asked(net, daemon):
    def ask_pod(name, kind="A", **options):
        return outcome(net.pod, INTERCEPTED[4], name, kind, **options)

    daemon.write("z.test.zone", "own A 192.0.2.1\n*.wild A 192.0.2.2\n")
    daemon.write("services.yaml", documents(service("web", *CLUSTER_IP),
                                            service("old", "10.96.0.21", space="legacy")))
    with former_server(net.node, INTERCEPTED[4]), \
            scripted(net.node, UPSTREAM, lambda question, _: [reply_with(question, ttl=300)]):
        yield ask_pod


def start(daemon, *flags, link="veth0"):
    daemon.start(*SERVE, "--attach", link, "--http", HTTP, *flags)


@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGSTOP], ids=lambda end: end.name)
def test_negative_answers_fall_back_at_once_and_hits_later_unless_only_ours(daemon, asked, end):
    start(daemon, "--hits-without-daemon", 2)
    assert asked("outside.test") == CACHED and asked("no." + OWN) == "NXDOMAIN"
    daemon.settle()
    daemon.process.send_signal(end)
    eventually(lambda: asked("no.default.svc.cluster.local") == FORMER, pause=0.05)
    assert [asked(WEB), asked("outside.test"), asked(WEB, "AAAA"), asked("no.z.test")] == [
        CLUSTER_IP, CACHED, FORMER, FORMER]
    eventually(lambda: asked(WEB) == FORMER, pause=0.1)
    assert [asked("outside.test"), asked(OWN), asked(OWN, "AAAA")] == [FORMER, OWN_IP, "NOERROR"]
    if end == signal.SIGKILL:
        daemon.kill()
        daemon.start()
    daemon.process.send_signal(signal.SIGCONT)
    eventually(lambda: (asked(WEB), asked("no.z.test")) == (CLUSTER_IP, "NXDOMAIN"))


def test_with_nothing_to_fall_back_on_everything_goes_on(daemon, asked):
    start(daemon, "--hits-without-daemon", 0, "--cluster-dns", "none")
    daemon.kill()
    # Until the heartbeat runs out, a miss goes to the ring and is lost.
    eventually(lambda: asked("a.wild.z.test", seconds=0.3) == FORMER)
    assert (asked(WEB), asked("no.default.svc.cluster.local")) == (CLUSTER_IP, "NXDOMAIN")


def test_bypass_outlasts_restarts_and_reboots(net, daemon, asked):
    start(daemon)
    daemon.ctl("bypass", "on")
    with daemon.counting(bypass=2):
        assert asked(OWN) == asked("outside.test") == FORMER
    assert asked(OWN, tcp=True) == FORMER and outcome(net.pod, NODE[4], OWN) == OWN_IP
    assert daemon.probe("/readyz") == (200, "ok\nall traffic bypasses wiredns\n")
    for end in (daemon.kill, lambda: (daemon.ctl("unload"), daemon.stop())):
        end()
        daemon.start()
        assert asked(OWN) == FORMER and daemon.ctl("bypass")["by_command"]
    daemon.ctl("bypass", "off")
    assert asked(OWN) == asked(OWN, tcp=True) == OWN_IP
    daemon.ctl("unload")
    daemon.stop()
    daemon.start()
    assert asked(OWN) == OWN_IP and not daemon.ctl("bypass")["on"]


def test_bypass_needs_no_working_daemon(daemon, asked):
    start(daemon)
    daemon.process.send_signal(signal.SIGSTOP)
    with subprocess.Popen([BUILD / "wirednsctl", "--socket", daemon.socket, "bypass",
                           "on"]) as tool:
        eventually(lambda: asked(OWN) == FORMER)
        daemon.process.send_signal(signal.SIGCONT)
        assert tool.wait() == 0
    daemon.kill()
    daemon.ctl("bypass", "off")
    assert asked(OWN) == OWN_IP and not daemon.ctl("bypass")["on"]
    daemon.start()
    assert asked(OWN) == OWN_IP and not (daemon.state / "bypass").exists()


def test_a_held_bypass_lasts_as_long_as_its_process(daemon, asked):
    @contextlib.contextmanager
    def holding(end):
        with subprocess.Popen([BUILD / "wirednsctl", "--pin-dir", daemon.pins, "bypass",
                               "hold"]) as tool:
            try:
                yield
            finally:
                tool.send_signal(end)

    with holding(signal.SIGTERM):
        start(daemon)
        eventually(lambda: asked(OWN) == FORMER)
        daemon.kill()
        daemon.start()
        assert asked(OWN) == asked(OWN, tcp=True) == FORMER and daemon.ctl("bypass")["by_hold"]
        assert "bypasses wiredns" in daemon.probe("/readyz")[1]
    assert asked(OWN) == OWN_IP and not daemon.ctl("bypass")["on"]
    with holding(signal.SIGKILL):
        eventually(lambda: asked(OWN) == FORMER)
    daemon.ctl("bypass", "off")
    assert asked(OWN) == OWN_IP


def test_listed_suffixes_always_pass(net, daemon, asked):
    start(daemon, "--pass", "*.legacy.svc.cluster.local", "--pass", ".Corp.Test.")
    names = ["old.legacy.svc.cluster.local", "no.legacy.svc.cluster.local", "corp.test",
             "a.b.corp.test"]
    with daemon.counting(pass_through=8, kernel=2):
        assert [asked(name) for name in names * 2] == [FORMER] * 8
        assert (asked(WEB), asked("no.default.svc.cluster.local")) == (CLUSTER_IP, "NXDOMAIN")
    for name in names:  # the daemon asks the same server, and keeps nothing
        assert asked(name, tcp=True) == outcome(net.pod, NODE[4], name) == FORMER
    assert daemon.ctl("cache", "show") == []


@pytest.mark.parametrize("hook, how", [("tc", "unpin"), ("tc", "detach"), ("generic", "off")])
def test_a_program_that_someone_else_detaches_is_put_back(net, daemon, asked, hook, how):
    start(daemon, link=f"veth0:{hook}")
    pin = daemon.pins / f"links/{net.node.link('veth0')['ifindex']}"
    daemon.process.send_signal(signal.SIGSTOP)
    net.node.run(*{"unpin": ["rm", pin], "detach": ["bpftool", "link", "detach", "pinned", pin],
                   "off": ["ip", "link", "set", "veth0", "xdpgeneric", "off"]}[how])
    eventually(lambda: asked(OWN) == FORMER)
    daemon.process.send_signal(signal.SIGCONT)
    eventually(lambda: asked(OWN) == OWN_IP, pause=0.1)
    assert "wiredns's program was detached from veth0, and is put back" in daemon.log

    daemon.ctl("link", "detach", "veth0")
    daemon.ctl("link", "attach", "other*")  # returns after another look at every link
    assert asked(OWN) == FORMER


def test_it_is_not_ready_while_no_link_is_served(net, daemon):
    start(daemon, link="veth0:native")
    status, text = daemon.probe("/readyz")
    assert status == 503 and "cannot attach to veth0: native XDP" in text
    daemon.ctl("link", "attach", "veth0")
    assert daemon.probe("/readyz")[0] == 200


@pytest.mark.parametrize("client", ["stub", "endpoint"])
def test_the_dns_pods_own_queries_never_go_back_to_them(net, daemon, tmp_path, asked, client):
    (tmp_path / "resolv.conf").write_text(f"nameserver {INTERCEPTED[4]}\nnameserver {UPSTREAM}\n")
    peer, port = (INTERCEPTED[4], 5300) if client == "stub" else (POD[4], 53)
    daemon.start(*SERVE, "--upstream", "cluster", "--cluster-dns", peer, "--resolv-conf",
                 tmp_path / "resolv.conf", "--stub-listen", "0.0.0.0:5300")
    for tcp in (False, True):
        assert outcome(net.pod, NODE[4], OWN, port=port, tcp=tcp) == OWN_IP
        assert outcome(net.pod, NODE[4], "outside.test", port=port, tcp=tcp) == CACHED
    assert daemon.ctl("cache", "show") == []
    if client == "stub":
        assert outcome(net.pod, NODE[4], "outside.test") == FORMER


def test_shadow_mode_answers_nothing_and_reports_differences(net, daemon, asked):
    daemon.write("same.yaml", documents(service("same", *FORMER)))
    start(daemon, "--mode", "shadow")
    names = ["same.default.svc.cluster.local", WEB, WEB.upper(), "no.z.test", "outside.test"]
    with daemon.counting(shadow=5):
        assert [asked(name) for name in names] == [FORMER] * 5
    assert asked(WEB, tcp=True) == FORMER
    report = eventually(lambda: (now := daemon.ctl("shadow"))["different"] == 3 and now)
    assert (report["same"], report["not_ours"]) == (1, 1)
    metrics = daemon.metrics()
    assert [metrics[f'shadow_comparisons_total{{result="{each}"}}'] for each in (
        "same", "different", "not_ours")] == [1, 3, 1] and metrics["shadow_differences"] == 2
    theirs = "NOERROR: A 203.0.113.99"
    assert sorted(report["differences"], key=json.dumps) == [
        {"name": "no.z.test.", "type": "A", "count": 1, "ours": "NXDOMAIN", "theirs": theirs},
        {"name": WEB + ".", "type": "A", "count": 2, "ours": "NOERROR: A 10.96.0.20",
         "theirs": theirs}]
    assert "no.z.test." in daemon.try_ctl("shadow").stdout

    daemon.ctl("record", "add", "no.z.test", "A", *FORMER)
    asked("no.z.test")
    eventually(lambda: len(daemon.ctl("shadow")["differences"]) == 1)
