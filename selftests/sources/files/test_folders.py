"""Which files of a folder are read, as what, and what is said of the others."""
import os
import re
import sqlite3

import pytest

from support.wiredns import dnsendpoint, endpoint, run


def zone(server="ns.example.net.", rest="www A 192.0.2.1\n"):
    return f"$TTL 60\n@ SOA {server} admin.example.net. 1 2 3 4 5\n{rest}"


PLAIN = zone()
OWN_SERVER = zone("ns1.example.com.", "ns1 A 192.0.2.1\n")
REVERSE = zone(rest="7 PTR a.example.com.\n")
NAMED = "$ORIGIN example.com.\n" + PLAIN
# The files of Debian's /etc/bind have this shape.
LOCAL = zone("localhost.", "@ NS localhost.\n")
BINDS = {"db.0": LOCAL, "db.127": LOCAL + "1.0.0 PTR localhost.\n", "db.255": LOCAL,
         "db.empty": LOCAL, "db.local": LOCAL + "@ A 127.0.0.1\n", "named.conf": "options {};\n",
         "db.root": ". 3600000 NS A.ROOT-SERVERS.NET.\nA.ROOT-SERVERS.NET. 3600000 A 198.41.0.4\n",
         "db.example.com": OWN_SERVER, "db.example.com.jnl": ";BIND LOG V9\n\0\0"}


class Dump:
    def __init__(self, folder, *flags):
        done = run("wirednsd", "--dump", "--state-dir", folder.parent, *flags)
        self.status, self.lines = done.returncode, done.stdout.splitlines()
        self.log = done.stderr.replace(f"{folder}/", "")
        self.zones = [line.split()[0] for line in self.lines if " IN SOA " in line]
        self.skipped = dict(re.findall(r"(\S+?)(?:: it)? is skipped: (.*)", self.log))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "records").mkdir()
    return tmp_path / "records"


@pytest.fixture
def dump(folder):
    """A text that starts with an arrow makes a link."""
    def dumped(files, *flags, records=""):
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            if text.startswith("->"):
                (folder / name).symlink_to(text[2:])
            else:
                (folder / name).write_text(text)
        return Dump(folder, "--records", folder / records, *flags)
    return dumped


@pytest.mark.parametrize("name, text, expected", [
    ("db.example.com", PLAIN, "example.com."), ("Example.COM.db", PLAIN, "example.com."),
    ("db.sub.example.com", zone("ns1.example.com."), "sub.example.com."),
    ("db.example.com.au", zone("ns1.example.com."), "example.com.au."),
    ("db.anything", NAMED, "example.com."), ("db.example", OWN_SERVER, "example.com."),
    ("db.lan", zone("ns.lan."), "lan."),
    ("db.2.0.192.in-addr.arpa", REVERSE, "2.0.192.in-addr.arpa."),
    ("db.192.168.1", REVERSE, "1.168.192.in-addr.arpa."),
    ("1.168.192.db", REVERSE, "1.168.192.in-addr.arpa."),
])
def test_a_zones_name_is_found_and_said(dump, name, text, expected):
    done = dump({name: text})
    assert (done.status, done.zones) == (0, [expected])
    assert done.log.count("\n") == 1 and f"{name} is read as the zone {expected}" in done.log


@pytest.mark.parametrize("name, text, doubt", [
    ("db.192", REVERSE, "numbers"), ("db.203.0.113", REVERSE, "numbers"),
    ("db.10.168.192", REVERSE, "numbers"), ("db.example.com.rev", REVERSE, "PTR records"),
    ("forward.db", OWN_SERVER, "top-level"),
    ("db.example.com.internal", OWN_SERVER, "with a suffix"),
    ("db.my.site", zone(rest="www.example.com. A 192.0.2.1\n"), "most of its records"),
    ("db.a+b", PLAIN, "not a domain"),
    ("fwd.example.com.db", zone("localhost.", " NS ns.example.com.\nns A 192.0.2.1\n"), "above"),
])
def test_a_name_in_doubt_is_not_guessed_and_the_flag_settles_it(dump, folder, name, text, doubt):
    done = dump({name: text})
    assert (done.status, done.lines) == (0, [])
    assert doubt in done.skipped[name] and f"--zone-file ZONE={name}" in done.skipped[name]
    done = dump({}, "--zone-file", f"example.com={folder / name}")
    assert (done.status, done.zones, done.log) == (0, ["example.com."], "")


