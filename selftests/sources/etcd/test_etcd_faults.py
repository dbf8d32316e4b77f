"""Real etcd through partitions, deaths, restores and expired tokens."""
import concurrent.futures
import re
import shutil

import pytest

from support.etcd import Site, dropping, encode
from support.net import eventually, firewall
from support.vms import problems, run

pytestmark = pytest.mark.long


def all_serve(hosts, name, wanted):
    eventually(lambda: all(host.answer(name) == wanted for host in hosts), 40)


def write(host, command):
    """On a slow machine an election may outlast a write, which may then have been made."""
    eventually(lambda: not (done := host.try_ctl(*command.split())).returncode or
               re.search("exists already|no such record", done.stderr), 60, 0.1)


def ports_to_etcd(host):
    return re.findall(r":(\d+) +\S+:2379", host.namespace.run("ss", "-tnH", "state", "established"))


@pytest.mark.as_built
def test_three_hosts_and_three_members(tmp_path):
    with Site(tmp_path, 3, has_tls=True) as site:
        leader = site.leader()
        hosts = [site.add_host() for _ in site.members]
        for number, host in enumerate(hosts):
            host.start(*site.flags(host, first=number)).await_etcd()
        for command in ("vdns add blue domain blue.test external on",
                        "record add old.corp.test A 192.0.2.1",
                        "record add gone.corp.test A 192.0.2.2",
                        "record add www A 192.0.2.3 vdns blue"):
            write(hosts[0], command)
        all_serve(hosts, "www.blue.test", ["192.0.2.3"])
        eventually(lambda: [len(ports_to_etcd(host)) for host in hosts] == [1, 1, 1])

        # One host loses everyone, while another's member loses its peers but still has clients.
        first = site.members.index(leader)
        writer, lone, misled = hosts[first:] + hosts[:first]
        minority = site.members[hosts.index(misled)]
        with dropping(lone.namespace, "ip ENDaddr 192.0.2.0/28"), \
                dropping(minority.namespace, "ip ENDaddr 192.0.2.0/28"):
            write(writer, "record del gone.corp.test")
            write(writer, "record add new.corp.test A 192.0.2.4")
            write(writer, "record add new A 192.0.2.5 vdns blue")
            leader.call("kv/compaction", revision=leader.revision())
            all_serve([misled], "new.blue.test", ["192.0.2.5"])
            assert misled.etcd()["failures"]

            eventually(lambda: lone.etcd()["state"] == "cut off", 40, 0.1)
            for name in "new.corp.test", "new.blue.test":
                all_serve([lone], name, "SERVFAIL")
            assert lone.answer("old.corp.test") == ["192.0.2.1"]
            assert lone.answer("www.blue.test") == ["192.0.2.3"]
            for command in "record add a.corp.test A 192.0.2.6", "vdns add red domain red.test":
                assert lone.error(*command.split()).startswith("nothing was changed, since etcd")
            assert lone.etcd()["age_seconds"] >= 5 and ":2379: " in problems(lone)
            assert lone.findings("etcd") == ["failure"]
        all_serve(hosts, "gone.corp.test", "NXDOMAIN")
        all_serve(hosts, "new.blue.test", ["192.0.2.5"])
        all_serve(hosts, "none.blue.test", "NXDOMAIN")

        site.leader().kill()
        for number, host in enumerate(hosts):
            write(host, f"record add after.corp.test A 192.0.2.{number}")
        all_serve(hosts, "after.corp.test", ["192.0.2.0", "192.0.2.1", "192.0.2.2"])
        eventually(lambda: not any(map(problems, hosts)), 40)
        eventually(lambda: lone.findings("etcd") == ["ok"], 40)


@pytest.mark.as_built
def test_lost_packets(tmp_path):
    """Without TLS: the watch has a connection of its own, and only a write is large."""
    def large(name):
        return "record", "add", name, "TXT", "x" * 2000

    with Site(tmp_path, 1) as site, concurrent.futures.ThreadPoolExecutor() as pool:
        site.leader()
        mute, deaf, writer = [site.add_host() for _ in range(3)]
        mute.start(*site.flags(mute), "--etcd-prefix", "/mute").await_etcd()
        for host in deaf, writer:
            host.start(*site.flags(host)).await_etcd()
        drop_large = "tcp dport 2379 meta length > 1000 counter drop"
        firewall(mute.namespace, drop_large, hook="output")
        lost = pool.submit(mute.error, *large("lost.corp.test"))

        # The heartbeat goes on working, and only the watch is silent.
        port, = eventually(lambda: len(ports := ports_to_etcd(deaf)) == 1 and ports)
        firewall(deaf.namespace, f"tcp dport {port} drop")
        run(writer, "record add one.corp.test A 192.0.2.1")
        all_serve([deaf], "one.corp.test", ["192.0.2.1"])

        assert lost.result().startswith("it is unknown whether etcd has made the change")
        assert "records/lost.corp.test." not in site.members[0].keys("/mute/")


