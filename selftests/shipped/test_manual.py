"""The manual's links lead somewhere, and its examples run."""
import re
import shlex
import signal
import subprocess

import pytest

from support.cluster import PROGRAMS
from support.wiredns import BUILD, SERVE, TOP, run

pytestmark = [pytest.mark.shipped, pytest.mark.as_built]
PAGES = [TOP / "README.md", *sorted((TOP / "docs").rglob("*.md"))]


def examples(program, kind="sh"):
    """Each one's words after the program's name. A guide has a test of its own."""
    for page in (each for each in PAGES if each.parent.name != "guides"):
        for block in re.findall(rf"```{kind}\n(.*?)```", page.read_text(), re.S):
            for words in re.findall(rf"^ *(?:\$ )?(?:sudo )?(?:build/)?{program} ([^&|>\n]*)",
                                    block.replace("\\\n", ""), re.M):
                yield shlex.split(words, comments=True)


def test_links():
    links = [(page, *link) for page in PAGES
             for link in re.findall(r"\]\(([^#)]*)#?([^)]*)\)", page.read_text())]
    assert {(page.parent / path).resolve() for page, path, _ in links} >= set(PAGES[1:])
    for page, path, anchor in links:
        text = (page.parent / path if path else page).read_text(errors="replace")
        headings = re.findall("^#+ (.*)", text, re.M)
        assert anchor in ["", *(re.sub(r"[^\w -]", "", each).lower().replace(" ", "-")
                                for each in headings)], (page, path, anchor)


def test_wirednsctl(net, daemon, tmp_path):
    net.node.ip("tuntap add tap0 mode tap")
    daemon.start(*SERVE)
    assert len(commands := list(examples("wirednsctl"))) > 10
    for words in commands:
        with subprocess.Popen([BUILD / "wirednsctl", "--socket", daemon.socket, *words],
                              cwd=tmp_path,
                              stderr=subprocess.PIPE, text=True) as process:
            if "listening" in (said := process.stderr.readline()):
                process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0, (words, said)


def test_wirednsctl_understands_the_commands_whose_output_is_shown(tmp_path):
    """Their output depends on a set-up that only the page describes. Wrong usage gives 2."""
    assert len(commands := list(examples("wirednsctl", "console"))) > 50
    for words in commands:
        with_no_daemon = run("wirednsctl", *words, "--socket", tmp_path / "none", "--pin-dir",
                             tmp_path / "none")
        assert with_no_daemon.returncode != 2, (words, with_no_daemon.stderr)


def test_the_plugins_options_are_in_the_manual():
    said = subprocess.check_output([TOP / "userspace/cmd/kubectl-wiredns", "help"], text=True)
    options = set(re.findall(r"(?<= )--?[a-z-]+", said)) - {"-h", "--help"}
    manual = (TOP / "docs/clusters/nodes.md").read_text()
    assert len(options) > 15 and [each for each in options if f"`{each}`" not in manual] == []


def test_wirednsd_takes_the_flags():
    assert len(commands := list(examples("wirednsd"))) > 4
    for words in commands:
        assert run("wirednsd", *words, "--version").returncode == 0, words


def test_helm_takes_the_values():
    assert len(commands := list(examples("helm"))) > 4
    for _, *words in commands:
        subprocess.run([PROGRAMS / "helm", "template",
                        *(word for word in words if word != "--reuse-values")],
                       cwd=TOP, check=True, stdout=subprocess.DEVNULL)
