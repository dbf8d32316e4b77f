"""Serials rise with every change, whatever becomes of the daemon. test_serial.c has the rules."""
import json
import time

import pytest

from support.net import NODE, POD, eventually
from support.queries import ask, extended_errors
from support.transfers import is_newer, serial, transfer
from support.vms import problems

ZONES = ("file.test", "default.test")
FLAGS = ("--listen", NODE[4], "--zone", "default.test",
         *(f"--allow-transfer={zone}={POD[4]}" for zone in ZONES))


def write_zone(daemon, number, address, name="file.test"):
    daemon.write(f"{name}.zone", f"$TTL 60\n@ SOA ns admin {number} 1 1 1 60\n@ NS ns\n"
                                 f"ns A 192.0.2.{address}\n")


@pytest.mark.bpf
def test_changes_restarts_and_crashes(net, daemon):
    last = {}

    def check_risen(*zones):
        """The kernel, UDP, TCP, a denial and a transfer agree."""
        daemon.settle()
        for zone in ZONES:
            with daemon.counting(kernel=2):
                now = serial(net.pod, NODE[4], zone)
                denial = ask(net.pod, NODE[4], f"missing.{zone}").authority[0][0].serial
            assert {denial, serial(net.node, NODE[4], zone),
                    serial(net.pod, NODE[4], zone, tcp=True),
                    int(transfer(net.pod, NODE[4], zone)[0].split()[5])} == {now}
            assert zone not in last or (is_newer(now, last[zone]) if zone in zones
                                        else now == last[zone])
            last[zone] = now

    def edit(number, address):
        write_zone(daemon, number, address)
        eventually(lambda: f"192.0.2.{address}" in str(ask(net.node, NODE[4], "ns.file.test")))

    write_zone(daemon, 2**32 - 2, 1)
    write_zone(daemon, 5, 1, "plain.test")
    daemon.start(*FLAGS, "--attach", "veth0")
    check_risen()
    assert last["file.test"] == 2**32 - 2 and abs(last["default.test"] - time.time()) < 600
    for zone in (*ZONES, *ZONES):
        daemon.ctl("record", "add", f"n{last[zone]}.{zone}", "A", "192.0.2.1")
        check_risen(zone)
    assert last["file.test"] == 1
    daemon.ctl("record", "add", "new.plain.test", "A", "192.0.2.1")
    assert serial(net.pod, NODE[4], "plain.test") == 5

    edit(2**32 - 2, 2)
    check_risen("file.test")
    edit(2026010100, 3)
    eventually(lambda: serial(net.node, NODE[4], "file.test") == 2026010100)
    check_risen("file.test")

    daemon.kill()
    write_zone(daemon, 1, 4)
    daemon.start()
    check_risen(*ZONES)
    before = last["file.test"]
    daemon.stop()
    daemon.start()
    check_risen(*ZONES)
    assert last["file.test"] == before + 1


def test_a_serial_that_cannot_be_stored_is_not_handed_out(net, daemon):
    file = daemon.state / "serials.json"
    write_zone(daemon, 5, 1)
    daemon.start(*FLAGS)
    file.unlink()
    file.mkdir()
    write_zone(daemon, 900000, 2)
    eventually(lambda: "serials cannot be stored" in problems(daemon))
    assert serial(net.pod, NODE[4], "file.test") == 6
    file.rmdir()
    eventually(lambda: serial(net.pod, NODE[4], "file.test") == 900000)
    assert "cannot be stored" not in problems(daemon)

    daemon.stop()
    file.unlink()
    file.mkdir()
    daemon.start()
    assert extended_errors(ask(net.pod, NODE[4], "file.test", "AXFR", tcp=True)) == [
        (14, "the zone's serial cannot be stored")]


def test_the_stored_file(net, daemon):
    """Format 1, with a zone whose flag is left out for a while, and then a damaged one."""
    rows = [{"zone": "file.test.", "view": 0, "limit": 70},
            {"zone": "old.test.", "view": 0, "limit": 9}]
    daemon.state.mkdir()
    (file := daemon.state / "serials.json").write_text(json.dumps({"format": 1, "zones": rows}))
    daemon.start(*FLAGS)
    write_zone(daemon, 5, 1)
    assert eventually(lambda: ask(net.pod, NODE[4], "file.test", "SOA", flags="").answer
                      )[0][0].serial == 71
    daemon.stop()
    assert rows[1] in json.loads(file.read_text())["zones"]

    file.write_text("{")
    daemon.start()
    assert "the stored serials are lost" in problems(daemon)
    assert len(transfer(net.pod, NODE[4], "file.test")) == 3
