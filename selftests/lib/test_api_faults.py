"""The list and watch protocol, against a server that misbehaves on cue."""
import itertools
import json
import queue
import random
import threading

import pytest

from support.load import steady_hits
from support.net import NODE, eventually
from support.objects import endpointslice, member, namespace, service
from support.queries import ask, data, rcode
from support.random_cluster import RandomCluster
from support.scripted_api import BREAK, END, ScriptedApi, collection_of, key_of, line
from support.wiredns import HTTP

pytestmark = pytest.mark.threads
SUFFIX = ".default.svc.cluster.local"
TOO_LARGE = "ResourceVersionTooLarge"


@pytest.fixture
def api(net, tmp_path):
    with ScriptedApi(net.node, tmp_path) as made:
        made.put(service("web", "10.96.0.20"))
        yield made


@pytest.fixture
def start(api, daemon):
    def start(*flags):
        daemon.start("--listen", NODE[4], "--kubeconfig", api.kubeconfig, "--http", HTTP, *flags)
        return daemon

    return start


@pytest.fixture
def look_up(net):
    def look_up(name):
        reply = ask(net.pod, NODE[4], name + SUFFIX)
        return sorted(data(reply)) or rcode(reply)

    return look_up


def times(count, matches, act):
    """A script that acts on the first `count` requests that match."""
    seen = itertools.count()

    def script(handler, request):
        if matches(request) and next(seen) < count:
            act(handler)
            return True

    return script


def listing(collection):
    return lambda request: request.collection == collection and not request.is_watch


def watching(collection):
    return lambda request: request.collection == collection and request.is_watch


def test_it_lists_in_pages_and_resumes_from_the_last_version(api, start, look_up):
    api.page_size = 2
    api.put(*(service(f"s{n}", f"10.96.1.{n}") for n in range(4)))
    daemon = start()
    daemon.await_sync()
    assert look_up("s3") == ["10.96.1.3"]
    assert [request.query for request in api.heard("services", False)] == [
        {"limit": "500"}, {"limit": "500", "continue": "2"}, {"limit": "500", "continue": "4"}]

    api.send("services", api.event("DELETED", service("s3")), END)
    api.send("services", b'{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"a&b"}}}',
             END)
    eventually(lambda: len(api.heard("services", True)) == 3)
    watches = [request.query for request in api.heard("services", True)]
    assert [query["resourceVersion"] for query in watches] == ["6", "7", "a&b"]
    assert all(query["allowWatchBookmarks"] == "true" and 300 <= int(query["timeoutSeconds"]) <= 600
               for query in watches)
    assert look_up("s3") == "NXDOMAIN" and daemon.watch("services")["lists"] == 1


@pytest.mark.parametrize("cause", [TOO_LARGE, "Other"])
def test_a_relist_asks_for_no_older_state_unless_that_is_refused(api, start, look_up, cause):
    start().await_sync()
    api.put(service("new", "10.96.0.30"))
    api.script = times(1, listing("services"), lambda handler: handler.refuse(504, cause))
    api.expire("services")
    eventually(lambda: look_up("new") == ["10.96.0.30"])
    newest = {"limit": "500"}
    no_older = {"resourceVersionMatch": "NotOlderThan", "resourceVersion": "2"}
    assert [request.query for request in api.heard("services", False)] == [
        newest, no_older, newest if cause == TOO_LARGE else no_older]
    assert [request.collection for request in api.refused_streams].count("services") == 1


@pytest.mark.parametrize("fault", ["refused", "half", "queued"])
def test_a_list_that_can_wait_gives_way_to_the_watch(api, start, look_up, fault):
    """No list would bring `new`, and no event tells that `web` is gone."""
    def script(handler, request):
        if request.collection != "services":
            return False
        if request.is_watch and len(api.heard("services", False)) == 1:
            handler.stream([BREAK])  # the first had timed out before it was cut
        elif request.is_watch:
            handler.stream(itertools.chain([line("ADDED", service("new", "10.96.0.30"))],
                                           api.follow(queue.Queue())))
        elif fault == "refused":
            handler.refuse(429)
        elif fault == "half":
            handler.stream([b'{"items":[%b,' % json.dumps(service("web", "10.96.0.99")).encode()])
        else:
            api.closing.wait()
        return True

    start("--kube-timeout", 90 if fault == "queued" else 2).await_sync()
    eventually(lambda: api.watchers.get("services"))
    api.script = script
    api.send("services", *([line("ERROR", {"code": 500}), END] if fault == "queued" else [BREAK]))
    eventually(lambda: look_up("new") == ["10.96.0.30"], 40, 0.05)
    assert look_up("web") == ["10.96.0.20"]
    assert api.heard("services", True)[-1].query["resourceVersion"] == "2"
    if fault == "refused":
        del api.objects["services"]["web"]
        api.script = lambda *_: False
        eventually(lambda: look_up("web") == "NXDOMAIN", 30, 0.05)


