import concurrent.futures
import json
import pathlib
import subprocess

import pytest

from support.load import steady_hits
from support.net import INTERCEPTED, NODE, eventually
from support.queries import ask, data, new_name
from support.wiredns import LAYOUT, SERVE, TEST_BPF

pytestmark = [pytest.mark.threads, pytest.mark.bpf]


@pytest.fixture
def zone(daemon):
    daemon.write("z.test.zone", "web A 192.0.2.1\n*.wild A 192.0.2.2\n")
    return daemon


def hooks(daemon):
    return {each["name"]: each["hook"] for each in daemon.ctl("link", "show")}


def assert_hit(net, daemon):
    with daemon.counting(kernel=1):
        assert data(ask(net.pod, NODE[4], "web.z.test")) == ["192.0.2.1"]


def test_a_glob_follows_links(net, zone):
    zone.start(*SERVE, "--attach", "*", "--attach", "vb:generic")
    assert hooks(zone) == {"veth0": "tc"}
    net.node.ip("link add va type veth peer name vb", "tuntap add vtun mode tun")
    eventually(lambda: hooks(zone) == {"veth0": "tc", "va": "tc", "vb": "generic"})
    net.node.ip("link set vb name vc")
    eventually(lambda: hooks(zone) == {"veth0": "tc", "va": "tc", "vc": "tc"})
    assert "xdp" not in net.node.link("vc")
    net.node.ip("link del va")
    eventually(lambda: hooks(zone) == {"veth0": "tc"})
    assert len(list((zone.pins / "links").glob("*"))) <= 1
    entries = net.node.run("bpftool", "-j", "map", "dump", "pinned",
                           zone.pins / LAYOUT / "wiredns_links")
    assert len(json.loads(entries)) == 1


@pytest.mark.parametrize("hook", ["tc", "generic"])
def test_a_link_that_comes_back_with_its_index_is_attached_anew(net, zone, hook):
    zone.start(*SERVE, "--attach", f"veth0:{hook}")
    index = net.node.link("veth0")["ifindex"]
    net.node.ip("link del veth0",
                f"link add veth0 index {index} type veth peer name eth0 netns {net.pod.name}")
    net.configure("veth0")
    eventually(lambda: zone.log.count("attached to veth0") == 2)
    assert_hit(net, zone)
    assert data(ask(net.pod, INTERCEPTED[4], "a.wild.z.test")) == ["192.0.2.2"]


def test_an_absent_interface_is_a_problem_until_it_appears_or_is_detached(net, zone):
    def absent():
        return [each["reason"].split(" yet")[0] for each in zone.ctl("problem", "show")]

    zone.start(*SERVE, *(f"--attach={name}" for name in ("veth0", "tap*", "va", "vb")))
    assert absent() == [f"--attach: there is no interface {name}" for name in ("va", "vb")]
    eventually(lambda: "there is no interface va" in zone.log)
    zone.ctl("link", "detach", "vb")
    net.node.ip("link add va type veth peer name vc")
    eventually(lambda: not absent())


def test_attach_and_detach_are_stored(net, zone):
    zone.start(*SERVE)
    assert zone.ctl("status")["kernel"]["state"] == "off" and not zone.pins.exists()
    zone.ctl("link", "attach", "veth0", "hook", "generic")
    assert_hit(net, zone)
    zone.kill()
    assert hooks(zone.start()) == {"veth0": "generic"}

    zone.ctl("link", "detach", "veth0")
    zone.kill()
    assert hooks(zone.start(*SERVE, "--attach", "veth*")) == {}
    with zone.counting(daemon=1):
        assert ask(net.pod, NODE[4], "web.z.test").answer
    zone.ctl("link", "attach", "v*")
    assert_hit(net, zone)


def test_changing_between_tc_and_xdp_loses_no_hit(net, zone):
    zone.start(*SERVE, "--attach", "veth0")
    with steady_hits(net.pod, INTERCEPTED[4], "web.z.test", ["192.0.2.1"]):
        for hook in ("generic", "tc", "generic", "auto"):
            zone.ctl("link", "attach", "veth0", "hook", hook)
            assert ("xdp" in net.node.link("veth0")) == (hook == "generic")


