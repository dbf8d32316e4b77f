"""Builds Ethernet frames, and checks received ones, with no code of the product's."""
import dataclasses
import ipaddress
import struct

from support.net import NODE, NODE_MAC, POD, POD_MAC

VNET_HEADER = struct.Struct("=BBHHHH")
NEEDS_CHECKSUM = 1


def ones_sum(data):
    total = sum(struct.unpack(f"!{(len(data) + 1) // 2}H", data + b"\0" * (len(data) % 2)))
    while total >> 16:
        total = (total & 0xffff) + (total >> 16)
    return total


def checksum(data):
    return 0xffff - ones_sum(data)


@dataclasses.dataclass(frozen=True)
class Frame:
    payload: bytes
    source: str = POD[4]
    destination: str = NODE[4]
    source_port: int = 40000
    destination_port: int = 53
    source_mac: str = POD_MAC
    destination_mac: str = NODE_MAC
    vlans: tuple = ()  # of (protocol, tag)
    protocol: int = 17
    hop_limit: int = 7
    traffic_class: int = 0x2b
    identification: int = 0x1234  # IPv6: the flow label
    fragment: int = 0
    ip_options: bytes = b""
    udp_checksum: object = None  # a number, or "unfinished"
    udp_length: int = None
    ip_checksum: int = None
    padding: int = 0

    @classmethod
    def of_family(cls, family, payload, **fields):
        return cls(payload, **{"source": POD[family], "destination": NODE[family], **fields})

    def reply(self, payload):
        """What the reply's headers must be, to the byte."""
        return Frame(payload, self.destination, self.source, self.destination_port,
                     self.source_port, self.destination_mac, self.source_mac, self.vlans,
                     hop_limit=64, traffic_class=0, identification=0, fragment=0x4000)

    def _addresses(self):
        return b"".join(ipaddress.ip_address(a).packed for a in (self.source, self.destination))

    def _udp(self):
        length = 8 + len(self.payload) if self.udp_length is None else self.udp_length
        header = struct.pack("!HHH", self.source_port, self.destination_port, length)
        pseudo = self._addresses() + struct.pack("!HH", 17, length)
        value = self.udp_checksum
        if value is None:
            value = checksum(pseudo + header + b"\0\0" + self.payload) or 0xffff
        elif value == "unfinished":
            value = ones_sum(pseudo)
        return header + struct.pack("!H", value) + self.payload

    def _ip(self, udp):
        if ":" in self.source:
            first = 6 << 28 | self.traffic_class << 20 | self.identification
            return struct.pack("!IHBB", first, len(udp), self.protocol,
                               self.hop_limit) + self._addresses()
        size = 20 + len(self.ip_options)
        start = struct.pack("!BBHHHBB", 0x40 | size // 4, self.traffic_class, size + len(udp),
                            self.identification, self.fragment, self.hop_limit, self.protocol)
        end = self._addresses() + self.ip_options
        value = checksum(start + end) if self.ip_checksum is None else self.ip_checksum
        return start + struct.pack("!H", value) + end

    def __bytes__(self):
        macs = bytes.fromhex((self.destination_mac + self.source_mac).replace(":", ""))
        tags = b"".join(struct.pack("!HH", *vlan) for vlan in self.vlans)
        kind = b"\x86\xdd" if ":" in self.source else b"\x08\x00"
        udp = self._udp()
        return macs + tags + kind + self._ip(udp) + udp + b"\0" * self.padding

    @property
    def head_length(self):
        return len(bytes(self)) - len(self.payload) - self.padding


def as_on_the_wire(packet):
    """Takes off a virtio-net header, and finishes the checksum as a device would."""
    flags, _, _, _, start, offset = VNET_HEADER.unpack_from(packet)
    frame = bytearray(packet[VNET_HEADER.size:])
    if flags & NEEDS_CHECKSUM:
        struct.pack_into("!H", frame, start + offset, checksum(bytes(frame[start:])) or 0xffff)
    return bytes(frame)


def dns_reply_in(frame):
    """Returns the payload of an untagged frame from port 53, with its checksums checked."""
    if frame[12:14] == b"\x08\x00" and frame[23] == 17:
        assert checksum(frame[14:34]) == 0
        addresses, udp = frame[26:34], frame[34:]
    elif frame[12:14] == b"\x86\xdd" and frame[20] == 17:
        addresses, udp = frame[22:54], frame[54:]
    else:
        return None
    port, _, length, value = struct.unpack_from("!HHHH", udp)
    if port != 53:
        return None
    assert length == len(udp) and value != 0
    assert checksum(addresses + struct.pack("!HH", 17, length) + udp) == 0, "bad UDP checksum"
    return udp[8:]
