"""Keystone's tokens and Nova's list of servers, for tests that cannot wait for the real ones."""
import contextlib
import http.server
import json
import socket
import threading
import time
import urllib.parse

URL = "http://127.0.0.1:5000"


def moment(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%S.000000Z", time.gmtime(time.time() + seconds))


class Handler(http.server.BaseHTTPRequestHandler):
    def reply(self, status, body, **headers):
        text = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(text)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text)

    def describe(self, token):
        user, role = self.server.tokens[token]
        nova = {"type": "compute", "endpoints": [
            {"interface": "public", "region_id": "RegionOne", "url": f"{URL}/v2.1"}]}
        return {"token": {"user": {"name": user}, "project": {"name": "ops"},
                          "roles": [{"name": role}], "issued_at": moment(0),
                          "expires_at": moment(3600),
                          "catalog": [] if self.server.servers is None else [nova]}}

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.tokens[self.server.issued] = ("wiredns", "admin")
        self.reply(201, self.describe(self.server.issued),
                   **{"X-Subject-Token": self.server.issued})

    def do_GET(self):
        cloud, token = self.server, self.headers["X-Auth-Token"]
        url = urllib.parse.urlparse(self.path)
        cloud.asked.append(token)
        cloud.is_answering.wait()
        if status := cloud.faults.get(url.path, 0 if token in cloud.tokens else 401):
            self.reply(status, {})
        elif url.path == "/v3/auth/tokens":
            self.reply(200, self.describe(token))
        else:
            assert url.path == "/v2.1/servers/detail" and "all_tenants=1" in url.query
            self.reply(200, {"servers": cloud.servers})

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def keystone(namespace, folder, servers=None):
    """The cloud "test", for a daemon that is started with its `wrapper`. No `servers`, no Nova.

    `tokens` has a user and a role for each, a login gives `issued`, and `faults` has a status
    for each path that fails."""
    cloud = http.server.ThreadingHTTPServer(None, Handler, bind_and_activate=False)
    cloud.socket.close()
    cloud.socket = namespace.server("127.0.0.1", 5000, socket.SOCK_STREAM)
    cloud.server_activate()
    cloud.servers, cloud.tokens, cloud.issued, cloud.faults, cloud.asked = servers, {}, "a", {}, []
    cloud.is_answering = threading.Event()
    cloud.is_answering.set()
    (clouds := folder / "clouds.yaml").touch(0o600)
    clouds.write_text(json.dumps({"clouds": {"test": {"auth": {
        "auth_url": f"{URL}/v3", "username": "wiredns", "password": "secret", "project_name": "ops",
        "user_domain_name": "Default", "project_domain_name": "Default"}}}}))
    cloud.wrapper = ["env", f"OS_CLIENT_CONFIG_FILE={clouds}"]
    thread = threading.Thread(target=cloud.serve_forever, args=(0.02,))
    thread.start()
    try:
        yield cloud
    finally:
        cloud.is_answering.set()
        cloud.shutdown()
        thread.join()
        cloud.server_close()
