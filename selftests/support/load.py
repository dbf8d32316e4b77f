"""A steady stream of queries, in which a lost or a wrong reply is an error."""
import contextlib
import threading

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