@pytest.mark.parametrize("words, message", [
    (["attach", "nothing"], "there is no interface nothing"),
    (["detach", "nothing"], "there is no interface nothing"),
    (["attach", "lo"], "not an Ethernet link"),
    (["attach", "veth0", "hook", "fast"], "is not one of"),
    (["attach", "veth0", "hook", "native"], "peer would drop the replies"),
], ids=lambda value: " ".join(value) if isinstance(value, list) else "")
def test_a_refused_change_is_undone(net, zone, words, message):
    zone.start(*SERVE, "--attach", "veth0")
    assert message in zone.error("link", *words)
    assert hooks(zone) == {"veth0": "tc"} and not (zone.state / "links.json").exists()
    assert_hit(net, zone)


def test_a_change_under_way_is_finished_before_the_daemon_stops(net, zone):
    zone.start(*SERVE)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        attaching = pool.submit(zone.ctl, "link", "attach", "veth0")
        eventually(zone.pins.exists)
        zone.stop()
        attaching.result()
    assert data(ask(net.pod, NODE[4], "web.z.test")) == ["192.0.2.1"]


def test_native_xdp_follows_whether_the_peer_can_receive(net, zone):
    zone.start(*SERVE, "--attach", "veth0:native")
    assert "turn GRO on" in zone.ctl("link", "show", "veth0")[0]["error"]
    with zone.counting(daemon=1):
        assert ask(net.pod, NODE[4], "web.z.test").answer
    net.allow_native_xdp()
    eventually(lambda: hooks(zone) == {"veth0": "native"})
    assert_hit(net, zone)
    net.pod.run("ethtool", "-K", "eth0", "gro", "off")
    eventually(lambda: hooks(zone) == {"veth0": None})
    assert ask(net.pod, NODE[4], "web.z.test").answer


@pytest.fixture
def foreign(net):
    pins = pathlib.Path(f"/sys/fs/bpf/foreign-{net.node.name}")
    net.node.run("bpftool", "prog", "loadall", TEST_BPF / "foreign.bpf.o", pins, "pinmaps", pins)
    yield pins
    for pin in pins.iterdir():
        pin.unlink()


def test_a_foreign_xdp_program_is_never_replaced(net, zone, foreign):
    net.node.ip(f"link set veth0 xdpgeneric pinned {foreign}/foreign_xdp")
    theirs = net.node.link("veth0")["xdp"]
    zone.start(*SERVE, "--attach", "veth0:generic")
    assert "another XDP program" in zone.ctl("link", "show")[0]["error"]
    zone.ctl("link", "attach", "veth0")
    assert_hit(net, zone)
    zone.ctl("unload")
    assert net.node.link("veth0")["xdp"] == theirs


def test_a_foreign_tc_program_sees_all_that_we_do_not_answer(net, zone, foreign):
    def seen():
        dump = net.node.run("bpftool", "-j", "map", "dump", "pinned", foreign / "foreign_seen")
        return json.loads(dump)[0]["formatted"]["value"]

    net.node.run("tc", "qdisc", "add", "dev", "veth0", "clsact")
    net.node.run("tc", "filter", "add", "dev", "veth0", "ingress", "prio", "1", "bpf", "da",
                 "pinned", foreign / "foreign_tc")
    zone.start(*SERVE, "--attach", "veth0")
    assert_hit(net, zone)
    before = seen()
    for _ in range(20):
        assert ask(net.pod, NODE[4], new_name("wild.z.test")).answer
    assert seen() >= before + 20
    zone.ctl("unload")
    assert "foreign_tc" in net.node.run("tc", "filter", "show", "dev", "veth0", "ingress")


REFUSES_XDP = """
#include <dlfcn.h>
#include <errno.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
long syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_bpf && (int)a == BPF_PROG_LOAD &&
        ((union bpf_attr *)b)->prog_type == BPF_PROG_TYPE_XDP)
        return errno = EINVAL, -1;
    return ((long (*)(long, ...))dlsym(RTLD_NEXT, "syscall"))(number, a, b, c, d, e, f);
}
"""


@pytest.mark.as_built
def test_tc_is_loaded_where_xdp_is_refused(net, zone, tmp_path):
    """No kernel that we have refuses it, so the C library does."""
    subprocess.run(["gcc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-xc", "-", "-o",
                    tmp_path / "refuse.so"], input=REFUSES_XDP, text=True, check=True)
    for message in ("the kernel refused the XDP program", "adopted the programs"):
        zone.start(*SERVE, "--attach", "veth0", wrapper=["env", f"LD_PRELOAD={tmp_path}/refuse.so"])
        assert message in zone.log
        assert "refused the XDP program" in zone.error("link", "attach", "veth0", "hook", "generic")
        assert_hit(net, zone)
        zone.kill()
