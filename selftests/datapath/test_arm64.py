"""The arm64 build and image, on Debian's arm64 kernels."""
import subprocess

import pytest

from support.cmocka import cases_in
from support.guest import run_pytest
from support.image import images_in
from support.wiredns import TOP

pytestmark = [pytest.mark.guest, pytest.mark.as_built]
# The first three spend up to a minute each in emulated Python, and the last needs bpftool.
BULK = "checksum_of_zero or negative_answers_do_not_grow or each_length or only_frames"
# Of a case with four forms, it runs XDP over IPv4 and tc over IPv6.
OTHER_FORMS = "[xdp- and -6] or [tc- and -4]"
# Those that resize frames, or depend on the size of a page.
SOCKETS = ("every_size and veth0 and not plain or vlan_tags and one-tag and hit or linear_part "
           "or merged_queries and 4-3")


@pytest.fixture
def run(tmp_path):
    subprocess.run([TOP / "scripts/image", "--arch", "arm64", tmp_path / "image.tar"], check=True)
    images_in(tmp_path / "image.tar")["arm64"].unpack(tmp_path / "image")
    subprocess.run(["make", "-C", TOP, "ARCH=arm64", "test-programs"], check=True)

    def in_guest(version, machine, page_size, *arguments):
        # A second emulated core would make each process slower to start.
        done = run_pytest(version, tmp_path, ["selftests/datapath/inside_arm64.py", *arguments],
                          machine=machine, env={"PAGE_SIZE": page_size, "WIREDNS_SEEDS": 1},
                          qemu_flags=["-smp", "1"], seconds=900)
        assert done.status == 0, done.failed
        return {name.partition("[")[0] for name in done.passed}

    return in_guest


def test_packets(run):
    assert {"test_answer", "test_framing", "test_passed_untouched"} <= run(
        "6.1", "arm64", 4096, "selftests/datapath/test_packets.py", "-k",
        f"not ({BULK} or {OTHER_FORMS})")


def test_sockets_and_units_with_16_kib_pages(run):
    units = sorted((TOP / "selftests").rglob("test_*.c"))
    cases = {name for source in units for name in cases_in(source)}
    assert {"test_replies_of_every_size", "test_vlan_tags_come_back", *cases} <= run(
        "6.12", "arm64-16k", 16384, *units, "selftests/datapath/test_sockets.py",
        "-k", f"not test_sockets.py or {SOCKETS}")
