import contextlib
import pathlib

import pytest

from support.cluster import Cluster
from support.externaldns import Sources, install
from support.former import former_server
from support.net import INTERCEPTED
from support.node import DNS_POD, DNS_PORT, Node


@pytest.fixture(scope="package")
def control_plane():
    """Services bypass the watch cache, so that a compaction reaches their watches."""
    with Cluster(pathlib.Path("/run/cluster"), "--watch-cache-sizes=services#0",
                 "--allow-privileged") as made:
        made.start_controllers()
        yield made


@pytest.fixture
def cluster(control_plane, net):
    control_plane.connect(net.node)
    yield control_plane
    if "kube-apiserver" not in control_plane.processes:
        control_plane.start_api_server()
    control_plane.delete_created()


@pytest.fixture
def node(cluster, daemon):
    """The former server stands for kube-proxy's way to the DNS pod, and for that pod."""
    with contextlib.ExitStack() as stack:
        made = stack.enter_context(contextlib.closing(Node(cluster, daemon)))
        for family in (4, 6):
            stack.enter_context(former_server(daemon.namespace, INTERCEPTED[family]))
            stack.enter_context(former_server(daemon.namespace, DNS_POD[family], DNS_PORT))
        yield made


@pytest.fixture(scope="package")
def source_kubeconfigs(control_plane):
    return install(control_plane)


@pytest.fixture
def sources(cluster, source_kubeconfigs, net, tmp_path):
    with contextlib.ExitStack() as stack:
        yield Sources(cluster, source_kubeconfigs, net, tmp_path, stack)