def test_a_streaming_list_goes_on_as_the_watch(api, start, look_up):
    api.streams = True
    daemon = start()
    daemon.await_sync()
    api.send("services", api.event("ADDED", service("new", "10.96.0.30")))
    eventually(lambda: look_up("new") == ["10.96.0.30"])
    [request] = api.heard("services")
    assert request.query["resourceVersionMatch"] == "NotOlderThan"
    assert "resourceVersion" not in request.query and look_up("web") == ["10.96.0.20"]
    assert [daemon.watch("services")[key] for key in ("lists", "events", "objects")] == [1, 1, 2]
    api.expire("services")
    assert eventually(lambda: api.heard("services", False)[1:])[0].query == {
        "resourceVersionMatch": "NotOlderThan", "resourceVersion": "3"}


@pytest.mark.parametrize("ending", [[], [BREAK], [line("ERROR", {"code": 500})],
                                    [line("DELETED", service("half"))]],
                         ids=["end", "break", "error", "change"])
def test_half_a_streaming_list_counts_for_nothing(api, start, look_up, ending):
    api.streams = True
    api.script = times(1, listing("services"), lambda handler: handler.stream(
        [line("ADDED", service("half", "10.96.0.30")), *ending]))
    daemon = start()
    daemon.await_sync()
    assert [look_up("half"), look_up("web")] == ["NXDOMAIN", ["10.96.0.20"]]
    assert [daemon.watch("services")[key] for key in ("lists", "objects")] == [1, 1]


def test_a_reader_that_shares_a_watch_sees_only_its_own_objects(net, api, start, look_up):
    def annotated(name, address, space="default", **labels):
        made = service(name, address, space=space)
        made["metadata"].update(labels=labels, annotations={
            "external-dns.alpha.kubernetes.io/internal-hostname": f"{name}.corp.test"})
        return made

    def served():
        return [name for name in "abc" if data(ask(net.pod, NODE[4], f"{name}.corp.test"))]

    api.put(annotated("a", "10.96.0.30", dns="on"), annotated("b", "10.96.0.31"),
            annotated("c", "10.96.0.32", "other", dns="on"))
    start("--source", "service", "--zone", "corp.test", "--domain-filter", "corp.test",
          "--namespace", "default", "--label-filter", "dns=on").await_sync()
    assert served() == ["a"]
    api.send("services", api.event("MODIFIED", annotated("a", "10.96.0.30")),
             api.event("MODIFIED", annotated("b", "10.96.0.31", dns="on")))
    eventually(lambda: served() == ["b"])
    assert look_up("a") == ["10.96.0.30"] and len(api.heard("services", False)) == 1


@pytest.mark.parametrize("form", ["event", 410, 504])
def test_a_relist_is_a_diff(net, api, start, look_up, form):
    api.page_size = 1
    api.put(service("gone", "10.96.0.21"), service("moved", "10.96.0.22"))
    start("--attach", "veth0").await_sync()
    del api.objects["services"]["gone"]
    api.put(service("moved", "10.96.0.23"), service("new", "10.96.0.24"))
    with (steady_hits(net.pod, NODE[4], "web" + SUFFIX, ["10.96.0.20"], pause=0.001),
          steady_hits(net.pod, NODE[4], "moved" + SUFFIX, ["10.96.0.22"], ["10.96.0.23"],
                      pause=0.001)):
        if form == "event":
            api.expire("services")
        else:
            api.script = times(1, watching("services"),
                               lambda handler: handler.refuse(form, *[TOO_LARGE] * (form == 504)))
            api.send("services", END)
        eventually(lambda: look_up("new") == ["10.96.0.24"])
    assert [look_up("gone"), look_up("moved")] == ["NXDOMAIN", ["10.96.0.23"]]


