"""Tenants' zones, and real secondaries."""
import contextlib

import pytest

from support.net import NODE, POD, eventually
from support.transfers import bind_secondary, is_newer, knot_secondary, serial, transfer
from support.tsig import Key, key_file
from support.vms import DNS, Hypervisor, add_tenant, problems, run

KEY = Key("transfer")
OUTSIDE = "10.244.0.53"
REVERSE = "0.0.10.in-addr.arpa"


def names(records):
    return {" ".join(each.split()[0:3:2]) for each in records}


@pytest.mark.bpf
def test_each_client_gets_its_own_view(net, daemon, tmp_path):
    flags = ["--listen", NODE[4], "--external-listen", OUTSIDE, "--zone", "corp.test",
             "--tsig-key-file", key_file(tmp_path / "keys", KEY),
             "--allow-transfer=corp.test@blue=transfer",
             f"--allow-transfer={REVERSE}@red=10.0.0.0/8"]
    net.node.ip(f"address add {OUTSIDE}/24 dev veth0")
    with Hypervisor(daemon) as host:
        daemon.start(*flags)
        assert "there is no vdns blue" in problems(daemon)
        add_tenant(daemon, "blue", "external on")
        add_tenant(daemon, "red")
        run(daemon, "vdns add lab domain lab.corp.test",
            "record add lab NS default-domain:lab vdns blue",
            "record add www A 10.0.0.8 vdns blue", "record add red A 10.0.0.9 vdns red",
            "record add inside A 10.0.0.7 external off vdns blue",
            "record add hosts.corp.test A 192.0.2.1")
        blue, red = host.vm("one", "blue"), host.vm("two", "red")
        shown = {"corp.test. SOA", "corp.test. NS", "www.corp.test. A", "one.corp.test. A",
                 "one.corp.test. AAAA"}
        assert names(transfer(blue.namespace, DNS[4], "corp.test", KEY)) == shown | {
            "inside.corp.test. A", "lab.corp.test. NS"}
        assert names(transfer(net.pod, OUTSIDE, "corp.test", KEY)) == shown | {
            "wiredns-ns.corp.test. A"}
        assert "5.0.0.10.in-addr.arpa. 300 PTR two.corp.test." in transfer(red.namespace, DNS[4],
                                                                           REVERSE)
        assert [transfer(red.namespace, DNS[4], "corp.test", KEY),
                transfer(blue.namespace, DNS[4], REVERSE), transfer(net.pod, OUTSIDE, REVERSE),
                transfer(net.pod, NODE[4], "corp.test", KEY)] == ["REFUSED"] * 4

        run(daemon, "vdns set blue external off")
        assert transfer(net.pod, OUTSIDE, "corp.test", KEY) == "NOTAUTH"
        assert transfer(net.pod, OUTSIDE, "corp.test") == "NOTAUTH"
        eventually(lambda: f"to {POD[4]} is refused: there is no such" in daemon.log)
        assert "with the key transfer. is refused: only the VMs of its virtual DNS" in daemon.log
        run(daemon, problems(daemon).split("Run: wirednsctl ")[1].replace("ADDRESS", DNS[4]))
        assert not problems(daemon)
        run(daemon, "vdns set blue external on")

        def serials():
            return (serial(blue.namespace, DNS[4], "corp.test"),
                    serial(net.pod, OUTSIDE, "corp.test"))

        inside, outside = serials()
        run(daemon, "record add hidden A 10.0.0.7 external off vdns blue")
        assert serials() == (inside + 1, outside)
        daemon.kill()
        daemon.start()
        assert all(map(is_newer, serials(), (inside + 1, outside)))


@pytest.mark.long
@pytest.mark.as_built
def test_knot_and_bind_follow_changing_zones(net, daemon, tmp_path):
    """Their refresh takes two hours, so only NOTIFY can move them."""
    secondaries = {POD[4]: knot_secondary, "10.244.0.3": bind_secondary}
    primaries = {"file.test": NODE[4], "default.test": NODE[4], "blue.test": OUTSIDE}

    def write_zone(address):
        daemon.write("file.test.zone", "$TTL 60\n@ SOA ns admin 1 7200 1800 86400 60\n@ NS ns\n"
                     f"ns A {address}\n" + "".join(f"n{i} TXT {'x' * 200}\n" for i in range(200)))

    def change(number):
        run(daemon, f"record set www.file.test A 192.0.2.{number}",
            f"record add n{number}.default.test A 192.0.2.1",
            f"record set www A 192.0.2.{number} vdns blue")

    def await_copies():
        for zone, primary in primaries.items():
            records = sorted(transfer(net.pod, primary, zone, KEY))
            for address in secondaries:
                eventually(lambda: sorted(transfer(net.pod, address, zone)) == records, 30, 0.05)

    net.node.ip(f"address add {OUTSIDE}/24 dev veth0")
    net.pod.ip("address add 10.244.0.3/24 dev eth0")
    write_zone("192.0.2.1")
    daemon.start("--listen", NODE[4], "--external-listen", OUTSIDE, "--attach", "veth0",
                 "--zone", "default.test", "--tsig-key-file", key_file(tmp_path / "keys", KEY),
                 *(f"--allow-transfer={zone}=transfer" for zone in primaries),
                 *(f"--notify={zone}={each}" for zone in primaries for each in secondaries))
    run(daemon, "vdns add blue domain blue.test external on")
    with contextlib.ExitStack() as stack:
        for address, start in secondaries.items():
            stack.enter_context(start(net.pod, tmp_path, address, KEY, primaries))
        await_copies()
        change(1)
        change(2)
        await_copies()
        daemon.kill()
        write_zone("192.0.2.2")
        daemon.start()
        await_copies()
        daemon.stop()
        daemon.start()
        change(3)
        await_copies()
        eventually(lambda: [(each["notify"], each["its_serial"] == each["serial"])
                            for each in daemon.ctl("transfer", "show") if each["secondary"]] ==
                   [("answered", True)] * 6)
