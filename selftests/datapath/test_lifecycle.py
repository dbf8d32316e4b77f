"""A daemon that is killed, frozen, restarted, upgraded and unloaded."""
import json
import signal
import subprocess

import pytest

from support.load import steady_hits
from support.net import INTERCEPTED, NODE, Namespace, eventually
from support.queries import ask, data, decode, is_silent, new_name, query, rcode
from support.servers import reply_with, scripted
from support.wiredns import Daemon, LAYOUT, SERVE, run

pytestmark = pytest.mark.bpf
HOOKS = ["tc", "generic", "native"]
ZONE = "web A 192.0.2.1\n*.wild A 192.0.2.2\n"


def loaded(kind):
    listed = subprocess.run(["bpftool", "-j", kind, "show"], capture_output=True, check=True)
    return {each["id"] for each in json.loads(listed.stdout)
            if each.get("name", "").startswith("wiredns_")}


def start(net, daemon, hook="tc"):
    net.allow_native_xdp()
    daemon.write("z.test.zone", ZONE)
    daemon.start(*SERVE, "--attach", f"veth0:{hook}")


def is_answered(net):
    with net.pod.client(INTERCEPTED[4]) as client:
        client.send(query("web.z.test").to_wire())
        return not is_silent(client)


@pytest.mark.parametrize("hook", HOOKS)
@pytest.mark.alone
def test_restarts_adopt_the_programs_and_lose_no_hit(net, daemon, hook):
    others = loaded("prog"), loaded("map")
    start(net, daemon, hook)
    programs, maps = loaded("prog") - others[0], loaded("map") - others[1]
    with steady_hits(net.pod, INTERCEPTED[4], "web.z.test", ["192.0.2.1"]):
        for number, end in enumerate([daemon.kill, daemon.stop] * 2):
            end()
            assert rcode(ask(net.pod, NODE[6], "no.z.test")) == "NXDOMAIN"
            daemon.write("z.test.zone", ZONE + f"new A 192.0.2.{number}\n")
            daemon.start()
            assert "adopted the programs and maps" in daemon.log
            assert data(ask(net.pod, INTERCEPTED[4], "new.z.test")) == [f"192.0.2.{number}"]
            assert data(ask(net.pod, INTERCEPTED[4], "a.wild.z.test")) == ["192.0.2.2"]
    assert programs and loaded("prog") - others[0] <= programs
    eventually(lambda: len(loaded("map") - others[1]) <= len(maps))


@pytest.mark.parametrize("change", ["programs", "layout"])
@pytest.mark.parametrize("hook", HOOKS)
@pytest.mark.alone
def test_another_release_takes_over_without_a_gap(net, daemon, hook, change):
    others = loaded("prog")
    start(net, daemon, hook)
    former = loaded("prog") - others
    with steady_hits(net.pod, INTERCEPTED[6], "web.z.test", ["192.0.2.1"]):
        daemon.stop()
        if change == "programs":
            (daemon.pins / LAYOUT / "wiredns_tc").unlink()
        else:
            (daemon.pins / LAYOUT).rename(daemon.pins / "v1000")
        daemon.start()
    assert ("adopted the maps" in daemon.log) == (change == "programs")
    eventually(lambda: not former & loaded("prog"))
    assert not (daemon.pins / "v1000").exists()
    assert data(ask(net.pod, INTERCEPTED[4], "a.wild.z.test")) == ["192.0.2.2"]


@pytest.mark.parametrize("end", [signal.SIGSTOP, signal.SIGKILL, signal.SIGTERM],
                         ids=lambda end: end.name)
def test_with_no_heartbeat_misses_reach_the_former_server(net, daemon, end):
    start(net, daemon)
    net.node.ip(f"address add {INTERCEPTED[4]} dev lo")

    def miss():
        with net.pod.client(INTERCEPTED[4]) as client:
            client.settimeout(0.1)
            client.send(query(new_name("wild.z.test")).to_wire())
            try:
                return data(decode(client.recv(512)))
            except TimeoutError:
                return None

    with scripted(net.node, INTERCEPTED[4], lambda asked, _: [reply_with(asked)]):
        assert data(ask(net.pod, INTERCEPTED[4], "a.wild.z.test")) == ["192.0.2.2"]
        daemon.process.send_signal(end)
        eventually(lambda: miss() == ["203.0.113.1"], 3)
        assert data(ask(net.pod, INTERCEPTED[4], "web.z.test")) == ["192.0.2.1"]
        if end == signal.SIGSTOP:
            daemon.process.send_signal(signal.SIGCONT)
        else:
            daemon.kill()
            daemon.start()
        eventually(lambda: miss() == ["192.0.2.2"], 3)
    assert daemon.counters()["daemon_late"] > 0


