"""A small repository with a test suite, and the changes that an engineer makes to it."""

from pathlib import Path

from tests.servers.casts.engineering import edit
from tests.servers.models import call

FILES = {
    "model.py": """\
import random


def accuracy(seed):
    return 0.7 + random.Random(seed).gauss(0, 0.005)
""",
    "train.py": """\
import argparse, os, time
from pathlib import Path

import model

parser = argparse.ArgumentParser()
parser.add_argument("--seed", type=int)
options = parser.parse_args()
desk, arm = Path(os.environ["DESK"]), os.environ["SCHOLAR_ARM"]
with open(desk / "starts", "a") as starts:
    starts.write(f"{arm} {options.seed}\\n")
while (desk / f"{arm}-{options.seed}").exists():
    time.sleep(0.05)
print("accuracy", model.accuracy(options.seed))
""",
    "check.py": """\
import model

assert 0.6 < model.accuracy(1) < 0.8, "the baseline has moved"
""",
    "Makefile": "test:\n\tpython check.py\n",
    ".gitignore": "__pycache__/\n",
}
# It forgets the option's default, which breaks the test.
FIRST_PATCH = call(
    "patch_apply",
    patch="""\
--- a/model.py
+++ b/model.py
@@ -4,2 +4,3 @@
-def accuracy(seed):
-    return 0.7 + random.Random(seed).gauss(0, 0.005)
+def accuracy(seed, shift):
+    gain = random.Random(-seed - 1).gauss(0.1, 0.005) if shift else 0
+    return 0.7 + gain + random.Random(seed).gauss(0, 0.005)
--- a/train.py
+++ b/train.py
@@ -7,2 +7,3 @@
 parser.add_argument("--seed", type=int)
+parser.add_argument("--shift", action="store_true")
 options = parser.parse_args()
@@ -14 +15 @@
-print("accuracy", model.accuracy(options.seed))
+print("accuracy", model.accuracy(options.seed, options.shift))
""",
)
MEND = edit("model.py", "seed, shift):", "seed, shift=False):")


def repository(lab, engineer=None, **tables):
    """A study with a brief, and no experiment."""
    study = lab.study()
    for name, text in FILES.items():
        (study.folder / name).write_text(text)
    means = {key: study.toml["experiment"][key] for key in ("mounts", "env")}
    terms = means | {"parallel": 4, "pilot_seeds": 2} | (engineer or {})
    usual = {"protected": ["check.py"], "agents": {"write": False, "review": False}}
    study.toml |= {"experiment": None, "engineer": terms} | usual | tables
    study.write()
    return study


def contents(folder):
    return {
        path.relative_to(folder): (path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in Path(folder).rglob("*")
    }
