"""The API on a state folder. The tests of etcd and of the CRDs run the scripts there too."""
import json
import xml.etree.ElementTree as xml

import pytest

from support.config_api import (IPAM, RECORD, SERVER, ConfigApi, check_scripts, new, path_of,
                                race_writes, record_data, server_data, uuid_of)
from support.net import eventually
from support.vms import ADDRESS, Hypervisor, add_tenant, run, vdns_object

RED = "default-domain:red"
RED_IPAM = "default-domain:default-project:red"


@pytest.fixture
def api(daemon, tmp_path):
    made = ConfigApi(daemon.namespace, tmp_path)
    daemon.start(*made.flags)
    return made


@pytest.mark.threads
def test_the_scripts(api, daemon):
    home = api.call("GET", "/")
    links = {(each["link"]["rel"], each["link"]["name"]): each["link"]["href"]
             for each in home["links"]}
    assert home["href"] == api.url and links["action", "name-to-id"] == f"{api.url}/fqname-to-id"
    assert links["collection", SERVER] == links["resource-base", SERVER] + "s"
    check_scripts(api, daemon)
    for line in ('ipam default-domain:admin:ipam1 was added by wirednsctl: {"mode":"default"}',
                 'ipam1 was changed by the token from 127.0.0.1 (uid 0): {"vdns":null}',
                 "record default-domain:vdns1:rec1 was deleted by the token from 127.0.0.1"):
        eventually(lambda: line in daemon.log)


@pytest.mark.bpf
def test_a_change_is_answered_at_once_and_outlasts_a_restart(api, daemon):
    add_tenant(daemon, "red", "fallthrough on")
    with Hypervisor(daemon) as host:
        vm = host.vm("db", "red")
        vm.expect("db", [ADDRESS[4]])
        api.add_record(f"{RED}:web", "www", "A", "10.0.0.9")
        before = daemon.counters()["kernel"]
        assert vm.get("www.corp.test") == ["10.0.0.9"] and daemon.counters()["kernel"] > before

        trace = "/Snh_SandeshTraceRequest?x=DnsBind"
        assert "starts now" in api.request("GET", trace).text
        api.update(RECORD, f"{RED}:web", virtual_DNS_record_data=record_data("www", "CNAME", "db"))
        assert vm.get("www.corp.test") == ["db.corp.test.", ADDRESS[4]]
        eventually(lambda: f'{vm.dev} in {RED}: www.corp.test. A NOERROR ["db.corp.test.",' in
                   "".join(xml.fromstring(api.request("GET", trace).text).itertext()))

    # A client that knows only Contrail's properties leaves ours alone.
    api.update(SERVER, RED, virtual_DNS_data=server_data("corp.test"))
    api.add_record(f"{RED}:mail", "@", "MX", "db", record_mx_preference=10)
    run(daemon, "record set www CNAME db2 vdns red", "record add x TXT hello vdns red")
    everything = api.call("GET", f"/{RECORD}s?detail=true"), api.read(SERVER, RED)
    assert everything[1]["wiredns"]["fallthrough"]
    assert sorted((data["record_data"], data["record_mx_preference"]) for data in (
        each[RECORD]["virtual_DNS_record_data"] for each in everything[0][f"{RECORD}s"])) == [
            ("db", 10), ("db2", None), ("hello", None)]
    daemon.stop()
    daemon.start()
    assert (api.call("GET", f"/{RECORD}s?detail=true"), api.read(SERVER, RED)) == everything

    # What was read can be sent back, and changes nothing.
    for kind, name in (SERVER, RED), (RECORD, f"{RED}:mail"), (IPAM, RED_IPAM):
        read = api.request("GET", path_of(kind, name))
        assert api.call("PUT", path_of(kind, name), read.json)[kind]["wiredns"] == {
            "etag": read.headers["ETag"], "warnings": []}


