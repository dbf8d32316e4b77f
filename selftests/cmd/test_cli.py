import concurrent.futures
import itertools
import json
import os
import random
import re
import socket
import stat
import time

import pytest

from support.net import NODE, eventually
from support.queries import ask, lines, rcode
from support.wiredns import SERVE, Daemon, dnsendpoint, endpoint, run


@pytest.fixture
def served(daemon):
    daemon.write("z.test.zone", "web 60 A 192.0.2.1\nwww 60 CNAME web\n")
    return daemon.start(*SERVE, "--attach", "veth0", "--order", "fixed")


def added(daemon):
    return [(each["name"], each["type"], each["data"]) for each in daemon.ctl("record", "show")
            if each["owner"].startswith("wirednsctl")]


def test_a_change_is_in_the_kernel_when_the_command_returns(net, served):
    for number in range(20):
        name = f"n{number}.deep.z.test"
        served.ctl("record", "add", name.upper(), "a", "192.0.2.7", "ttl", "9")
        with served.counting(kernel=2):
            assert lines(ask(net.pod, NODE[4], name).answer) == [f"{name}. 9 A 192.0.2.7"]
            assert rcode(ask(net.pod, NODE[4], f"x.{name}")) == "NXDOMAIN"
        served.ctl("record", "del", name)
        with served.counting(kernel=1):
            assert rcode(ask(net.pod, NODE[4], "deep.z.test")) == "NXDOMAIN"


def test_adding_and_removing_parts_of_a_name(net, served):
    for words in (["A", "192.0.2.2", "ttl", "5"], ["A", "192.0.2.1"], ["A", "192.0.2.2"],
                  ["TXT", "-all"], ["MX", "1 web.z.test"]):
        served.ctl("record", "add", "a.z.test", *words)
    assert lines(ask(net.pod, NODE[4], "a.z.test").answer) == [
        "a.z.test. 5 A 192.0.2.2", "a.z.test. 5 A 192.0.2.1"]
    served.ctl("record", "del", "a.z.test.", "A", "192.0.2.2")
    served.ctl("record", "del", "a.z.test", "mx")
    assert added(served) == [("a.z.test.", "A", "192.0.2.1"), ("a.z.test.", "TXT", '"-all"')]
    served.ctl("record", "del", "a.z.test")
    assert added(served) == [] and list((served.state / "objects").iterdir()) == []


def test_every_kind_of_data_survives_a_restart(net, served):
    records = {
        "AAAA": "::ffff:1.2.3.4", "PTR": "a.test", "DNAME": "b.test.", "NS": "c.test",
        "SRV": "1 2 3 .", "NAPTR": r'1 2 "" "a b" "!\\.!\"!" d.test', "SOA": "a b 1 2 3 4 5",
        "CAA": '0 issue "ca.example"', "TYPE65280": r"\# 2 abcd",
        "TXT": 'quote " slash \\ ; \x1b[2J\n caf\u00e9 ' + "x" * 600}
    names = {kind: ".".join([kind] + ["y" * 59] * 4) for kind in records}
    for kind, text in records.items():
        served.ctl("record", "add", names[kind], kind, text)
    served.ctl("record", "add", "*.w.test", "CNAME", "web.z.test")

    def answers():
        return {kind: ask(net.pod, NODE[4], name, kind, tcp=True).answer[0][0]
                for kind, name in {**names, "CNAME": "a.w.test"}.items()}

    before = answers()
    assert b"".join(before["TXT"].strings) == records["TXT"].encode()
    assert before["NAPTR"].regexp == b'!\\.!"!'
    assert "\x1b" not in served.try_ctl("record").stdout
    served.kill()
    served.start()
    assert answers() == before


REFUSED_EDITS = [
    (["add", "a..b", "A", "192.0.2.1"], "is not a DNS name"),
    (["add", "a", "B", "x"], "is not a record type, such as A, AAAA"),
    (["add", "a", "A", "::1"], "is not an IPv4 address"),
    (["add", "a", "A", "192.0.2.1", "ttl", "soon"], "is not a number of seconds"),
    (["add", "a", "CNAME", "a"], "cannot point at itself"),
    (["add", "mine", "A", "192.0.2.1"], "a name with a CNAME can have no other record"),
    (["add", "mine", "CNAME", "c"], "a name can have only one"),
    (["add", "z.test", "CNAME", "c"], "the top of a zone"),
    (["add", "web.z.test", "A", "192.0.2.9"], "z.test.zone; change it there"),
    (["add", "www.z.test", "TXT", "x"], "www.z.test. CNAME comes from"),
    (["del", "web.z.test"], "z.test.zone; change it there"),
    (["del", "mine", "CNAME", "c"], "mine. has no such record"),
]


