"""Real Kea as a client, and real BIND as the measure of what an update does."""
import contextlib
import json
import os
import random

import pytest

from support.former import outcome
from support.guest import bundle
from support.net import NODE, eventually
from support.servers import running
from support.transfers import transfer
from support.tsig import key_file
from support.updates import DHCID, KEY, Updater, check_rfc_2136
from support.vms import add_tenant, run

pytestmark = [pytest.mark.long, pytest.mark.as_built]
REVERSE = "0.244.10.in-addr.arpa"


def from_bundle(name, program, *arguments, **variables):
    libraries = ":".join(map(str, (bundle(name) / "usr/lib").glob("*-linux-gnu")))
    return ["env", f"LD_LIBRARY_PATH={libraries}", *(f"{key}={value}" for key, value in
                                                     variables.items()),
            bundle(name) / "usr/sbin" / program, *arguments]


def kea(namespace, folder, program, section, started, config):
    log = folder / f"{program}.log"
    log.touch()
    config["loggers"] = [{"name": program, "severity": "INFO",
                          "output_options": [{"output": str(log)}]}]
    (path := folder / f"{program}.json").write_text(json.dumps({section: config}))
    return running(namespace, from_bundle("kea", program, "-c", path, KEA_PIDFILE_DIR=folder,
                                          KEA_LOCKFILE_DIR=folder),
                   lambda: started in log.read_text())


@contextlib.contextmanager
def dhcp_client(namespace, folder, name, identity):
    """Yields its address, and releases it afterwards."""
    (script := folder / "bound").write_text('#!/bin/sh\n[ "$1" != bound ] || echo $ip >$OUT\n')
    script.chmod(0o755)
    (out := folder / identity).write_text("")
    with running(namespace, ["env", f"OUT={out}", "busybox", "udhcpc", "-fRB", "-T1", "-s", script,
                             "-x", f"0x3d:{identity}", "-F", name], out.read_text) as process:
        yield out.read_text().strip()
        process.terminate()
        process.wait()


@pytest.mark.parametrize("server", ["host", "blue"])
def test_kea_registers_and_removes_leases(net, daemon, tmp_path, server):
    def get(name, kind="A"):
        return outcome(net.node, NODE[4], name, kind)

    def domains(zone):
        return {"ddns-domains": [{"name": f"{zone}.", "key-name": "ddns",
                                  "dns-servers": [{"ip-address": NODE[4]}]}]}

    zones = ("--zone", "corp.test", "--zone", REVERSE) if server == "host" else ()
    daemon.start("--listen", NODE[4], *zones, "--tsig-key-file", key_file(tmp_path / "keys", KEY),
                 *(f"--allow-update={zone}@{server}=ddns" for zone in ("corp.test", REVERSE)))
    if server != "host":
        run(daemon, "vdns add blue domain corp.test external on",
            "ipam add blue mode virtual vdns blue", "network add n ipam blue subnet 10.244.0.0/24")
    net.pod.ip(*(f"address add 10.244.0.{n}/24 dev eth0" for n in (100, 101)))
    for space, link in ((net.node, "veth0"), (net.pod, "eth0")):
        space.run("ethtool", "-K", link, "tx", "off")
    with kea(net.node, tmp_path, "kea-dhcp-ddns", "DhcpDdns", "DHCP_DDNS_STARTED", {
                "dns-server-timeout": 10000, "forward-ddns": domains("corp.test"),
                "reverse-ddns": domains(REVERSE),
                "tsig-keys": [{"name": "ddns", "algorithm": "HMAC-SHA256",
                               "secret": KEY.base64}]}), \
            kea(net.node, tmp_path, "kea-dhcp4", "Dhcp4", "DHCP4_STARTED", {
                "interfaces-config": {"interfaces": ["veth0"]},
                "lease-database": {"type": "memfile", "persist": False},
                "dhcp-ddns": {"enable-updates": True}, "ddns-qualifying-suffix": "corp.test",
                "subnet4": [{"subnet": "10.244.0.0/24",
                             "pools": [{"pool": "10.244.0.100 - 10.244.0.101"}]}]}):
        with dhcp_client(net.pod, tmp_path, "laptop", "00aa") as address:
            reverse = f"{address.split('.')[-1]}.{REVERSE}"
            eventually(lambda: get(reverse, "PTR") == ["laptop.corp.test."])
            assert get("laptop.corp.test") == [address]
            identity, = get("laptop.corp.test", "DHCID")

            with dhcp_client(net.pod, tmp_path, "laptop", "00bb") as second:
                eventually(lambda: "NXRRSET for a prerequisite: the DHCID records" in daemon.log)
                assert "got YXDOMAIN" in daemon.log and second != address
            eventually(lambda: daemon.log.count("the DHCID records") == 2)
            assert get("laptop.corp.test") == [address]
            assert get("laptop.corp.test", "DHCID") == [identity]
        eventually(lambda: get("laptop.corp.test") == get(reverse, "PTR") == "NXDOMAIN")
    assert "warning: UPDATE" not in daemon.log


