"""`wirednsctl reload`."""
import os

import pytest

from support.former import outcome
from support.net import NODE, eventually
from support.queries import ask
from support.servers import reply_with, scripted

pytestmark = [pytest.mark.bpf, pytest.mark.threads]


def answering(net, last):
    return scripted(net.node, f"127.0.1.{last}",
                    lambda asked, _: [reply_with(asked, f"192.0.2.{last}")])


def test_it_applies_what_it_can_and_names_the_rest(net, daemon, tmp_path):
    def get(name):
        return outcome(net.pod, NODE[4], name)

    daemon.write("z.test.zone", "web A 192.0.2.9\n")
    (config := tmp_path / "config").write_text(first := "upstream: 127.0.1.1\n")
    with answering(net, 1), answering(net, 2):
        daemon.start("--config", config, "--listen", NODE[4], "--attach", "veth0")
        assert get("a.example") == ["192.0.2.1"]
        stdin = os.readlink(f"/proc/{daemon.process.pid}/fd/0")

        config.write_text("upstream: 127.0.1.2\nforward: b.example=127.0.1.1\ncache-ttl: 7\n"
                          "log-queries: all\nlisten: 127.0.0.9\n")  # a flag overrules the last
        daemon.ctl("reload")
        eventually(lambda: "applied upstream, forward, cache-ttl, log-queries\n" in daemon.log)
        eventually(lambda: get("a.example") == ["192.0.2.2"])
        assert get("b.example") == ["192.0.2.1"]
        assert ask(net.pod, NODE[4], "c.example").answer[0].ttl <= 7
        eventually(lambda: "b.example" in daemon.log)

        config.write_text(first + "cache-ttl: soon\n")
        assert f"settings still apply: {config}:2: cache-ttl" in daemon.error("reload")
        assert get("d.example") == ["192.0.2.2"]

        config.write_text("zone: y.test\nallow-query: 192.0.2.0/24\n")
        for applied in ("allow-query, forward, cache-ttl, log-queries", "no change"):
            assert daemon.error("reload").endswith(
                f"applied {applied}; restart the daemon to apply upstream, zone")
        eventually(lambda: get("web.z.test") == "REFUSED")

        config.write_text(first + "log-format: json\n")
        daemon.ctl("reload")
        assert get("web.z.test") == ["192.0.2.9"] and get("e.example") == ["192.0.2.1"]
        eventually(lambda: '"message":"reloaded' in daemon.log)
    # Settings that are read and thrown away have opened nothing, so they must close nothing.
    assert os.readlink(f"/proc/{daemon.process.pid}/fd/0") == stdin
