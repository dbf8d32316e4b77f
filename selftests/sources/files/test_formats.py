"""Files as people write and save them, read through --check and --dump."""
import codecs
import json

import pytest

from support.wiredns import TOP, dnsendpoint, endpoint, run

YAML = """\
apiVersion: externaldns.k8s.io/v1alpha1
kind: DNSEndpoint
metadata:
  name: web
spec:
  endpoints:
  - dnsName: web.z.test
    recordType: A
    recordTTL: 60
    targets:
    - 192.0.2.1
  - dnsName: www.z.test
    recordType: CNAME
    recordTTL: 60
    targets:
    - web.z.test
"""
WEB = endpoint("web.z.test", "A", "192.0.2.1", ttl=60)
WWW = endpoint("www.z.test", "CNAME", "web.z.test", ttl=60)
OBJECT = json.loads(dnsendpoint(WEB, WWW))
RECORDS = ["web.z.test. 60 IN A 192.0.2.1", "www.z.test. 60 IN CNAME web.z.test."]
ZONE = "$ORIGIN z.test.\n$TTL 60\nweb IN A 192.0.2.1\nwww IN CNAME web\n"

SAVED = {
    "UTF-8 with a BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16 as PowerShell writes it": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16BE": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "UTF-16LE with no BOM": lambda text: text.encode("utf-16-le"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "no final newline": lambda text: text.rstrip().encode(),
    "Control-Z": lambda text: text.encode() + b"\x1a",
}

TYPED = {
    "upper case": YAML.upper(),
    "lower case": YAML.lower(),
    "trailing dots": YAML.replace(".test", ".test."),
    "quoted TTL": YAML.replace("60", '"60"'),
    "floating-point TTL": YAML.replace("60", "60.0"),
    "TTL with a unit": YAML.replace("60", "1m"),
    "padded values": YAML.replace("192.0.2.1", '" 192.0.2.1\u00a0"').replace(": A", ': "A "'),
    "one target with no list": YAML.replace("targets:\n    - ", "targets: "),
    "comments": "# caf\u00e9\n" + YAML.replace("\n", " # note\n"),
    "empty documents": f"---\n---\n# nothing\n---\n{YAML}---\n...\n---\nnull\n---\n{{}}\n",
    "other kinds": f"kind: ConfigMap\ndata: {{a: b}}\n---\n{YAML}---\nkind: PodList\nitems: []\n",
    "joined files with BOMs": f"\ufeff{dnsendpoint(WEB)}\n---\n\ufeff{dnsendpoint(WWW)}\n",
    "anchors": """
kind: DNSEndpoint
x-defaults: &defaults {recordTTL: 60, recordType: A}
spec:
  endpoints:
  - {<<: *defaults, dnsName: &web web.z.test, targets: [192.0.2.1]}
  - {recordType: CNAME, <<: [*defaults], dnsName: www.z.test, targets: [*web]}
""",
    "kubectl's List": "apiVersion: v1\nitems:\n- " + YAML.replace("\n", "\n  ") +
                      "status: {observedGeneration: 1}\nkind: List\nmetadata: {resourceVersion: }",
    "the API's list": json.dumps({"kind": "DNSEndpointList", "items": [{"spec": OBJECT["spec"]}]}),
    "JSON with tabs": "\t" + json.dumps(OBJECT, indent="\t"),
    "JSON with no spaces": json.dumps(OBJECT, separators=(",", ":")),
    "JSON with comments": "// a\n" + json.dumps(OBJECT).replace('"spec"', '/* b\n */ "spec"'),
    "a JSON array": json.dumps([OBJECT]),
    "JSON lines": f"{dnsendpoint(WEB)}\n{dnsendpoint(WWW)}\n",
}