@pytest.mark.parametrize("hook", HOOKS)
def test_an_intercepted_query_reaches_nobody_else(net, daemon, hook):
    start(net, daemon, hook)
    net.node.ip(f"address add {INTERCEPTED[4]} dev lo")
    with net.node.server(INTERCEPTED[4]) as former:
        for name in ("web.z.test", "a.wild.z.test"):
            assert ask(net.pod, INTERCEPTED[4], name).answer
        assert is_silent(former)


def test_one_link_cannot_fill_the_ring(net, daemon):
    quiet = Namespace("quiet")
    net.node.ip(f"link add veth1 type veth peer name eth0 netns {quiet.name}",
                "address add 10.245.0.1/24 dev veth1", "link set veth1 up")
    quiet.ip("address add 10.245.0.2/24 dev eth0", "link set eth0 up",
             "route add default via 10.245.0.1")
    daemon.write("z.test.zone", ZONE)
    daemon.start(*SERVE, "--attach", "veth*")
    assert ask(quiet, INTERCEPTED[4], "web.z.test").answer
    miss = query("a.wild.z.test").to_wire().ljust(1200, b"\0")
    with net.pod.client(INTERCEPTED[4]) as noisy, quiet.client(INTERCEPTED[4]) as client:
        daemon.process.send_signal(signal.SIGSTOP)
        for _ in range(2500):  # more than the whole ring holds
            noisy.send(miss)
        client.send(query("a.wild.z.test").to_wire())
        daemon.process.send_signal(signal.SIGCONT)
        assert data(decode(client.recv(512))) == ["192.0.2.2"]
    counters = daemon.counters()
    assert counters["over_budget"] > 2000 and not counters["ring_full"]
    assert data(ask(net.pod, INTERCEPTED[4], new_name("wild.z.test"))) == ["192.0.2.2"]
    quiet.delete()


@pytest.mark.parametrize("how", ["running", "killed", "killed, by --pin-dir"])
@pytest.mark.parametrize("hook", HOOKS)
@pytest.mark.alone
def test_unload_leaves_no_trace(net, daemon, hook, how):
    others = loaded("prog"), loaded("map")
    pins = set(daemon.pins.parent.rglob("*"))
    start(net, daemon, hook)
    if how != "running":
        daemon.kill()
    assert is_answered(net)
    if "--pin-dir" in how:
        assert run("wirednsctl", "--socket=/run/none", "--pin-dir", daemon.pins,
                   "unload").returncode == 0
    else:
        daemon.ctl("unload")
        assert daemon.socket.exists() == (how == "running")

    assert not is_answered(net) and set(daemon.pins.parent.rglob("*")) == pins
    assert "xdp" not in net.node.link("veth0")
    assert "clsact" not in net.node.run("tc", "qdisc", "show", "dev", "veth0")
    eventually(lambda: loaded("prog") <= others[0] and loaded("map") <= others[1])
    daemon.ctl("unload")


def test_after_unload_the_daemon_serves_and_can_attach_again(net, daemon):
    start(net, daemon)
    daemon.ctl("unload")
    daemon.ctl("record", "add", "a.z.test", "A", "192.0.2.9")
    with daemon.counting(daemon=1):
        assert data(ask(net.pod, NODE[4], "a.z.test")) == ["192.0.2.9"]
    assert "no table" in daemon.error("map", "dump")
    daemon.ctl("link", "attach", "veth0")
    with daemon.counting(kernel=1):
        assert data(ask(net.pod, INTERCEPTED[4], "a.z.test")) == ["192.0.2.9"]


def test_a_running_daemons_pins_are_its_own(net, daemon, tmp_path_factory):
    start(net, daemon)
    done = run("wirednsctl", "--socket=/run/none", "--pin-dir", daemon.pins, "unload")
    assert done.returncode == 1 and "in use by another wirednsd" in done.stderr
    with Daemon(net.node, tmp_path_factory.mktemp("second")) as second:
        second.pins = daemon.pins
        second.start("--listen", "127.0.0.1", "--attach", "veth0")
        assert "in use by another wirednsd" in second.ctl("status")["kernel"]["error"]
    assert is_answered(net)


@pytest.mark.parametrize("flags", [[], ["--attach", "other0"]], ids=["no-link", "another-link"])
@pytest.mark.parametrize("hook", ["tc", "generic"])
def test_a_restart_leaves_the_links_that_it_is_not_given(net, daemon, hook, flags):
    start(net, daemon, hook)
    daemon.kill()
    daemon.start(*SERVE, *flags)
    assert not is_answered(net) and "xdp" not in net.node.link("veth0")


@pytest.mark.parametrize("hook", ["tc", "generic"])
def test_with_no_bpffs_it_answers_until_it_ends(net, daemon, tmp_path, hook):
    daemon.pins = tmp_path / "not-bpffs"
    start(net, daemon, hook)
    assert "is not on a BPF filesystem" in daemon.log
    daemon.kill()
    daemon.start()
    with daemon.counting(kernel=1):
        assert is_answered(net)
    daemon.stop()
    eventually(lambda: not is_answered(net))
    assert not daemon.pins.exists()
