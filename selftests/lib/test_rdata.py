"""Records' data is read as by BIND's own tools: the same is refused, the rest gives the same bytes.

For a longer search: WIREDNS_SEEDS=200 scripts/test -k test_rdata
"""
import base64
import os
import random
import re
import struct
import subprocess

import dns.rdata
import pytest

from support.random_records import TYPES, Words, random_records
from support.wiredns import BUILD, run

SEEDS = range(int(os.environ.get("WIREDNS_SEEDS", 1)))
HEAD = ["$TTL 60", "@ SOA a. b. 1 1 1 1 1", "@ NS a."]
# These judge a zone or a name's spelling, not a record's data.
NO_ZONE_CHECKS = ["-i", "none", *(word for flag in "kmMnrSTW" for word in (f"-{flag}", "ignore"))]
LOWER_CASE = {2, 5, 6, 12, 15, 33, 35, 39}
SOAS_COMPILED = 5
# What BIND takes and we refuse, as docs/zones/records.md lists it: a record, and our reason.
STRICTER = [
    ("CNAME café", "it is not ASCII"),
    ("HTTPS 1 . PORT=80", "in lower case"),
    ("EUI48 0-1-2-3-4-5-6", "groups of 2 hex digits"),
    ("NXT a. 65537", "is not a record type from 1 to 127"),
    ("DNSKEY Z 3 8 YQ==", "or flags such as"),
    ("DNSKEY 0 3 253 YQ==", "algorithm 253 must begin with a name"),
    ("NSEC a. TYPE+1", r'(?i)"TYPE[-+]\d+" is not a record type'),
]


def owner(index):
    """One that an NSEC3 may have too."""
    return base64.b32hexencode(index.to_bytes(20, "big")).decode()


def write_zone(path, records):
    """Each takes two lines, since BIND skips the line after a SOA that is out of place."""
    path.write_text("\n".join([*HEAD, *(f"{owner(at)} {text}\n" for at, text in records), ""]))


def bind(tool, *arguments):
    return subprocess.run([tool, *NO_ZONE_CHECKS, *arguments], capture_output=True, text=True,
                          errors="replace", timeout=120)


def compile_zone(path):
    """Yields the first label, the type and the data of each set in BIND's raw format."""
    done = bind("named-compilezone", "-F", "raw=0", "-o", f"{path}.raw", "z.test", path)
    assert done.returncode == 0, done.stdout[-2000:]
    raw, at = path.with_name(f"{path.name}.raw").read_bytes(), 12
    while at < len(raw):
        size, _, kind, _, _, _, length = struct.unpack_from("!IHHHIIH", raw, at)
        yield raw[at + 21:at + 21 + raw[at + 20]], kind, raw[at + 22 + length:at + size]
        at += size


def as_served(kind, data):
    return dns.rdata.from_wire(1, kind, data, 0, len(data)).to_digestable() \
        if kind in LOWER_CASE else data


