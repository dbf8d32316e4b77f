"""Whole zone files, judged by BIND's named-compilezone."""
import random
import subprocess

import dns.zone
import pytest

from support.wiredns import run

SOA = "@ SOA ns admin 1 2h 30M 1w 55\n NS ns.example.\n"
HEAD = "$TTL 1h\n" + SOA
INCLUDED = {"part": ' TXT first\n$TTL 7\n$ORIGIN deep\ni A 192.0.2.7\n',
            "two words": "$INCLUDE part in\nw A 192.0.2.8", "head": HEAD,
            "loop": "$INCLUDE db.z.test\n", "open": "a TXT ( b\n"}

READ = {
    "units": HEAD + "a 1W2d3h4m5S A 192.0.2.1\n$ttl 0\nb A 192.0.2.2\n",
    "class and TTL": HEAD + "a IN 5 A 192.0.2.1\nb 6 in A 192.0.2.2\nc CLASS1 A 192.0.2.3\n",
    "blank owners": HEAD + "a A 192.0.2.1\n\n; c\n\tTXT a\n$ORIGIN s\n 5 MX 1 m\n@ TXT b\n",
    "the minimum for a missing $TTL": SOA + "a 9 A 192.0.2.1\nb A 192.0.2.2\n",
    "the last TTL for a missing $TTL": "@ 8" + SOA[1:] + "a 9 A 192.0.2.1\nb A 192.0.2.2\n",
    "the SOA comes later": "$TTL 5\na.z.test. A 192.0.2.1\nz.test." + SOA[1:],
    "the SOA twice, as in a transfer": HEAD + "a A 192.0.2.1\n" + SOA,
    "as named writes it": "$ORIGIN .\n$TTL 5\nz.test" + SOA[1:] + "$ORIGIN z.test.\na TXT a\n",
    "escapes": HEAD + 'a\\.b\\032\\$ TXT "\\"\\\\;(" a\\;b \\065\n\\@ TXT x\n"c d" TXT a"b"\n',
    "an escaped end of line": HEAD + 'a TXT "b\\\nc"\n',
    "parentheses": HEAD + "a TXT ((b ; )\n c) d\n)\n( b A 192.0.2.1 )",
    "$INCLUDE": HEAD + "a A 192.0.2.1\n$INCLUDE part sub ; why\n MX 1 m\nb A 192.0.2.2\n",
    "a nested and repeated $INCLUDE": HEAD + '$TTL 7\n$include "two words"\n$INCLUDE part x\n',
    "an included SOA": "$INCLUDE head\na A 192.0.2.1\n",
    "$GENERATE": HEAD + "a TXT a\n$GENERATE 1-9/4 h$ 7 IN A 192.0.2.$\n MX 1 m\n",
    "modifiers": HEAD + "$GENERATE 9-17 ${0,4,n}x.${250,3,N}.${-9,3} CNAME ${1,2,o}-${0,0,X}-$\n",
    "quoted data": HEAD + '$GENERATE 0-1 @ MX "$ m$"\n'
                          '$GENERATE 3-3 t TXT "\\$ $$ \\"a ${-5,4}\\""\n',
}

REFUSED = {
    "a TXT": "TXT", "a 1x A 192.0.2.1": "the TTL", "a 5 5 A 192.0.2.1": "not a record type",
    "a CH A 192.0.2.1": "only class IN", "a TXT b )": 'unexpected ")"', "a..b TXT a": "empty label",
    "a\\256 TXT a": "bad \\ escape", "$TTL": "takes one value", "$TTL 1 2": "takes one value",
    "$WHAT a": "$WHAT is none of", "$INCLUDE": "takes FILE [ORIGIN]",
    "$INCLUDE nothing": "$INCLUDE nothing: cannot open it: No such file",
    "$INCLUDE open": 'in open:1: a "(" is not closed', "$INCLUDE loop": "makes a loop",
    "$GENERATE 2-1 a$ TXT a": "not a rising range",
    "$GENERATE 1-2/0 a$ TXT a": "not a rising range",
    "$GENERATE 1 a$ TXT a": "not a rising range", "$GENERATE 1-2 a$ MX 1 m": "in double quotes",
    "$GENERATE 1-2 a${1,2,z} TXT a": "${OFFSET,WIDTH,BASE}", "$GENERATE 1-2 a TXT ${1": "WIDTH",
    "$GENERATE 1-1 a TXT ${0,128}": "up to 127", "$GENERATE 1-1 a TXT ${2147483647}": "more than",
    '$GENERATE 1-2 a TXT ""': "has no data",
    "$GENERATE 255-256 a$ A 192.0.2.$": '"192.0.2.256" is not an IPv4 address',
}


