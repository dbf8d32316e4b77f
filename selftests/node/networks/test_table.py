"""Every case on every network that needs no guest, and the manual's table of them."""
import pytest

from node.networks.cases import CASES, run_case
from node.networks.table import NETWORKS, steps
from support.wiredns import TOP

# The daemon takes no path on these that it does not take on another, so they need no sanitizer.
ALIKE = ("ptp", "calico")


@pytest.mark.parametrize("network, phase, case", [
    pytest.param(*step, marks=[pytest.mark.as_built] * (step[1] != "with" or step[0] in ALIKE))
    for step in steps()])
def test_case(sites, network, phase, case):
    run_case(sites.get(NETWORKS[network]), phase, case)


def test_the_manual_has_this_table():
    rows = [["Network", "Real", "Rebuilt from parts", "Policy objects", "Runs on"]]
    rows += [[each.title, each.real, each.rebuilt, each.policies.title,
              f"Linux {each.guest}, in QEMU" if each.guest else "The host"]
             for each in NETWORKS.values()]
    expected = [f"| {' | '.join(row)} |" for row in rows]
    expected.insert(1, "|---" * len(rows[0]) + "|")
    table = "\n".join(expected)
    page = (TOP / "docs/contributing/development.md").read_text()
    assert f"\n\n{table}\n\n" in page + "\n", table
    assert f"The {len(CASES)} cases are {', '.join(CASES)}." in " ".join(page.split())