def test_a_refused_edit_changes_nothing(daemon):
    daemon.write("z.test.zone", "web A 192.0.2.1\nwww CNAME web\n")
    daemon.start(*SERVE).ctl("record", "add", "mine", "CNAME", "b")
    for words, message in REFUSED_EDITS:
        assert message in daemon.error("record", *words), words
        assert added(daemon) == [("mine.", "CNAME", "b.")], words


def test_added_records_survive_kill_at_any_moment(daemon):
    rng, numbers = random.Random(3), itertools.count()
    confirmed, tried = set(), set()

    def add_until_it_dies():
        while True:
            number = next(numbers)
            record = (f"n{number % 5}.test.", "TXT", f'"{number}"')
            tried.add(record)
            if daemon.try_ctl("record", "add", *record).returncode:
                return
            confirmed.add(record)

    for _ in range(25):
        daemon.start("--listen", NODE[4])
        assert confirmed <= set(added(daemon)) <= tried and not daemon.warnings
        count = len(confirmed)
        with concurrent.futures.ThreadPoolExecutor() as pool:
            writers = [pool.submit(add_until_it_dies) for _ in range(3)]
            try:
                eventually(lambda: len(confirmed) > count)
                time.sleep(rng.uniform(0, 0.05))
            finally:
                daemon.process.kill()
            for writer in writers:
                writer.result()
        daemon.kill()


def test_a_damaged_state_file_is_reported_and_not_touched(daemon):
    daemon.start(*SERVE).ctl("record", "add", "a.test", "A", "192.0.2.1")
    (damaged,) = (daemon.state / "objects").iterdir()
    daemon.ctl("record", "add", "b.test", "A", "192.0.2.2")
    daemon.stop()
    damaged.write_text("{")
    assert added(daemon.start()) == [("b.test.", "A", "192.0.2.2")]
    assert str(damaged) in daemon.ctl("status")["state"]["problems"][0]
    assert "is damaged" in daemon.error("record", "add", "a.test", "A", "192.0.2.3")
    assert damaged.read_text() == "{"


def test_format_1_of_the_state_folder_opens(net, daemon):
    (daemon.state / "objects").mkdir(parents=True)
    (daemon.state / "format").write_text("1\n")
    (daemon.state / "links.json").write_text('[{"link": "veth0", "hook": "generic"}]')
    (daemon.state / "objects" / "c72ad203680f7c041cbf12d289cc0d6d.json").write_text(
        '{"apiVersion": "externaldns.k8s.io/v1alpha1", "kind": "DNSEndpoint", "metadata": {"name":'
        '"a.test."}, "spec": {"endpoints": [{"dnsName": "a.test.", "recordType": "A",'
        '"recordTTL": 5, "targets": ["192.0.2.1"]}]}}')
    daemon.start(*SERVE)
    with daemon.counting(kernel=1):
        assert lines(ask(net.pod, NODE[4], "a.test").answer) == ["a.test. 5 A 192.0.2.1"]
    daemon.ctl("record", "del", "a.test")
    assert list((daemon.state / "objects").iterdir()) == []

    (daemon.state / "format").write_text("2\n")
    done = run("wirednsd", "--check", "--state-dir", daemon.state)
    assert done.returncode == 1 and "reads only format 1" in done.stderr


@pytest.mark.parametrize("shared", ["state", "socket"])
def test_two_daemons_cannot_share(net, served, tmp_path_factory, shared):
    second = Daemon(net.node, tmp_path_factory.mktemp("second"))
    setattr(second, shared, getattr(served, shared))
    with pytest.raises(AssertionError, match="is in use by another wirednsd"):
        second.start("--listen", "127.0.0.1")
    assert served.ctl("status")["pid"] == served.process.pid