@pytest.mark.parametrize("files, expected, warns", [
    ({"db.example.com.zone": PLAIN}, "db.example.com.", True),
    ({"db.example.com.zone": zone("ns.db.example.com.")}, "db.example.com.", False),
    ({"db.example.com.zone": OWN_SERVER}, "example.com.", True),
    ({"db.example.com.zone": "->db.example.com", "db.example.com": PLAIN}, "example.com.", True),
    ({"forward.zone": OWN_SERVER}, "forward.", True),
], ids=["as it is named", "borne out", "contradicted", "a link", "one label"])
def test_a_dot_zone_file_in_doubt_is_served_with_a_warning(dump, files, expected, warns):
    done = dump(files)
    assert (done.status, done.zones) == (0, [expected])
    assert (f"it is read as the zone {expected}, but" in done.log) == warns


def test_binds_own_folder(dump, folder):
    done = dump(BINDS)
    assert (done.status, done.zones) == (0, ["127.in-addr.arpa.", "example.com."])
    assert set(done.skipped) == set(BINDS) - {"db.127", "db.example.com"}
    assert done.skipped["db.root"] == "it has no SOA record"
    named = {"localhost": "db.local", "10.in-addr.arpa": "db.empty",
             "168.192.in-addr.arpa": "db.empty"}
    done = dump({}, *(f"--zone-file={name}={folder / file}" for name, file in named.items()))
    assert done.status == 0 and {f"{name}." for name in named} < set(done.zones)
    assert not {"db.local", "db.empty"} & set(done.skipped)


@pytest.mark.parametrize("flags, cause", [
    (["other.test={}/named"], "a SOA for example.com. in the zone other.test."),
    (["a.test={}/nothing"], "No such file"), (["a.test={}"], "this is not a file"),
    (["a.test={}/named", "A.test.={}/named"], "is given twice"),
    (["{}/named"], "expected ZONE=PATH"),
])
def test_a_wrong_flag_is_refused(dump, folder, flags, cause):
    done = dump({"named": NAMED}, *(f"--zone-file={flag.format(folder)}" for flag in flags))
    assert done.status and not done.lines and cause in done.log


def test_what_else_lies_in_a_folder_changes_nothing_and_is_named(dump, folder):
    before = dump({"example.com.zone": NAMED,
                   "z.yaml": dnsendpoint(endpoint("a.test", "A", "192.0.2.1"))})
    with sqlite3.connect(folder / "leases.db") as database:
        database.execute("create table soa (a)")
    stale = NAMED + "gone A 192.0.2.9\n"
    others = {"db.example.com": (stale, "the zone example.com. is read from example.com.zone"),
              "db.old.test.bak": (PLAIN, "backup"),
              "db.sh": ("echo SOA\n", "not a zone file: line 1"),
              "hosts": ("[web]\nweb1\n", "not a hosts file: line 1"), "README": ("", "its name"),
              "b.yaml": ("->nothing", "leads nowhere"), "empty.db": ("", "no SOA")}
    after = dump({"sub/a.zone": PLAIN, **{name: text for name, (text, _) in others.items()}})
    assert (after.status, after.lines) == (0, before.lines)
    reasons = {"leases.db": "not a text file", "sub": "a folder",
               **{name: reason for name, (_, reason) in others.items()}}
    assert set(after.skipped) == set(reasons)
    assert all(reason in after.skipped[name] for name, reason in reasons.items()), after.skipped


def test_a_file_that_was_only_found_loses_a_conflict_aloud(dump):
    done = dump({"z.yaml": dnsendpoint(endpoint("www.example.com", "A", "192.0.2.9")),
                 "db.example.com": PLAIN, "hosts": "192.0.2.8 www.example.com\n"})
    assert [line.split()[-1] for line in done.lines if " IN A " in line] == ["192.0.2.9"]
    assert done.log.count("is not served: it conflicts with z.yaml") == 2


def test_a_broken_db_file_fails_the_check(dump):
    done = dump({"db.example.com": PLAIN.replace("3 4 5", "3 4"), "db.example.org": PLAIN})
    assert (done.status, done.zones) == (1, ["example.org."]) and "db.example.com:2: " in done.log


def test_a_zones_own_file_beats_its_variants(dump):
    done = dump({"a.db": NAMED + "a TXT a\n", "db.example.com": NAMED, "db.a": "->db.example.com"})
    assert (done.status, set(done.skipped), len(done.lines)) == (0, {"a.db", "db.a"}, 2)


@pytest.mark.parametrize("copy", ["example.com - Copy.zone", "example.com-old.zone"])
def test_two_dot_zone_files_of_one_zone_are_both_named(dump, copy):
    done = dump({"example.com.zone": NAMED, copy: NAMED.replace("2.1", "2.9") + "b A 192.0.2.8\n"})
    assert [line.split()[-1] for line in done.lines if " IN A " in line] == ["192.0.2.8",
                                                                             "192.0.2.1"]
    assert done.log.count(f"{copy}: the zone example.com. is in example.com.zone too") == 1


