"""Blocked domains. Knot is the upstream."""
import pytest

from support.former import FORMER, former_server, outcome
from support.net import INTERCEPTED, NODE, eventually
from support.queries import ask, data, extended_errors, flags, rcode
from support.servers import knot
from support.vms import Hypervisor, add_tenant
from support.wiredns import SERVE, UPSTREAM, dnsendpoint, endpoint, run

pytestmark = pytest.mark.bpf
DNS, BLOCKED = INTERCEPTED[4], [(15, "")]
OUTSIDE = """$TTL 600
@ SOA ns h 1 1 1 1 600
@ NS ns.elsewhere.
ads A 203.0.113.1
*.ads A 203.0.113.1
bads A 203.0.113.2
www CNAME cdn
cdn CNAME x.ads
passed CNAME x.ads
flag A 203.0.113.3
"""


@pytest.fixture
def upstream(net, tmp_path):
    with knot(net.node, tmp_path, UPSTREAM, {"test": OUTSIDE}):
        yield


def block(daemon, text, count):
    daemon.write("list.block", text)
    eventually(lambda: daemon.ctl("status")["blocked_domains"] == count, 30)
    daemon.settle()


def test_a_block_beats_all_else_and_changes_no_other_answer(net, daemon, upstream):
    def answers(names):
        """Over TCP first, which fills the cache. The kernel must then agree."""
        replies = {name: ask(net.pod, NODE[4], name, tcp=True) for name in names}
        daemon.settle()
        for name, reply in replies.items():
            again = ask(net.pod, NODE[6], name)
            assert (rcode(again), data(again)) == (rcode(reply), data(reply)), name
        return {name: (rcode(reply), *data(reply)) for name, reply in replies.items()}

    daemon.write("z.test.zone", "db A 192.0.2.1\na.db A 192.0.2.2\n*.wild A 192.0.2.3\n")
    daemon.write("ours.yaml", dnsendpoint(endpoint("ours.ads.test", "A", "192.0.2.4"),
                                          endpoint("alias.test", "CNAME", "x.ads.test")))
    daemon.start(*SERVE, "--attach", "veth0", "--block", "Flag.Test.", "--cluster-dns", UPSTREAM,
                 "--pass", "passed.ads.test", "--pass", "passed.test")
    direct = ["ads.test", "x.ads.test", "a.b.c.ads.test", "ours.ads.test", "passed.ads.test",
              "db.z.test", "a.db.z.test", "x.y.wild.z.test", "x.passed.test"]
    aliases = {"alias.test": ["x.ads.test."], "www.test": ["cdn.test.", "x.ads.test."],
               "passed.test": ["x.ads.test."]}
    others = ["bads.test", "y.wild.z.test", "w.y.wild.z.test", "gone.z.test", "gone.test"]
    before = answers([*direct, *aliases, *others])
    assert before["www.test"][-1] == "203.0.113.1" and before["gone.test"] == ("NXDOMAIN",)

    block(daemon, "# why\r\n*.ads.test\r\n\r\n  .DB.z.test. # why\r\nx.y.wild.z.test\r\n"
          "x.gone.z.test\r\nx.gone.test\r\nx.passed.test\r\nads.test", 7)
    direct += ["flag.test", "x.flag.test"]
    with daemon.counting(kernel=2 * len(direct) + 3):
        for name in direct:
            for kind in ("A", "TXT"):
                reply = ask(net.pod, DNS, name, kind)
                assert (rcode(reply), flags(reply), reply.sections[1:]) == (
                    "NXDOMAIN", "QR AA RD RA", [[], [], []]), name
        assert outcome(net.pod, DNS, "alias.test") == ["x.ads.test."]
        assert outcome(net.pod, DNS, "gone.z.test") == outcome(net.pod, DNS, "gone.test")
    assert answers(others) == {name: before[name] for name in others}
    assert answers(aliases) == {name: ("NXDOMAIN", *chain) for name, chain in aliases.items()}
    for name in [*direct, *aliases]:
        for reply in (ask(net.pod, DNS, name, tcp=True), ask(net.node, NODE[4], name)):
            assert (rcode(reply), extended_errors(reply)) == ("NXDOMAIN", BLOCKED), name
    listed = f"ads.test. is blocked by {daemon.records}/list.block"
    for name, because, in_kernel in (("x.flag.test", "flag.test. is blocked by --block", True),
                                     ("ads.test", listed, True), ("www.test", listed, False)):
        said = daemon.ctl("query", name)
        assert (said["because"], said["kernel"]["answers"]) == (because, in_kernel)

    block(daemon, "# none", 1)
    assert answers(before) == before and not daemon.warnings


