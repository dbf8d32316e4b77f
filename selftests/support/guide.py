"""Follows a guide: runs each `sh` block, and compares its output with the `text` block after it."""
import re

from support.net import eventually
from support.wiredns import TOP

BLOCKS = re.compile(r"^```sh\n(.*?)^```\n(?:(?:(?!^```|^#).)*^```text\n(.*?)^```\n)?", re.S | re.M)
CHANGES = re.compile(r"\b(add|set|del|install|upgrade|uninstall|create|delete|run|define|start|"
                     r"restart|reload|unload|apply|tee)\b")


def steps(name):
    """Each block's commands, and the output that is shown for them."""
    return BLOCKS.findall((TOP / f"docs/guides/{name}.md").read_text())


def missing_line(shown, printed, varying=()):
    """The first shown line that was not printed in its turn. A guide may leave lines out, and
    write "..." for a part of one. What matches a pattern in `varying` may differ."""
    def plain(line):
        for pattern in varying:
            line = re.sub(pattern, "*", line)
        return " ".join(line.split())

    lines = map(plain, printed.splitlines())
    for wanted in shown.splitlines():
        pattern = ".*".join(re.escape(part.strip()) for part in plain(wanted).split("..."))
        if pattern not in ("", ".*") and not any(re.fullmatch(pattern, line) for line in lines):
            return wanted
    return None


def follow(guide, shell, varying=(), patience=30):
    """`shell` runs commands with `bash -e`, and gives their status and all that they printed.
    A reader is slower than this, so a block that only looks may be run again, until it agrees."""
    for commands, shown in guide:
        def complaint():
            status, printed = shell(commands)
            if status:
                return f"{commands}ended with status {status}:\n{printed}"
            line = missing_line(shown, printed, varying)
            return line and f"{commands}did not print\n{line}\nbut\n{printed}"

        if (said := complaint()) and shown and not CHANGES.search(commands):
            eventually(lambda: not complaint(), patience)
        else:
            assert not said, said