def test_refusals(api, daemon):
    def server(**given):
        return new(SERVER, "d:s", virtual_DNS_data=server_data(**{"domain": "s.test", **given}))

    def record(*data, name=f"{RED}:r", **given):
        return new(RECORD, name, virtual_DNS_record_data=record_data(*data, **given))

    def ipam(**given):
        return new(IPAM, "d:p:i", network_ipam_mgmt=given)

    add_tenant(daemon, "red")
    run(daemon, "vm add db network red address 10.0.0.5", "record add www A 10.0.0.9 vdns red")
    stored = sorted((daemon.state / "vdns").iterdir())
    for body, field, text in [
            (server(domain=None), "domain_name", "domain_name is missing"),
            (server(domain="a..b"), "domain_name", "domain_name: "),
            (server(default_ttl_seconds=-1), "default_ttl_seconds", ""),
            (server(record_order="sorted"), "record_order", "round-robin"),
            (server(next_virtual_DNS="d:none"), "next_virtual_DNS", "d:none is not an"),
            (server(next_virtual_DNS="d:s"), "next_virtual_DNS", "loop"),
            (server(soa_record={"negative_cache_ttl_seconds": []}), "negative_cache_ttl_seconds",
             "a single value"),
            (server(colour="red"), None, "does not support virtual_DNS_data.colour"),
            (server(domain="a\0b"), None, "NUL"),
            ({SERVER: {**server()[SERVER], "fq_name": ["d", "a:b"]}}, "fq_name", "colon"),
            ({SERVER: {**server()[SERVER], "parent_type": "project"}}, "parent_type", '"domain"'),
            ({SERVER: {**server()[SERVER], "uuid": uuid_of(SERVER, RED)}}, "uuid", "leave it out"),
            (record("a", "A", "10.0.0.256"), "record_data", ""),
            (record("a", "NOPE", "1"), "record_type", ""),
            (record("a.other.test.", "A", "10.0.0.1"), "record_name", "domain, corp.test"),
            (record("www", "CNAME", "db"), "record_name", "has a record of type A"),
            (record("db", "CNAME", "www"), "record_name", "is the name of vm"),
            (record("sub", "NS", "d:none"), "record_data", "no vdns d:none"),
            (record("a", "A", "10.0.0.1", record_class="CH"), "record_class", "only"),
            (record("a", "MX", "db", record_mx_preference=65536), "record_mx_preference", ""),
            (record("a", "A", "10.0.0.1", record_mx_preference=5), "record_mx_preference", "MX"),
            (record("a", "A", "10.0.0.1", name="d:none:r"), "fq_name", "no vdns d:none"),
            (ipam(ipam_dns_method="virtual-dns-server"), "virtual_dns_server_name", "needs"),
            (ipam(ipam_dns_server={"virtual_dns_server_name": "d:none"},
                  ipam_dns_method="virtual-dns-server"), "virtual_dns_server_name", "d:none"),
            (ipam(ipam_dns_server={"tenant_dns_server_address": {"ip_address": ["x"]}}),
             "ip_address", ""),
            (ipam(dhcp_option_list={"dhcp_option": [{"dhcp_option_name": "4"}]}),
             "dhcp_option_list", "only option 15"),
            (ipam(host_routes={"route": [{"prefix": "10.0.0.0/8"}]}), None, "host_routes"),
            (new(IPAM, "d:p:i", ipam_subnet_method="flat-subnet"), "ipam_subnet_method", "only")]:
        error = api.refusal("POST", f"/{next(iter(body))}s", body)
        assert (error["status"], error["field"]) == (400, field) and text in error["message"], body

    red, stale = path_of(SERVER, RED), {"If-Match": '"0"'}
    for status, *request in [
            (400, "POST", f"/{SERVER}s", "{"), (400, "PUT", red, {SERVER: []}),
            (400, "GET", f"/{SERVER}s?tags=a"), (400, "GET", f"/{SERVER}s?page_marker=x"),
            (400, "POST", "/ref-update", {"type": IPAM, "uuid": uuid_of(IPAM, RED_IPAM),
                                          "ref-type": SERVER, "ref-uuid": uuid_of(SERVER, RED),
                                          "operation": "DELETE"}),
            (404, "GET", f"/{IPAM}/{uuid_of(SERVER, RED)}"), (404, "GET", "/security-groups"),
            (404, "POST", "/fqname-to-id", {"type": "domain", "fq_name": ["d"]}),
            (405, "POST", "/virtual-networks", {}), (405, "DELETE", f"/{SERVER}s"),
            (409, "POST", f"/{SERVER}s", new(SERVER, RED)),
            (412, "PUT", red, {SERVER: {}}, stale), (412, "DELETE", red, None, stale),
            (304, "GET", red, None, {"If-None-Match": api.request("GET", red).headers["ETag"]})]:
        assert api.request(*request).status == status, request
    assert [each["type"] for each in api.refusal("DELETE", red)["referrers"]] == [IPAM, RECORD]
    assert api.refusal("DELETE", f"{red}?recursive=true")["referrers"] == [
        {"type": IPAM, "uuid": uuid_of(IPAM, RED_IPAM), "fq_name": RED_IPAM.split(":")}]
    assert sorted((daemon.state / "vdns").iterdir()) == stored

    notes = api.create(RECORD, f"{RED}:ptr", display_name="Mine",
                       virtual_DNS_record_data=record_data("192.0.2.1", "PTR", "db"))["wiredns"]
    assert notes["warnings"][0] == "display_name is not stored."
    assert "not served until a network" in notes["warnings"][1]
    eventually(lambda: "display_name is not stored" in daemon.log)
    twin = api.add_record(f"{RED}:twin", "WWW.corp.test", "a", "10.0.0.9")
    assert "WWW.corp.test A has the same data as another" in twin["wiredns"]["warnings"][0]
    assert api.request("GET", "/Snh_ShowVirtualDnsRecords?x=d:no").text.strip() == (
        "there is no virtual-DNS d:no")
    api.add_virtual_dns("default-domain:race", "race.test")
    race_writes([api, api], "default-domain:race")

    (daemon.state / "vdns").rename(daemon.state / "away")
    (daemon.state / "vdns").touch()
    assert api.refusal("POST", f"/{SERVER}s", server())["status"] == 500


