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

    def is_serving():
        with contextlib.suppress(ConnectionRefusedError):
            return all(rcode(ask(namespace, address, name, "SOA")) == "NOERROR" for name in zones)

    process = subprocess.Popen(namespace.prefix + ["knotd", "-c", folder / "knot.conf"])
    try:
        eventually(is_serving)
        yield
    finally:
        process.kill()
        process.wait()


def reply_with(asked, address="203.0.113.1"):
    reply = dns.message.make_response(asked)
    reply.answer.append(dns.rrset.from_text(asked.question[0].name, 60, "IN", "A", address))
    return reply


@contextlib.contextmanager
def scripted(namespace, address, script):
    """`script(query, sender)` returns the datagrams to send back. Yields what was asked."""
    heard, done = [], threading.Event()

    def serve(server):
        while not done.is_set():
            if select.select([server], [], [], 0.02)[0]:
                wire, sender = server.recvfrom(65535)
                heard.append((dns.message.from_wire(wire), sender))
                for reply in script(*heard[-1]):
                    server.sendto(reply if isinstance(reply, bytes) else reply.to_wire(), sender)

    with namespace.server(address) as server:
        thread = threading.Thread(target=serve, args=(server,))
        thread.start()
        try:
            yield heard
        finally:
            done.set()
            thread.join()
