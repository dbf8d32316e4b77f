"""Real systemd as process 1 of a throw-away root. See shipped/boot.sh."""
import contextlib
import pathlib
import shutil
import subprocess

from support.kubelet import child_cgroups
from support.net import eventually
from support.wiredns import TOP, UPSTREAM

CHECKOUT = "/root/wiredns"
EXPORTS = "/run/exports"


class System:
    def __init__(self, namespace, pid):
        self.namespace, self.root = namespace, pathlib.Path(f"/proc/{pid}/root")
        self.prefix = ["nsenter", f"--target={pid}", "--all"]

    def try_sh(self, script):
        return subprocess.run([*self.prefix, "sh", "-ec", script], capture_output=True, text=True,
                              env={"PATH": "/usr/sbin:/usr/bin"}, timeout=120)

    def sh(self, script):
        done = self.try_sh(script)
        assert done.returncode == 0, done.stdout + done.stderr + self.log
        return done.stdout.strip()

    def add_checkout(self, package):
        """For a guide's `scripts/package`, which here gives the package that is already built."""
        shutil.copy(package, self.root / "root")
        self.write(f"{CHECKOUT}/scripts/package",
                   f"#!/bin/sh\ninstall -D -m 644 -t build /root/{package.name}\n")
        self.sh(f"chmod +x {CHECKOUT}/scripts/package")
        # apt would spend seconds on these lists, and on indexing the machine's man pages.
        self.sh("rm -rf /var/lib/apt/lists/* /var/lib/man-db/auto-update")

    def shell(self, commands):
        """Runs a guide's block in the checkout, for `guide.follow`. What it exports is kept."""
        commands = f"touch {EXPORTS}; . {EXPORTS}; trap 'export -p >{EXPORTS}' EXIT\n{commands}"
        done = subprocess.run([*self.prefix, "env", f"--chdir={CHECKOUT}", "bash", "-ec", commands],
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, text=True, timeout=120,
                              env={"PATH": "/usr/sbin:/usr/bin", "HOME": "/root"})
        return done.returncode, done.stdout

    def write(self, path, text):
        (file := self.root / path.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    def ctl(self, *words):
        return self.sh(" ".join(["wirednsctl", *words]))

    def show(self, key):
        return self.sh(f"systemctl show --value --property={key} wirednsd")

    @property
    def log(self):
        return (self.root / "log").read_text()


@contextlib.contextmanager
def booted(namespace, folder, *shared):
    """There is no journal, so the daemon's log is a file. The root's resolver is UPSTREAM."""
    folder.mkdir()
    with child_cgroups("systemd") as cgroups, subprocess.Popen(
            [*namespace.prefix, "unshare", "--cgroup", "--pid", "--fork", "--kill-child", "--mount",
             "--uts", "--ipc", TOP / "selftests/shipped/boot.sh", folder, *shared],
            stdin=subprocess.DEVNULL,
            preexec_fn=lambda: [(each / "cgroup.procs").write_text("0")
                                for each in cgroups]) as process:
        try:
            pid = eventually(lambda: subprocess.run(
                ["pgrep", "--parent", str(process.pid), "--exact", "systemd"],
                capture_output=True).stdout, 60, 0.05)
            system = System(namespace, int(pid))
            eventually(lambda: system.try_sh("systemctl is-active default.target").returncode == 0,
                       60, 0.05)
            system.sh(f"rm -f /etc/resolv.conf; echo nameserver {UPSTREAM} >/etc/resolv.conf")
            system.write("/log", "")
            system.write("/etc/systemd/system/wirednsd.service.d/log.conf",
                         "[Service]\nStandardOutput=append:/log\n")
            yield system
        finally:
            process.kill()
