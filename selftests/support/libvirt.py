"""A real libvirtd and its guests."""
import pathlib
import re
import signal
import socket
import subprocess
import tempfile
import uuid

from support.guest import NATIVE, NETWORKS, Kernel, bundle, copy
from support.net import eventually
from support.wiredns import UPSTREAM

# libvirtd finds its drivers and helpers only at their installed paths. It sees no cgroups and no
# KVM, and only one emulator, since it takes seconds to probe each.
MOUNTS = """
mount -t overlay usr -o "lowerdir=$2/usr:$3/usr:/usr" /usr
mount -t overlay etc -o "lowerdir=$1/etc:/etc" /etc
mount --bind "$1/etc/libvirt" /etc/libvirt
mount -t sysfs sys /sys
for folder in /var/lib /var/log /var/cache; do mount -t tmpfs var $folder; done
mkdir /var/log/libvirt
[ ! -e /dev/kvm ] || mount --bind /dev/null /dev/kvm
for other in /usr/bin/qemu-system-*; do
    [ $other = "/usr/bin/qemu-system-$(uname -m)" ] || mount --bind /dev/null $other
done
mount --bind "$1/run" /run
echo ready
sleep infinity & wait  # as process 1 it collects orphans
"""
ETC = {
    "passwd": "root:x:0:0::/root:/bin/sh\nlibvirt-qemu:x:64055:64055::/:/bin/false\n"
              "nobody:x:65534:65534::/:/bin/false\n",
    "group": "root:x:0:\nlibvirt-qemu:x:64055:\nkvm:x:64056:\nnogroup:x:65534:\n",
    "resolv.conf": f"nameserver {UPSTREAM}\n",
    "hosts": "127.0.0.1 localhost\n192.0.2.80 intranet.example.org\n",
    "libvirt/libvirtd.conf": 'auth_unix_ro = "none"\nauth_unix_rw = "none"\n',
    "libvirt/qemu.conf": 'user = "root"\ngroup = "root"\nsecurity_driver = "none"\n'
                         'namespaces = []\ncgroup_controllers = []\nstdio_handler = "file"\n'
                         "dynamic_ownership = 0\nremember_owner = 0\n",
}
GETENT = "/usr/bin/getent"
MACHINES = {"amd64": ("x86_64", "pc", "ttyS0"), "arm64": ("aarch64", "virt", "ttyAMA0")}


