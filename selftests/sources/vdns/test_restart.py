"""During a restart, a VM's misses wait for the next daemon, and reach nobody else."""
import contextlib
import itertools
import socket
import threading
import time

import pytest

from support import contrail
from support.former import former_server
from support.net import NODE, eventually
from support.queries import data, decode, exchange, framed, is_silent, new_name, query, rcode
from support.servers import next_question, reply_with
from support.vms import ADDRESS, GATEWAY, add_tenant, documents, run, vdns_object

pytestmark = pytest.mark.bpf
ANSWER = ["203.0.113.1"]
AGE_MAX = 5


@contextlib.contextmanager
def waiting(vm, name):
    """Asks now, and yields a function for the reply: None if the machine was too slow for one."""
    def receive():
        client.settimeout(AGE_MAX)
        return decode(client.recv(512)) if time.monotonic() < asked + AGE_MAX - 1 else None

    with vm.namespace.client(GATEWAY[4]) as client:
        asked = time.monotonic()
        client.send(query(name).to_wire())
        yield receive


def test_misses_wait_for_the_next_daemon(net, daemon, host):
    daemon.start()
    add_tenant(daemon, "red")
    run(daemon, f"record add *.apps A {ANSWER[0]} vdns red")
    vm = host.vm("a", "red")
    with former_server(net.node, GATEWAY[4]) as former:
        for end in (daemon.stop, daemon.kill):
            with (vm.namespace.client(GATEWAY[4], kind=socket.SOCK_STREAM) as old,
                  vm.namespace.open_socket() as new):
                assert data(decode(exchange(old, query("a").to_wire()))) == [ADDRESS[4]]
                end()
                new.setblocking(False)
                new.connect_ex((GATEWAY[4], 53))
                old.sendall(framed(query("a").to_wire()))
                with (waiting(vm, new_name("apps.corp.test")) as wildcard,
                      waiting(vm, new_name("far.example")) as forwarded):
                    daemon.start()
                    for reply in (wildcard(), forwarded()):
                        assert reply is None or data(reply) == ANSWER
                new.settimeout(30)
                assert data(decode(exchange(new, query("a").to_wire()))) == [ADDRESS[4]]
                old.settimeout(30)
                with contextlib.suppress(ConnectionError):
                    assert old.recv(2) == b""

        daemon.stop()
        with vm.namespace.client(GATEWAY[4]) as client:
            for _ in range(400):  # more than its share of the ring
                client.send(query("b.apps.corp.test").to_wire().ljust(1200, b"\0"))
            assert vm.get("a.corp.test") == [ADDRESS[4]] and is_silent(client, 0.05)
        assert not former
    assert daemon.start().counters()["over_budget"]
    vm.expect("c.apps.corp.test", ANSWER)


def test_a_forward_is_finished_while_new_queries_are_left(net, daemon, host):
    daemon.start()
    add_tenant(daemon, "red", "next 127.0.1.1")
    vm = host.vm("a", "red")
    began = time.monotonic()
    with net.node.server("127.0.1.1") as server, waiting(vm, "slow.example") as receive:
        asked, sender = next_question(server)
        daemon.process.terminate()
        labels = (f"n{number}" for number in itertools.count())
        eventually(lambda: vm.get(next(labels), seconds=0.1) is None)
        server.sendto(reply_with(asked).to_wire(), sender)
        assert time.monotonic() > began + 1 or data(receive()) == ANSWER


def test_a_link_that_has_changed_tenants_gets_no_answer_from_the_former(daemon, host):
    def declare(network):
        daemon.write("vm.yaml", documents(vdns_object(
            "VirtualInterface", "a", network=network, addresses=[ADDRESS[4]], dev=vm.dev,
            host="one")))

    vm = host.boot()
    daemon.start("--listen", NODE[4], "--host-name", "one")
    for name in ("red", "blue"):
        add_tenant(daemon, name)
    run(daemon, "record add *.apps A 1.1.1.1 vdns red", "record add *.apps A 2.2.2.2 vdns blue")
    declare("red")
    vm.expect("a.apps.corp.test", ["1.1.1.1"])
    daemon.stop()
    with vm.namespace.client(GATEWAY[4]) as client:
        client.send(query("b.apps.corp.test").to_wire())
        assert vm.get("a.corp.test") == [ADDRESS[4]]  # so the first is in the ring
        declare("blue")
        daemon.start()
        assert vm.get("c.apps.corp.test") == ["2.2.2.2"] and is_silent(client, 0.05)


def test_the_backlog_waits_for_a_remote_source(net, daemon, host):
    def delayed(body):
        released.wait(30)
        return 200, body

    vm, released = host.boot(contrail.TAP), threading.Event()
    with contrail.config_api(net.node, contrail.cloud(), None) as api:
        daemon.start("--listen", NODE[4], "--contrail", contrail.URL)
        vm.expect("missing", "NXDOMAIN")
        daemon.stop()
        api.fault = delayed
        with waiting(vm, "other") as receive:
            launched = time.monotonic()
            daemon.launch()
            time.sleep(0.3)
            released.set()
            eventually(lambda: daemon.try_ctl("status").returncode == 0, 60)
            is_in_time = time.monotonic() < launched + 2
            assert not is_in_time or rcode(receive()) == "NXDOMAIN"