def test_a_backup_that_names_no_zone_is_not_one_of_its_own(dump):
    backups = ["db.example.com-old", "db.example.com.20240101", "db.example.com (1)", "a.org_1.db"]
    done = dump({**dict.fromkeys([*backups, "db.example.com", "db.example.com.au", "a.org.db"],
                                 PLAIN), "db.example.com-lab": "$ORIGIN lab.test.\n" + PLAIN})
    assert (done.status, done.zones) == (0, ["a.org.", "example.com.", "example.com.au.",
                                             "lab.test."])
    assert [done.skipped[name] for name in (*backups[:2], "(1)", backups[3])] == [
        f"it is named like a backup of {name}" for name in ["db.example.com"] * 3 + ["a.org.db"]]


def test_a_skipped_file_that_looks_like_a_zone_gets_a_hint(dump):
    done = dump({"example.org": PLAIN, "example.com.hosts": PLAIN, "README": "Raise the SOA.\n",
                 "db.a.test": PLAIN, "db.a.test.jnl": "", "a.test.zone.bak": PLAIN,
                 "parked": PLAIN, "b.test.zone": "->parked"})
    assert re.findall(r"warning: (\S+) is skipped: .* --zone-file ZONE=\1\n", done.log) == [
        "example.com.hosts", "example.org"]
    assert done.status == 0 and "rndc sync" in done.skipped["db.a.test.jnl"]


@pytest.mark.parametrize("name", ["records.db", "db.example.com", "hosts"])
def test_a_file_that_is_named_by_itself(dump, name):
    done = dump({name: dnsendpoint(endpoint("soap.test", "A", "192.0.2.1"))}, records=name)
    assert (done.status, done.lines) == (0, ["soap.test. 300 IN A 192.0.2.1"])
    assert dump({name: PLAIN}, records=name).status == (name != "db.example.com")


def test_a_file_is_read_once_however_many_links_lead_to_it(dump, folder):
    (folder / "a.yaml").write_text(dnsendpoint(endpoint("a.test", "A", "192.0.2.1")))
    os.link(folder / "a.yaml", folder / "hard.yml")
    (folder.parent / "again").symlink_to(folder)
    done = dump({"b.json": "->a.yaml", "db.example.com": NAMED, "x.zone": "->db.example.com",
                 "y.zone": "->x.zone", "db.local": PLAIN, "example.org.zone": "->db.local"},
                "--records", folder.parent / "again")
    assert (done.status, done.zones) == (0, ["example.com.", "example.org."])
    assert len(done.skipped) == 2 * 8 - 3 and "conflicts" not in done.log
    assert all("is already read as " in reason for reason in done.skipped.values())


def test_links_to_a_file_that_names_no_zone_are_a_zone_each(dump):
    done = dump({"db.a.test": PLAIN, "db.b.test": "->db.a.test", "parked": PLAIN,
                 "c.test.zone": "->parked", "d.test.zone": "->parked"})
    assert (done.status, done.zones) == (0, ["a.test.", "b.test.", "c.test.", "d.test."])


def test_an_included_file_is_not_also_a_zone(dump, folder):
    done = dump({"db.example.com": PLAIN + f"$INCLUDE a.zone\n$INCLUDE {folder}/sub/../keys\n",
                 "a.zone": "a TXT a\n$INCLUDE hosts\n", "hosts": "b TXT b\n", "keys": "c TXT c\n",
                 "sub/x": ""})
    assert (done.status, done.zones, len(done.lines)) == (0, ["example.com."], 5)
    assert done.skipped["a.zone"] == done.skipped["hosts"] == "db.example.com includes it"


@pytest.mark.parametrize("files, zones, skipped", [
    ({"db.a.test": "$INCLUDE db.b.test", "db.b.test": PLAIN}, ["a.test.", "b.test."], []),
    ({"db.a.test": "$INCLUDE b.test.zone", "b.test.zone": PLAIN}, ["a.test.", "b.test."], []),
    ({"db.a.test": "$INCLUDE soa.zone", "soa.zone": PLAIN}, ["a.test."], ["soa.zone"]),
    ({"db.in": "$INCLUDE db.out", "db.out": NAMED}, ["example.com."], ["db.out"]),
    ({"db.in": "$INCLUDE out.zone", "out.zone": NAMED}, ["example.com."], ["db.in"])])
