"""What a tenant writes in Contrail cannot send queries to the host's own services."""
import contextlib
import json

import pytest

from support import contrail
from support.net import NODE, POD, eventually
from support.servers import reply_with, scripted
from support.vms import ADDRESS, add_tenant, problems, run

pytestmark = pytest.mark.bpf
LOOPBACK, CLUSTER_DNS, OUTSIDE = "127.0.1.1", "10.244.0.3", POD[4]
ANSWER = ["203.0.113.1"]


@pytest.fixture
def heard(net, daemon, host):
    """There is a server at each address. Returns what all but the outside one were asked."""
    net.pod.ip(f"address add {CLUSTER_DNS}/24 dev eth0")
    daemon.flags = ["--cluster-dns", CLUSTER_DNS]
    with contextlib.ExitStack() as stack:
        _, *private = (
            stack.enter_context(scripted(space, address, lambda asked, _: [reply_with(asked)]))
            for space, address in ((net.pod, OUTSIDE), (net.pod, CLUSTER_DNS), (net.node, LOOPBACK),
                                   (net.node, NODE[4]), (net.node, NODE[6])))
        yield lambda: [str(asked.question[0].name) for each in private for asked, _ in each]


def cloud(next_server, *records):
    made = contrail.cloud("web")
    made["virtual-DNS"][0]["virtual_DNS_data"]["next_virtual_DNS"] = next_server
    made["virtual-DNS-record"] = [contrail.record(*each) for each in records]
    made["global-vrouter-config"][0]["linklocal_services"]["linklocal_service_entry"] = [
        {"linklocal_service_name": "agent", "linklocal_service_ip": LOOPBACK}]
    return made


def save(daemon, objects):
    for kind, each in objects.items():
        daemon.write(f"{kind}.json", json.dumps(contrail.listing(kind, each)))


def test_a_next_server(daemon, host, heard):
    save(daemon, cloud(OUTSIDE))
    vm = host.boot(contrail.TAP, bridge="br0")
    daemon.start()
    vm.expect("far.example", ANSWER)
    for own in (LOOPBACK, f"{LOOPBACK}:53", NODE[4], NODE[6], CLUSTER_DNS, "@host"):
        save(daemon, {"virtual-DNS": cloud(own)["virtual-DNS"]})
        eventually(lambda: f"next: {own} is the host's own" in problems(daemon))
        assert vm.get("other.example") == "SERVFAIL" and vm.get("web") == [ADDRESS[4]]
    save(daemon, {"virtual-DNS": cloud(f"{OUTSIDE},{LOOPBACK}")["virtual-DNS"]})
    eventually(lambda: f"next: one of {OUTSIDE},{LOOPBACK} is the host's own" in problems(daemon))
    assert vm.get("other.example") == "SERVFAIL"
    assert "other.example." not in heard()


def test_a_delegation(daemon, host, heard):
    refused = {"direct": NODE[4], "six": NODE[6], "glued": "ns.glued.corp.test",
               "wild": "any.thing.corp.test", "service": "agent.corp.test"}
    save(daemon, cloud(None, *((name, "NS", server) for name, server in refused.items()),
                       ("ns.glued", "A", LOOPBACK), ("*.thing", "A", LOOPBACK),
                       ("fine", "NS", "ns.thing.corp.test"), ("ns.thing", "A", OUTSIDE)))
    vm = host.boot(contrail.TAP, bridge="br0")
    daemon.start()
    vm.expect("x.fine.corp.test", ANSWER)
    for name, server in refused.items():
        assert vm.get(f"x.{name}.corp.test") == "SERVFAIL"
        assert f"{name}.corp.test. NS {server}: its address is the host's own" in problems(daemon)
    assert vm.get("any.thing.corp.test") == [LOOPBACK] and heard() == []


def test_an_address_that_the_host_gains_and_loses(net, daemon, host, heard, tmp_path):
    (token := tmp_path / "token").write_text("a")
    vm = host.boot(contrail.TAP, bridge="br0")
    with contrail.config_api(net.node, cloud(OUTSIDE, ("sub", "NS", OUTSIDE)), "a"):
        daemon.start("--contrail", contrail.URL, "--contrail-token-file", token)
        vm.expect("far.example", ANSWER)
        net.node.ip(f"address add {OUTSIDE}/32 dev lo")
        eventually(lambda: problems(daemon).count("is the host's own") == 2)
        net.node.ip(f"address del {OUTSIDE}/32 dev lo")
        eventually(lambda: problems(daemon) == "")
        assert vm.get("other.example") == vm.get("x.sub.corp.test") == ANSWER


def test_the_operator_may(daemon, host, heard):
    daemon.start()
    add_tenant(daemon, "red", f"next {LOOPBACK}")
    run(daemon, f"record add sub NS {NODE[4]} vdns red")
    vm = host.vm("a", "red")
    assert vm.get("far.example") == vm.get("x.sub.corp.test") == ANSWER
    assert {"far.example.", "x.sub.corp.test."} <= set(heard()) and problems(daemon) == ""
