"""The console on --admin, in Chromium, by real clicks and keys."""
import contextlib
import re
import threading

import pytest

from support.admin import TOKEN, Admin
from support.browser import NARROW, Browser
from support.net import NODE, eventually
from support.queries import ask
from support.vms import Hypervisor, add_network, add_tenant, documents, run, vdns_object
from support.wiredns import SERVE

pytestmark = [pytest.mark.monitoring, pytest.mark.browser, pytest.mark.as_built]
MARKUP = "<img src=x onerror=document.title='x'>"


@pytest.fixture
def admin(net, daemon, tmp_path):
    made = Admin(net.node, tmp_path)
    daemon.start(*SERVE, "--attach", "veth0", *made.flags)
    return made


@pytest.fixture
def browser(net, admin, tmp_path):
    with Browser(net.node, tmp_path) as started:
        yield started
        assert all(url.startswith((admin.url + "/", "data:")) for url in started.requested)


def sign_in(browser, token=TOKEN):
    browser.fill("Token", token)
    browser.press("Enter")


def open_console(browser, admin, address):
    browser.load(f"{admin.url}/{address}")
    sign_in(browser)


def save(browser, button="Save"):
    browser.expect_dialog()
    browser.click(button)
    browser.expect_dialog(False)


def server(daemon, name):
    return daemon.ctl("vdns", "show", name)[0]


