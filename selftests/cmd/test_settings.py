import json
import re
import shlex
import shutil

import pytest

from support.net import NODE
from support.queries import ask, data, lines, rcode
from support.servers import scripted
from support.wiredns import BUILD, TOP, dnsendpoint, endpoint, run

AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


@pytest.mark.parametrize("flags, message", [
    (["--quux"], "--quux is not a flag (see"),
    (["--lisetn", "::1"], "--lisetn is not a flag; did you mean --listen?"),
    (["-zone", "a"], "-zone is not a flag; did you mean --zone?"),
    (["--cache"], "did you mean --cache-size, --cache-ttl or --cache-negative-ttl?"),
    (["--no-evnts"], "--no-evnts is not a flag; did you mean --no-events?"),
    (["--no-zone"], "--no-zone is not a flag; give --zone a value"),
    (["stray"], "stray is not a flag"),
    (["--zone"], "--zone: it needs a value"),
    (["--zone", "--check"], "--zone: it needs a value"),
    (["--check=yes"], "--check takes no value"),
    (["--zone", "a..b"], '--zone: "a..b" is not a DNS name'),
    (["--listen", "localhost"], '--listen: "localhost" is not an IP address'),
    (["--listen", "1.2.3.4:70000"], "is not a port"),
    (["--listen", "[::1"], "[ADDR]:PORT"),
    (["--intercept", "0.0.0.0"], "is not one host's address"),
    (["--attach", "eth0:fast"], "is not one of: auto, native, generic, tc"),
    (["--attach", "a-name-that-is-too-long"], "is not an interface's name"),
    (["--allow-query", "10.0.0.0/33"], "the prefix length"),
    (["--table-memory", "1K"], "is not a size from 128K to 32G"),
    (["--table-memory", "lots"], "is not a size"),
    (["--cluster-domain", "."], "neither the root nor a wildcard"),
    (["--cluster-domain", "a." * 101], "longer than 200 characters"),
    (["--cluster-ttl", "3601"], "from 0 to 3600"),
    (["--pods", "verified"], "is not one of: disabled, insecure"),
    (["--dns-service", "kube-dns"], "is not an object's NAMESPACE/NAME"),
    (["--cluster-dns", "none", "--cluster-dns", "::1"], "either none or addresses"),
    (["--kube-context", "a"], "--kube-context needs --kubeconfig"),
    (["--kube-timeout", "0"], "from 1 to 3600"),
    (["--http", "127.0.0.1"], "has no port"),
    ([f"--upstream=10.0.0.{n}" for n in range(16)], "at most 15"),
    (["--upstream", "::1#a.test"], "only a tls:// upstream takes a #NAME"),
    (["--upstream", "cluster", "--upstream", "::1"], "either cluster or addresses"),
    (["--upstream-ca", "/etc/passwd"], "it holds no PEM certificate"),
    (["--forward", "corp.test"], "expected ZONE=UPSTREAM"),
    (["--forward", "corp.test=policy=random"], "has no upstream after"),
    (["--forward", ".=::1"], "use --upstream"),
    (["--forward", "*.corp.test=::1"], "cannot be a wildcard"),
    (["--forward", "a=::1", "--forward", "A.=::2"], "a. is given twice"),
    (["--service-cidr", "10.0.0.0/29"], "has no tenth address"),
    (["--name-resolver", "on"], "--name-resolver needs a cluster"),
    (["--name-resolver-hold", "3001"], "from 0 to 3000"),
    (["--node", "a"], "--node needs a cluster"),
    (["--node", "a,b=c"], "is not a node's name"),
    (["--daemonset", "a/b"], "--daemonset needs --node"),
    (["--mode", "fast"], "is not one of: takeover, standalone, shadow"),
    (["--mode", "standalone", "--upstream", "cluster"], "has no cluster's DNS to ask"),
    (["--pass", "a..b"], "--pass: "),
    (["--stop-delay", "301"], "from 0 to 300"),
], ids=lambda value: value[-1] if isinstance(value, list) else "")
def test_wrong_usage(flags, message):
    done = run("wirednsd", "--check", *flags)
    assert done.returncode == 2 and message in done.stderr


