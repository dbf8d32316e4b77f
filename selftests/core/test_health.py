"""An upstream's health is about the server, and a loop is about one question: with real servers."""
import concurrent.futures
import contextlib
import threading
import time

import dns.edns
import dns.message
import pytest

from support.cluster import PROGRAMS
from support.net import NODE, eventually
from support.queries import ask, data, extended_errors, rcode
from support.servers import dnsmasq, is_probe, reply_with, running, scripted, unbound
from support.wiredns import HTTP, UPSTREAM

SECOND, DEAD = "127.0.0.54", "127.0.0.55"
SUBNET = dns.edns.ECSOption("10.0.0.0", 8)


def coredns(namespace, folder, address, plugins):
    (path := folder / f"Corefile-{address}").write_text(
        f".:53 {{\n bind {address}\n template IN ANY ready {{\n rcode NXDOMAIN\n }}\n"
        f" {plugins}\n}}\n")
    return running(namespace, [PROGRAMS / "coredns", "-quiet", "-conf", path],
                   lambda: rcode(ask(namespace, address, "x.ready")) == "NXDOMAIN")


FORWARDERS = {
    "dnsmasq": lambda node, _, address, to: dnsmasq(node, address, f"--server={to}"),
    "Unbound": lambda node, folder, address, to: unbound(node, folder, address, [], forward_to=to),
    "CoreDNS": lambda node, folder, address, to: coredns(node, folder, address, f"forward . {to}"),
}


def states(daemon):
    return [row["state"] for row in daemon.ctl("upstream", "show")]


@pytest.mark.parametrize("server", FORWARDERS)
def test_a_real_server_is_waited_for_while_its_own_upstream_is_silent(net, daemon, tmp_path,
                                                                      server):
    def late(asked, _):
        """It is silent, to probes too, for longer than it takes to find a server dead."""
        if not timer.is_alive() and not is_awake.is_set():
            timer.start()
        return [reply_with(asked, "10.0.0.1")] * is_awake.wait(10)

    is_awake = threading.Event()
    timer = threading.Timer(1.5, is_awake.set)
    daemon.start("--listen", NODE[4], "--upstream", UPSTREAM, "--upstream", SECOND)
    with (FORWARDERS[server](net.node, tmp_path, UPSTREAM, DEAD), scripted(net.node, DEAD, late),
          scripted(net.node, SECOND, lambda asked, _: [reply_with(asked)])):
        assert data(ask(net.pod, NODE[4], "private.example")) == ["10.0.0.1"]
        assert states(daemon) == ["up", "up"]


@pytest.mark.parametrize("scheme", ["", "tcp://"])
def test_a_closed_port_is_down_until_it_opens(net, daemon, tmp_path, scheme):
    daemon.start("--listen", NODE[4], "--upstream", scheme + UPSTREAM)
    assert extended_errors(ask(net.pod, NODE[4], "a.test")) == [(22, "no upstream answered")]
    eventually(lambda: states(daemon) == ["down"])
    assert f"the upstream {scheme}{UPSTREAM}:53 is down: Connection refused" in daemon.log
    with unbound(net.node, tmp_path, UPSTREAM, []):
        eventually(lambda: states(daemon) == ["up"])


def test_a_refused_name_is_asked_of_one_replica_once(net, daemon, tmp_path):
    replicas = [f"127.0.0.{number}" for number in range(60, 64)]
    daemon.start("--listen", NODE[4], "--upstream", "cluster",
                 *(f"--cluster-dns={address}" for address in replicas))
    with coredns(net.node, tmp_path, replicas[0],
                 f"bind {' '.join(replicas[1:])}\n acl refused.test {{\n block\n }}"):
        with concurrent.futures.ThreadPoolExecutor(10) as pool:
            replies = list(pool.map(lambda _: ask(net.pod, NODE[4], "refused.test"), range(10)))
    assert {rcode(reply) for reply in replies} == {"REFUSED"}
    rows = [row for row in daemon.ctl("upstream", "show") if row["zone"] == "."]
    assert sum(row["queries"] for row in rows) == 1 and set(states(daemon)) == {"up"}


