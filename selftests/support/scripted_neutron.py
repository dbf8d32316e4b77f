"""Keystone and Neutron as Debian's were seen to reply, for faults and sizes that those lack."""
import contextlib
import http.server
import json
import socket
import threading
import urllib.parse

PORT = 5000
URL = f"http://127.0.0.1:{PORT}"
ELSEWHERE = "127.0.0.2"  # where its `next` links lead
TOKEN = "gAAAAAB-scripted"
TAP = "tap00000000-00"


def port(number, name, project="blue", network="web", address="10.0.0.5", **more):
    return {"id": f"{number:08x}-0000-4000-8000-{number:012x}", "project_id": project,
            "network_id": network, "mac_address": "fa:16:3e:d4:e8:1a", "status": "DOWN",
            "device_owner": "compute:nova", "binding:host_id": "", "dns_name": name,
            "fixed_ips": [{"subnet_id": network, "ip_address": address}], "dns_domain": "",
            "dns_assignment": [{"ip_address": address, "hostname": name,
                                "fqdn": f"{name}.cloud.test."}],
            "created_at": "2026-12-30T11:55:08Z", **more}


def add_network(lists, name, project="blue", gateway="10.0.0.1", **more):
    lists["networks"].append({"id": name, "project_id": project, "subnets": [name],
                              "dns_domain": "", "provider:physical_network": None, **more})
    lists["subnets"].append({"id": name, "cidr": "10.0.0.0/24", "gateway_ip": gateway,
                             "dns_nameservers": []})


def cloud():
    lists = {"networks": [], "subnets": [], "floatingips": [], "ports": [
        port(0, "db"), port(1, "", address="10.0.0.2", device_owner="network:dhcp"),
        port(2, "web", address="10.0.0.6")]}
    add_network(lists, "web", dns_domain="blue.test.")
    return lists


class Handler(http.server.BaseHTTPRequestHandler):
    def reply(self, status, body):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("X-Subject-Token", TOKEN)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(body)

    def token(self):
        return {"token": {
            "issued_at": "2026-12-30T11:55:04.000000Z", "expires_at": "2026-12-30T12:55:04.000000Z",
            "user": {"name": "dns"}, "project": {"name": "service"}, "roles": [{"name": "admin"}],
            "catalog": [{"type": "network", "endpoints": [
                {"interface": interface, "region_id": region, "url": f"{self.server.url}/{path}/"}
                for interface, region, path in [("public", "Two", "wrong"),
                                                ("internal", "One", "wrong"),
                                                ("internal", "Two", "networking")]]}]}}

    def do_POST(self):
        self.server.logins.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.reply(201, self.token())

    def do_GET(self):
        api, url = self.server, urllib.parse.urlparse(self.path)
        query, plural = dict(urllib.parse.parse_qsl(url.query)), url.path.rpartition("/v2.0/")[2]
        if url.path == "/v3/auth/tokens":
            return self.reply(200, self.token())
        if not url.path.startswith("/networking/") or plural not in api.lists:
            return self.reply(404, {"NeutronError": {"type": "HTTPNotFound"}})
        size = min(api.page_size, int(query["limit"]))
        page = sorted((each for each in api.lists[plural] if each["id"] > query.get("marker", "")),
                      key=lambda each: each["id"])[:size]
        links = [{"rel": "next", "href": f"http://{ELSEWHERE}:{PORT}{self.path}"}]
        body = json.dumps({plural: page, f"{plural}_links": links * (len(page) == size)}).encode()
        fault = api.fault
        self.reply(*fault(body) if fault and "marker" in query else (200, body))

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(namespace, lists, tls=None):
    """`fault(body)`, if set, makes the status and the body of each page but a list's first."""
    api = http.server.HTTPServer(None, Handler, bind_and_activate=False)
    api.socket.close()
    api.socket = namespace.server("127.0.0.1", PORT, socket.SOCK_STREAM)
    if tls:
        api.socket = tls.wrap_socket(api.socket, server_side=True)
    api.server_activate()
    api.url = URL.replace("http", "https") if tls else URL
    api.lists, api.logins, api.fault, api.page_size = lists, [], None, 2
    thread = threading.Thread(target=api.serve_forever, args=(0.02,))
    thread.start()
    try:
        yield api
    finally:
        api.shutdown()
        thread.join()
        api.server_close()