def read_by_bind(folder, texts):
    """Each one's bytes, or None if it is refused, or True for a sound SOA that was not compiled."""
    path, results = folder / "zone", [True] * len(texts)
    write_zone(path, enumerate(texts))
    for line, cause in re.findall(rf"{path}:(\d+): (.*)", bind("named-checkzone", "z.test",
                                                               path).stdout):
        if not re.search("not at top of zone|old style DNSSEC|signature has expired", cause):
            results[(int(line) - len(HEAD) - 1) // 2] = None
    soas = [at for at, text in enumerate(texts) if text.split()[0] in ("SOA", "TYPE6")]
    sound = {at for at, result in enumerate(results) if result}
    write_zone(path, ((at, texts[at]) for at in sorted(sound - set(soas))))
    for label, kind, data in compile_zone(path):
        if label != b"z":
            results[int.from_bytes(base64.b32hexdecode(label), "big")] = as_served(kind, data)
    assert {at for at in sound if results[at] is True} <= set(soas)
    # A zone has only one.
    for at in [at for at in soas if at in sound][:SOAS_COMPILED]:
        path.write_text(f"$TTL 60\n@ {texts[at]}\n@ NS a.\n")
        results[at], = (as_served(kind, data) for _, kind, data in compile_zone(path) if kind == 6)
    return results


def read_by_us(texts):
    """Each one's bytes and text, or None and why it is refused."""
    done = subprocess.run([BUILD / "selftests/tools/read_rdata"], input="\n".join([*texts, ""]),
                          capture_output=True, text=True, errors="replace", timeout=120)
    assert done.returncode == 0, done.stderr
    return [(None, line[1:]) if line[0] == "!" else
            (bytes.fromhex(line.split("\t")[0]), line.split("\t")[1])
            for line in done.stdout.split("\n")[:-1]]


def is_deliberate(text, ours, said):
    if ours is None:
        return any(re.search(reason, said) for _, reason in STRICTER)
    return text.startswith("TXT ") and re.search(r'[^"]{255}" "', said)


def compare(folder, texts):
    """Returns the bytes and the text of those that both take."""
    faults, taken = [], []
    for text, theirs, (ours, said) in zip(texts, read_by_bind(folder, texts), read_by_us(texts),
                                          strict=True):
        if ours is not None and theirs in (True, ours):
            taken.append((ours, said))
        elif ours != theirs and not (None in (ours, theirs) and is_deliberate(text, ours, said)):
            faults.append(f"{text[:200]}\n  BIND: {theirs!r:.200}\n  ours: {said[:200]}")
    assert not faults, f"{len(faults)} differ:\n" + "\n".join(faults[:40])
    return taken


def kinds_in(taken):
    return {text.split()[0] for _, text in taken}


@pytest.mark.parametrize("seed", SEEDS)
def test_generated_records(tmp_path, seed):
    words = Words(random.Random(seed))
    texts = list(random_records(words, rounds=6))
    taken = compare(tmp_path, texts)
    assert kinds_in(taken) == set(TYPES) - {"MD", "MF"}
    assert 0.25 < len(taken) / len(texts) < 0.75

    damaged = [(text.split()[0], words.damaged_bytes(data)) for data, text in taken
               if len(data) < 600]
    generic = compare(tmp_path, [rf"{kind} \# {len(data)} {data.hex()}" for kind, data in damaged])
    assert 0.25 < len(generic) / len(damaged) < 0.85

    # BIND reads what we print.
    printed = list(dict.fromkeys(taken + generic))
    assert compare(tmp_path, [text for _, text in printed]) == printed


def test_the_differences_are_real(tmp_path):
    texts = [text for text, _ in STRICTER] + ["TXT " + "x" * 256, "SVCB 1 . dohpath=/{a:1,dns}"]
    assert [theirs is not None for theirs in read_by_bind(tmp_path, texts)] == [
        *[True] * len(STRICTER), False, False]
    *refused, split, path = read_by_us(texts)
    for (data, said), (_, reason) in zip(refused, STRICTER):
        assert data is None and re.search(reason, said)
    assert split[1] == f'TXT "{"x" * 255}" "x"'
    assert path[1] == 'SVCB 1 . dohpath="/{a:1,dns}"'


def test_we_know_the_types_that_bind_knows(tmp_path):
    numbers = [*range(1, 300), 32768, 32769]
    texts = [f"NSEC . TYPE{number}" for number in numbers]
    write_zone(tmp_path / "zone", enumerate(texts))
    printed = bind("named-compilezone", "-o", "-", "z.test", tmp_path / "zone").stdout
    assert [said.split()[-1] for _, said in read_by_us(texts)] == re.findall(r"NSEC\s+\. (\S+)",
                                                                             printed)


def test_a_zone_that_bind_wrote_is_served_as_it_was_and_its_dump_reads_back(tmp_path):
    texts = [text for text in random_records(Words(random.Random(0)), rounds=1)
             if not text.startswith("SOA")]
    taken = compare(tmp_path, texts)
    write_zone(tmp_path / "zone", enumerate(text for _, text in taken))
    bind("named-compilezone", "-o", tmp_path / "z.test.zone", "z.test", tmp_path / "zone")
    dump = run("wirednsd", "--dump", "--records", tmp_path / "z.test.zone")
    assert dump.returncode == 0, dump.stderr
    lines = dump.stdout.splitlines()
    assert sorted(line.split(" IN ", 1)[1] for line in lines if not line.startswith("z.test.")) == \
        sorted(text for _, text in taken)

    (tmp_path / "z.test.zone").write_text(dump.stdout)
    assert run("wirednsd", "--dump", "--records", tmp_path / "z.test.zone").stdout == dump.stdout


def test_what_is_printed_and_why_the_rest_is_refused():
    cases = {
        "LOC 52 22 N 4 E 0m": "LOC 52 22 0.000 N 4 0 0.000 E 0m 1m 10000m 10m",
        "HTTPS 1 . port=84430": 'port: "84430" is not a whole number from 0 to 65535',
        r"TYPE1 \# 4 c0000201": "A 192.0.2.1",
        r"CNAME \# 3 014100": "CNAME a.",
        r"CNAME \# 2 c00c": "bad CNAME data: a name is cut short, too long or compressed",
        r"A \# 5 c000020100": "bad A data: it goes on after its last field",
        r"A \# 4 c00002": r"\# has 3 bytes, but its length says 4",
        "LOC 52 22 E 4 N 0m": 'the latitude ends in N or S, not "E"',
        "DS 1 8 2 abcd": "bad DS data: the digest has the wrong length for its type",
        "SRV 1 2 a.": "SRV data must be PRIORITY WEIGHT PORT HOST, not 3 words",
        "WKS 192.0.2.1 tcp 8080 smtp": "WKS 192.0.2.1 6 25 8080",
        "WKS 0.0.0.0 6 " + " ".join(map(str, range(1032))): r"WKS \# 134 0000000006" + "ff" * 129,
        r"NULL \# 64001 " + "00" * 64001: "the data is longer than 64000 bytes"}
    assert [said for _, said in read_by_us(list(cases))] == list(cases.values())
