"""Two hosts and a real etcd of one member, over TLS."""
import concurrent.futures
import functools
import itertools
import json
import signal
import time

import pytest

from support.config_api import ConfigApi, check_scripts, race_writes
from support.etcd import Site
from support.libvirt import domain, interface, mac, network, tap
from support.net import eventually
from support.vms import (ADDRESS, Hypervisor, add_tenant, asking, check_sets, problems, run,
                         vdns_object)
from support.wiredns import HTTP, dnsendpoint, endpoint, run as run_program


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("etcd"), 1, has_tls=True) as made:
        made.leader()
        for host in made.add_host(), made.add_host():
            host.admin = ConfigApi(host.namespace, host.records.parent)
            host.start(*made.flags(host), "--http", HTTP, *host.admin.flags).await_etcd()
        yield made


@pytest.mark.threads
def test_every_host_serves_what_one_stores(site):
    one, two = site.hosts[:2]
    run(one, "record add db.corp.test A 192.0.2.7", "vdns add blue domain blue.test")
    assert one.answer("db.corp.test") == ["192.0.2.7"]
    # An edit sees every earlier one, without waiting for it.
    run(two, "record add db.corp.test A 192.0.2.8", "record add www A 10.0.0.9 vdns blue")
    eventually(lambda: one.answer("db.corp.test") == ["192.0.2.7", "192.0.2.8"])
    eventually(lambda: ("www.blue.test.", "A", "10.0.0.9") in one.served_in("blue"))
    assert not [*one.state.glob("objects/*"), *one.state.glob("vdns/*")]
    keys = site.members[0].keys()
    assert json.loads(keys["head"])["format"] == 1 and "records/db.corp.test." in keys
    run(one, "record del db.corp.test", "record del www vdns blue", "vdns del blue")
    eventually(lambda: two.answer("db.corp.test") == "NXDOMAIN" and not two.served_in("blue"))

    count = len(site.members[0].keys())
    eventually(lambda: two.etcd()["objects"] == count)
    metrics = two.metrics()
    assert metrics['source_never_read{source="etcd"}'] == 0 and metrics["etcd_writes_total"] >= 2
    assert metrics['source_objects{source="etcd"}'] == count


@pytest.mark.threads
@pytest.mark.parametrize("before, first, second, refusal", [
    (["vdns add s# domain s#.test"], "vdns del s#", "record add www A 10.0.0.1 vdns s#",
     ("still", "no vdns")),
    (["vdns add a# domain a#.test", "vdns add b# domain b#.test"],
     "vdns set a# next b#", "vdns set b# next a#", ("loop",)),
    (["vdns add c# domain c#.test"], "record add www CNAME db vdns c#",
     "record add www A 10.0.0.1 vdns c#", ("CNAME",)),
    ([], "record add n#.corp.test CNAME db.corp.test", "record add n#.corp.test A 10.0.0.1",
     ("CNAME",)),
], ids=["dangling", "loop", "cname-in-vdns", "cname"])
def test_of_two_clashing_writes_one_is_refused(site, before, first, second, refusal):
    """It goes on until both have passed their checks at once, and etcd has had to decide."""
    def conflicts():
        return sum(host.metrics()["etcd_conflicts_total"] for host in site.hosts[:2])

    def race():
        number = str(next(numbers))
        run(site.hosts[0], *(each.replace("#", number) for each in before))
        etcd.send_signal(signal.SIGSTOP)  # so that both are likely to go on at one moment
        results = [pool.submit(host.try_ctl, *text.replace("#", number).split())
                   for host, text in zip(site.hosts, (first, second))]
        time.sleep(0.1)
        etcd.send_signal(signal.SIGCONT)
        refused, = [each.result().stderr for each in results if each.result().returncode]
        assert any(word in refused for word in refusal), refused
        return conflicts() > known

    etcd, known, numbers = site.members[0].process, conflicts(), itertools.count()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        eventually(race, 120)
    assert [problems(host) for host in site.hosts[:2]] == ["", ""]


