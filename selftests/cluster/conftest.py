import pathlib

import pytest

from support.cluster import Cluster


@pytest.fixture(scope="package")
def control_plane():
    """Services bypass the watch cache, so that a compaction reaches their watches."""
    with Cluster(pathlib.Path("/run/cluster"), "--watch-cache-sizes=services#0") as made:
        made.start_controllers()
        yield made


@pytest.fixture
def cluster(control_plane, net):
    control_plane.connect(net.node)
    yield control_plane
    if "kube-apiserver" not in control_plane.processes:
        control_plane.start_api_server()
    control_plane.delete_created()