def test_networks_vms_and_introspection(api, daemon):
    add_tenant(daemon, "red", "ttl 7")
    run(daemon, "vm add db network red address 10.0.0.5 mac 52:54:00:00:00:01 hostname sql",
        "vm add off network red address 10.0.0.6 running off",
        "floating-ip add fd00:10::7 network red vm db", "ipam add lab:shop:x mode none")
    api.add_record(f"{RED}:<i>", "note", "TXT", "<b>&")
    assert api.names("domain") == ["default-domain", "lab"]
    assert api.names("project", f"parent_id={uuid_of('domain', 'lab')}") == ["lab:shop"]
    assert api.call("GET", path_of("project", "lab:shop"))["project"]["network_ipams"][0]["to"] == [
        "lab", "shop", "x"]
    assert api.names(IPAM, f"back_ref_id={uuid_of(SERVER, RED)}") == [RED_IPAM]
    assert api.names(IPAM, "filters=display_name==%22x%22") == ["lab:shop:x"]
    reference, = api.read("virtual-network", RED_IPAM)["network_ipam_refs"]
    assert reference["attr"]["ipam_subnets"][0] == {
        "subnet": {"ip_prefix": "10.0.0.0", "ip_prefix_len": 24}, "default_gateway": "10.0.0.1",
        "dns_server_address": "10.0.0.2"}
    interface = api.read("virtual-machine-interface", f"{RED_IPAM}:db")
    vm = api.call("GET", interface["virtual_machine_refs"][0]["href"].removeprefix(api.url))
    assert vm["virtual-machine"]["display_name"] == "sql" and not interface["wiredns"]["editable"]
    assert api.call("POST", "/id-to-fqname", {"uuid": vm["virtual-machine"]["uuid"]}) == {
        "fq_name": [f"{RED_IPAM}:db"], "type": "virtual-machine"}

    dynamic, marker = [], "None"
    while marker:
        page = api.call("GET", f"/dynamic-records?parent_id={uuid_of(SERVER, RED)}"
                               f"&page_limit=1&page_marker={marker}")
        dynamic, marker = dynamic + page["dynamic-records"], page["marker"]
    served = daemon.ctl("record", "show", "vdns", "red")
    assert sorted((each["record_name"], each["record_ttl_seconds"], each["record_data"])
                  for each in dynamic) == sorted(
        (row["name"], row["ttl"], row["data"]) for row in served
        if row["type"] in ("A", "AAAA", "PTR")) != []

    server, = xml.fromstring(api.request("GET", "/Snh_ShowVirtualDnsServers?").text).iter(
        "VirtualDnsServersSandesh")
    assert [server.findtext(f".//{key}") for key in ("dns_name", "num_records", "element")] == [
        "corp.test", "5", "10.0.0.0/24"]
    records = xml.fromstring(api.request(
        "GET", f"/Snh_ShowVirtualDnsRecords?x={server.findtext('records')}").text)
    assert {("<b>&", "Config"), ("10.0.0.5", "Agent")} < {
        (each.findtext("rec_data"), each.findtext("source"))
        for each in records.iter("VirtualDnsRecordTraceData")}