def test_a_whole_zone_is_served_though_another_includes_it(dump, files, zones, skipped):
    done = dump(files)
    assert (done.status, done.zones, list(done.skipped)) == (0, zones, skipped)


def test_files_that_cannot_be_looked_at_are_not_taken_for_links_to_one(dump):
    done = dump({"a.yaml": "->a.yaml", "b.yaml": "->b.yaml"})
    assert (done.log.count("cannot open it"), done.skipped) == (2, {})


def test_zones_that_include_each_other_are_both_reported(dump):
    done = dump({"db.a.test": PLAIN + "$INCLUDE db.b.test\n",
                 "db.b.test": PLAIN + "$INCLUDE db.a.test\n"})
    assert (done.status, done.log.count("makes a loop"), done.skipped) == (1, 2, {})


@pytest.mark.parametrize("name", ["../records-2/part", "{}-2/part", "link", "../nothing"])
def test_an_include_stays_inside_the_folders(dump, folder, name):
    files = {"../records-2/part": "private TXT a\n", "link": "->../records-2/part",
             "db.example.com": f"{PLAIN}$INCLUDE {name.format(folder)}\n"}
    done = dump(files)
    assert (done.status, done.lines) == (1, []) and "outside the zone's folder" in done.log
    assert dump({}, "--records", f"{folder}-2").status == (name == "../nothing")


def test_an_empty_included_file_is_warned_of(dump):
    done = dump({"db.example.com": PLAIN + "$INCLUDE part\n", "part": ""})
    assert done.status == 0 and "$INCLUDE part: the file is empty" in done.log


def test_an_include_of_a_pipe_does_not_hang(dump, folder):
    os.mkfifo(folder / "pipe")
    assert "it is not a file" in dump({"db.example.com": PLAIN + "$INCLUDE pipe\n"}).log


def test_hosts_files(dump):
    system = "127.0.0.1 localhost\n::1 localhost\nff02::1%lo0 ip6-allnodes\n"
    done = dump({"hosts": system + "127.0.1.1 me.test\n192.0.2.1\tMe.test me # c\n"
                                   "192.0.2.2 me.test.",
                 "ads.hosts": system + "0.0.0.0 a.test b.test\n127.0.0.1 c.test\n"})
    assert done.status == 0 and "hosts is read as a hosts file" in done.log
    assert {line.replace(" 300 IN", "") for line in done.lines if "ip6.arpa" not in line} == {
        "localhost. A 127.0.0.1", "localhost. AAAA ::1", "ip6-allnodes. AAAA ff02::1",
        "me.test. A 192.0.2.1", "me.test. A 192.0.2.2", "me. A 192.0.2.1", "a.test. A 0.0.0.0",
        "b.test. A 0.0.0.0", "c.test. A 127.0.0.1", "1.0.0.127.in-addr.arpa. PTR localhost.",
        "1.1.0.127.in-addr.arpa. PTR me.test.", "1.2.0.192.in-addr.arpa. PTR me.test.",
        "1.2.0.192.in-addr.arpa. PTR me.", "2.2.0.192.in-addr.arpa. PTR me.test."}


def test_a_bad_line_of_a_hosts_file_is_refused_alone(dump):
    done = dump({"hosts": "192.0.2 a\n192.0.2.1 b..c d *\n192.0.2.2\n"})
    assert (done.status, done.lines[1:]) == (1, ["d. 300 IN A 192.0.2.1"])
    assert re.findall(r"hosts:(\d)", done.log) == ["1", "2", "2", "3"]


def test_a_zone_file_fills_a_tenants_server(dump, folder):
    text = zone(rest='@ MX 1 mail\n TXT "a b" c\n$GENERATE 1-2 h$ 5 A 10.0.0.$\n*.w CNAME h1\n')
    server = "{kind: VirtualDNS, metadata: {name: blue}, spec: {domain: blue.test}}"
    done = dump({"db.blue.test": text, "a.yaml": server},
                "--zone-file", f"blue.test@blue={folder}/db.blue.test")
    assert (done.status, done.log, done.lines[1]) == (0, "", "; view default-domain:blue")
    assert done.lines[3:] == [
        "*.w.blue.test. 60 IN CNAME h1.blue.test.", "blue.test. 60 IN MX 1 mail.blue.test.",
        'blue.test. 60 IN TXT "a b" "c"', "h1.blue.test. 5 IN A 10.0.0.1",
        "h2.blue.test. 5 IN A 10.0.0.2"]
    for wrong, cause in (("blue.test@red", "there is no vdns red"),
                         ("red.test@blue", "is outside")):
        done = dump({}, "--zone-file", f"{wrong}={folder}/db.blue.test")
        assert done.status == 1 and cause in done.log
