"""BPF_PROG_TEST_RUN on a daemon's pinned programs, and tcx, which Debian 12's tools lack."""
import contextlib
import ctypes
import mmap
import os
import struct

_libbpf = ctypes.CDLL("libbpf.so.1")

TCX_INGRESS = 46
VERDICTS = {"xdp": {1: "consumed", 2: "passed", 3: "replied"},
            "tc": {2: "consumed", 2**32 - 1: "passed", 7: "replied"}}


class _RunOptions(ctypes.Structure):
    _fields_ = [("sz", ctypes.c_size_t), ("data_in", ctypes.c_char_p),
                ("data_out", ctypes.c_void_p), ("data_size_in", ctypes.c_uint32),
                ("data_size_out", ctypes.c_uint32), ("ctx_in", ctypes.c_char_p),
                ("ctx_out", ctypes.c_void_p), ("ctx_size_in", ctypes.c_uint32),
                ("ctx_size_out", ctypes.c_uint32), ("retval", ctypes.c_uint32),
                ("repeat", ctypes.c_int), ("duration", ctypes.c_uint32),
                ("flags", ctypes.c_uint32)]


def open_pinned(path):
    fd = _libbpf.bpf_obj_get(os.fsencode(path))
    assert fd >= 0, path
    return fd


def set_element(map_fd, key, value):
    assert _libbpf.bpf_map_update_elem(map_fd, struct.pack("=I", key), struct.pack("=I", value),
                                       ctypes.c_uint64(0)) == 0


@contextlib.contextmanager
def on_tc_ingress(namespace, link, pinned):
    """As wirednsd attaches: by tcx, or by a clsact filter on a kernel that has none."""
    program, ifindex = open_pinned(pinned), namespace.link(link)["ifindex"]
    with namespace.entered():
        bpf_link = _libbpf.bpf_link_create(program, ifindex, TCX_INGRESS, None)
    os.close(program)
    if bpf_link < 0:
        namespace.run("tc", "-batch", "-", input=f"qdisc add dev {link} clsact\n"
                      f"filter add dev {link} ingress bpf da pinned {pinned}")
    yield
    if bpf_link < 0:
        namespace.run("tc", "qdisc", "del", "dev", link, "clsact")
    else:
        os.close(bpf_link)


def run_program(fd, hook, ifindex, frame, repeat=1):
    """Returns the verdict, the frame as the program left it, and the nanoseconds of one run."""
    if hook == "xdp":
        context = struct.pack("=6I", 0, len(frame), 0, ifindex, 0, 0)
    else:
        context = struct.pack("=40xI", ifindex)
    out = ctypes.create_string_buffer(4096)
    options = _RunOptions(sz=ctypes.sizeof(_RunOptions), data_in=frame, data_size_in=len(frame),
                          data_out=ctypes.addressof(out), data_size_out=len(out), ctx_in=context,
                          ctx_size_in=len(context), repeat=repeat)
    assert _libbpf.bpf_prog_test_run_opts(fd, ctypes.byref(options)) == 0
    return VERDICTS[hook][options.retval], out.raw[:options.data_size_out], options.duration


class Program:
    def __init__(self, daemon, hook, link="veth0"):
        self.hook = hook
        self.namespace = daemon.namespace
        self.ifindex = daemon.namespace.link(link)["ifindex"]
        self.fd = open_pinned(max(daemon.pins.glob(f"v*/wiredns_{hook}")))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.fd)

    def run(self, frame, ifindex=None):
        """Returns the verdict, and the frame as the program left it."""
        with self.namespace.entered():
            return run_program(self.fd, self.hook, ifindex or self.ifindex, frame)[:2]

    def reply_to(self, frame):
        """Returns the DNS reply, with every byte around it checked; or None, frame untouched."""
        verdict, out = self.run(bytes(frame))
        if verdict != "replied":
            assert out == bytes(frame)
            return None
        payload = out[frame.head_length:]
        assert out == bytes(frame.reply(payload))
        return payload


def move_deadline(path, offset, seconds):
    """Moves a time in a pinned, mmap-able map, and returns its former value in seconds."""
    fd = open_pinned(path)
    with mmap.mmap(fd, offset + 8) as memory:
        os.close(fd)
        [old] = struct.unpack_from("Q", memory, offset)
        struct.pack_into("Q", memory, offset, old + seconds * 10**9)
    return old / 1e9
