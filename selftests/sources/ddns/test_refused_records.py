"""Records that an earlier release stored, and whose data is now refused."""
import json

from support.former import outcome
from support.net import NODE
from support.tsig import key_file
from support.updates import KEY, Updater
from support.vms import problems, run

BAD, GOOD, STAND_IN = (f'1 1 "u" "s" "{each}" .' for each in ("!(!x!", "!a!b!", "!stand-in!x!"))


def test_they_stay_until_their_set_is_removed_or_replaced(net, daemon, tmp_path):
    def stored():
        return [path for path in daemon.state.glob("*/*.json") if "!(!x!" in path.read_text()]

    def get(name, kind):
        return outcome(net.pod, NODE[4], name, kind)

    places = {"host.test": [], "blue.test": ["vdns", "blue"]}
    daemon.start("--listen", NODE[4], "--zone", "host.test",
                 "--tsig-key-file", key_file(tmp_path / "keys", KEY),
                 *(f"--allow-update={zone}=ddns" for zone in places))
    run(daemon, "vdns add blue domain blue.test external on")
    for zone in places:
        assert Updater(net.pod, NODE[4], zone)(
            f"add a NAPTR {GOOD};" + ";".join(f"add {name} NAPTR {STAND_IN}" for name in "abcde")
        ) == "NOERROR"
    daemon.stop()
    for path in daemon.state.glob("*/*.json"):
        path.write_text(path.read_text().replace(*(json.dumps(each) for each in (STAND_IN, BAD))))
    daemon.start()

    for zone, where in places.items():
        send = Updater(net.pod, NODE[4], zone)
        before = len(stored())
        assert get(f"a.{zone}", "NAPTR") == [GOOD]
        daemon.ctl("record", "add", f"a.{zone}", "A", "192.0.2.1", *where)
        daemon.ctl("record", "del", f"a.{zone}", "NAPTR", GOOD, *where)
        assert send("nx b; add b TXT x; del b A; add c TXT x; del c TXT") == "NOERROR"
        assert get(f"a.{zone}", "NAPTR") == "NOERROR" and get(f"c.{zone}", "TXT") == "NXDOMAIN"
        assert len(stored()) == problems(daemon).count("regular expression") == before

        daemon.ctl("record", "del", f"a.{zone}", "NAPTR", *where)
        daemon.ctl("record", "set", f"b.{zone}", "NAPTR", GOOD, *where)
        daemon.ctl("record", "del", f"c.{zone}", *where)
        assert send("del d") == send(f"del e NAPTR; add e NAPTR {GOOD}") == "NOERROR"
        assert len(stored()) == problems(daemon).count("regular expression") == before - 5
        assert [get(f"{name}.{zone}", kind) for name, kind in (
            ("a", "A"), ("b", "TXT"), ("b", "NAPTR"), ("e", "NAPTR"))] == [
            ["192.0.2.1"], ['"x"'], [GOOD], [GOOD]]
    assert not stored() and not problems(daemon)
