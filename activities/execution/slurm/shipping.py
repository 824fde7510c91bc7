"""Sends `activities.portable` to a cluster. It is kept in the `workdir`, one copy a version."""

import hashlib
import json
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parents[3]
_PORTABLE = _ROOT / "activities/portable"
_ALSO_SHIPPED = (
    "domain/core/amounts",
    "domain/core/errors",
    "domain/credentials/files",
    "domain/credentials/values",
    "domain/snapshots/pointers",
    "outbox/disk",
)
"""All else that it may import. A contract in pyproject.toml holds it to that."""

READY = b"scholar: ready"
BOOT = f"""
import json, os, sys
if sys.version_info < (3, 9):
    sys.exit("it has Python %d.%d, and 3.9 or later is needed" % sys.version_info[:2])
print("\\n{READY.decode()}", flush=True)
hello = json.loads(sys.stdin.buffer.readline())
root = os.path.realpath(os.path.expanduser(hello["workdir"])) + "/.scholar"
code_folder = root + "/kits/" + hello["version"]
os.makedirs(root, 0o700, exist_ok=True)
for name, text in hello["files"].items():
    path = code_folder + "/" + name
    if not os.path.exists(path) or open(path, "rb").read() != text.encode():
        os.makedirs(os.path.dirname(path), exist_ok=True)
        draft = path + os.urandom(8).hex()
        with open(draft, "wb") as file:
            file.write(text.encode())
        os.replace(draft, path)
sys.path.insert(0, code_folder)
from activities.portable.slurm.agent import serve
serve(root, code_folder, hello["timeout"])
"""


@cache
def files() -> dict[str, str]:
    """The source of each module, by its path."""
    paths = [*_PORTABLE.rglob("*.py"), *(_ROOT / f"{name}.py" for name in _ALSO_SHIPPED)]
    future = "from __future__ import annotations; "
    found = {str(path.relative_to(_ROOT)): future + path.read_text("utf-8") for path in paths}
    packages = {f"{folder}/__init__.py": "" for name in found for folder in Path(name).parents[:-1]}
    packages["activities/__init__.py"] = (_PORTABLE / "slurm/backports.py").read_text("utf-8")
    return dict(sorted((found | packages).items()))


@cache
def version() -> str:
    return hashlib.sha256(json.dumps(files()).encode()).hexdigest()[:16]
