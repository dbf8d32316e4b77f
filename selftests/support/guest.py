"""Debian's own kernels under QEMU.

`boot` runs a script with a few programs. `run_pytest` runs ordinary tests:

    @pytest.mark.guest
    @pytest.mark.as_built
    def test_on_a_stock_kernel(tmp_path):
        done = run_pytest("6.12", tmp_path, ["selftests/datapath/test_tcp.py", "-k", "reset"])
        assert done.status == 0, done.output

Those tests are root in a throw-away machine, with a bpffs, cgroup v2, and modules that load on
demand. They see /usr, /etc, the source tree and the cache read-only, at the usual paths. The folder
that the caller gave is writable from both sides, and WIREDNS_SHARED names it.

Open vSwitch, OVN and ipvsadm are on the guest's PATH. Their other files, such as the schemas in
usr/share, are below NETWORKS.

With `machine="arm64"` on another kind of host, /usr and /etc are those of the small system in the
cache, and the build is the cross build.
"""
import contextlib
import dataclasses
import lzma
import os
import pathlib
import re
import shlex
import shutil
import socket
import subprocess
import tempfile
from xml.etree import ElementTree

from support.wiredns import BUILD, TOP

CACHE = pathlib.Path(os.environ["WIREDNS_CACHE"])
NATIVE = {"x86_64": "amd64", "aarch64": "arm64"}[os.uname().machine]
NETWORKS = CACHE / "networks"
PYTEST = ["/usr/bin/python3", "-m", "pytest", "-c", "selftests/pytest.ini", "-q"]
# QEMU's command, and the console. This Arm core has 16 KiB pages, and no pointer authentication,
# which is slow to emulate.
QEMU = {"amd64": (["qemu-system-x86_64"], "ttyS0"),
        "arm64": (["qemu-system-aarch64", "-machine", "virt", "-cpu", "neoverse-n1"], "ttyAMA0")}
BOOT_MODULES = ["veth", "tun", "8021q", "sch_ingress", "cls_bpf", "virtio_pci", "virtio_net"]
# With no udev, nothing would load tun or a NIC's driver on demand.
SYSTEM_MODULES = ["virtio_pci", "virtiofs", "virtio_net", "tun"]


def copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def bundle(name):
    assert (CACHE / name).exists(), f"run scripts/fetch-packages {name}"
    return CACHE / name


def build_of(arch):
    return BUILD if arch == NATIVE else TOP / "build" / arch


class Kernel:
    def __init__(self, version, machine=NATIVE):
        self.arch = machine.partition("-")[0]
        self.folder = bundle(f"kernel-{version}-{machine}")
        self.image = next(self.folder.glob("boot/vmlinuz-*"))

    def module_files(self, names):
        """With those that they need, in the order to load them. Built-in ones are left out."""
        listed = subprocess.run(
            ["modprobe", "--config", os.devnull, "--dirname", self.folder, "--set-version",
             self.image.name.removeprefix("vmlinuz-"), "--show-depends", "--all", *names],
            stdout=subprocess.PIPE, text=True, check=True).stdout
        return map(pathlib.Path, dict.fromkeys(re.findall(r"^insmod (.*\S)", listed, re.M)))

    def pack(self, root, modules):
        """Adds the mount points and the modules to `root`, and returns it as an initramfs."""
        for folder in ("proc", "sys", "dev", "run", "tmp", "modules", "var", "etc"):
            (root / folder).mkdir(parents=True, exist_ok=True)
        (root / "var/run").symlink_to("/run")
        for number, path in enumerate(self.module_files(modules)):
            with (lzma.open if path.suffix == ".xz" else open)(path, "rb") as packed:
                name = path.name.removesuffix(".xz")
                (root / f"modules/{number:02}-{name}").write_bytes(packed.read())
        return subprocess.run("find . | cpio --quiet -o -H newc", shell=True, cwd=root,
                              stdout=subprocess.PIPE, check=True).stdout

    def run(self, root, modules, qemu_flags, prefix, seconds):
        """Returns all that the guest printed."""
        initramfs = root.with_name("initrd")
        initramfs.write_bytes(self.pack(root, modules))
        command, serial = QEMU[self.arch]
        with subprocess.Popen(
                [*prefix, *command, "-accel", "tcg", "-m", "768", "-nodefaults",
                 "-no-reboot", "-display", "none", "-serial", "stdio", *qemu_flags,
                 "-kernel", self.image, "-initrd", initramfs,
                 "-append", f"console={serial} quiet panic=-1 mitigations=off "
                 "norandmaps init_on_alloc=0"],
                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                text=True, errors="replace") as qemu:
            try:
                console = qemu.communicate(timeout=seconds)[0]
            except subprocess.TimeoutExpired:
                qemu.kill()
                console = f"{qemu.communicate()[0]}\nFAILED to end within {seconds} s"
        if qemu.returncode:
            console += f"\nQEMU FAILED with the status {qemu.returncode}"
        print(console)
        return console


def boot(version, folder, files, programs, *qemu_flags, prefix=()):
    """Runs `files["init"]`, and returns all that the guest printed."""
    root = folder / "root"
    for name, source in {"bin/busybox": "/bin/busybox", **files}.items():
        copy(source, root / name)
    for program in programs:
        copy(program, root / "usr/bin" / os.path.basename(program))
    needed = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    for path in set(re.findall(r"(/\S+) \(0x", needed)):
        copy(path, root / os.path.relpath(path, "/"))
    return Kernel(version).run(root, BOOT_MODULES, qemu_flags, prefix, 300)


