"""Last-good copies: served when a file cannot be, kept current, and gone with their file."""
import subprocess

import pytest

from support import contrail
from support.former import outcome
from support.net import NODE, eventually

ZONE = "a A 192.0.2.1\nb A 192.0.2.2\n"
CONTRAIL = ("--contrail", contrail.URL, "--contrail-interval", 1)


def copies(daemon):
    return [path.read_text() for path in sorted((daemon.state / "last-good").glob("[!.]*"))]


def state(daemon):
    return daemon.ctl("status")["files"][0]["state"]


@pytest.fixture
def copied(daemon):
    daemon.write("z.test.zone", ZONE)
    daemon.start("--listen", NODE[4], "--zone", "z.test").stop()
    assert copies(daemon) == [ZONE]
    return daemon


@pytest.mark.parametrize("stalls", [False, pytest.param(True, marks=[pytest.mark.long,
                                                                     pytest.mark.as_built])])
def test_a_restart_while_a_writer_holds_the_file(net, copied, stalls):
    with open(copied.records / "z.test.zone", "w") as writer:
        print("a A 192.0.2.9", file=writer, flush=True)
        copied.start()
        if stalls:
            eventually(lambda: "is open for writing, and shorter" in copied.log, 30, 0.1)
            copied.stop()
            copied.start()
        assert outcome(net.pod, NODE[4], "b.z.test") == ["192.0.2.2"]
        assert state(copied) == "last-good" and copies(copied) == [ZONE]
    eventually(lambda: outcome(net.pod, NODE[4], "a.z.test") == ["192.0.2.9"])
    assert outcome(net.pod, NODE[4], "b.z.test") == "NXDOMAIN" and state(copied) == "current"


@pytest.mark.long
@pytest.mark.as_built
def test_a_file_that_grows_and_is_never_closed_is_read(net, copied):
    with open(copied.records / "z.test.zone", "a") as writer:
        print("c A 192.0.2.3", file=writer, flush=True)
        copied.start()
        eventually(lambda: outcome(net.pod, NODE[4], "c.z.test") == ["192.0.2.3"], 30, 0.1)


@pytest.mark.threads
def test_copies_that_met_a_full_disk_are_written_once_there_is_room(net, daemon):
    daemon.state.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "small", daemon.state], check=True)
    daemon.start().stop()
    with pytest.raises(OSError):
        (daemon.state / "filler").write_bytes(bytes(2 << 20))
    daemon.write("z.test.zone", ZONE)
    with contrail.config_api(net.node, contrail.cloud(), None):
        daemon.start(*CONTRAIL)
        eventually(lambda: daemon.log.count("cannot save the last-good copy") == 2)
        eventually(lambda: "No space left" in str(daemon.ctl("status")["files"]), pause=0.1)
        (daemon.state / "filler").unlink()
        eventually(lambda: daemon.log.count("is current again") == 2)
    assert copies(daemon)[0] == ZONE and "host1" in copies(daemon)[1]
    assert daemon.log.count("cannot save the last-good copy") == 2
    daemon.stop()
    subprocess.run(["umount", daemon.state], check=True)


def test_a_file_that_went_between_two_daemons_does_not_come_back(net, copied):
    (copied.records / "z.test.zone").unlink()
    copied.start()
    assert copies(copied) == []
    copied.write("z.test.zone", "a A\n")
    eventually(lambda: copied.ctl("status")["files"] and state(copied) == "broken")
    assert outcome(net.pod, NODE[4], "a.z.test") == "NXDOMAIN"


def test_the_copy_of_a_source_that_is_no_longer_read_goes(net, copied):
    with contrail.config_api(net.node, contrail.cloud(), None):
        copied.start(*CONTRAIL)
        eventually(lambda: len(copies(copied)) == 2)
    copied.stop()
    subprocess.run(copied.command("--check"), check=True, capture_output=True)
    copied.start().stop()
    assert len(copies(copied)) == 2
    copied.start("--listen", NODE[4])
    assert copies(copied) == [ZONE]
