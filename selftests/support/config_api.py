"""The calls that Contrail's six scripts make, in their order and with their client's bodies."""
import concurrent.futures
import uuid

from support.admin import Admin
from support.net import eventually

AS_JSON = {"Accept": "application/json"}
NO_LINKS = "?exclude_back_refs=True&exclude_children=True"
SERVER, RECORD, IPAM = "virtual-DNS", "virtual-DNS-record", "network-ipam"
PARENTS = {SERVER: "domain", RECORD: SERVER, IPAM: "project"}
KINDS = {SERVER: "VirtualDNS", RECORD: "VirtualDNSRecord", IPAM: "NetworkIPAM"}


def uuid_of(kind, name):
    """As the manual says. Users keep these, so they may never change."""
    space = uuid.uuid5(uuid.NAMESPACE_DNS, "vdns.wiredns.io")
    return str(uuid.uuid5(space, f"{KINDS.get(kind, kind)} {name}"))


def path_of(kind, name):
    return f"/{kind}/{uuid_of(kind, name)}"


def new(kind, name, **properties):
    return {kind: {"uuid": None, "fq_name": name.split(":"), "parent_type": PARENTS[kind],
                   **properties}}


def server_data(domain, **given):
    return {"domain_name": domain, "dynamic_records_from_client": False, "record_order": None,
            "default_ttl_seconds": 2000, "next_virtual_DNS": None, "floating_ip_record": None,
            "external_visible": False, "reverse_resolution": False, "soa_record": None, **given}


def record_data(name, kind, data, **given):
    return {"record_name": name, "record_type": kind, "record_class": "IN", "record_data": data,
            "record_ttl_seconds": 1000, "record_mx_preference": None, "record_source_name": None,
            **given}


class ConfigApi(Admin):
    def call(self, *arguments):
        """The client takes no other success than 200."""
        reply = self.request(*arguments)
        assert reply.status == 200, reply.text
        return reply.json if reply.text else None

    def refusal(self, method, path, body=None, **headers):
        reply = self.request(method, path, body, {**AS_JSON, **headers})
        return {"status": reply.status, **reply.json["error"]}

    def find(self, kind, name):
        asked = {"type": kind, "fq_name": name.split(":")}
        return self.call("POST", "/fqname-to-id", asked)["uuid"]

    def read(self, kind, name):
        return self.call("GET", f"/{kind}/{self.find(kind, name)}{NO_LINKS}")[kind]

    def create(self, kind, name, **properties):
        return self.call("POST", f"/{kind}s", new(kind, name, **properties))[kind]

    def update(self, kind, name, **properties):
        return self.call("PUT", path_of(kind, name), {kind: properties})[kind]

    def delete(self, kind, name):
        self.call("DELETE", f"/{kind}/{self.find(kind, name)}")

    def names(self, kind, query=""):
        return sorted(":".join(each["fq_name"])
                      for each in self.call("GET", f"/{kind}s?{query}")[f"{kind}s"])

    def add_virtual_dns(self, name, domain, **given):
        self.read("domain", name.split(":")[0])
        if "next_virtual_DNS" in given:
            self.read(SERVER, given["next_virtual_DNS"])
        self.create(SERVER, name, virtual_DNS_data=server_data(domain, **given))

    def add_record(self, name, *record, **given):
        self.read(SERVER, name.rsplit(":", 1)[0])
        return self.create(RECORD, name, virtual_DNS_record_data=record_data(*record, **given))

    def update_ipam(self, ipam, changes, operation, server):
        self.call("PUT", f"/{IPAM}/{ipam['uuid']}", {IPAM: {
            "uuid": ipam["uuid"], "network_ipam_mgmt": {**ipam["network_ipam_mgmt"], **changes}}})
        if server:
            assert self.call("POST", "/ref-update", {
                "type": IPAM, "uuid": ipam["uuid"], "ref-type": SERVER, "ref-uuid": server["uuid"],
                "ref-fq-name": server["fq_name"], "operation": operation, "attr": None,
            })["uuid"] == ipam["uuid"]

    def associate(self, name, method, server=None, addresses=None):
        changes = {"ipam_dns_method": method}
        if server or addresses:
            changes["ipam_dns_server"] = {
                "tenant_dns_server_address": addresses and {"ip_address": addresses},
                "virtual_dns_server_name": server}
        self.update_ipam(self.read(IPAM, name), changes, "ADD",
                         server and self.read(SERVER, server))

    def disassociate(self, name, server=None):
        ipam = self.read(IPAM, name)
        assert not server or server.split(":") in [each["to"] for each in ipam["virtual_DNS_refs"]]
        self.update_ipam(ipam, {"ipam_dns_method": "default-dns-server", "ipam_dns_server": None},
                         "DELETE", server and self.read(SERVER, server))

    def del_virtual_dns(self, name):
        """Returns the server that keeps the script from doing so, if there is one."""
        for other in self.names(SERVER, "detail=False&count=False&shared=False"):
            if self.read(SERVER, other)["virtual_DNS_data"]["next_virtual_DNS"] == name:
                return other
        return self.delete(SERVER, name)


