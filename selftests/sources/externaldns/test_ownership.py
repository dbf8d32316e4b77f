"""Which object owns a name: on one node, across restarts, and across nodes."""
import os
import random

import pytest

from support.cluster import path_of
from support.externaldns import RELEASE, expect_served, ingress, problems, records, served
from support.net import eventually
from support.objects import service
from support.wiredns import endpoint

CRD = ["--source", "crd"]
RECORD = f"/api/v1/namespaces/kube-system/configmaps/{RELEASE}-"


def claim(cluster, made, *endpoints):
    cluster.patch(made, {"spec": {"endpoints": list(endpoints)}})


def address(number, name="www.test", **options):
    return endpoint(name, "A", f"10.0.0.{number}", **options)


def recorded(cluster, which="owners"):
    return cluster.call("GET", RECORD + which).get("data", {}).get("owners", "")


def test_the_incumbent_keeps_a_name_until_it_lets_go(cluster, sources):
    older, newer = records("a"), records("b", address(2), address(3))
    cluster.create(older, newer)
    node = sources.node(*CRD, "--zone=test")
    claim(cluster, older, endpoint("www.test", "CNAME", "a.example"))
    assert eventually(lambda: problems(node)) == [
        "outranked: DNSEndpoint default/a: www.test. CNAME is not served: "
        "DNSEndpoint default/b owns the name's A"]
    assert sources.answer(node, "www.test") == ["10.0.0.2", "10.0.0.3"]

    claim(cluster, older)
    eventually(lambda: not problems(node))
    node.kill()
    claim(cluster, older, address(1))
    assert sources.answer(sources.start(node), "www.test") == ["10.0.0.2", "10.0.0.3"]
    assert sources.answer(sources.node(*CRD), "www.test") == ["10.0.0.1"]  # it knows no incumbent

    cluster.delete(newer)
    assert eventually(lambda: (now := sources.answer(node, "www.test")) != ["10.0.0.2", "10.0.0.3"]
                      and now, pause=0) == ["10.0.0.1"]
    node.stop()
    (node.state / "owners").write_text("format 2\n")
    assert "owners is ignored: this release reads only format 1" in sources.start(node).log


def test_two_ingresses_and_a_dname(cluster, sources):
    node = sources.node(*CRD, "--source=ingress", "--txt-owner-id=me")
    text = '300 TXT "heritage=external-dns,external-dns/owner=me,external-dns/resource='
    first = sources.balance(ingress("z", "www.old.test"), "192.0.2.1", "192.0.2.2")
    sources.balance(ingress("a", "www.old.test"), "192.0.2.3")
    eventually(lambda: any("Ingress default/z owns" in line for line in problems(node)))
    expect_served(node, "www.old.test. 300 A 192.0.2.1", "www.old.test. 300 A 192.0.2.2",
                  f'a-www.old.test. {text}ingress/default/z"')
    cluster.delete(first)
    after = ["www.old.test. 300 A 192.0.2.3", f'a-www.old.test. {text}ingress/default/a"']
    expect_served(node, *after)

    cluster.create(moved := records("moved", endpoint("old.test", "DNAME", "new.test")))
    expect_served(node, "old.test. 300 DNAME new.test.",
                  f'dname-old.test. {text}crd/default/moved"')
    assert problems(node) == ["outranked: Ingress default/a: www.old.test. A is not served: "
                              "it is under the DNAME at old.test."]
    cluster.delete(moved)
    expect_served(node, *after)


def test_merged_targets(cluster, sources):
    cluster.create(first := records("a", address(1), endpoint("c.test", "CNAME", "a.example")),
                   records("b", address(2), endpoint("c.test", "CNAME", "b.example")),
                   records("c", address(3, ttl=5)), records("d", address(4)))
    node = sources.node(*CRD, "--merge-targets")
    expect_served(node, "c.test. 300 CNAME a.example.",
                  *(f"www.test. 300 A 10.0.0.{i}" for i in "124"))
    assert len(problems(node)) == 2
    cluster.delete(first)
    expect_served(node, "c.test. 300 CNAME b.example.",
                  *(f"www.test. 300 A 10.0.0.{i}" for i in "24"))


