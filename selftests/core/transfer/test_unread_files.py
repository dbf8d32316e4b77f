"""A zone whose file has never been read must not empty its secondaries."""
import dns.message

from support.net import NODE, POD, eventually
from support.queries import is_silent
from support.transfers import transfer
from support.tsig import key_file
from support.updates import KEY, Updater
from support.vms import problems

GOOD = "$TTL 60\n@ SOA ns admin 1 2 3 4 5\nwww A 192.0.2.1\n"
BAD = GOOD + "oops A 1.2.3\n"


def test_it_is_neither_transferred_nor_updated(net, daemon, tmp_path):
    def has_www(zone):
        return f"www.{zone}. 60 A 192.0.2.1" in transfer(net.pod, NODE[4], zone, KEY)

    held, zones = ("a.test", "b.test", "blue.test"), ("a.test", "b.test", "c.test", "blue.test")
    daemon.write("db.a.test", BAD)
    daemon.write("other.zone", "$ORIGIN b.test.\n" + BAD)
    daemon.write("db.c.test", GOOD)
    daemon.write("db.c.test-old", "$ORIGIN c.test.\n" + BAD)
    daemon.write("blue.yaml", "{kind: VirtualDNS, metadata: {name: blue}, "
                              "spec: {domain: blue.test, external: true}}")
    (blue := tmp_path / "blue").write_text(BAD)
    with net.pod.server(POD[4], 5300) as secondary:
        daemon.start("--listen", NODE[4], "--zone=a.test", "--zone=b.test",
                     f"--zone-file=blue.test@blue={blue}", f"--notify=a.test={POD[4]}:5300",
                     "--tsig-key-file", key_file(tmp_path / "keys", KEY),
                     *(f"--allow-{what}={zone}=ddns" for what in ("transfer", "update")
                       for zone in zones))
        for zone in held:
            assert transfer(net.pod, NODE[4], zone, KEY) == "SERVFAIL"
            assert Updater(net.pod, NODE[4], zone)("nx www; add www A 10.0.0.1") == "SERVFAIL"
            assert f"{zone} is not transferred until " in problems(daemon)
        assert has_www("c.test") and is_silent(secondary)

        daemon.write("db.a.test", GOOD)
        assert dns.message.from_wire(secondary.recv(512), keyring={KEY.name: KEY}).opcode() == 4
        assert has_www("a.test")
    blue.write_text(GOOD)
    eventually(lambda: has_www("blue.test"))
