"""Runs in the guests of test_arm64.py, which shares the unpacked image as `image`."""
import json
import mmap
import os
import pathlib
import shutil
import subprocess

from support.former import outcome
from support.net import INTERCEPTED
from support.wiredns import SERVE


def test_the_machine():
    assert os.uname().machine == "aarch64" and mmap.PAGESIZE == int(os.environ["PAGE_SIZE"])


def test_the_image_serves_with_only_its_own_files(net, daemon):
    root = pathlib.Path("/image")
    shutil.copytree(pathlib.Path(os.environ["WIREDNS_SHARED"], "image"), root, symlinks=True)
    for place in ("proc", "sys", "dev", "run", "tmp"):
        subprocess.run(["mount", "--mkdir", "--rbind", f"/{place}", root / place], check=True)

    net.allow_native_xdp()
    daemon.write("z.test.zone", "web A 192.0.2.1\n")
    # The wrapper drops the path of the build's own daemon.
    daemon.start(*SERVE, "--attach", "veth0:native",
                 wrapper=["sh", "-c", f'exec chroot {root} /usr/bin/wirednsd "$@"'])
    assert os.readlink(f"/proc/{daemon.process.pid}/exe") == f"{root}/usr/bin/wirednsd"
    for tcp in (False, True):
        assert outcome(net.pod, INTERCEPTED[4], "web.z.test", tcp=tcp) == ["192.0.2.1"]
    stats = net.node.run("chroot", root, "/usr/bin/wirednsctl", "--socket", daemon.socket, "-j",
                         "stats", "show")
    assert json.loads(stats)["kernel"]["answered"] == 1
    assert daemon.ctl("link", "show")[0]["hook"] == "native" and not daemon.warnings