@pytest.mark.threads
def test_the_controller_tells_new_nodes_and_the_objects(cluster, sources):
    def observed(made):
        return cluster.call("GET", path_of(made)).get("status", {}).get("observedGeneration")

    older, newer = records("older"), records("winner", address(2))
    cluster.create(older, newer, service("web", "10.96.0.20"))
    before, controller = recorded(cluster, "holders"), sources.controller(*CRD)
    eventually(lambda: observed(older) == observed(newer) == 1 and
               recorded(cluster, "holders") != before)
    assert eventually(lambda: sources.events(newer)) == [
        ("Normal", "RecordsServed", "wiredns serves this object's records")]

    # The next controller has no state of its own, and does not wait for the lease to run out.
    controller.stop()
    claim(cluster, older, address(1), endpoint("20.0.96.10.in-addr.arpa", "PTR", "a.test"))
    lease = cluster.call("GET",
                         f"/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/{RELEASE}")
    assert not lease["spec"]["holderIdentity"]
    early = sources.node(*CRD)
    assert sources.answer(early, "www.test") == ["10.0.0.1"]
    controller = sources.controller(*CRD)
    eventually(lambda: " www.test. A DNSEndpoint default/winner\n" in recorded(cluster))
    sources.expect(early, "www.test", ["10.0.0.2"])
    assert sources.answer(sources.node(*CRD), "www.test") == ["10.0.0.2"]
    assert eventually(lambda: sources.events(older)) == [(
        "Warning", "RecordOutranked", "www.test. A is not served: DNSEndpoint default/winner owns "
        "the name's A (and 1 more: see `wirednsctl problem show`)")]
    assert observed(older) == 2 and len(sources.events(newer)) == 1
    assert "cannot" not in controller.log

    controller.stop()
    sources.controller(*CRD, "--write-status=off", "--write-events", "off")
    claim(cluster, newer, address(2, "other.test"))
    eventually(lambda: recorded(cluster) == "format 1\n")
    assert observed(newer) == 1 and len(sources.events(newer)) == len(sources.events(older)) == 1


@pytest.mark.parametrize("seed", range(int(os.environ.get("WIREDNS_SEEDS", 1))))
def test_nodes_end_with_the_same_winners_however_late_they_join(cluster, sources, seed):
    def endpoints(number):
        return [dice.choice([address(number, name), endpoint(name, "TXT", str(number)),
                             endpoint(name, "CNAME", f"{number}.example")])
                for name in dice.sample([f"{letter}.test" for letter in "abcde"], 3)]

    def winners(node):
        return {tuple(each.values()) for each in node.ctl("record", "show")
                if "externaldns" in each["owner"]}

    dice, live, nodes = random.Random(seed), {}, [sources.controller(*CRD)]
    for step in range(60):
        if step % 20 == 0:
            nodes.append(sources.node(*CRD))
        if step in (10, 50):
            nodes[1].stop() if step == 10 else sources.start(nodes[1])
        number = dice.randrange(1, 7)
        if number not in live:
            live[number] = records(f"o{number}", *endpoints(number))
            cluster.create(live[number])
        elif dice.random() < 0.15:
            cluster.delete(live.pop(number))
        else:
            claim(cluster, live[number], *endpoints(number))
    cluster.create(records("last", address(9, "last.test")))
    nodes.append(sources.node(*CRD))
    eventually(lambda: "last.test. 300 A 10.0.0.9" in served(nodes[0]) and
               all(winners(node) == winners(nodes[0]) for node in nodes), pause=0.1)
    assert problems(nodes[0]) == problems(nodes[-1]) != []
