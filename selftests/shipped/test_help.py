"""The man pages and the completion, against the help that they share a source with."""
import json
import os
import re
import subprocess

import pytest

from support.vms import add_tenant
from support.wiredns import BUILD, SERVE, TOP, run

pytestmark = [pytest.mark.shipped, pytest.mark.as_built]
COMPLETE = """
source "$1"; shift
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
"_$1" "$1" "${@: -1}"
printf '%s\\n' "${COMPREPLY[@]}"
"""
CASES = {
    "trac": "trace", "--so": "--socket", "link ": "show attach detach", "link attach v": "veth0",
    "link attach veth0 ": "hook", "link attach veth0 hook ": "auto native generic tc",
    "-j rec add a.test M": "MX", "record add a A 10.0.0.1 vdns ": "red", "vdns del ": "red",
    "vdns add ": "", "vdns add x domain a.test order r": "round-robin random",
    "vm add a network ": r"red \$\(id\)", "trace count 1 c": "client", "trace pcap ": "",
    "status ": "", "vi": "view", "view del ": "red", "record show view ": "red", "top vdns ": "red",
    "trace v": "view vdns"}


def man_page(program):
    done = subprocess.run(["man", "--warnings=all", "-l", "-"], input=run(program, "--man").stdout,
                          text=True,
                          capture_output=True, env={**os.environ, "MANWIDTH": "400", "LC_ALL": "C"})
    assert done.returncode == 0 and not done.stderr, done.stderr
    return " ".join(done.stdout.split())


def test_the_man_pages_have_all_of_the_help():
    page = man_page("wirednsctl")
    for command in json.loads(run("wirednsctl", "-j", "help").stdout):
        assert f"{command['usage']} {command['help']}" in page
        for term, text in command["arguments"].items():
            assert term in page and text in page
        assert all(f"wirednsctl {example}" in page for example in command["examples"])
    page = man_page("wirednsd")
    lines = re.findall("^  .*", run("wirednsd", "--help").stdout, re.M)
    assert len(lines) > 80 and [line for line in lines if " ".join(line.split()) not in page] == []


def test_completion(net, daemon):
    def complete(*words):
        return set(net.node.run("bash", "-c", COMPLETE, "-", TOP / "manifests/completion.bash",
                                *words,
                                env={"PATH": f"{BUILD}:/usr/bin"}).split())

    add_tenant(daemon.start(*SERVE), "red")
    daemon.ctl("network", "add", "$(id)", "subnet", "10.9.0.0/24")
    for line, wanted in CASES.items():
        assert complete("wirednsctl", "--socket", daemon.socket,
                        *line.split(" ")) == set(wanted.split()), line
    assert complete("wirednsd", "--log-") == {"--log-level", "--log-format", "--log-queries"}