@contextlib.contextmanager
def virtiofs(tag, folder, cache, first=()):
    """Serves the folder, and yields QEMU's flags. The commands in `first` have their own mounts."""
    with tempfile.TemporaryDirectory(dir="/run") as home, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{home}/socket")
        listener.listen()
        serve = ["exec", "/usr/lib/qemu/virtiofsd", f"--fd={listener.fileno()}",
                 "--rlimit-nofile=0", "-o",
                 f"source={folder},cache={cache},sandbox=chroot,log_level=err"]
        script = "\n".join(['ulimit -n "$(ulimit -Hn)"',
                            *(shlex.join(map(str, words)) for words in [*first, serve])])
        with subprocess.Popen(["unshare", "--mount", "sh", "-ec", script], cwd=TOP,
                              pass_fds=[listener.fileno()]) as server:
            listener.close()  # so that QEMU fails if the server does
            try:
                yield ["-chardev", f"socket,id={tag},path={home}/socket",
                       "-device", f"vhost-user-fs-pci,chardev={tag},tag={tag}"]
            finally:
                server.kill()


def export(paths, view, arguments):
    """The commands that put each path's folder below `view`, read-only."""
    # Compiling is slow in a guest, so the host leaves the bytecode in a copy of the tests.
    tests = view.with_name("selftests")
    shutil.copytree(TOP / "selftests", tests)
    yield ["mount", "--bind", tests, TOP / "selftests"]
    yield ["sh", "-c", 'PYTHONDONTWRITEBYTECODE= "$@" >/dev/null 2>&1 || true', "-",
           *PYTEST, "--collect-only", *arguments]
    for path, source in [*paths.items(), (TOP / "selftests", tests)]:
        target = view / os.path.relpath(path, "/")
        yield ["mkdir", "-p", target]
        yield ["mount", "--bind", "--read-only", source, target]


@dataclasses.dataclass
class Outcome:
    status: int  # pytest's
    output: str
    passed: list  # the tests' names, with their parameters
    failed: list


def run_pytest(version, folder, arguments, *, machine=NATIVE, env=None, qemu_flags=(), prefix=(),
               seconds=600):
    """Runs pytest from the top of the tree. It fails unless that ended, and ran a test.

    `prefix` goes before QEMU's command, as nsenter does to reach a namespace's tap. A NIC in
    `qemu_flags` is the guest's eth0, down and with no address.
    """
    kernel = Kernel(version, machine)
    system = pathlib.Path("/") if kernel.arch == NATIVE else bundle(f"system-{kernel.arch}")
    results = pathlib.Path(tempfile.mkdtemp(prefix="guest-", dir=folder))
    variables = {
        "PATH": f"/usr/sbin:/usr/bin:{NETWORKS}/usr/sbin:{NETWORKS}/usr/bin", "HOME": "/root",
        "LANG": "C.UTF-8", "PYTHONDONTWRITEBYTECODE": 1, "CI": "true", "WIREDNS_SANDBOX": 1,
        "WIREDNS_BUILD": build_of(kernel.arch), "WIREDNS_CACHE": CACHE, "WIREDNS_SHARED": folder,
        **(env or {})}
    command = ["env", "-i", *(f"{name}={value}" for name, value in variables.items()), *PYTEST,
               f"--junit-xml={results}/junit.xml", *map(str, arguments)]
    paths = {"/usr": system / "usr", "/etc": system / "etc", TOP: TOP, CACHE: CACHE}

    def boot_in(name):
        root, view = pathlib.Path(name, "root"), pathlib.Path(name, "view")
        copy(system / "bin/busybox", root / "early/busybox")
        copy(pathlib.Path(__file__).with_suffix(".sh"), root / "init")
        (root / "paths").write_text("".join(f"{p}\n" for p in (folder, kernel.folder, *paths)))
        at = shlex.quote(str(results))
        (root / "job").write_text(
            f"cd {shlex.quote(str(TOP))}\n{shlex.join(command)} </dev/null >{at}/output 2>&1\n"
            f"echo $? >{at}/status\n")
        with (virtiofs("host", view, "always", export(paths, view, arguments)) as host,
              virtiofs("shared", folder, "none") as shared):
            return kernel.run(root, SYSTEM_MODULES, [
                "-m", "2G", "-object", "memory-backend-memfd,id=ram,size=2G,share=on",
                "-machine", "memory-backend=ram", "-smp", "2", *host, *shared, *qemu_flags],
                prefix, seconds)

    # Under emulation, a kernel now and then dies as it boots, before any test has begun.
    for _ in range(2):
        with tempfile.TemporaryDirectory() as name:
            console = boot_in(name)
        if (results / "output").exists():
            break
    return read_outcome(results, console)


def read_outcome(results, console):
    output = (results / "output").read_text() if (results / "output").exists() else ""
    print(output)
    assert (results / "status").exists(), f"pytest did not end in the guest:\n{console}\n{output}"
    report = results / "junit.xml"
    cases = list(ElementTree.parse(report).iter("testcase")) if report.exists() else []
    cases = [case for case in cases if case.find("*[@message='collection failure']") is None]
    assert cases, f"no test ran in the guest:\n{output}"
    failed = [case.get("name") for case in cases
              if {"failure", "error", "skipped"} & {child.tag for child in case}]
    return Outcome(int((results / "status").read_text()), output,
                   [case.get("name") for case in cases if case.get("name") not in failed], failed)
