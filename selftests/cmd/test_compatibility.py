"""What the last release stored, accepted and printed still holds. A later one may add to it."""
import contextlib
import itertools
import json
import re
import shutil
import subprocess

import pytest
import yaml

from support import contrail
from support.chart import chart_objects
from support.cluster import PROGRAMS
from support.externaldns import annotated, balancer, call_webhook, records
from support.former import former_server, outcome
from support.live import live
from support.load import steady_hits
from support.net import INTERCEPTED, eventually
from support.node import policy
from support.objects import documents, endpointslice, service
from support.release import RELEASE, build_release, git
from support.servers import failing, knot, scripted
from support.vms import ADDRESS, DNS, Hypervisor, add_tenant, run as run_all
from support.wiredns import BUILD, HTTP, SERVE, TOP, UPSTREAM, dnsendpoint, endpoint, run

pytestmark = [pytest.mark.long, pytest.mark.as_built]
OUTSIDE = {"out.test": "@ 600 SOA a. b. 1 1 1 1 600\n@ 600 NS a.\nweb 600 A 203.0.113.1\n"}
CHANGES = [
    "link attach veth0 hook tc", "link detach spare0",
    "record add added.test A 192.0.2.3 ttl 77", "record add added.test TXT text",
    "record add gone.test A 192.0.2.4", "record del gone.test",
    "vdns set red ttl 60 order fixed external on", "vdns add blue domain blue.test next red",
    "ipam add plain mode tenant server 192.0.2.53 domain plain.test",
    "record add db A 10.0.0.9 vdns red", "floating-ip add 10.0.0.77 network red vm a",
    "vm add off network red address 10.0.0.6 mac 52:54:00:00:00:06 hostname idle running off",
    "linklocal add metadata address 169.254.0.7", "linklocal add gone address 169.254.0.8",
    "linklocal del gone"]
STORED = ["record show", "record show vdns red", "vdns show", "ipam show", "network show",
          "vm show", "floating-ip show", "linklocal show", "link show", "cache show"]
PAGE_COMMANDS = ["status", "stats show", "link show", "upstream show", "problem show", "vdns show",
                 "record show"]
# Of these only the type is compared: they follow the clock, the machine or the table's layout.
VARYING = re.compile(r"version|pid|layout|bytes|rebuilds|seconds|_us$|time|created|Since|"
                     r"attachment|not_udp|neighbour|^(cache show|map dump|query).*ttl|"
                     r"^trace.*port|^top")


@pytest.fixture(scope="module")
def release():
    return build_release()


def leaves(value, path):
    """Yields each key's path and its value. The items of a list share one path."""
    yield path, value
    if isinstance(value, dict):
        for key, member in value.items():
            yield from leaves(member, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, f"{path}[]")


def facts(outputs, has_numbers=True):
    """Each path with its type, and with each value that a program could rely on."""
    found = set()
    for name, output in outputs.items():
        for path, value in leaves(output, f"{name}: "):
            found.add(f"{path} is {type(value).__name__}")
            is_word = isinstance(value, str) and " " not in value
            is_number = has_numbers and type(value) in (int, float)
            if (is_word or is_number or isinstance(value, bool)) and not VARYING.search(path):
                found.add(f"{path} = {value}")
    return found


def paths(outputs):
    return {path for name, output in outputs.items() for path, _ in leaves(output, f"{name}: ")}


def usages(build):
    return [each["usage"].split()[1:]
            for each in json.loads(run("wirednsctl", "-j", "help", build=build).stdout)]


def metrics(daemon):
    status, text = daemon.probe("/metrics")
    assert status == 200
    found = {f"{name} {kind}": True for name, kind in re.findall(r"^# TYPE (.*) (.*)", text, re.M)}
    for name, labels, value in re.findall(r"^(\w+)(?:{(.*)})? (\S+)$", text, re.M):
        labels = re.sub(r'^version=".*?"', "version", labels)
        found[f"{name}{{{','.join(sorted(labels.split(',')))}}}"] = float(value)
    return found