def test_a_tenants_dns_is_built_from_nothing(daemon, admin, browser):
    browser.load(admin.url)
    sign_in(browser, "not-the-token")
    assert "does not accept" in browser.error_at("Token")
    browser.check_layout("sign-in")
    browser.press("Escape")
    sign_in(browser)
    browser.click("Servers")
    browser.expect("No servers yet", "Add a server for")
    browser.check_layout("servers-empty")

    # A server by the keyboard alone, once the button is pressed. Each error comes to its field.
    browser.click("Add server")
    browser.expect_dialog()
    browser.type("blue")
    browser.press("Enter")
    assert browser.error_at("Domain") == "This is required."
    browser.type("blue..example")
    browser.press("Enter")
    assert "label" in browser.error_at("Domain")
    assert (browser.value("Name"), browser.value("Domain")) == ("blue", "blue..example")
    browser.check_layout("server-form")
    browser.fill("Domain", "blue.example")
    browser.choose("Forwarder", "Addresses")
    browser.fill("Forwarder's addresses", "192.0.2.53, 192.0.2.54")
    browser.fill("TTL, in seconds", "120")
    browser.tick("Reverse resolution")
    save(browser, "Add")
    browser.expect("blue blue.example 192.0.2.53, 192.0.2.54 random 120")

    # The record's form follows its type.
    browser.click("blue")
    browser.expect("No records yet")
    browser.click("Add record")
    browser.choose("Type", "MX")
    browser.fill("Domain", "@")
    browser.fill("Mail host", "www")
    browser.fill("Preference", "70000")
    browser.press("Enter")
    assert "0 to 65535" in browser.error_at("Preference")
    browser.fill("Preference", "10")
    save(browser, "Add")
    browser.click("Add record")
    browser.fill("Host name", "www")
    browser.fill("IPv4 address", "10.0.0.999")
    browser.press("Enter")
    assert browser.error_at("IPv4 address") == '"10.0.0.999" is not an IPv4 address'
    assert "Preference" not in browser.text
    browser.check_layout("record-form")
    browser.fill("IPv4 address", "10.0.0.80")
    save(browser, "Add")
    browser.expect("@ MX 10 www", "www A 10.0.0.80")

    browser.click("IPAMs")
    browser.click("Add IPAM")
    browser.fill("Name", "blue")
    browser.choose("DNS method", "Virtual")
    browser.choose("Virtual DNS server", "blue")
    browser.check_layout("ipam-form")
    save(browser, "Add")
    browser.expect("blue virtual blue")

    add_network(daemon, "web", "blue")
    with Hypervisor(daemon) as host:
        vm = host.vm("db", "web")
        vm.expect("blue.example", ["10 www.blue.example."], "MX")
        hits = daemon.counters()["kernel"]
        assert vm.get("www.blue.example") == ["10.0.0.80"]
        assert daemon.counters()["kernel"] == hits + 1

        # What is typed outlasts the daemon, and what was stored outlasts its restart.
        browser.go("#/records")
        browser.click("Edit", row="10.0.0.80")
        browser.fill("IPv4 address", "10.0.0.81")
        daemon.stop()
        browser.click("Save")
        browser.expect("does not answer. This form stays as it is", "This page keeps trying",
                       "www A 10.0.0.80")
        browser.check_layout("lost-daemon")
        daemon.start()
        vm.expect("www.blue.example", ["10.0.0.80"])
        save(browser)
        assert vm.get("www.blue.example") == ["10.0.0.81"]
        browser.expect("www A 10.0.0.81")
        browser.expect_no("This page keeps trying")
        browser.click("Active database")
        browser.expect("db.blue.example. A 10.0.0.5 120 VM", "A 10.0.0.81 120 static",
                       "5.0.0.10.in-addr.arpa. PTR db.blue.example. 120 VM")
        browser.check_layout("records-active")

        browser.click("Configured")
        browser.click("Delete", row="10.0.0.81")
        save(browser, "Delete")
        assert vm.get("www.blue.example") == "NXDOMAIN"
    browser.expect_no("10.0.0.81")

    # No network has this address, so the record is stored with a warning.
    browser.click("Add record")
    browser.choose("Type", "PTR")
    browser.fill("IP address", "192.0.2.9")
    browser.fill("Host name", "www")
    save(browser, "Add")
    assert "not served" in browser.wait("document.querySelector('.toasts .warn')?.innerText")
    browser.click("Dismiss")
    browser.expect_no("Dismiss")
    browser.expect("192.0.2.9 PTR www 120 inherited state folder Not served: it needs")

    # A record that is deleted under its form can be added anew, here as the twin of another.
    browser.click("Edit", row="10 www")
    browser.expect("Edit record @ MX 10 www")
    run(daemon, "record del @ MX vdns blue")
    daemon.ctl("record", "add", "blue.example", "mx", "10 www", "vdns", "blue")
    browser.click("Save")
    browser.expect("Someone else has deleted this record")
    save(browser)
    browser.expect("blue.example MX 10 www", "Another record has the same data.")
    browser.click("Dismiss")
    browser.click("Delete", row="@")
    save(browser, "Delete")
    browser.expect("so the answer stays")
    browser.go("#/records?server=default-domain:blue&q=9.2.0.192.in-addr.arpa")
    browser.expect("1 of 2 records")