def test_a_restore_a_newer_format_and_lost_data(tmp_path):
    with Site(tmp_path, 1) as site:
        etcd, host = site.leader(), site.add_host()
        host.start(*site.flags(host)).await_etcd()
        run(host, "record add old.corp.test A 192.0.2.1")
        with site.losing_changes():
            write(host, "record del old.corp.test")
            run(host, "record add lost.corp.test A 192.0.2.2", "vdns add lost domain lost.test")
            revision = host.etcd()["revision"]
        all_serve([host], "lost.corp.test", "NXDOMAIN")
        assert host.answer("old.corp.test") == ["192.0.2.1"]
        eventually(lambda: not host.served_in("lost") and host.etcd()["revision"] < revision)
        run(host, "record add lost.corp.test CNAME old.corp.test")

        etcd.put("/wiredns/head", '{"format": 2}')
        etcd.delete("/wiredns/records/old.corp.test.")
        eventually(lambda: "/wiredns/head does not have format 1" in problems(host))
        assert host.answer("old.corp.test") == ["192.0.2.1"]
        etcd.delete("/wiredns/head")
        all_serve([host], "old.corp.test", "NXDOMAIN")

        run(host, "record add kept.corp.test A 192.0.2.3")
        etcd.kill()
        shutil.rmtree(etcd.data)
        etcd.start()
        for restart in False, True:
            if restart:
                host.stop()
                host.start()
            eventually(lambda: "it has lost all keys below /wiredns/" in problems(host), 30)
            assert host.answer("kept.corp.test") == ["192.0.2.3"]
        etcd.put("/wiredns/head", '{"format": 1}')
        all_serve([host], "kept.corp.test", "NXDOMAIN")


@pytest.mark.as_built
def test_a_hosts_own_objects_change_without_etcd(daemon):
    daemon.start()
    run(daemon, "vdns add own domain own.test")
    daemon.stop()
    daemon.start("--etcd", "http://127.0.0.1:1")
    for command in "vdns add new domain new.test", "vdns del unseen", "etcd import":
        assert daemon.error(*command.split()).startswith("nothing was changed, since etcd")
    run(daemon, "vdns set own ttl 77")
    assert [each["ttl"] for each in daemon.ctl("vdns", "show")] == [77]
    run(daemon, "vdns del own")


def add_user(etcd, name, permission):
    etcd.call("auth/role/add", name=name)
    etcd.call("auth/role/grant", name=name, perm={
        "permType": permission, "key": encode("/wiredns/"), "range_end": encode("/wiredns0")})
    etcd.call("auth/user/add", name=name, password="se:cret")
    etcd.call("auth/user/grant", user=name, role=name)


@pytest.mark.as_built
def test_users_by_password_and_by_certificate(tmp_path):
    with Site(tmp_path, 1, has_tls=True, member_flags=["--bcrypt-cost=4"]) as site:
        etcd = site.leader()
        for name, permission in ("root", "READ"), ("writer", "READWRITE"), ("reader", "READ"):
            add_user(etcd, name, permission)
        etcd.call("auth/enable")
        etcd.kill()
        _, key = site.authority.issue("tokens")
        etcd.start("--client-cert-auth",
                   f"--auth-token=jwt,priv-key={key},sign-method=HS256,ttl=2s")

        writer, reader, stranger = (site.add_host() for _ in range(3))
        (tmp_path / "user").write_text("writer:wrong\n")
        writer.start(*site.flags(writer), "--etcd-user-file", tmp_path / "user")
        reader.start(*site.flags(reader, user="reader"))
        stranger.start(*stranger.own_flags, "--etcd", etcd.url)
        eventually(lambda: "SSL certificate problem" in problems(stranger), 30)
        eventually(lambda: "as writer: etcdserver: authentication failed" in problems(writer), 30)
        (tmp_path / "user").write_bytes(b"\xef\xbb\xbfwriter:se:cret\r\n")
        started = writer.await_etcd().ctl("status")["uptime_seconds"]
        # By then its first token has expired.
        eventually(lambda: writer.ctl("status")["uptime_seconds"] > started + 3, 30, 0.1)
        write(writer, "record add db.corp.test A 192.0.2.1")
        all_serve([reader], "db.corp.test", ["192.0.2.1"])
        assert reader.error("record", "del", "db.corp.test") == (
            "etcd refused the change: etcdserver: permission denied")
        assert "cret" not in writer.log
