"""Zone transfers as dnspython reads them, and real Knot and BIND as secondaries."""
import socket

import dns.message
import dns.rdatatype
import dns.rrset

from support.guest import bundle
from support.queries import ask, framed, lines, query, rcode, receive_framed
from support.servers import running


def transfer_query(zone, key=None, since=None):
    asked = query(zone, "AXFR" if since is None else "IXFR", flags="")
    if since is not None:
        asked.authority.append(
            dns.rrset.from_text(asked.question[0].name, 0, "IN", "SOA", f". . {since} 0 0 0 0"))
    if key:
        asked.use_tsig(key)
    return asked


def read_transfer(client, asked):
    """Its records but for the last SOA, or else the rcode. Each signature is verified."""
    records, context = [], None
    while len(records) < 2 or records[-1].rdtype != dns.rdatatype.SOA:
        reply = dns.message.from_wire(receive_framed(client), keyring=asked.keyring,
                                      request_mac=asked.mac, tsig_ctx=context, multi=True,
                                      one_rr_per_rrset=True)
        assert reply.id == asked.id and reply.had_tsig == bool(asked.keyring)
        if reply.rcode():
            return rcode(reply)
        context = reply.tsig_ctx
        records += reply.answer
        if len(records) == 1:
            return lines(records)
    assert records[0] == records[-1]
    return lines(records[:-1])


def transfer(namespace, server, zone, key=None, since=None, source=None):
    asked = transfer_query(zone, key, since)
    with namespace.client(server, 53, socket.SOCK_STREAM, source, 30) as client:
        client.sendall(framed(asked.to_wire()))
        return read_transfer(client, asked)


def serial(namespace, server, zone, **options):
    return ask(namespace, server, zone, "SOA", **options).answer[0][0].serial


def is_newer(new, old):
    return 0 < (new - old) % 2**32 < 2**31


def knot_secondary(namespace, folder, address, key, primaries):
    """`primaries` has an address for each zone. It takes only a NOTIFY that is signed."""
    folder = folder / f"knot-{address}"
    folder.mkdir()
    name = key.name.to_text()
    addresses = sorted(set(primaries.values()))
    (folder / "knot.conf").write_text(
        f"server:\n  listen: {address}@53\n  rundir: {folder}\n  udp-workers: 1\n"
        f"  tcp-workers: 1\n  background-workers: 1\ndatabase:\n  storage: {folder}\n"
        f"log:\n  - target: stderr\n    any: info\n"
        f"key:\n  - id: {name}\n    algorithm: hmac-sha256\n    secret: {key.base64}\nremote:\n" +
        "".join(f"  - id: {each}\n    address: {each}\n    via: {address}\n    key: {name}\n"
                for each in addresses) + "acl:\n" +
        "".join(f"  - id: {each}\n    remote: {each}\n    action: notify\n" for each in addresses) +
        f"  - id: tests\n    action: transfer\n"
        f"template:\n  - id: default\n    storage: {folder}\nzone:\n" +
        "".join(f"  - domain: {zone}\n    master: {each}\n    acl: [{each}, tests]\n"
                for zone, each in primaries.items()))
    return running(namespace, ["knotd", "-c", folder / "knot.conf"],
                   lambda: rcode(ask(namespace, address, "other.test")) == "REFUSED")


def bind_secondary(namespace, folder, address, key, primaries):
    """The address must be on an interface."""
    root = bundle("bind")
    folder = folder / f"bind-{address}"
    folder.mkdir()
    (folder / "named.conf").write_text(
        f'options {{ directory "{folder}"; pid-file none; session-keyfile none; recursion no;\n'
        f"  dnssec-validation no; notify no;\n"
        f"  listen-on {{ {address}; }}; listen-on-v6 {{ none; }};\n"
        f"  transfer-source {address}; serial-query-rate 1000; allow-transfer {{ any; }}; }};\n"
        f"controls {{ }};\n{key.statement}" +
        "".join(f'zone "{zone}" {{ type secondary; primaries {{ {each} key {key.name}; }}; }};\n'
                for zone, each in primaries.items()))
    libraries = ":".join(map(str, (root / "usr/lib").glob("*-linux-gnu")))
    return running(namespace, ["env", f"LD_LIBRARY_PATH={libraries}", root / "usr/sbin/named",
                               "-g", "-n", "1", "-c", folder / "named.conf"],
                   lambda: rcode(ask(namespace, address, "other.test")) == "REFUSED")