def test_edits_that_clash_or_are_refused(daemon, admin, browser):
    add_tenant(daemon, "red", "ttl 60")
    run(daemon, "record add www A 10.0.0.9 vdns red", "ipam add spare mode tenant server 10.0.0.54")
    daemon.write("filed.yaml", documents(vdns_object("VirtualDNS", "filed", domain="filed.test")))
    open_console(browser, admin, "#/servers")
    browser.expect("filed.yaml read-only")
    browser.click("View", row="filed.test")
    browser.expect("cannot be changed here")
    assert browser.value("Domain") == "filed.test" and "Save" not in browser.text
    browser.press("Escape")
    browser.expect_dialog(False)
    assert browser.address == "#/servers"
    browser.wait("document.activeElement.textContent === 'View'")

    # Another's change is not overwritten, and neither it nor a new token loses ours.
    browser.click("Edit", row="corp.test")
    browser.fill("TTL, in seconds", "90")
    browser.tick("spare (tenant's 10.0.0.54)")
    browser.click("Save")
    assert browser.error_at("Replace the servers that they use now") == "This is required."
    browser.tick("Replace the servers that they use now")
    run(daemon, "vdns set red order fixed")
    browser.click("Save")
    browser.expect("Someone else has changed this", "Record order is now: Fixed")
    browser.check_layout("stale")
    assert server(daemon, "red")["ttl"] == 60
    (renewed := admin.token_file.with_suffix(".new")).write_text(TOKEN + "-2")
    renewed.rename(admin.token_file)
    browser.expect("no longer accepted")
    sign_in(browser, TOKEN + "-2")
    save(browser)
    assert (server(daemon, "red")["ttl"], server(daemon, "red")["order"]) == (90, "fixed")
    assert daemon.ctl("ipam", "show", "spare")[0]["vdns"] == "default-domain:red"
    browser.expect("fixed 90")

    browser.click("Delete", row="corp.test")
    browser.expect_dialog()
    browser.click("Delete")
    browser.expect("still refer to it", "IPAM red", "IPAM spare",
                   "Record www A 10.0.0.9 of server red")
    browser.check_layout("refused")
    browser.click("red")
    browser.choose("DNS method", "Tenant")
    browser.fill("Tenant's DNS servers", "10.0.0.53 nonsense")
    browser.press("Enter")
    assert "nonsense" in browser.error_at("Tenant's DNS servers")
    browser.fill("Tenant's DNS servers", "10.0.0.53")
    save(browser)
    browser.expect("tenant 10.0.0.53")
    browser.click("Delete", row="spare")
    save(browser, "Delete")
    browser.click("Servers")
    browser.click("Delete", row="corp.test")
    browser.tick("Delete its 1 record too")
    run(daemon, "record add late A 10.0.0.8 vdns red")
    browser.click("Delete")
    browser.tick("Delete its 2 records too")
    save(browser, "Delete")
    assert [each["name"] for each in daemon.ctl("vdns", "show")] == ["default-domain:filed"]