def all_pages(daemon, command, headers, cursor=0):
    """Where a page ends is not promised."""
    path = f"/data?command={command.replace(' ', '+')}" + (f"&cursor={cursor}" if cursor else "")
    status, text = daemon.probe(path, **headers)
    if status != 200:
        return str(status)
    page = json.loads(text)
    if cursor := page.pop("cursor", 0):
        page["result"] += all_pages(daemon, command, headers, cursor)["result"]
    return page


def page_data(daemon, **headers):
    return {f"/data {command}": all_pages(daemon, command, headers) for command in PAGE_COMMANDS}


class Snapshot:
    """All that a daemon tells a program."""

    def __init__(self, daemon, release, **more):
        commands = [" ".join(words[:2]) for words in usages(release)
                    if words[1:2] in (["show"], ["dump"])]
        self.trusted = page_data(daemon)
        self.public = page_data(daemon, **{"Sec-Fetch-Site": "cross-site"})
        self.outputs = {
            **{command: json.loads(daemon.try_ctl("-j", *command.split()).stdout)
               for command in [*commands, "status", "version"]},
            **self.trusted, **{f"untrusted {name}": data for name, data in self.public.items()},
            "/metrics": metrics(daemon), **more}

    def broken_by(self, new, has_numbers=True):
        hidden = paths(self.trusted) - paths(self.public)
        assert hidden
        lost = facts(self.outputs, has_numbers) - facts(new.outputs)
        return ([f"lost: {fact}" for fact in sorted(lost)] +
                [f"no longer hidden: {path}" for path in sorted(hidden & paths(new.public))])


def assert_nothing(broken):
    assert not broken, "\n".join(["", *broken])


def flags(build):
    found = {}
    for name, argument, repeats, text in re.findall(
            r"^  --([a-z-]+)(?: ([^ *]+))?( \*)?(.*(?:\n {4,}.*)*)",
            run("wirednsd", "--help", build=build).stdout, re.M):
        default = re.search(r"\(default ([^)]*)\)", " ".join(text.split()))
        found[name] = {
            "value": argument and ("optional" if argument.startswith("[") else "required"),
            "repeats": bool(repeats),
            # A default that is put in words may be put in others.
            "default": default and ("described" if " " in default[1] else default[1])}
    return found


def test_flags(release):
    old, new = flags(release), flags(BUILD)
    old["dhcp-pid-file"]["repeats"] = True  # it takes one value as before, and now more
    assert len(old) > 100 and {name: new.get(name) for name in old} == old


def test_config_keys(release, tmp_path):
    def accepts(build, key, value):
        settings = {"upstream": UPSTREAM, "state-dir": str(tmp_path), key: value}
        (tmp_path / "config").write_text(json.dumps(settings))
        return not run("wirednsd", "--check", "--config", tmp_path / "config",
                       build=build).returncode

    accepted = [(key, flag["default"]) for key, flag in flags(release).items()
                if flag["default"] not in (None, "described") and "/" not in flag["default"][0]
                and accepts(release, key, flag["default"])]
    assert len(accepted) > 30 and [each for each in accepted if not accepts(BUILD, *each)] == []


def test_commands_and_options(release):
    def is_within(old, new):
        rest = iter(new)
        return old[0] == new[0] and all(word in rest for word in old)

    def options(build):
        return set(re.findall(r"(?<= )--?[\w-]+", run("wirednsctl", "help", build=build).stdout))

    old, new = usages(release), usages(BUILD)
    assert len(old) > 40
    assert [usage for usage in old if not any(is_within(usage, each) for each in new)] == []
    # An object alone runs its first command.
    old_first, new_first = ({usage[0]: usage for usage in each[::-1]} for each in (old, new))
    assert [name for name in old_first if not is_within(old_first[name], new_first[name])] == []
    assert options(release) <= options(BUILD)


def test_short_forms_mean_what_they_meant(release):
    def help_for(words, build=BUILD):
        return run("wirednsctl", "help", *words, build=build).stdout

    tried = 0
    for *first, last in {tuple(usage[:count]) for usage in usages(release) for count in (1, 2)}:
        whole = help_for([*first, last], release)
        forms = ([*first, last[:size]] for size in range(1, len(last)))
        if whole:
            worked = itertools.dropwhile(lambda form: help_for(form, release) != whole, forms)
            meant = help_for([*first, last])
            assert meant and [form for form in worked if help_for(form) != meant] == []
            tried += 1
    assert tried > 40


