"""The status page in a real browser, and who may see what."""
import contextlib
import http.client
import json
import re
import socket

import pytest

from support import contrail
from support.admin import Admin
from support.browser import Browser
from support.net import NODE, eventually
from support.queries import ask
from support.vms import Hypervisor, add_tenant, run

pytestmark = pytest.mark.monitoring
MARKUP = "<img src=x onerror=document.title='x'>"


def get(namespace, address, command, **headers):
    connection = http.client.HTTPConnection(f"{address}:8080")
    connection.sock = namespace.client(address, 8080, socket.SOCK_STREAM)
    with contextlib.closing(connection):
        connection.request("GET", f"/data?command={command}", headers=headers)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()


@pytest.mark.as_built
@pytest.mark.browser
def test_the_page_in_chromium(net, served, tmp_path):
    add_tenant(served, "red")
    served.ctl("record", "add", "note", "TXT", MARKUP, "vdns", "red")
    served.write("bad.yaml", "a: [")
    (token := tmp_path / "token").write_text("a")
    served.stop()
    with contrail.config_api(net.node, contrail.cloud(), "a"):
        served.start(*served.flags, "--contrail", contrail.URL, "--contrail-token-file", token,
                     "--contrail-interval", 1)
        eventually(lambda: served.ctl("status")["vdns"]["watches"][0]["age_seconds"] is not None)
    with Hypervisor(served) as host, Browser(net.node, tmp_path) as browser:
        host.vm("secret", "red")
        browser.load("http://127.0.0.1:8080/")
        browser.expect("Read-only", "From the kernel", "veth0 tc, tcx", "red:secret",
                       "corp.example. 127.0.0.54:53", "z.test.zone current", "bad.yaml:")
        eventually(lambda: re.search(r"contrail retrying [1-9]\d* s ", browser.text), 30, 0.1)
        browser.check_layout("status-page")
        browser.click("Servers")
        browser.click("red")
        browser.expect("secret.corp.test. A 10.0.0.5 300", MARKUP)
        assert not re.search("Add|Edit|Delete", browser.text)
        browser.click("Live queries")
        browser.expect("Waiting for queries")
        ask(net.pod, NODE[4], "www.z.test")
        browser.expect("www.z.test. A NOERROR web.z.test., 192.0.2.1 kernel")

        # By this address the browser is not trusted.
        browser.load(f"http://{NODE[4]}:8080/")
        browser.expect("From the kernel", "veth0 tc, tcx", "Problems Not shown to this client")
        assert "secret" not in browser.text
        browser.click("VMs")
        browser.expect("One row for each", "shown only to root", "--http-trust")


def test_the_pages_files_have_a_strict_policy(served):
    for path in ("/", "/console/status.js", "/console/styles/base.css"):
        reply = Admin(served.namespace, served.records.parent, port=8080).request("GET", path)
        policy = reply.headers["Content-Security-Policy"]
        assert reply.status == 200 and "default-src 'none'" in policy and "unsafe" not in policy
    for path in ("/console/", "/console/missing.js", "/console/../status_page.c"):
        assert served.probe(path)[0] == 404


def test_tenants_data_is_only_for_the_trusted(net, served):
    private = ["vdns+show", "record+show&vdns=red", "problem+show", "trace", "ipam+show",
               "network+show", "vm+show", "query&name=secret&vdns=red"]
    add_tenant(served, "red")
    with Hypervisor(served) as host:
        host.vm("secret", "red")
        assert "secret" in get(net.node, "127.0.0.1", "link+show")[1]
        assert {get(net.node, "127.0.0.1", command)[0] for command in private} == {200}
        for way, headers in (((net.pod, NODE[4]), {}),
                             ((net.node, "127.0.0.1"), {"Host": "rebound.example:8080"}),
                             ((net.node, "127.0.0.1"), {"Sec-Fetch-Site": "cross-site"})):
            assert {get(*way, command, **headers)[0] for command in private} == {403}
            for command in ("status", "link+show", "stats+show", "upstream+show"):
                status, text = get(*way, command, **headers)
                assert status == 200 and json.loads(text)["result"] and "secret" not in text
        assert get(net.node, "127.0.0.1", "vdns+del&name=red")[0] == 404
        run(served, "vm del secret")
    served.stop()
    served.start(*served.flags, "--http-trust", "10.244.0.0/24")
    assert "corp.test" in get(net.pod, NODE[4], "vdns+show")[1]
