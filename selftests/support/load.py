"""A steady stream of queries, in which a lost or a wrong reply is an error."""
import contextlib
import functools
import itertools
import os
import selectors
import socket
import struct
import threading
import time

from support.net import eventually
from support.queries import data, decode, exchange, query


@contextlib.contextmanager
def steady_hits(namespace, server, name, *allowed, pause=0):
    """`allowed` has the addresses that may come, in the only order in which they may."""
    done, outcome = threading.Event(), []

    def keep_asking(client):
        wire, ahead = query(name).to_wire(), list(allowed)
        try:
            while not done.wait(pause):
                reply = decode(exchange(client, wire))
                assert data(reply) in ahead, reply
                del ahead[:ahead.index(data(reply))]
                outcome.append(True)
        except (AssertionError, OSError) as error:
            outcome.append(error)

    with namespace.client(server) as client:
        thread = threading.Thread(target=keep_asking, args=(client,))
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
    assert outcome[-1] is True and len(outcome) > 10, outcome[-1]


class Mix:
    """A hit and a miss every few milliseconds, each from a new socket, none waiting for another."""

    def __init__(self, pods, server, hit, miss_zone):
        self.pods, self.server, self.hit, self.miss_zone = pods, server, hit, miss_zone
        self.sent, self.answered = {}, set()
        self.done = threading.Event()
        self.thread = threading.Thread(target=self._run)

    def __enter__(self):
        self.thread.start()
        eventually(lambda: len(self.answered) > 20)
        return self

    def __exit__(self, *_):
        count = len(self.sent)
        eventually(lambda: len(self.sent) > count + 20)
        self.done.set()
        self.thread.join()

    def lost(self, kind):
        """When each such query was sent that got no answer, or a wrong one."""
        return [at for number, (its_kind, at) in self.sent.items()
                if its_kind == kind and number not in self.answered]

    def _send(self, selector, pod, kind):
        number = len(self.sent)
        name = self.hit if kind == "hit" else f"{os.urandom(8).hex()}.{self.miss_zone}"
        client = pod.client(self.server)
        client.send(plain_query(name, 1))
        self.sent[number] = (kind, time.monotonic())
        selector.register(client, selectors.EVENT_READ, number)

    def _receive(self, selector, seconds):
        for key, _ in selector.select(seconds):
            with key.fileobj, contextlib.suppress(ConnectionRefusedError):
                selector.unregister(key.fileobj)
                if is_answer(key.fileobj.recv(512)):
                    self.answered.add(key.data)

    def _run(self):
        with selectors.DefaultSelector() as selector:
            while not self.done.wait(0.01):
                for pod, kind in itertools.product(self.pods, ("hit", "miss")):
                    self._send(selector, pod, kind)
                self._receive(selector, 0)
            deadline = time.monotonic() + 2
            while selector.get_map() and time.monotonic() < deadline:
                self._receive(selector, 0.1)
            for key in list(selector.get_map().values()):
                key.fileobj.close()


def plain_query(name, kind):
    """Without dnspython, which takes longer than the answer does."""
    labels = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    return struct.pack("!6H", kind, 0x100, 1, 0, 0, 0) + labels + struct.pack("!BHH", 0, kind, 1)


def is_answer(wire):
    return wire[3] & 15 == 0 and wire[7] > 0


def ask_pairs(pod, server, names, at_once=50):
    """As glibc asks: A and AAAA together, from one new socket. Returns the number of answers."""
    answers = 0
    with pod.entered():
        for start in range(0, len(names), at_once):
            clients = []
            for name in names[start:start + at_once]:
                clients.append(client := socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
                client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", 5, 0))
                client.connect((server, 53))
                for wire in _pair(name):
                    client.send(wire)
            for client in clients:
                with client:
                    answers += sum(map(is_answer, {client.recv(512), client.recv(512)}))
    return answers


@functools.lru_cache(16)
def _pair(name):
    return plain_query(name, 1), plain_query(name, 28)
