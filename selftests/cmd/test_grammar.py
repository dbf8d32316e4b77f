"""wirednsctl's help, its examples, and what it says of a word that it does not know."""
import json
import re
import shlex
import signal
import subprocess
import sys

import pytest

from support.net import NODE
from support.vms import add_tenant
from support.wiredns import BUILD, SERVE, TOP, run

PLUGIN = TOP / "userspace/cmd/kubectl-wiredns"
# These are parsed and sent, but the daemon has no cluster and no etcd. What each then says:
CANNOT_RUN = {"query db pod shop/web-0": "--node", "etcd import": "--etcd",
              "doctor kubeconfig admin.conf mode standalone": "admin.conf",
              "shadow show": "shadow"}


@pytest.fixture(scope="module")
def commands():
    return json.loads(run("wirednsctl", "-j", "help").stdout)


def squeezed(text):
    return " ".join(text.split())


def test_the_overview_is_grouped_by_job(commands):
    jobs = {title: re.findall(r"^  ([a-z-]+)", body, re.M) for title, body in re.findall(
        r"^(\S.*):\n((?:  .*\n)+)", run("wirednsctl", "help").stdout.split("Options:")[0], re.M)}
    assert next(iter(jobs.values())) == ["status", "doctor", "query", "trace"]
    assert jobs["Other commands"] == ["version"]
    assert sorted(sum(jobs.values(), [])) == sorted({row["command"].split()[0] for row in commands})


def test_help_says_how_to_block_since_no_command_does():
    for way in ("help", "--man"):
        assert "NAME.block" in run("wirednsctl", way).stdout


def test_help_at_every_level_and_in_the_manual(commands):
    manual = (TOP / "docs/reference/wirednsctl.md").read_text().replace("\\|", "|")
    assert len(commands) > 40
    for row in commands:
        words = row["command"].split()
        assert f"`{row['usage'].removeprefix('wirednsctl ')}`" in manual
        for way in ([words[0], "help"], [*words, "help"], ["help", *words], [*words, "--help"]):
            done = run("wirednsctl", *way)
            wanted = [row["usage"], *map(" ".join, row["arguments"].items()), *row["examples"]]
            assert done.returncode == 0 and [
                each for each in wanted if each not in squeezed(done.stdout)] == []
            assert max(map(len, done.stdout.split("Examples:")[0].splitlines())) <= 80


def test_every_argument_is_explained_and_every_command_has_an_example(commands):
    for row in commands:
        syntax = row["usage"].removeprefix(f"wirednsctl {row['command']}")
        words = set(re.findall(r"[\w|/-]+", syntax))
        assert {word.split("|")[0] for word in words} <= set(
            re.split("[ |]", " ".join(row["arguments"]))), row["usage"]
        assert all(row["arguments"].values()), row["usage"]
        assert row["examples"], row["usage"]
        for example in row["examples"]:
            assert re.match(rf"(-\w )?{row['command']}( |$)", example)


def test_every_example_runs(net, daemon, commands, tmp_path):
    """Things are added, then used, and then removed in reverse."""
    def examples(*verbs, unless=()):
        return [example for row in commands for example in row["examples"]
                for verb in [row["command"].split()[-1]]
                if verb in verbs or (unless and verb not in unless)]

    net.node.ip("tuntap add tap0 mode tap")
    net.node.ip("link add eth0 type veth peer name eth1")
    (config := tmp_path / "wirednsd.conf").write_text("zone: example.test\n")
    daemon.start(*SERVE, "--attach", "veth0", "--config", config)
    added = sorted(examples("add"), key=lambda each: each.startswith("record"))
    ordered = [*added, *examples(unless=["add", "set", "del", "unload"]), *examples("set"),
               *examples("del")[::-1], *examples("unload")]
    assert len(ordered) == sum(len(row["examples"]) for row in commands)
    for example in ordered:
        with subprocess.Popen(
                [*net.node.prefix, BUILD / "wirednsctl", "--socket", daemon.socket,
                 *shlex.split(example)], cwd=tmp_path, text=True, stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT) as process:
            said = process.stdout.readline()
            if re.match("trace|top|bypass hold", example):
                process.send_signal(signal.SIGINT)
            said += process.stdout.read()
        assert process.returncode == (example in CANNOT_RUN), (example, said)
        assert CANNOT_RUN.get(example, "") in said, example