@contextlib.contextmanager
def traffic(*questions):
    def ask_on():
        while not done.wait(0.05):
            for question in questions:
                question()

    done = threading.Event()
    (thread := threading.Thread(target=ask_on)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_looking_into_tenants(net, daemon, admin, browser):
    run(daemon, "vdns add shared domain shared.example next 192.0.2.53",
        "vdns add a-spare domain spare.example")
    add_tenant(daemon, "red", "next shared", domain="red.example")
    add_tenant(daemon, "blue", domain="blue.example")
    run(daemon, "record add www CNAME db vdns red", "record add host.example A 192.0.2.1",
        *(f"vm add web-{each} network blue address 10.0.0.{10 + each}" for each in range(8)))
    run(daemon, "record add lab NS ns.lab.red.example vdns red",
        "record add ns.lab A 10.0.0.53 vdns red", "record add x.lab A 10.0.0.9 vdns red")
    daemon.ctl("record", "add", "note", "TXT", MARKUP, "vdns", "red")
    with Hypervisor(daemon) as host:
        vm = host.vm("db", "red")
        open_console(browser, admin, "#/topology")
        with traffic(lambda: vm.get("www.red.example"), lambda: vm.get("gone.red.example"),
                     lambda: ask(net.pod, NODE[4], "host.example"),
                     lambda: ask(net.pod, NODE[4], "localhost", tcp=True)):
            browser.expect("3 more VMs", "192.0.2.53")
            browser.check_layout("topology")
            assert browser.evaluate("document.querySelector('.box').matches('.vm')")
            browser.evaluate("document.querySelector('.box[href$=db]').focus()")
            assert browser.evaluate("""[...document.querySelectorAll(".box.lit strong")]
                .map(each => each.textContent)""") == ["db", "red", "red", "shared", "192.0.2.53"]
            browser.press("Enter")
            browser.expect("1 of 9 VMs", f"db served here 10.0.0.5, fd00:10::5 red red {vm.dev}")
            browser.check_layout("vms")
            for screen, text in (("Networks", "red 10.0.0.0/24, fd00:10::/64"),
                                 ("IPAMs", "virtual red"), ("Servers", "red red.example shared")):
                browser.click(screen)
                browser.expect(text)
                browser.check_layout(screen.lower())
            browser.click("Edit", row="red.example")
            assert browser.value("Forwarder") == "default-domain:shared"
            save(browser, "Cancel")
            browser.click("red")
            browser.expect(MARKUP, "10.0.0.9")
            assert browser.text.count("Not served") == 1
            browser.check_layout("records")
            assert browser.evaluate("document.querySelectorAll('main img').length") == 0

            browser.click("Live queries")
            browser.expect("www.red.example. A NOERROR db.red.example., 10.0.0.5 kernel",
                           "gone.red.example. A NXDOMAIN", "host.example.")
            browser.check_layout("queries")
            browser.click("Overview")
            browser.wait("document.querySelector('polygon.series-kernel')?.getBBox().height > 0")
            eventually(lambda: re.search(r"a second [1-9]\S* Answered in all.* Kernel [1-9]",
                                         browser.text), 60, 0.1)
            browser.expect("Errors a second", "No problems")
            browser.check_layout("overview")

        browser.go("#/queries?view=default-domain:red&rcode=NXDOMAIN")
        browser.expect("Waiting for queries")
        ask(net.pod, NODE[4], "a.invalid")
        vm.get("www.red.example")
        vm.get("first.red.example")
        browser.expect("first.red.example.")
        assert "www.red" not in browser.text and "a.invalid" not in browser.text
        earlier = set(browser.requested)
        browser.click("Pause")
        browser.expect("Paused")
        # The daemon is told to stop tracing.
        eventually(lambda: browser.text and "end=1" in str(browser.requested - earlier), 60, 0.03)
        browser.click("Resume")
        browser.expect("Live Pause")
        vm.get("second.red.example")
        browser.expect("second.red.example.", "first.red.example.")
        browser.click("second.red.example.")
        browser.expect("NXDOMAIN", "The server red")
        browser.fill("Name", "www.red.example")
        browser.press("Enter")
        browser.expect("NOERROR", "Answered by The kernel", "db.red.example. A 10.0.0.5")
        browser.check_layout("explain")
        browser.choose("Asked of", "shared")
        browser.expect("www.red.example. goes to 192.0.2.53:53")


def test_ten_thousand_records_and_the_address(daemon, admin, browser):
    daemon.write("big.yaml", documents(vdns_object("VirtualDNS", "big", domain="big.test"), *(
        vdns_object("VirtualDNSRecord", f"r{each}", vdns="big", dnsName=f"host-{each}", type="A",
                    data=f"10.1.{each // 256}.{each % 256}") for each in range(10000))))
    eventually(lambda: daemon.ctl("status")["vdns"]["virtualdnsrecords"] == 10000, 60, 0.1)
    open_console(browser, admin, "#/records?server=default-domain:big&page=2")
    browser.expect("10,000 records", "101–200 of 10,000", "host-100 A")
    browser.check_layout("records-many")
    # What keeps it quick is that one page is drawn, however many rows there are.
    assert browser.evaluate("document.querySelectorAll('tbody tr').length") == 100
    browser.click("Next")
    browser.expect("201–300", "host-200 A")
    browser.back()
    browser.expect("101–200")
    browser.click("Name")
    browser.expect("Origin host-9999 A")
    browser.press("/")
    browser.type("host-777")
    browser.expect("11 of 10,000 records")
    assert "q=host-777" in browser.address
    browser.load(f"{admin.url}/{browser.address}")
    browser.expect("11 of 10,000 records", "Origin host-7779 A")
    browser.click("View", row="host-7779")
    assert browser.value("IPv4 address") == "10.1.30.99"
    browser.back()
    browser.expect_dialog(False)
    browser.resize(NARROW)
    browser.click("Menu")
    browser.click("Sign out")
    browser.expect("Sign in to")