TYPED_ZONES = {
    "upper case": ZONE.upper(),
    "lower case": ZONE.lower(),
    "the file's name as origin": ZONE.replace("$ORIGIN z.test.\n", ""),
    "an origin with no dot": ZONE.replace("z.test.", "z.test"),
    "class before TTL": "web IN 60 A 192.0.2.1\nwww.z.test. in 1M cname web.z.test.\n",
    "the last TTL carries on": "web 60 A 192.0.2.1\nwww CNAME web\n",
    "parentheses and comments": '; "a\n\nweb 60 A ( ; b)\n 192.0.2.1 )\n \t\nwww\tCNAME web;c\n',
    "a nested origin": "$TTL 60\nweb A 192.0.2.1\n$ORIGIN www\n@ CNAME web.z.test.\n",
    "escapes and duplicates": ZONE + "\\119e\\b A 192.0.2.1\n A 192.0.2.1\n",
}


@pytest.fixture
def check(tmp_path):
    def checked(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        (tmp_path / "state").mkdir(exist_ok=True)
        done = run("wirednsd", "--dump", "--records", path, "--state-dir", tmp_path / "state")
        assert not list((tmp_path / "state").iterdir())
        return done.returncode, done.stdout.splitlines(), done.stderr.replace(f"{tmp_path}/", "")
    return checked


@pytest.mark.parametrize("name, text", [("a.yaml", YAML), ("z.test.zone", ZONE),
                                        ("a.json", json.dumps(OBJECT, indent=2))],
                         ids=["yaml", "zone", "json"])
@pytest.mark.parametrize("way", SAVED)
def test_saved(check, way, name, text):
    assert check(name, SAVED[way](text)) == (0, RECORDS, "")


@pytest.mark.parametrize("way", TYPED)
def test_typed(check, way):
    assert check("a.yaml", TYPED[way]) == (0, RECORDS, "")


@pytest.mark.parametrize("way", TYPED_ZONES)
def test_typed_zone(check, way):
    assert check("z.test.zone", TYPED_ZONES[way]) == (0, RECORDS, "")


def test_text_stays_as_written(check):
    text = ("kind: DNSEndpoint\nspec: {endpoints: [{dnsName: t, recordType: TXT, "
            "targets: [1.10, no, 007, caf\u00e9]}]}")
    expected = [f't. 300 IN TXT "{word}"' for word in ("007", "1.10", "caf\\195\\169", "no")]
    assert check("a.yaml", text)[1] == check("a.yaml", text.encode("cp1252"))[1] == expected
    assert check("a.json", dnsendpoint(endpoint("t", "TXT", "\U0001f600\0")))[1] == [
        't. 300 IN TXT "\\240\\159\\152\\128\\000"']


def test_a_zone_is_named_by_its_soa_and_may_hold_any_type(check):
    text = ('z.test. 9 SOA ns a\\.b 1 1h 2 3 4\n CAA 0 issue "ca.example"\n'
            'w HTTPS 1 . alpn="h2,h3"\n TYPE65280 \\# 1 ff\n')
    assert check("db.zone", text) == (0, [
        "w.z.test. 9 IN HTTPS 1 . alpn=h2,h3", "w.z.test. 9 IN TYPE65280 \\# 1 ff",
        'z.test. 9 IN CAA 0 issue "ca.example"',
        "z.test. 9 IN SOA ns.z.test. a\\.b.z.test. 1 3600 2 3 4"], "")


@pytest.mark.parametrize("fields, line, cause", [
    ("b.test\nrecordType: A\ntargets:\n- 192.0.2.9\n- 1.2.3", 21,
     'spec.endpoints[2] (b.test.): targets[1]: "1.2.3" is not an IPv4 address'),
    ("b.test\nrecordType: AAAA\ntargets: [192.0.2.9]", 19, "is not an IPv6 address"),
    ("b.test\nrecordType: AX\ntargets: [a]", 18, 'recordType: "AX" is not a record type'),
    ("b.test\nrecordType: ANY\ntargets: [a]", 18, "is not a record type"),
    ("b.test\ntargets: [a]", 17, "recordType is missing"),
    ("b.test\nrecordType: A", 17, "targets is missing"),
    ("b.test\nrecordType: A\ntargets: []", 19, "targets is empty"),
    ("b.test\nrecordType: TXT\ntargets: [{a: b}]", 19, "a target must be text"),
    ("b.test\nrecordType: A\nrecordTTL: -1\ntargets: [192.0.2.9]", 19, 'recordTTL: "-1" is not'),
    ("b.test\nrecordType: A\nrecordTTL: 2147483648\ntargets: [192.0.2.9]", 19, "recordTTL"),
    ("b.test\nrecordType: A\nrecordTTL: 1.5\ntargets: [192.0.2.9]", 19, "recordTTL"),
    ("b.test\nrecordType: MX\ntargets: [70000 a]", 19, "not a whole number from 0 to 65535"),
    ("b.test\nrecordType: MX\ntargets: [a]", 19, "MX data must be PREFERENCE HOST, not 1 word"),
    ("b.test\nrecordType: CNAME\ntargets: [a, b]", 19, "a CNAME has one target, not 2"),
    ("b.test\nrecordType: CNAME\ntargets: [B.test.]", 19, "cannot point at itself"),
    ("b.test\nrecordType: CNAME\ntargets: [192.0.2.9]", 19, "192.0.2.9 is an address"),
    ("b.test\nrecordType: CNAME\ntargets: [a;b]", 19, "is not one record's data"),
    (f"b.test\nrecordType: TXT\ntargets: [{'x' * 64000}]", 19, "longer than 64000 bytes"),
    ("web.z.test\nrecordType: CNAME\ntargets: [a]", 19, "a CNAME can have no other record"),
    ("a..test\nrecordType: A\ntargets: [192.0.2.9]", 17, "empty label"),
    ("a.*.test\nrecordType: A\ntargets: [192.0.2.9]", 17, "must be the whole first label"),
    ("b\u00fc.test\nrecordType: A\ntargets: [192.0.2.9]", 17, "xn-- form"),
    (f"{'a' * 64}\nrecordType: A\ntargets: [192.0.2.9]", 17, "longer than 63"),
    (f"{'a.' * 1000}a\nrecordType: A\ntargets: [192.0.2.9]", 17, "longer than 253"),
    ('"a\\e[2J\\nerror: b"\nrecordType: A\ntargets: [192.0.2.9]', 17, "a\\x1b[2J\\x0aerror: b"),
], ids=lambda value: str(value)[:24])
def test_a_bad_endpoint_is_refused_alone(check, fields, line, cause):
    status, records, log = check("a.yaml", YAML + "  - dnsName: " + fields.replace("\n", "\n    "))
    assert (status, records) == (1, RECORDS)
    assert log.startswith(f"warning: a.yaml:{line}: DNSEndpoint web: ")
    assert cause in log and len(log.splitlines()) == 2


def test_json_errors_have_lines_too(check):
    text = json.dumps(json.loads(dnsendpoint(WEB, endpoint("b", "A", "bad"))), indent=1)
    line = text[:text.index('"bad"')].count("\n") + 1
    assert check("a.json", text)[2].startswith(f"warning: a.json:{line}: ")


def test_a_misspelt_field_or_kind_is_pointed_out(check):
    status, _, log = check("a.yaml", YAML.replace("recordTTL", "ttl"))
    assert status == 0 and 'a.yaml:9: DNSEndpoint web: spec.endpoints[0]: the unknown field' in log
    assert "meant to be DNSEndpoint" in check("a.yaml", YAML.replace("point\n", "points\n"))[2]
    assert check("a.yaml", "kind: ServiceMonitor\nspec: {endpoints: [{port: a}]}") == (0, [], "")
    assert "a.yaml: the file is empty" in check("a.yaml", "")[2]


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(40))


