"""Contrail's config API, which no package has, and one small cloud in its JSON."""
import contextlib
import http.server
import json
import socket
import threading
import urllib.parse

URL = "http://127.0.0.1:8082"
INTERFACE = "0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9"
VM = "7c9e6679-7425-40de-944b-e07fc1f90ae7"
TAP = "tap0a1b2c3d-4e"
TYPES = ["virtual-DNS", "virtual-DNS-record", "network-ipam", "virtual-network", "instance-ip",
         "floating-ip", "virtual-machine", "virtual-machine-interface", "global-vrouter-config"]


def named(name, uuid=None, **properties):
    return {"fq_name": name.split(":"), "uuid": uuid or f"id-{name}", **properties}


def refs(made, **attr):
    return [{"to": made["fq_name"], "uuid": made["uuid"], "attr": attr or None}]


def record(name, kind, data, **more):
    return named(f"default-domain:vdns1:{kind}-{name}", virtual_DNS_record_data={
        "record_name": name, "record_type": kind, "record_class": "IN", "record_data": data,
        "record_ttl_seconds": 1000, **more})


def cloud(display_name=VM):
    """Under OpenStack a VM has only its UUID. Contrail's other clients may give it a name."""
    server = named("default-domain:vdns1", virtual_DNS_data={
        "domain_name": "corp.test", "dynamic_records_from_client": True, "record_order": "fixed",
        "default_ttl_seconds": 2000, "reverse_resolution": True, "external_visible": True,
        "next_virtual_DNS": None, "floating_ip_record": "vm-name-tenant-name"})
    ipam = named("default-domain:admin:ipam1", virtual_DNS_refs=refs(server), network_ipam_mgmt={
        "ipam_dns_method": "virtual-dns-server",
        "ipam_dns_server": {"virtual_dns_server_name": "default-domain:vdns1"}})
    inner, public = (named(name, network_ipam_refs=refs(ipam, ipam_subnets=[
        {"subnet": {"ip_prefix": prefix, "ip_prefix_len": 24}, "addr_from_start": True}]))
        for name, prefix in (("default-domain:shop:inner", "10.0.0.0"),
                             ("default-domain:admin:public", "192.0.2.0")))
    vm = named(VM, VM, display_name=display_name)
    interface = named(f"default-domain:shop:{INTERFACE}", INTERFACE, virtual_machine_refs=refs(vm),
                      virtual_network_refs=refs(inner))
    return dict(zip(TYPES, [
        [server],
        [record("host1", "A", "1.2.3.4"), record("www", "CNAME", "web"),
         record("corp.test", "MX", "mail", record_mx_preference=10),
         record("10.0.0.9", "PTR", "host1"), record("six", "AAAA", "fd00::6")],
        [ipam], [inner, public],
        [named(address, instance_ip_address=address, instance_ip_secondary=address != "10.0.0.5",
               virtual_machine_interface_refs=refs(interface))
         for address in ("10.0.0.5", "10.0.0.6")],
        [named("default-domain:admin:public:pool:one", floating_ip_address="192.0.2.7",
               virtual_machine_interface_refs=refs(interface))],
        [vm], [interface],
        [named("global:vrouter", linklocal_services={"linklocal_service_entry": [
            {"linklocal_service_name": "metadata", "linklocal_service_ip": "169.254.169.254"}]})]]))


def listing(kind, objects):
    return {f"{kind}s": [{kind: each} for each in objects]}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        api, url = self.server, urllib.parse.urlparse(self.path)
        kind, query = url.path[1:-1], dict(urllib.parse.parse_qsl(url.query))
        assert query["detail"] == "true"
        start = 0 if query["page_marker"] == "None" else int(query["page_marker"].split("&")[1])
        page = api.objects[kind][start:start + 2]
        body = json.dumps({**listing(kind, page),
                           "marker": f"a&{start + 2}" if len(page) == 2 else None}).encode()
        status = 200 if self.headers["X-Auth-Token"] == api.token else 401
        if api.fault and start:
            status, body = api.fault(body)
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def config_api(namespace, objects, token):
    """Pages have two objects. `fault(body)`, if set, makes each later page's status and body."""
    api = http.server.HTTPServer(None, Handler, bind_and_activate=False)
    api.socket.close()
    api.socket = namespace.server("127.0.0.1", 8082, socket.SOCK_STREAM)
    api.server_activate()
    api.objects, api.token, api.fault = objects, token, None
    thread = threading.Thread(target=api.serve_forever, args=(0.02,))
    thread.start()
    try:
        yield api
    finally:
        api.shutdown()
        thread.join()
        api.server_close()