def test_the_socket_is_for_its_owner_only(served):
    assert stat.S_IMODE(served.socket.stat().st_mode) == 0o600
    served.socket.chmod(0o666)
    with socket.socket(socket.AF_UNIX) as client:
        os.seteuid(65534)
        try:
            client.connect(str(served.socket))
        finally:
            os.seteuid(0)
        client.settimeout(5)
        assert client.recv(1) == b""


BAD_REQUESTS = [
    b"", b"[]", b"{", b'{"command": 5}', b'{"command": "record add"}', b"[" * 1000,
    b'{"command": "record add", "arguments": {"name": "a", "data": "b"}}',
    b'{"command": "link attach", "arguments": [1]}', b"x" * (1 << 21)]


def test_a_bad_request_gets_an_error(daemon):
    daemon.start(*SERVE)
    for line in BAD_REQUESTS:
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(str(daemon.socket))
            try:
                client.sendall(line + b"\n")
            except ConnectionError:
                assert len(line) > 1 << 20
            assert list(json.loads(client.recv(4096))) == ["error"], line[:30]


def test_long_lists_are_whole_and_sorted(daemon):
    daemon.write("z.test.zone", "".join(f"n{n:04} A 192.0.2.1\n" for n in range(3000)))
    daemon.start(*SERVE, "--attach", "veth0")
    names = [f"n{n:04}.z.test." for n in range(3000)]
    assert [each["name"] for each in daemon.ctl("record", "show")] == ["z.test."] * 2 + names
    assert [each["name"] for each in daemon.ctl("map", "dump")] == ["z.test."] + names


def test_map_dump_decodes_the_table(served):
    (entry,) = served.ctl("map", "dump", "WWW.z.test")
    cname = "www.z.test. 60 IN CNAME web.z.test."
    assert entry["closed"] and {each["type"]: (each["records"], each["with_soa"])
                                for each in entry["answers"]} == {
        "A": ([cname, "web.z.test. 60 IN A 192.0.2.1"], False), "CNAME": ([cname], False),
        "ANY": ([cname], False), "other": ([cname], True)}


@pytest.mark.parametrize("command", ["record", "link", "map", "upstream"])
def test_tables_are_aligned(served, command):
    rows = served.try_ctl(command).stdout.splitlines()
    starts = [match.end() for match in re.finditer("  +", rows[0])][:3]
    assert len(rows) > 1 and starts
    assert all(row[at - 2:at] == "  " and row[at] != " " for row in rows for at in starts)


def test_status_for_people_and_for_scripts(served):
    served.write("bad.yaml", "{")
    served.stop()
    text = served.start().try_ctl("status").stdout
    assert re.search(r"^kernel\n  programs +loaded$", text, re.M) and "problem: " in text
    pretty = served.try_ctl("-p", "status").stdout
    assert pretty.count("\n") > 20 and json.loads(pretty)["records"] == 4


def test_with_no_daemon(daemon):
    assert "cannot reach wirednsd" in daemon.error("stats", "show")
    assert run("wirednsd", "--version").stdout == f"wirednsd {daemon.ctl('ver')['version']}\n"


def test_problems_of_every_source_are_listed(daemon):
    daemon.write("a.json", dnsendpoint(
        endpoint("a.test", "A", "192.0.2.1"), endpoint("b.test", "A", "b"),
        endpoint("d.test", "DNAME", "e.test")))
    daemon.write("b.json", dnsendpoint(
        endpoint("a.test", "CNAME", "c.test"),
        *(endpoint(f"{i}.d.test", "TXT", "a") for i in range(5000))))
    daemon.start("--listen", NODE[4])
    rows = daemon.ctl("problem", "show")
    assert [row["verdict"] for row in rows] == ["invalid"] + ["outranked"] * 5001
    assert rows[1] == {"source": str(daemon.records / "b.json"), "object": "DNSEndpoint test",
                       "verdict": "outranked",
                       "reason": "0.d.test. TXT is not served: it is under the DNAME at d.test."}
    assert "a.test. CNAME is not served: it conflicts with" in daemon.try_ctl("problem").stdout
    assert not daemon.ctl("record", "show", "0.d.test")[0]["served"]