@pytest.mark.parametrize("name, text, message", [
    ("a.yaml", YAML + "  - [", "a.yaml:18: did not find expected node content"),
    ("a.yaml", YAML.replace("  name", "\tname"), "a.yaml:4: YAML is indented with spaces"),
    ("a.yaml", YAML + YAML, 'a.yaml:17: the key "apiVersion" is repeated; is a --- missing?'),
    ("a.yaml", YAML.replace("kind", "knd"), "a.yaml:1: the object has no kind"),
    ("a.yaml", YAML.replace("endpoints", "endpoint"), "spec.endpoints must be a list"),
    ("a.yaml", "a: *b", "a.yaml:1: *b names no earlier anchor"),
    ("a.yaml", "a: &a [*a]", "names no earlier anchor"),
    ("a.yaml", YAML + "# \x07\n", "a.yaml:17: control characters are not allowed"),
    ("a.yaml", "[" * 100000, "a.yaml:1: nested more than 64 deep"),
    ("a.yaml", BOMB, "aliases stand for more than 4000000 values"),
    ("a.yaml", b"\x1f\x8b\x08\0", "a.yaml: line 1 has a NUL byte"),
    ("a.yaml", YAML.encode("utf-16")[:-1], "the UTF-16 text is cut short"),
    ("a.json", json.dumps(OBJECT)[:-1], "a.json:2: did not find expected ',' or '}'"),
    ("z.test", "web IN A 192.0.2.1\n", "a zone file's name must end in .zone"),
    ("z.test.zone", ZONE + "a A 1.2.3\n", 'z.test.zone:5: a.z.test. A: "1.2.3" is not an IPv4'),
    ("z.test.zone", ZONE + "a B 1\n", 'z.test.zone:5: "B" is not a record type'),
    ("z.test.zone", ZONE + "a CAA x\n",
     "z.test.zone:5: a.z.test. CAA: CAA data must be FLAGS TAG VALUE"),
    ("z.test.zone", ZONE + "a TXT ( x\n\n", 'z.test.zone:5: a "(" is not closed'),
    ("z.test.zone", ZONE + 'a TXT "x\n', "z.test.zone:5: a quote is not closed"),
    ("z.test.zone", ZONE + "a CH TXT x\n", "only class IN"),
    ("z.test.zone", ZONE + "a SOA a b 1 1 1 1 1\n", "a SOA for a.z.test. in the zone z.test."),
    ("z.test.zone", "; nothing\n", "the zone has no records"),
    ("z.test.zone", "$ORIGIN .\nweb.z.test A 192.0.2.1\n", "this zone would be the root"),
], ids=lambda value: str(value)[-28:])
def test_a_file_that_makes_no_sense_gives_nothing(check, name, text, message):
    status, records, log = check(name, text)
    assert (status, records) == (1, []) and message in log