@pytest.mark.parametrize("seed, endpoints", [(1, "headless"), (2, "all")])
def test_any_history_ends_as_a_fresh_start_does(api, daemon, start, look_up, seed, endpoints):
    def state():
        daemon.settle()
        records = [(record["name"], record["type"], record["data"], record["served"])
                   for record in daemon.ctl("record", "show") if record["type"] != "SOA"]
        table = [(entry["name"], entry["closed"], sorted(
            (answer["type"], sorted(answer.get("records", []))) for answer in entry["answers"]
            if answer["type"] not in ("SOA", "ANY"))) for entry in daemon.ctl("map", "dump")]
        return sorted(records), sorted(table)

    start("--attach", "veth0", "--endpoints", endpoints).await_sync()
    chance = random.Random(seed)
    for era in range(6):
        for made in RandomCluster(seed, "cluster.local", era).objects:
            if addresses := made.get("spec", {}).get("ipFamilies") and made["spec"]["clusterIPs"]:
                addresses[:] = [one.replace(".1.", f".{era}.").replace("::", f"::{era}:")
                                for one in addresses]
            is_known = key_of(made) in api.objects[collection_of(made)]
            kind = chance.choice(["MODIFIED", "MODIFIED", "DELETED"]) if is_known else "ADDED"
            api.send(collection_of(made), api.event(kind, made))
    for made in (service("last"), endpointslice("last", "10.2.0.1"), namespace("last")):
        api.send(collection_of(made), api.event("ADDED", made))
    eventually(lambda: look_up("last") == ["10.2.0.1"] and
               daemon.ctl("map", "dump", "last.pod.cluster.local"))
    after_history = state()
    daemon.stop()
    daemon.start().await_sync()
    assert len(after_history[0]) > 100 and after_history == state()


def test_a_list_takes_effect_only_at_its_end(api, start, look_up):
    """The endpoint moves from the first page to the second, whose token expires once."""
    api.page_size = 1
    api.put(service("db"), endpointslice("db", member("10.1.0.1", "a"), name="one"),
            endpointslice("db", name="two"))
    daemon = start()
    daemon.await_sync()
    api.put(endpointslice("db", name="one"),
            endpointslice("db", member("10.1.0.2", "a"), name="two"))
    reached, seen = threading.Event(), threading.Event()

    def hold_then_refuse(handler):
        reached.set()
        seen.wait(10)
        handler.refuse(410)

    api.script = times(1, lambda request: "continue" in request.query, hold_then_refuse)
    api.expire("endpointslices")
    assert reached.wait(10)
    api.send("services", api.event("ADDED", service("meanwhile", "10.96.0.30")))
    eventually(lambda: look_up("meanwhile") == ["10.96.0.30"])
    assert look_up("a.db") == ["10.1.0.1"]
    seen.set()
    eventually(lambda: daemon.watch("headless endpointslices")["failures"] == 2)
    assert look_up("a.db") in (["10.1.0.1"], ["10.1.0.2"])
    eventually(lambda: look_up("a.db") == ["10.1.0.2"])


def test_a_service_that_turns_headless_waits_for_stale_slices(api, start, look_up):
    daemon = start()
    daemon.await_sync()
    api.script = times(99, listing("endpointslices"), lambda handler: handler.refuse(500))
    api.expire("endpointslices")
    eventually(lambda: daemon.api()["state"] == "stale")
    api.put(endpointslice("web", "10.1.0.1"))
    api.send("services", api.event("MODIFIED", service("web")),
             api.event("ADDED", service("later", "10.96.0.30")))
    eventually(lambda: look_up("later") == ["10.96.0.30"])
    assert look_up("web") == ["10.96.0.20"]
    api.script = lambda *_: False
    eventually(lambda: look_up("web") == ["10.1.0.1"])


@pytest.mark.parametrize("body", [
    b"<html>Sign in</html>", b"{}", b'{"metadata":{"resourceVersion":"9"}}', b'{"items":[]}',
    b'{"metadata":{"resourceVersion":"9"},"items":[{"metadata":{"name":"x"}}',
    b'{"metadata":{"resourceVersion":"9"},"items":{}}'])
