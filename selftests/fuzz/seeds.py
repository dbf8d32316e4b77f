"""Writes each target's first inputs into the folder that is named."""
import json
import pathlib
import random
import struct
import sys
import time
import uuid

import dns.edns
import dns.message
import dns.rrset
import dns.update
import yaml

from support.random_records import FORMS, Words

HERE = pathlib.Path(__file__).parent
EXAMPLES = HERE.parents[1] / "manifests/examples"
FILES = [path.read_text() for path in (HERE / "objects.yaml", *sorted(EXAMPLES.rglob("*.yaml")))]
OBJECTS = [each for text in FILES for each in yaml.safe_load_all(text) if each]
RECORDS = ["A 192.0.2.1", "AAAA ::1", "MX 1 a.example.", "SRV 1 2 3 a.example.", 'TXT "a" "b"',
           'NAPTR 1 2 "u" "s" "!a!b!" .', 'CAA 0 issue "a"', "DS 1 8 1 " + "ab" * 20,
           "HTTPS 1 . alpn=h2 port=1", "NSEC a.example. A MX", r"TYPE999 \# 2 abcd",
           "RRSIG A 8 2 60 20300101000000 20200101000000 1 example. YWJj", "PTR a.example."]
ON_A_NODE, *POLICIES = yaml.safe_load_all((HERE / "policies.yaml").read_text())
SERVICE = json.dumps(OBJECTS[0])
ENDPOINT = {"dnsName": "w.z.test", "recordType": "A", "targets": ["10.0.0.1"], "recordTTL": 5}
COMMANDS = """
record add: name=a.z.test type=MX data=1_b.z.test ttl=5; record show: name=z.test
record add: name=a.z.test type=A data=10.0.0.1; record del: name=a.z.test type=A data=10.0.0.1
vdns add: name=v domain=v.test next=@host external=on order=fixed; vdns set: name=v ttl=1
ipam add: name=i mode=virtual vdns=v; network add: name=n ipam=i subnet=10.0.0.0/24,fd00::/64
vm add: name=m network=n address=10.0.0.5 mac=02:00:00:00:00:01; vm show: network=n
floating-ip add: address=10.0.0.9 network=n vm=m; floating-ip del: address=10.0.0.9; vm del: name=m
record add: name=d type=NS data=10.0.0.7 vdns=v; query: name=a.d.v.test type=A vdns=v
linklocal add: name=l address=10.1.1.1; linklocal del: name=l; vdns del: name=v
trace: client=10.0.0.0/8 rcode=NXDOMAIN name=a view=v dev=lo end=on; top: cursor=1
status: ; stats show: ; problem show: ; upstream show: ; link show: iface=lo; shadow show: a=b
cache show: name=test; cache flush: name=test; map dump: name=a; bypass on: ; bypass off: a=b
link detach: iface=a*; link attach: iface=none hook=bad
"""


def queries():
    for name, kind in (("www", "A"), ("a.moved", "AAAA"), ("a.child", "NS"), ("out", "TXT"),
                       ("loop", "ANY"), ("", "MX"), ("no", "SOA")):
        for options in (None, [dns.edns.ECSOption("10.0.0.0", 8)]):
            yield dns.message.make_query(f"{name}.z.test".strip("."), kind, options=options,
                                         id=1).to_wire()
    for text in RECORDS:
        update = dns.update.UpdateMessage("z.test", id=1)
        update.present("a", "A", "192.0.2.1")
        update.absent("b", "TXT")
        update.replace("a", 60, *text.split(" ", 1))
        update.delete("b", "MX", "1 a")
        yield update.to_wire()
    # Its signature is well formed, but has no key here.
    yield (b"\0\1\0\0\0\1\0\0\0\0\0\1\1z\4test\0\0\1\0\1\xc0\x0c\0\xfa\0\xff\0\0\0\0\0\x15"
           b"\1h\0\0\0\0\0\0\1\1\x2c\0\2ab\0\1\0\0\0\0")


