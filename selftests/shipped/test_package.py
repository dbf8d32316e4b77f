"""The package follows Debian's policy."""
import subprocess

import pytest

from support.systemd import booted
from support.wiredns import TOP, UPSTREAM

pytestmark = [pytest.mark.shipped, pytest.mark.as_built]


def test_lintian_finds_nothing(package):
    done = subprocess.run(["lintian", "--fail-on", "error,warning", package], capture_output=True,
                          text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_the_changelog_and_the_chart_have_its_version(package):
    version = subprocess.check_output(["dpkg-deb", "--field", package, "Version"], text=True)
    assert version == subprocess.check_output(
        ["dpkg-parsechangelog", "-l", TOP / "manifests/debian/changelog", "-S", "Version"],
        text=True)
    assert f"\nappVersion: {version}" in (TOP / "manifests/chart/Chart.yaml").read_text()


def test_removing_stops_the_unit_and_purging_disables_it(net, package, tmp_path):
    with booted(net.node, tmp_path / "root", package.parent) as system:
        system.sh(f"""dpkg --install {package}
                  echo 'upstream: {UPSTREAM}' >/etc/wiredns/wirednsd.conf
                  systemctl enable --now wirednsd""")
        assert system.show("MainPID") != "0"
        system.sh("dpkg --remove wiredns")
        assert system.show("MainPID") == "0"
        system.sh("dpkg --purge wiredns")
        assert system.sh("find /etc/systemd -name wirednsd.service") == ""