def records(text):
    zone = dns.zone.from_text(text, "z.test", relativize=False)
    return sorted((str(name).lower(), ttl, data.rdtype, data.to_digestable())
                  for name, ttl, data in zone.iterate_rdatas())


@pytest.fixture
def read(tmp_path):
    """Gives BIND's outcome and ours."""
    def both(text):
        (tmp_path / "db.z.test").write_text(text)
        bind = subprocess.run(["named-compilezone", "-q", "-i", "none", "-k", "ignore", "-o", "-",
                               "z.test", "db.z.test"], cwd=tmp_path, capture_output=True, text=True)
        return bind, run("wirednsd", "--dump", "--records", tmp_path / "db.z.test",
                         "--state-dir", tmp_path)

    for name, text in INCLUDED.items():
        (tmp_path / name).write_text(text)
    return both


def assert_alike(bind, ours):
    assert (bind.returncode, ours.returncode) == (0, 0), ours.stderr
    assert records(ours.stdout) == records(bind.stdout)


@pytest.mark.parametrize("case", READ)
def test_what_bind_reads(read, case):
    assert_alike(*read(READ[case]))


def test_what_bind_refuses(read):
    for line, cause in REFUSED.items():
        bind, ours = read(f"{HEAD}{line}\n")
        assert (bind.returncode, ours.returncode, ours.stdout) == (1, 1, ""), line
        assert "db.z.test:4: " in ours.stderr and cause in ours.stderr, line


def test_a_dot_zone_file_with_no_ttl_takes_the_flags(tmp_path):
    (tmp_path / "z.test.zone").write_text(SOA)
    done = run("wirednsd", "--dump", "--records", tmp_path / "z.test.zone", "--default-ttl", "9",
               "--state-dir", tmp_path)
    assert [line.split()[1] for line in done.stdout.splitlines()] == ["9", "9"]


def test_random_generate_lines(read):
    pick = random.Random(1)

    def part():
        fields = [pick.randint(-300, 5000), pick.randint(0, 12), pick.choice("doxXnN")]
        modifier = ",".join(map(str, fields[:pick.randint(1, 3)]))
        return pick.choice(["$-", "$$", "\\$", "a", "\\\\", *[f"${{{modifier}}}"] * 4])

    assert_alike(*read(HEAD + "".join(
        f"$GENERATE {start}-{start + pick.randrange(9)}/{pick.randint(1, 4)} n{line}-$ TXT "
        f"{''.join(part() for _ in range(4))}\n"
        for line in range(300) for start in [pick.choice([0, 9, 250, 70000])])))


def test_a_signed_alias_is_served_and_the_rest_is_reported(read):
    _, ours = read(HEAD + "a CNAME b\n"
                   " RRSIG CNAME 8 3 5 20300101000000 20200101000000 1 z.test. AAAA\n"
                   " NSEC b CNAME\n")
    assert ours.returncode == 0 and "beside a CNAME are left out" in ours.stderr
    assert [line for line in ours.stdout.splitlines() if line.startswith("a.")] == [
        "a.z.test. 3600 IN CNAME b.z.test."]


@pytest.mark.parametrize("text, cause", [
    ("$GENERATE 0-2147483647 a TXT a\n", "$GENERATE makes more than 1048576 records"),
    (f"$GENERATE 1-2 a TXT {'${0,127}' * 600}\n", "it makes more than 65535 characters"),
    ("$INCLUDE 0\n", "$INCLUDE is nested more than 16 deep"),
    ("$INCLUDE 17\n" * 4097, "$INCLUDE is used more than 4096 times"),
    ("$INCLUDE long\n" * 300, "add more than 268435456 bytes"),
], ids=["records", "characters", "depth", "count", "bytes"])
def test_limits(tmp_path, text, cause):
    for level in range(18):
        (tmp_path / str(level)).write_text(f"$INCLUDE {level + 1}\n" * 2 if level < 17 else "")
    (tmp_path / "long").write_text(";" * (1 << 20))
    (tmp_path / "db.z.test").write_text(HEAD + text)
    done = run("wirednsd", "--check", "--records", tmp_path / "db.z.test")
    assert done.returncode == 1 and cause in done.stderr