def test_what_is_not_a_whole_list_deletes_nothing(api, start, look_up, body):
    daemon = start()
    daemon.await_sync()
    api.script = times(99, listing("services"), lambda handler: handler.reply(200, body))
    api.expire("services")
    eventually(lambda: daemon.watch("services")["error"] ==
               "the API server's reply is not a whole list")
    assert look_up("web") == ["10.96.0.20"] and daemon.watch("services")["objects"] == 1


def test_nothing_is_denied_until_every_list_is_whole(net, api, start, look_up):
    api.script = times(99, listing("endpointslices"), lambda handler: handler.refuse(403))
    daemon = start("--attach", "veth0", "--zone", "10.in-addr.arpa", "--zone", "svc.cluster.local")
    eventually(lambda: daemon.watch("services")["state"] == "watching" and
               daemon.watch("headless endpointslices")["error"])
    assert [look_up("web"), look_up("none")] == ["SERVFAIL", "SERVFAIL"]
    assert rcode(ask(net.pod, NODE[4], "20.0.96.10.in-addr.arpa", "PTR")) == "SERVFAIL"
    assert daemon.api()["state"] == "syncing" and daemon.api()["age_seconds"] is None
    assert daemon.probe("/healthz") == (200, "ok\n")
    assert daemon.probe("/readyz") == (503, "the cluster's records are not loaded yet: "
                                            "headless endpointslices: HTTP status 403: scripted\n")
    api.script = lambda *_: False
    eventually(lambda: daemon.probe("/readyz") == (200, "ok\n"))
    with daemon.counting(kernel=3):
        assert [look_up("web"), look_up("none")] == [["10.96.0.20"], "NXDOMAIN"]
        assert rcode(ask(net.pod, NODE[4], "21.0.96.10.in-addr.arpa", "PTR")) == "NXDOMAIN"


def test_a_refused_watch_resumes_with_no_list(api, start, look_up):
    statuses = iter([401, 403])
    api.script = times(2, watching("services"), lambda handler: handler.refuse(next(statuses)))
    daemon = start()
    api.send("services", api.event("ADDED", service("new", "10.96.0.30")), b'{"type":"ADD', BREAK)
    api.send("services", api.event("ADDED", service("newer", "10.96.0.31")))
    eventually(lambda: look_up("newer") == ["10.96.0.31"])
    assert look_up("new") == ["10.96.0.30"]
    eventually(lambda: daemon.api()["state"] == "current")
    watch = daemon.watch("services")
    assert (watch["lists"], watch["failures"], watch["unreadable"]) == (1, 3, 0)


SLOW_DOWN = b'{"type":"ERROR","object":{"code":429,"details":{"retryAfterSeconds":2}}}'


@pytest.mark.parametrize("act", [lambda handler: handler.refuse(429, Retry_After=2),
                                 lambda handler: handler.stream([SLOW_DOWN])],
                         ids=["header", "event"])
def test_it_waits_as_long_as_it_is_told(api, start, act):
    api.script = times(1, watching("services"), act)
    start()
    eventually(lambda: len(api.heard("services", True)) == 2)
    first, second = api.heard("services", True)
    assert second.time - first.time >= 2 and len(api.heard("services", False)) == 1


def test_a_server_that_works_only_for_a_moment_is_asked_ever_more_rarely(api, start):
    api.script = times(99, watching("services"), lambda handler: handler.refuse(410))
    start()
    eventually(lambda: len(api.heard("services", False)) == 4)
    lists = [request.time for request in api.heard("services", False)]
    assert all(later - earlier >= 0.19 * 2**n
               for n, (earlier, later) in enumerate(itertools.pairwise(lists)))


def test_a_stalled_watch_is_opened_again(api, start, look_up):
    def stall(handler):
        handler.stream(api.closing.wait() and b" " for _ in [0])

    api.script = times(1, watching("services"), stall)
    daemon = start("--kube-timeout", 1)
    api.send("services", api.event("ADDED", service("new", "10.96.0.30")))
    eventually(lambda: look_up("new") == ["10.96.0.30"])
    assert daemon.watch("services")["lists"] == 1