def test_a_record_outside_its_zone_is_refused_alone(check):
    status, records, log = check("z.test.zone", ZONE + "example.com. A 192.0.2.9\n")
    assert (status, records) == (1, RECORDS)
    assert "z.test.zone:5: example.com. is outside the zone z.test." in log


def test_a_conflict_fails_the_check(check):
    rival = dnsendpoint(endpoint("web.z.test", "A", "192.0.2.9"), name="late")
    status, records, log = check("a.yaml", f"{YAML}---\n{rival}")
    assert (status, records) == (1, RECORDS)
    assert ("a.yaml (DNSEndpoint late): web.z.test. A is not served: "
            "it conflicts with a.yaml (DNSEndpoint web)") in log


def test_an_oversized_file_is_refused_unread(tmp_path):
    with open(tmp_path / "a.yaml", "wb") as sparse:
        sparse.truncate(1 << 36)
    done = run("wirednsd", "--check", "--records", tmp_path)
    assert done.returncode == 1 and "a.yaml: the limit is 268435456 bytes" in done.stderr


def test_the_examples_are_sound(monkeypatch, tmp_path):
    monkeypatch.chdir(TOP)
    done = run("wirednsd", "--check", "--config", "manifests/examples/wirednsd.conf",
               "--state-dir", tmp_path, "--log-level", "warning")
    assert (done.returncode, done.stdout, done.stderr) == (0, "ok: 17 records, 2 zones\n", "")
