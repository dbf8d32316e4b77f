"""docs/guides/cluster.md, followed on a throw-away workstation against two real nodes.

It needs the nodes as they are before wiredns, and leaves them so: test_daemonset.py comes next.
"""
import os

import pytest

from support import guide
from support.cluster import PROGRAMS
from support.kubelet import TOOLS_IMAGE
from support.systemd import CHECKOUT, EXPORTS, booted
from support.wiredns import TOP

pytestmark = [pytest.mark.shipped, pytest.mark.as_built]
# The sandbox has no mirror and no registry. The packages are installed already, the push goes to a
# folder, and the nodes were given both images under these names.
SUBSTITUTES = {"apt-get": ": apt-get", "docker://": "oci:", "registry.example.com": "localhost",
               "busybox:1.36": TOOLS_IMAGE}
# The image's size, counts that depend on time or on where the pod lands, and that pod's link.
VARYING = [r"\d+M$", r"\d+ of \d+ pods", r"^[1-9]\d* same", r"(?<=current) +[1-9] ",
           r"\d+ +\d+ (s|min)\b.*", r"^[\d:.]+ veth\w+ [\d.]+"]


@pytest.fixture
def shell(site, tmp_path):
    def run(commands):
        for written, used in SUBSTITUTES.items():
            commands = commands.replace(written, used)
        return system.shell(commands)

    cache, cluster = os.environ["WIREDNS_CACHE"], site.cluster
    with booted(cluster.namespace, tmp_path / "root", TOP, cache, cluster.folder) as system:
        system.write(EXPORTS, f"export PATH=/usr/local/bin:{PROGRAMS}:$PATH WIREDNS_CACHE={cache}")
        system.write("/root/.kube/config", cluster.admin.read_text())
        system.sh(f"mkdir -p /run/upper/localhost /run/work {CHECKOUT}; mount -t overlay checkout "
                  f"{CHECKOUT} -o lowerdir={TOP},upperdir=/run/upper,workdir=/run/work")
        yield run


def test_the_guide_loses_no_query_and_leaves_nothing(site, shell):
    steps = guide.steps("cluster")
    takeover, uninstall = (next(at for at, (commands, _) in enumerate(steps) if words in commands)
                           for words in ("mode=takeover", "helm uninstall"))
    guide.follow(steps[:takeover], shell, VARYING)
    assert [node.hits() for node in site.nodes] == [0, 0]
    with site.mix() as load:
        guide.follow(steps[takeover:uninstall], shell, VARYING)
        with site.leaving_no_trace():
            guide.follow(steps[uninstall:], shell, VARYING)
    assert load.lost("hit") == load.lost("miss") == []
