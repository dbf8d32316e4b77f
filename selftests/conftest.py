import contextlib
import os
import pathlib
import subprocess

import pytest

pytest.register_assert_rewrite("support")

from support.cluster import Cluster  # noqa: E402
from support.cmocka import Program  # noqa: E402
from support.externaldns import Sources, install  # noqa: E402
from support.former import former_server  # noqa: E402
from support.net import INTERCEPTED, Network  # noqa: E402
from support.node import DNS_POD, DNS_PORT, Node  # noqa: E402
from support.wiredns import TOP, Daemon  # noqa: E402

MARK_OF_FIXTURE = {"control_plane": "control_plane", "sites": "pod_network",
                   "shared_site": "kubelets"}
LONG_MARKS = {"guest", "kubelets", "browser", "monitoring", "shipped"}


def pytest_sessionstart(session):
    if not os.environ.get("WIREDNS_SANDBOX"):
        pytest.exit("the tests make namespaces and mounts: run them with scripts/test", 2)


def pytest_collect_file(file_path, parent):
    if file_path.match("test_*.c"):
        return Program.from_parent(parent, path=file_path)


def pytest_itemcollected(item):
    for fixture in MARK_OF_FIXTURE.keys() & getattr(item, "fixturenames", ()):
        item.add_marker(MARK_OF_FIXTURE[fixture])
    if LONG_MARKS & {mark.name for mark in item.iter_markers()}:
        item.add_marker("long")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"skipped, which CI does not allow: {report.longrepr}"


@pytest.fixture
def net():
    with Network() as network:
        yield network


@pytest.fixture
def daemon(net, tmp_path):
    """Not started yet. It must end cleanly, which is where the sanitizers report."""
    with Daemon(net.node, tmp_path) as made:
        yield made


@pytest.fixture
def one_cpu():
    """For the test, and for what it starts."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    yield
    os.sched_setaffinity(0, allowed)


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    """The Debian package. Its tests are marked `shipped`, so that one session has them all."""
    folder = tmp_path_factory.mktemp("package")
    subprocess.run([TOP / "scripts/package", folder], check=True)
    built, = folder.glob("wiredns_*.deb")
    return built


@pytest.fixture(scope="session")
def control_plane():
    """Services bypass the watch cache, so that a compaction reaches their watches."""
    with Cluster(pathlib.Path("/run/cluster"), "--watch-cache-sizes=services#0",
                 "--allow-privileged") as made:
        made.start_controllers()
        yield made


@pytest.fixture
def cluster(control_plane, net):
    # No garbage collector runs, so the slices of an earlier test's DNS Service may be left.
    control_plane.call("DELETE", "/apis/discovery.k8s.io/v1/namespaces/kube-system/endpointslices"
                       "?labelSelector=kubernetes.io/service-name=kube-dns")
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


@pytest.fixture(scope="session")
def source_kubeconfigs(control_plane):
    return install(control_plane)


@pytest.fixture
def sources(cluster, source_kubeconfigs, net, tmp_path):
    with contextlib.ExitStack() as stack:
        yield Sources(cluster, source_kubeconfigs, net, tmp_path, stack)
