"""A client of --admin."""
import contextlib
import http.client
import json
import socket
import typing

TOKEN = "0123456789abcdef-a-test's-own"
PORT = 8082


class Reply(typing.NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Admin:
    """Start the daemon with its `flags`. `tls` is an ssl.SSLContext."""

    def __init__(self, namespace, folder, address="127.0.0.1", port=PORT, tls=None):
        self.namespace, self.address, self.port, self.tls = namespace, address, port, tls
        self.token_file = folder / "admin-token"
        self.token_file.touch(0o600)
        self.token_file.write_text(TOKEN + "\n")
        self.url = f"{'https' if tls else 'http'}://{address}:{port}"
        self.flags = ["--admin", f"{address}:{port}", "--admin-token-file", self.token_file]

    def connect(self):
        client = self.namespace.client(self.address, self.port, socket.SOCK_STREAM)
        client.settimeout(30)
        return self.tls.wrap_socket(client, server_hostname=self.address) if self.tls else client

    def request(self, method, path, body=None, headers=None, token=TOKEN):
        """A body that is not text or bytes is sent as JSON."""
        sent = {"X-Auth-Token": token} if token else {}
        if body is not None:
            sent["Content-Type"] = 'application/json; charset="UTF-8"'
            body = body if isinstance(body, (str, bytes)) else json.dumps(body)
        connection = http.client.HTTPConnection(self.address, self.port)
        connection.sock = self.connect()
        with contextlib.closing(connection):
            connection.request(method, path, body, {**sent, **(headers or {})})
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read().decode())