@pytest.mark.parametrize("line, message", [
    ("", "no command is given"),
    ("flush", '"flush" is not a command; did you mean `cache flush`?'),
    ("add record a", "did you mean `record add`?"),
    ("del", "`record del`, `vdns del`, `ipam del`"),
    ("stauts", "did you mean `status` or `stats`?"),
    ("hlep", "did you mean `help`?"),
    ("nothing", "a command begins with status, doctor, query, trace, "),
    ("st", '"st" is ambiguous: it could be status or stats'),
    ("t", "it could be trace, top or transfer"),
    ("vm s", "it could be show or set"),
    ("record list", '`record` has no command "list"; use show, add, set or del'),
    ("network add n subnet 10.0.0.0/24 gateway 10.0.0.1 vdns x",
     '`network add` has no keyword "vdns"; use ipam, subnet, gateway, dns, dhcp-tag or tenant'),
    ("vdns set a next ::1 tll 5", 'no keyword "tll"; use domain, ttl, order, next, dynamic'),
    ("record show vnds blue", 'no keyword "vnds"; use vdns'),
    ("record add a MX 1 b", "DATA with spaces needs quotes"),
    ("record add a A", "`record add` needs DATA"),
    ("network add n", "`network add` needs subnet CIDR"),
    ("link attach a hook", "hook needs a value: auto|native|generic|tc"),
    ("record add a A 1 ttl 1 ttl 2", "ttl is given twice"),
    ("query a vdns b view c", "view is given twice"),
    ("status x", '`status` takes no argument, but got "x"'),
    ("--nope", "--nope is not an option; use --json, --pretty, --socket"),
    ("status --jsno", "--jsno is not an option; use --json"),
    ("trace --count 1", 'no keyword "--count"; use client'),
    ("--socket", "--socket needs a path"),
], ids=lambda value: value[:24])
def test_wrong_usage(line, message):
    plain, scripted = run("wirednsctl", *line.split()), run("wirednsctl", "-j", *line.split())
    assert (plain.returncode, scripted.returncode, plain.stdout, scripted.stderr) == (2, 2, "", "")
    assert plain.stderr.startswith(f"error: {json.loads(scripted.stdout)['error']}\n")
    assert message in plain.stderr


def test_an_unknown_value_lists_the_choices(daemon, commands):
    starts = {"vdns set": "red", "ipam set": "red", "vm set": "a", "floating-ip set": "10.0.0.9",
              "record add": "a A 10.0.0.1 vdns red", "link attach": "veth0", "doctor": ""}
    cases = {f"{row['command']} {starts[row['command']]} {keyword}": choices.split("|")
             for row in commands if row["command"] in starts
             for keyword, choices in re.findall(r"([a-z-]+) ([a-z-]+\|[a-z|-]+)", row["usage"])}
    cases |= {"vdns set red floating-name": ["dashed-ip", "vm-name"],
              "trace rcode": ["NOERROR", "REFUSED"]}
    add_tenant(daemon.start("--listen", NODE[4]), "red")
    daemon.ctl("vm", "add", "a", "network", "red")
    daemon.ctl("floating-ip", "add", "10.0.0.9", "network", "red")
    assert len(cases) > 12
    for line, choices in cases.items():
        said = daemon.error(*line.split(), "bogus")
        assert "bogus" in said and all(choice in said for choice in choices), (line, said)


def test_view_and_vdns_are_one_word(daemon, commands):
    add_tenant(daemon.start(*SERVE, "--attach", "veth0"), "red")
    daemon.ctl("record", "add", "db", "A", "10.0.0.9", "view", "red")
    assert daemon.ctl("record", "show", "db", "vdns", "red")[0]["data"] == "10.0.0.9"
    assert daemon.ctl("view", "show") == daemon.ctl("vdns", "show") != []
    assert "keyword view" in daemon.error("record", "set", "db", "TXT", "a", "veiw", "red")
    starts = {"record add": "a A 10.0.0.1", "record set": "a A 10.0.0.1", "record del": "a",
              "query": "a", "ipam add": "b mode virtual", "ipam set": "red"}
    rows = [row for row in commands if re.search(r"\[(vdns|view) ", row["usage"])]
    assert len(rows) > 10
    for row in rows:
        words = f"{row['command']} {starts.get(row['command'], '')}".split()
        said = daemon.error(*words, "view", "absent")
        assert "absent" in said and said == daemon.error(*words, "vdns", "absent"), words


@pytest.mark.parametrize("short, whole", [
    ("r", "record"), ("re s", "record show"), ("c", "cache"), ("tra", "trace"), ("rel", "reload"),
    ("record se", "record set"), ("tran", "transfer"), ("link", "link"), ("vi", "vdns")])
def test_a_new_word_takes_no_short_form_away(short, whole):
    done, wanted = (run("wirednsctl", "help", *words.split()) for words in (short, whole))
    assert (done.returncode, done.stdout) == (0, wanted.stdout)
    assert done.stdout.startswith(f"usage: wirednsctl {whole}")


@pytest.mark.parametrize("line, message", [
    ("flush", "did you mean `cache flush`?"), ("stauts", "did you mean `status`?"),
    ("t", "did you mean `trace`, `top`?"), ("link show", "those are `status`, `doctor`, ")])
def test_the_plugin_lists_the_candidates(line, message):
    done = subprocess.run([PLUGIN, *line.split()], capture_output=True, text=True)
    assert done.returncode == 1 and message in done.stderr and "--node" in done.stderr


def test_the_plugins_examples_get_as_far_as_kubectl(tmp_path):
    (tmp_path / "Corefile").write_text(". {\n}\n")
    text = subprocess.check_output([PLUGIN, "help", "top"], text=True)
    examples = re.findall("^  kubectl wiredns (.*)", text, re.M)
    assert {each.split()[0] for each in examples} >= set(
        re.findall("^  ([a-z]+) ", text.split("options:")[0], re.M))
    for example in examples:
        done = subprocess.run([sys.executable, PLUGIN, *example.split()], cwd=tmp_path, text=True,
                              env={"PATH": str(tmp_path)}, capture_output=True)
        assert "cannot run kubectl" in done.stderr, example
