"""Signed queries, and the files of keys."""
import socket
import struct
import time
from unittest import mock

import dns.message
import dns.rdata
import pytest

from support.net import INTERCEPTED, NODE
from support.queries import data, exchange, flags, query, rcode
from support.servers import reply_with, scripted
from support.tsig import ALGORITHMS, Key, key_file
from support.wiredns import SERVE, UPSTREAM, run

KEYS = {name: Key(name, name) for name in ALGORITHMS}
KEY = KEYS["hmac-sha256"]
LONG = Key(".".join(["k" * 61] * 4), "hmac-sha512")
ZONE = "web A 192.0.2.1\n" + "".join(f"big A 10.0.0.{n}\n" for n in range(100))


def signed(name, key=KEY, **options):
    asked = query(name, **options)
    asked.use_tsig(key)
    return asked


def send(net, wire, tcp=False):
    kind = socket.SOCK_STREAM if tcp else socket.SOCK_DGRAM
    with net.pod.client(INTERCEPTED[4], kind=kind) as client:
        return exchange(client, wire)


def verified(net, asked, tcp=False):
    wire = send(net, asked.to_wire(), tcp)
    reply = dns.message.from_wire(wire, keyring=asked.keyring, request_mac=asked.mac)
    assert reply.had_tsig
    reply.size = len(wire)
    return reply


def refusal(wire):
    """The rcode and the signature of a reply with no EDNS, which dnspython will not decode."""
    at = wire.index(b"\0\xfa\0\xff\0\0\0\0") + 10
    return wire[3] & 15, dns.rdata.from_wire("ANY", "TSIG", wire, at, len(wire) - at)


def with_mac_size(size):
    asked = signed("web.z.test", edns=0)
    wire = asked.to_wire()
    old = asked.tsig[0]
    new = old.replace(mac=old.mac.ljust(size, b"\0")[:size]).to_wire()
    return wire[:-len(old.to_wire()) - 2] + struct.pack("!H", len(new)) + new


def test_every_reply_to_a_signed_query_is_signed(net, daemon, tmp_path):
    daemon.write("z.test.zone", ZONE)
    daemon.start(*SERVE, "--attach", "veth0",
                 "--tsig-key-file", key_file(tmp_path / "keys", *KEYS.values()),
                 "--tsig-key-file", key_file(tmp_path / "long", LONG))
    with daemon.counting(malformed=12, ring=12, daemon=12):
        for key in KEYS.values():
            for edns in (0, 1232):
                assert data(verified(net, signed("web.z.test", key, edns=edns))) == ["192.0.2.1"]
    assert rcode(verified(net, signed("missing.z.test"), tcp=True)) == "NXDOMAIN"
    assert rcode(verified(net, signed("web.z.test", rdclass="CH"))) == "REFUSED"
    cut = verified(net, signed("big.z.test", edns=0))
    assert "TC" in flags(cut) and 512 - 16 < cut.size <= 512
    assert "TC" in flags(verified(net, signed(".".join(["n" * 60] * 4) + ".z.test", LONG, edns=0)))

    with scripted(net.node, UPSTREAM, lambda asked, _: [reply_with(asked)]) as heard:
        for _ in ("forwarded", "cached"):
            assert data(verified(net, signed("far.example"))) == ["203.0.113.1"]
    assert [asked.had_tsig for asked, _ in heard] == [False]

    output = net.pod.run("dig", f"@{NODE[4]}", "-y", KEY.option, "WEB.z.test")
    assert "192.0.2.1" in output and "TSIG PSEUDOSECTION" in output and "WARNING" not in output

    for key, error in ((Key("other"), 17), (Key("hmac-sha256", "hmac-sha1"), 17),
                       (Key("hmac-sha256", seed="wrong"), 16)):
        code, signature = refusal(send(net, signed("web.z.test", key, edns=0).to_wire()))
        assert (code, signature.error, signature.mac) == (9, error, b"")
    code, signature = refusal(send(net, with_mac_size(16)))
    assert (code, signature.error, len(signature.mac)) == (9, 22, 32)
    for size in (0, 15, 33):
        assert rcode(dns.message.from_wire(send(net, with_mac_size(size)))) == "FORMERR"
    wire = signed("web.z.test", edns=0).to_wire()
    not_last = wire[:11] + b"\2" + wire[12:] + b"\0\0\x29\x04\xd0\0\0\0\0\0\0"
    assert rcode(dns.message.from_wire(send(net, not_last))) == "FORMERR"

    for skew in (-1000, 1000):
        then, late = int(time.time()) + skew, signed("web.z.test", edns=0)
        with mock.patch("time.time", return_value=then):
            wire = late.to_wire()
        wire = send(net, wire)
        code, signature = refusal(wire)
        assert (code, signature.error, signature.time_signed) == (9, 18, then)
        assert abs(int.from_bytes(signature.other) - time.time()) < 100
        unsigned = wire[:11] + b"\0" + wire[12:wire.index(KEY.name.to_wire())]
        assert dns.tsig.sign(unsigned, KEY, signature, then, late.mac)[0].mac == signature.mac

    assert "with the key other. is refused: BADKEY" in daemon.log
    assert KEY.base64 not in daemon.log + str(daemon.ctl("status"))


def check(path):
    return run("wirednsd", "--check", "--state-dir", path.parent / "state", "--tsig-key-file", path)


def test_a_key_file_as_people_edit_it(tmp_path):
    (path := tmp_path / "keys").write_bytes(
        ("\ufeff# ours\n" + KEY.statement + "/* a\n b */ // c\n" +
         f'key plain. {{ secret "{KEY.base64}"; algorithm HMAC-MD5.SIG-ALG.REG.INT; }};'
         ).replace("\n", "\r\n").encode())
    assert check(path).returncode == 0


@pytest.mark.parametrize("text, cause", [
    ("", 'line 1: expected key "NAME" {'),
    (KEY.base64, 'line 1: expected key "NAME" {'),
    (KEY.statement * 2, "line 5: there is already a key hmac-sha256"),
    (KEY.statement.replace("algorithm hmac-sha256", f'algorithm "{KEY.base64}"'),
     "line 2: key hmac-sha256: the algorithm must be"),
    (KEY.statement.replace('=";', '!";'), "the secret must be base64"),
    (KEY.statement.replace('=";', '="'), "expected ; after the secret"),
    (KEY.statement.replace("secret ", ""), "expected one algorithm, one secret"),
    ("key k { algorithm hmac-sha1; };", "key k: it has no secret"),
], ids=range(8))
def test_a_bad_key_file_is_named_and_its_secret_is_not(tmp_path, text, cause):
    (path := tmp_path / "keys").write_text(text)
    done = check(path)
    assert done.returncode and f"{path}: " in done.stderr and cause in done.stderr
    assert KEY.base64[:8] not in done.stdout + done.stderr