def test_a_slow_name_is_asked_of_two_replicas(net, daemon):
    replicas = [f"127.0.0.{number}" for number in range(60, 64)]
    daemon.start("--listen", NODE[4], "--upstream", "cluster",
                 *(f"--cluster-dns={address}" for address in replicas))
    with contextlib.ExitStack() as stack:
        heard = [stack.enter_context(scripted(net.node, address, lambda asked, _: [
            dns.message.make_response(asked)] * is_probe(asked))) for address in replicas]
        assert rcode(ask(net.pod, NODE[4], "slow.test")) == "SERVFAIL"
    assert [bool(each) for each in heard] == [True, True, False, False]


def test_a_local_clients_repeat_is_not_taken_for_dnsmasqs(net, daemon, tmp_path):
    def slow(asked, _):
        time.sleep(0.3)
        return [reply_with(asked, "10.0.0.1")]

    daemon.start("--listen", NODE[4], "--upstream", UPSTREAM, "--forward", f"virt.test={SECOND}")
    with (unbound(net.node, tmp_path, UPSTREAM, []), scripted(net.node, DEAD, slow),
          dnsmasq(net.node, SECOND, f"--server={NODE[4]}", f"--server=/far.virt.test/{DEAD}"),
          concurrent.futures.ThreadPoolExecutor(2) as pool):
        assert rcode(ask(net.pod, NODE[4], "none.virt.test")) == "NXDOMAIN"
        assert states(daemon) == ["up", "loop"]
        # As glibc asks with `options edns0 trust-ad`, from the address that dnsmasq has.
        assert list(pool.map(lambda _: data(ask(net.node, NODE[4], "far.virt.test", edns=1200,
                                                flags="RD AD")), range(2))) == [["10.0.0.1"]] * 2


def test_dnsmasq_may_send_back_what_it_lacks(net, daemon, tmp_path):
    daemon.start("--listen", NODE[4], "--upstream", UPSTREAM, "--forward", f"virt.test={SECOND}")
    with (unbound(net.node, tmp_path, UPSTREAM, []),
          dnsmasq(net.node, SECOND, f"--server={NODE[4]}",
                  *(f"--host-record=vm{n}.virt.test,192.0.2.{n}" for n in range(3)))):
        for number in range(3):
            reply = ask(net.pod, NODE[4], f"vm{number}.virt.test", "AAAA")
            assert (rcode(reply), reply.answer) == ("NOERROR", [])
            assert data(ask(net.pod, NODE[4], f"vm{number}.virt.test")) == [f"192.0.2.{number}"]
        assert rcode(ask(net.pod, NODE[4], "none.virt.test")) == "NXDOMAIN"
    assert states(daemon) == ["up", "loop"] and daemon.stats()["daemon"]["looped"] >= 4
    assert f"warning: the upstream {SECOND}:53 leads back to this daemon" in daemon.log


@pytest.mark.parametrize("server", FORWARDERS)
def test_an_upstream_that_only_loops_costs_a_few_queries(net, daemon, tmp_path, server):
    daemon.start("--listen", NODE[4], "--upstream", SECOND, "--upstream", UPSTREAM, "--http", HTTP)
    with (FORWARDERS[server](net.node, tmp_path, SECOND, NODE[4]),
          scripted(net.node, UPSTREAM, lambda asked, _: [reply_with(asked)])):
        assert data(ask(net.pod, NODE[4], "a.example")) == ["203.0.113.1"]
        assert data(ask(net.pod, NODE[4], "b.example")) == ["203.0.113.1"]
        # What is never cached must not go round and round either.
        assert data(ask(net.pod, NODE[4], "c.example", options=[SUBNET])) == ["203.0.113.1"]
        assert states(daemon) == ["loop", "up"]
        assert daemon.stats()["daemon"]["sent_upstream"] < 20
        assert [daemon.metrics()[f'upstream_loops{{upstream="{each}:53"}}']
                for each in (SECOND, UPSTREAM)] == [1, 0]


def test_a_loop_with_no_way_out_fails_and_says_so(net, daemon):
    daemon.start("--listen", NODE[4], "--upstream", SECOND)
    with dnsmasq(net.node, SECOND, f"--server={NODE[4]}", "--host-record=vm.test,192.0.2.1"):
        reply = ask(net.pod, NODE[4], "a.example")
        assert rcode(reply) == "SERVFAIL" and (23, "no upstream can be asked") in extended_errors(
            reply)
        assert data(ask(net.pod, NODE[4], "vm.test")) == ["192.0.2.1"]