def test_the_api_refuses_a_version_that_another_host_has_replaced(site):
    """As above, it goes on until etcd has had to decide."""
    def conflicts():
        return sum(host.metrics()["etcd_conflicts_total"] for host in site.hosts[:2])

    def pause_etcd():
        etcd.send_signal(signal.SIGSTOP)
        time.sleep(0.05)
        etcd.send_signal(signal.SIGCONT)

    def race():
        race_writes([one.admin, two.admin], "default-domain:race", pause_etcd)
        return conflicts() > known

    etcd, (one, two) = site.members[0].process, site.hosts[:2]
    check_scripts(one.admin, one)
    two.admin.add_virtual_dns("default-domain:race", "race.test")
    known = conflicts()
    eventually(race, 120)
    run(one, "vdns del race")


def test_several_keys_change_in_one_step(site):
    etcd, (one, two) = site.members[0], site.hosts[:2]
    run(one, "vdns add sets domain sets.test external on")
    check_sets(one, "sets.test", "vdns sets", two.answer)
    for name in "a", "b", "c":  # more than the 128 operations that etcd takes
        one.ctl("record", "set", name, "A", *(f"10.0.0.{n}" for n in range(50)), "vdns", "sets")
    before = etcd.revision()
    run(two, "vdns del sets recursive")
    assert etcd.revision() == before + 1 and "sets" not in str(etcd.keys())


def test_a_bad_value_leaves_the_last_good_one(site):
    etcd, host = site.members[0], site.hosts[0]
    record, server = "/wiredns/records/kept.corp.test.", "/wiredns/vdns/VirtualDNS/kept"
    other = "/wiredns/records/other.corp.test."
    good = dnsendpoint(endpoint("kept.corp.test", "A", "192.0.2.1"), name="kept.corp.test.")
    etcd.put(record, good)
    etcd.put(server, json.dumps(vdns_object("VirtualDNS", "kept", domain="kept.test")))
    etcd.put(other, good.replace('"name": "kept', '"name": "other'))
    etcd.put("/wiredns-too/records/kept.corp.test.", good.replace("192.0.2.1", "192.0.2.2"))
    etcd.put(record, good.replace("v1alpha1", "v2"))
    etcd.put(server, "{")
    eventually(lambda: problems(host).count("invalid") == 3)
    assert "it has a record of another name" in problems(host)
    assert host.answer("kept.corp.test") == ["192.0.2.1"] and host.served_in("kept")
    for key in record, server, other:
        etcd.delete(key)
    eventually(lambda: not problems(host) and host.answer("kept.corp.test") == "NXDOMAIN")


def test_a_migrated_vm_keeps_its_name(site):
    old, new = site.hosts[:2]
    add_tenant(old, "red", domain="red.test")
    with Hypervisor(old) as source, Hypervisor(new) as target:
        before, after = source.vm("db", "red"), target.boot()
        run(new, f"vm set db dev {after.dev}")
        assert "not on" in old.error("vm", "del", "db", "dev", before.dev)
        before.close()
        run(old, "record add www CNAME db vdns red")
        after.expect("www.red.test", ["db.red.test.", ADDRESS[4]])
        assert ("db.red.test.", "A", ADDRESS[4]) in old.served_in("red")
    # Its host tells the others when it stops.
    eventually(lambda: old.ctl("vm", "show", "db")[0]["state"] == "stopped")
    assert ("db.red.test.", "A", ADDRESS[4]) not in old.served_in("red")


def start_with_libvirt(site, host, *elements):
    """libvirt's test driver reads its domains and networks from a file, at each start."""
    (host.state.parent / "node.xml").write_text(f"<node>{''.join(elements)}</node>")
    if host.process:
        host.stop()
    host.start(*site.flags(host), "--libvirt", f"test://{host.state.parent}/node.xml")
    eventually(lambda: host.ctl("status")["vdns"]["state"] == "synced")


def test_what_rests_on_a_hosts_libvirt_is_not_shared(site):
    def lab(host):
        return [host.ctl("vdns", "show", "lab")[0].get(key) for key in ("domain", "next", "ttl")]

    other, host, before = site.add_host(), site.add_host(), site.members[0].keys()
    start_with_libvirt(site, other, network("lab", 1))
    start_with_libvirt(site, host, network("lab", 2))
    run(host, "vdns set lab ttl 30", "vdns set lab order fixed", "network set lab dns 10.2.0.2",
        "record add own A 10.2.0.77 vdns lab", "vm add spare network lab address 10.2.0.78")
    assert "is not shared" in host.try_ctl(*"ipam add more mode virtual vdns lab".split()).stderr
    assert "5 objects were not moved" in host.try_ctl("etcd", "import").stderr
    assert not [key for key in site.members[0].keys() if "vdns/" in key and key not in before]
    assert lab(other) == ["lab.test", "10.1.0.1", None]

    start_with_libvirt(site, host, network("lab", 3).replace("lab.test", "new.test"))
    assert lab(host) == ["new.test", "10.3.0.1", 30]
    assert host.ctl("network", "show", "lab")[0]["dns"] == ["10.2.0.2"]
    assert ("own.new.test.", "A", "10.2.0.77") in host.served_in("lab")
    host.stop()

    run(site.hosts[0], "vdns add lab domain shared.test")
    eventually(lambda: "of the same name from etcd is used instead" in problems(other))
    run(site.hosts[0], "vdns del lab")
    other.stop()