BAD_EVENTS = [
    b"garbage {\n", b"\0\xff\n", b'{"type":"ADDED","object":{"metadata":{\n', b"[1]\n",
    b'{"type":"ADDED","object":{"metadata":{"name":"cut\n', b'{"type":ADDED}\n', b"{}\n",
    b'{"type":"ADDED"}\n', b'{"type":"DELETED","object":[]}\n', b'{"type":"NEW","object":{}}\n',
    b'{"type":"ADDED","object":{"metadata":{"name":"' + b"n" * 2000 + b'"}}}\n',
    b'{"x":"' + b"x" * (9 << 20) + b'"}\n', b'{"x":' + b"[" * 100000 + b"\n"]


def test_an_unreadable_event_loses_nothing_else(api, start, look_up):
    daemon = start()
    for number, bad in enumerate(BAD_EVENTS):
        api.send("services", bad, api.event("ADDED", service(f"s{number}", f"10.96.1.{number}")))
    for number in range(len(BAD_EVENTS)):
        eventually(lambda: look_up(f"s{number}") == [f"10.96.1.{number}"])
    assert look_up("web") == ["10.96.0.20"]
    eventually(lambda: daemon.watch("services")["unreadable"] == len(BAD_EVENTS))
    assert len(api.heard("services")) == 2
    assert daemon.log.count("services: an event is ignored: it is not valid JSON") == 1


def test_a_list_makes_up_for_a_lost_event(api, start, look_up):
    start("--kube-timeout", 1).await_sync()
    api.send("services", api.event("ADDED", service("lost", "10.96.0.30"))[:-5] + b"\n{}\n")
    eventually(lambda: look_up("lost") == ["10.96.0.30"])


@pytest.mark.parametrize("spec, problem", [
    ({"clusterIPs": ["10.96.0.256"]}, 'spec: clusterIPs: "10.96.0.256" is not an IP address'),
    ({"ports": [{"port": 65536}]}, "spec: ports[0]: port: "),
    ({"ports": [{"name": "a.\x1b", "port": 1}]}, "spec: ports[0]: name: "),
    ({"x": "x" * (9 << 20)}, "it is larger than 8 MiB"),
    ({"x": [0] * 600000}, "it has more than 500,000 values"),
    ({"x": json.loads("[" * 70 + "]" * 70)}, "it is nested more than 64 deep")],
    ids=["address", "port", "label", "bytes", "values", "depth"])
def test_a_bad_object_keeps_its_last_good_version(api, start, look_up, spec, problem):
    daemon = start()
    daemon.await_sync()
    bad = service("web", "10.96.0.99")
    bad["spec"].update(spec)
    api.send("services", api.event("MODIFIED", bad), api.event("ADDED", service("a", "10.96.0.30")))
    eventually(lambda: look_up("a") == ["10.96.0.30"])
    del api.objects["services"]["a"]
    api.put(bad)
    api.expire("services")
    eventually(lambda: look_up("a") == "NXDOMAIN")
    assert look_up("web") == ["10.96.0.20"]
    [text] = daemon.watch("services")["problems"]
    assert text.startswith(f"services default/web: {problem}") and "last good version" in text
    assert "\x1b" not in daemon.log + daemon.try_ctl("status").stdout

    api.send("services", api.event("MODIFIED", service("web", "10.96.0.21")))
    eventually(lambda: look_up("web") == ["10.96.0.21"])
    assert daemon.watch("services")["problems"] == []


def test_a_bad_endpoint_is_left_out_alone(api, start, look_up):
    api.put(service("db"), endpointslice("db", "10.1.0.1", "10.1.0", member("10.1.0.3", "a.b"),
                                         member("10.1.0.4", ready="maybe"), "10.1.0.5"))
    daemon = start()
    daemon.await_sync()
    assert look_up("db") == ["10.1.0.1", "10.1.0.5"]
    assert daemon.watch("headless endpointslices")["problems"] == [
        'headless endpointslices default/db-4: endpoints[1]: addresses[0]: "10.1.0" is not an IP '
        'address']


def test_a_list_with_a_nameless_item_deletes_nothing(api, start, look_up):
    start().await_sync()
    api.objects["services"]["web"] = {"metadata": 7}
    api.put(service("new", "10.96.0.30"))
    api.expire("services")
    eventually(lambda: look_up("new") == ["10.96.0.30"])
    assert look_up("web") == ["10.96.0.20"]


