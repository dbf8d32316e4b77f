import os

import pytest

pytest.register_assert_rewrite("support")

from support.net import Network  # noqa: E402
from support.wiredns import Daemon  # noqa: E402


def pytest_sessionstart(session):
    if not os.environ.get("WIREDNS_SANDBOX"):
        pytest.exit("the tests make namespaces and mounts: run them with scripts/test", 2)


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
    """The kernel keeps its round-robin positions for each CPU."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    yield
    os.sched_setaffinity(0, allowed)