def test_a_tenant_keeps_its_own_names(daemon, upstream):
    daemon.start(*SERVE, "--block", "corp.test")
    add_tenant(daemon, "red")
    with Hypervisor(daemon) as hypervisor:
        vm = hypervisor.vm("a", "red")
        vm.expect("x.ads.test", ["203.0.113.1"])
        daemon.settle()
        block(daemon, "ads.test", 2)
        for tcp in (False, True):
            reply = vm.ask("x.ads.test", tcp=tcp)
            assert (rcode(reply), extended_errors(reply)) == ("NXDOMAIN", BLOCKED)
            assert data(vm.ask("www.test", tcp=tcp)) == ["cdn.test.", "x.ads.test."]
            assert vm.get("a.corp.test", tcp=tcp) == ["10.0.0.5"]
        assert vm.get("hostname.bind", "TXT", rdclass="CH") == "REFUSED"


def test_100000_domains_stay_blocked_with_no_daemon(net, daemon):
    names = [f"ads.d{number}.test" for number in range(100000)]
    with former_server(net.node, DNS):
        daemon.start(*SERVE, "--attach", "veth0", "--hits-without-daemon", 0)
        block(daemon, "\n".join(names), len(names))
        assert daemon.table()["withheld"] == 0
        daemon.kill()
        eventually(lambda: outcome(net.pod, DNS, "d7.test", seconds=0.2) == FORMER)
        assert {outcome(net.pod, DNS, prefix + name)
                for name in names[::997] for prefix in ("", "x.")} == {"NXDOMAIN"}
        assert outcome(net.pod, DNS, names[0], tcp=True) == FORMER


def test_shadow_mode_only_says_what_would_be_blocked(net, daemon):
    with former_server(net.node, DNS):
        daemon.start(*SERVE, "--attach", "veth0", "--mode", "shadow", "--cluster-dns", DNS,
                     "--block", "ads.test")
        assert outcome(net.pod, DNS, "x.ads.test") == FORMER
        [row] = eventually(lambda: daemon.ctl("shadow")["differences"])
        assert (row["name"], row["ours"]) == ("x.ads.test.", "NXDOMAIN")


def test_bad_input(net, daemon):
    for value, cause in ((".", "would block every name"), ("*", "would block every name"),
                         (".*.a.test", "has a wildcard after its start"),
                         ("https://a.test", "is not a DNS name")):
        done = run("wirednsd", "--block", value, "--check")
        assert done.returncode == 2 and f'--block: "{value}" {cause}' in done.stderr

    daemon.write("list.block", "a.test\nb..test\nc.test\n")
    daemon.start(*SERVE)
    assert 'list.block:2: "b..test" is not a DNS name' in daemon.log
    daemon.write("list.block", "# hosts\n127.0.0.1 local\n0.0.0.0 d.test\n")
    eventually(lambda: 'list.block:2: "127.0.0.1 local" is more than one word: give one domain at '
               'a time (its last good' in daemon.log)
    assert [outcome(net.pod, NODE[4], name) for name in ("a.test", "c.test")] == ["NXDOMAIN"] * 2