class Virsh:
    """`prefix` runs a command beside libvirtd, and `folder` has one path on both sides."""

    def run(self, *command, **options):
        done = subprocess.run([*self.prefix, *map(str, command)], text=True, capture_output=True,
                              timeout=120, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def virsh(self, command, xml=None):
        """The XML is the file that the command ends with."""
        return self.run("virsh", "-q", "-c", "qemu:///system", *command.split(),
                        *["/dev/stdin"] * bool(xml), input=xml)

    def domain(self, name, interfaces, boots=False):
        """Its XML. One that boots has a stock kernel, getent, and a shell on its console."""
        arch, machine, console = MACHINES[NATIVE]
        kernel, initrd, guest = Kernel("6.1"), self.folder / "initrd", ""
        if boots and not initrd.exists():
            copy("/bin/busybox", self.folder / "guest/bin/busybox")
            copy(pathlib.Path(__file__).with_suffix(".sh"), self.folder / "guest/init")
            for path in [GETENT, *re.findall(r"/\S+", self.run("ldd", GETENT))]:
                copy(path, self.folder / f"guest{path}")
            initrd.write_bytes(kernel.pack(self.folder / "guest", ["virtio_pci", "virtio_net"]))
            copy(kernel.image, self.folder / "kernel")
        if boots:
            guest = (f"<kernel>{self.folder}/kernel</kernel><initrd>{initrd}</initrd><cmdline>"
                     f"console={console} quiet panic=-1 mitigations=off</cmdline>")
        return f"""<domain type='qemu'><name>{name}</name><memory unit='MiB'>192</memory>
            <uuid>{uuid.uuid5(uuid.NAMESPACE_DNS, name)}</uuid>
            <os><type arch='{arch}' machine='{machine}'>hvm</type>{guest}</os>
            {"<features><acpi/></features>" if NATIVE == "amd64" else ""}
            <devices>{interfaces}<memballoon model='none'/><controller type='usb' model='none'/>
              <serial type='unix'><source mode='bind' path='{self.folder}/{name}.console'/></serial>
            </devices></domain>"""


class Libvirt(Virsh):
    """In a network namespace, with a throw-away /etc, /var and /run."""

    def __init__(self, namespace):
        self.temporary = tempfile.TemporaryDirectory()
        self.folder = pathlib.Path(self.temporary.name)
        self.uri = f"qemu:///system?socket={self.folder}/run/libvirt/libvirt-sock-ro"
        (self.folder / "run").mkdir()
        for name, text in ETC.items():
            (self.folder / "etc" / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / "etc" / name).write_text(text)
        # All that libvirtd leaves running ends with this process namespace.
        self.root = subprocess.Popen(
            [*namespace.prefix, "unshare", "--mount", "--pid", "--kill-child", "--mount-proc",
             "sh", "-ec", MOUNTS, "-", self.folder, bundle("libvirt"), NETWORKS],
            stdout=subprocess.PIPE)
        assert self.root.stdout.readline() == b"ready\n"
        spaces = f"/proc/{self.root.pid}/ns"
        self.prefix = ["nsenter", f"--net={spaces}/net", f"--mount={spaces}/mnt",
                       f"--pid={spaces}/pid_for_children"]

    def close(self):
        self.root.kill()
        self.root.communicate()
        self.temporary.cleanup()

    def start(self):
        self.run("libvirtd", "--daemon")
        self.virsh("list")

    def signal(self, number):
        self.run("kill", f"-{int(number)}", (self.folder / "run/libvirtd.pid").read_text())

    def stop(self):
        """Its guests and its dnsmasqs go on."""
        self.signal(signal.SIGTERM)
        eventually(lambda: not (self.folder / "run/libvirtd.pid").exists(), 60)

    def start_switch(self, bridge):
        """Open vSwitch in user space, which needs no module."""
        self.run("sh", "-ec", """
            mkdir -p /run/openvswitch
            ovsdb-tool create /run/conf.db
            ovsdb-server /run/conf.db --remote=punix:/run/openvswitch/db.sock --detach
            ovs-vswitchd --detach --disable-system-route
            ovs-vsctl add-br $1 -- set bridge $1 datapath_type=netdev""", "-", bridge)


class StockLibvirt(Virsh):
    """Debian's libvirt-daemon-system in a booted root, with its units and its `default` network.
    Only qemu.conf differs, since the root has no AppArmor, udev or machined."""

    def __init__(self, system, folder):
        self.prefix, self.folder = system.prefix, folder
        for name in ("libvirt", "libvirt-system"):
            subprocess.run(["cp", "-a", bundle(name) / "usr", bundle(name) / "etc", system.root],
                           check=True)
        system.write("/etc/libvirt/qemu.conf", ETC["libvirt/qemu.conf"])
        system.sh(f"""
            mount -o remount,bind,rw {folder}
            # libvirt turns forwarding on. These settings are the test's network namespace's.
            mount --bind /proc/sys/net /proc/sys/net
            mount -o remount,bind,rw /proc/sys/net
            find /usr/bin -name 'qemu-system-*' ! -name qemu-system-$(uname -m) -delete
            groupadd --force kvm; id libvirt-qemu || useradd --system --user-group libvirt-qemu
            systemctl daemon-reload; systemctl start libvirtd""")
        self.virsh("net-define /usr/share/libvirt/networks/default.xml")
        self.virsh("net-start default")


class Console:
    """The shell of a guest that was started paused, and that this resumes."""

    def __init__(self, libvirt, name):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(240)
        self.socket.connect(str(libvirt.folder / f"{name}.console"))
        self.has_booted = False
        libvirt.virsh(f"resume {name}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def read(self):
        text = b""
        while not text.endswith(b"<done>"):
            assert (more := self.socket.recv(4096)), text
            text += more
        return text.decode(errors="replace")

    def run(self, command):
        self.has_booted = self.has_booted or self.read()
        self.socket.sendall(command.encode() + b"\n")
        return self.read()

    def shell(self, commands):
        """As `bash -e` would: their status, and all that they printed."""
        said = self.run(f"(set -e; {'; '.join(commands.splitlines())}); echo $?")
        *printed, status, _ = said.splitlines()
        return int(status), "\n".join(printed)

    def configure(self, link, name=""):
        """By DHCP. Returns the address in a list, as an answer has it."""
        eventually(lambda: link in self.run("ls /sys/class/net"), 60, 0.1)
        command = (f"ip link set {link} up; udhcpc -nqB -t 30 -T 1 -s /init -i {link} " +
                   (name and f"-x hostname:{name}"))
        # udhcpc may give up while dnsmasq pings the address that it is to offer another guest.
        return eventually(lambda: re.findall(r"lease of (\S+)", self.run(command)), 120)

    def get(self, name, server, kind="A"):
        """The answer's data, or else its rcode; None if there is no reply in time."""
        text = self.run(f"nslookup -type={kind} -timeout=2 -retry=1 {name} {server}")
        found = re.findall(r"Name:.*\s+Address: (\S+)|name = (\S+)", text)
        failure = re.search(r"can't find \S+ ([A-Z]+)\s", text)
        return sorted(map("".join, found)) or failure and failure[1]


def mac(number):
    return f"52:54:00:00:00:{number:02}"


def interface(number, source, more="", kind="network"):
    return (f"<interface type='{kind}'><mac address='{mac(number)}'/><source {kind}='{source}'/>"
            f"<model type='virtio'/><rom enabled='no'/>{more}</interface>")


def network(name, number, more="", hosts="", local_only="yes"):
    """It has 10.NUMBER.0.0/24, fd00:NUMBER::/64 and NAME.test."""
    return f"""<network><name>{name}</name><bridge name='virbr{number}' stp='off'/>
        <domain name='{name}.test' localOnly='{local_only}'/>{more}
        <ip address='10.{number}.0.1' netmask='255.255.255.0'>
          <dhcp><range start='10.{number}.0.100' end='10.{number}.0.200'/>{hosts}</dhcp></ip>
        <ip family='ipv6' address='fd00:{number}::1' prefix='64'>
          <dhcp><range start='fd00:{number}::100' end='fd00:{number}::200'/></dhcp></ip>
        </network>"""


def domain(name, *interfaces):
    """For libvirt's test driver."""
    return (f"<domain type='test'><name>{name}</name><memory>8192</memory><os><type>hvm</type></os>"
            f"<devices>{''.join(interfaces)}</devices></domain>")


def tap(dev, *addresses):
    filtered = "".join(f"<parameter name='IP' value='{each}'/>" for each in addresses)
    return f"<target dev='{dev}'/><filterref filter='clean-traffic'>{filtered}</filterref>"