def random_update(chance):
    def part(verb):
        name = chance.choice(["a", "B", "x.a", "*.c"])
        record = chance.choice(["A 10.0.0.1", "A 10.0.0.2", "AAAA ::1", "CNAME One.example.",
                                "CNAME two.example.", "TXT x", "TXT X", "MX 1 M.example.",
                                "MX 1 m.example.", DHCID, r"TYPE999 \# 1 00"])
        if verb == "add":
            return f"add {name} {chance.choice([0, 5, 60])} {record}"
        return f"{verb} {name} " + chance.choice(["", record.split()[0], record * (verb != "nx")])

    return ";".join(map(part, chance.choices(["yx", "nx"], k=chance.choice([0, 0, 1, 2])) +
                        chance.choices(["add", "add", "del"], k=chance.randrange(5))))


def test_random_updates_do_what_they_do_in_bind(net, daemon, tmp_path):
    def contents(send):
        return sorted(each.replace(send.zone, "").lower() for each in
                      transfer(net.node, send.server, send.zone, KEY)
                      if each.split()[2] not in ("SOA", "NS") and "wiredns-ns" not in each)

    (tmp_path / "zone").write_text("@ 5 SOA ns.example. admin 1 2 3 4 5\n@ 5 NS ns.example.\n")
    (tmp_path / "named.conf").write_text(
        f'options {{ directory "{tmp_path}"; pid-file none; session-keyfile none; recursion no;\n'
        "  dnssec-validation no; notify no; listen-on { 127.0.0.1; }; listen-on-v6 { none; }; };\n"
        f"controls {{ }};\n{KEY.statement}"
        'zone "bind.test" { type primary; file "zone"; allow-update { key ddns; };\n'
        "  allow-transfer { key ddns; }; check-names ignore; check-integrity no; };\n")
    daemon.start("--listen", NODE[4], "--zone", "host.test",
                 "--tsig-key-file", key_file(tmp_path / "keys", KEY),
                 *(f"--allow-{what}={zone}.test=ddns" for what in ("update", "transfer")
                   for zone in ("host", "blue")))
    add_tenant(daemon, "blue", "external on", "blue.test")
    bind = Updater(net.node, "127.0.0.1", "bind.test")
    ours = [Updater(net.node, NODE[4], zone) for zone in ("host.test", "blue.test")]
    with running(net.node, from_bundle("bind", "named", "-f", "-L", tmp_path / "named.log", "-n",
                                       "1", "-c", tmp_path / "named.conf"),
                 lambda: outcome(net.node, "127.0.0.1", "bind.test", "NS") == ["ns.example."]):
        check_rfc_2136(bind)
        chance = random.Random(2136)
        for _ in range(60 * int(os.environ.get("WIREDNS_SEEDS", 1))):
            script = random_update(chance)
            expected = bind(script), contents(bind)
            assert [(send(script), contents(send)) for send in ours] == [expected] * 2, script
