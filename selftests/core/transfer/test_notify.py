"""NOTIFY, to a scripted secondary that can lose and refuse it."""
import dns.flags
import dns.message
import dns.opcode
import dns.rcode

from support.net import NODE, POD, eventually
from support.queries import is_silent
from support.tsig import Key, key_file
from support.vms import problems

KEYS = Key("first"), Key("second")
PRIMARY = "10.244.0.53"  # not the address that the route gives


def receive(secondary):
    wire, sender = secondary.recvfrom(65535)
    told = dns.message.from_wire(wire, keyring={key.name: key for key in KEYS})
    assert (told.opcode(), told.flags & dns.flags.AA, told.question[0].to_text(), sender[0]) == (
        dns.opcode.NOTIFY, dns.flags.AA, "a.test. IN SOA", PRIMARY)
    return told, sender


def answer(secondary, code="NOERROR", signs=True):
    """Returns the key of the message that it answers."""
    told, sender = receive(secondary)
    reply = dns.message.make_response(told)
    reply.set_rcode(dns.rcode.from_text(code))
    reply.tsig = reply.tsig if signs else None
    secondary.sendto(reply.to_wire(), sender)
    return told.keyname and told.keyname.to_text()


def test_it_is_repeated_until_it_is_answered(net, daemon, tmp_path):
    def state():
        return daemon.ctl("transfer", "show")[0]["notify"]

    net.node.ip(f"address add {PRIMARY}/24 dev veth0")
    with net.pod.server(POD[4], 5300) as secondary:
        daemon.start("--listen", "127.0.0.1", "--listen", PRIMARY, "--zone", "a.test",
                     "--tsig-key-file", key_file(tmp_path / "keys", *KEYS),
                     "--allow-transfer=a.test=first", "--allow-transfer=a.test=second",
                     f"--notify=a.test={POD[4]}:5300")
        assert answer(secondary, signs=False) == "first."
        assert answer(secondary, "NOTAUTH", signs=False) == "first."
        assert answer(secondary) == "second."
        eventually(lambda: state() == "answered")

        daemon.ctl("record", "add", "a.test", "A", NODE[4])
        assert [answer(secondary, "REFUSED") for _ in range(3)] == ["second.", None, "first."]
        eventually(lambda: state() == "rejected")
        assert f"NOTIFY of a.test to {POD[4]}:5300: it replied REFUSED" in problems(daemon)

        daemon.ctl("record", "add", "b.a.test", "A", NODE[4])
        assert answer(secondary) == "second."
        eventually(lambda: state() == "answered")
        daemon.ctl("record", "add", "outside.test", "A", NODE[4])
        assert is_silent(secondary) and not problems(daemon)