def replies():
    def record(name, text):
        return dns.rrset.from_text(name, 60, "IN", *text.split(" ", 1))

    for text in [*RECORDS, None]:
        reply = dns.message.make_response(dns.message.make_query(
            "www.d.example", text.split()[0] if text else "A", use_edns=0, id=1))
        reply.answer = [record("d.example.", "DNAME example."),
                        record("www.d.example.", "CNAME www.example."),
                        *([record("www.example.", text)] if text else [])]
        reply.authority = [record("example.", "NS a.example." if text else "SOA a. b. 1 2 3 4 5")]
        reply.additional = [record("a.example.", "A 192.0.2.2")]
        reply.use_edns(0, options=[dns.edns.GenericOption(15, b"\0\3why")] * (not text))
        yield reply.to_wire()


def longest_replies():
    """One record of many fields, and many records."""
    for kind, count in ((16, 1), (55, 1), (47, 1), (65, 1), (1, 4000)):
        asked = dns.message.make_query("a.example", kind, id=1).to_wire()
        length = (65535 - len(asked)) // count - 12
        yield (struct.pack("!6H", 1, 0x8180, 1, count, 0, 0) + asked[12:] +
               (struct.pack("!HHHIH", 0xc00c, kind, 1, 60, length) + bytes(length)) * count)


def rdata():
    words = Words(random.Random(0))
    for kinds, forms in FORMS.items():
        for form in forms:
            yield f"{kinds.split()[0]} {words.fill(form)}"


def saved_caches():
    for number, wire in enumerate(replies()):
        expiry = int((time.time() + (3000 if number % 3 else -10)) * 1000)
        yield b"".join(struct.pack("!IIIQH", 0, flags, 60, expiry, len(wire)) + wire
                       for flags in (0, 7))


def requests(line):
    for name, _, words in (each.strip().partition(":") for each in line.split(";")):
        yield json.dumps({"command": name, "arguments": dict(
            word.replace("_", " ").split("=") for word in words.split())})


def kubeconfigs():
    def named(kind, entry):
        return {f"{kind}s": [{"name": "a", kind: entry}]}

    context = {"current-context": "a", **named("context", {"cluster": "a", "user": "a"})}
    plugin = {"apiVersion": "v1", "command": "./none", "args": ["a"], "provideClusterInfo": True,
              "env": [{"name": "A", "value": "b"}], "installHint": "c", "interactiveMode": "Never"}
    for cluster in ({"server": "https://[10.96.0.1]:443/a/", "certificate-authority": "ca",
                     "proxy-url": "http://[::1]:1", "tls-server-name": "a.test", "extensions": [
                         {"name": "client.authentication.k8s.io/exec", "extension": {"a": 1}}]},
                    {"server": "http://localhost", "insecure-skip-tls-verify": True}):
        for user in ({"token": "a"}, {"tokenFile": "/a"}, {"exec": plugin}, {"as": "a"},
                     {"client-certificate": "a", "client-key-data": "LS0tLS1CRUdJTiBY"}):
            yield "\0".join((yaml.safe_dump({**context, **named("cluster", cluster)}),
                             json.dumps(named("user", user)), "-----BEGIN X"))


def api_calls():
    def path(name, kind, key):
        space = uuid.uuid5(uuid.NAMESPACE_DNS, "vdns.wiredns.io")
        return f"/{name}/{uuid.uuid5(space, f'{kind} {key}')}"

    server, ipam = path("virtual-DNS", "VirtualDNS", "d:s"), path("network-ipam", "NetworkIPAM",
                                                                  "d:p:i")
    mgmt = {"ipam_dns_method": "tenant-dns-server", "ipam_dns_server": {
        "virtual_dns_server_name": "d:s", "tenant_dns_server_address": {"ip_address": ["::1"]}},
        "dhcp_option_list": {"dhcp_option": [{"dhcp_option_name": "15", "dhcp_option_value": "a"}]}}
    first = ("POST /virtual-DNSs", {"virtual-DNS": {"fq_name": ["d", "s"], "virtual_DNS_data": {
        "domain_name": "s.test", "soa_record": {"negative_cache_ttl_seconds": 1}}}})
    for calls in (
            [("POST /virtual-DNS-records", {"virtual-DNS-record": {
                "fq_name": ["d", "s", "r"], "wiredns": {"external": False},
                "virtual_DNS_record_data": {"record_name": "a", "record_type": "MX",
                                            "record_data": "b", "record_mx_preference": 1}}}),
             ("GET /virtual-DNS-records?detail=true&page_limit=1&filters=name==1", {}),
             ("GET /Snh_ShowVirtualDnsRecords?x=d:s", {}), (f"DELETE {server}?recursive=true", {})],
            [("POST /v2.0/ipams", {"ipam": {"fq_name": ["d", "p", "i"], "mgmt": mgmt}}),
             (f"PUT {ipam}", {"network-ipam": {"virtual_DNS_refs": [{"to": ["d", "s"]}]}}),
             ("POST /ref-update", {"type": "network-ipam", "uuid": ipam[-36:],
                                   "operation": "DELETE", "ref-type": "virtual-DNS",
                                   "ref-uuid": server[-36:]}),
             ("GET /v2.0/ipams?limit=1", {}), (f"DELETE {ipam}", {})],
            [("POST /fqname-to-id", {"type": "domain", "fq_name": ["d"]}),
             ("POST /list-bulk-collection", {"type": "domain", "fields": "virtual_DNSs"}),
             ("POST /id-to-fqname", {"uuid": server[-36:]}), (f"GET {server}", {})]):
        yield "\n".join(f"API {target} {json.dumps(body)}" for target, body in (first, *calls))


