"""What the daemon gives up, and how the programs are built."""
import pathlib
import re
import subprocess

import pytest

from support.wiredns import BUILD, SERVE, TOP

NUMBERS = {name: int(number) for name, number in re.findall(
    r"#define CAP_(\w+)\s+(\d+)", pathlib.Path("/usr/include/linux/capability.h").read_text())}
ALWAYS = {"DAC_READ_SEARCH", "LEASE", "NET_BIND_SERVICE"}
SERVING = ALWAYS | {"BPF", "PERFMON", "NET_ADMIN", "NET_RAW", "SYS_ADMIN", "SYS_PTRACE"}


def kept(daemon):
    """By any thread, in any set, so by any program that it runs too."""
    bits = 0
    for status in pathlib.Path(f"/proc/{daemon.process.pid}/task").glob("*/status"):
        assert "NoNewPrivs:\t1" in (text := status.read_text())
        for value in re.findall(r"Cap\w+:\t(\w+)", text):
            bits |= int(value, 16)
    return {name for name, number in NUMBERS.items() if bits >> number & 1}


def test_it_keeps_only_what_its_settings_need(daemon, tmp_path):
    assert kept(daemon.start(*SERVE, "--attach", "veth0")) == SERVING
    daemon.stop()
    subprocess.run(["chown", "-R", "nobody", daemon.state], check=True)
    daemon.start(*SERVE, "--dhcp-options", tmp_path / "options", "--dhcp-pid-file",
                 tmp_path / "pid")
    assert kept(daemon) == SERVING | {"KILL", "DAC_OVERRIDE"}
    daemon.ctl("record", "add", "a.test", "A", "192.0.2.1")
    manual = (TOP / "docs/operating/security.md").read_text()
    assert [name for name in kept(daemon) if f"`{name}`" not in manual] == []


def test_a_controller_keeps_nothing_for_the_kernel(daemon, tmp_path):
    (tmp_path / "kubeconfig").write_text(
        "current-context: a\ncontexts: [{name: a, context: {cluster: a}}]\n"
        "clusters: [{name: a, cluster: {server: 'http://127.0.0.1:1'}}]")
    assert kept(daemon.start("--controller", "--name-resolver=on", "--kubeconfig",
                             tmp_path / "kubeconfig")) == ALWAYS


@pytest.mark.as_built
@pytest.mark.parametrize("program", ["wirednsd", "wirednsctl"])
def test_it_is_built_hardened(program):
    text = subprocess.check_output(["readelf", "-Wld", "--dyn-syms", BUILD / program], text=True)
    for wanted in (r"FLAGS_1.*NOW PIE", "GNU_RELRO", r"GNU_STACK.* RW ", "__stack_chk_fail",
                   "printf_chk"):
        assert re.search(wanted, text), wanted