def test_neutrons_ipams(api, daemon):
    add_tenant(daemon, "red")
    red, = api.call("GET", "/v2.0/ipams.json?name=red")["ipams"]
    assert red["nets_using"] == [RED_IPAM.split(":")]
    assert red["tenant_id"] == api.read(IPAM, RED_IPAM)["parent_uuid"].replace("-", "")
    options = {"dhcp_option": [{"dhcp_option_name": "15", "dhcp_option_value": "lab.test"}]}
    made = api.request("POST", "/v2.0/ipams", {"ipam": {
        "name": "lab", "tenant_id": red["tenant_id"], "mgmt": {"dhcp_option_list": options}}})
    assert made.status == 201 and made.json["ipam"]["mgmt"]["dhcp_option_list"] == options
    assert daemon.ctl("ipam", "show", "lab")[0]["domain"] == "lab.test"
    lab = f"/v2.0/ipams/{made.json['ipam']['id']}"
    api.call("PUT", lab, {"ipam": {"mgmt": red["mgmt"]}})
    assert api.call("GET", f"{lab}?fields=mgmt") == {"ipam": {"mgmt": red["mgmt"]}}

    names, path = [], "/v2.0/ipams?limit=1&fields=name"
    while path:
        page = api.call("GET", path)
        names += [each["name"] for each in page["ipams"]]
        path = page.get("ipams_links", [{"href": ""}])[0]["href"].removeprefix(api.url)
    assert sorted(names) == ["default-network-ipam", "lab", "red"]
    for kind, *request in [("BadRequest", "PUT", lab, {"ipam": {"name": "other"}}),
                           ("NotFound", "POST", "/v2.0/ipams", {"ipam": {"tenant_id": "x"}}),
                           ("Conflict", "DELETE", f"/v2.0/ipams/{red['id']}")]:
        assert api.request(*request).json["NeutronError"]["type"] == kind
    assert api.request("DELETE", lab).status == 204 and api.request("GET", lab).status == 404


def test_a_files_many_records_are_paged_and_only_read(daemon, tmp_path):
    names = {f"r{number}" for number in range(10000)}
    daemon.write("big.json", json.dumps({"kind": "List", "apiVersion": "v1", "items": [
        vdns_object("VirtualDNS", "red", domain="corp.test"),
        *(vdns_object("VirtualDNSRecord", name, vdns="red", dnsName=name, type="A", data="10.0.0.9")
          for name in names)]}))
    api = ConfigApi(daemon.namespace, tmp_path)
    daemon.start(*api.flags)
    error = api.refusal("DELETE", path_of(RECORD, f"{RED}:r1"))
    assert error["status"] == 403 and "big.json; change it there" in error["message"]

    # A marker holds when its own record has gone.
    api.add_record(f"{RED}:own", "own", "A", "10.0.0.1")
    api.delete(RECORD, f"{RED}:own")
    gone, listed, marker = uuid_of(RECORD, f"{RED}:own"), [], "None"
    query = f"/{RECORD}s?parent_id={uuid_of(SERVER, RED)}&page_limit=1000&page_marker="
    while marker:
        page = api.call("GET", query + marker)
        listed, marker = listed + page[f"{RECORD}s"], page["marker"]
    assert sorted(each["fq_name"][2] for each in listed) == sorted(names)
    assert api.call("GET", query + gone)[f"{RECORD}s"] == [
        each for each in listed if each["uuid"] > gone][:1000]
    assert api.call("GET", f"/{RECORD}s?count=True") == {f"{RECORD}s": {"count": len(names)}}
    assert api.call("POST", "/list-bulk-collection", {
        "type": RECORD, "detail": False,
        "obj_uuids": ",".join(each["uuid"] for each in listed[::2]),
    }) == {f"{RECORD}s": listed[::2]}
