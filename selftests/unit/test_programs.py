"""Runs each cmocka program."""
import pathlib
import subprocess

import pytest

from support.wiredns import BUILD

SOURCES = sorted(path.stem for path in pathlib.Path(__file__).parent.glob("test_*.c"))


@pytest.mark.parametrize("name", SOURCES)
def test_program(name):
    assert subprocess.run([BUILD / "selftests/unit" / name], timeout=120).returncode == 0
