"""The package and `make install`. Each goes into a /usr and an /etc that end with the test."""
import contextlib
import pathlib
import shlex
import subprocess

import pytest

from support.former import outcome
from support.net import NODE, eventually
from support.wiredns import TOP

pytestmark = [pytest.mark.shipped, pytest.mark.as_built]
OVERLAYS = """
mount -t tmpfs layers "$1"
for folder in /usr /etc /var; do
    mkdir -p "$1$folder/upper" "$1$folder/work"
    mount -t overlay overlay $folder \\
        -o "lowerdir=$folder,upperdir=$1$folder/upper,workdir=$1$folder/work"
done
mount -t tmpfs run /run
mount -t bpf bpf /sys/fs/bpf
mount -t tmpfs hidden "$2"
echo ready
exec cat
"""


class Machine:
    """The node, with mounts of its own, in which the checkout is not to be seen."""

    def __init__(self, net, pid):
        self.net, self.prefix = net, ["nsenter", f"--target={pid}", "--mount", "--net"]

    def sh(self, script):
        done = subprocess.run([*self.prefix, "sh", "-ec", script], capture_output=True, text=True,
                              env={"PATH": "/usr/local/bin:/usr/sbin:/usr/bin"}, timeout=600)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    @contextlib.contextmanager
    def unit_running(self, unit):
        self.sh(f"systemd-analyze verify {unit}")
        command = shlex.split(self.sh(f"sed -n s/^ExecStart=//p {unit}"))
        with subprocess.Popen([*self.prefix, *command]) as process:
            try:
                yield
            finally:
                process.terminate()
        assert process.returncode == 0

    def check_it_serves(self, unit):
        self.sh(f"""cd /etc/wiredns; echo 'web A 192.0.2.1' >records/z.test.zone
                sed -i 's/127.0.0.1/{NODE[4]}/; s/# attach: .*/attach: [veth0]/' wirednsd.conf
                echo 'upstream: 127.0.0.53' >>wirednsd.conf""")
        with self.unit_running(unit):
            eventually(lambda: "veth0" in self.sh("wirednsctl link || true"), 30, 0.1)
        assert outcome(self.net.pod, NODE[4], "web.z.test") == ["192.0.2.1"]  # so the kernel's
        assert "--rate-limit N" in self.sh("man wirednsd")
        assert "trace [client" in self.sh("man wirednsctl")
        assert "query POD NAME" in self.sh("kubectl-wiredns help")


@pytest.fixture
def machine(net, tmp_path):
    (tmp_path / "layers").mkdir()
    with subprocess.Popen([*net.node.prefix, "unshare", "--mount", "sh", "-ec", OVERLAYS, "-",
                           tmp_path / "layers", TOP],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd="/") as holder:
        assert holder.stdout.readline() == b"ready\n"
        yield Machine(net, holder.pid)


def test_the_package(machine, package):
    assert "libbpf1" in machine.sh(f"dpkg --install {package}; dpkg --status wiredns")
    machine.check_it_serves("/lib/systemd/system/wirednsd.service")

    machine.sh(f"dpkg --install {package}; grep veth0 /etc/wiredns/wirednsd.conf")
    assert outcome(machine.net.pod, NODE[4], "web.z.test") == ["192.0.2.1"]
    machine.sh("dpkg --remove wiredns; test -d /var/lib/wiredns; test ! -e /sys/fs/bpf/wiredns")
    with pytest.raises(ConnectionRefusedError), machine.net.pod.client(NODE[4]) as client:
        client.send(bytes(12))
        client.recv(512)
    machine.sh("dpkg --purge wiredns; test ! -e /var/lib/wiredns")
    assert machine.sh("ls /etc/wiredns/records") == "z.test.zone\n"


def test_make_install_from_a_clone_with_clang_19(machine, tmp_path):
    git = ["git", f"--git-dir={tmp_path}/origin", f"--work-tree={TOP}", "-c", "user.name=test",
           "-c", "user.email=test@example.org"]
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "All"]):
        subprocess.run([*git, *words], check=True, cwd=TOP)
    make = f"make -C {tmp_path}/clone CC=clang-19 CLANG=clang-19 CFLAGS=-O0"
    machine.sh(f"""git clone -q file://{tmp_path}/origin {tmp_path}/clone
               {make} -j2 install DESTDIR='{tmp_path}/a stage' PREFIX=/opt/w SYSCONFDIR=/opt/etc
               {make} install; mv {tmp_path}/clone {tmp_path}/away""")
    assert "ExecStart=/opt/w/bin/wirednsd --config /opt/etc/wiredns/wirednsd.conf" in pathlib.Path(
        tmp_path, "a stage/opt/w/lib/systemd/system/wirednsd.service").read_text()
    machine.check_it_serves("/usr/local/lib/systemd/system/wirednsd.service")
    assert machine.sh(f"make -sC {tmp_path}/away uninstall; find /usr/local/bin /usr/local/share "
                      "/usr/local/lib/systemd -name '*wiredns*'") == ""