def test_hosts_of_one_name_and_a_renamed_host(site):
    def restart(host, name, *domains):
        host.own_flags[-1] = name
        start_with_libvirt(site, host, *domains)

    def announced():
        return sorted((key.split("/")[2], key.split(":")[-1]) for key in site.members[0].keys()
                      if ":twins:" in key)

    def guest(name, number):
        return domain(name, interface(number, "twins", tap("tap9", f"10.0.0.{number}"), "bridge"))

    one, two = site.add_host(), site.add_host()
    add_tenant(site.hosts[0], "twins", domain="twins.test")
    before = site.members[0].revision()
    for host, name, number in (one, "a", 21), (two, "b", 22):
        host.namespace.ip("tuntap add tap9 mode tap", "tuntap add tap8 mode tap")
        restart(host, "twin", guest(name, number))
    for host in one, two:
        eventually(lambda: "another host that is also called twin" in problems(host))
    assert announced() == [("twin", "a"), ("twin", "b")] and "warning" in one.findings("etcd")
    assert site.members[0].revision() == before + 2
    one.stop()

    run(two, "vm add manual network twins address 10.0.0.23 dev tap8")
    for domains, left in ([guest("b", 22)], [("second", "b")]), ([], []):
        restart(two, "second", *domains)
        eventually(lambda: announced() == left + [("twin", "a")])
        assert two.ctl("vm", "show", "manual")[0]["state"] == "bound"
        assert "vm set twins:manual host second" in problems(two)
    run(two, "vm set twins:manual host second", "vm del twins:a")
    assert two.ctl("vm", "show", "manual")[0]["state"] == "bound" and not problems(two)
    two.stop()


def test_libvirts_vms_are_announced_through_a_migration(site):
    restart = functools.partial(start_with_libvirt, site)

    def announcers():
        return {key.split("/")[2] for key in site.members[0].keys() if key.endswith(":wide:app")}

    watcher, old, new = site.hosts[0], site.add_host(), site.add_host()
    add_tenant(watcher, "wide", "external on", domain="wide.test")
    run(watcher, f"vm add declared network wide mac {mac(7)}")
    old.namespace.ip(*(f"tuntap add tap{number} mode tap" for number in range(3)))
    new.namespace.ip("tuntap add tap0 mode tap")
    restart(old, network("nat", 0), domain("own", interface(6, "nat", tap("tap1", "10.0.0.6"))),
            domain("app", interface(5, "wide", tap("tap0", "10.0.0.5"), "bridge")),
            domain("other", interface(7, "wide", tap("tap2", "10.0.0.7"), "bridge")))
    eventually(lambda: watcher.answer("app.wide.test") == ["10.0.0.5"])
    eventually(lambda: watcher.answer("declared.wide.test") == ["10.0.0.7"])
    assert old.ctl("vm", "show", "own") and not watcher.ctl("vm", "show", "own")

    with asking(watcher.answer, "app.wide.test") as seen:
        restart(new, domain("app", interface(5, "wide", tap("tap0"), "bridge")))
        eventually(lambda: announcers() == {old.name, new.name})
        restart(old)
        eventually(lambda: announcers() == {new.name})
    assert seen == {frozenset(["10.0.0.5"])}
    eventually(lambda: all(host.answer("app.wide.test") == ["10.0.0.5"] for host in (old, new)))
    assert new.ctl("vm", "show", "app")[0]["state"] == "bound" and not problems(new)
    restart(new)
    eventually(lambda: watcher.answer("app.wide.test") == "NXDOMAIN")
    old.stop()
    new.stop()


