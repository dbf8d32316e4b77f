"""Whoever served an address before wiredns. Its one answer shows that a query got there."""
import contextlib
import select
import socket
import threading

import dns.message

from support.queries import ask, data, framed, rcode, receive_framed
from support.servers import reply_with, scripted

FORMER = ["203.0.113.99"]


def former_reply(asked):
    return reply_with(asked, FORMER[0])


@contextlib.contextmanager
def former_server(namespace, address, port=53):
    """Over UDP and TCP. Yields what was asked over UDP."""
    done = threading.Event()

    def serve(sockets):
        while not done.is_set():
            for ready in select.select(sockets, [], [], 0.02)[0]:
                if ready is sockets[0]:
                    sockets.append(ready.accept()[0])
                    continue
                try:
                    asked = dns.message.from_wire(receive_framed(ready))
                    ready.sendall(framed(former_reply(asked).to_wire()))
                except (EOFError, OSError):
                    sockets.remove(ready)
                    ready.close()
        for each in sockets:
            each.close()

    namespace.ip(f"address replace {address} dev lo nodad")
    listener = namespace.server(address, port, socket.SOCK_STREAM)
    listener.listen()
    thread = threading.Thread(target=serve, args=([listener],))
    thread.start()
    try:
        with scripted(namespace, address, lambda asked, _: [former_reply(asked)], port) as heard:
            yield heard
    finally:
        done.set()
        thread.join()


def outcome(namespace, server, name, kind="A", **options):
    """The answer's data, or else its rcode; None if there is no reply in time."""
    try:
        reply = ask(namespace, server, name, kind, **options)
    except (TimeoutError, ConnectionError, EOFError):
        return None
    return data(reply) or rcode(reply)
