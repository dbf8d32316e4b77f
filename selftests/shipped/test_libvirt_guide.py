"""docs/guides/libvirt.md as written: the package, Debian's libvirt units, and two real guests.

There is no Internet, so the package is built beforehand, and the host's resolver is scripted."""
import concurrent.futures
import contextlib
import re
import subprocess

import dns.message
import dns.rdatatype
import dns.rrset
import pytest

from support import guide
from support.libvirt import Console, StockLibvirt, interface
from support.servers import reply_with, scripted
from support.systemd import booted
from support.wiredns import TOP, UPSTREAM

pytestmark = [pytest.mark.shipped, pytest.mark.as_built]
# Dates, times of day and durations.
VARYING = [r"\d{4}-\d\d-\d\d", r"\d\d:\d\d:\d\d(\.\d+)? ", r"[\d.]+ [uµm]?s\b"]


def resolve(asked, _):
    """Like the real example.org, each name has both kinds of address. getent prefers IPv6."""
    question, reply = asked.question[0], dns.message.make_response(asked)
    if question.rdtype == dns.rdatatype.AAAA:
        reply.answer.append(dns.rrset.from_text(question.name, 60, "IN", "AAAA", "2001:db8::1"))
    return [reply_with(asked) if question.rdtype == dns.rdatatype.A else reply]


def boot_guests(stack, libvirt, *names):
    guests = {}
    for number, name in enumerate(names, 1):
        libvirt.virsh("define", libvirt.domain(name, interface(number, "default"), boots=True))
        libvirt.virsh(f"start --paused {name}")
        guests[name] = stack.enter_context(Console(libvirt, name))
    with concurrent.futures.ThreadPoolExecutor() as pool:
        list(pool.map(lambda guest: guest.configure("eth0"), guests.values()))
    return guests


def trace(system, command, guest):
    """The reader has two terminals, and the text says what to type in the guest's."""
    page = (TOP / "docs/guides/libvirt.md").read_text()
    with subprocess.Popen([*system.prefix, "timeout", "60", *command.split()], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        listening = process.stdout.readline()
        guest.run(re.search(r"While it waits, run\s`(.*?)`", page)[1])
        printed = listening + process.stdout.read()
    return process.returncode, printed


def test_the_guide(net, tmp_path, package):
    def shell(commands):
        if where := re.match(r"# In the guest (\w+)\n", commands):
            return guests[where[1]].shell(commands[where.end():])
        if commands.startswith("wirednsctl trace"):
            return trace(system, commands, guests["web"])
        return system.shell(commands)

    with contextlib.ExitStack() as stack:
        stack.enter_context(scripted(net.node, UPSTREAM, resolve))
        (shared := tmp_path / "guests").mkdir()
        system = stack.enter_context(booted(net.node, tmp_path / "root", shared))
        system.add_checkout(package)
        libvirt = StockLibvirt(system, shared)
        stock = libvirt.virsh("net-dumpxml --inactive default")
        guests = boot_guests(stack, libvirt, "db", "web")

        guide.follow(guide.steps("libvirt"), shell, VARYING, patience=60)
        assert libvirt.virsh("net-dumpxml --inactive default") == stock
        assert not system.sh("find /sys/fs/bpf /etc/systemd -name 'wiredns*' ! -name '*.d'")
