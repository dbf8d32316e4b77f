"""The networks that need another kernel. Each guest boots once, and runs in_guest.py."""
import itertools
import json
import os
import shutil

import pytest

from node.networks.site import PHASES
from node.networks.table import NETWORKS, steps
from support.guest import run_pytest

pytestmark = [pytest.mark.guest, pytest.mark.as_built]
TAP_ADDRESS, GUEST_ADDRESS = "198.19.0.1/30", "198.19.0.2/30"
# The cases without wiredns check only the network itself, and in a guest they take minutes.
GUEST_PHASES = PHASES if os.environ.get("WIREDNS_BASELINE") else ["with"]
# Each runs after that network's cases, so that most share its site.
OTHER_TESTS = {
    "ipvs": ["test_the_bandwidth_plugin_can_limit_a_pod_that_is_served_already"],
    "eks-clsact": ["test_wiredns_is_first_again_after_an_agent_adds_its_filters_again"],
    "netkit": ["test_a_netkit_link_stays_a_blackhole_until_its_cni_has_a_program_there"],
    "ovn": ["test_checksum_offload_on_an_open_vswitch_port"]}


def names_for(guest):
    for network, its_steps in itertools.groupby(steps(guest, GUEST_PHASES), lambda step: step[0]):
        yield from (f"test_case[{'-'.join(step)}]" for step in its_steps)
        yield from OTHER_TESTS.get(network, [])


@pytest.fixture
def tap(sites):
    """The guest takes the cluster over, so the host's last site goes."""
    sites.close()
    control = sites.cluster.namespace
    control.ip("tuntap add guest mode tap", f"address add {TAP_ADDRESS} dev guest",
               "link set guest up")
    yield ["-netdev", "tap,id=api,ifname=guest,script=no,downscript=no",
           "-device", "virtio-net-pci,netdev=api,romfile="]
    control.ip("link delete guest")


@pytest.mark.parametrize("guest", sorted({each.guest for each in NETWORKS.values()} - {None}))
def test_guest(sites, tap, tmp_path, guest):
    outside = {"guest": guest, "address": GUEST_ADDRESS,
               "certificate": shutil.copy(sites.cluster.authority.certificate, tmp_path),
               "kubeconfig": shutil.copy(sites.kubeconfig, tmp_path)}
    tests = [f"selftests/node/networks/in_guest.py::{name}" for name in names_for(guest)]
    done = run_pytest(guest, tmp_path, ["-s", "--tb=short", "--maxfail=3", "--durations=8", *tests],
                      env={"WIREDNS_OUTSIDE": json.dumps(outside)}, qemu_flags=tap,
                      prefix=sites.cluster.namespace.prefix, seconds=900)
    assert not done.failed, done.output
    assert done.passed == list(names_for(guest))