@pytest.fixture
def host(net, daemon):
    """A daemon that is not started yet, with files that are good and bad, and a VM's tap."""
    net.node.ip("link add spare0 type veth peer name spare1")
    daemon.write("z.test.zone", "@ SOA a. b. 1 1 1 1 60\nweb A 192.0.2.1\n*.wild A 192.0.2.2\n"
                                f"both A 192.0.2.8\nhuge TXT {'z' * 1300}\n")
    daemon.write("objects.json", documents(
        service("web", "10.96.0.20"), service("db"), endpointslice("db", "10.244.3.3")) +
        dnsendpoint(endpoint("both.z.test", "A", "192.0.2.9"), endpoint("bad.test", "A", "x")))
    daemon.write("broken.yaml", "a: [")
    daemon.flags = [*SERVE, "--attach", "spare*", "--http", HTTP, "--order", "fixed",
                    "--webhook", "127.0.0.1:8888", "--cache-negative-ttl", 600, "--pass", "a.test",
                    "--forward", f"corp.example={UPSTREAM}", "--external-listen", "127.0.0.9"]
    with Hypervisor(daemon) as hypervisor:
        daemon.vm = hypervisor.boot()
        yield daemon


def fill(net, host, folder):
    """Stores something of each kind, and returns what the commands replied."""
    add_tenant(host, "red")
    run_all(host, f"vm add a network red address {ADDRESS[4]} {ADDRESS[6]} dev {host.vm.dev}")
    replies = {command: host.ctl(*command.split()) for command in CHANGES}
    assert call_webhook(net.node, "POST", "/records",
                        {"create": [endpoint("hooked.test", "A", "192.0.2.5")]})[0] == 204
    with knot(net.node, folder, UPSTREAM, OUTSIDE):
        assert [outcome(net.pod, INTERCEPTED[4], name) for name in (
            "web.out.test", "no.out.test")] == [["203.0.113.1"], "NXDOMAIN"]
        assert host.vm.get("web.out.test") == ["203.0.113.1"]
    host.settle()
    return replies


def start_afresh(daemon, build, *flags):
    if daemon.process:
        daemon.ctl("unload")
        daemon.stop()
        shutil.rmtree(daemon.state)
    daemon.build = build
    daemon.start(*flags)


def test_an_upgrade_loses_no_hit_and_no_data(net, host, release, tmp_path):
    def stored():
        return {command: host.ctl(*command.split()) for command in STORED}

    def missing(rows, new_rows):
        return [row for row in rows if not any(row.items() <= new.items() for new in new_rows)]

    def ask_for_hits():
        for namespace, server, name, address in hits:
            assert outcome(namespace, server, name) == [address]

    hits = [(net.pod, INTERCEPTED[4], "web.z.test", "192.0.2.1"),
            (net.pod, INTERCEPTED[6], "added.test", "192.0.2.3"),
            (net.pod, INTERCEPTED[4], "hooked.test", "192.0.2.5"),
            (net.pod, INTERCEPTED[4], "web.out.test", "203.0.113.1"),
            (host.vm.namespace, DNS[4], "a.corp.test", ADDRESS[4])]
    start_afresh(host, release)
    fill(net, host, tmp_path)
    old = stored()
    with contextlib.ExitStack() as stack:
        for namespace, server, name, address in hits:
            stack.enter_context(steady_hits(namespace, server, name, [address], pause=0.001))
        host.stop()
        ask_for_hits()
        host.build = BUILD
        host.start().settle()
        new = stored()

    for row in old["cache show"]:
        del row["ttl"]
    for row in old["record show"] + old["record show vdns red"]:
        if row["type"] == "SOA":
            del row["data"]  # its serial is the time
    for command in STORED:
        assert old[command] and len(new[command]) == len(old[command]), command
        assert missing(old[command], new[command]) == [], command
    with host.counting(kernel=len(hits) + 1):
        ask_for_hits()
        assert outcome(net.pod, INTERCEPTED[4], "no.out.test") == "NXDOMAIN"
    assert outcome(net.pod, INTERCEPTED[4], "a.wild.z.test", tcp=True) == ["192.0.2.2"]
    run_all(host, "record del added.test", "vm del off", "link attach spare0")


