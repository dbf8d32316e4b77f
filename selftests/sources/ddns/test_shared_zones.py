"""UPDATE at two hosts that share a real etcd."""
import pytest

from support.etcd import Site
from support.net import eventually
from support.tsig import key_file
from support.updates import KEY, Updater, race
from support.vms import problems, run
from support.wiredns import dnsendpoint, endpoint


@pytest.mark.threads
def test_prerequisites_hold_across_hosts(tmp_path):
    with Site(tmp_path, 1) as site:
        etcd = site.leader()
        hosts = one, two = site.add_host(), site.add_host()
        flags = ["--tsig-key-file", key_file(tmp_path / "keys", KEY),
                 "--allow-update", "corp.test=ddns", "--allow-update", "blue.test=ddns"]
        run(one.start(*one.own_flags), "record add local.corp.test A 10.0.0.1")
        one.stop()
        for host in hosts:
            host.start(*site.flags(host), *flags).await_etcd()
        run(one, "vdns add blue domain blue.test")
        eventually(lambda: two.served_in("blue"))
        before = etcd.keys().keys()
        for zone in "blue.test", "corp.test":
            senders = [Updater(host.namespace, "127.0.0.1", zone) for host in hosts]
            race(senders, 3)
            revision = etcd.revision()
            assert senders[0]("add a 0 A 10.0.0.1; add b TXT x") == "NOERROR"
            assert etcd.revision() == revision + 1
            assert senders[1]("yx a A 10.0.0.1; del a; del b") == "NOERROR"
        assert etcd.keys().keys() == before

        assert "etcd import" in senders[0].cause("del local; add a A 10.0.0.1")
        run(one, "etcd import")
        assert senders[0]("del local; add a A 10.0.0.1") == "NOERROR"

        # As an earlier release stored it. Only a slip in a later value keeps the last good one.
        def put(*targets):
            etcd.put("/wiredns/records/old.corp.test.", dnsendpoint(
                endpoint("old.corp.test", "A", *targets), name="old.corp.test."))

        put("10.0.0.1", "bad")
        eventually(lambda: two.answer("old.corp.test") == ["10.0.0.1"])
        assert senders[0]("add old A 10.0.0.2") == senders[1]("yx old") == "NOERROR"
        assert two.answer("old.corp.test") == ["10.0.0.1", "10.0.0.2"] and "bad" in problems(two)
        put("10.0.0.3", "worse", "bad")
        eventually(lambda: "worse" in problems(two))
        assert two.answer("old.corp.test") == ["10.0.0.1", "10.0.0.2"]
        assert senders[1]("del old A") == "NOERROR"
        assert "records/old.corp.test." not in etcd.keys() and not problems(two)
