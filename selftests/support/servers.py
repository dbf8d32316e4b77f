"""Other DNS servers: real Knot, and a scripted one for faults that Knot will not show."""
import contextlib
import select
import subprocess
import threading

import dns.message
import dns.rrset

from support.net import eventually
from support.queries import ask, rcode


@contextlib.contextmanager
def running(namespace, command, is_serving):
    def has_started():
        with contextlib.suppress(ConnectionRefusedError):
            return is_serving()

    process = subprocess.Popen([*namespace.prefix, *command])
    try:
        eventually(has_started, 30)
        yield process
    finally:
        process.kill()
        process.wait()


def knot(namespace, folder, address, zones):
    """`zones` has each zone's text by its name."""
    folder = folder / f"knot-{address}"
    folder.mkdir()
    config = (f"server:\n  listen: {address}@53\n  rundir: {folder}\n  udp-workers: 1\n"
              f"  tcp-workers: 1\n  background-workers: 1\n"
              f"database:\n  storage: {folder}\nlog:\n  - target: stderr\n    any: warning\n"
              f"template:\n  - id: default\n    storage: {folder}\n    journal-content: none\n"
              f"zone:\n")
    for name, text in zones.items():
        (folder / f"{name}.zone").write_text(text)
        config += f"  - domain: {name}\n"
    (folder / "knot.conf").write_text(config)
    return running(namespace, ["knotd", "-c", folder / "knot.conf"], lambda: all(
        rcode(ask(namespace, address, name, "SOA")) == "NOERROR" for name in zones))


def reply_with(asked, address="203.0.113.1", ttl=60):
    reply = dns.message.make_response(asked)
    reply.answer.append(dns.rrset.from_text(asked.question[0].name, ttl, "IN", "A", address))
    return reply


@contextlib.contextmanager
def scripted(namespace, address, script, port=53):
    """`script(query, sender)` returns the datagrams to send back. Yields what was asked."""
    heard, done = [], threading.Event()

    def serve(server):
        while not done.is_set():
            if select.select([server], [], [], 0.02)[0]:
                wire, sender = server.recvfrom(65535)
                heard.append((dns.message.from_wire(wire), sender))
                for reply in script(*heard[-1]):
                    server.sendto(reply if isinstance(reply, bytes) else reply.to_wire(), sender)

    with namespace.server(address, port) as server:
        thread = threading.Thread(target=serve, args=(server,))
        thread.start()
        try:
            yield heard
        finally:
            done.set()
            thread.join()


def unbound(namespace, folder, address, records, tls=None, forward_to=None):
    """Serves `records` and denies all else, on port 53, and with a certificate and key on 853."""
    text = (f"server:\n  interface: {address}@53\n  username: ''\n  chroot: ''\n  pidfile: ''\n"
            f"  directory: {folder}\n  use-syslog: no\n  verbosity: 0\n  module-config: iterator\n"
            f"  access-control: 0.0.0.0/0 allow\n  do-not-query-localhost: no\n"
            f"  tcp-idle-timeout: 2000\n  local-zone: ready. static\n"
            f"  local-zone: test. nodefault\n")
    if tls:
        text += (f"  interface: {address}@853\n  tls-service-pem: {tls[0]}\n"
                 f"  tls-service-key: {tls[1]}\n")
    if forward_to:
        text += f"forward-zone:\n  name: .\n  forward-addr: {forward_to}\n"
    else:
        text += "  local-zone: . static\n" + "".join(
            f"  local-data: '{record}'\n" for record in (". 60 SOA a. b. 1 1 1 1 60", *records))
    (path := folder / f"unbound-{address}.conf").write_text(text)
    return running(namespace, ["unbound", "-d", "-c", path],
                   lambda: rcode(ask(namespace, address, "x.ready")) == "NXDOMAIN")
