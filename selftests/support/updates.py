"""UPDATE requests, by dnspython and by real nsupdate."""
import concurrent.futures
import socket
import subprocess

import dns.message
import dns.name
import dns.rdata
import dns.rrset
import dns.update

from support.queries import exchange, rcode
from support.tsig import Key

KEY = Key("ddns")
DHCID = "DHCID AAIBY2/AuCccgoJbsaxcQc9TUapptP69lOjxfNuVAA2kjEA="
# The section and the class of each of nsupdate's verbs, with no data and with data.
FORMS = {"yx": (1, "ANY", "IN"), "nx": (1, "NONE", "NONE"), "add": (2, "IN", "IN"),
         "del": (2, "ANY", "NONE")}


def update(zone, script, key=KEY):
    """`script` has `VERB NAME [TTL] [TYPE [DATA]]` between semicolons. An addition's TTL is 60."""
    origin = dns.name.from_text(zone)
    message = dns.update.UpdateMessage(zone, keyring=key)
    for line in filter(None, script.split(";")):
        verb, name, *rest = line.split()
        ttl = int(rest.pop(0)) if rest and rest[0].isdigit() else 60 * (verb == "add")
        kind, data = (rest or ["ANY"])[0], " ".join(rest[1:])
        section, *classes = FORMS[verb]
        rrset = dns.rrset.RRset(dns.name.from_text(name, origin), 1, dns.rdatatype.from_text(kind),
                                deleting=dns.rdataclass.from_text(classes[bool(data)]))
        if data:
            rrset.add(dns.rdata.from_text("IN", kind, data, origin, relativize=False), ttl)
        if rrset.deleting == dns.rdataclass.IN:
            rrset.deleting = None
        message.sections[section].append(rrset)
    return message


class Updater:
    def __init__(self, namespace, server, zone, key=KEY):
        self.namespace, self.server, self.zone, self.key = namespace, server, zone, key

    def exchange(self, message, tcp=False):
        """The reply to a signed request must be signed, though BIND's FORMERR is not."""
        kind = socket.SOCK_STREAM if tcp else socket.SOCK_DGRAM
        with self.namespace.client(self.server, kind=kind, seconds=30) as client:
            wire = exchange(client, message.to_wire(max_size=65535))
        reply = dns.message.from_wire(wire, keyring=message.keyring, request_mac=message.mac)
        assert message.is_response(reply)
        assert reply.had_tsig == bool(message.keyring) or rcode(reply) == "FORMERR"
        return reply

    def __call__(self, script, zone=None, tcp=False):
        return rcode(self.exchange(update(zone or self.zone, script, self.key), tcp))

    def cause(self, script, zone=None):
        """The rcode, and the text of the Extended DNS Error."""
        message = update(zone or self.zone, script, self.key)
        message.use_edns(0)
        reply = self.exchange(message, tcp=True)
        return rcode(reply) + "".join(f": {each.to_wire()[2:].decode()}" for each in reply.options)


def nsupdate(namespace, server, *lines, options=()):
    """Returns what it says, which is nothing on success."""
    done = subprocess.run([*namespace.prefix, "nsupdate", *map(str, options)], text=True,
                          input="\n".join((f"server {server}", *lines, "send\n")),
                          capture_output=True, timeout=60)
    assert bool(done.returncode) == bool(done.stderr), done
    return done.stderr.strip()


def race(senders, rounds):
    """All want the same new name at once, as two DHCP servers may. Exactly one gets it."""
    def claim(number, name):
        return senders[number](f"nx {name}; add {name} A 10.9.0.{number}; add {name} {DHCID}")

    with concurrent.futures.ThreadPoolExecutor(len(senders)) as pool:
        for name in map("race{}".format, range(rounds)):
            codes = list(pool.map(claim, range(len(senders)), [name] * len(senders)))
            assert sorted(codes) == ["NOERROR"] + ["YXDOMAIN"] * (len(senders) - 1)
            winner = codes.index("NOERROR")
            assert senders[0](f"yx {name} A 10.9.0.{winner}; del {name}") == "NOERROR"


# Each request in turn, and its rcode. BIND gives the same.
RFC_2136 = [
    ("", "NOERROR"),
    (f"nx a; add a A 10.0.1.1; add a A 10.0.1.2; add a {DHCID}; add x.empty TXT x", "NOERROR"),
    ("nx a", "YXDOMAIN"), ("yx b", "NXDOMAIN"), ("yx empty", "NXDOMAIN"), ("nx empty", "NOERROR"),
    ("nx A A", "YXRRSET"), ("yx a AAAA", "NXRRSET"), ("yx a A; nx a AAAA; yx @ SOA", "NOERROR"),
    ("yx a A 10.0.1.1", "NXRRSET"), ("yx a A 10.0.1.2; yx a A 10.0.1.1", "NOERROR"),
    ("yx a A 10.0.1.1; yx a A 10.0.1.2; yx a A 10.0.1.3", "NXRRSET"),
    ("yx a A 10.0.1.9; nx a", "YXDOMAIN"),
    ("add *.w A 10.0.1.3; add c CNAME A", "NOERROR"), ("nx any.w; nx c A; yx c CNAME a", "NOERROR"),
    ("yx b; add b A 10.0.1.4", "NXDOMAIN"),
    ("add b A 10.0.1.4; add b.other. A 10.0.1.4", "NOTZONE"),
    ("yx b.other.", "NOTZONE"), ("add b A 10.0.1.4; del a 5 A 10.0.1.1; add b AXFR", "FORMERR"),
    ("nx a A 10.0.1.1", "FORMERR"), ("add b ANY", "FORMERR"), ("add b A", "FORMERR"),
    ("nx b", "NOERROR"),
    ("add c A 10.0.1.5; add a CNAME c; add @ CNAME c; del b; del a AAAA", "NOERROR"),
    ("nx c A; nx a CNAME; nx @ CNAME; add c CNAME b", "NOERROR"),
    ("yx c CNAME b; del c; add c A 10.0.1.5; del a A 10.0.1.1; add a 0 A 10.0.1.6", "NOERROR"),
    ("yx c A 10.0.1.5; yx a A 10.0.1.2; yx a A 10.0.1.6; add @ TXT top", "NOERROR"),
    ("del @; del @ SOA; del @ NS", "NOERROR"), ("yx @ SOA; yx @ NS; nx @ TXT", "NOERROR"),
    ("add gone A 10.0.1.7; del gone; del a; del c; del *.w; del x.empty", "NOERROR"),
    ("nx gone; nx a; nx c; nx *.w", "NOERROR"),
]


def check_rfc_2136(send):
    assert [(script, send(script)) for script, _ in RFC_2136] == RFC_2136
