"""The Helm chart, rendered."""
import json
import subprocess

import yaml

from support.cluster import PROGRAMS
from support.wiredns import TOP


def helm_template(values, release="dns", space="infra"):
    return subprocess.run(
        [PROGRAMS / "helm", "template", release, TOP / "manifests/chart", "-n", space, "--values",
         "-"], input=json.dumps(values), capture_output=True, text=True)


def chart_objects(values, *where):
    done = helm_template(values, *where)
    assert done.returncode == 0, done.stderr
    return [each for each in yaml.safe_load_all(done.stdout) if each]
