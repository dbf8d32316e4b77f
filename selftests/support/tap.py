"""Two taps and a wire between them, which stands where a hypervisor would."""
import contextlib
import fcntl
import os
import select
import struct
import threading

from support.frames import VNET_HEADER, as_on_the_wire

TUNSETIFF, TUNSETOFFLOAD = 0x400454ca, 0x400454d0
IFF_TAP, IFF_NO_PI, IFF_VNET_HDR = 0x0002, 0x1000, 0x4000
TUN_F_CSUM = 1


def open_tap(namespace, name, offload):
    with namespace.entered():
        fd = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
        flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR
        fcntl.ioctl(fd, TUNSETIFF, struct.pack("16sH22x", name.encode(), flags))
    fcntl.ioctl(fd, TUNSETOFFLOAD, TUN_F_CSUM if offload else 0)
    return fd


class Wire:
    """The guest gets finished frames, and so checks every checksum."""

    def __init__(self, node, pod):
        self.node, self.pod = node, pod
        self.done = threading.Event()
        self.thread = threading.Thread(target=self._carry)
        self.thread.start()

    def close(self):
        self.done.set()
        self.thread.join()
        os.close(self.node)
        os.close(self.pod)

    def _carry(self):
        while not self.done.is_set():
            for fd in select.select([self.node, self.pod], [], [], 0.02)[0]:
                packet = os.read(fd, 65536)
                with contextlib.suppress(OSError):  # while the other end is down
                    if fd == self.pod:
                        os.write(self.node, packet)
                    else:
                        os.write(self.pod, bytes(VNET_HEADER.size) + as_on_the_wire(packet))


def replace_veth_with_taps(net, node_offload, pod_offload):
    net.node.ip("link del veth0")
    taps = open_tap(net.node, "tap0", node_offload), open_tap(net.pod, "eth0", pod_offload)
    net.configure("tap0")
    return contextlib.closing(Wire(*taps))
