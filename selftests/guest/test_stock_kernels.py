"""The daemon and its programs on Debian's own kernels, under QEMU. init.sh has the checks."""
import lzma
import os
import pathlib
import re
import shutil
import subprocess

import pytest

from support.wiredns import BUILD, TEST_BPF

INIT = pathlib.Path(__file__).with_name("init.sh")
INSTRUCTIONS_MAX = 250_000
PROGRAMS = [BUILD / "wirednsd", BUILD / "wirednsctl",
            BUILD / "selftests/tools/verified_instructions",
            *map(shutil.which, ["ip", "tc", "dig", "ethtool", "bpftool", "xdp-loader"])]
# In the order to load them. Those that a kernel has built in are not found, nor needed.
MODULES = ["veth", "tun", "llc", "stp", "garp", "mrp", "8021q", "sch_ingress", "cls_bpf",
           "virtio_ring",
           "virtio", "virtio_pci_modern_dev", "virtio_pci_legacy_dev", "virtio_pci",
           "failover", "net_failover", "dimlib", "virtio_net"]


def copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def make_initramfs(kernel, root):
    for folder in ("proc", "sys", "dev", "run", "tmp", "modules", "var"):
        (root / folder).mkdir(parents=True)
    (root / "var/run").symlink_to("/run")
    copy(INIT, root / "init")
    copy("/bin/busybox", root / "bin/busybox")
    copy(TEST_BPF / "foreign.bpf.o", root / "foreign.bpf.o")
    for program in PROGRAMS:
        copy(program, root / "usr/bin" / os.path.basename(program))
    needed = subprocess.run(["ldd", *PROGRAMS], capture_output=True, text=True, check=True).stdout
    libraries = set(re.findall(r"(/\S+) \(0x", needed))
    for path in [*libraries, *pathlib.Path("/usr/lib").glob("*/bpf/xdp-dispatcher.o")]:
        copy(path, root / os.path.relpath(path, "/"))
    for number, module in enumerate(MODULES):
        for path in kernel.rglob(f"{module}.ko*"):
            with (lzma.open if path.suffix == ".xz" else open)(path, "rb") as packed:
                (root / f"modules/{number:02}-{module}.ko").write_bytes(packed.read())
    return subprocess.run("find . | cpio --quiet -o -H newc", shell=True, cwd=root,
                          stdout=subprocess.PIPE, check=True).stdout


@pytest.mark.guest
@pytest.mark.as_built
@pytest.mark.parametrize("version, tc_method, xdp_method, checks", [
    ("6.1", "clsact", "dispatcher", 25), ("6.12", "tcx", "direct", 24)])
def test_stock_kernel(tmp_path, version, tc_method, xdp_method, checks):
    kernel = pathlib.Path(os.environ["WIREDNS_CACHE"]) / f"kernel-{version}"
    (tmp_path / "initrd").write_bytes(make_initramfs(kernel, tmp_path / "root"))
    nics = [word for n in (0, 1) for word in (
        "-netdev", f"hubport,id=n{n},hubid=0", "-device", f"virtio-net-pci,netdev=n{n},romfile=")]
    console = subprocess.run(
        ["qemu-system-x86_64", "-accel", "tcg", "-m", "768", "-nodefaults", "-no-reboot",
         "-display", "none", "-serial", "stdio", *nics,
         "-kernel", next(kernel.glob("boot/vmlinuz-*")), "-initrd", tmp_path / "initrd",
         "-append", "console=ttyS0 quiet panic=-1 mitigations=off"],
        stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300).stdout
    print(console)

    assert f"kernel {version}." in console and f"tc by {tc_method}" in console
    assert f"XDP by {xdp_method}" in console
    counts = dict(re.findall(r"^verified (\w+) (\d+)", console, re.M))
    assert set(counts) == {"xdp", "tc"}
    assert all(1000 < int(count) < INSTRUCTIONS_MAX for count in counts.values())
    assert "FAILED" not in console and "finished" in console
    assert len(re.findall("^ok ", console, re.M)) == checks