@pytest.mark.parametrize("streams", [False, True], ids=["pages", "stream"])
def test_a_nameless_item_does_not_keep_a_deleted_object(api, start, look_up, streams):
    api.streams = streams
    api.objects["services"]["nameless"] = {"metadata": 7}
    start("--kube-timeout", 1).await_sync()
    api.put(service("kept", "10.96.0.30"))
    del api.objects["services"]["web"]
    api.expire("services")
    eventually(lambda: look_up("web") == "NXDOMAIN")
    assert look_up("kept") == ["10.96.0.30"]


def test_a_bad_object_does_not_keep_a_deleted_one_of_its_name(api, start, look_up):
    first, second = service("db", "10.96.0.30"), service("db", "10.96.0.256")
    first["metadata"]["uid"], second["metadata"]["uid"] = "first", "second"
    api.put(first)
    daemon = start()
    daemon.await_sync()
    api.put(second)
    api.expire("services")
    eventually(lambda: look_up("db") == "NXDOMAIN")
    [text] = daemon.watch("services")["problems"]
    assert text.endswith("is not an IP address")


@pytest.mark.parametrize("meanwhile", ["nothing", "record", "timeout"])
def test_a_restart_keeps_the_kernels_answers_but_for_nxdomain(net, api, start, look_up, meanwhile):
    def replies():
        questions = [("20.0.96.10.in-addr.arpa", "PTR"), ("_http._tcp.db" + SUFFIX, "SRV"),
                     ("default.svc.cluster.local", "A"), ("alias" + SUFFIX, "A"), (pod_name, "A"),
                     *(("web" + SUFFIX, kind) for kind in ("A", "AAAA", "TXT"))]
        with daemon.counting(kernel=len(questions)):
            return [(reply.flags, reply.answer, reply.additional,
                     [each.name for each in reply.authority])
                    for reply in (ask(net.pod, NODE[4], *each) for each in questions)]

    pod_name, match = "10-1-2-3.default.pod.cluster.local", "a.b.wild" + SUFFIX
    api.put(service("db"), endpointslice("db", member("10.1.0.1", "a")), namespace("default"),
            service("alias", externalName="web" + SUFFIX), service("gone", "10.96.0.21"))
    flags = ["--attach", "veth0", "--kube-timeout", 1 if meanwhile == "timeout" else 90]
    daemon = start(*flags)
    daemon.await_sync()
    daemon.ctl("record", "add", "mine" + SUFFIX, "A", "192.0.2.1")
    daemon.ctl("record", "add", "*.wild" + SUFFIX, "A", "192.0.2.3")
    assert ask(net.pod, NODE[4], pod_name).answer and ask(net.pod, NODE[4], match).answer
    before = replies()
    del api.objects["services"]["gone"]
    api.put(service("new", "10.96.0.30"))
    is_back = threading.Event()

    def refuse_when_back(handler, request):
        if listing("services")(request) and not is_back.is_set():
            is_back.wait(20)
            handler.refuse(503)
            return True

    api.script = refuse_when_back
    for _ in range(2):
        daemon.stop()
        with steady_hits(net.pod, NODE[4], "web" + SUFFIX, ["10.96.0.20"], pause=0.001):
            start(*flags)
            if meanwhile == "record":
                daemon.try_ctl("record", "del", "mine" + SUFFIX, "A")
                daemon.ctl("record", "add", "other.test", "A", "192.0.2.2")
                assert look_up("mine") == "SERVFAIL"
            elif meanwhile == "timeout":
                eventually(lambda: daemon.ctl("map", "dump", "web" + SUFFIX))
                daemon.settle()
        assert replies() == before
        with daemon.counting(kernel=1, daemon=1,
                             **{"updating" if meanwhile == "nothing" else "unknown_name": 1}):
            assert [look_up("gone"), look_up("new")] == [["10.96.0.21"], "SERVFAIL"]
        # A copy of the wildcard's match would hide the wildcard from its neighbours.
        assert data(ask(net.pod, NODE[4], "c.b.wild" + SUFFIX, tcp=True)) == ["192.0.2.3"]

    is_back.set()
    daemon.await_sync()
    with daemon.counting(kernel=3):
        assert [look_up("new"), look_up("gone"), look_up("none")] == [
            ["10.96.0.30"], "NXDOMAIN", "NXDOMAIN"]
    ask(net.pod, NODE[4], pod_name)  # its copy has left with the others
    assert replies() == before and "warning: the former" not in daemon.log
    assert "former" not in daemon.try_ctl("record", "show").stdout
