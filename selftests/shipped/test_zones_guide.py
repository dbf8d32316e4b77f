"""docs/guides/zones.md, as written, under real systemd.

Only `scripts/package` is replaced, by a copy of the package that the tests share. The packages
that apt-get would download are installed already.
"""
import subprocess

import pytest

from support import guide
from support.servers import reply_with, scripted
from support.systemd import booted
from support.wiredns import UPSTREAM

pytestmark = [pytest.mark.shipped, pytest.mark.as_built]
# A query's ID, the link's index, tcx or an older kernel's filter, and an upstream's figures.
VARYING = [r"id: \d+", r"(?<=^enp1s0) +\d+", r"\b(tcx|filter)\b", r"(?<=sequential) .*"]


def test_the_guide(net, tmp_path, package):
    host, other = net.node, net.pod
    host.ip("link set veth0 down", "link set veth0 name enp1s0", "address flush dev enp1s0",
            "address add 192.0.2.10/24 dev enp1s0", "link set enp1s0 up",
            "route add default via 192.0.2.1")
    other.ip("address add 192.0.2.20/24 dev eth0")

    def shell(commands):
        if not commands.startswith("# On the other machine"):
            return system.shell(commands)
        done = subprocess.run([*other.prefix, "bash", "-ec", commands], stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, text=True, timeout=60)
        return done.returncode, done.stdout

    # The upstream has the address of systemd-resolved, which wiredns must get along with.
    with (scripted(host, UPSTREAM, lambda asked, _: [reply_with(asked)]) as forwarded,
          booted(host, tmp_path / "root") as system):
        system.add_checkout(package)
        guide.follow(guide.steps("zones"), shell, VARYING)
        assert {str(asked.question[0].name) for asked, _ in forwarded} == {"example.org."}
        assert system.sh("find /etc /var/lib /sys/fs/bpf -maxdepth 1 -name wiredns") == ""