def test_a_stored_record_that_is_now_refused_takes_nothing_with_it(net, daemon, release):
    def served():
        return {(row["name"], row["type"], row["data"]) for view in ([], ["vdns", "red"])
                for row in daemon.ctl("record", "show", *view) if row["type"] != "SOA"}

    bad, good = '1 1 "u" "s" "!(!x!" .', '2 1 "u" "s" "!a!b!" .'
    daemon.write("z.test.zone", f"@ SOA a. b. 1 1 1 1 60\nweb NAPTR {bad}\n NAPTR {good}\n")
    start_afresh(daemon, release, *SERVE, "--webhook", "127.0.0.1:8888")
    add_tenant(daemon, "red")
    for data in (bad, good):
        daemon.ctl("record", "add", "db", "NAPTR", data, "vdns", "red")
    for kind, data in [("NAPTR", bad), ("NAPTR", good), ("A", "192.0.2.3"), ("TXT", "a\tb"),
                       ("HTTPS", "1 Web.test alpn=h2,h3 ipv6hint=::1"), ("CAA", '0 issue "a"'),
                       ("SSHFP", "4 2 " + "ab" * 32), ("LOC", "52 22 1 N 14 53 2 E 0m")]:
        daemon.ctl("record", "add", "added.test", kind, data)
    hooked = [endpoint("hooked.test", "NAPTR", bad), endpoint("hooked.test", "A", "192.0.2.5")]
    assert call_webhook(net.node, "POST", "/records", {"create": hooked})[0] == 204
    daemon.settle()
    old = {(name, kind, data.replace("\t", r"\009")) for name, kind, data in served()}
    daemon.stop()
    daemon.build = BUILD
    daemon.start().settle()

    refused = {(name, "NAPTR", bad)
               for name in ("web.z.test.", "added.test.", "hooked.test.", "db.corp.test.")}
    assert refused < old and served() == old - refused
    problems = [str(row) for row in daemon.ctl("problem", "show")]
    for name in ("web.z.test", "added.test", "hooked.test", "VirtualDNSRecord"):
        assert any(name in text and "regular expression" in text for text in problems), problems
    assert len(call_webhook(net.node, "GET", "/records")[2]) == 2


def test_what_a_host_reports(net, host, release, tmp_path_factory):
    def snapshot(build):
        start_afresh(host, build)
        replies = fill(net, host, tmp_path_factory.mktemp("knot"))
        with (live(host, "-j", "trace") as trace, live(host, "-j", "top") as top,
              scripted(net.node, UPSTREAM, failing("SERVFAIL"))):
            # Each count is different, so that two counters cannot change places unseen.
            for name, tcp in [("web.z.test", False)] * 7 + [("huge.z.test", False)] * 5 + [
                    ("web.out.test", True)] * 4 + [("a.corp.example", False)]:
                outcome(net.pod, INTERCEPTED[4], name, "TXT" if "huge" in name else "A", tcp=tcp)
            host.vm.get("db.corp.test")
            eventually(lambda: trace.count_lines() >= 18 and top.count_lines())
        for command in ("query web.z.test", "query web.out.test", "query a.corp.example",
                        f"query a dev {host.vm.dev}", "record show vdns red", "map dump vdns red",
                        "cache show vdns red"):
            replies[command] = host.ctl(*command.split())
        replies["error"] = json.loads(host.try_ctl("-j", "vdns", "del", "red").stdout)
        return Snapshot(host, release, trace=trace.rows, top=top.rows, **replies)

    assert_nothing(snapshot(release).broken_by(snapshot(BUILD)))