def check_scripts(api, daemon):
    """The requirements' examples, each seen by wirednsctl as soon as it has its reply."""
    def ipam_is():
        row, = daemon.ctl("ipam", "show", ipam)
        return row["mode"], row.get("vdns"), row.get("servers")

    first, second = "default-domain:vdns1", "default-domain:vdns2"
    ipam = "default-domain:admin:ipam1"
    daemon.ctl("ipam", "add", ipam, "mode", "default")
    api.add_virtual_dns(first, "contrail.test", dynamic_records_from_client=True)
    api.add_virtual_dns(second, "two.test", next_virtual_DNS=first, record_order="fixed")
    api.add_record(f"{first}:rec1", "host1", "A", "192.0.2.4")
    assert ("host1.contrail.test.", 1000, "192.0.2.4") in [
        (row["name"], row["ttl"], row["data"])
        for row in daemon.ctl("record", "show", "vdns", first)]
    assert api.read(RECORD, f"{first}:rec1")["uuid"] == uuid_of(RECORD, f"{first}:rec1")

    for server in second, first:
        api.associate(ipam, "virtual-dns-server", server)
        assert ipam_is() == ("virtual", server, None)
    api.associate(ipam, "tenant-dns-server", addresses=["192.0.2.1", "192.0.2.2"])
    assert ipam_is() == ("tenant", first, ["192.0.2.1", "192.0.2.2"])
    api.associate(ipam, "none")
    assert ipam_is()[0] == "none"
    api.disassociate(ipam)
    assert ipam_is() == ("default", first, None)
    api.disassociate(ipam, first)
    assert ipam_is() == ("default", None, None) and api.read(IPAM, ipam)["virtual_DNS_refs"] == []

    assert api.del_virtual_dns(first) == second and not api.del_virtual_dns(second)
    assert api.request("DELETE", path_of(SERVER, first)).status == 409
    api.delete(RECORD, f"{first}:rec1")
    api.del_virtual_dns(first)
    api.delete(IPAM, ipam)
    assert daemon.ctl("vdns", "show", first) == []


def race_writes(apis, name, meanwhile=lambda: None):
    """Each changes the same version of a server. Only one may win, and all must come to see it."""
    def read(api):
        reply = api.request("GET", path)
        return reply.status == 200 and (
            reply.headers["ETag"], reply.json[SERVER]["virtual_DNS_data"]["default_ttl_seconds"])

    def put(api, ttl):
        return api.request("PUT", path, {SERVER: {"virtual_DNS_data": server_data(
            "race.test", default_ttl_seconds=ttl)}}, {"If-Match": etag})

    path = path_of(SERVER, name)
    etag, ttl = eventually(lambda: (seen := read(apis[0])) == read(apis[1]) and seen)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        writes = [pool.submit(put, api, ttl + 1 + number) for number, api in enumerate(apis)]
        meanwhile()
        statuses = [each.result().status for each in writes]
    assert sorted(statuses) == [200, 412], [each.result().text for each in writes]
    winner = statuses.index(200)
    eventually(lambda: [read(api) for api in apis] ==
               [(writes[winner].result().headers["ETag"], ttl + 1 + winner)] * 2)