def test_a_state_folder_moves_in_and_a_copy_outlives_etcd(site):
    other, host = site.hosts[0], site.add_host()
    alike = ("vdns add green domain green.test", "record add www CNAME web vdns green",
             "record add both.corp.test A 192.0.2.1")
    host.start(*host.own_flags)
    assert "--etcd" in host.error("etcd", "import")
    run(host, *alike, "ipam add green mode virtual vdns green", "vdns add odd domain mine.test",
        "network add green ipam green subnet 10.0.0.0/24 gateway 10.0.0.1",
        "record add odd.corp.test A 192.0.2.2", "record add own.corp.test A 192.0.2.3")
    run(other, *alike, "vdns add odd domain theirs.test", "record add odd.corp.test A 192.0.2.4")
    with Hypervisor(host) as hypervisor:
        vm = hypervisor.boot()
        run(host, f"vm add web network green address {ADDRESS[4]} dev {vm.dev}")
        host.stop()
        host.start(*site.flags(host)).await_etcd()
        added = host.try_ctl("ipam", "add", "early", "mode", "virtual", "vdns", "odd")
        assert "ipam early is shared, but only this host has vdns odd" in added.stderr
        run(host, "ipam del early")
        assert "odd is in etcd already, with another domain" in host.error("etcd", "import")
        run(other, "vdns del odd", "record set www A 10.0.0.1 vdns green")
        assert "www of vdns green has another" in host.error("etcd", "import")
        run(other, "record set www CNAME web vdns green")
        assert "odd.corp.test. is in etcd already" in host.error("etcd", "import")
        run(host, "record del odd.corp.test")
        with asking(host.answer, "own.corp.test") as seen:
            assert host.ctl("etcd", "import") == {"vdns_objects": 0, "names": 2}
        assert seen == {frozenset(["192.0.2.3"])}
        assert not [*host.state.glob("objects/*"), *host.state.glob("vdns/*"), *problems(host)]
        eventually(lambda: other.answer("own.corp.test") == ["192.0.2.3"])
        eventually(lambda: other.served_in("green") == host.served_in("green"))
        assert other.ctl("vm", "show", "web")[0]["host"] == host.name
        vm.expect("www.green.test", ["web.green.test.", ADDRESS[4]], server="10.0.0.1")

        host.stop()
        host.start(*host.own_flags, "--etcd", "http://127.0.0.1:1")
        assert host.answer("own.corp.test") == ["192.0.2.3"]
        assert host.answer("new.corp.test") == "SERVFAIL"
        vm.expect("www.green.test", ["web.green.test.", ADDRESS[4]], server="10.0.0.1")
        vm.expect("new.green.test", "SERVFAIL", server="10.0.0.1")
        eventually(lambda: "http://127.0.0.1:1: " in problems(host))
        for words in "new.corp.test", "new.green.test vdns green":
            assert "is out of reach" in host.try_ctl("query", *words.split()).stdout
        host.stop()
    # Without the flag the copies go, since they would be stale by the next time.
    host.start(*host.own_flags)
    assert host.answer("own.corp.test") == "NXDOMAIN" and not [*host.state.rglob("*etcd*")]
    host.stop()


@pytest.mark.parametrize("report", ["--check", "--dump"])
@pytest.mark.parametrize("flag, value", [("--etcd", "http://127.0.0.1:1"),
                                         ("--libvirt", "test:///default")])
def test_a_report_says_what_it_leaves_out(tmp_path, report, flag, value):
    done = run_program("wirednsd", report, flag, value, "--state-dir", tmp_path)
    assert not done.returncode and f"{flag} is not read" in done.stderr, done.stderr


@pytest.mark.parametrize("flags, said", [
    ("--etcd 192.0.2.1:2379", "is not a URL such as"),
    ("--etcd https://me:secret@192.0.2.1", "see --etcd-user-file"),
    ("--etcd-ca /dev/null", "--etcd-ca needs --etcd"),
    ("--etcd http://192.0.2.1 --etcd-ca /dev/null", "has no TLS"),
    ("--etcd https://192.0.2.1 --etcd-key /dev/null", "given together"),
    ("--etcd https://192.0.2.1 --etcd-ca /missing", "--etcd-ca: "),
    ("--etcd https://192.0.2.1 --etcd-user-file /dev/null", "--etcd-user-file: "),
])
def test_bad_flags(flags, said):
    done = run_program("wirednsd", "--check", *flags.split())
    assert done.returncode and said in done.stderr and "secret" not in done.stderr, done.stderr
