"""Debian's own kernels under QEMU."""
import lzma
import os
import pathlib
import re
import shutil
import subprocess

# In the order to load them. Those that a kernel has built in are not found, nor needed.
MODULES = ["veth", "tun", "llc", "stp", "garp", "mrp", "8021q", "sch_ingress", "cls_bpf",
           "virtio_ring",
           "virtio", "virtio_pci_modern_dev", "virtio_pci_legacy_dev", "virtio_pci",
           "failover", "net_failover", "dimlib", "virtio_net"]


def copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def make_initramfs(kernel, root, files, programs):
    for folder in ("proc", "sys", "dev", "run", "tmp", "modules", "var", "etc"):
        (root / folder).mkdir(parents=True)
    (root / "var/run").symlink_to("/run")
    for name, source in {"bin/busybox": "/bin/busybox", **files}.items():
        copy(source, root / name)
    for program in programs:
        copy(program, root / "usr/bin" / os.path.basename(program))
    needed = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    for path in set(re.findall(r"(/\S+) \(0x", needed)):
        copy(path, root / os.path.relpath(path, "/"))
    for number, module in enumerate(MODULES):
        for path in kernel.rglob(f"{module}.ko*"):
            with (lzma.open if path.suffix == ".xz" else open)(path, "rb") as packed:
                (root / f"modules/{number:02}-{module}.ko").write_bytes(packed.read())
    return subprocess.run("find . | cpio --quiet -o -H newc", shell=True, cwd=root,
                          stdout=subprocess.PIPE, check=True).stdout


def boot(version, folder, files, programs, *qemu_flags, prefix=()):
    """Runs `files["init"]`, and returns all that the guest printed."""
    kernel = pathlib.Path(os.environ["WIREDNS_CACHE"]) / f"kernel-{version}"
    (folder / "initrd").write_bytes(make_initramfs(kernel, folder / "root", files, programs))
    console = subprocess.run(
        [*prefix, "qemu-system-x86_64", "-accel", "tcg", "-m", "768", "-nodefaults", "-no-reboot",
         "-display", "none", "-serial", "stdio", *qemu_flags,
         "-kernel", next(kernel.glob("boot/vmlinuz-*")), "-initrd", folder / "initrd",
         "-append", "console=ttyS0 quiet panic=-1 mitigations=off"],
        stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300).stdout
    print(console)
    return console
