"""The controller's webhook, which keeps its records as DNSEndpoint objects."""
import copy

import pytest

from support.cluster import collection_of
from support.externaldns import RELEASE, call_webhook, problems, records, served
from support.net import eventually
from support.wiredns import endpoint

PARTS = collection_of(records("", space="kube-system"))
ROLE = f"/apis/rbac.authorization.k8s.io/v1/namespaces/kube-system/roles/{RELEASE}-webhook"
FLAGS = ["--source=crd", "--domain-filter=test", "--label-filter=dns=inner",
         "--annotation-filter=on"]
WEBHOOK = [*FLAGS, "--webhook=127.0.0.1"]


@pytest.fixture(autouse=True)
def no_parts_after(cluster, sources):
    yield
    cluster.call("DELETE", PARTS)


def parts(cluster):
    return {each["metadata"]["name"]: each for each in cluster.call("GET", PARTS)["items"]}


def many(count, address):
    return [endpoint(f"n{i}.test", "A", address) for i in range(count)]


@pytest.mark.threads
def test_every_node_serves_what_the_webhook_was_given(net, cluster, sources):
    controller, node = sources.controller(*WEBHOOK), sources.node(*FLAGS)
    wanted = [{**endpoint("*.w.test", "A", "10.0.0.1", ttl=5), "labels": {"owner": "me"}},
              endpoint("a-*.w.test", "TXT", '"heritage=external-dns,external-dns/owner=me"')]
    assert call_webhook(net.node, "POST", "/records", {"create": wanted})[0] == 204
    sources.expect(node, "x.w.test", ["10.0.0.1"])
    assert list(parts(cluster)) == [f"{RELEASE}-webhook-0"]

    standby = sources.start(sources.daemon("--kubeconfig", sources.controller_config,
                                           "--controller",
                                           *FLAGS, "--webhook=:8889", "--lease-duration=1"))
    status, _, text = call_webhook(net.node, "POST", "/records", {"delete": wanted}, 8889)
    assert status == 500 and "does not hold the lease" in text
    controller.stop()
    eventually(lambda: "is ours" in standby.log)
    assert call_webhook(net.node, "GET", "/records", port=8889)[2] == wanted
    assert call_webhook(net.node, "POST", "/records", {"delete": wanted}, 8889)[0] == 204
    eventually(lambda: not served(node))


def test_what_no_object_can_hold_is_kept_beside_the_rest(net, cluster, sources):
    def given():
        return sorted(call_webhook(net.node, "GET", "/records")[2], key=str)

    def post(**changes):
        assert call_webhook(net.node, "POST", "/records", changes)[0] == 204

    controller, node = sources.controller(*WEBHOOK), sources.node(*FLAGS)
    odd = [{**endpoint("odd.test", "A", "10.0.0.2"), "labels": {"a": 1}},
           endpoint("a.*.test", "TXT", "owner"), endpoint("large.test", "TXT", "a" * 4097)]
    crowd = [{**endpoint("crowd.test", "A", "10.0.0.3"), "setIdentifier": f"{number:04}"}
             for number in range(1001)]
    wanted = [odd[0], *many(5, "10.0.0.1"), *odd[1:], *crowd]
    post(create=[*wanted, endpoint("huge.test", "TXT", "a" * (300 << 10))])
    eventually(lambda: "huge.test TXT: the endpoint is too large" in str(problems(controller)))
    eventually(lambda: len(served(node)) == 6)
    assert len(parts(cluster)) == 2
    controller.stop()
    controller = sources.controller(*WEBHOOK)
    assert given() == sorted(wanted, key=str)
    eventually(lambda: len(problems(controller)) == 4)
    for cause in ("odd.test A: the API server refuses it", "a.*.test TXT: the API server refuses",
                  "longer than 4096", "crowd.test A: one name is limited to 1000"):
        assert cause in str(problems(controller))
    post(updateNew=[mended := {**odd[0], "labels": {"a": "1"}}], delete=[*odd[1:], *crowd])
    sources.expect(node, "odd.test", ["10.0.0.2"])
    assert given() == sorted([mended, *many(5, "10.0.0.1")], key=str)
    eventually(lambda: not problems(controller))


def test_a_change_to_several_objects_is_whole_or_nothing(net, cluster, sources):
    def addresses():
        return {each["targets"][0] for part in parts(cluster).values()
                for each in part["spec"]["endpoints"]}

    def allow(*verbs):
        rules = cluster.call("GET", ROLE)["rules"]
        cluster.call("PATCH", ROLE, {"rules": [{**rules[0], "verbs": verbs}]},
                     "application/merge-patch+json")

    def post(**changes):
        return call_webhook(net.node, "POST", "/records", changes)[0]

    def stage(address, count):
        for part in copy.deepcopy(list(parts(cluster).values())[:count]):
            cluster.call("POST", PARTS, records(
                part["metadata"]["name"] + ".staged", space="kube-system", annotations={"on": ""},
                labels={**part["metadata"]["labels"], "wiredns.io/staged": "2"},
                *({**each, "targets": [address]} for each in part["spec"]["endpoints"])))

    controller, node = sources.controller(*WEBHOOK), sources.node(*FLAGS)
    assert post(create=many(1001, "10.0.0.1")) == 204 and len(parts(cluster)) == 2
    eventually(lambda: len(served(node)) == 1001)
    allow("update", "delete")
    eventually(lambda: cluster.request("POST", PARTS + "?dryRun=All",
                                       records("a", space="kube-system"),
                                       token=cluster.token(f"{RELEASE}-controller"))[0] == 403)
    refused = post(updateNew=many(1001, "10.0.0.2"))
    allow("create", "update", "delete")
    assert refused == 500 and addresses() == {"10.0.0.1"} and len(parts(cluster)) == 2

    # As a controller leaves them that dies before its last copy, and one that dies after it.
    stage("10.0.0.3", 1)
    assert call_webhook(net.node, "GET", "/records")[2] == many(1001, "10.0.0.1")
    assert len(parts(cluster)) == 2
    controller.stop()
    stage("10.0.0.4", 2)
    assert served(sources.node(*FLAGS)) == served(node)
    sources.controller(*WEBHOOK)
    eventually(lambda: len(parts(cluster)) == 2, pause=0.2)
    assert addresses() == {"10.0.0.4"}
    sources.expect(node, "n1000.test", ["10.0.0.4"])
