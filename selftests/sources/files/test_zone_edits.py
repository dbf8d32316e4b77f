"""Zone files, their links and what they include, under a running daemon."""
import shutil

import pytest

from support.cluster import COREDNS
from support.former import outcome
from support.net import NODE, eventually
from support.servers import running

# Shorter than the daemon's fallback poll, so that only inotify can meet it.
AT_ONCE = 1.5
SOA = "$TTL 60\n@ SOA ns admin 1 2 3 4 5\n"


@pytest.fixture
def served(net, daemon):
    daemon.answer = lambda name="a.z.test", kind="A": outcome(net.pod, NODE[4], name, kind)
    daemon.becomes = lambda expected: eventually(lambda: daemon.answer() == expected, AT_ONCE)
    daemon.serve = lambda *flags: daemon.start("--listen", NODE[4], *flags)
    return daemon


def states(daemon):
    return [each["state"] for each in daemon.ctl("status")["files"]]


def skipped(daemon):
    return [each["skipped"].split("/")[-1]
            for each in daemon.ctl("status").get("skipped_files", [])]


@pytest.mark.threads
def test_an_included_file_is_followed_and_is_in_the_last_good_copy(served):
    (served.records / "sub").mkdir()
    part = served.records / "sub" / "part"
    served.write("db.z.test", SOA + "$INCLUDE sub/part\n")
    served.serve()
    assert states(served) == ["broken"]
    for number in range(1, 6):  # the same size and, often, the same time stamp
        part.write_text(f"a A 192.0.2.{number}\n")
        served.becomes([f"192.0.2.{number}"])
    with open(part, "w") as slow:
        served.write("hosts", "192.0.2.9 b.test\n")
        eventually(lambda: served.answer("b.test") == ["192.0.2.9"])
        assert served.answer() == ["192.0.2.5"]
        served.stop()
        served.start()
        assert served.answer() == ["192.0.2.5"]
        slow.write("a A 192.0.2.6\n")
    served.becomes(["192.0.2.6"])

    part.unlink()
    eventually(lambda: states(served)[0] == "last-good")
    served.stop()
    served.start()
    assert served.answer() == ["192.0.2.6"] and "$INCLUDE sub/part: cannot open it" in served.log
    part.write_text("a A 192.0.2.7\n")
    served.becomes(["192.0.2.7"])


@pytest.mark.long
@pytest.mark.as_built
def test_an_included_file_whose_writer_stalls_is_not_read_short(served):
    served.write("db.z.test", SOA + "$INCLUDE part\n")
    served.write("part", "b A 192.0.2.2\na A 192.0.2.1\n")
    served.serve()
    with open(served.records / "part", "w") as writer:
        print("a A 192.0.2.9", file=writer, flush=True)
        eventually(lambda: "includes is open for writing, and shorter" in served.log, 30, 0.1)
        assert served.answer() == ["192.0.2.1"]
    served.becomes(["192.0.2.9"])


def test_a_file_is_a_zone_only_while_nothing_includes_it(served):
    served.write("db.z.test", SOA + "$INCLUDE y.test.zone\n")
    served.write("y.test.zone", "a A 192.0.2.1\n")
    served.serve("--zone", "test")
    served.write("db.z.test", SOA + "a A\n$INCLUDE y.test.zone\n")
    eventually(lambda: states(served) == ["last-good"])
    assert (served.answer(), served.answer("a.y.test")) == (["192.0.2.1"], "NXDOMAIN")
    assert "db.z.test includes it" in served.try_ctl("status").stdout
    served.write("db.z.test", SOA)
    eventually(lambda: served.answer("a.y.test") == ["192.0.2.1"])
    assert skipped(served) == [] and served.log.count("is skipped") == 1


@pytest.mark.parametrize("name, text", [
    ("y.test.zone", "$ORIGIN y.test.\n" + SOA + "a A 192.0.2.2\n"),
    ("hosts", "192.0.2.2 a.y.test\n")], ids=["zone", "hosts"])
def test_a_mistaken_include_takes_no_other_files_records(served, name, text):
    served.write("db.z.test", SOA + "a A 192.0.2.1\n")
    served.write(name, text)
    served.serve()
    served.write("db.z.test", f"{SOA}$INCLUDE {name}\n")
    eventually(lambda: "last-good" in states(served))
    assert (skipped(served), served.answer("a.y.test")) == ([], ["192.0.2.2"])


def test_an_included_file_is_a_zone_while_it_has_a_soa(served):
    served.write("db.z.test", "$INCLUDE soa\n$INCLUDE db.y.test\n")
    served.write("soa", SOA)
    served.write("db.y.test", "a A 192.0.2.1\n")
    served.serve("--zone", "test")
    served.write("db.y.test", SOA + "a A 192.0.2.2\n")
    eventually(lambda: served.answer("a.y.test") == ["192.0.2.2"])
    served.becomes(["192.0.2.2"])
    served.write("db.y.test", "a A 192.0.2.3\n")
    served.becomes(["192.0.2.3"])
    eventually(lambda: (served.answer("a.y.test"), states(served)) == ("NXDOMAIN", ["current"]))