SEEDS = {
    "rdata": rdata(),
    "query": queries(), "reply": [*replies(), *longest_replies()],
    "cache_file": saved_caches(),
    "kubeconfig": kubeconfigs(),
    "openstack": ["""{"auth": {"auth_url": "http://a/v3", "username": "a", "password": "b",
"project_name": "c"}, "regions": [{"name": "r"}], "network_endpoint_override": "http://b",
"networks": [{"id": "n", "project_id": "p", "subnets": ["s"], "dns_domain": "n.test."}],
"subnets": [{"id": "s", "cidr": "10.0.0.0/24", "gateway_ip": "10.0.0.1", "dns_nameservers": [""]}],
"floatingips": [{"id": "f", "project_id": "p", "floating_ip_address": "192.0.2.1",
"dns_name": "w", "dns_domain": "f.test."}],
"ports": [{"id": "a", "project_id": "p", "network_id": "n", "dns_name": "a", "status": "ACTIVE",
"binding:host_id": "host", "fixed_ips": [{"subnet_id": "s", "ip_address": "10.0.0.5"}],
"dns_assignment": [{"hostname": "a", "fqdn": "a.c.test.", "ip_address": "10.0.0.5"}]},
{"id": "d", "network_id": "n", "device_owner": "network:dhcp",
"fixed_ips": [{"subnet_id": "s", "ip_address": "10.0.0.2"}]}]}"""],
    "blocklist": ["# a list\nads.test\n*.a.b.test # why\n.c.test.\n0.0.0.0 d.test\n"],
    "hosts": ["127.0.0.1 localhost\nfe80::1%lo0 a # b\n10.0.0.1\tc.test c *.d\n0.0.0.0 e\n"],
    "zone": [(EXAMPLES / "corp.test.zone").read_text(), "a A 10.0.0.1".encode("utf-16"),
             "$TTL 1h\n$ORIGIN z.test.\n@ IN SOA a b ( 1 2 3 4 5 ) ; c\n*.d 5 DNAME e\\.\\065",
             "@ SOA ns.z.test. b 1 2 3 4 5\n$INCLUDE i s\n1 PTR a\n\0\0#ns A 10.0.0.1\n",
             '$GENERATE 1-9/2 a${1,3,n} 5 IN TXT "\\"$ $$\\" ${-1,2,x}"\n',
             *(f"a {text}" for text in RECORDS)],
    "objects": [*FILES, *map(json.dumps, OBJECTS), "a: &a {kind: List}\n<<: *a\nitems: [*a]"],
    "api_stream": [*map(json.dumps, OBJECTS), json.dumps({"items": OBJECTS[:2], "metadata": {}})],
    "template": [f"{text}\0{SERVICE}" for text in (
        '{{.Name}}.{{index .Labels "a" | toLower | replace "a" "b"}},{{printf "%5s%d" .Kind 1}}',
        '{{range $i, $p := .Spec.Ports}}{{if and (gt $p.Port 1) (not $i)}}{{len $p.Name}}'
        '{{else if eq 1 2}}{{end}}{{end}}',
        '{{- with $x := fromJson "[1]" -}}{{/* c */}}{{print $x (hasKey $.Labels `a`)}}{{end}}'
        '{{isIPv4 .Spec.ClusterIP}}{{trimPrefix .Namespace "d" | trim}}{{isSource . "service"}}')],
    "selector": [f'{text}\0{{"a": "b", "g": "2"}}' for text in (
        "a=b,c in (d, e),!f,g>1,h!=i,j notin (k),x.y/z==1",
        '{"matchLabels": {"a": "b"}, "matchExpressions": '
        '[{"key": "g", "operator": "In", "values": ["2"]}]}')],
    "policy": [json.dumps([each, *ON_A_NODE]).encode() + b"\0" + edits
               for each in POLICIES for edits in (b"", b"\x50", b"\x9d\xfe\xf3")],
    "etcd_reply": [bytes.fromhex(each) for each in (
        "00000000160a021802120c0a01611002180220012a016218012001",
        "00000000140a0218035a0e120c0a01611002180320022a0163", "00000000070a021803120174")],
    "leases": ["0 02:00:00:00:00:0A 10.0.0.5 m 01:02\nduid 00:01\n1 02:00:00:00:00:0b 10.0.0.6 *\n"
               "99999999999 7 fd00::5 m 00:01\n",
               "0 02:00:00:00:00:0a 10.0.0.5 m ff:00:00:00:07:00:04:01\n0 7 fd00::5 m 00:04:01\n"
               "0 8 fd00::6 m 00:03:00:01:02:00:00:00:00:0a\n",
               json.dumps([{"mac-address": "02:00:00:00:00:0a", "ip-address": address,
                            "expiry-time": 99999999999} for address in ("10.0.0.5", "fd00::5")])],
    "libvirt": ["""<a><network><name>n</name><bridge name='b'/>
<domain name='n.test' localOnly='yes'/>
<dns><txt name='t' value='a,"'/><srv service='s' protocol='tcp' target='h' port='1'/>
<forwarder domain='f.test'/><host ip='10.0.0.9'><hostname>h</hostname></host></dns>
<ip address='10.0.0.1' netmask='255.0.0.0'><dhcp><host mac='02:00:00:00:00:0a' ip='10.0.0.5'/>
</dhcp></ip><ip address='fd00::1' prefix='64'/>
<lease mac='02:00:00:00:00:0a' ip='fd00::5' name='l' expiry='9'/></network>
<domain><name>d</name><interface type='bridge'><mac address='02:00:00:00:00:0a'/>
<source bridge='b'/><ip address='10.0.0.6'/></interface><interface type='network'>
<mac address='02:00:00:00:00:0b'/><source network='n'/><vlan><tag id='1'/></vlan></interface>
</domain></a>"""],
    "corefile": [""".:53 {
  kubernetes cluster.local in-addr.arpa { pods verified\n ttl 30\n fallthrough }
  rewrite name suffix "a.test" b.cluster.local # c
  hosts { 10.0.0.1 a.cluster.local }
  template IN A cluster.local
  forward . /etc/resolv.conf
  import x
}
(snippet) { autopath @kubernetes }
dns://a.test:53, b.test { forward . {$UP} }""", r""". {
  import other
  acl { allow type A net 10.0.0.0/8
        block }
  rewrite name regex ^(a|b)\.([^.]+)\.svc\.cluster\.local\.?$ c
  hosts /etc/coredns/other {$A} { fallthrough }
  cache 30 { disable denial a.test }
}
10.0.0.0/12 { view v { expr incidr(client_ip(), '10.0.0.0/8') } }""" + "\f10.0.0.1 a.test"],
    "control": [*("\n".join(requests(line)) for line in COMMANDS.strip().splitlines()),
                *api_calls(),
                *(f"POST {json.dumps(body)}" for body in (
                    [ENDPOINT], {"create": [ENDPOINT]}, {"delete": [ENDPOINT]},
                    {"updateOld": [ENDPOINT], "updateNew": [{**ENDPOINT, "setIdentifier": "a"}]}))]}

for target, seeds in SEEDS.items():
    (folder := pathlib.Path(sys.argv[1], target)).mkdir(parents=True)
    for number, seed in enumerate(seeds):
        (folder / str(number)).write_bytes(seed if isinstance(seed, bytes) else seed.encode())