@pytest.mark.parametrize("text, message", [
    ("zone: a\nzones: b\n", 'c.yaml:2: "zones" is not a setting; did you mean "zone"?'),
    ("stateDri: a\n", 'did you mean "state-dir"?'),
    ("controller: true\n", "give --controller on the command line"),
    ("listen:\n- ::1\n- nowhere\n", 'c.yaml:3: listen: "nowhere" is not an IP address'),
    ("order: [fixed]\n", "c.yaml:1: order: it takes one ORDER"),
    ("- a\n", "not a mapping"),
    ("zone: a\nzone: b\n", 'the key "zone" is repeated\n'),
    ("records: /no/such/place\n", "--records /no/such/place: No such file"),
])
def test_a_bad_config_file(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    done = run("wirednsd", "--check", "--config", tmp_path / "c.yaml")
    assert done.returncode == 1 and message in done.stderr


def test_a_value_that_does_not_count_gets_a_warning(tmp_path):
    (tmp_path / "c.yaml").write_text("default-ttl: 1\ndefaultTTL: 2\nzone: [a, b]\norder: fixed\n")
    done = run("wirednsd", "--check", "--config", tmp_path / "c.yaml", *"""
        --cache-size 1M --cache-size=2M --order random --order random --block a --block b
        --attach a:tc --attach b --attach a --namespace-memory 1M --namespace-memory a=2M
        --dhcp-options o --dhcp-pid-file a --dhcp-pid-file b""".split())
    assert done.returncode == 0 and re.findall("warning: (.*), and", done.stderr) == [
        "--cache-size is given more than once", "--attach is given more than once for a",
        "the key default-ttl is given more than once"]
    done = run("wirednsctl", "--socket", tmp_path / "a", "--socket", tmp_path / "b", "status")
    assert "--socket is given more than once" in done.stderr and f"{tmp_path}/b" in done.stderr


def test_a_config_file_sets_what_no_flag_does(net, daemon, tmp_path):
    (tmp_path / "c.yaml").write_bytes(
        f"listen: [{NODE[4]}:5300, '[{NODE[6]}]:5300']\r\nzone: [other.test]\r\n"
        f"upstream: 127.0.0.9\r\ndefaultTTL: 7\r\nattach: veth0:generic\r\nintercept:\r\n"
        f"table_memory: 1Mi\r\n".encode("utf-16"))
    daemon.write("a.yaml", dnsendpoint(endpoint("a.z.test", "A", "192.0.2.1", ttl=0)))
    daemon.start("--config", tmp_path / "c.yaml", "--zone=z.test")
    with daemon.counting(kernel=1):
        assert lines(ask(net.pod, NODE[6], "a.z.test", port=5300).answer) == [
            "a.z.test. 7 A 192.0.2.1"]
    status = daemon.ctl("status")
    assert (status["zones"], status["upstreams"], status["kernel"]["table"]["bytes_max"]) == (
        1, ["127.0.0.9:53"], 1 << 20)


def test_the_help_and_the_manual_have_every_flag_under_its_job():
    def flags_by_job(text, heading, flag):
        parts = re.split(heading, text, flags=re.M)
        return {title: flags for title, body in zip(parts[1::2], parts[2::2])
                if (flags := re.findall(flag, body, re.M))}

    jobs = flags_by_job(run("wirednsd", "--help").stdout, r"^(\S.*):$", r"^  --([a-z-]+)")
    assert sorted(sum(jobs.values(), [])) == sorted(
        row["name"] for row in json.loads(run("wirednsd", "--settings").stdout))
    assert "Other flags" not in jobs
    assert jobs == flags_by_job((TOP / "docs/reference/wirednsd.md").read_text(), "^#+ (.*)",
                                r"^\| `--([a-z-]+)")


def test_each_job_has_an_example_that_is_accepted(tmp_path):
    (config := tmp_path / "c.yaml").write_text("zone: a.test\n")
    text = run("wirednsd", "--help").stdout
    examples = re.findall("^  Example: wirednsd (.*)", text, re.M)
    assert len(examples) == len(re.findall(r"^\S.*:$", text, re.M)) > 10
    for example in examples:
        words = shlex.split(example.replace("/etc/wiredns/wirednsd.conf", str(config)))
        done = run("wirednsd", *words, "--version")
        assert done.returncode == 0, (example, done.stderr)


def test_the_manuals_config_file_is_accepted(tmp_path):
    (text,) = re.findall(r"```yaml\n(.*?)```", (TOP / "docs/reference/wirednsd.md").read_text(),
                         re.S)
    (tmp_path / "c.yaml").write_text(text)
    done = run("wirednsd", "--config", tmp_path / "c.yaml", "--version")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("address, advice", [("192.0.2.1", "that `ip address` lists"),
                                             ("127.0.0.9", "which server has it")])
def test_an_address_that_cannot_be_bound_is_fatal(net, daemon, address, advice):
    with (scripted(net.node, "127.0.0.9", lambda *_: []),
          pytest.raises(AssertionError, match=rf"cannot listen on {address}:53 \(UDP\).*{advice}")):
        daemon.start("--listen", address)
    assert daemon.process.returncode == 1
    daemon.process = None


@pytest.mark.parametrize("flags", [[], ["--attach", "veth0"]], ids=["no-attach", "attach"])
def test_it_serves_with_no_privilege(net, daemon, flags):
    """With no usable state folder or socket either. BPF fails, and that is said once."""
    home = daemon.socket.with_suffix(".home")  # where any user can read
    home.mkdir()
    shutil.copy(BUILD / "wirednsd", home)
    (home / "z.test.zone").write_text("web A 192.0.2.1\n")
    daemon.command = lambda *given: [home / "wirednsd", "--records", home, *given]
    daemon.start("--listen", f"{NODE[4]}:5300", "--upstream", "127.0.0.9", *flags,
                 wrapper=AS_NOBODY)
    net.node.ip("link add type veth")
    assert data(ask(net.pod, NODE[4], "web.z.test", port=5300)) == ["192.0.2.1"]
    assert rcode(ask(net.pod, NODE[4], "no.z.test", port=5300, tcp=True)) == "NXDOMAIN"
    assert daemon.log.count("answering from user space only") == bool(flags)


def test_without_the_bpf_capability_it_says_why(net, daemon):
    daemon.write("z.test.zone", "web A 192.0.2.1\n")
    daemon.start("--listen", NODE[4], "--attach", "veth0",
                 wrapper=["setpriv", "--bounding-set=-bpf,-sys_admin"])
    assert data(ask(net.pod, NODE[4], "web.z.test")) == ["192.0.2.1"]
    kernel = daemon.ctl("status")["kernel"]
    assert kernel["state"] == "failed" and "needs root" in kernel["error"]
    assert daemon.error("link", "attach", "veth0") == kernel["error"]
    assert daemon.log.count(kernel["error"]) == 1 and not daemon.pins.exists()