def test_what_shadow_mode_and_a_polled_source_report(net, daemon, release, tmp_path):
    def snapshot(build):
        start_afresh(daemon, build, *SERVE, "--attach", "veth0", "--http", HTTP,
                     "--mode", "shadow", "--contrail", contrail.URL, "--contrail-token-file", token)
        eventually(lambda: daemon.ctl("status")["vdns"]["state"] == "synced")
        daemon.settle()
        outcome(net.pod, INTERCEPTED[4], "web.z.test")
        eventually(lambda: daemon.ctl("shadow")["differences"])
        return Snapshot(daemon, release)

    (token := tmp_path / "token").write_text("a")
    daemon.write("z.test.zone", "web A 192.0.2.1\n")
    with (former_server(net.node, INTERCEPTED[4]),
          contrail.config_api(net.node, contrail.cloud("web"), "a")):
        assert_nothing(snapshot(release).broken_by(snapshot(BUILD), has_numbers=False))


def assert_reports_the_same(daemon, release, await_ready):
    """The API's objects arrive in their own time, and its counts differ from run to run."""
    def broken():
        return old.broken_by(Snapshot(daemon, release), has_numbers=False)

    def start(build):
        start_afresh(daemon, build)
        await_ready()
        eventually(lambda: "objects are loaded" in daemon.log and daemon.ctl("problem", "show") and
                   daemon.probe("/readyz")[0] == 200, 30)
        eventually(lambda: not re.search('"(syncing|listing)"', json.dumps(daemon.ctl("status"))))
        daemon.settle()

    start(release)
    old = Snapshot(daemon, release)
    start(BUILD)
    with contextlib.suppress(AssertionError):
        eventually(lambda: not broken(), 5, 0.2)
    assert_nothing(broken())


@pytest.fixture
def source_flags(sources):
    sources.cluster.create(records("first", endpoint("a.example.com", "A", "192.0.2.1")),
                           records("second", endpoint("a.example.com", "A", "192.0.2.2")))
    sources.balance(annotated(balancer("front"), hostname="b.example.com"), "192.0.2.3")
    return ["--kubeconfig", sources.cluster.admin, "--http", HTTP, "--domain-filter", "example.com",
            "--source", "crd", "--source", "service", "--source", "ingress",
            "--name-resolver", "on"]


def test_what_a_node_reports(node, source_flags, release):
    def await_pods():
        for serves, pod in pods.items():
            node.await_service(pod, serves)

    pods = {serves: node.add_pod(serves, {"serves": serves})
            for serves in ("all", "udp", "nothing")}
    node.cluster.create(*(
        policy(serves, node.space, {"matchLabels": {"serves": serves}}, egress=rules)
        for serves, rules in (("udp", [{"ports": [{"protocol": "UDP"}]}]), ("nothing", []))))
    node.daemon.flags = [*source_flags, "--node", node.name, "--upstream", "cluster", "--kubevirt"]
    assert_reports_the_same(node.daemon, release, await_pods)


def test_what_a_controller_reports(daemon, source_flags, release):
    daemon.flags = [*source_flags, "--controller", "--lease", "kube-system/compatibility",
                    "--webhook", "127.0.0.1:8888"]
    assert_reports_the_same(daemon, release,
                            lambda: eventually(lambda: "is ours" in daemon.log, 30))


def test_an_upgrade_that_reuses_values_is_as_a_new_install(control_plane, tmp_path):
    """It has the released chart's defaults, and none of those that came since."""
    def helm(*words, **options):
        return control_plane.namespace.run(PROGRAMS / "helm", "--kubeconfig", control_plane.admin,
                                           "-n", "default", *words, **options)

    subprocess.run(["tar", "-xC", tmp_path], input=git("archive", RELEASE, "manifests/chart"),
                   check=True)
    values = {"config": {"state_dir": "/var/lib/wiredns/a", "clusterTtl": 30},
              "records": {"z.test.zone": "a A 192.0.2.1"}, "image": {"tag": 7},
              "resources": {"requests": {"memory": "64Mi"}}}  # that default has changed
    helm("install", "old", tmp_path / "manifests/chart", "-f", "-", input=json.dumps(values))
    try:
        helm("upgrade", "old", TOP / "manifests/chart", "--reuse-values")
        assert [each for each in yaml.safe_load_all(helm("get", "manifest", "old"))
                if each] == chart_objects(values, "old", "default")
    finally:
        helm("uninstall", "old")
