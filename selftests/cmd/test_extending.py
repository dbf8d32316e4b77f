"""The contributing page's source, command and metric work, with one more line in the list."""
import re
import subprocess

import pytest

from support.net import NODE
from support.queries import ask, data
from support.wiredns import BUILD, HTTP, SERVE, TOP, run

pytestmark = [pytest.mark.long, pytest.mark.as_built]
PAGE = TOP / "docs/contributing/development.md"
RULE = """
example/%: FORCE
\t$(CC) $(SOURCE_FLAGS) -o {0}/$* {0}/*.c $(if $(filter wirednsd,$*),$(DAEMON),$(CLI)) \\
    $(BUILD)/libwiredns.a $(LIBRARIES)
FORCE:
"""


def test_the_examples(net, daemon, tmp_path):
    source, command, metric = re.findall(r"```c\n(.*?)```", PAGE.read_text(), re.S)
    head = "const struct component hello_component = {"
    (tmp_path / "hello.c").write_text(
        source.replace(head, f"{command}{metric}{head} .commands = commands, .metrics = metrics,"))
    (tmp_path / "components.c").write_text(
        (TOP / "userspace/cmd/components.c").read_text().replace("X(files)", "X(files) X(hello)"))
    subprocess.run(["make", f"BUILD={BUILD.relative_to(TOP)}", "--eval", RULE.format(tmp_path),
                    "example/wirednsd", "example/wirednsctl"], cwd=TOP, check=True)

    daemon.build = tmp_path
    daemon.start(*SERVE, "--http", HTTP, "--hello", "hi.test")
    assert data(ask(net.node, NODE[4], "hi.test")) == ["192.0.2.1"]
    assert run("wirednsctl", "--socket", daemon.socket, "hello",
               build=tmp_path).stdout == "NAME\nhi.test\n"
    assert daemon.stats()["hello"] == {"letters": 7}
    assert "\nwiredns_hello_letters 7\n" in daemon.probe("/metrics")[1]
    assert "(default hello.test)" in run("wirednsd", "--help", build=tmp_path).stdout