def test_a_configmap_with_a_zone_and_what_it_includes(served):
    def publish(version):
        (folder := served.records / f"..{version}").mkdir()
        (folder / "db.z.test").write_text(SOA + "$INCLUDE db.part\n")
        (folder / "db.part").write_text(f"a A 192.0.2.{version}\n")
        (served.records / "..data_tmp").symlink_to(folder.name)
        (served.records / "..data_tmp").rename(served.records / "..data")
        shutil.rmtree(served.records / f"..{version - 1}", ignore_errors=True)

    publish(1)
    for name in ("db.z.test", "db.part"):
        (served.records / name).symlink_to(f"..data/{name}")
    served.serve()
    for version in (2, 3, 4):
        publish(version)
        served.becomes([f"192.0.2.{version}"])
    assert (states(served), skipped(served)) == (["current"], ["db.part"])


def test_a_skipped_file_takes_over_when_the_other_goes(served):
    served.write("z.test.zone", SOA + "a A 192.0.2.1\n")
    served.write("db.z.test", SOA + "a A 192.0.2.2\n")
    (served.records / "z.test.db").symlink_to("db.z.test")
    served.serve()
    assert served.answer() == ["192.0.2.1"] and skipped(served) == ["db.z.test", "z.test.db"]
    (served.records / "z.test.zone").unlink()
    served.becomes(["192.0.2.2"])
    eventually(lambda: skipped(served) == ["z.test.db"])
    assert served.ctl("problem", "show") == []


@pytest.mark.parametrize("name, good, bad, answer", [
    ("db.z.test", SOA + "a A 192.0.2.1\n", "", ["192.0.2.1"]),
    ("hosts", "192.0.2.1 a.z.test\n", "a.z.test 192.0.2.1\n", ["192.0.2.1"]),
    ("a.block", "# why\na.z.test\n", "0.0.0.0 a.z.test\n", "NXDOMAIN")],
    ids=["db", "hosts", "block"])
def test_a_file_that_stops_being_what_it_was_keeps_its_records(served, name, good, bad, answer):
    served.write(name, good)
    served.serve().stop()
    served.write(name, bad)
    served.start()
    assert (served.answer(), states(served)) == (answer, ["last-good"])


def test_a_tenants_zone_file_is_followed(served, tmp_path):
    def data():
        return [each["data"] for each in served.ctl("record", "show", "vdns", "blue")
                if each["type"] == "A"]

    (path := tmp_path / "blue").write_text(SOA + "a A 10.0.0.2\n A 10.0.0.1\n")
    served.serve("--zone-file", f"z.test@blue={path}")
    served.ctl("vdns", "add", "blue", "domain", "z.test")
    eventually(lambda: data() == ["10.0.0.2", "10.0.0.1"])
    assert served.answer() != ["10.0.0.1", "10.0.0.2"]
    assert str(path) in served.error("record", "set", "a", "A", "10.0.0.9", "vdns", "blue")
    assert str(path) in served.error("record", "add", "a", "A", "10.0.0.9", "vdns", "blue")
    served.ctl("record", "add", "b", "A", "10.0.0.9", "vdns", "blue")
    path.write_text(SOA + "b A 10.0.0.4\n")
    eventually(lambda: sorted(data()) == ["10.0.0.4", "10.0.0.9"])
    served.ctl("record", "del", "b", "A", "vdns", "blue")
    assert data() == ["10.0.0.4"] and str(path) in served.error("record", "del", "b", "vdns",
                                                                "blue")
    path.write_text(SOA + "a A 10.0.0.3\n")
    eventually(lambda: data() == ["10.0.0.3"])
    path.unlink()
    eventually(lambda: data() == [] and states(served) == ["missing"])


@pytest.mark.long
@pytest.mark.as_built
def test_a_hosts_file_is_answered_as_coredns_answers_it(net, served, tmp_path):
    served.write("hosts", "127.0.0.1 localhost\n192.0.2.1 A.test a # b.test\n192.0.2.2\ta.test.\n"
                          "2001:db8::1 a.test six\nfe80::1%lo link\n0.0.0.0 ads.test\n"
                          "192.0.2.1 c\n")
    served.serve()
    (tmp_path / "Corefile").write_text(f".:5353 {{\n hosts {served.records}/hosts\n}}\n")
    six = ".".join("20010db8".ljust(31, "0") + "1")[::-1] + ".ip6.arpa"
    questions = [*((name, kind) for name in ("localhost", "a.test", "a", "six", "link", "ads.test")
                   for kind in ("A", "AAAA")),
                 *((name, "PTR")
                   for name in ("1.2.0.192.in-addr.arpa", "1.0.0.127.in-addr.arpa", six))]

    def theirs(*question):
        return outcome(net.pod, NODE[4], *question, port=5353)

    with running(net.node, [COREDNS, "-quiet", "-conf", tmp_path / "Corefile"],
                 lambda: theirs("c") == ["192.0.2.1"]):
        assert [served.answer(*each) for each in questions] == [theirs(*each) for each in questions]
